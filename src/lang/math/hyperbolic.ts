// The hyperbolic functions and their inverses.
import { fma } from '../intrinsics/bits.js';
import {
  dividePairs,
  computeExactProduct,
  computeExactSum,
  evaluateOddPolynomial,
  addOrderedFloats,
  addToLowPart,
  computeReciprocal,
  computePairSqrt,
} from './arithmetic.js';
import { computeExpPair, NEGLIGIBLE_EXPONENT, computeScaledExp } from './exponential.js';
import { getFormat, createPowerOfTwo, scaleByPowerOfTwo, applySign } from './format.js';
import { computePairLog } from './logarithm.js';

/** Returns `(exp(x) + sign * exp(-x)) / 2` for a non-negative `x`, without intermediate overflow. */
function averageExponentials(x: number, sign: 1 | -1): number {
  const { exponent, mantissa } = computeExpPair(x);
  const weight = createPowerOfTwo(x, Math.imul(-2, Math.min(exponent, NEGLIGIBLE_EXPONENT)));
  const lowPart = fma(sign > 0 ? weight : -weight, computeReciprocal(mantissa.hi), mantissa.lo);
  return scaleByPowerOfTwo(mantissa.hi + lowPart, (exponent - 1) | 0);
}

export function cosh(x: number): number {
  'use gpu';
  return averageExponentials(Math.abs(x), 1);
}

export function sinh(x: number): number {
  'use gpu';
  if (Math.abs(x) < 1) return evaluateOddPolynomial(x, getFormat(x).sinh);
  return applySign(x, averageExponentials(Math.abs(x), -1));
}

export function tanh(x: number): number {
  'use gpu';
  const magnitude = Math.abs(x);
  if (magnitude < 0.625) return applySign(x, evaluateOddPolynomial(magnitude, getFormat(x).tanh));
  // For a magnitude of 20 or more, the result rounds to 1.
  const { exponent, mantissa } = computeScaledExp(magnitude > 20 ? 40 : 2 * magnitude);
  return applySign(x, fma(-2, computeReciprocal(fma(mantissa, createPowerOfTwo(x, exponent), 1)), 1));
}

/**
 * Returns about the square root of the ulp of 1 in the type of `x`. For `x` below that value, `x * x` is negligible in
 * a sum with 1. For `x` above its reciprocal, 1 is negligible in a sum with `x * x`.
 */
function getSqrtEpsilon(x: number): number {
  return 2 ** -Math.ceil(getFormat(x).precision / 2);
}

/** Returns `log(x + sqrt(x * x + offset))`. */
function computeInverseHyperbolic(x: number, offset: 1 | -1): number {
  const square = computeExactProduct(x, x);
  const radicand = addToLowPart(computeExactSum(square.hi, offset), square.lo);
  const root = computePairSqrt(addOrderedFloats(radicand.hi, radicand.lo));
  const sum = addToLowPart(computeExactSum(x, root.hi), root.lo);
  // For a large `x` the sum is 2 * x, which may overflow, so the factor 2 is passed as an exponent offset.
  const isLarge = x > 1 / getSqrtEpsilon(x);
  const argument = { hi: isLarge ? x : sum.hi, lo: isLarge ? 0 : sum.lo };
  return computePairLog(argument, isLarge ? 1 : 0);
}

export function asinh(x: number): number {
  'use gpu';
  return Math.abs(x) < getSqrtEpsilon(x) ? x : applySign(x, computeInverseHyperbolic(Math.abs(x), 1));
}

export function acosh(x: number): number {
  'use gpu';
  return x >= 1 ? computeInverseHyperbolic(x, -1) : NaN;
}

export function atanh(x: number): number {
  'use gpu';
  const magnitude = Math.abs(x);
  if (magnitude < getSqrtEpsilon(x)) return x;
  if (magnitude >= 1) return magnitude === 1 ? x * Infinity : NaN;
  return applySign(
    x,
    0.5 * computePairLog(dividePairs(addOrderedFloats(1, magnitude), addOrderedFloats(1, -magnitude))),
  );
}
