// `pow`, as `exp(y * log(x))` in double-word arithmetic. It rounds once, so a representable result is exact.
import { fma } from '../intrinsics/bits.js';
import {
  addProduct,
  dividePairs,
  multiplyPairs,
  addOrderedFloats,
  addToLowPart,
  evaluatePolynomial,
  computeReciprocal,
  roundPair,
  scalePair,
  sqrt,
  type Pair,
} from './arithmetic.js';
import { computeExpPair } from './exponential.js';
import { decomposeFloat, getFormat, getHighWord, convertToType, scaleByPowerOfTwo } from './format.js';
import { applyLogSpecialCases } from './logarithm.js';

function addOrderedPairs(large: Pair, small: Pair): Pair {
  return addToLowPart(addOrderedFloats(large.hi, small.hi), large.lo + small.lo);
}

/** Returns `log(x)` with about 12 more bits than a float has, because `exp` amplifies its error by up to 745. */
function computePreciseLog(x: number): Pair {
  const { atanh, third, ln2 } = getFormat(x);
  const { mantissa, exponent } = decomposeFloat(x);
  // log(m) = 2 atanh(s) = 2 (s + s^3 (1/3 + s^2 P(s^2))), where s = (m - 1) / (m + 1).
  const s = dividePairs({ hi: mantissa - 1, lo: 0 }, addOrderedFloats(1, mantissa));
  const square = multiplyPairs(s, s);
  const series = evaluatePolynomial(square.hi, atanh);
  const factor = addToLowPart(addProduct(third.hi, square.hi, series), fma(square.lo, series, third.lo));
  const half = addOrderedPairs(s, multiplyPairs(multiplyPairs(s, square), factor));
  const { hi, lo } = addOrderedPairs(scalePair(ln2, convertToType(x, exponent)), {
    hi: 2 * half.hi,
    lo: 2 * half.lo,
  });
  return { hi: applyLogSpecialCases(x, hi), lo };
}

export function pow(x: number, y: number): number {
  'use gpu';
  // ECMAScript specifies NaN for 1 to an infinite power, which this product gives as 0 * Infinity.
  const product = scalePair(computePreciseLog(Math.abs(x)), y);
  const { mantissa, exponent } = computeExpPair(product.hi, product.lo);
  const magnitude = y === 0 ? 1 : scaleByPowerOfTwo(mantissa.hi, exponent);
  if (getHighWord(x) >= 0) return magnitude;
  const isInteger = Math.trunc(y) === y;
  if (!isInteger && x < 0 && x > -Infinity) return NaN;
  const isOdd = isInteger && Math.trunc(y / 2) !== y / 2;
  return isOdd ? -magnitude : magnitude;
}

/** The largest exponent for which repeated squaring takes fewer instructions than `pow`. */
const MAX_MULTIPLIED_POWER = 32;

function raiseToIntegerPower(base: Pair, n: number): Pair {
  if (n === 1) return base;
  const half = raiseToIntegerPower(base, n >> 1);
  const square = multiplyPairs(half, half);
  return n % 2 === 0 ? square : multiplyPairs(square, base);
}

/** Returns `x ** n` for a compile-time constant `n`. Common exponents take only a few instructions. */
export function raiseToConstantPower(x: number, n: number): number {
  'use gpu';
  if (n === 0) return convertToType(x, 1);
  if (n === 1) return x;
  if (n === -1) return computeReciprocal(x);
  if (n === 3) return x * x * x;
  if (n === 0.5 || n === -0.5) {
    // Unlike `sqrt`, `** 0.5` gives 0 for -0 and Infinity for -Infinity.
    const root = sqrt(x === 0 || x === -Infinity ? Math.abs(x) : x);
    return n > 0 ? root : computeReciprocal(root);
  }
  if (!Number.isInteger(n) || Math.abs(n) > MAX_MULTIPLIED_POWER) return pow(x, convertToType(x, n));
  const hi = n < 0 ? computeReciprocal(x) : x;
  const base = { hi, lo: n < 0 ? fma(-hi, x, 1) * hi : convertToType(x, 0) };
  const power = raiseToIntegerPower(base, Math.abs(n));
  // The low part of an infinity is NaN, and adding the low part to a zero would lose its sign.
  return power.hi === 0 || !Number.isFinite(power.hi) ? power.hi : roundPair(power);
}
