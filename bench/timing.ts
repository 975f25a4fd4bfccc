// Repeated timing and its statistics.
import { setImmediate } from 'node:timers/promises';
import type { Device } from 'warpstep';

/** The number of samples per median, here and in the baselines. */
export const SAMPLE_COUNT = 9;
export const LAUNCHES_PER_SAMPLE = 10;
/** A call that is queued behind a delay of this length is timed without the host's code. */
export const QUEUEING_MS = 5;

export function getMedian(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function getGeometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/**
 * Returns the samples of each of `measurements`, without one warm-up sample. The measurements are
 * interleaved, so that drift affects all of them equally.
 */
export async function takeInterleavedSamples(
  measurements: readonly (() => Promise<number>)[],
): Promise<number[][]> {
  const samples = measurements.map((): number[] => []);
  for (let sampleIndex = 0; sampleIndex <= SAMPLE_COUNT; sampleIndex++) {
    for (const [i, measure] of measurements.entries()) samples[i].push(await measure());
    // Lets the event loop run finalizers outside the timed regions.
    await setImmediate();
  }
  return samples.map((all) => all.slice(1));
}

/**
 * Returns the median device time of the work that `enqueue` submits. `resetInputs` runs before each sample,
 * untimed.
 */
export async function measureDeviceMicroseconds(
  device: Device,
  enqueue: () => void,
  resetInputs?: () => void,
): Promise<number> {
  const [samples] = await takeInterleavedSamples([
    async () => {
      resetInputs?.();
      await device.sync();
      return device.time(enqueue);
    },
  ]);
  return getMedian(samples) * 1000;
}

/** Returns the median device time of one call of `enqueue`. The calls are consecutive, so the device never waits. */
export async function measureLaunchMicroseconds(device: Device, enqueue: () => void): Promise<number> {
  const microseconds = await measureDeviceMicroseconds(device, () => {
    for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) enqueue();
  });
  return microseconds / LAUNCHES_PER_SAMPLE;
}

export async function measureWallMilliseconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
