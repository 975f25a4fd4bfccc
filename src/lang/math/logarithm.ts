// The logarithms, computed from the exponent and a polynomial in the mantissa.
import { fma } from '../intrinsics/bits.js';
import type { i32 } from '../intrinsics/scalars.js';
import {
  computeExactSum,
  addOrderedFloats,
  addToLowPart,
  evaluatePolynomial,
  roundPair,
  type Pair,
} from './arithmetic.js';
import { decomposeFloat, getFormat, convertToType, createPowerOfTwo, applySign } from './format.js';

/** Returns `value` if `x` is positive and finite, and otherwise the logarithm of `x`: an infinity or NaN. */
export function applyLogSpecialCases(x: number, value: number): number {
  'use gpu';
  const specialValue = x === 0 ? -Infinity : x > 0 ? x : convertToType(x, NaN);
  return x > 0 && x < Infinity ? value : specialValue;
}

/** Returns `exponent * ln(2) + log(1 + fraction)`. The result's `lo` can be up to a fifth of its `hi`. */
function computeLogTerms(exponent: i32, fraction: number): Pair {
  const format = getFormat(fraction);
  const floatExponent = convertToType(fraction, exponent);
  const hi = fma(floatExponent, format.ln2.hi, fraction);
  const roundingError = fma(floatExponent, format.ln2.lo, fma(floatExponent, format.ln2.hi, -hi) + fraction);
  return { hi, lo: fma(fraction * fraction, evaluatePolynomial(fraction, format.log), roundingError) };
}

function computeNaturalLog(x: number): Pair {
  const { mantissa, exponent } = decomposeFloat(x);
  return computeLogTerms(exponent, mantissa - 1);
}

/** Returns `log(x) * factor`. The product is rounded once, so it is exact if `x` is a power of the base. */
function computeScaledLog(x: number, factor: Pair): number {
  const { hi, lo } = computeNaturalLog(x);
  return applyLogSpecialCases(x, fma(hi, factor.hi, fma(lo, factor.hi, (hi + lo) * factor.lo)));
}

/** Returns `log(x * 2 ** exponentOffset)`. `x` must not be subnormal. */
export function computePairLog(x: Pair, exponentOffset: i32 = 0): number {
  'use gpu';
  const { mantissa, exponent } = decomposeFloat(x.hi);
  const low = x.lo * createPowerOfTwo(x.hi, -Math.min(exponent, getFormat(x.hi).bias - 1) | 0);
  const { hi: fraction, lo } = addOrderedFloats(mantissa - 1, low);
  // 1 - fraction is a sufficient approximation of the derivative, 1 / (1 + fraction).
  const terms = addToLowPart(
    computeLogTerms((exponent + exponentOffset) | 0, fraction),
    fma(-fraction, lo, lo),
  );
  return applyLogSpecialCases(x.hi, roundPair(terms));
}

export function log(x: number): number {
  'use gpu';
  return applyLogSpecialCases(x, roundPair(computeNaturalLog(x)));
}

export function log2(x: number): number {
  'use gpu';
  return computeScaledLog(x, getFormat(x).log2e);
}

export function log10(x: number): number {
  'use gpu';
  return computeScaledLog(x, getFormat(x).log10e);
}

export function log1p(x: number): number {
  'use gpu';
  return applySign(x, computePairLog(computeExactSum(x, 1)));
}
