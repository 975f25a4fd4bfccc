import { describe, expect, test } from 'vitest';
import {
  atomic,
  block,
  blockDim,
  blockIdx,
  grid,
  gridDim,
  iterate,
  kernel,
  openDevice,
  relaxed,
  threadIdx,
  warp,
  type i32,
} from 'warpstep';
import { catchKernelError, createRange, computeSum } from '../helpers.js';

const LAUNCH_CONFIGS = [
  { blocks: 1, threadsPerBlock: 1 },
  { blocks: 1, threadsPerBlock: 1024 },
  { blocks: 7, threadsPerBlock: 33 },
  { blocks: 132, threadsPerBlock: 64 },
  { blocks: [3, 2, 2], threadsPerBlock: [5, 4, 3] },
];
const computeVolume = (extent) => [extent].flat().reduce((a, b) => a * b);
const countThreads = (launchConfig) =>
  computeVolume(launchConfig.blocks) * computeVolume(launchConfig.threadsPerBlock);

describe('ranges', () => {
  const visitIndices = kernel((byThread: Int32Array, byWarp: Int32Array, byBlock: Int32Array) => {
    for (const i of grid.range(byThread.length)) byThread[i]++;
    for (const i of grid.warpRange(byWarp.length)) for (const j of warp.range(50)) relaxed.add(byWarp, i, j);
    for (const i of grid.blockRange(byBlock.length))
      for (const j of block.range(50)) relaxed.add(byBlock, i, j);
  });

  test.each([{}, { blocks: 3 }, { threadsPerBlock: 40 }, ...LAUNCH_CONFIGS])(
    'visit each index once with %j',
    async (launchConfig) => {
      const [byThread, byWarp, byBlock] = [5003, 301, 19].map((n) => new Int32Array(n));
      await visitIndices.with(launchConfig).run(byThread, byWarp, byBlock);
      expect(new Set(byThread)).toEqual(new Set([1]));
      expect(new Set([...byWarp, ...byBlock])).toEqual(new Set([computeSum(createRange(50))]));
    },
  );

  test('an empty or negative range has no iterations', async () => {
    const countIterations = kernel((n: i32, total: Int32Array) => {
      for (const _ of grid.range(n)) relaxed.add(total, 0, 1);
    });
    const total = new Int32Array(1);
    for (const n of [0, -1, -(2 ** 31)]) await countIterations.run(n, total);
    expect(total[0]).toBe(0);
  });

  test('indices follow CUDA in three dimensions', async () => {
    const writeRanks = kernel((out: Int32Array) => {
      const x = blockIdx.x * blockDim.x + threadIdx.x;
      const y = blockIdx.y * blockDim.y + threadIdx.y;
      const z = blockIdx.z * blockDim.z + threadIdx.z;
      out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] = grid.rank;
      return [grid.size, block.size];
    });
    const out = new Int32Array(720);
    expect(await writeRanks.with(LAUNCH_CONFIGS.at(-1)).run(out)).toEqual([720, 60]);
    expect([...out].toSorted((a, b) => a - b)).toEqual(createRange(720));
    expect([out[1], out[5], out[15], out[15 * 8]]).toEqual([1, 60, 5, 20]);
  });
});

describe('barriers', () => {
  const rotateElements = kernel((a: Int32Array, b: Int32Array, rounds: i32) => {
    for (let round = 0; round < rounds; round++) {
      b[grid.rank] = a[(grid.rank + 1) % grid.size];
      grid.sync();
      a[grid.rank] = b[(grid.rank + block.size) % grid.size];
      grid.sync();
    }
  });

  test.each(LAUNCH_CONFIGS)('grid.sync orders plain memory with %j', async (launchConfig) => {
    const n = countThreads(launchConfig);
    const a = Int32Array.from(createRange(n));
    await rotateElements.with(launchConfig).run(a, new Int32Array(n), 21);
    expect([...a]).toEqual(
      createRange(n).map((i) => (i + 21 * (1 + computeVolume(launchConfig.threadsPerBlock))) % n),
    );
  });

  const castVotes = kernel((voter: i32, out: Int32Array) => {
    const answers = [
      grid.any(grid.rank === voter),
      grid.any(false),
      grid.all(grid.rank !== voter),
      grid.all(true),
    ];
    out[grid.rank] = answers.reduce((bits, answer) => bits * 2 + Number(answer), 0);
  });

  test.each(LAUNCH_CONFIGS)('every thread gets the same vote with %j', async (launchConfig) => {
    const out = new Int32Array(countThreads(launchConfig));
    await castVotes.with(launchConfig).run(out.length - 1, out);
    expect(new Set(out)).toEqual(new Set([0b1001]));
    await castVotes.with(launchConfig).run(-1, out);
    expect(new Set(out)).toEqual(new Set([0b0011]));
  });

  test('the counters wrap around correctly', async () => {
    const repeatVotes = kernel((rounds: i32) => {
      let round = 0;
      while (grid.any(round < rounds)) round++;
      return round;
    });
    // Each counter is used by every second barrier, and its two halves wrap at 65,536.
    expect(await repeatVotes.with({ blocks: 128, threadsPerBlock: 1 }).run(1100)).toBe(1100);
  });

  test('a block can spin until another has published', async () => {
    const relayCount = kernel((ready: Int32Array, data: Int32Array) => {
      const next = blockIdx.x + 1;
      while (next < gridDim.x && atomic.load(ready, next) === 0);
      data[blockIdx.x] = next < gridDim.x ? data[next] + 1 : 1;
      atomic.store(ready, blockIdx.x, 1);
      return data[blockIdx.x];
    });
    expect(
      await relayCount.with({ blocks: 50, threadsPerBlock: 1 }).run(new Int32Array(50), new Int32Array(50)),
    ).toBe(50);
  });

  test('a grid that cannot be resident is rejected with both numbers', async () => {
    const device = openDevice('sim', { residentBlocks: 4 });
    const tooMany = castVotes.with({ device, blocks: 5, threadsPerBlock: 32 });
    await expect(tooMany.run(0, new Int32Array(160))).rejects.toThrow(
      'It was given 5 blocks of 32 threads, and 4 fit.',
    );
    await expect(
      castVotes.with({ blocks: 100_000, threadsPerBlock: 32 }).run(0, new Int32Array(0)),
    ).rejects.toThrow(/100000 blocks.*\d+ fit/);
  });
});

describe('iterate', () => {
  test('runs before, the steps in order, and after, each behind a barrier', async () => {
    const runPhases = kernel((a: Int32Array, b: Int32Array) => {
      const copyInReverseOrder = (from, to, add) => {
        for (const i of grid.range(to.length)) to[i] = from[to.length - 1 - i] + add;
      };
      return iterate({
        before() {
          for (const i of grid.range(a.length)) a[i] = i;
        },
        steps: [(round) => copyInReverseOrder(a, b, round), () => copyInReverseOrder(b, a, 100)],
        until: (round) => round === 4,
        after: () => copyInReverseOrder(a, b, 0),
      });
    });
    const [a, b] = [new Int32Array(9001), new Int32Array(9001)];
    expect(runPhases.shape(a, b).blocks[0]).toBeGreaterThan(1);
    expect(await runPhases.run(a, b)).toBe(4);
    expect([...b]).toEqual(createRange(9001).map((i) => 9000 - i + 406));
  });

  const countUp = kernel((counter: Int32Array, goal: i32, limit: i32) =>
    iterate({
      steps: [() => grid.rank === grid.size - 1 && counter[0]++],
      until: () => counter[0] >= goal,
      limit,
    }),
  ).with({ blocks: 5, threadsPerBlock: 64 });

  test('an until that reads memory sees the whole round', async () => {
    expect(await countUp.run(new Int32Array(1), 12, 12)).toBe(12);
  });

  test('an until that holds from the start runs no round', async () => {
    expect(await countUp.run(new Int32Array(1), 0, 0)).toBe(0);
  });

  test('a round past the limit fails at the call', async () => {
    const error = await catchKernelError(countUp.run(new Int32Array(1), 12, 11));
    expect(error).toMatchObject({ kind: 'limit', values: { limit: 11 }, source: 'iterate({' });
  });

  test('a pure until adds no barrier', () => {
    const iterateWithPureCondition = kernel((n: i32) =>
      iterate({ steps: [() => {}], until: (round) => round > n }),
    );
    const countBarriers = (ptx) => ptx.match(/atom\.acq_rel|red\.release/g).length;
    expect(countBarriers(iterateWithPureCondition.ptx(1))).toBe(2);
    expect(countBarriers(countUp.ptx(new Int32Array(1), 1, 1))).toBe(4);
  });
});
