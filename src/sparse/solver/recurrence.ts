// The conjugate gradient recurrence for A d = r, with the diagonal preconditioner D. The textbook method waits for the
// whole grid three times per round. This form waits once: it predicts the next residual's norm from this round's sums,
// and needs only the previous round's values of other rows.
import type { f64, i32 } from 'warpstep';
import type { Adjacency } from '../adjacency.js';
import type { FloatArray } from '../csr-matrix.js';

export interface Matrix extends Adjacency {
  readonly values: FloatArray;
}

/** One row's elements of the method's vectors. */
export interface RowState {
  /** The solution so far. */
  readonly d: number;
  /** The search direction. */
  readonly p: number;
  /** The preconditioned residual, D⁻¹ (r - A d). */
  readonly z: number;
  /** D⁻¹ A p. */
  readonly m: number;
}

/** The step lengths of a round. The first round has zeros, and only computes `p` and `m`. */
export interface Coefficients {
  readonly alpha: number;
  readonly beta: number;
}

/** One run of the method. */
export interface Correction {
  readonly matrix: Matrix;
  /** The diagonal of D, if it is not the identity. */
  readonly diagonal: FloatArray | undefined;
  /** Holds r, and may be overwritten. */
  readonly vector: FloatArray;
  /** The run ends once the squared norm of its residual is at most this. */
  readonly threshold: f64;
  readonly maxRounds: i32;
  /** Is called once with each element of d when the run ends. */
  readonly addToSolution: (row: i32, element: number) => void;
}

export interface CorrectionResult {
  readonly rounds: i32;
  /** Whether it ended because pᵀ A p was not positive. */
  readonly hasBrokenDown: boolean;
}

/** Returns the next state of `row`. `product` is its element of D⁻¹ A z for the next z, which is z - alpha m. */
export function advanceRow(
  { d, p, z, m }: RowState,
  product: number,
  { alpha, beta }: Coefficients,
): RowState {
  'use gpu';
  const nextZ = z - alpha * m;
  return { d: d + alpha * p, p: nextZ + beta * p, z: nextZ, m: product + beta * m };
}

/** Returns the terms that `row` adds to zᵀDz, pᵀDm, zᵀDm, mᵀDm and, if `diagonal` is given, to the residual's squared norm. */
export function getSumTerms({ p, z, m }: RowState, diagonal: number | undefined): number[] {
  'use gpu';
  if (diagonal === undefined) return [z * z, p * m, z * m, m * m];
  const [r, q] = [diagonal * z, diagonal * m];
  return [r * z, p * q, z * q, m * q, r * r];
}

/** Returns the coefficients that follow from the `sums` of `getSumTerms` after `rounds` rounds, and whether the run ends. */
export function evaluateSums(
  sums: readonly number[],
  rounds: i32,
  { threshold, maxRounds }: Correction,
): Coefficients & { isDone: boolean; hasBrokenDown: boolean } {
  'use gpu';
  const [rz, pq, zq, mq, rr = rz] = sums;
  const hasBrokenDown = !(rr <= threshold) && !(pq > 0);
  const inverse = 1 / pq;
  const alpha = rz * inverse;
  return {
    alpha,
    // The next rz is rz - 2 alpha zq + alpha² mq, and beta is its ratio to this one.
    beta: 1 + (alpha * mq - 2 * zq) * inverse,
    isDone: rr <= threshold || rounds >= maxRounds || hasBrokenDown,
    hasBrokenDown,
  };
}
