// `solveConjugateGradient`: checks its arguments, chooses a kernel, and turns the outcome into a result or an error.
import { inspect } from 'node:util';
import {
  DeviceArray,
  kernel,
  memoizeKernels,
  runSequence,
  type AnyArray,
  type CallOptions,
  type i32,
  type Sequence,
} from 'warpstep';
import {
  checkArray,
  checkInteger,
  checkSquareMatrix,
  FLOAT_ARRAY_TYPES,
  getArrayTypeName,
  MAX_INT32,
} from '../check-arguments.js';
import type { AnyCsrMatrix, FloatArray } from '../csr-matrix.js';
import { planOnChipLaunch, type OnChipLayout } from './on-chip-layout.js';
import { createOnChipRounds } from './on-chip-rounds.js';
import { refineSolution, type LinearSystem, type SolverOutcome } from './refinement.js';
import { chooseStreamingLayout } from './streaming-layout.js';
import { createStreamingRounds, WORK_VECTOR_COUNT, type WorkVectors } from './streaming-rounds.js';

const NAME = 'solveConjugateGradient';
const OWN_OPTIONS = ['tolerance', 'maxRounds', 'preconditioner'];
const DEFAULT_TOLERANCES = { Float32Array: 1e-4, Float64Array: 1e-8 };
/** Exact arithmetic would need at most one round per row. */
const DEFAULT_ROUNDS_PER_ROW = 20;
const MIN_DEFAULT_ROUNDS = 1000;
const PRECONDITIONERS = ['jacobi', 'none'] as const;

export interface SolverOptions extends CallOptions {
  /** The largest acceptable |b - A x| / |b|. The default is 1e-8 in f64, and 1e-4 in f32. */
  readonly tolerance?: number;
  /** The default is 20 per row, and at least 1,000. */
  readonly maxRounds?: number;
  /** The default is `'jacobi'`, which divides each row by its diagonal entry. */
  readonly preconditioner?: (typeof PRECONDITIONERS)[number];
}

export interface Solution<Vector> {
  readonly x: Vector;
  readonly rounds: number;
  /** |b - A x| / |b|, computed from `x` in f64. */
  readonly residual: number;
}

/** The solver did not reach its tolerance. `rounds` and `residual` say how far it came. */
export class ConvergenceError extends Error {
  override readonly name = 'ConvergenceError';

  constructor(
    message: string,
    readonly rounds: number,
    readonly residual: number,
  ) {
    super(message);
  }
}

const getStreamingSolver = memoizeKernels((threadsPerBlock: number | undefined, sharedRowCount: number) =>
  kernel(function solveStreaming(system: LinearSystem, work: WorkVectors) {
    return refineSolution(system, createStreamingRounds(work, { threadsPerBlock, sharedRowCount }));
  }).with({ threadsPerBlock }),
);

const getOnChipSolver = memoizeKernels((layout: OnChipLayout) =>
  kernel(function solveOnChip(system: LinearSystem, rowsPerBlock: i32) {
    return refineSolution(system, createOnChipRounds(system.b, rowsPerBlock, layout));
  }).with({ threadsPerBlock: layout.threadsPerBlock }),
);

type DeviceSystem = Parameters<ReturnType<typeof getStreamingSolver>['enqueue']>[0];

/** Queues the on-chip kernel, unless `system` is too large or the device cannot hold all its blocks at once. */
function tryQueueOnChipSolver(sequence: Sequence, system: DeviceSystem): Promise<SolverOutcome> | undefined {
  const { multiprocessors, cooperativeLaunch } = sequence.device.limits;
  const plan = planOnChipLaunch(system.b.length, multiprocessors);
  if (!plan || !cooperativeLaunch) return undefined;
  const solver = getOnChipSolver(plan.layout).with({ blocks: plan.blocks });
  try {
    solver.shape(system, plan.rowsPerBlock);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  return sequence.run(solver, system, plan.rowsPerBlock);
}

function queueStreamingSolver(sequence: Sequence, system: DeviceSystem): Promise<SolverOutcome> {
  const work = Array.from({ length: WORK_VECTOR_COUNT }, () =>
    sequence.allocate(system.b.type, system.b.length),
  );
  const { columnIndices, values } = system.matrix;
  const { length: rowCount, byteLength } = system.b;
  const size = {
    rowCount,
    entryBytes: columnIndices.byteLength + values.byteLength,
    elementBytes: byteLength / rowCount,
  };
  const { threadsPerBlock, sharedRowCount } = chooseStreamingLayout(size, sequence.device.limits);
  const solver = getStreamingSolver(threadsPerBlock, sharedRowCount);
  return sequence.run(solver, system, work as never);
}

function checkOutcome(
  { status, rounds, residual, row }: SolverOutcome,
  tolerance: number,
  hasPreconditioner: boolean,
): void {
  if (status === 'solved') return;
  if (status === 'invalid b')
    throw new RangeError(`b of ${NAME} must be finite, but contains NaN or Infinity.`);
  if (status === 'invalid diagonal')
    throw new RangeError(
      `matrix of ${NAME} must be positive definite, but the diagonal entry of row ${row} is not positive.`,
    );
  const rangeAdvice = hasPreconditioner
    ? ''
    : " With preconditioner 'none', the squares of its values may also overflow or underflow the type of b. 'jacobi' avoids that.";
  const advice = {
    breakdown: `The matrix is not symmetric and positive definite, or a value is not finite.${rangeAdvice}`,
    'round limit': 'Raise maxRounds, and check that the matrix is symmetric and positive definite.',
    stagnation:
      'Rounding errors prevent a smaller residual. Raise the tolerance, or use a Float64Array for b.',
  }[status];
  throw new ConvergenceError(
    `${NAME} did not reach the tolerance ${tolerance}: the residual is ${residual.toExponential(1)} after ${rounds} ${rounds === 1 ? 'round' : 'rounds'}. ${advice}`,
    rounds,
    residual,
  );
}

/**
 * Solves `matrix` x = `b` for a symmetric positive definite matrix, in one launch. `x` is a new array of the same kind as
 * `b`: f32 or f64, typed array or device array. Rejects with a `ConvergenceError` unless the true residual of `x` is
 * within the tolerance.
 * @example const { x, rounds } = await solveConjugateGradient(matrix, b, { tolerance: 1e-10 });
 */
export async function solveConjugateGradient<Vector extends AnyArray<FloatArray>>(
  matrix: AnyCsrMatrix,
  b: Vector,
  options: SolverOptions = {},
): Promise<Solution<Vector>> {
  checkSquareMatrix(NAME, 'matrix', matrix);
  const { rows, offsets, columnIndices, values } = matrix;
  checkArray(`b of ${NAME}`, b, FLOAT_ARRAY_TYPES, rows);
  const type = getArrayTypeName(b) as keyof typeof DEFAULT_TOLERANCES;
  const {
    tolerance = DEFAULT_TOLERANCES[type],
    maxRounds = Math.min(Math.max(DEFAULT_ROUNDS_PER_ROW * rows, MIN_DEFAULT_ROUNDS), MAX_INT32),
    preconditioner = 'jacobi',
  } = options;
  if (typeof tolerance !== 'number' || !(tolerance > 0))
    throw new RangeError(`tolerance of ${NAME} must be a positive number, not ${inspect(tolerance)}.`);
  checkInteger(`maxRounds of ${NAME}`, maxRounds, MAX_INT32);
  if (!PRECONDITIONERS.includes(preconditioner))
    throw new RangeError(
      `preconditioner of ${NAME} must be 'jacobi' or 'none', not ${inspect(preconditioner)}.`,
    );

  // The device array for the result is freed unless it is returned.
  using stack = new DisposableStack();
  const reads = { matrix: { offsets, columnIndices, values }, b };
  const deviceX = b instanceof DeviceArray ? stack.use(b.device.array(type, rows)) : undefined;
  const [outcome, x] = await runSequence(
    { name: NAME, reads, writes: { deviceX }, options, ownOptions: OWN_OPTIONS },
    (sequence, arrays) => {
      const allocateVector = (): DeviceArray => sequence.allocate(type, rows);
      const system = {
        matrix: arrays.matrix,
        b: arrays.b,
        x: deviceX ?? allocateVector(),
        vector: allocateVector(),
        ...(preconditioner === 'jacobi' && { diagonal: allocateVector() }),
        tolerance,
        maxRounds,
      } as DeviceSystem;
      const solved = tryQueueOnChipSolver(sequence, system) ?? queueStreamingSolver(sequence, system);
      return Promise.all([solved, deviceX ?? system.x.read()]);
    },
  );
  checkOutcome(outcome, tolerance, preconditioner !== 'none');
  stack.move();
  return { x: x as Vector, rounds: outcome.rounds, residual: outcome.residual };
}
