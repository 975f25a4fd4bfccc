// Value-preserving conversions between scalar types.
import { INTEGER_LIMITS, type IntegerType } from '../../../../abi/scalars.js';
import { isInteger, TRUE, type Value } from '../../../ir/ir.js';
import type { LoweringContext } from '../../context.js';
import type { AbstractValue, NumberType, Scalar } from '../../values/abstract-values.js';
import { canRepresent } from '../../values/number-types.js';
import { emitCheck } from '../checks.js';
import { createConstantScalar, createTypedScalar, getStorageType, toScalar } from './scalars.js';

/**
 * Converts `operand` to `type`. A float type rounds, and an integer type that cannot represent it fails as
 * `overflow`.
 */
export function convertValueExactly(
  context: LoweringContext,
  operand: AbstractValue,
  type: NumberType,
): Scalar {
  const target = getStorageType(type);
  if (
    operand.kind === 'constant' &&
    (canRepresent(type, operand.value) || (type === 'f32' && canRepresent('f64', operand.value)))
  )
    return createConstantScalar(operand, type);
  const source = toScalar(context, operand);
  if (source.type === type) return source;
  if (isInteger(target)) {
    const fits = isRepresentable(context, source.value, target);
    const fix = isInteger(source.value.type)
      ? ''
      : ' If it is a fraction, round it with Math.floor or Math.ceil.';
    emitCheck(
      context,
      fits,
      'overflow',
      `A value is not ${type === 'u32' || type === 'u64' ? 'a' : 'an'} ${target}.${fix}`,
      [['value', source]],
    );
  }
  return createTypedScalar(type, context.emitConvert(target, source.value), source);
}

/** Emits the test of whether `value` is an integer within the limits of `type`. */
function isRepresentable(context: LoweringContext, value: Value, type: IntegerType): Value {
  const { min, max } = INTEGER_LIMITS[type];
  if (isInteger(value.type)) {
    const own = INTEGER_LIMITS[value.type];
    const notLow = own.min < min ? context.emitOpcode('le', min, value) : TRUE;
    const notHigh = own.max > max ? context.emitOpcode('le', value, max) : TRUE;
    return notLow === TRUE ? notHigh : notHigh === TRUE ? notLow : context.emitOpcode('and', notLow, notHigh);
  }
  const inRange = context.emitOpcode(
    'and',
    context.emitOpcode('le', min, value),
    context.emitOpcode('lt', value, max + 1n),
  );
  return context.emitOpcode(
    'and',
    inRange,
    context.emitOpcode('eq', context.emitOpcode('trunc', value), value),
  );
}
