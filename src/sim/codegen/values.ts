// The representations of a lane's value in generated code, and the casts between them.
import { toLiteralBits, decodeFloatBits } from '../../ptx/literals.js';
import type { Literal, Width } from '../../ptx/syntax.js';
import type { OperandType } from '../semantics/definition.js';

/**
 * Each string is a JavaScript local or a literal. `bits` is a boolean, a word, or a low and a high word. A move copies
 * `bits` if they are present, since a JavaScript number may not preserve the payload of a NaN.
 */
export type Value =
  | { readonly width: Width; readonly bits: readonly string[]; readonly float?: string }
  | { readonly width: Width; readonly bits?: undefined; readonly float: string };

/** Binds an expression to a local. The expression must have no side effect other than on the bit-cast buffer. */
export interface Definer {
  defineValue(expression: string): string;
}

export function getWidth(operandType: OperandType): Width {
  if (operandType === 'pred') return 1;
  return operandType === 'pair' || operandType.endsWith('64') ? 64 : 32;
}

export function isFloat(operandType: OperandType): boolean {
  return operandType === 'f32' || operandType === 'f64';
}

export function toValue(...bits: string[]): Value {
  return { width: bits.length === 2 ? 64 : 32, bits };
}

export function toLiteralValue(literal: Literal, width: Width): Value {
  if (width === 1) return { width, bits: [String(literal.bits !== 0n)] };
  const bits = toLiteralBits(literal, width);
  const words = width === 32 ? [bits] : [bits, bits >> 32n];
  const float = decodeFloatBits(bits, width);
  return {
    width,
    bits: words.map((word) => `(${BigInt.asIntN(32, word)})`),
    float: Object.is(float, -0) ? '(-0)' : `(${float})`,
  };
}

export function toBits(code: Definer, value: Value): readonly string[] {
  if (value.bits) return value.bits;
  if (value.width === 32) return [code.defineValue(`(asF32[0] = ${value.float}, asWords[0])`)];
  return [0, 1].map((half) => code.defineValue(`(asF64[0] = ${value.float}, asWords[${half}])`));
}

const VIEWS: Partial<Record<OperandType, string>> = {
  f32: 'asF32',
  f64: 'asF64',
  int64: 'asInt64',
  uint64: 'asUint64',
};

/** Returns `value` as `operandType`: one expression, or two for a `pair`. A 16-bit type gives the containing word. */
export function castValue(code: Definer, value: Value, operandType: OperandType): readonly string[] {
  if (isFloat(operandType) && value.float) return [value.float];
  const bits = toBits(code, value);
  const view = VIEWS[operandType];
  if (!view) return bits;
  const stores = bits.map((word, half) => `asWords[${half}] = ${word}`);
  return [code.defineValue(`(${stores.join(', ')}, ${view}[0])`)];
}
