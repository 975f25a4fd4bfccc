// Fast approximate `f32` functions, which use the GPU's special function unit.
import { ptx } from '../intrinsics/primitives.js';
import type { f32 } from '../intrinsics/scalars.js';

function applyApproximation(instruction: string, x: f32): f32 {
  'use gpu';
  return ptx('f32', 'none')`${instruction}.approx.ftz.f32 $0, ${x};`;
}

function divide(a: f32, b: f32): f32 {
  return ptx('f32', 'none')`div.approx.ftz.f32 $0, ${a}, ${b};`;
}

/** Avoids `tanh.approx`, which requires sm_75 and is accurate to only 11 bits. */
function tanh(x: f32): f32 {
  const value = 1 - 2 * applyApproximation('rcp', applyApproximation('ex2', x * (2 * Math.LOG2E)) + 1);
  return Math.abs(x) < 2 ** -7 ? x : value;
}

/**
 * Approximate `f32` functions of one to a few instructions each. Arguments are rounded to `f32`, and subnormal
 * arguments and results may be flushed to zero. Unlike with `Math`, the last bits of a result differ between the
 * simulator and a GPU. Each error bound is specified by the PTX ISA, or derived from its bounds.
 * @example const weight = fastMath.exp(-distance * distance);
 */
export const fastMath = Object.freeze({
  /**
   * Returns the sine of `x` radians. The absolute error is at most 2^-20.5 for `abs(x)` up to pi and 2^-14.7 up to 100
   * pi, and is unbounded for larger `x`.
   * @example const height = amplitude * fastMath.sin(phase);
   */
  sin: (x: f32): f32 => applyApproximation('sin', x),
  /**
   * Returns the cosine of `x` radians. The absolute error is at most 2^-20.5 for `abs(x)` up to pi and 2^-14.7 up to
   * 100 pi, and is unbounded for larger `x`.
   * @example const offset = radius * fastMath.cos(angle);
   */
  cos: (x: f32): f32 => applyApproximation('cos', x),
  /**
   * Returns the tangent of `x` radians as `divide(sin(x), cos(x))`, so the error is unbounded near the poles.
   * @example const slope = fastMath.tan(angle);
   */
  tan: (x: f32): f32 => divide(applyApproximation('sin', x), applyApproximation('cos', x)),
  /**
   * Returns `e ** x`, with a relative error of at most `(3 + abs(x)) * 2 ** -23`.
   * @example const weight = fastMath.exp(score - maxScore);
   */
  exp: (x: f32): f32 => applyApproximation('ex2', x * Math.LOG2E),
  /**
   * Returns `2 ** x`, within 2 ulp of the correctly rounded result.
   * @example const remaining = fastMath.exp2(-time / halfLife);
   */
  exp2: (x: f32): f32 => applyApproximation('ex2', x),
  /**
   * Returns the natural logarithm of `x`. The absolute error is at most 2^-22 for `x` between 0.5 and 2, and the
   * relative error is at most 2^-21 elsewhere.
   * @example const loss = -fastMath.log(probability);
   */
  log: (x: f32): f32 => applyApproximation('lg2', x) * Math.LN2,
  /**
   * Returns the base-2 logarithm of `x`. The absolute error is at most 2^-22 for `x` between 0.5 and 2, and the
   * relative error is at most 2^-22 elsewhere.
   * @example const entropy = -probability * fastMath.log2(probability);
   */
  log2: (x: f32): f32 => applyApproximation('lg2', x),
  /**
   * Returns `x ** y` as `exp2(y * log2(x))`, so the result is NaN for a negative `x` and for `pow(0, 0)`.
   * The relative error is at most `(3 + 2 * abs(y) * max(1, abs(log2(x)))) * 2 ** -23`.
   * @example const linear = fastMath.pow(encoded, 2.2);
   */
  pow: (x: f32, y: f32): f32 => applyApproximation('ex2', y * applyApproximation('lg2', x)),
  /**
   * Returns the square root of `x`, with a relative error of at most 2^-23.
   * @example const distance = fastMath.sqrt(dx * dx + dy * dy);
   */
  sqrt: (x: f32): f32 => applyApproximation('sqrt', x),
  /**
   * Returns `1 / sqrt(x)`, with a relative error of at most 2^-22.9.
   * @example const inverseDistance = fastMath.rsqrt(dx * dx + dy * dy);
   */
  rsqrt: (x: f32): f32 => applyApproximation('rsqrt', x),
  /**
   * Returns `1 / x`, within 1 ulp.
   * @example const scale = fastMath.reciprocal(total);
   */
  reciprocal: (x: f32): f32 => applyApproximation('rcp', x),
  /**
   * Returns `a / b`, within 2 ulp for `abs(b)` from 2^-126 to 2^126. A larger `b` gives zero, or NaN if `a` is
   * infinite.
   * @example const mean = fastMath.divide(total, count);
   */
  divide,
  /**
   * Returns the hyperbolic tangent of `x`, with an absolute error of at most 2^-21.
   * @example const activation = fastMath.tanh(weightedSum);
   */
  tanh,
});
