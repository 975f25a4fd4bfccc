import { expect, test } from 'vitest';
import { catchKernelError, isOnGpu, createRange, computeSum } from '../helpers.js';
import { describeSource, runAndRead } from './compile.js';

describeSource('groups', (getKernel, { flags }) => {
  test('tiles reduce, scan and shuffle', async () => {
    const expected = createRange(64).flatMap((i) => [8 * (i & ~7) + 28, i | 31, (i % 8) + 1, (i & ~7) + 3]);
    expect(await runAndRead(getKernel('reduceTiles', 64), new Int32Array(256))).toEqual(expected);
  });

  test('tiles of two warps', async () => {
    const expected = createRange(128).map((i) => i ^ 32);
    expect(await runAndRead(getKernel('syncMultiWarpTiles', 128), new Int32Array(128))).toEqual(expected);
  });

  test('partitions by label', async () => {
    const expected = createRange(32).map(
      (i) => 1000 + computeSum(createRange(32).filter((other) => other % 3 === i % 3)),
    );
    expect(await runAndRead(getKernel('partitionByLabel', 32), new Int32Array(32))).toEqual(expected);
  });

  test('one thread of each warp is elected', async () => {
    expect(await runAndRead(getKernel('electThread', 96), new Int32Array(1))).toEqual([3]);
  });

  test('asynchronous copies, complete and zero-filled', async () => {
    const expected = createRange(32).flatMap((i) => [4 * (i ^ 1), 4 * (i ^ 1) + 3, 4 * i + 1, 0]);
    expect(await runAndRead(getKernel('copyAsync', 32), Int32Array.from(createRange(128)))).toEqual(expected);
  });

  test('cuda::barrier', async () => {
    const values = Int32Array.from(createRange(70));
    await getKernel('useSplitBarrier', 70).run(values, true);
    expect([...values]).toEqual(createRange(70).map((i) => (i + 99) % 70));
  });

  test.skipIf(isOnGpu)('arriving at a cuda::barrier without waiting orders nothing', async () => {
    expect(
      (await catchKernelError(getKernel('useSplitBarrier', 70).run(new Int32Array(70), false))).kind,
    ).toBe('race');
  });

  // Before sm_80, cuda::barrier is implemented with atomics, and its arrivals have acquire semantics.
  test.skipIf(isOnGpu || flags.includes('sm_75'))(
    "a wait at a cuda::barrier does not synchronize with the next phase's arrivals",
    async () => {
      expect((await catchKernelError(getKernel('reuseBarrierEarly', 64).run(new Int32Array(2)))).kind).toBe(
        'race',
      );
    },
  );

  test('a kernel with grid.sync() is launched cooperatively, if it fits', async () => {
    const values = Int32Array.from(createRange(200));
    await getKernel('syncGrid', 40, 5).run(values, 3);
    expect([...values]).toEqual(createRange(200).map((i) => (i + 99) % 200));
    await expect(getKernel('syncGrid', 40, 100_000).run(values, 0)).rejects.toThrow(/resident|fit/);
  });
});
