// Compares `createStencil` with cooperative groups code that crosses one barrier a round.
import type { Device, DeviceArray } from 'warpstep';
import { createStencil, type StencilDefinition } from 'warpstep/algorithms';
import { runBaseline } from '../cuda-baselines.js';
import { checkSameAnswer, type LoopAnswer } from '../loop-comparison.js';
import { createComparison, reportRow, tryMeasurement, type Row } from '../report.js';
import { addChecksum, fillRandomly, RULES, type BenchmarkRule } from '../stencil-problems.js';
import type { SuiteContext } from '../suite-list.js';
import {
  getGeometricMean,
  getMedian,
  measureWallMilliseconds,
  QUEUEING_MS,
  takeInterleavedSamples,
} from '../timing.js';

interface Problem {
  readonly rule: keyof typeof RULES;
  readonly shape: readonly number[];
  /** The lowest acceptable speed-up. */
  readonly target: number;
}

interface Measurement extends LoopAnswer {
  readonly microseconds: number;
  /** From the call on an idle device until its promise has resolved. */
  readonly wallMicroseconds: number;
  readonly firstCallMilliseconds: number;
}

/** Jacobi reaches this after several hundred rounds. The baseline takes it as an f32. */
const TOLERANCE = Math.fround(0.02);
const FIXED_ROUNDS = 240;
const MAX_ROUNDS = 10_000;
const JACOBI_MEAN_TARGET = 3.5;
const COEFFICIENT_SEED = 3;
const BASELINE_NAMES = ['by cell', 'by patch'];

const JACOBI_SHAPES = [
  ...[128, 256, 333, 512, 1001, 1024, 2048, 4096].map((n) => [n, n]),
  [300, 3000],
  [4095, 767],
];
const OTHER_RULES = ['9-point', 'Life', 'Gray-Scott', 'Jacobi in f64', 'variable coefficients'] as const;

const PROBLEMS: readonly Problem[] = [
  ...JACOBI_SHAPES.map((shape): Problem => ({ rule: 'Jacobi', shape, target: 2.5 })),
  ...OTHER_RULES.flatMap((rule) => [1024, 4096].map((n) => ({ rule, shape: [n, n], target: 2 }))),
  ...[64, 128, 256, 384].map((n): Problem => ({ rule: '7-point', shape: [n, n, n], target: 1.5 })),
];

function getProblemName({ rule, shape }: Problem): string {
  return `${rule}, ${shape.join(' x ')}`;
}

function getMaxRounds({ rule }: Problem): number {
  return 'until' in RULES[rule].definition ? MAX_ROUNDS : FIXED_ROUNDS;
}

async function measureWarpstep(device: Device, problem: Problem): Promise<Measurement> {
  const { definition, types, hasCoefficients }: BenchmarkRule = RULES[problem.rule];
  const cellCount = problem.shape.reduce((a, b) => a * b);
  using arrays = new DisposableStack();
  const fields = types.map((type): DeviceArray => arrays.use(device.array(type, cellCount)));
  const coefficients = arrays.use(device.array(Float32Array, hasCoefficients ? cellCount : 0));
  fillRandomly.enqueue(coefficients, COEFFICIENT_SEED);
  const resetFields = (): void => fields.forEach((field, seed) => fillRandomly.enqueue(field, seed));
  const stencil = createStencil(definition as StencilDefinition<number, object>);
  const options = {
    shape: problem.shape,
    maxRounds: getMaxRounds(problem),
    parameters: { tolerance: TOLERANCE, coefficients },
  };
  let rounds = 0;
  const runStencil = async (): Promise<void> => {
    ({ rounds } = await stencil.run((fields.length > 1 ? fields : fields[0]) as never, options));
  };
  resetFields();
  const firstCallMilliseconds = await measureWallMilliseconds(runStencil);
  const samples = await takeInterleavedSamples([
    () => {
      resetFields();
      device.delay(QUEUEING_MS);
      return device.time(() => void runStencil());
    },
    async () => {
      resetFields();
      await device.sync();
      return measureWallMilliseconds(runStencil);
    },
  ]);
  const [microseconds, wallMicroseconds] = samples.map((each) => getMedian(each) * 1000);
  const checksums = arrays.use(device.array(Uint32Array, fields.length));
  for (const [index, field] of fields.entries())
    addChecksum.enqueue(field.reinterpret(Uint32Array), checksums.subarray(index));
  return {
    name: 'Warpstep',
    output: await checksums.read(),
    rounds,
    microseconds,
    wallMicroseconds,
    firstCallMilliseconds,
  };
}

export async function runStencilSuite({ device }: SuiteContext): Promise<void> {
  const problemArguments = PROBLEMS.flatMap((problem) => {
    const { rule, shape } = problem;
    const extents = shape.length === 3 ? shape : [shape[0], 1, shape[1]];
    return [getProblemName(problem), rule, ...extents, TOLERANCE, getMaxRounds(problem)];
  });
  const baselines = await runBaseline('stencil', 'Stencils', [PROBLEMS.length, ...problemArguments]);
  const jacobiRatios = new Map(BASELINE_NAMES.map((name): [string, number[]] => [name, []]));
  for (const problem of PROBLEMS) {
    const input = getProblemName(problem);
    const warpstep = await tryMeasurement(input, () => measureWarpstep(device, problem));
    if (!warpstep) continue;
    const { rounds, microseconds, wallMicroseconds, firstCallMilliseconds } = warpstep;
    const row: Row = { input, rounds, Warpstep: microseconds / rounds };
    const wallTimes: Row = { input, Warpstep: wallMicroseconds };
    const tunings: Row = { input };
    const agreements = BASELINE_NAMES.flatMap((name) => {
      const baseline = baselines.find((each) => each.name === `${input} ${name}`);
      if (!baseline) return [];
      row[name] = createComparison(baseline.microseconds / baseline.rounds, microseconds / rounds);
      const wholeCall = baselines.find((each) => each.name === `${input} ${name}, whole call`);
      wallTimes[name] = createComparison(wholeCall?.microseconds, wallMicroseconds);
      tunings[name] = baseline.tuning;
      if (problem.rule === 'Jacobi') jacobiRatios.get(name)!.push(baseline.microseconds / microseconds);
      return [checkSameAnswer(input, warpstep, baseline)];
    });
    reportRow('Stencils: device µs per round (ratio to Warpstep)', {
      ...row,
      'target ratio': problem.target,
      'first call, ms': firstCallMilliseconds,
      answers: agreements.every(Boolean) ? `${agreements.length + 1} agree` : 'DIFFER',
    });
    reportRow('Stencils: wall µs of a whole call (ratio to Warpstep)', wallTimes);
    reportRow('Stencils: blocks x threads of the baselines', tunings);
  }
  for (const [baseline, ratios] of jacobiRatios) {
    if (ratios.length < JACOBI_SHAPES.length) continue;
    reportRow('Stencils: geometric mean over the Jacobi shapes', {
      baseline,
      'ratio to Warpstep': getGeometricMean(ratios),
      'target ratio': JACOBI_MEAN_TARGET,
    });
  }
}
