// The `%` operator on floats. Its result is exact.
import { fma } from '../intrinsics/bits.js';
import { decomposeFloat, getExponent, getFormat, scaleByPowerOfTwo, applySign } from './format.js';

/**
 * Returns `dividend % divisor` if the integer part of the quotient is representable as a float. Rounding can only make
 * that quotient too large by one, which the last step corrects.
 */
function computePartialRemainder(dividend: number, divisor: number): number {
  const residual = fma(-Math.trunc(dividend / divisor), divisor, dividend);
  return residual < 0 ? residual + divisor : residual;
}

export function computeRemainder(x: number, y: number): number {
  'use gpu';
  let residual = Math.abs(x);
  const divisor = Math.abs(y);
  if (residual < divisor) return x;
  const { precision } = getFormat(x);
  const singleStepLimit = divisor * 2 ** (precision - 1);
  if (residual >= singleStepLimit) {
    if (residual === Infinity || divisor === 0) return NaN;
    // Long division: each iteration subtracts a multiple of the divisor that cancels almost a full significand.
    const { mantissa } = decomposeFloat(divisor);
    do
      residual = computePartialRemainder(
        residual,
        scaleByPowerOfTwo(mantissa, getExponent(residual) - (precision - 3)),
      );
    while (residual >= singleStepLimit);
  }
  return applySign(x, computePartialRemainder(residual, divisor));
}
