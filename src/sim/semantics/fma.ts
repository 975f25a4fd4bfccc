// Fused multiply-add with a single rounding.
import { asF64, asUint64, asWords } from './bits.js';
import { addToOdd, computeSumError } from './rounding.js';

/** Returns a double that rounds to the correct f32 result. The product of two f32 values is exact in a double. */
export function computeFma32(a: number, b: number, c: number): number {
  const sum = a * b + c;
  asF64[0] = sum;
  // Only a sum that is halfway between two f32 values can round wrongly, and its last 28 bits are 0.
  return asWords[0] << 4 === 0 ? addToOdd(a * b, c) : sum;
}

export function computeFma64(a: number, b: number, c: number): number {
  if (!isModerate(a) || !isModerate(b) || !(Math.abs(c) < 2 ** 1000)) return computeFmaWithBigInts(a, b, c);
  // Boldo and Melquiond's emulation: the two small errors are added with rounding to odd.
  const product = a * b;
  const sum = product + c;
  return sum + addToOdd(computeSumError(product, c, sum), computeProductError(a, b, product));
}

/** Whether products of values like `value`, and their rounding errors, can neither overflow nor underflow. */
function isModerate(value: number): boolean {
  const size = Math.abs(value);
  return size > 2 ** -450 && size < 2 ** 450;
}

function extractUpperHalf(value: number): number {
  const scaled = value * (2 ** 27 + 1);
  return scaled - (scaled - value);
}

/** Returns the exact rounding error of `product`, the rounded `a * b` (Dekker's algorithm). */
function computeProductError(a: number, b: number, product: number): number {
  const aUpper = extractUpperHalf(a);
  const bUpper = extractUpperHalf(b);
  const aLower = a - aUpper;
  const bLower = b - bUpper;
  return aUpper * bUpper - product + aUpper * bLower + aLower * bUpper + aLower * bLower;
}

const MIN_EXPONENT = -1074;

function computeFmaWithBigInts(a: number, b: number, c: number): number {
  if (a === 0 || b === 0 || !Number.isFinite(a) || !Number.isFinite(b)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  const [sum, exponent] = computeExactSum(a, b, c);
  return sum < 0n ? -composeDouble(-sum, exponent) : composeDouble(sum, exponent);
}

/** The sign of `a * b + c + d`, for finite values. */
export function computeExactSign(a: number, b: number, c: number, d: number): number {
  const [sum] = computeExactSum(a, b, c, d);
  return sum < 0n ? -1 : Number(sum > 0n);
}

function computeExactSum(a: number, b: number, ...addends: number[]): [integer: bigint, exponent: number] {
  const [aInteger, aExponent] = decomposeDouble(a);
  const [bInteger, bExponent] = decomposeDouble(b);
  const terms = [[aInteger * bInteger, aExponent + bExponent] as const, ...addends.map(decomposeDouble)];
  const minimum = Math.min(...terms.map(([, exponent]) => exponent));
  return [
    terms.reduce((sum, [integer, exponent]) => sum + (integer << BigInt(exponent - minimum)), 0n),
    minimum,
  ];
}

/** Returns the finite `value` as an integer times a power of two. */
export function decomposeDouble(value: number): [integer: bigint, exponent: number] {
  asF64[0] = Math.abs(value);
  const scale = Math.max((asWords[1] >>> 20) - 1, 0);
  const integer = asUint64[0] - (BigInt(scale) << 52n);
  return [value < 0 ? -integer : integer, MIN_EXPONENT + scale];
}

/** The double nearest to `integer * 2 ** exponent`, for an integer that is not negative. */
function composeDouble(integer: bigint, exponent: number): number {
  if (integer === 0n) return 0;
  const ulpExponent = Math.max(integer.toString(2).length + exponent - 53, MIN_EXPONENT);
  const dropped = BigInt(ulpExponent - exponent);
  let kept = integer >> dropped;
  if (dropped > 0n) {
    const rest = integer - (kept << dropped);
    const half = 1n << (dropped - 1n);
    if (rest > half || (rest === half && (kept & 1n) === 1n)) kept++;
  }
  // The leading bit, and a carry out of it, add to the exponent field.
  const bits = (BigInt(ulpExponent - MIN_EXPONENT) << 52n) + kept;
  if (bits >= 0x7ffn << 52n) return Infinity;
  asUint64[0] = bits;
  return asF64[0];
}
