// The collectives that take an operator, a comparator or a key.
import { describe, expect, test } from 'vitest';
import { block, createValueCodec, grid, kernel, setResult, warp, type i32 } from 'warpstep';
import { catchKernelError, createRange, isOnGpu } from '../helpers.js';

/** A polynomial hash of a sequence, and the power of its base. Joining two does not commute. */
const joinHashes = (a, b) => ({
  hash: (Math.imul(a.hash, b.power) + b.hash) | 0,
  power: Math.imul(a.power, b.power),
});
const createHash = (rank) => ({ hash: rank + 1, power: 31 });
const hashRanks = (ranks) => ranks.map(createHash).reduce(joinHashes, { hash: 0, power: 1 }).hash;

describe.each([
  [
    'warp',
    warp,
    [
      [1, 32],
      [1, 7],
    ],
  ],
  ['block', block, [[1, 100]]],
  ['grid', grid, [[7, 3], ...(isOnGpu ? [[40, 35]] : [])]],
])('%s', (_, group, launchConfigs) => {
  const hashAll = kernel((output: Int32Array, count: i32) => {
    for (const _ of grid.blockRange(1));
    const own = createHash(group.rank);
    const results = [
      group.reduce(own, joinHashes, count),
      group.scanInclusive(own, joinHashes, count),
      group.scanExclusive(own, joinHashes, createHash(-2), count),
    ];
    results.forEach(({ hash }, index) => (output[3 * group.rank + index] = hash));
  });

  test.each(launchConfigs)(
    'reduces and scans objects in order, in %i blocks of %i',
    async (blocks, threadsPerBlock) => {
      const size = blocks * threadsPerBlock;
      for (const count of [1, size >> 1, size + 100]) {
        const output = new Int32Array(3 * size);
        await hashAll.with({ blocks, threadsPerBlock }).run(output, count);
        const expected = createRange(size).flatMap((rank) => {
          const earlier = rank < count ? createRange(rank) : [];
          return [createRange(Math.min(count, size)), [...earlier, rank], [-2, ...earlier]].map(hashRanks);
        });
        expect([...output]).toEqual(expected);
      }
    },
  );
});

test('an operand takes the types of the results of its operator, and may have many scalars', async () => {
  const addHalves = kernel(() => {
    const addElements = (a, b) => a.map((each, index) => (index === 0 ? each + b[0] + 0.5 : each + b[index]));
    return block.reduce(
      Array.from({ length: 9 }, (_, index) => index),
      addElements,
    );
  });
  expect(await addHalves.with({ blocks: 1, threadsPerBlock: 40 }).run()).toEqual([
    19.5,
    ...createRange(9)
      .slice(1)
      .map((i) => 40 * i),
  ]);
});

test('a warp leaves out the lanes that have returned, and rejects an empty reduction', async () => {
  const hashOddLanes = kernel((count: i32) => {
    if (warp.rank % 2 === 0) return;
    const [total, prefix] = [
      warp.reduce(createHash(warp.rank), joinHashes, count),
      warp.scanInclusive(createHash(warp.rank), joinHashes),
    ];
    if (warp.rank === 5) setResult([total.hash, prefix.hash]);
  }).with({ blocks: 1, threadsPerBlock: 32 });
  expect(await hashOddLanes.run(4)).toEqual([hashRanks([1, 3]), hashRanks([1, 3, 5])]);
  expect(await catchKernelError(hashOddLanes.run(1))).toMatchObject({ kind: 'assert', values: { count: 1 } });
});

test('warp.match compares as a Map does, or by low bits', async () => {
  const matchAll = kernel((values: Float64Array, masks: Uint32Array) => {
    masks[warp.rank] = warp.match(values[warp.rank]);
    masks[6 + warp.rank] = warp.match(warp.rank, 2);
  });
  const masks = new Uint32Array(12);
  await matchAll
    .with({ blocks: 1, threadsPerBlock: 6 })
    .run(Float64Array.of(0, NaN, -0, 1.5, -NaN, 1.5), masks);
  expect([...masks]).toEqual([5, 18, 5, 40, 18, 40, 17, 34, 4, 8, 17, 34]);
});

test('block.sort is stable, for any block size', async () => {
  const sortTriples = kernel((keys: Float32Array, indices: Int32Array) => {
    for (const _ of grid.blockRange(1));
    const values = [0, 1, 2].map((item) => 3 * block.rank + item);
    const sorted = block.sort(
      values.map((index) => keys[index]),
      values,
    );
    block.sync();
    sorted.forEach(
      (key, item) => ([keys[3 * block.rank + item], indices[3 * block.rank + item]] = [key, values[item]]),
    );
  });
  for (const threadsPerBlock of [1, 45]) {
    const original = Float32Array.from(
      createRange(3 * threadsPerBlock),
      (i) => [NaN, 0, -0, -1, 2.5][(i * i + (i >> 2)) % 5],
    );
    const [keys, indices] = [original.slice(), new Int32Array(original.length)];
    await sortTriples.with({ blocks: 1, threadsPerBlock }).run(keys, indices);
    const expectedKeys = original.toSorted();
    expect([...keys]).toEqual([...expectedKeys]);
    const findRank = (index) => expectedKeys.findIndex((key) => Object.is(key, original[index]));
    expect([...indices]).toEqual(createRange(original.length).sort((i, j) => findRank(i) - findRank(j)));
  }
});

test('a codec and a shuffle keep the structure and the bits of a value', async () => {
  const roundTrip = kernel((x: i32) => {
    const value = { pair: [x + warp.rank, 0.1], big: -5n, flag: x > 0 };
    const codec = createValueCodec([value]);
    return [codec.wordCount, codec.decodeValue(codec.encodeValue(warp.shuffle(value, 1)))];
  });
  expect(await roundTrip.with({ blocks: 1, threadsPerBlock: 2 }).run(3)).toEqual([
    6,
    { pair: [4, 0.1], big: -5n, flag: true },
  ]);
});
