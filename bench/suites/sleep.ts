// Compares the accuracy of sleepNs with other GPU delays, and measures how sleeping warps slow a computing
// warp.
import { join } from 'node:path';
import {
  benchmark,
  block,
  clock,
  f32,
  grid,
  kernel,
  nowNs,
  ptx,
  sleepCycles,
  sleepNs,
  u32,
  type Device,
  type Kernel,
} from 'warpstep';
import { BASELINES_DIRECTORY } from '../cuda-baselines.js';
import { parseJsonLines, getProgramOutput } from '../program.js';
import { tryMeasurement, reportFailure, reportRow, type Row } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, takeInterleavedSamples } from '../timing.js';

type Sleep = (nanoseconds: number) => void;

const WARPSTEP_METHOD = 'sleepNs';
const ONE_WARP = { blocks: 1, threadsPerBlock: 32 };
const DURATIONS_NS = [100, 250, 1000, 2500, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const MAX_TRIALS = 2000;
/**
 * From this duration up, one warp on every SM runs trials in parallel, which gives more trials in the same
 * time.
 */
const MIN_PARALLEL_DURATION_NS = 1e6;
/** The device time per duration. The baselines' errors are large enough to show in fewer trials. */
const WARPSTEP_BUDGET_NS = 2e8;
const BASELINE_BUDGET_NS = 2e7;
/** Longer baseline sleeps are measured only by CUDA events. */
const MAX_BASELINE_DURATION_NS = 1e7;
const EVENT_DURATIONS_MS = [1, 1000];
const TORCH_TIMEOUT_SECONDS = 30;

const WORK_STEPS = 200_000;
/** Much longer than the computing warp runs. */
const SLEEPER_LIFETIME_NS = 8_000_000n;

function callNanosleep(nanoseconds: number): void {
  ptx('void', 'volatile')`nanosleep.u32 ${u32(nanoseconds)};`;
}

function createSleepMethods(device: Device): Record<string, Sleep> {
  const cyclesPerNanosecond = device.limits.clockMHz / 1000;
  return {
    [WARPSTEP_METHOD]: (nanoseconds: number) => sleepNs(nanoseconds),
    'one __nanosleep': callNanosleep,
    '__nanosleep loop': (nanoseconds: number) => {
      for (let remaining = nanoseconds; remaining > 0; remaining -= 1e6)
        callNanosleep(Math.min(remaining, 1e6));
    },
    'clock64 spin': (nanoseconds: number) => {
      const end = clock() + BigInt(Math.ceil(nanoseconds * cyclesPerNanosecond));
      while (clock() < end);
    },
  };
}

const createLatenessKernel = (sleep: Sleep): Kernel<[number, Float64Array], void> =>
  kernel((nanoseconds: number, lateness: Float64Array) => {
    for (const i of grid.blockRange(lateness.length)) {
      // Starts each trial at a different phase of the timer.
      sleepCycles((i * 7919) % 5003);
      const start = nowNs();
      sleep(nanoseconds);
      const end = nowNs();
      if (block.rank === 0) lateness[i] = Number(end - start) - nanoseconds;
    }
  }).with(ONE_WARP);

async function measureLateness(device: Device, methods: Record<string, Sleep>): Promise<void> {
  const kernels = Object.entries(methods).map(
    ([name, sleep]) => [name, createLatenessKernel(sleep)] as const,
  );
  for (const requested of DURATIONS_NS) {
    const row: Row = { 'requested, ns': requested };
    for (const [name, trialKernel] of kernels) {
      if (name !== WARPSTEP_METHOD && requested > MAX_BASELINE_DURATION_NS) continue;
      const budget = name === WARPSTEP_METHOD ? WARPSTEP_BUDGET_NS : BASELINE_BUDGET_NS;
      const blocks = requested < MIN_PARALLEL_DURATION_NS ? 1 : device.limits.multiprocessors;
      const lateness = new Float64Array(Math.min(MAX_TRIALS, blocks * Math.ceil(budget / requested)));
      await trialKernel.with({ blocks }).run(requested, lateness);
      lateness.sort();
      row[name] = `${lateness[0]} / ${lateness[Math.ceil(0.99 * lateness.length) - 1]} (${lateness.length})`;
      if (name === WARPSTEP_METHOD && lateness[0] < 0)
        reportFailure(`sleepNs(${requested})`, `it was ${-lateness[0]} ns early`);
    }
    reportRow('Sleep, one warp: ns late at the earliest / at the 99th percentile (trials)', row);
  }
}

function reportEventTimes(method: string, milliseconds: readonly number[]): void {
  const cells = EVENT_DURATIONS_MS.map((requested, i): [string, string] => [
    `${requested} ms requested`,
    `${milliseconds[i].toFixed(4)} (${(100 * (milliseconds[i] / requested - 1)).toFixed(4)}%)`,
  ]);
  reportRow('Sleep by CUDA events, launch included: ms (and error)', {
    method,
    ...Object.fromEntries(cells),
  });
}

async function timeByEvents(device: Device, method: string, sleep: Sleep): Promise<void> {
  const sleepOnce = kernel((nanoseconds: number) => sleep(nanoseconds)).with(ONE_WARP);
  const times: number[] = [];
  for (const milliseconds of EVENT_DURATIONS_MS) {
    let runs = 0;
    // The warm-up need not sleep.
    const enqueueSleep = (): void => sleepOnce.enqueue(runs++ === 0 ? 0 : milliseconds * 1e6);
    times.push((await benchmark(enqueueSleep, { device, warmUp: 1, samples: 1 })).medianMs);
  }
  reportEventTimes(method, times);
}

async function timeTorch(device: Device): Promise<void> {
  const cycles = EVENT_DURATIONS_MS.map((requested) =>
    String(Math.round(requested * 1000 * device.limits.clockMHz)),
  );
  const output = await getProgramOutput(
    'python3',
    [join(BASELINES_DIRECTORY, 'torch_sleep.py'), ...cycles],
    TORCH_TIMEOUT_SECONDS,
  );
  const [{ version, milliseconds }] = parseJsonLines<{ version: string; milliseconds: number[] }>(output);
  reportEventTimes(`PyTorch ${version} _sleep`, milliseconds);
}

/**
 * Returns a kernel that counts the first warp's cycles for a fixed computation. The other 31 warps call
 * `sleep` repeatedly, or exit at once if `sleepDurationNs` is 0.
 */
const createContentionKernel = (sleep: Sleep): Kernel<[number, Float32Array], number> =>
  kernel((sleepDurationNs: number, values: Float32Array) => {
    if (block.rank >= values.length) {
      for (const end = nowNs() + SLEEPER_LIFETIME_NS; sleepDurationNs > 0 && nowNs() < end;)
        sleep(sleepDurationNs);
      return 0;
    }
    // Independent dependency chains, so that the warp can use every issue slot.
    let chains = [0, 1, 2, 3, 4, 5, 6, 7].map((offset) => values[block.rank] + f32(offset));
    const start = clock();
    for (let step = 0; step < WORK_STEPS; step++) chains = chains.map((value) => value * f32(0.5) + 1);
    values[block.rank] = chains.reduce((sum, value) => sum + value);
    return Number(clock() - start);
  }).with({ blocks: 1, threadsPerBlock: 1024 });

async function measureSlowdown(methods: Record<string, Sleep>): Promise<void> {
  const values = new Float32Array(ONE_WARP.threadsPerBlock);
  const sleepsNs = [Number(SLEEPER_LIFETIME_NS), 1e6, 1e5, 1e4];
  for (const method of [WARPSTEP_METHOD, 'clock64 spin']) {
    const work = createContentionKernel(methods[method]);
    const samples = await takeInterleavedSamples(
      [0, ...sleepsNs].map((sleepDurationNs) => () => work.run(sleepDurationNs, values)),
    );
    const [alone, ...contended] = samples.map(getMedian);
    const cells = sleepsNs.map((sleepDurationNs, i): [string, string] => [
      `sleeps of ${sleepDurationNs / 1000} µs`,
      `${(100 * (contended[i] / alone - 1)).toFixed(2)}%`,
    ]);
    reportRow('Slowdown of a compute-bound warp with 31 sleeping warps', {
      method,
      'cycles alone': alone,
      ...Object.fromEntries(cells),
    });
  }
}

export async function runSleepSuite({ device }: SuiteContext): Promise<void> {
  const methods = createSleepMethods(device);
  await measureLateness(device, methods);
  await measureSlowdown(methods);
  for (const [method, sleep] of Object.entries(methods)) await timeByEvents(device, method, sleep);
  await tryMeasurement('PyTorch _sleep', () => timeTorch(device));
}
