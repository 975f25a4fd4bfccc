// Constant folding, with results that are bit-identical to the device's.
import { getScalarBytes, INTEGER_LIMITS, type IntegerType, type ScalarType } from '../../abi/scalars.js';
import { isInteger, isSigned, type Constant, type Opcode, type Value } from './ir.js';

export function wrapInteger(type: IntegerType, value: bigint): bigint {
  const bits = getScalarBytes(type) * 8;
  return isSigned(type) ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}

export function isRepresentable(type: IntegerType, value: bigint): boolean {
  return value >= INTEGER_LIMITS[type].min && value <= INTEGER_LIMITS[type].max;
}

export function getExactLog2(value: bigint | undefined): number | undefined {
  return value !== undefined && value > 0n && (value & (value - 1n)) === 0n
    ? value.toString(2).length - 1
    : undefined;
}

type Folds<T> = Partial<Record<Opcode, (a: T, b: T, type: IntegerType) => T | boolean | undefined>>;

const COMPARISONS = {
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
} satisfies Record<string, (a: Constant, b: Constant) => boolean>;

const INTEGER_FOLDS: Folds<bigint> = {
  ...COMPARISONS,
  ult: (a, b) => BigInt.asUintN(64, a) < BigInt.asUintN(64, b),
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  addNoOverflow: (a, b, type) => isRepresentable(type, a + b),
  subNoOverflow: (a, b, type) => isRepresentable(type, a - b),
  mulNoOverflow: (a, b, type) => isRepresentable(type, a * b),
  div: (a, b) => (b === 0n ? undefined : a / b),
  rem: (a, b) => (b === 0n ? undefined : a % b),
  abs: (a) => (a < 0n ? -a : a),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
  assumeBelow: (a) => a,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => ~a,
  shl: (a, b) => (b < 0n || b > 64n ? undefined : a << b),
  shr: (a, b) => (b < 0n ? undefined : a >> b),
};

const FLOAT_FOLDS: Folds<number> = {
  ...COMPARISONS,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  neg: (a) => -a,
  abs: Math.abs,
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
};

const BOOLEAN_FOLDS: Folds<boolean> = {
  and: (a, b) => a && b,
  or: (a, b) => a || b,
  xor: (a, b) => a !== b,
  not: (a) => !a,
};

function foldConversion(type: ScalarType, value: Constant): Constant | undefined {
  if (!isInteger(type)) return Number(value);
  if (typeof value === 'bigint') return value;
  const truncated = Math.trunc(Number(value));
  // The device saturates an out-of-range value. That case is left unfolded, since nothing relies on it.
  return Number.isFinite(truncated) && isRepresentable(type, BigInt(truncated))
    ? BigInt(truncated)
    : undefined;
}

/**
 * Returns `op` applied to `args` as a `type`, or undefined if an argument is not constant or the case is not folded.
 */
export function foldConstants(op: Opcode, type: ScalarType, args: readonly Value[]): Constant | undefined {
  for (const arg of args) if (arg.constant === undefined) return undefined;
  const [a, b, c] = args.map((arg) => arg.constant!);
  const operandType = args[0].type as IntegerType;
  let result: Constant | undefined;
  if (op === 'select') result = a ? b : c;
  else if (op === 'convert') result = foldConversion(type, a);
  else if (typeof a === 'bigint') result = INTEGER_FOLDS[op]?.(a, b as bigint, operandType);
  else if (typeof a === 'number') result = FLOAT_FOLDS[op]?.(a, b as number, operandType);
  else result = BOOLEAN_FOLDS[op]?.(a, b as boolean, operandType);
  if (typeof result === 'bigint') return wrapInteger(type as IntegerType, result);
  return typeof result === 'number' && type === 'f32' ? Math.fround(result) : result;
}
