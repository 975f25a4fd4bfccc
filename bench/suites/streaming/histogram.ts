// Times histograms that call `relaxed.add` on global memory: against CUB for bytes, and against the same kernel without
// aggregation for hot and scattered keys.
import { grid, kernel, relaxed, seededRandom, type Device, type i32 } from 'warpstep';
import { runBaseline } from '../../cuda-baselines.js';
import { hasSameBits } from '../../loop-comparison.js';
import { createComparison, reportFailure, reportRow, tryMeasurement } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';
import { LAUNCHES_PER_SAMPLE, measureLaunchMicroseconds } from '../../timing.js';

const BYTE_COUNT = 10 ** 8;
const KEY_COUNT = 2 ** 24;
/** `hotShare` of the keys fall into 16 of the bins, and the rest are uniform. */
const KEY_DISTRIBUTIONS = [
  { binCount: 1000, hotShare: 0 },
  { binCount: 2 ** 20, hotShare: 0.5 },
  { binCount: 2 ** 16, hotShare: 0 },
  { binCount: 2 ** 20, hotShare: 0 },
  { binCount: 2 ** 24, hotShare: 0 },
];

const generateKeys = kernel((keys: Uint8Array | Int32Array, binCount: i32, hotShare: number) => {
  for (const i of grid.range(keys.length)) {
    const random = seededRandom(1, i);
    const usedBinCount = random() < hotShare ? 16 : binCount;
    keys[i] = Math.floor(random() * usedBinCount) * Math.floor(binCount / usedBinCount);
  }
});

const countKeys = kernel((keys: Uint8Array | Int32Array, counts: Int32Array) => {
  for (const i of grid.range(keys.length)) relaxed.add(counts, keys[i], 1);
});

/** The compiler does not aggregate atomics of system scope. */
const countKeysDirectly = kernel((keys: Int32Array, counts: Int32Array) => {
  for (const i of grid.range(keys.length)) relaxed.add(counts, keys[i], 1, 'system');
});

async function compareWithCub(device: Device, input: string, binCount: number): Promise<void> {
  using bytes = device.array(Uint8Array, BYTE_COUNT);
  using counts = device.array(Int32Array, 256);
  generateKeys.enqueue(bytes, binCount, 0);
  const microseconds = await measureLaunchMicroseconds(device, () =>
    countKeys.enqueue(bytes, counts.fill(0)),
  );
  const [cub] = await runBaseline('histogram', input, [LAUNCHES_PER_SAMPLE, await bytes.read()]);
  if (cub && !hasSameBits(await counts.read(), cub.output)) reportFailure(input, 'Warpstep and CUB disagree');
  const baseline = cub && cub.microseconds / cub.rounds;
  reportRow('Histogram of 10^8 bytes: device µs (ratio to CUB)', {
    input,
    CUB: baseline,
    'relaxed.add': createComparison(microseconds, baseline),
  });
}

async function compareWithDirectAtomics(device: Device, binCount: number, hotShare: number): Promise<void> {
  using keys = device.array(Int32Array, KEY_COUNT);
  using counts = device.array(Int32Array, binCount);
  using expected = device.array(Int32Array, binCount);
  generateKeys.enqueue(keys, binCount, hotShare);
  const direct = await measureLaunchMicroseconds(device, () =>
    countKeysDirectly.enqueue(keys, expected.fill(0)),
  );
  const aggregated = await measureLaunchMicroseconds(device, () => countKeys.enqueue(keys, counts.fill(0)));
  if (!hasSameBits(await counts.read(), await expected.read()))
    reportFailure(`${binCount} bins`, 'the aggregated and the direct counts disagree');
  reportRow('Histogram of 2^24 keys: device µs (ratio to direct atomics)', {
    bins: binCount,
    'keys in 16 hot bins': `${100 * hotShare}%`,
    direct,
    aggregated: createComparison(aggregated, direct),
  });
}

export async function runHistogramSuite({ device }: SuiteContext): Promise<void> {
  for (const [input, binCount] of Object.entries({ uniform: 256, 'all equal': 1 }))
    await tryMeasurement(input, () => compareWithCub(device, input, binCount));
  for (const { binCount, hotShare } of KEY_DISTRIBUTIONS)
    await tryMeasurement(`${binCount} bins`, () => compareWithDirectAtomics(device, binCount, hotShare));
}
