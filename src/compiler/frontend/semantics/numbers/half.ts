// Conversions between numbers and the bits of half-precision floats.
import type { Value } from '../../../ir/ir.js';
import type { LoweringContext } from '../../context.js';
import type { AbstractValue } from '../../values/abstract-values.js';
import { getOwnType } from '../../values/number-types.js';
import { convertValueExactly } from './conversions.js';

/** Rounds the number `operand` to f16, once, and returns its bits as an `i32`. */
export function encodeHalf(context: LoweringContext, operand: AbstractValue): Value {
  // An integer that `f32` cannot represent overflows f16 whether or not it is rounded first.
  const { value } = convertValueExactly(context, operand, getOwnType(operand) === 'f64' ? 'f64' : 'f32');
  return context.emitOperation('encodeHalf', 'i32', [value], false);
}

/** Returns the f16 in the low 16 bits of the `i32` `bits`, as an `f32`. */
export function decodeHalf(context: LoweringContext, bits: Value): Value {
  return context.emitOperation('decodeHalf', 'f32', [bits], false);
}
