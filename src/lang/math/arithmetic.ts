// Polynomial evaluation, and double-word arithmetic on pairs of floats.
import { fma } from '../intrinsics/bits.js';
import { ptx } from '../intrinsics/primitives.js';
import { getFloatType } from './format.js';

/** The unevaluated sum `hi + lo`. Unless a function documents otherwise, `lo` is at most a few ulp of `hi`. */
export interface Pair {
  readonly hi: number;
  readonly lo: number;
}

/** Evaluates a polynomial at `x` by Horner's method. `coefficients` starts with the highest degree. */
export function evaluatePolynomial(x: number, coefficients: readonly number[]): number {
  'use gpu';
  return coefficients.reduce((total, coefficient) => fma(total, x, coefficient));
}

/**
 * Returns the two terms of `x + x^3 P(x^2)` without adding them, so `lo` may exceed an ulp of `hi`. `coefficients`
 * defines P, and `square` replaces `x^2`.
 */
export function evaluateOddTerms(x: number, coefficients: readonly number[], square: number = x * x): Pair {
  'use gpu';
  return { hi: x, lo: x * square * evaluatePolynomial(square, coefficients) };
}

/** Returns `x + x^3 P(x^2)`, where `coefficients` defines P. */
export function evaluateOddPolynomial(x: number, coefficients: readonly number[]): number {
  'use gpu';
  return fma(x * (x * x), evaluatePolynomial(x * x, coefficients), x);
}

/** Returns `1 / x`, in fewer instructions than a division. */
export function computeReciprocal(x: number): number {
  'use gpu';
  const type = getFloatType(x);
  return ptx(type, 'none')`rcp.rn.${type} $0, ${x};`;
}

export function sqrt(x: number): number {
  'use gpu';
  const type = getFloatType(x);
  return ptx(type, 'none')`sqrt.rn.${type} $0, ${x};`;
}

/**
 * Adds `large` and `small` with the Fast2Sum algorithm. The result is exact if `large` is zero or a multiple of the
 * ulp of `small`, which holds whenever `large` has the larger magnitude.
 */
export function addOrderedFloats(large: number, small: number): Pair {
  'use gpu';
  const hi = large + small;
  return { hi, lo: small - (hi - large) };
}

/** Returns `a + b` and its rounding error, with the 2Sum algorithm. */
export function computeExactSum(a: number, b: number): Pair {
  'use gpu';
  const hi = a + b;
  const partOfB = hi - a;
  return { hi, lo: a - (hi - partOfB) + (b - partOfB) };
}

/** Returns `a * b` and its rounding error. */
export function computeExactProduct(a: number, b: number): Pair {
  'use gpu';
  const hi = a * b;
  return { hi, lo: fma(a, b, -hi) };
}

/** Returns `large + a * b`. The magnitude of the product must be at most half that of `large`. */
export function addProduct(large: number, a: number, b: number): Pair {
  'use gpu';
  const hi = fma(a, b, large);
  return { hi, lo: fma(a, b, large - hi) };
}

export function addToLowPart({ hi, lo }: Pair, small: number): Pair {
  'use gpu';
  return { hi, lo: lo + small };
}

export function scalePair(a: Pair, factor: number): Pair {
  'use gpu';
  const { hi, lo } = computeExactProduct(a.hi, factor);
  return { hi, lo: fma(a.lo, factor, lo) };
}

export function multiplyPairs(a: Pair, b: Pair): Pair {
  'use gpu';
  const { hi, lo } = scalePair(a, b.hi);
  return { hi, lo: fma(a.hi, b.lo, lo) };
}

export function dividePairs(a: Pair, b: Pair): Pair {
  'use gpu';
  const inverse = computeReciprocal(b.hi);
  const hi = a.hi * inverse;
  return { hi, lo: fma(-hi, b.lo, fma(-hi, b.hi, a.hi) + a.lo) * inverse };
}

export function computePairSqrt(square: Pair): Pair {
  'use gpu';
  const hi = sqrt(square.hi);
  const lo = (fma(-hi, hi, square.hi) + square.lo) * computeReciprocal(hi + hi);
  return { hi, lo: hi === 0 ? 0 : lo };
}

export function roundPair({ hi, lo }: Pair): number {
  'use gpu';
  return hi + lo;
}
