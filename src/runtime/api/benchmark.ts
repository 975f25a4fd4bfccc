// Times queued work many times over. The device waits while the host queues it, so no launch gap is counted.
import { describeValue } from '../describe-value.js';
import type { Device } from './device.js';
import { openDevice, type DeviceName } from './open-device.js';
import { BOOLEAN_RULE, checkOptions, FUNCTION_RULE, type Rules } from './option-rules.js';
import { DEVICE_RULE } from './options.js';

export interface BenchmarkOptions {
  /** The device that the work is queued on. The default device, unless given. */
  readonly device?: Device | DeviceName;
  /** The number of runs that are not counted: at least 1, since the first compiles. The default is 3. */
  readonly warmUp?: number;
  /** The number of runs that are counted. The default is 21. */
  readonly samples?: number;
  /** Overwrites the L2 cache before each run. */
  readonly coldCache?: boolean;
  /** Is called before each run and is not timed, for work that changes its own input. */
  readonly reset?: () => unknown;
}

export interface BenchmarkResult {
  readonly medianMs: number;
  /** The width of the middle half of the samples. */
  readonly spreadMs: number;
  readonly minMs: number;
  readonly maxMs: number;
  /** In the order in which they were taken. */
  readonly samplesMs: readonly number[];
  /** The device started before the host had queued everything, so it may have waited for the host. */
  readonly mayIncludeHostGaps: boolean;
  /** The times are the simulator's, and say nothing about a GPU. */
  readonly isSimulated: boolean;
  /** One line with all of these. */
  toString(): string;
}

const MIN_DELAY_MS = 0.25;
/** Work that overflows the driver's queue outlasts any delay, so the retries need a limit. */
const MAX_DELAY_MS = 256;
/** Twice the cache's size leaves almost none of the old lines. */
const CACHE_OVERWRITES = 2;

const COUNT_RULE = [
  (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 1,
  'a positive integer',
] as const;
const RULES: Rules<BenchmarkOptions> = {
  device: DEVICE_RULE,
  warmUp: COUNT_RULE,
  samples: COUNT_RULE,
  coldCache: BOOLEAN_RULE,
  reset: FUNCTION_RULE,
};

interface Run {
  readonly milliseconds: number;
  readonly wasQueuedInTime: boolean;
}

async function timeBehindDelay(device: Device, queueWork: () => unknown, delayMs: number): Promise<Run> {
  const { scheduler, defaultStream } = device.state;
  device.delay(delayMs);
  const delayEnd = device.defaultStream.event();
  let wasQueuedInTime = false;
  const milliseconds = await device.time(() => {
    // Starting the interval here makes work on every other stream wait for the delay too.
    scheduler.stopwatch!.addStream(defaultStream);
    if (queueWork() instanceof Promise)
      throw new TypeError('benchmark needs a function that is not async. Use enqueue in it, not run.');
    wasQueuedInTime = !delayEnd.isReached && !scheduler.hasDeferredWork;
  });
  return { milliseconds, wasQueuedInTime };
}

function summarizeRuns(runs: readonly Run[], isSimulated: boolean): BenchmarkResult {
  const samplesMs = runs.map(({ milliseconds }) => milliseconds);
  const sorted = samplesMs.toSorted((a, b) => a - b);
  const [minMs, lower, medianMs, upper, maxMs] = [0, 0.25, 0.5, 0.75, 1].map((quantile) => {
    const rank = quantile * (sorted.length - 1);
    const lowerSample = sorted[Math.floor(rank)];
    return lowerSample + (sorted[Math.ceil(rank)] - lowerSample) * (rank % 1);
  });
  const spreadMs = upper - lower;
  const mayIncludeHostGaps = runs.some(({ wasQueuedInTime }) => !wasQueuedInTime);
  const toString = (): string =>
    `${medianMs.toPrecision(4)} ms${isSimulated ? ' (simulated)' : ''}, median of ${runs.length}, ` +
    `spread ${spreadMs.toPrecision(2)} ms${mayIncludeHostGaps ? ', may include host gaps' : ''}`;
  return { medianMs, spreadMs, minMs, maxMs, samplesMs, mayIncludeHostGaps, isSimulated, toString };
}

/**
 * Measures the device time of the work that `queueWork` queues, over the runs that `options` sets, without the host's time between launches.
 * @example console.log(`saxpy: ${await benchmark(() => saxpy.enqueue(2, x, y), { coldCache: true })}`);
 */
export async function benchmark(
  queueWork: () => unknown,
  options: BenchmarkOptions = {},
): Promise<BenchmarkResult> {
  if (typeof queueWork !== 'function')
    throw new TypeError(`benchmark takes a function that queues work, not ${describeValue(queueWork)}.`);
  checkOptions('A benchmark', options, RULES);
  const { device: given, warmUp = 3, samples = 21, coldCache = false, reset } = options;
  const device = typeof given === 'object' ? given : openDevice(given);
  const evictor = device.array(Uint8Array, coldCache ? CACHE_OVERWRITES * device.limits.l2CacheBytes : 0);
  let delayMs = MIN_DELAY_MS;
  const takeSample = async (): Promise<Run> => {
    await reset?.();
    await device.sync();
    evictor.fill(0);
    await device.sync();
    return timeBehindDelay(device, queueWork, delayMs);
  };
  try {
    for (let run = 0; run < warmUp; run++) await takeSample();
    const runs: Run[] = [];
    while (runs.length < samples) {
      const run = await takeSample();
      if (run.wasQueuedInTime || delayMs >= MAX_DELAY_MS) runs.push(run);
      else delayMs *= 4;
    }
    return summarizeRuns(runs, device.kind === 'sim');
  } finally {
    evictor.dispose();
  }
}
