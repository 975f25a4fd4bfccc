// Integer division and remainder.
import { INTEGER_LIMITS } from '../../../../abi/scalars.js';
import { emitRemainder, emitRoundedQuotient, type Rounding } from '../../../ir/integer-division.js';
import type { LoweringContext } from '../../context.js';
import type { AbstractValue, Scalar } from '../../values/abstract-values.js';
import { getArithmeticType } from '../../values/number-types.js';
import { emitCheck, type NamedValues } from '../checks.js';
import { convertValueExactly } from './conversions.js';

function convertDivisionOperands(
  context: LoweringContext,
  operands: readonly [AbstractValue, AbstractValue],
): [Scalar, Scalar, NamedValues] {
  const type = getArithmeticType(operands)!;
  const [a, b] = operands.map((operand) => convertValueExactly(context, operand, type));
  const values: NamedValues = [
    ['dividend', a],
    ['divisor', b],
  ];
  emitCheck(context, context.emitOpcode('ne', b.value, 0), 'overflow', 'Integer division by zero.', values);
  return [a, b, values];
}

/**
 * Divides the integer `operands` with `rounding`. If `wraps` is set, the minimum integer divided by -1 wraps and does
 * not fail.
 */
export function lowerRoundedDivision(
  context: LoweringContext,
  operands: readonly [AbstractValue, AbstractValue],
  rounding: Rounding,
  wraps: boolean,
): Scalar {
  const [dividend, divisor, values] = convertDivisionOperands(context, operands);
  const [a, b] = [dividend.value, divisor.value];
  let quotient = context.emitOpcode('div', a, b);
  if (dividend.type === 'i32' || dividend.type === 'i64') {
    const { min } = INTEGER_LIMITS[dividend.type];
    const fits = context.emitOpcode('or', context.emitOpcode('ne', a, min), context.emitOpcode('ne', b, -1));
    if (wraps) quotient = context.emitSelect(fits, quotient, a);
    else emitCheck(context, fits, 'overflow', `A quotient overflows ${dividend.type}.`, values);
  }
  const value = emitRoundedQuotient(context, a, b, quotient, rounding);
  return { kind: 'scalar', type: dividend.type, bits: dividend.bits, value };
}

export function lowerIntegerRemainder(
  context: LoweringContext,
  operands: readonly [AbstractValue, AbstractValue],
): Scalar {
  const [dividend, divisor] = convertDivisionOperands(context, operands);
  const value = emitRemainder(context, dividend.value, divisor.value);
  return { kind: 'scalar', type: dividend.type, bits: dividend.bits, value };
}
