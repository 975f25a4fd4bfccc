import { describe, expect, test } from 'vitest';
import { block, blockIdx, f32, f64, grid, kernel, openDevice, warp, type i32 } from 'warpstep';
import { catchKernelError, createRange, computeSum } from '../helpers.js';

const TYPES = [Int32Array, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array];
const SEVERAL_BLOCKS = { blocks: 7, threadsPerBlock: 33 };

const reduceAll = kernel(<T extends Float64Array>(input: T, out: T) => {
  const x = input[grid.rank];
  const results = [grid.sum(x), grid.min(x), grid.max(x), grid.prefixSum(x)];
  results.forEach((result, i) => (out[grid.rank * 4 + i] = result));
  return grid.argMax(x, grid.rank).index;
});

test.each([
  ...TYPES.map((Type) => [Type.name, SEVERAL_BLOCKS]),
  ['Int32Array', { blocks: 1, threadsPerBlock: 1 }],
  ['Int32Array', { blocks: 1, threadsPerBlock: 100 }],
  ['Int32Array', { blocks: 70, threadsPerBlock: 3 }],
  ['Int32Array', { blocks: 132, threadsPerBlock: 40 }],
  ['Int32Array', { blocks: 37, threadsPerBlock: 128, residency: 'discover' }],
  ['Int32Array', { blocks: [3, 2, 2], threadsPerBlock: [5, 4, 3] }],
])('every thread gets the reductions of a %s with %j', async (name, launchConfig) => {
  const Type = globalThis[name];
  const n = [launchConfig.blocks, launchConfig.threadsPerBlock].flat().reduce((a, b) => a * b);
  const numbers = createRange(n).map((i) => ((i * 7919 + 13) % 1009) - (name.includes('Uint') ? 0 : 500));
  const values = name.startsWith('Big') ? numbers.map((x) => BigInt(x) << 35n) : numbers;
  const out = new Type(4 * n);
  const maxIndex = await reduceAll.with(launchConfig).run(Type.from(values), out);

  const [min, max] = [Math.min, Math.max].map((pick) => values[numbers.indexOf(pick(...numbers))]);
  const total = computeSum(values);
  let before = total - total;
  expect([...out]).toEqual(values.flatMap((value) => [total, min, max, (before += value) - value]));
  expect(maxIndex).toBe(values.indexOf(max));
});

describe.each([
  ['warp', warp, 32],
  ['block', block, 33],
  ['grid', grid, 231],
])('a tuple over the %s', (_, group, n) => {
  test('keeps the type of each value', async () => {
    const reduceMixedTypes = kernel(() => {
      const values = [group.rank, f32(group.rank) * 0.5, BigInt(group.rank) << 40n, -f64(group.rank) - 1];
      return [group.sum(values), group.min(values), group.max(values), group.sum([1])];
    });
    const total = computeSum(createRange(n));
    expect(await reduceMixedTypes.with(SEVERAL_BLOCKS).run()).toEqual([
      [total, total / 2, BigInt(total) << 40n, -total - n],
      [0, 0, 0n, -n],
      [n - 1, (n - 1) / 2, BigInt(n - 1) << 40n, -1],
      [n],
    ]);
  });

  test('may be an object', async () => {
    const reduceFields = kernel(() => group.sum({ count: 1, half: f32(group.rank) * 0.5 }));
    expect(await reduceFields.with(SEVERAL_BLOCKS).run()).toEqual({
      count: n,
      half: computeSum(createRange(n)) / 2,
    });
  });

  test('has at most 8 values', () => {
    const sumNineValues = kernel(() => group.sum([1, 2, 3, 4, 5, 6, 7, 8, 9]));
    expect(() => sumNineValues.with(SEVERAL_BLOCKS).compile()).toThrow('takes at most 8 values at once');
  });
});

test('a tuple costs one grid barrier', () => {
  const sumThreeValues = kernel((x: f32) => grid.sum([x, x * x, 1]));
  expect(
    sumThreeValues
      .with(SEVERAL_BLOCKS)
      .ptx(1)
      .match(/atom\.acq_rel/g),
  ).toHaveLength(1);
});

test('a float sum has the same bits in every thread, on every run and under any schedule', async () => {
  const total = kernel((input: Float32Array, out: Float32Array) => {
    out[grid.rank] = grid.sum(input[grid.rank]);
  }).with({ blocks: 40, threadsPerBlock: 64 });
  const input = Float32Array.from(createRange(2560), (i) => Math.sin(i) * 2 ** (i % 20));
  const seen = new Set();
  for (const device of [openDevice(), openDevice(), ...[1, 2].map((seed) => openDevice('sim', { seed }))]) {
    const out = new Float32Array(input.length);
    await total.with({ device }).run(input, out);
    for (const value of out) seen.add(value);
  }
  expect(seen.size).toBe(1);
});

test('NaN wins a minimum and a maximum', async () => {
  const findExtremes = kernel(() => {
    const x = grid.rank === 200 ? NaN : f64(grid.rank);
    return [grid.min(x), grid.max(x)];
  });
  expect(await findExtremes.with(SEVERAL_BLOCKS).run()).toEqual([NaN, NaN]);
});

test('a sum that does not fit fails as an overflow', async () => {
  const sumLargeValues = kernel((x: i32) => grid.sum(x)).with(SEVERAL_BLOCKS);
  expect((await catchKernelError(sumLargeValues.run(2 ** 24))).kind).toBe('overflow');
});

test.each([
  ['returns', () => 0, 'A block returned before a grid reduction'],
  ['only syncs', () => (grid.sync(), 0), 'with a different call'],
  ['reaches another reduction', () => grid.max(1), 'with a different call'],
])('a block that %s fails as a barrier', async (_, runAlternative, message) => {
  const runMismatchedCalls = kernel(() => (blockIdx.x === 3 ? runAlternative() : grid.sum(1)));
  const error = await catchKernelError(runMismatchedCalls.with(SEVERAL_BLOCKS).run());
  expect(error).toMatchObject({ kind: 'barrier', message: expect.stringContaining(message) });
});

test('a timeout reaches a loop of reductions', async () => {
  const sumForever = kernel(() => {
    while (grid.sum(1) > 0);
  });
  for (const blocks of [1, 3]) {
    const error = await catchKernelError(
      sumForever.with({ blocks, threadsPerBlock: 64, timeoutMs: 20 }).run(),
    );
    expect(error.kind).toBe('timeout');
  }
});
