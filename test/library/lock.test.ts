import { expect, onTestFinished, test, vi } from 'vitest';
import { atomic, block, grid, kernel, ptx, relaxed, tryWithLock, warp, withLock } from 'warpstep';
import { device, isOnGpu } from '../helpers.js';

const countUnderLock = kernel((locks: BigUint64Array, counters: Int32Array) => {
  const lockIndex = grid.rank % locks.length;
  return withLock(locks, lockIndex, () => ++counters[lockIndex]) > 0;
});

test('every thread of a full grid takes one lock, and the count is exact', async () => {
  const launchConfig = isOnGpu
    ? { blocks: 2 * device.limits.multiprocessors, threadsPerBlock: 1024 }
    : { blocks: 5, threadsPerBlock: 100 };
  const counters = new Int32Array(1);
  expect(await countUnderLock.with(launchConfig).run(new BigUint64Array(1), counters)).toBe(true);
  expect(counters[0]).toBe(launchConfig.blocks * launchConfig.threadsPerBlock);
});

test('tickets wrap around, and the lock is free afterwards', async () => {
  const [locks, counters] = [BigUint64Array.of(0xfffffff0_fffffff0n, 0n), new Int32Array(2)];
  await countUnderLock.with({ blocks: 2, threadsPerBlock: 64 }).run(locks, counters);
  expect([...counters, ...locks]).toEqual([64, 64, 0x30_00000030n, 0x40_00000040n]);
});

test('tryWithLock runs its function exactly when it returns true, and never while the lock is held', async () => {
  const tryIncrement = kernel((locks: BigUint64Array, counts: Int32Array) => {
    const didRun = tryWithLock(locks, 0, () => {
      counts[0]++;
      if (tryWithLock(locks, 0, () => {})) counts[2]++;
    });
    if (didRun) relaxed.add(counts, 1, 1);
  });
  const counts = new Int32Array(3);
  await tryIncrement.with({ blocks: 20, threadsPerBlock: 64 }).run(new BigUint64Array(1), counts);
  expect(counts[0]).toBeGreaterThan(0);
  expect([counts[1], counts[2]]).toEqual([counts[0], 0]);
});

// ptxas would reconverge the warp for each of these before the store that unlocks, while the other lanes still spin.
const COLLECTIVES = {
  'block.sync': () => (block.sync(), 1),
  'block.any': () => Number(block.any(block.rank === 3)),
  'warp.ballot': () => warp.ballot(warp.rank === 0),
  'warp.shuffle': () => warp.shuffle(warp.rank, 1),
};

test.each(Object.keys(COLLECTIVES).flatMap((name) => [true, false].map((checks) => [name, checks])))(
  'lanes that have spun on a user-written lock can synchronize at %s (checks: %s)',
  async (name, checks) => {
    const runCollective = COLLECTIVES[name];
    const incrementUnderSpinLock = kernel((lock: Int32Array, counter: Int32Array) => {
      while (atomic.exchange(lock, 0, 1));
      counter[0]++;
      atomic.store(lock, 0, 0);
      return runCollective();
    }).with({ blocks: 1, threadsPerBlock: 64, checks });
    const [lock, counter] = [new Int32Array(1), new Int32Array(1)];
    expect(incrementUnderSpinLock.ptx(lock, counter)).toMatch(
      /st\.release[^]*?bar\.warp\.sync[^]*?(bar\.(sync|red)|vote|shfl)/,
    );
    expect([await incrementUnderSpinLock.run(lock, counter), counter[0]]).toEqual([1, 64]);
  },
);

test('lanes that unlock inside their spin loop can synchronize afterwards', async () => {
  const incrementUnderSpinLock = kernel((lock: Int32Array, counter: Int32Array) => {
    for (let isDone = false; !isDone;) {
      if (atomic.exchange(lock, 0, 1)) continue;
      counter[0]++;
      atomic.store(lock, 0, 0);
      isDone = true;
    }
    block.sync();
    return counter[0];
  }).with({ blocks: 1, threadsPerBlock: 64, checks: false });
  const args = [new Int32Array(1), new Int32Array(1)];
  expect(incrementUnderSpinLock.ptx(...args)).toContain('bar.warp.sync');
  expect(await incrementUnderSpinLock.run(...args)).toBe(64);
});

test('lanes in different branches still synchronize at a vote when only one branch has written a flag', async () => {
  const voteInBranches = kernel((flag: Int32Array) => {
    if (warp.rank === 0) {
      atomic.store(flag, 0, 1);
      return warp.ballot(true);
    }
    while (!atomic.load(flag, 0));
    return warp.ballot(warp.rank === 5);
  });
  expect(await voteInBranches.with({ blocks: 1, threadsPerBlock: 32 }).run(new Int32Array(1))).toBe(33);
});

test.each([
  ['/* comment */ bar.sync 0;', true],
  ['vote.ballot.sync.b32 bits, 1, 0xffffffff;', true],
  ['vote.ballot.sync.b32 bits, 1, 1;', false],
  ['@skip bar.sync 0;', false],
  ['mov.b32 bits, 0; // bar.sync 0;', false],
])('inline PTX `%s` after an unlock gets a warp barrier: %s', (text, isSynchronized) => {
  // The fragments use undeclared registers, so they are kept from ptxas.
  vi.stubEnv('WARPSTEP_KEEP_PTX', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  const unlockThenRun = kernel((lock: Int32Array) => {
    while (atomic.exchange(lock, 0, 1));
    atomic.store(lock, 0, 0);
    ptx('void', 'volatile')`${text}`;
  }).with({ blocks: 1, threadsPerBlock: 32 });
  expect(unlockThenRun.ptx(new Int32Array(1)).includes('bar.warp.sync')).toBe(isSynchronized);
});
