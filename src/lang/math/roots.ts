// `cbrt` and `hypot`. Each ends with a correction from its exact residual, so a representable root is exact.
import { fma } from '../intrinsics/bits.js';
import { ptx } from '../intrinsics/primitives.js';
import {
  computeExactProduct,
  computeExactSum,
  addToLowPart,
  roundPair,
  computePairSqrt,
} from './arithmetic.js';
import {
  getExponent,
  getFloatType,
  getFormat,
  createFromHighWord,
  getHighWord,
  createPowerOfTwo,
  applySign,
} from './format.js';

/** Approximates `x ** (-1 / 3)` to 34 bits, or to the precision of an `f32`, without a division. */
function estimateInverseCbrt(x: number): number {
  const { bias, exponentShift } = getFormat(x);
  // The bit pattern of a float approximates its logarithm, and 0.05 centres the error. The estimate has 4 correct
  // bits.
  const offset = Math.round((4 / 3) * (bias - 0.05) * 2 ** exponentShift);
  const initialEstimate = createFromHighWord(x, (offset - Math.floor((getHighWord(x) >>> 0) / 3)) | 0);
  const refineEstimate = (y: number): number => {
    const error = fma(-x * y, y * y, 1);
    return fma(y * error, fma(error, 2 / 9, 1 / 3), y);
  };
  return refineEstimate(refineEstimate(initialEstimate));
}

export function cbrt(x: number): number {
  'use gpu';
  const magnitude = Math.abs(x);
  // Scaling prevents the residual from becoming subnormal.
  const cube = magnitude < 1 ? magnitude * 2 ** 120 : magnitude;
  const inverse = estimateInverseCbrt(cube);
  const inverseSquare = inverse * inverse;
  const estimate = cube * inverseSquare;
  const square = computeExactProduct(estimate, estimate);
  const residual = fma(-square.lo, estimate, fma(-square.hi, estimate, cube));
  const root = fma(residual, inverseSquare * (1 / 3), estimate);
  const result = applySign(x, magnitude < 1 ? root * 2 ** -40 : root);
  return magnitude > 0 && magnitude < Infinity ? result : x;
}

/**
 * Returns the larger of `a` and `b`. Unlike `Math.max` it ignores a NaN, because `hypot` is infinite if any argument
 * is infinite.
 */
function selectMaxIgnoringNaN(a: number, b: number): number {
  const type = getFloatType(a);
  return ptx(type, 'none')`max.${type} $0, ${a}, ${b};`;
}

export function hypot(...values: number[]): number {
  'use gpu';
  const maxMagnitude = values.map((value) => Math.abs(value)).reduce((a, b) => selectMaxIgnoringNaN(a, b));
  const limit = getFormat(maxMagnitude).bias - 1;
  const exponent = Math.max(-limit, Math.min(getExponent(maxMagnitude), limit));
  const sumOfSquares = values
    .map((value) => value * createPowerOfTwo(value, -exponent))
    .map((value) => computeExactProduct(value, value))
    .reduce((sum, square) => addToLowPart(computeExactSum(sum.hi, square.hi), sum.lo + square.lo));
  const length = roundPair(computePairSqrt(sumOfSquares)) * createPowerOfTwo(maxMagnitude, exponent);
  return maxMagnitude === Infinity ? maxMagnitude : length;
}
