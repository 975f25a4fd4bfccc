// Whole programs, written as an application would write them, against plain TypeScript.
import { expect, test } from 'vitest';
import { seededRandom } from 'warpstep';
import { isOnGpu, createRange, computeSum } from '../helpers.js';
import { createClosestReadSearch } from './edit-distance.js';
import { createKMeans } from './k-means.js';
import { computeMedian, applyMedianFilter } from './median-filter.js';
import { simulatePayoff, priceCall } from './monte-carlo.js';
import { computePageRank } from './page-rank.js';
import { sortByRadix } from './radix-sort.js';
import { estimateArea, integrateAdaptively } from './work-queue.js';

/** A GPU uses the default launch configuration. Its 132 blocks would make the simulator slow. */
const FEW_BLOCKS = isOnGpu ? {} : { blocks: 3, threadsPerBlock: 64 };

test('k-means ends with each point at its nearest centroid, and each centroid at the mean of its points', async () => {
  const [n, k, dimensions, random] = [isOnGpu ? 2503 : 503, 5, 3, seededRandom(1, 0)];
  const points = Float32Array.from(
    { length: n * dimensions },
    (_, i) => (Math.floor(i / dimensions) % k) + 2 * random(),
  );
  const [centroids, cluster] = [points.slice(0, k * dimensions), new Int32Array(n).fill(-1)];
  expect(await createKMeans(k, dimensions).run(points, centroids, cluster)).toBeGreaterThan(2);
  const getDistance = (i, centroid) =>
    Math.hypot(
      ...createRange(dimensions).map(
        (axis) => points[i * dimensions + axis] - centroids[centroid * dimensions + axis],
      ),
    );
  const findNearestCentroid = (i) =>
    createRange(k).reduce((best, centroid) =>
      getDistance(i, centroid) < getDistance(i, best) ? centroid : best,
    );
  expect([...cluster]).toEqual(createRange(n).map(findNearestCentroid));
  centroids.forEach((coordinate, index) => {
    const members = createRange(n).filter((i) => cluster[i] === Math.floor(index / dimensions));
    expect(coordinate).toBeCloseTo(
      computeSum(members.map((i) => points[i * dimensions + (index % dimensions)])) / members.length,
      5,
    );
  });
});

test('PageRank gives the ranks of the power method', async () => {
  const [n, random] = [isOnGpu ? 2311 : 311, seededRandom(2, 0)];
  const linksInto = createRange(n).map((vertex) =>
    createRange(vertex % 7).map(() => Math.floor(n * random() ** 2)),
  );
  const graph = {
    offsets: new Uint32Array(n + 1),
    sources: Uint32Array.from(linksInto.flat()),
    outDegree: new Uint32Array(n),
  };
  linksInto.forEach((links, vertex) => (graph.offsets[vertex + 1] = graph.offsets[vertex] + links.length));
  for (const source of graph.sources) graph.outDegree[source]++;
  const rank = new Float64Array(n);
  const rounds = await computePageRank.run(graph, rank, { damping: 0.5 });
  let expected = createRange(n).map(() => 1 / n);
  for (let round = 0; round < rounds; round++) {
    const dangling = computeSum(expected.filter((_, vertex) => graph.outDegree[vertex] === 0));
    const inflows = linksInto.map((links) =>
      computeSum(links.map((source) => expected[source] / graph.outDegree[source])),
    );
    expected = inflows.map((inflow) => 0.5 / n + 0.5 * (inflow + dangling / n));
  }
  expect(Math.max(...expected.map((value, vertex) => Math.abs(value - rank[vertex])))).toBeLessThan(1e-15);
  await expect(computePageRank.run(graph, rank, { maxRounds: 2 })).rejects.toThrow(
    'not converged after 2 rounds',
  );
});

test.each([0, 1, isOnGpu ? 10_007 : 2003])('a radix sort sorts %d keys', async (length) => {
  const random = seededRandom(3, 0);
  const keys = Uint32Array.from({ length }, () => random() * 2 ** 32);
  const expected = keys.toSorted();
  await sortByRadix.with(FEW_BLOCKS).run(keys, new Uint32Array(length));
  expect(keys).toEqual(expected);
});

test('a radix sort needs no checks', async () => {
  const random = seededRandom(3, 1);
  const keys = Uint32Array.from({ length: isOnGpu ? 10_000_019 : 1009 }, () => random() * 2 ** 32);
  const expected = keys.toSorted();
  await sortByRadix.with({ ...FEW_BLOCKS, checks: false }).run(keys, new Uint32Array(keys.length));
  expect(keys.findIndex((key, i) => key !== expected[i])).toBe(-1);
});

test('a Monte Carlo price is the mean of the same paths on the host, and near that of Black and Scholes', async () => {
  const [call, paths] = [{ spot: 100, strike: 100, rate: 0.05, volatility: 0.2, years: 1 }, 5003];
  const { price, error } = await priceCall.run(call, paths, 3);
  expect(price).toBeCloseTo(
    computeSum(createRange(paths).map((path) => simulatePayoff(call, 3, seededRandom(1, path)))) / paths,
    10,
  );
  expect(Math.abs(price - 10.4506)).toBeLessThan(3 * error);
});

test('a few long paths get many blocks, and a few points with a grid barrier in every round get one', () => {
  const call = { spot: 1, strike: 1, rate: 0, volatility: 1, years: 1 };
  expect(priceCall.shape(call, 2000, 1000).blocks[0]).toBeGreaterThan(1);
  const [points, cluster] = [new Float32Array(2000), new Int32Array(2000)];
  expect(createKMeans(2, 1).shape(points, new Float32Array(2), cluster).blocks[0]).toBe(1);
});

test('a kernel that a factory returns is named after it', () =>
  expect(
    createKMeans(2, 1).run(new Float32Array(1), new Float32Array(0), new Int32Array(1)),
  ).rejects.toMatchObject({ kernel: 'createKMeans' }));

test('a work queue integrates as recursion does, and reports when it is full', async () => {
  const getIntervalAreas = (a, b) =>
    estimateArea(a, b, 1e-6) ?? [getIntervalAreas(a, (a + b) / 2), getIntervalAreas((a + b) / 2, b)].flat();
  const expected = getIntervalAreas(0, 3);
  const [area, pieces] = await integrateAdaptively.with(FEW_BLOCKS).run(0, 3, 1e-6, 10_000);
  expect(pieces).toBe(expected.length);
  expect(area).toBeCloseTo(computeSum(expected), 12);
  await expect(integrateAdaptively.with(FEW_BLOCKS).run(0, 3, 1e-6, 50)).rejects.toThrow(
    'full at 50 intervals',
  );
});

test('a median filter gives what the same function gives on the host', async () => {
  const [width, random] = [37, seededRandom(4, 0)];
  const image = Uint8Array.from({ length: width * 23 }, () => random() * 256);
  const out = new Uint8Array(image.length);
  await applyMedianFilter.run(image, width, out);
  expect(out).toEqual(image.map((_, i) => computeMedian(image, width, i)));
});

test('a search by edit distance finds the first of the closest reads', async () => {
  const [readLength, random] = [11, seededRandom(5, 0)];
  const reads = Uint8Array.from({ length: readLength * 301 }, () => 'ACGTacgt'.charCodeAt(random() * 8));
  const { search, distanceTo: computeEditDistance } = createClosestReadSearch('GATTACAGA', readLength);
  const distances = createRange(301).map((i) =>
    computeEditDistance(reads.subarray(i * readLength, (i + 1) * readLength)),
  );
  const value = Math.min(...distances);
  expect(await search.run(reads)).toEqual({ value, index: distances.indexOf(value) });
});
