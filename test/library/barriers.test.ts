// The split barrier, and all kinds of grid barrier under stress. WARPSTEP_BARRIERS sets how many to cross.
import { describe, expect, test } from 'vitest';
import {
  assert,
  atomic,
  block,
  blockIdx,
  grid,
  gridDim,
  kernel,
  openDevice,
  ptx,
  scratch,
  type i32,
} from 'warpstep';
import { device, catchKernelError, isOnGpu } from '../helpers.js';

describe('arrive and wait', () => {
  test('a block continues after its arrival while another has yet to arrive', async () => {
    const overlapBarrier = kernel((flag: Int32Array, data: Int32Array) => {
      if (blockIdx.x === 1) while (atomic.load(flag, 0) === 0);
      data[blockIdx.x] = 7;
      grid.arrive();
      atomic.store(flag, 0, 1);
      grid.wait();
      return data[1];
    }).with({ blocks: 2, threadsPerBlock: 1 });
    expect(await overlapBarrier.run(new Int32Array(1), new Int32Array(2))).toBe(7);
  });

  describe.each([1, 3])('in %i blocks', (blocks) => {
    test.each([
      ['a wait with no arrive', () => grid.wait(), 'has no grid.arrive'],
      ['two arrives', () => (grid.arrive(), grid.arrive()), 'before another grid.arrive'],
      ['two waits', () => (grid.arrive(), grid.wait(), grid.wait()), 'has no grid.arrive'],
      ['a sync between', () => (grid.arrive(), grid.sync(), grid.wait()), 'before grid.sync'],
      ['a sum between', () => (grid.arrive(), grid.sum(1), grid.wait()), 'before a grid reduction'],
      ['a return between', () => (grid.arrive(), blockIdx.x > 0 && grid.wait()), 'returned between'],
      ['half an arrive', () => (block.rank < 32 && grid.arrive(), grid.wait()), 'grid.arrive'],
    ])('%s fails as a barrier', async (_, misuse, message) => {
      const misuseBarrier = kernel(() => {
        misuse();
      }).with({ blocks, threadsPerBlock: 64 });
      const error = await catchKernelError(misuseBarrier.run());
      expect(error).toMatchObject({ kind: 'barrier', message: expect.stringContaining(message) });
    });
  });

  test.each(['cooperative', 'discover'])('blocks that disagree on the count fail, %s', async (residency) => {
    const runUnevenRounds = kernel(() => {
      for (let round = blockIdx.x === 1 ? 1 : 0; round < 4; round++) {
        grid.arrive();
        grid.wait();
      }
    });
    const error = await catchKernelError(
      runUnevenRounds.with({ blocks: 3, threadsPerBlock: 64, residency }).run(),
    );
    expect(error.kind).toBe('barrier');
  });
});

describe('barriers with random delays', () => {
  const BARRIERS = Number(process.env.WARPSTEP_BARRIERS ?? (isOnGpu ? 100_000 : 200));
  const TIMEOUT_MS = 60_000 + BARRIERS / 50;

  function hashPair(a, b) {
    const mixed = Math.imul(a ^ Math.imul(b, 0x27d4eb2f), 0x2c1b3c6d);
    return Math.imul(mixed ^ (mixed >>> 15), 0x297a2d39) >>> 8;
  }

  /** Delays one randomly chosen warp in about every second round. */
  function delayRandomWarp(round, salt) {
    const chance = hashPair(round, salt);
    if (chance % (2 * (grid.size >> 5)) === grid.rank >> 5)
      ptx('void', 'volatile')`nanosleep.u32 ${(chance >> 12) & 1023};`;
  }

  const exchangeWords = kernel((barriers: i32) => {
    const words = scratch(Int32Array, 2 * gridDim.x * block.size);
    let round = 1;
    for (; round <= barriers; round++) {
      const half = (round & 1) * grid.size;
      delayRandomWarp(round, 1);
      words[half + grid.rank] = round;
      const kind = hashPair(round, 2) & 3;
      if (kind === 0) grid.sync();
      else if (kind === 1)
        assert(grid.any(grid.rank === round % grid.size && round % 3 === 0) === (round % 3 === 0));
      else if (kind === 2) assert(grid.sum(round & 255) === (round & 255) * grid.size);
      else {
        grid.arrive();
        delayRandomWarp(round, 3);
        grid.wait();
      }
      delayRandomWarp(round, 4);
      // The partner stays the same for a few rounds, so that its stale word is in this multiprocessor's cache.
      assert(words[half + ((grid.rank + hashPair(round >> 3, 5)) % grid.size)] === round);
    }
    return round - 1;
  });

  test.each(['cooperative', 'discover'])(
    'give no stale read, %s',
    async (residency) => {
      const launchConfig = isOnGpu
        ? { device, blocks: device.limits.multiprocessors, threadsPerBlock: 128 }
        : { device: openDevice('sim', { seed: 5, residentBlocks: 9 }), blocks: 9, threadsPerBlock: 64 };
      expect(
        await exchangeWords.with({ ...launchConfig, residency, timeoutMs: TIMEOUT_MS }).run(BARRIERS),
      ).toBe(BARRIERS);
    },
    2 * TIMEOUT_MS,
  );
});
