// Solves A x = b by repeated corrections. A recurrence drifts from the true residual, so after each correction the residual
// is computed again from x, in f64, and only that decides whether x is a solution.
import { f64, grid, type i32 } from 'warpstep';
import { assertRowOffsets } from '../adjacency.js';
import { MAX_INT32 } from '../check-arguments.js';
import type { FloatArray } from '../csr-matrix.js';
import type { Correction, CorrectionResult, Matrix } from './recurrence.js';

/** A correction after the first aims at this fraction of the tolerance, so that a similar drift stays within it. */
const RESTART_MARGIN = 0.5;
/** A correction that does not reduce the true residual by this factor has reached the limit of the precision. */
const MIN_REDUCTION = 0.9;

export interface LinearSystem {
  readonly matrix: Matrix;
  readonly b: FloatArray;
  readonly x: FloatArray;
  /** Work memory for the residual and the correction. */
  readonly vector: FloatArray;
  /** Work memory for the Jacobi preconditioner, if that is used. */
  readonly diagonal?: FloatArray;
  readonly tolerance: f64;
  readonly maxRounds: i32;
}

export interface SolverOutcome {
  readonly status: 'solved' | 'invalid b' | 'invalid diagonal' | 'breakdown' | 'round limit' | 'stagnation';
  readonly rounds: i32;
  /** |b - A x| / |b|. */
  readonly residual: f64;
  /** With `'invalid diagonal'`, the first row whose diagonal is not positive. */
  readonly row: i32;
}

/** Returns the sum of the values of `row`, each multiplied by `getFactor` of its column. */
function sumRow(
  { offsets, columnIndices, values }: Matrix,
  row: i32,
  getFactor: (column: i32) => number,
): f64 {
  let sum = f64(0);
  const end = offsets[row + 1];
  for (let entry = offsets[row]; entry < end; entry++)
    sum += f64(values[entry]) * getFactor(columnIndices[entry]);
  return sum;
}

/** Solves `system` on the whole grid. `runCorrection` is called after a grid barrier, and one follows it. */
export function refineSolution(
  { matrix, b, x, vector, diagonal, tolerance, maxRounds }: LinearSystem,
  runCorrection: (correction: Correction) => CorrectionResult,
): SolverOutcome {
  'use gpu';
  let [maxMagnitude, invalidRow] = [f64(0), MAX_INT32];
  for (const row of grid.range(b.length)) {
    assertRowOffsets(matrix, row);
    x[row] = 0;
    maxMagnitude = Math.max(maxMagnitude, Math.abs(b[row]));
    if (!diagonal) continue;
    diagonal[row] = sumRow(matrix, row, (column) => (column === row ? 1 : 0));
    if (!(diagonal[row] > 0)) invalidRow = Math.min(invalidRow, row);
  }
  // Residuals are divided by `scale`, so that their squares neither overflow nor underflow.
  const [scale, negatedRow] = grid.max([maxMagnitude, -invalidRow]);
  let [rounds, residual] = [0, f64(1)];
  const createOutcome = (status: SolverOutcome['status']): SolverOutcome => ({
    status,
    rounds,
    residual,
    row: -negatedRow,
  });
  if (!(scale < Infinity)) return createOutcome('invalid b');
  if (negatedRow !== -MAX_INT32) return createOutcome('invalid diagonal');
  if (scale === 0) return { ...createOutcome('solved'), residual: 0 };

  const addToSolution = (row: i32, correction: number): void => {
    x[row] += scale * correction;
  };
  let [squaredNormOfB, hasBrokenDown] = [f64(0), false];
  for (let isFirst = true; ; isFirst = false) {
    let sum = f64(0);
    for (const row of grid.range(b.length)) {
      const element = (b[row] - (isFirst ? 0 : sumRow(matrix, row, (column) => x[column]))) / scale;
      vector[row] = element;
      sum += element * element;
    }
    const squaredNorm = grid.sum(sum);
    if (isFirst) squaredNormOfB = squaredNorm;
    const previous = isFirst ? Infinity : residual;
    residual = Math.sqrt(squaredNorm / squaredNormOfB);
    if (residual <= tolerance) return createOutcome('solved');
    if (hasBrokenDown || Number.isNaN(residual)) return createOutcome('breakdown');
    if (rounds >= maxRounds) return createOutcome('round limit');
    if (!(residual < MIN_REDUCTION * previous)) return createOutcome('stagnation');

    const goal = isFirst ? tolerance : RESTART_MARGIN * tolerance;
    const threshold = goal * goal * squaredNormOfB;
    const result = runCorrection({
      matrix,
      diagonal,
      vector,
      threshold,
      maxRounds: maxRounds - rounds,
      addToSolution,
    });
    [rounds, hasBrokenDown] = [rounds + result.rounds, result.hasBrokenDown];
    grid.sync();
  }
}
