// Chooses the type in which a mix of numeric operands is computed.
import { isRepresentable } from '../../ir/fold.js';
import { getTypeofName, type AbstractValue, type NumberType } from './abstract-values.js';

/** The maximum magnitude, in bits, of a `wide` value at a join: enough for any `i32` or `u32`. */
export const WIDE_BITS = 33;

export function isIntegerNumberType(type: NumberType): boolean {
  return type === 'i32' || type === 'u32' || type === 'wide';
}

export function isBigint(type: NumberType): type is 'i64' | 'u64' {
  return type === 'i64' || type === 'u64';
}

export function isSafeInteger(value: unknown): value is number {
  return Number.isSafeInteger(value) && !Object.is(value, -0);
}

/** Whether `type` represents the constant `value` exactly. */
export function canRepresent(type: NumberType, value: unknown): boolean {
  if (type === 'bool') return typeof value === 'boolean';
  if (isBigint(type)) return typeof value === 'bigint' && isRepresentable(type, value);
  if (typeof value !== 'number') return false;
  if (type === 'f64') return true;
  if (type === 'f32') return Object.is(Math.fround(value), value);
  return isSafeInteger(value) && (type === 'wide' || isRepresentable(type, BigInt(value)));
}

const LITERAL_TYPES: readonly NumberType[] = ['i32', 'u32', 'wide', 'f64', 'i64', 'u64', 'bool'];

/** Returns the type of the scalar `operand`, or the default type of a constant. */
export function getOwnType(operand: AbstractValue): NumberType | undefined {
  if (operand.kind === 'scalar') return operand.type;
  return operand.kind === 'constant'
    ? LITERAL_TYPES.find((type) => canRepresent(type, operand.value))
    : undefined;
}

/** Returns a bound `bits` such that the magnitude of the integer `operand` is at most `2 ** bits`. */
export function getMagnitudeBits(operand: AbstractValue): number {
  if (operand.kind === 'scalar') return operand.bits ?? (operand.type === 'i32' ? 31 : 32);
  const magnitude = Math.abs((operand as { value: number }).value);
  return magnitude <= 1 ? 0 : (magnitude - 1).toString(2).length;
}

export function joinNumberTypes(a: NumberType, b: NumberType): NumberType {
  if (a === b) return a;
  if (isBigint(a)) return 'u64';
  return isIntegerNumberType(a) && isIntegerNumberType(b) ? 'wide' : 'f64';
}

/**
 * Returns the common type of `operands`, no narrower than `lowerBound`. A constant takes the type of the others where
 * `canAdapt` allows it. Returns undefined unless all are scalars or constants of one `typeof`.
 */
export function getCommonType(
  operands: readonly AbstractValue[],
  canAdapt: (type: NumberType, literal: unknown) => boolean,
  lowerBound?: NumberType,
): NumberType | undefined {
  const types = operands.map(getOwnType);
  if (
    types.includes(undefined) ||
    operands.some((operand) => getTypeofName(operand) !== getTypeofName(operands[0]))
  )
    return undefined;
  let common = lowerBound;
  for (const operand of operands)
    if (operand.kind === 'scalar') common = joinNumberTypes(common ?? operand.type, operand.type);
  const literals = operands.filter((operand) => operand.kind === 'constant');
  common ??= LITERAL_TYPES.find((type) => literals.every(({ value }) => canRepresent(type, value)));
  for (const literal of literals) {
    if (common && canAdapt(common, literal.value)) continue;
    const own = getOwnType(literal)!;
    common = joinNumberTypes(common ?? own, own);
  }
  return common;
}

const MIN_NORMAL_F32 = 2 ** -126;

/** Whether rounding `constant` to `f32` keeps 24 significant bits: it neither overflows nor underflows. */
function isInF32Range(constant: number): boolean {
  if (constant === 0 || !Number.isFinite(constant)) return true;
  const magnitude = Math.abs(Math.fround(constant));
  return magnitude >= MIN_NORMAL_F32 && magnitude < Infinity;
}

/**
 * Returns the type of arithmetic on `operands`. A constant in its normal range is rounded to `f32`, but none is
 * rounded to an integer.
 */
export function getArithmeticType(operands: readonly AbstractValue[]): NumberType | undefined {
  return getCommonType(operands, (type, literal) =>
    type === 'f32' ? isInF32Range(literal as number) : canRepresent(type, literal),
  );
}

/**
 * Returns the type that `operands` have at a join. In a loop, a binding that starts from a constant accumulates
 * floats in `f64`.
 */
export function getJoinedType(
  operands: readonly AbstractValue[],
  isLoop: boolean,
  lowerBound?: NumberType,
): NumberType | undefined {
  if (
    lowerBound &&
    getTypeofName({ kind: 'scalar', type: lowerBound } as AbstractValue) !== getTypeofName(operands[0])
  )
    return undefined;
  const type = getCommonType(operands, canRepresent, lowerBound);
  if (type === 'f32' && isLoop && operands[0].kind === 'constant') return 'f64';
  return type === 'wide' && operands.some((operand) => getMagnitudeBits(operand) > WIDE_BITS) ? 'f64' : type;
}
