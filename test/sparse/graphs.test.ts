// The graph functions of warpstep/sparse, against plain TypeScript.
import { describe, expect, test } from 'vitest';
import {
  createCsrMatrix,
  findConnectedComponents,
  findHopCounts,
  findShortestPaths,
  uploadMatrix,
} from 'warpstep/sparse';
import {
  findShortestPathsOnHost,
  labelComponentsOnHost,
  searchGraphOnHost,
} from '../../examples/graph-reference.js';
import { createStreetGrid, getUndirectedEdges } from '../../examples/graph.js';
import { createSeededRandom } from '../../examples/random.js';
import { createRange, device, getSeededDevices, isOnGpu } from '../helpers.js';

const SCALE = isOnGpu ? 100 : 1;

/** Returns a directed graph with hubs, isolated vertices, self-loops, duplicate edges and weights of every magnitude. */
function createRandomGraph(seed) {
  const random = createSeededRandom(seed);
  const rows = 1 + Math.floor(300 * SCALE * random());
  const pickVertex = (skew) => Math.floor(rows * random() ** skew);
  const pickWeight = () => [0, Infinity, 1e-300, 1e300][Math.floor(40 * random())] ?? random();
  const edgeCount = Math.floor(4 * rows * random());
  return createCsrMatrix(
    createRange(edgeCount).map(() => [pickVertex(4), pickVertex(1), pickWeight()]),
    { rows },
  );
}

async function expectHostResults(graph, source, options) {
  const results = await Promise.all([
    findHopCounts(graph, source, options),
    findShortestPaths(graph, source, options),
    findConnectedComponents(graph, options),
  ]);
  expect(results).toEqual([
    searchGraphOnHost(graph, source).distance,
    findShortestPathsOnHost(graph, source),
    labelComponentsOnHost(graph.rows, getUndirectedEdges(graph)),
  ]);
}

describe('agrees with plain TypeScript', () => {
  test('on random graphs, under several seeds', async () => {
    for (const [seed, seeded] of getSeededDevices().entries())
      await expectHostResults(createRandomGraph(1000 * (seed + 1)), 0, { device: seeded });
  });

  test('on a street grid', () => expectHostResults(createStreetGrid(isOnGpu ? 300 : 14), 5));

  test('on a path whose vertices are numbered from both ends', () => {
    const rows = 60 * SCALE;
    const getVertex = (step) => (step % 2 === 0 ? step / 2 : rows - (step + 1) / 2);
    return expectHostResults(
      createCsrMatrix(createRange(rows - 1).map((step) => [getVertex(step), getVertex(step + 1)])),
      0,
    );
  });

  test('when more distances fall at once than the worklist holds', () => {
    // Each of the parallel edges from 0 to 1 and to 2 is shorter than the one before.
    const edges = createRange(400).map((index) => [0, 1 + (index % 2), 400 - index]);
    return expectHostResults(createCsrMatrix([...edges, [1, 3, 1], [2, 4, 1]]), 0);
  });

  test('on one vertex with no edge', () => expectHostResults(createCsrMatrix([], { rows: 1 }), 0));
});

test('writes to a device array that later calls can use without waiting', async () => {
  const matrix = createCsrMatrix([
    [0, 1, 0.5],
    [1, 2, 0.25],
    [3, 2, 1],
  ]);
  using graph = uploadMatrix({ ...matrix, values: Float32Array.from(matrix.values) }, device);
  using output = device.array(Float64Array, 4);
  const completion = findShortestPaths(graph, 0, { output });
  expect(await output.read()).toEqual(Float64Array.of(0, 0.5, 0.75, Infinity));
  expect(await completion).toBe(output);
  const hopCounts = new Int32Array(4);
  expect(await findHopCounts(graph, 3, { output: hopCounts })).toBe(hopCounts);
  expect(hopCounts).toEqual(Int32Array.of(-1, -1, 1, 0));
});

test('labels a graph with no vertex', async () => {
  expect(await findConnectedComponents(createCsrMatrix([]))).toEqual(new Int32Array(0));
});

describe('rejects', () => {
  const graph = createCsrMatrix([
    [0, 1],
    [2, 1],
  ]);

  test.each([-0.5, NaN])(
    'the weight %d, even on an unreachable edge, and leaves the output unchanged',
    async (weight) => {
      const output = new Float64Array(3).fill(7);
      await expect(
        findShortestPaths({ ...graph, values: Float64Array.of(1, weight) }, 0, { output }),
      ).rejects.toThrow(`the edge from vertex 2 to 1 has weight ${weight}.`);
      expect(output).toEqual(Float64Array.of(7, 7, 7));
    },
  );

  test.each([
    [() => findHopCounts(graph, 3), 'source of findHopCounts must be an integer from 0 to 2, not 3.'],
    [() => findShortestPaths(graph, 0.5), 'source of findShortestPaths must be an integer'],
    [() => findHopCounts(createCsrMatrix([]), 0), 'has no vertex'],
    [() => findHopCounts(undefined, 0), 'graph of findHopCounts must be a CSR matrix, not undefined.'],
    [() => findConnectedComponents({ ...graph, columns: 4 }), 'must be square, not 3 x 4.'],
    [() => findConnectedComponents(graph, { output: new Int32Array(2) }), 'must have 3 elements, not 2.'],
    [
      () => findShortestPaths(graph, 0, { output: new Float32Array(3) }),
      'of type Float64Array, not Float32Array.',
    ],
    [
      () => findHopCounts(graph, 0, { output: graph.offsets.subarray(1) }),
      'output of findHopCounts must not overlap graph.offsets.',
    ],
    [() => findHopCounts(graph, 0, { timeout: 1 }), 'timeout'],
  ])('bad arguments %#', (call, message) => expect(call()).rejects.toThrow(message));

  test.each([
    [[1, 1, 1, 2], 'row 0 is from 1 to 1'],
    [[0, 2, 1, 2], 'row 1 is from 2 to 1'],
    [[0, 1, 1, 1], 'row 2 is from 1 to 1'],
  ])('the offsets %j in a device array', async (values, message) => {
    using offsets = device.array(Int32Array.from(values));
    const malformed = { ...graph, offsets };
    await expect(findHopCounts(malformed, 0)).rejects.toThrow(message);
    await expect(findShortestPaths(malformed, 0)).rejects.toThrow(message);
    await expect(findConnectedComponents(malformed)).rejects.toThrow(message);
  });

  test.each([3, -1])('the column index %i', async (column) => {
    const malformed = { ...graph, columnIndices: Int32Array.of(column, 1) };
    await expect(findHopCounts(malformed, 0)).rejects.toMatchObject({ kind: 'bounds' });
    await expect(findConnectedComponents(malformed)).rejects.toMatchObject({ kind: 'bounds' });
  });
});
