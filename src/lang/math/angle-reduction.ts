// Reduces an angle of any magnitude modulo pi / 2, without losing the low bits of the remainder.
import { f32ToBits, f64ToBits, fma } from '../intrinsics/bits.js';
import { ptx, typeOf } from '../intrinsics/primitives.js';
import { i32, i64, u64 } from '../intrinsics/scalars.js';
import { computeExactProduct, multiplyPairs, addOrderedFloats, type Pair } from './arithmetic.js';
import { TWO_OVER_PI } from './constants.js';
import { getExponent, getFloatType, getFormat, roundProduct } from './format.js';

/** The angle `quadrant * pi / 2 + hi + lo`. Only the low two bits of `quadrant` are significant. */
interface ReducedAngle extends Pair {
  readonly quadrant: i32;
}

/** Reduces `x` by Cody and Waite's method, which subtracts the multiple of pi / 2 in three parts, the first exactly. */
function reduceSmallAngle(x: number): ReducedAngle {
  const { halfPi } = getFormat(x);
  const { float: multiple, bits: quadrant } = roundProduct(x, 2 / Math.PI);
  const first = fma(multiple, -halfPi.hi, x);
  const hi = fma(multiple, -halfPi.rest, fma(multiple, -halfPi.lo, first));
  const step = computeExactProduct(multiple, -halfPi.lo);
  const second = addOrderedFloats(first, step.hi);
  return { quadrant, hi, lo: fma(multiple, -halfPi.rest, second.hi - hi + second.lo + step.lo) };
}

function multiplyHigh(a: u64, b: u64): u64 {
  return ptx('u64', 'none')`mul.hi.u64 $0, ${a}, ${b};`;
}

/**
 * Returns `x * 2 / pi` modulo 4 as a 128-bit fixed-point number with two integer bits. The leading bits of 2 / pi are
 * skipped, since they contribute only multiples of 4.
 */
function multiplyByTwoOverPi(x: number): { high: u64; low: u64 } {
  const fractionBits = getFormat(x).precision - 1;
  const implicitBit = 1n << BigInt(fractionBits);
  const bits = typeOf(x) === 'f32' ? u64(f32ToBits(x)) : f64ToBits(x);
  const significand = (bits & (implicitBit - 1n)) | implicitBit;
  const firstBit = Math.max(getExponent(x) - fractionBits + 62, 0);
  const shift = u64(firstBit & 63);
  const [first, second, third] = [0, 1, 2].map((offset) => {
    const index = (firstBit >> 6) + offset;
    return u64(TWO_OVER_PI[index] << shift) | ((TWO_OVER_PI[index + 1] >> 1n) >> (shift ^ 63n));
  });
  const middle = u64(significand * second);
  const low = u64(middle + multiplyHigh(significand, third));
  return { high: u64(significand * first + multiplyHigh(significand, second) + u64(low < middle)), low };
}

/** Reduces `x` by Payne and Hanek's method, which multiplies by only the bits of 2 / pi that its exponent selects. */
function reduceLargeAngle(x: number): ReducedAngle {
  const type = getFloatType(x);
  const toFloat = (integer: i64): number => ptx(type, 'none')`cvt.rn.${type}.s64 $0, ${integer};`;
  const { high, low } = multiplyByTwoOverPi(x);
  // Both words are interpreted as signed, which rounds to the nearest quadrant.
  const carried = u64(high + (low >> 63n));
  const fraction = i64(carried << 2n) >> 2n;
  const head = toFloat(fraction);
  const roundingError = i64(fraction - ptx('i64', 'none')`cvt.rzi.s64.${type} $0, ${head};`);
  const sum = addOrderedFloats(head, fma(toFloat(i64(low)), 2 ** -64, toFloat(roundingError)));
  const { halfPi } = getFormat(x);
  // The scale factor is NaN if `x` is infinite.
  const scaleFactor = fma(x, 0, 2 ** -62);
  const product = multiplyPairs({ hi: sum.hi * scaleFactor, lo: sum.lo * scaleFactor }, halfPi);
  return { quadrant: i32(u64(carried + (1n << 61n)) >> 62n), ...addOrderedFloats(product.hi, product.lo) };
}

/** Reduces a non-negative `x`. The magnitude of the remainder is at most slightly more than pi / 4. */
export function reduceAngle(x: number): ReducedAngle {
  'use gpu';
  return x > getFormat(x).angleLimit ? reduceLargeAngle(x) : reduceSmallAngle(x);
}
