// `exp` and `expm1`, by range reduction to a power of two times a polynomial.
import { fma } from '../intrinsics/bits.js';
import type { i32 } from '../intrinsics/scalars.js';
import { addOrderedFloats, addToLowPart, evaluatePolynomial, roundPair, type Pair } from './arithmetic.js';
import { getFormat, roundProduct, createPowerOfTwo, scaleByPowerOfTwo, applySign } from './format.js';

/** Adding `2 ** -NEGLIGIBLE_EXPONENT` to 1 gives 1, in both `f32` and `f64`. */
export const NEGLIGIBLE_EXPONENT = 60;

/** Decomposes `x` as `exponent * ln(2) + hi + lo`, where `abs(hi + lo)` is at most ln(2) / 2. */
function reduceArgument(x: number): Pair & { exponent: i32 } {
  const { ln2 } = getFormat(x);
  const { float, bits } = roundProduct(x, Math.LOG2E);
  return { exponent: bits, hi: fma(float, -ln2.hi, x), lo: float * -ln2.lo };
}

/** Clamps `x` so that the exponent of `exp(x)` is in the range that `scaleByPowerOfTwo` accepts. NaN is unchanged. */
function clampArgument(x: number): number {
  const { expLimit } = getFormat(x);
  return Math.abs(x) > expLimit ? applySign(x, expLimit) : x;
}

/** Returns `exp(x + low)` as `2 ** exponent * (1 + head + tail)`, with an error of a small fraction of an ulp. */
function computeExpTerms(x: number, low?: number): { exponent: i32; head: number; tail: number } {
  const reduced = reduceArgument(clampArgument(x));
  const corrected =
    low === undefined ? reduced : addToLowPart(reduced, Math.abs(x) > getFormat(x).expLimit ? 0 : low);
  const r = roundPair(corrected);
  const tail = fma(r * r, evaluatePolynomial(r, getFormat(x).exp), corrected.lo);
  return { exponent: reduced.exponent, head: corrected.hi, tail };
}

/** Returns `exp(x + low)` as `2 ** exponent * mantissa`. */
export function computeExpPair(x: number, low?: number): { exponent: i32; mantissa: Pair } {
  'use gpu';
  const { exponent, head, tail } = computeExpTerms(x, low);
  const { hi, lo } = addToLowPart(addOrderedFloats(1, head), tail);
  return { exponent, mantissa: addOrderedFloats(hi, lo) };
}

/** Returns `exp(x)` as `2 ** exponent * mantissa` in the fewest instructions. `abs(x)` must be at most `expLimit`. */
export function computeScaledExp(x: number): { exponent: i32; mantissa: number } {
  'use gpu';
  const reduced = reduceArgument(x);
  const r = roundPair(reduced);
  return {
    exponent: reduced.exponent,
    mantissa: fma(fma(evaluatePolynomial(r, getFormat(x).exp), r, 1), r, 1),
  };
}

export function exp(x: number): number {
  'use gpu';
  const { exponent, mantissa } = computeScaledExp(clampArgument(x));
  return scaleByPowerOfTwo(mantissa, exponent);
}

export function expm1(x: number): number {
  'use gpu';
  // For x below -40 the result is -1, and `scaledOne` would overflow for much smaller x.
  const { exponent, head, tail } = computeExpTerms(x < -40 ? -40 : x);
  const scaledOne = createPowerOfTwo(x, -Math.min(exponent, NEGLIGIBLE_EXPONENT) | 0);
  return applySign(
    x,
    scaleByPowerOfTwo(roundPair(addToLowPart(addOrderedFloats(1 - scaledOne, head), tail)), exponent),
  );
}
