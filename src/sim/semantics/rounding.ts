// The rounding modes that JavaScript lacks.
import { asF32, asF64, asWords } from './bits.js';

export type Rounding = 'rn' | 'rz' | 'rm' | 'rp';

export function clampToRange(value: number, minimum: number, maximum: number): number {
  return Math.min(Math.max(value, minimum), maximum);
}

/** `.sat`, which also turns NaN and -0 into 0. */
export function saturateToUnitRange(value: number): number {
  return value > 0 ? Math.min(value, 1) : 0;
}

function toSignedZero(finite: number): number {
  return finite / Infinity;
}

/** `.ftz`: a subnormal f32 becomes a zero of the same sign. */
export function flushSubnormal32(value: number): number {
  return Math.abs(value) < 2 ** -126 ? toSignedZero(value) : value;
}

/** Returns the part of `value` that the f64 `.approx.ftz` instructions use: its high word, with subnormals flushed. */
export function truncateToHighWord(value: number): number {
  asF64[0] = Math.abs(value) < 2 ** -1022 ? toSignedZero(value) : value;
  asWords[0] = 0;
  return Number.isNaN(value) ? value : asF64[0];
}

export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** Returns the exact rounding error of `sum`, the rounded `a + b` (Knuth's TwoSum). */
export function computeSumError(a: number, b: number, sum: number): number {
  const partOfB = sum - a;
  return a - (sum - partOfB) + (b - partOfB);
}

/** Returns the double next to `value`, in the direction of the sign of `direction`. */
function findNextDouble(value: number, direction: number): number {
  if (value === 0) return Math.sign(direction) * Number.MIN_VALUE;
  asF64[0] = value;
  if (value > 0 === direction > 0) {
    if (asWords[0]++ === -1) asWords[1]++;
  } else if (asWords[0]-- === 0) {
    asWords[1]--;
  }
  return asF64[0];
}

/** Returns `a + b` rounded to odd: the last bit is set if it is inexact, so that rounding it again is safe. */
export function addToOdd(a: number, b: number): number {
  const sum = a + b;
  const error = computeSumError(a, b, sum);
  if (!(Math.abs(error) > 0)) return sum;
  asF64[0] = sum;
  return asWords[0] & 1 ? sum : findNextDouble(sum, error);
}

/** Whether `nearest`, which is `error` below the exact value, lies on the wrong side of it for `rounding`. */
function isOnWrongSide(nearest: number, error: number, rounding: Rounding): boolean {
  if (rounding === 'rn') return false;
  const roundsUp = rounding === 'rp' || (rounding === 'rz' && nearest < 0);
  const roundsDown = rounding === 'rm' || (rounding === 'rz' && nearest > 0);
  return (roundsUp && error > 0) || (roundsDown && error < 0);
}

/** Applies `rounding`, given the `nearest` double, which lies below the exact value if `error` is positive. */
export function roundFromNearest(nearest: number, error: number, rounding: Rounding): number {
  return isOnWrongSide(nearest, error, rounding) ? findNextDouble(nearest, error) : nearest;
}

/** Returns `a + b` in the mode `rounding`. The sum must not overflow. */
export function computeRoundedSum(a: number, b: number, rounding: Rounding): number {
  const sum = a + b;
  return roundFromNearest(sum, computeSumError(a, b, sum), rounding);
}

/**
 * With `flushes`, a result that would be subnormal under an unbounded exponent becomes zero. Doubling `value` tests
 * that.
 */
export function roundToF32(value: number, rounding: Rounding, flushes = false): number {
  if (flushes && Math.abs(roundToF32(2 * value, rounding)) < 2 ** -125) return toSignedZero(value);
  const nearest = Math.fround(value);
  if (!isOnWrongSide(nearest, value - nearest, rounding)) return nearest;
  asF32[0] = nearest;
  asWords[0] += Math.abs(value) > Math.abs(nearest) ? 1 : -1;
  return asF32[0];
}
