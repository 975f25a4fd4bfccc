// JavaScript's roundings of a quotient and its remainder, in terms of the IR's truncating integer division.
import type { Builder } from './builder.js';
import { getExactLog2 } from './fold.js';
import { getIntegerConstant, isSigned, type Value } from './ir.js';

export type Rounding = 'floor' | 'ceil' | 'trunc';

/** Applies `rounding` to `a / b`, whose truncated result is `quotient`. */
export function emitRoundedQuotient(
  builder: Builder,
  a: Value,
  b: Value,
  quotient: Value,
  rounding: Rounding,
): Value {
  if (rounding === 'trunc' || (rounding === 'floor' && !isSigned(a.type))) return quotient;
  const power = rounding === 'floor' ? getExactLog2(getIntegerConstant(b)) : undefined;
  if (power !== undefined) return builder.emitShift('shr', a, power);
  const isInexact = builder.emitOpcode(
    'ne',
    builder.emitOpcode('sub', a, builder.emitOpcode('mul', quotient, b)),
    0,
  );
  const isNegative = builder.emitOpcode(
    'xor',
    builder.emitOpcode('lt', a, 0),
    builder.emitOpcode('lt', b, 0),
  );
  const needsAdjustment = builder.emitOpcode(
    'and',
    isInexact,
    rounding === 'floor' ? isNegative : builder.emitOpcode('not', isNegative),
  );
  return builder.emitSelect(
    needsAdjustment,
    builder.emitOpcode(rounding === 'floor' ? 'sub' : 'add', quotient, 1),
    quotient,
  );
}

/** Emits `a % b`, for a `b` that is not zero. */
export function emitRemainder(builder: Builder, a: Value, b: Value): Value {
  // PTX leaves the minimum integer modulo -1 unspecified. Modulo 1 gives the same result, 0.
  const divisor = isSigned(b.type) ? builder.emitSelect(builder.emitOpcode('ne', b, -1), b, 1) : b;
  return builder.emitOpcode('rem', a, divisor);
}
