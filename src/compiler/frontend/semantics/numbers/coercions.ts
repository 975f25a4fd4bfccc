// JavaScript's abstract conversions: ToInt32, ToNumber, ToBigInt and ToBoolean.
import { wrapInteger } from '../../../ir/fold.js';
import { createConstantValue, FALSE, isFloat, TRUE, type Value } from '../../../ir/ir.js';
import type { LoweringContext } from '../../context.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  type AbstractValue,
  type Scalar,
} from '../../values/abstract-values.js';
import { isBigint } from '../../values/number-types.js';
import { convertValueExactly } from './conversions.js';
import { lowerRoundedDivision } from './division.js';
import { requireType, toScalar } from './scalars.js';

/** JavaScript's ToInt32: truncates `operand`, then wraps it. NaN and the infinities give 0. */
export function toInt32(context: LoweringContext, operand: AbstractValue): Value {
  requireType(context, operand, 'number');
  if (operand.kind === 'constant') return createConstantValue('i32', BigInt((operand.value as number) | 0));
  const { value, quotient } = operand as Scalar;
  if (quotient)
    return context.emitConvert('i32', lowerRoundedDivision(context, quotient, 'trunc', true).value);
  if (!isFloat(value.type)) return context.emitConvert('i32', value);
  const result = context.hints.recordIdiom(context, 'toInt32', [value], () => wrapFloat(context, value));
  return value.type === 'f64' ? context.markIntegerUse(result) : result;
}

function wrapFloat(context: LoweringContext, value: Value): Value {
  // The low 32 bits of an f32 of 2^63 or more are zero, but those of an f64 may not be.
  let low = value;
  if (value.type === 'f64') {
    const high = context.emitOpcode('trunc', context.emitOpcode('mul', value, 2 ** -32));
    low = context.emitOpcode('fma', high, -(2 ** 32), value);
  }
  const isSmall = context.emitOpcode('lt', context.emitOpcode('abs', low), 2 ** 63);
  return context.emitSelect(isSmall, context.emitConvert('i32', context.emitConvert('i64', low)), 0);
}

/** Returns the low 64 bits of the bigint `operand`, as `type`. */
export function toBits64(context: LoweringContext, operand: AbstractValue, type: 'i64' | 'u64'): Value {
  requireType(context, operand, 'bigint');
  if (operand.kind === 'constant')
    return createConstantValue(type, wrapInteger(type, operand.value as bigint));
  return context.emitConvert(type, (operand as Scalar).value);
}

/** Lowers `Number(operand)`. */
export function toNumber(context: LoweringContext, operand: AbstractValue): AbstractValue {
  const { type, value } = toScalar(context, operand);
  if (operand.kind === 'constant') return { kind: 'constant', value: Number(operand.value) };
  if (type === 'bool') return createScalar(context.emitSelect(value, createConstantValue('i32', 1n), 0));
  return isBigint(type) ? createScalar(context.emitConvert('f64', value)) : operand;
}

export function toBigint(context: LoweringContext, operand: AbstractValue): AbstractValue {
  if (getTypeofName(operand) === 'bigint') return operand;
  if (operand.kind === 'constant' && Number.isInteger(operand.value))
    return createConstant(BigInt(operand.value as number));
  const number = toScalar(context, toNumber(context, operand));
  return convertValueExactly(context, number, number.type === 'u32' ? 'u64' : 'i64');
}

export function isTruthy(context: LoweringContext, operand: AbstractValue): Value {
  if (operand.kind === 'constant') return operand.value ? TRUE : FALSE;
  if (operand.kind === 'optional') {
    const truth = isTruthy(context, operand.present);
    return truth === TRUE ? operand.isPresent : context.emitOpcode('and', operand.isPresent, truth);
  }
  if (operand.kind === 'choice')
    return context.emitOpcode('not', context.tags.isOption(operand, createConstant('')));
  if (operand.kind === 'text') toScalar(context, operand);
  if (operand.kind !== 'scalar') return TRUE;
  const { value } = operand;
  if (value.type === 'bool') return value;
  return isFloat(value.type)
    ? context.emitOpcode('lt', 0, context.emitOpcode('abs', value))
    : context.emitOpcode('ne', value, 0);
}
