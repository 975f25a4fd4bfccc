// The exact value of each `Math` function, and the error of a result relative to it.
import * as real from './fixed-point.js';

const {
  BITS,
  HALF_PI,
  LONG_BITS,
  ONE,
  decomposeFloat,
  toFixedPoint,
  divideFixedPoint,
  toScaled,
  computeScaledExp,
  computeScaledLog,
  multiplyFixedPoint,
} = real;

export type FloatType = 'f32' | 'f64';
type ReferenceFunction = (...args: number[]) => real.Scaled;

/** Below this magnitude, a function whose Taylor series starts with `x` equals `x` to a thousandth of an ulp. */
const TINY = 2 ** -64;

function linearizeNearZero(fn: (x: bigint) => bigint): ReferenceFunction {
  return (x) => (Math.abs(x) < TINY ? decomposeFloat(x) : toScaled(fn(toFixedPoint(x))));
}

function applySign(x: number, { mantissa, exponent }: real.Scaled): real.Scaled {
  return { mantissa: x < 0 ? -mantissa : mantissa, exponent };
}

const reduceAngle = (x: bigint): bigint =>
  ((x << (LONG_BITS - BITS)) % (4n * real.LONG_HALF_PI)) >> (LONG_BITS - BITS);
const computeLogMagnitude = (x: number): bigint => computeScaledLog(decomposeFloat(Math.abs(x)));
const clampMagnitude = (x: bigint, limit: bigint): bigint => (x > limit ? limit : x < -limit ? -limit : x);
const exp = (x: bigint): bigint => real.exp(clampMagnitude(x, 800n * ONE));
const LN10 = real.log(10n * ONE);

/** Returns `log(x + sqrt(x * x + offset))`. For a large `x`, `offset` is negligible and is omitted. */
function computeInverseHyperbolic(x: bigint, offset: bigint): bigint {
  return real.log(x + (x > ONE << 64n ? x : real.sqrt(multiplyFixedPoint(x, x) + offset)));
}

/** Returns `values` in fixed point, scaled by one power of two so that the largest is near 1, and that exponent. */
function alignExponents(values: number[]): [bigint[], number] {
  const exponent = Math.floor(Math.log2(Math.max(...values.map(Math.abs))));
  return [values.map((value) => toFixedPoint(value, BITS - BigInt(exponent))), exponent];
}

function hypot(...args: number[]): real.Scaled {
  const [values, exponent] = alignExponents(args);
  const mantissa = real.sqrt(values.reduce((sum, value) => sum + multiplyFixedPoint(value, value), 0n));
  return { mantissa, exponent: exponent - Number(BITS) };
}

function atan2(y: number, x: number): real.Scaled {
  if (x > 0 && Math.abs(y / x) < TINY)
    return applySign(y, computeScaledExp(computeLogMagnitude(y) - computeLogMagnitude(x)));
  const [[height, width]] = alignExponents([Math.abs(y), Math.abs(x)]);
  const angle = real.atan2(height, width);
  return applySign(y, toScaled(x < 0 ? 2n * HALF_PI - angle : angle));
}

function pow(x: number, y: number): real.Scaled {
  const magnitude = computeScaledExp(
    clampMagnitude(multiplyFixedPoint(toFixedPoint(y), computeLogMagnitude(x)), 800n * ONE),
  );
  return applySign(y % 2 === 0 ? 1 : x, magnitude);
}

const REFERENCE_FUNCTIONS: Record<string, ReferenceFunction> = {
  sin: linearizeNearZero((x) => real.sin(reduceAngle(x))),
  cos: (x) => toScaled(real.cos(reduceAngle(toFixedPoint(x)))),
  tan: linearizeNearZero((x) => divideFixedPoint(real.sin(reduceAngle(x)), real.cos(reduceAngle(x)))),
  asin: linearizeNearZero(real.asin),
  acos: (x) => toScaled(HALF_PI - real.asin(toFixedPoint(x))),
  atan: (x) => atan2(x, 1),
  atan2,
  sinh: linearizeNearZero((x) => (exp(x) - exp(-x)) / 2n),
  cosh: (x) => toScaled((exp(toFixedPoint(x)) + exp(-toFixedPoint(x))) / 2n),
  tanh: linearizeNearZero((x) => real.tanh(clampMagnitude(x, 100n * ONE))),
  asinh: (x) =>
    applySign(x, linearizeNearZero((magnitude) => computeInverseHyperbolic(magnitude, ONE))(Math.abs(x))),
  acosh: (x) => toScaled(computeInverseHyperbolic(toFixedPoint(x), -ONE)),
  atanh: linearizeNearZero(real.atanh),
  exp: (x) => computeScaledExp(toFixedPoint(x)),
  expm1: linearizeNearZero((x) => exp(x) - ONE),
  log: (x) => toScaled(computeLogMagnitude(x)),
  log1p: linearizeNearZero((x) => real.log(ONE + x)),
  log2: (x) => toScaled(divideFixedPoint(computeLogMagnitude(x), real.LN2)),
  log10: (x) => toScaled(divideFixedPoint(computeLogMagnitude(x), LN10)),
  pow,
  sqrt: (x) => computeScaledExp(computeLogMagnitude(x) / 2n),
  cbrt: (x) => applySign(x, computeScaledExp(computeLogMagnitude(x) / 3n)),
  hypot,
};

export function evaluateOnHost(name: string, args: number[]): number {
  return (Reflect.get(Math, name) as (...args: number[]) => number)(...args);
}

function computeF32Error(actual: number, reference: number): number {
  // Infinity, and any value above the `f32` range, is treated as 2 ** 128.
  const [clampedActual, clampedReference] = [actual, reference].map((x) =>
    Math.max(-(2 ** 128), Math.min(x, 2 ** 128)),
  );
  const exponent = Math.min(Math.max(decomposeFloat(clampedReference).exponent + 52, -126), 127);
  return Math.abs(clampedActual - clampedReference) / 2 ** (exponent - 23);
}

function computeF64Error(actual: number, reference: real.Scaled): number {
  const ulpExponent = Math.max(real.getBitLength(reference.mantissa) + reference.exponent - 53, -1074);
  const toUlps = ({ mantissa, exponent }: real.Scaled): bigint =>
    mantissa << BigInt(exponent - ulpExponent + 20);
  return Math.abs(Number(toUlps(decomposeFloat(actual)) - toUlps(reference))) / 2 ** 20;
}

/**
 * Returns the error of `actual` in ulp of the exact value of `Math[name](...args)`. For `f32`, JavaScript's `f64`
 * result is the reference. The error is Infinity for a wrong sign, and for any difference where ECMAScript specifies
 * the result.
 */
export function computeUlpError(type: FloatType, name: string, args: number[], actual: number): number {
  const hostResult = evaluateOnHost(name, args);
  const isFiniteNonzero = (x: number): boolean => Number.isFinite(x) && x !== 0;
  const isSpecial = !args.every(isFiniteNonzero) || Number.isNaN(hostResult) || Number.isNaN(actual);
  if (isSpecial || !isFiniteNonzero(hostResult)) {
    if (Object.is(actual, type === 'f32' ? Math.fround(hostResult) : hostResult)) return 0;
    const isRounded = name === 'hypot' && args.every(Number.isFinite);
    const isNearZero = !isSpecial && Math.abs(actual) === Number.MIN_VALUE;
    if (!isRounded && !isNearZero) return Infinity;
  }
  const isNegative = (x: number): boolean => x < 0 || Object.is(x, -0);
  if (isNegative(actual) !== isNegative(hostResult)) return Infinity;
  return type === 'f32'
    ? computeF32Error(actual, hostResult)
    : computeF64Error(actual, REFERENCE_FUNCTIONS[name](...args));
}
