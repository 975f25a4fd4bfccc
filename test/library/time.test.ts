import { describe, expect, test } from 'vitest';
import {
  atomic,
  backOff,
  clock,
  grid,
  kernel,
  nowNs,
  openDevice,
  sleepCycles,
  sleepNs,
  sleepUntil,
  warp,
} from 'warpstep';
import { catchKernelError, isOnGpu, createRange } from '../helpers.js';

const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };
const ONE_WARP = { blocks: 1, threadsPerBlock: 32 };

/** Each function sleeps once, and returns the elapsed time in the unit of `duration`. */
const SLEEP_TIMERS = {
  sleepNs: (duration: number) => {
    const start = nowNs();
    sleepNs(duration);
    return Number(nowNs() - start);
  },
  sleepCycles: (duration: number) => {
    const start = clock();
    sleepCycles(duration);
    return Number(clock() - start);
  },
  sleepUntil: (duration: number) => {
    const start = nowNs();
    sleepUntil(start + BigInt(Math.ceil(duration)));
    return Number(nowNs() - start);
  },
};

describe.each(Object.entries(SLEEP_TIMERS))('%s', (_, timeSleep) => {
  const measureOvershoot = kernel((step: number, overshoots: Float64Array) => {
    const duration = step * warp.rank;
    overshoots[warp.rank] = timeSleep(duration) - duration;
  }).with(ONE_WARP);

  test.each([0, 0.5, 100, 70_000])(
    'never returns early in lanes that sleep for multiples of %d',
    async (step) => {
      const overshoots = new Float64Array(32).fill(-1);
      await measureOvershoot.run(step, overshoots);
      expect(Math.min(...overshoots)).toBeGreaterThanOrEqual(0);
      // Only simulated time has an upper bound.
      if (!isOnGpu) expect(Math.max(...overshoots)).toBeLessThan(1000);
    },
  );
});

describe.each([
  ['sleepNs', kernel((time: number) => sleepNs(time))],
  ['sleepCycles', kernel((time: number) => sleepCycles(time))],
  ['sleepUntil', kernel((time: number) => sleepUntil(time))],
  ['backOff', kernel((time: number) => backOff(time)())],
])('%s', (name, callWithTime) => {
  test.each([-1, NaN])('fails for a time of %d, and reports it', async (time) => {
    const error = await catchKernelError(callWithTime.with(ONE_WARP).run(time));
    expect(error.message).toContain(`${name} needs a time that is not negative or NaN.`);
    expect(error.values).toEqual({ time });
  });
});

test('a back-off loop ends once another block sets its flag, and polls it rarely', async () => {
  const { pauseCount, elapsedNs } = await kernel((flag: Int32Array) => {
    grid.sync();
    const start = nowNs();
    grid.sync();
    if (grid.rank === 1) {
      sleepNs(200_000);
      atomic.store(flag, 0, 1);
    }
    const pause = backOff(16_384);
    let pauseCount = 0;
    for (; atomic.load(flag, 0) === 0; pauseCount++) pause();
    return { pauseCount, elapsedNs: Number(nowNs() - start) };
  })
    .with({ blocks: 2, threadsPerBlock: 1 })
    .run(new Int32Array(1));
  expect(elapsedNs).toBeGreaterThanOrEqual(200_000);
  expect(pauseCount).toBeGreaterThan(0);
  if (isOnGpu) return;
  // Nine pauses of 32 to 8,192 ns take 16,352 ns, and twelve of 16,384 ns cover the remainder. The simulator
  // ends a pause early when the other block wakes, which can add one.
  expect(pauseCount).toBeOneOf([21, 22]);
});

test.each([
  ['an infinite sleep', kernel(() => sleepNs(Infinity))],
  [
    'an infinite back-off loop',
    kernel(() => {
      for (const pause = backOff(); ;) pause();
    }),
  ],
])('a timeout stops %s', async (_, runForever) => {
  const error = await catchKernelError(runForever.with({ ...ONE_WARP, checks: false, timeoutMs: 20 }).run());
  expect(error.kind).toBe('timeout');
});

describe.skipIf(isOnGpu)('in simulated time', () => {
  const HOUR_NS = 3600e9;

  test.each([
    [undefined, 4096],
    [1000, 1000],
    [10, 10],
    [1e9, 500_000],
  ])('the pauses of backOff(%s) double from 32 ns up to %d ns', async (longestNs, expectedLimitNs) => {
    const durations = new Float64Array(16);
    await kernel((durations: Float64Array) => {
      const pause = backOff(longestNs);
      for (let index = 0; index < durations.length; index++) {
        const start = nowNs();
        pause();
        durations[index] = Number(nowNs() - start);
      }
    })
      .with(ONE_THREAD)
      .run(durations);
    // The timer advances in steps of 32 ns, and the instructions around a pause take a few more.
    const errors = createRange(16).map(
      (index) => durations[index] - Math.min(32 * 2 ** index, expectedLimitNs),
    );
    expect(Math.min(...errors)).toBeGreaterThan(-32);
    expect(Math.max(...errors)).toBeLessThan(64);
  });

  const sleepPerThread = kernel((durations: Float64Array, overshoots: Float64Array) => {
    const duration = durations[grid.rank];
    overshoots[grid.rank] = SLEEP_TIMERS.sleepNs(duration) - duration;
    grid.sync();
  });

  test.each([
    ['lanes', { blocks: 1, threadsPerBlock: 4 }],
    ['blocks', { blocks: 4, threadsPerBlock: 1 }],
    ['seeded blocks', { blocks: 4, threadsPerBlock: 1, device: openDevice('sim', { seed: 3 }) }],
  ])('%s that sleep for hours do not lengthen concurrent short sleeps', async (_, options) => {
    const overshoots = new Float64Array(4).fill(-1);
    await sleepPerThread.with(options).run(Float64Array.of(HOUR_NS, 1000, 5 * HOUR_NS, 1e6), overshoots);
    expect(Math.min(...overshoots)).toBeGreaterThanOrEqual(0);
    expect(Math.max(...overshoots)).toBeLessThan(1000);
  });

  test('sleeping for an hour of cycles advances both clocks', async () => {
    const { cycles, nanoseconds } = await kernel(() => {
      const [start, startCycle] = [nowNs(), clock()];
      sleepCycles(1.98 * HOUR_NS);
      return { cycles: Number(clock() - startCycle), nanoseconds: Number(nowNs() - start) };
    })
      .with({ blocks: 132, threadsPerBlock: 64 })
      .run();
    expect(cycles / HOUR_NS).toBeCloseTo(1.98, 6);
    expect(nanoseconds / HOUR_NS).toBeCloseTo(1, 6);
  });
});
