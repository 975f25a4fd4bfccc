// The `Math` functions on floats, and the `%` operator.
import { sqrt } from './arithmetic.js';
import { exp, expm1 } from './exponential.js';
import { acosh, asinh, atanh, cosh, sinh, tanh } from './hyperbolic.js';
import { acos, asin, atan, atan2 } from './inverse-trigonometric.js';
import { log, log10, log1p, log2 } from './logarithm.js';
import { pow } from './power.js';
import { cbrt, hypot } from './roots.js';
import { cos, sin, tan } from './trigonometric.js';

export { raiseToConstantPower } from './power.js';
export { computeRemainder } from './remainder.js';

export const floatMath = Object.freeze({
  acos,
  acosh,
  asin,
  asinh,
  atan,
  atan2,
  atanh,
  cbrt,
  cos,
  cosh,
  exp,
  expm1,
  hypot,
  log,
  log10,
  log1p,
  log2,
  pow,
  sin,
  sinh,
  sqrt,
  tan,
  tanh,
});
