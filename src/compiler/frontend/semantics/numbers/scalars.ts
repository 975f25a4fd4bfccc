// Turns operands into scalars, and rejects those of the wrong type.
import type { ScalarType } from '../../../../abi/scalars.js';
import { createConstantValue, isInteger, type Value } from '../../../ir/ir.js';
import type { LoweringContext } from '../../context.js';
import {
  createScalar,
  getConstantValue,
  getTypeofName,
  type AbstractValue,
  type NumberType,
  type Scalar,
} from '../../values/abstract-values.js';
import { getMagnitudeBits, getOwnType } from '../../values/number-types.js';
import { createTypeError } from '../type-errors.js';

export function createTypedScalar(type: NumberType, value: Value, source: AbstractValue): Scalar {
  return type === 'wide'
    ? { kind: 'scalar', type, value, bits: getMagnitudeBits(source) }
    : createScalar(value);
}

export function getStorageType(type: NumberType): ScalarType {
  return type === 'wide' ? 'i64' : type;
}

/** Converts `constant` to `type`, which must represent it exactly unless it is `f32`. */
export function createConstantScalar(constant: AbstractValue, type: NumberType): Scalar {
  const storageType = getStorageType(type);
  const literal = getConstantValue<number>(constant);
  const value = isInteger(storageType) ? BigInt(literal) : type === 'f32' ? Math.fround(literal) : literal;
  return createTypedScalar(type, createConstantValue(storageType, value), constant);
}

export function toScalar(context: LoweringContext, operand: AbstractValue): Scalar {
  if (operand.kind === 'scalar') return operand;
  const type = getOwnType(operand);
  if (type) return createConstantScalar(operand, type);
  if (getTypeofName(operand) === 'bigint') {
    throw context.createError('This bigint does not fit in 64 bits.', 'Kernels have i64 and u64 only.');
  }
  throw createTypeError(context, 'A number', operand);
}

/** Returns `operand`, or throws if its `typeof` is not `expected`. */
export function requireType(
  context: LoweringContext,
  operand: AbstractValue,
  expected: 'number' | 'bigint' | 'boolean',
): AbstractValue {
  if (getTypeofName(operand) === expected) return operand;
  if (expected === 'number') toScalar(context, operand);
  const conversion = expected === 'bigint' ? 'BigInt' : expected === 'number' ? 'Number' : 'Boolean';
  const isConvertible = ['number', 'bigint', 'boolean'].includes(getTypeofName(operand));
  throw createTypeError(
    context,
    `A ${expected}`,
    operand,
    isConvertible ? `Convert it with ${conversion}(...).` : undefined,
  );
}

/** Discards the factors of `operand`. Products fuse within one expression only, so that results are predictable. */
export function preventFusion(operand: AbstractValue): AbstractValue {
  return operand.kind === 'scalar' && operand.product ? createScalar(operand.value) : operand;
}
