// Times the corpus with checks, without checks and as compiled by nvcc, and compares the three outputs.
import type { Device } from 'warpstep';
import type { CorpusCase } from '../corpus/corpus-case.js';
import { CORPUS } from '../corpus/index.js';
import {
  compileWithNvcc,
  createNvccVariant,
  createWarpstepVariant,
  findMismatch,
  type NvccModule,
} from '../corpus/variants.js';
import { createComparison, reportFailure, reportRow, tryMeasurement } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getGeometricMean, getMedian, takeInterleavedSamples } from '../timing.js';

/** At this size, one array of 32-bit elements exceeds the 50 MB cache of an H100. */
const SIZE = 2 ** 24;
const LAUNCHES_PER_SAMPLE = 10;
/** Each holds the arrays of the largest case. */
const [EXPECTED_STORAGE, ACTUAL_STORAGE] = [new ArrayBuffer(20 * SIZE), new ArrayBuffer(20 * SIZE)];

/** Microseconds per launch. */
interface Times {
  readonly name: string;
  readonly nvcc: number;
  readonly unchecked: number;
  readonly checked: number;
}

const RATIOS: Readonly<Record<string, (times: Times) => number>> = {
  'checks on / checks: false': ({ checked, unchecked }) => checked / unchecked,
  'checks on / nvcc': ({ checked, nvcc }) => checked / nvcc,
  'checks: false / nvcc': ({ unchecked, nvcc }) => unchecked / nvcc,
};

async function timeCase(
  device: Device,
  module: NvccModule,
  name: string,
  corpusCase: CorpusCase,
): Promise<Times> {
  const input = corpusCase.createInput(SIZE);
  using baseline = createNvccVariant(device, module, name, corpusCase, input);
  using withoutChecks = createWarpstepVariant(device, corpusCase, input, false);
  using withChecks = createWarpstepVariant(device, corpusCase, input, true);
  const expected = await baseline.runAndRead(EXPECTED_STORAGE);
  // The checked kernel runs first, so that a bad index is reported before it can corrupt memory.
  for (const [mode, variant] of Object.entries({ 'checks on': withChecks, 'checks: false': withoutChecks })) {
    const mismatch = findMismatch(corpusCase, expected, await variant.runAndRead(ACTUAL_STORAGE));
    if (mismatch) reportFailure(`${name}, ${mode}, compared with nvcc`, mismatch);
  }
  const samples = await takeInterleavedSamples(
    [baseline, withoutChecks, withChecks].map(
      (variant) => () =>
        device.time(() => {
          for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) variant.enqueueLaunch();
        }),
    ),
  );
  const [nvcc, unchecked, checked] = samples.map((times) => (getMedian(times) * 1000) / LAUNCHES_PER_SAMPLE);
  reportRow('Corpus: device µs per launch (ratio to nvcc)', {
    kernel: name,
    nvcc,
    'checks: false': createComparison(unchecked, nvcc),
    'checks on': createComparison(checked, nvcc),
    'checks on / checks: false': checked / unchecked,
  });
  return { name, nvcc, unchecked, checked };
}

export async function runCorpusSuite({ device }: SuiteContext): Promise<void> {
  const module = await compileWithNvcc('native');
  const allTimes: Times[] = [];
  for (const [name, corpusCase] of Object.entries(CORPUS)) {
    const times = await tryMeasurement(name, () => timeCase(device, module, name, corpusCase));
    if (times) allTimes.push(times);
  }
  if (allTimes.length === 0) return;
  for (const [ratio, getRatio] of Object.entries(RATIOS)) {
    const ratios = allTimes.map(getRatio);
    const worst = Math.max(...ratios);
    reportRow('Corpus: ratios over all kernels', {
      ratio,
      kernels: ratios.length,
      'geometric mean': getGeometricMean(ratios),
      worst,
      'worst kernel': allTimes[ratios.indexOf(worst)].name,
    });
  }
}
