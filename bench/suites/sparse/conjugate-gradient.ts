// Compares `solveConjugateGradient`, unpreconditioned, with cooperative groups: in f64 on the matrices in WARPSTEP_DATA,
// and in f32 on the Laplacian of an n x n grid.
import type { Device } from 'warpstep';
import { readMatrixMarket, solveConjugateGradient, uploadMatrix, type CsrMatrix } from 'warpstep/sparse';
import { runBaseline } from '../../cuda-baselines.js';
import { listDataFiles } from '../../graphs.js';
import {
  computeTrueResidual,
  countRoundsOnHost,
  createLaplacian,
  createRightSide,
} from '../../linear-systems.js';
import { tryMeasurement, createComparison, reportFailure, reportRow } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';
import { getMedian, QUEUEING_MS, takeInterleavedSamples } from '../../timing.js';

interface Problem {
  readonly input: string;
  readonly loadMatrix: () => CsrMatrix;
  readonly type: Float32ArrayConstructor | Float64ArrayConstructor;
  readonly tolerance: number;
}

// The tolerances give over 80 rounds: enough to amortize the launch, and few enough to repeat on the host.
const LAPLACIANS = [
  { side: 64, tolerance: 1e-5 },
  { side: 256, tolerance: 1e-4 },
  { side: 500, tolerance: 5e-4 },
  { side: 1024, tolerance: 5e-4 },
];
const MATRIX_FILE = /^(1138_bus|ani4)\.mtx/;
const MAX_ROUNDS = 10_000;
/** The factor by which a solver may exceed the textbook's round count, and the baseline the tolerance. */
const SLACK_FACTOR = 1.1;

async function measureProblem(
  device: Device,
  { input, loadMatrix, type, tolerance }: Problem,
  label: string,
): Promise<void> {
  const loaded = loadMatrix();
  const matrix = { ...loaded, values: new type(loaded.values) };
  const rightSide = new type(createRightSide(matrix, matrix.rows));
  using deviceMatrix = uploadMatrix(matrix, device);
  using b = device.array(rightSide);
  const measureSolver = async (preconditioner: 'none' | 'jacobi') => {
    const solveSystem = () =>
      solveConjugateGradient(deviceMatrix, b, { tolerance, maxRounds: MAX_ROUNDS, preconditioner });
    const solution = await solveSystem();
    const [samples] = await takeInterleavedSamples([
      async () => {
        device.delay(QUEUEING_MS);
        const start = device.defaultStream.event();
        const timed = solveSystem();
        const end = device.defaultStream.event();
        (await timed).x.dispose();
        return end.millisecondsSince(start);
      },
    ]);
    return { ...solution, microseconds: getMedian(samples) * 1000 };
  };
  const { x, rounds, microseconds } = await measureSolver('none');
  const preconditioned = await measureSolver('jacobi');
  preconditioned.x.dispose();
  const residual = computeTrueResidual(matrix, rightSide, await x.read());
  x.dispose();
  const expectedRounds = countRoundsOnHost(matrix, rightSide, tolerance, MAX_ROUNDS);
  if (!(residual <= tolerance && rounds <= SLACK_FACTOR * expectedRounds))
    reportFailure(label, `a residual of ${residual} after ${rounds} rounds, against ${expectedRounds}`);

  const { offsets, columnIndices, values } = matrix;
  const baselineArguments = [
    type.BYTES_PER_ELEMENT,
    offsets,
    columnIndices,
    values,
    rightSide,
    tolerance,
    MAX_ROUNDS,
  ];
  const baseline = (await runBaseline('conjugate-gradient', label, baselineArguments)).at(0);
  if (baseline) {
    const baselineResidual = computeTrueResidual(
      matrix,
      rightSide,
      new type(Uint8Array.from(baseline.output).buffer),
    );
    if (!(baselineResidual <= SLACK_FACTOR * tolerance))
      reportFailure(label, `${baseline.name} left a residual of ${baselineResidual}`);
  }
  reportRow('Conjugate gradient: device µs per round (ratio to Warpstep)', {
    input,
    type: `f${8 * type.BYTES_PER_ELEMENT}`,
    Warpstep: microseconds / rounds,
    'cooperative groups': createComparison(
      baseline && baseline.microseconds / baseline.rounds,
      microseconds / rounds,
    ),
    rounds,
    'textbook rounds, f64': expectedRounds,
    'true residual': residual.toExponential(1),
    'Warpstep, Jacobi preconditioner': preconditioned.microseconds / preconditioned.rounds,
  });
}

export async function runConjugateGradientSuite({ device }: SuiteContext): Promise<void> {
  const problems: Problem[] = [
    ...listDataFiles(MATRIX_FILE).map(({ name, path }) => ({
      input: name,
      loadMatrix: () => readMatrixMarket(path),
      type: Float64Array,
      tolerance: 1e-8,
    })),
    ...LAPLACIANS.map(({ side, tolerance }) => ({
      input: `Laplacian, n = ${side}`,
      loadMatrix: () => createLaplacian(side),
      type: Float32Array,
      tolerance,
    })),
  ];
  for (const problem of problems) {
    const label = `Conjugate gradient, ${problem.input}`;
    await tryMeasurement(label, () => measureProblem(device, problem, label));
  }
}
