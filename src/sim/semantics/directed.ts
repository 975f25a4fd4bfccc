// Arithmetic that rounds towards zero, down or up.
import { computeExactSign, computeFma64 } from './fma.js';
import { addToOdd, roundFromNearest, roundToF32, type Rounding } from './rounding.js';

/** A sum that is exactly zero is -0 when rounding down, unless both terms are +0. */
function computeZeroSum(a: number, b: number, rounding: Rounding): number {
  return rounding === 'rm' ? -(-a - b) : a + b;
}

/** The product of two f32 values is exact. */
export function computeDirectedFma32(
  a: number,
  b: number,
  c: number,
  rounding: Rounding,
  flushes: boolean,
): number {
  return a * b + c === 0
    ? computeZeroSum(a * b, c, rounding)
    : roundToF32(addToOdd(a * b, c), rounding, flushes);
}

export function computeDirectedFma64(a: number, b: number, c: number, rounding: Rounding): number {
  const nearest = computeFma64(a, b, c);
  if (![a, b, c].every(Number.isFinite)) return nearest;
  const error = Number.isFinite(nearest) ? computeExactSign(a, b, c, -nearest) : -nearest;
  return nearest === 0 && error === 0
    ? computeZeroSum(a * b, c, rounding)
    : roundFromNearest(nearest, error, rounding);
}

export function multiplyDirected64(a: number, b: number, rounding: Rounding): number {
  return a === 0 || b === 0 ? a * b : computeDirectedFma64(a, b, 0, rounding);
}

export function divideDirected64(a: number, b: number, rounding: Rounding): number {
  const nearest = a / b;
  if (!Number.isFinite(a) || !Number.isFinite(b) || b === 0) return nearest;
  const error = Number.isFinite(nearest) ? computeExactSign(-nearest, b, a, 0) * Math.sign(b) : -nearest;
  return roundFromNearest(nearest, error, rounding);
}

export function computeDirectedRoot64(a: number, rounding: Rounding): number {
  const nearest = Math.sqrt(a);
  if (!Number.isFinite(nearest)) return nearest;
  return roundFromNearest(nearest, computeExactSign(-nearest, nearest, a, 0), rounding);
}
