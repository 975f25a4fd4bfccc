// `asin`, `acos`, `atan` and `atan2`, each computed as a multiple of pi / 2 plus a small angle from a series.
import { fma } from '../intrinsics/bits.js';
import { evaluateOddTerms, addOrderedFloats, computeReciprocal, sqrt, type Pair } from './arithmetic.js';
import { getFormat, getHighWord, convertToType, applySign } from './format.js';

/** Returns `quadrant * pi / 2 + angle`. `quadrant` is 0, 1 or 2, as a float. */
function addQuadrantOffset(quadrant: number, angle: Pair): number {
  const { halfPi } = getFormat(quadrant);
  const base = quadrant * halfPi.hi;
  const { hi, lo } = addOrderedFloats(base, angle.hi);
  return hi + (fma(quadrant, halfPi.lo, lo) + angle.lo);
}

/**
 * Returns `asin(x)` for `abs(x)` up to 1/2. For a larger magnitude, `isLarge` must be true, and the result is
 * `acos(abs(x))` with the sign of `x`.
 */
function computeArcsineTerms(x: number, isLarge: boolean): Pair {
  // acos(x) = 2 asin(sqrt((1 - x) / 2)), and the radicand is computed exactly.
  const square = isLarge ? fma(Math.abs(x), -0.5, 0.5) : x * x;
  return evaluateOddTerms(isLarge ? applySign(x, 2 * sqrt(square)) : x, getFormat(x).asin, square);
}

export function asin(x: number): number {
  'use gpu';
  const magnitude = Math.abs(x);
  const isLarge = magnitude > 0.5;
  const angle = computeArcsineTerms(isLarge ? -magnitude : magnitude, isLarge);
  return applySign(x, addQuadrantOffset(isLarge ? convertToType(x, 1) : 0, angle));
}

export function acos(x: number): number {
  'use gpu';
  const isLarge = Math.abs(x) > 0.5;
  const quadrant = x > 0.5 ? 0 : isLarge ? 2 : convertToType(x, 1);
  return addQuadrantOffset(quadrant, computeArcsineTerms(isLarge ? x : -x, isLarge));
}

export function atan(x: number): number {
  'use gpu';
  const magnitude = Math.abs(x);
  const isLarge = magnitude > 1;
  const angle = evaluateOddTerms(isLarge ? -computeReciprocal(magnitude) : magnitude, getFormat(x).atan);
  return applySign(x, addQuadrantOffset(isLarge ? convertToType(x, 1) : 0, angle));
}

export function atan2(y: number, x: number): number {
  'use gpu';
  const [absY, absX] = [Math.abs(y), Math.abs(x)];
  const isSwapped = absY > absX;
  const isXNegative = getHighWord(x) < 0;
  const ratio = (isSwapped ? absX : absY) / (isSwapped ? absY : absX);
  // `atan2` is defined for two zeros and for two infinities, although their ratio is NaN.
  const ratioOfEquals = absX === 0 ? absX : 1;
  const slope = absY === absX ? ratioOfEquals : ratio;
  const angle = evaluateOddTerms(isSwapped === isXNegative ? slope : -slope, getFormat(x).atan);
  return applySign(y, addQuadrantOffset(isSwapped ? 1 : isXNegative ? convertToType(x, 2) : 0, angle));
}
