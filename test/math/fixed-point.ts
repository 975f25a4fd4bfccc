// Fixed-point numbers as BigInt multiples of 2^-192, and the elementary functions on them by Taylor series.
export const BITS = 192n;
export const ONE = 1n << BITS;

/** The number of bits of pi that range reduction of the largest `f64` requires. */
export const LONG_BITS = 1400n;

/** `mantissa * 2 ** exponent`, for values outside the range of fixed point. */
export interface Scaled {
  mantissa: bigint;
  exponent: number;
}

export const abs = (x: bigint): bigint => (x < 0n ? -x : x);
export const multiplyFixedPoint = (a: bigint, b: bigint): bigint => (a * b) >> BITS;
export const divideFixedPoint = (a: bigint, b: bigint): bigint => (a << BITS) / b;
export const getBitLength = (x: bigint): number => abs(x).toString(2).length;
export const toScaled = (x: bigint): Scaled => ({ mantissa: x, exponent: -Number(BITS) });

const view = new DataView(new ArrayBuffer(8));

export function decomposeFloat(x: number): Scaled {
  view.setFloat64(0, Math.abs(x));
  const bits = view.getBigUint64(0);
  const field = Number(bits >> 52n);
  const mantissa = BigInt.asUintN(52, bits) | (field ? 1n << 52n : 0n);
  return { mantissa: x < 0 ? -mantissa : mantissa, exponent: Math.max(field, 1) - 1075 };
}

export function toFixedPoint(x: number, bits = BITS): bigint {
  const { mantissa, exponent } = decomposeFloat(x);
  return mantissa << (bits + BigInt(exponent));
}

export function toNumber(x: bigint, bits = BITS): number {
  const droppedBitCount = Math.max(getBitLength(x) - 300, 0);
  return Number(x >> BigInt(droppedBitCount)) * Number(2 ** (droppedBitCount - Number(bits)));
}

export function sqrt(x: bigint): bigint {
  if (x === 0n) return 0n;
  const square = x << BITS;
  let root = BigInt(Math.ceil(Math.sqrt(Number(square))));
  for (let step = 0; step < 3; step++) root = (root + square / root) >> 1n;
  return root;
}

/** Returns x + sign x^3 / 3 + x^5 / 5 + ..., which is atanh(x) if `sign` is 1 and atan(x) if it is -1. */
function sumOddSeries(x: bigint, sign: bigint, bits = BITS): bigint {
  const ratio = sign * ((x * x) >> bits);
  let sum = 0n;
  for (let power = x, n = 1n; abs(power) > 1n; power = (power * ratio) >> bits, n += 2n) sum += power / n;
  return sum;
}

const computeArccotangent = (n: bigint): bigint => sumOddSeries((1n << LONG_BITS) / n, -1n, LONG_BITS);

/** Computed with Machin's formula. */
export const LONG_HALF_PI = 8n * computeArccotangent(5n) - 2n * computeArccotangent(239n);
export const HALF_PI = LONG_HALF_PI >> (LONG_BITS - BITS);
export const LN2 = 2n * sumOddSeries(ONE / 3n, 1n);

export function computeScaledExp(x: bigint): Scaled {
  const [exponent, rest] = [x / LN2, x % LN2];
  let sum = 0n;
  for (let term = ONE, n = 1n; term !== 0n; term = multiplyFixedPoint(term, rest) / n++) sum += term;
  return { mantissa: sum, exponent: Number(exponent - BITS) };
}

export function exp(x: bigint): bigint {
  const { mantissa, exponent } = computeScaledExp(x);
  return mantissa << (BITS + BigInt(exponent));
}

export function computeScaledLog({ mantissa, exponent }: Scaled): bigint {
  const shift = getBitLength(mantissa * 3n) - 2;
  const nearOne = mantissa << (BITS - BigInt(shift));
  return (
    2n * sumOddSeries(divideFixedPoint(nearOne - ONE, nearOne + ONE), 1n) + BigInt(exponent + shift) * LN2
  );
}

export const log = (x: bigint): bigint => computeScaledLog(toScaled(x));

/** `x` must be within a few periods of zero. */
export function sin(x: bigint): bigint {
  const ratio = -multiplyFixedPoint(x, x);
  let sum = 0n;
  for (let term = x, n = 2n; term !== 0n; term = multiplyFixedPoint(term, ratio) / (n * (n + 1n)), n += 2n)
    sum += term;
  return sum;
}

export const cos = (x: bigint): bigint => sin(HALF_PI - x);
export const sinh = (x: bigint): bigint => (exp(x) - exp(-x)) / 2n;
export const tanh = (x: bigint): bigint => divideFixedPoint(exp(2n * x) - ONE, exp(2n * x) + ONE);
export const atanh = (x: bigint): bigint => log(divideFixedPoint(ONE + x, ONE - x)) / 2n;

/** `x` must be non-negative. Each iteration halves the angle, by adding the length of the vector to `x`. */
export function atan2(y: bigint, x: bigint): bigint {
  for (let step = 0; step < 3; step++) x += sqrt(multiplyFixedPoint(x, x) + multiplyFixedPoint(y, y));
  return 8n * sumOddSeries(divideFixedPoint(y, x), -1n);
}

export const asin = (x: bigint): bigint => atan2(x, sqrt(ONE - multiplyFixedPoint(x, x)));
