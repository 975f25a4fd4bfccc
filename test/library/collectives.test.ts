import { describe, expect, test } from 'vitest';
import {
  block,
  blockDim,
  f32ToBits,
  grid,
  kernel,
  openDevice,
  popcount,
  ptx,
  shared,
  warp,
  withLock,
  type i32,
} from 'warpstep';
import { catchKernelError, createRange, computeSum } from '../helpers.js';

const TYPES = [Int32Array, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array];
const SIZES = [1, 5, 32, 33, 100, 1024];

function createSamples(Type, n) {
  const isSigned = !Type.name.includes('Uint');
  const numbers = createRange(n).map((i) => ((i * 7919 + 13) % 101) - (isSigned ? 50 : 0));
  return Type.name.startsWith('Big') ? Type.from(numbers, (x) => BigInt(x) << 35n) : Type.from(numbers);
}

function computeExpectedValues(values, width) {
  return createRange(values.length).map((rank) => {
    const first = rank - (rank % width);
    const group = [...values.subarray(first, first + width)];
    const [min, max] = [group.reduce((a, b) => (b < a ? b : a)), group.reduce((a, b) => (b > a ? b : a))];
    const before = computeSum(group.slice(0, rank - first + 1)) - values[rank];
    return {
      values: [computeSum(group), min, max, before, before + values[rank], min, max],
      indices: [first + group.indexOf(min), first + group.indexOf(max)],
    };
  });
}

describe.each([
  ['warp', warp],
  ['block', block],
])('%s reductions', (name, group) => {
  const reduceAll = kernel(<T extends Float64Array>(input: T, values: T, indices: Int32Array) => {
    for (const _ of grid.blockRange(1)) {
      const x = input[block.rank];
      const [low, high] = [group.argMin(x, block.rank), group.argMax(x, block.rank)];
      const results = [
        group.sum(x),
        group.min(x),
        group.max(x),
        group.prefixSum(x),
        group.inclusivePrefixSum(x),
        low.value,
        high.value,
      ];
      results.forEach((result, i) => (values[block.rank * 7 + i] = result));
      [indices[block.rank * 2], indices[block.rank * 2 + 1]] = [low.index, high.index];
    }
  });

  const cases = [
    ...SIZES.map((size) => [Int32Array.name, size]),
    ...TYPES.slice(1).map((Type) => [Type.name, 100]),
  ];
  test.each(cases)('%s in a block of %i', async (typeName, size) => {
    const Type = globalThis[typeName];
    const [input, values, indices] = [
      createSamples(Type, size),
      new Type(size * 7),
      new Int32Array(size * 2),
    ];
    await reduceAll.with({ blocks: 1, threadsPerBlock: size }).run(input, values, indices);
    const expected = computeExpectedValues(input, name === 'warp' ? 32 : size);
    expect([...values]).toEqual(expected.flatMap((each) => each.values));
    expect([...indices]).toEqual(expected.flatMap((each) => each.indices));
  });

  test('work where the runtime picks the block size', async () => {
    const size = kernel(() => {
      for (const _ of grid.range(70));
      return [group.sum(1), group.size];
    });
    expect(await size.run()).toEqual(name === 'warp' ? [32, 32] : [96, 96]);
  });

  test('NaN wins, as in Math.min', async () => {
    const reduceWithNaN = kernel((x: Float32Array) => [
      group.min(x[block.rank]),
      group.argMax(x[block.rank], block.rank),
    ]);
    const x = Float32Array.of(3, 1, NaN, 9, NaN);
    expect(await reduceWithNaN.with({ blocks: 1, threadsPerBlock: 5 }).run(x)).toEqual([
      NaN,
      { value: NaN, index: 2 },
    ]);
  });

  test('floats add to the same bits on every device and schedule', async () => {
    const sumToBits = kernel((x: Float32Array) => f32ToBits(group.sum(x[block.rank]))).with({
      blocks: 1,
      threadsPerBlock: 333,
    });
    const x = Float32Array.from(createRange(333), (i) => Math.sin(i) * 10 ** (i % 7));
    expect(await sumToBits.run(x)).toBe(
      await sumToBits.with({ device: openDevice('sim', { seed: 5 }) }).run(x),
    );
  });

  test('any and all', async () => {
    const castVotes = kernel((voter: i32) => [
      group.any(block.rank === voter),
      group.all(block.rank !== voter),
    ]);
    const configured = castVotes.with({ blocks: 1, threadsPerBlock: 70 });
    expect(await configured.run(31)).toEqual([true, false]);
    expect(await configured.run(69)).toEqual(name === 'warp' ? [false, true] : [true, false]);
  });
});

describe('shuffles', () => {
  const shuffle = kernel(<T extends Float64Array>(input: T, out: T) => {
    const x = input[warp.rank];
    const results = [
      warp.shuffle(x, 35),
      warp.shuffleUp(x, 2),
      warp.shuffleDown(x, 2),
      warp.shuffleXor(x, 1),
    ];
    results.forEach((result, i) => (out[warp.rank * 4 + i] = result));
  });

  test.each(
    TYPES.flatMap((Type) => [
      [Type.name, 32],
      [Type.name, 6],
    ]),
  )('move %s among %i lanes', async (typeName, lanes) => {
    const [x, out] = [createSamples(globalThis[typeName], lanes), new globalThis[typeName](lanes * 4)];
    await shuffle.with({ blocks: 1, threadsPerBlock: lanes }).run(x, out);
    expect([...out]).toEqual(
      createRange(lanes).flatMap((i) => [x[3], x[i - 2] ?? x[i], x[i + 2] ?? x[i], x[i ^ 1]]),
    );
  });

  test('move booleans, and ballot has one bit per lane', async () => {
    const bits = kernel(() => {
      const odd = warp.ballot(warp.rank % 2 === 1);
      return [warp.shuffle(warp.rank === 3, 3), odd, popcount(odd), (warp.activeMask() & 1) === 1];
    });
    expect(await bits.with({ blocks: 1, threadsPerBlock: 32 }).run()).toEqual([true, 0xaaaaaaaa, 16, true]);
  });
});

describe('threads that have returned', () => {
  const launchConfig = { blocks: 2, threadsPerBlock: 64 };

  test('are left out of block.sync and warp reductions', async () => {
    const reduceSurvivors = kernel(() => {
      if (block.rank % 3 === 1) return;
      block.sync();
      return [warp.sum(warp.rank), warp.max(warp.inclusivePrefixSum(1))];
    });
    const activeLanes = createRange(32).filter((lane) => lane % 3 !== 1);
    expect(await reduceSurvivors.with(launchConfig).run()).toEqual([
      computeSum(activeLanes),
      activeLanes.length,
    ]);
  });

  /** Each is true in 8 lanes, for a reason that a compiler could mistake for one that whole warps share. */
  const CONDITIONS = {
    'a fraction of the warp index': () => block.rank >> 3 === 0,
    'a loop count': () => {
      let count = 0;
      while (count < block.rank) count += 1;
      return count < 8;
    },
    'a special register': () => ptx('u32', 'none')`mov.u32 $0, %laneid;` < 8,
    'a shuffle': () => warp.shuffleXor(block.rank, 1) < 8,
    'a load under a lock': (counter, locks) => withLock(locks, 0, () => counter[0]++) < 8,
  };
  test.each(Object.keys(CONDITIONS))('are left out if %s decides which', async (name) => {
    const shouldReturn = CONDITIONS[name];
    const countSurvivors = kernel((counter: Int32Array, locks: BigUint64Array, counts: Int32Array) => {
      if (!shouldReturn(counter, locks)) counts[block.rank] = warp.sum(1);
    }).with({ blocks: 1, threadsPerBlock: 32 });
    const counts = new Int32Array(32);
    await countSurvivors.run(new Int32Array(1), new BigUint64Array(1), counts);
    expect([...counts.sort()]).toEqual(createRange(32).map((lane) => (lane < 8 ? 0 : 24)));
  });

  test('fail a shuffle that reads them', async () => {
    const shuffleInBranch = kernel(() => (warp.rank === 7 ? 0 : warp.shuffle(warp.rank, 7)));
    const returnEarly = kernel(() => {
      if (warp.rank === 7) return 0;
      return warp.shuffle(warp.rank, 7);
    });
    for (const each of [shuffleInBranch, returnEarly]) {
      expect(await catchKernelError(each.with(launchConfig).run())).toMatchObject({
        kind: 'barrier',
        values: { lane: 7 },
      });
    }
  });

  test.each([0, 40])('fail a block collective (thread %i)', async (returningThread) => {
    const returnEarly = kernel((returningRank: i32) => {
      if (block.rank !== returningRank) block.sum(1);
    });
    const error = await catchKernelError(returnEarly.with(launchConfig).run(returningThread));
    expect(error).toMatchObject({
      kind: 'barrier',
      values: { 'threads that arrived': 63 },
      source: 'block.sum(1);',
    });
  });

  test.each([
    ['a leader', 64, 65],
    ['another thread', 70, 71],
    ['an entire block', 64, 128],
  ])('fail a grid barrier (%s)', async (_, first, end) => {
    const returnEarly = kernel((from: i32, to: i32) => {
      grid.sync();
      if (grid.rank >= from && grid.rank < to) return;
      grid.sync(); // the second
    });
    const error = await catchKernelError(returnEarly.with(launchConfig).run(first, end));
    expect(error).toMatchObject({ kind: 'barrier', source: 'grid.sync(); // the second' });
  });
});

describe('shared arrays', () => {
  const createReverseKernel = (allocateTile) =>
    kernel((data: Float64Array) => {
      const flags = shared(Uint8Array, blockDim.x + 1);
      const tile = allocateTile(data.length);
      flags[block.rank] = 1;
      for (const i of block.range(data.length)) tile[i] = data[i];
      block.sync();
      for (const i of block.range(data.length)) data[i] = tile[data.length - 1 - i] * flags[block.rank];
    }).with({ blocks: 1, threadsPerBlock: 128 });

  test.each([
    ['a constant', 1000, () => shared(Float64Array, 1000)],
    ['a constant past 48 KB', 7500, () => shared(Float64Array, 7500)],
    ['an argument', 333, (n) => shared(Float64Array, n)],
    ['an argument past 48 KB', 7500, (n) => shared(Float64Array, n)],
  ])('sized by %s', async (_, n, allocateTile) => {
    const data = Float64Array.from(createRange(n));
    await createReverseKernel(allocateTile).run(data);
    expect([...data]).toEqual(createRange(n).reverse());
  });

  test('sized by a block size that the runtime picks', async () => {
    const readNeighbour = kernel((data: Int32Array) => {
      const [ranks, constants] = [shared(Int32Array, blockDim.x), shared(Int32Array, 2 * blockDim.x)];
      [ranks[block.rank], constants[2 * block.rank + 1]] = [block.rank, 1000];
      block.sync();
      for (const i of grid.range(data.length)) data[i] = ranks[block.rank ^ 1] + constants[1];
    });
    const data = new Int32Array(600);
    await readNeighbour.run(data);
    expect([...data]).toEqual(createRange(600).map((i) => 1000 + ((i % 256) ^ 1)));
  });

  test('one that is too large names the limit', async () => {
    const reverseHugeArray = createReverseKernel((n) => shared(Float64Array, n));
    await expect(reverseHugeArray.run(new Float64Array(40_000))).rejects.toThrow(
      /needs 320\d+ bytes of shared memory per block, and the limit is \d+/,
    );
  });
});

describe('inline PTX', () => {
  const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

  test('takes operands and text, and may have registers of its own', async () => {
    const applyAndDouble = (operation, x) => ptx('i32', 'none')`
      .reg .b32 half;
      ${operation}.b32 half, ${x};
      add.s32 $0, half, half;`;
    const bits = kernel((x: i32) => [applyAndDouble('popc', x), applyAndDouble('clz', x)]);
    expect(await bits.with(ONE_THREAD).run(0xff)).toEqual([16, 48]);
  });

  test('that the device rejects is a CompileError at its line', async () => {
    const runInvalidPtx = kernel(() => ptx('i32', 'none')`frobnicate.b32 $0, 1;`);
    const error = await runInvalidPtx
      .with(ONE_THREAD)
      .run()
      .catch((caught) => caught);
    expect(error.name).toBe('CompileError');
    expect(error.message).toMatch(/> +\d+ \| .*frobnicate/);
  });
});
