// Compares warpstep/algorithms with CUB in device time, with PyTorch's top-k, and with CuPy in wall time.
import { join } from 'node:path';
import { benchmark, type Device } from 'warpstep';
import {
  computeHistogram,
  reduceArray,
  reduceByKey,
  scanInclusive,
  selectIf,
  selectTopK,
  sortKeys,
} from 'warpstep/algorithms';
import { BASELINES_DIRECTORY, runBaseline, type BaselineResult } from '../cuda-baselines.js';
import { createUniqueConstant } from '../generated-kernel.js';
import { getProgramOutput, parseJsonLines } from '../program.js';
import { createComparison, reportFailure, reportRow, tryMeasurement, type Row } from '../report.js';
import { SUITES, type SuiteContext } from '../suite-list.js';
import { getGeometricMean, getMedian, measureWallMilliseconds, SAMPLE_COUNT } from '../timing.js';
import { CONVERSIONS, DISTRIBUTIONS, fillArray } from './inputs.js';
import { countCalls, measureWork, WORKS } from './works.js';

/** The least primes above the powers of ten, so that every last tile is partial. */
const LENGTHS = [1009, 10_007, 100_003, 1_000_003, 10_000_019, 100_000_007];
const TOP_K_LENGTHS = [LENGTHS[3], LENGTHS[5]];
const WALL_LENGTHS = LENGTHS.slice(0, 3);
const WALL_SAMPLE_COUNT = 101;
const PYTHON_TIMEOUT_SECONDS = 90;

interface PythonResult {
  readonly name: string;
  readonly microseconds: number;
  readonly values?: number[];
}

/** Returns the greatest ratio to CUB's time that the project aims for. */
function getTargetRatio(work: string, length: number): number {
  if (!work.startsWith('sort')) return length < 1e6 ? 1 : 1.1;
  return length === LENGTHS[1] ? 1 / 2 : length === LENGTHS[2] ? 1 / 1.5 : 1.15;
}

async function compareWithCub(
  device: Device,
  baselines: readonly BaselineResult[],
  work: string,
  length: number,
): Promise<void> {
  const row: Row = { work, n: length };
  for (const distribution of DISTRIBUTIONS) {
    const name = `${work},${distribution},${length}`;
    const baseline = baselines.find((each) => each.name === name);
    const { microseconds, checksum } = await measureWork(work, { device, length, distribution }, 5);
    if (baseline && Buffer.from(baseline.output).readBigUInt64LE() !== checksum)
      reportFailure(name, "the result differs from CUB's");
    else row[distribution] = createComparison(microseconds, baseline?.microseconds);
  }
  reportRow("Algorithms: device time in µs, and its ratio to CUB's", {
    ...row,
    'target ratio': getTargetRatio(work, length),
  });
}

async function compareTopK(
  device: Device,
  baseline: PythonResult | undefined,
  length: number,
): Promise<void> {
  using values = fillArray(device.array(Float32Array, length), CONVERSIONS.toFraction, 'uniform');
  const top = await selectTopK(values, 100);
  if (baseline && top.values.join() !== baseline.values!.join())
    throw new Error("the result differs from PyTorch's");
  const { medianMs } = await benchmark(() => void selectTopK(values, 100), {
    device,
    warmUp: 1,
    samples: SAMPLE_COUNT,
  });
  reportRow("Top 100 of f32: device time in µs, and its ratio to PyTorch's", {
    n: length,
    selectTopK: createComparison(medianMs * 1000, baseline?.microseconds),
    'target ratio': 0.5,
  });
}

async function compareWallTimes(device: Device, baselines: readonly PythonResult[]): Promise<void> {
  const table =
    "Algorithms on device arrays: wall time from the call to the result in µs, and its ratio to CuPy's";
  const ratios: number[] = [];
  for (const length of WALL_LENGTHS) {
    using keys = fillArray(device.array(Uint32Array, length), CONVERSIONS.toKey32, 'uniform');
    using addends = fillArray(device.array(Int32Array, length), CONVERSIONS.toAddend, 'uniform');
    using fractions = fillArray(device.array(Float32Array, length), CONVERSIONS.toFraction, 'uniform');
    using outputKeys = device.array(keys);
    using output = device.array(addends);
    using counts = device.array(Int32Array, 256);
    const calls = {
      sortKeys: () => sortKeys(outputKeys),
      reduceArray: () => reduceArray(addends, (a, b) => a + b, 0),
      scanInclusive: () => scanInclusive(addends, output, (a, b) => a + b),
      selectIf: () => selectIf(keys, outputKeys, (key) => key < 2 ** 31),
      computeHistogram: () => computeHistogram(fractions, counts, { min: 0, max: 1 }),
    };
    const row: Row = { n: length };
    for (const [name, call] of Object.entries(calls)) {
      const samples: number[] = [];
      for (let sample = 0; sample <= WALL_SAMPLE_COUNT; sample++) {
        outputKeys.write(keys);
        await device.sync();
        samples.push(1000 * (await measureWallMilliseconds(call)));
      }
      const baseline = baselines.find((each) => each.name === `${name},${length}`);
      row[name] = createComparison(getMedian(samples.slice(1)), baseline?.microseconds);
      if (baseline) ratios.push(getMedian(samples.slice(1)) / baseline.microseconds);
    }
    reportRow(table, row);
  }
  if (ratios.length > 0)
    reportRow("Wall time as a ratio to CuPy's", {
      'geometric mean': getGeometricMean(ratios),
      'target ratio': 0.5,
    });
}

/** A constant in each callback makes its kernel miss the driver's disk cache, which the sorts may hit. The first row
 * also warms up the compiler. */
async function timeFirstCalls(device: Device): Promise<void> {
  using values = device.array(Int32Array, LENGTHS[3]);
  using output = device.array(values);
  using totals = device.array(values);
  const limit = createUniqueConstant();
  const addUpToLimit = (a: number, b: number): number => Math.min(a + b, limit);
  const calls = {
    scanInclusive: () => scanInclusive(values, output, addUpToLimit),
    reduceArray: () => reduceArray(values, addUpToLimit, 0),
    selectIf: () => selectIf(values, output, (value) => value < limit),
    reduceByKey: () => reduceByKey(values, values, output, totals, addUpToLimit),
    'sortKeys, short': () => sortKeys(output.subarray(0, LENGTHS[1])),
    'sortKeys, long': () => sortKeys(output),
    selectTopK: () => selectTopK(values, 100),
  };
  await device.sync();
  for (const [work, call] of Object.entries(calls))
    reportRow('First call: wall time in ms', {
      work,
      time: await measureWallMilliseconds(call),
      target: 500,
    });
}

async function runPython(): Promise<PythonResult[]> {
  const script = join(BASELINES_DIRECTORY, 'algorithms', 'python_libraries.py');
  const args = [script, String(WALL_SAMPLE_COUNT), TOP_K_LENGTHS.join(), WALL_LENGTHS.join()];
  return parseJsonLines<PythonResult>(await getProgramOutput('python3', args, PYTHON_TIMEOUT_SECONDS));
}

export async function runAlgorithmsSuite({ device }: SuiteContext): Promise<void> {
  await tryMeasurement('first calls', () => timeFirstCalls(device));
  const sizes = [LENGTHS.length, ...LENGTHS.flatMap((length) => [length, countCalls(length)])];
  const baselines: BaselineResult[] = [];
  for (const program of SUITES.algorithms.baseline!)
    baselines.push(...(await runBaseline(program, program, sizes)));
  for (const work of Object.keys(WORKS))
    for (const length of LENGTHS)
      await tryMeasurement(`${work}, ${length}`, () => compareWithCub(device, baselines, work, length));
  const python = (await tryMeasurement('PyTorch and CuPy', runPython)) ?? [];
  for (const length of TOP_K_LENGTHS) {
    const baseline = python.find(({ name }) => name === `selectTopK,${length}`);
    await tryMeasurement(`selectTopK, ${length}`, () => compareTopK(device, baseline, length));
  }
  await tryMeasurement('wall times', () => compareWallTimes(device, python));
}
