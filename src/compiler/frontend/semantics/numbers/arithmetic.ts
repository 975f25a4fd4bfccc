// The arithmetic and bitwise operators.
import { getIntegerConstant, isFloat, type Arithmetic, type Value } from '../../../ir/ir.js';
import type { LoweringContext } from '../../context.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  type AbstractValue,
  type NumberType,
  type Scalar,
} from '../../values/abstract-values.js';
import {
  getArithmeticType,
  getMagnitudeBits,
  getOwnType,
  isBigint,
  isIntegerNumberType,
} from '../../values/number-types.js';
import type { WrappingMode } from '../../values/use-context.js';
import { emitCheck, type NamedValues } from '../checks.js';
import { concatenateText, toTextPart } from '../text.js';
import { toBits64, toInt32, toNumber } from './coercions.js';
import { convertValueExactly } from './conversions.js';
import { lowerRoundedDivision, lowerIntegerRemainder } from './division.js';
import { callFloatIdiom, callPreludeMath } from './float-math.js';
import { preventFusion, requireType, toScalar } from './scalars.js';

/** An `f64` represents every integer of up to this many bits exactly. */
const EXACT_BITS = 53;

const HOST_OPERATORS = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '**': (a, b) => a ** b,
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
  '<<': (a, b) => a << b,
  '>>': (a, b) => a >> b,
  '>>>': (a, b) => a >>> b,
} satisfies Record<string, (a: number, b: number) => number>;

export type ArithmeticOperator = keyof typeof HOST_OPERATORS;

const SUMS_AND_PRODUCTS = { '+': 'add', '-': 'sub', '*': 'mul' } as const;
const BITWISE = { '&': 'and', '|': 'or', '^': 'xor' } as const;

const OVERFLOW_FIXES: Partial<Record<NumberType, string>> = {
  i32: 'Widen an operand with f64(), or write (...) | 0 if it should wrap.',
  u32: 'Widen an operand with f64(), or write (...) >>> 0 if it should wrap.',
  i64: 'Wrap it with BigInt.asIntN(64, ...).',
  u64: 'Wrap it with BigInt.asUintN(64, ...).',
};

/** The source text of an operation and its operands, for an overflow error. */
export interface Spelling {
  readonly expression: string;
  readonly left: string;
  readonly right: string;
}

export interface BinaryOperation {
  readonly operator: ArithmeticOperator;
  readonly left: AbstractValue;
  readonly right: AbstractValue;
  readonly wrapping: WrappingMode;
  readonly getSpelling: () => Spelling;
}

export function isArithmetic(operator: string): operator is ArithmeticOperator {
  return Object.hasOwn(HOST_OPERATORS, operator);
}

export function lowerArithmetic(context: LoweringContext, operation: BinaryOperation): AbstractValue {
  const { operator, left, right } = operation;
  if (operator === '+' && (getTypeofName(left) === 'string' || getTypeofName(right) === 'string')) {
    return concatenateText([left, right].map((part) => toTextPart(context, part)));
  }
  const family = getTypeofName(left) === 'bigint' && operator !== '>>>' ? 'bigint' : 'number';
  requireType(context, left, family);
  requireType(context, right, family);
  if (left.kind === 'constant' && right.kind === 'constant') {
    try {
      return createConstant(HOST_OPERATORS[operator](left.value as number, right.value as number));
    } catch {
      // The operation throws, as a bigint division by zero does. It is lowered, so that it fails only if it is reached.
    }
  }
  if (operator === '**') return lowerPower(context, operation);
  return family === 'bigint'
    ? lowerBigintOperation(context, operation)
    : lowerNumberOperation(context, operation);
}

function lowerNumberOperation(context: LoweringContext, operation: BinaryOperation): AbstractValue {
  const { operator, left, right } = operation;
  if (operator === '&' || operator === '|' || operator === '^') {
    return createScalar(
      context.emitOpcode(BITWISE[operator], toInt32(context, left), toInt32(context, right)),
    );
  }
  if (operator === '<<' || operator === '>>' || operator === '>>>') {
    const bits = context.emitConvert(operator === '>>>' ? 'u32' : 'i32', toInt32(context, left));
    const count = context.emitOpcode('and', toInt32(context, right), 31);
    const shifted = context.emitShift(operator === '<<' ? 'shl' : 'shr', bits, count);
    // `(low + high) >>> 1` fits an i32, and as a u32 it would overflow in `middle - 1`.
    const isSigned = (getIntegerConstant(count) ?? 0n) > 0n && getOwnType(left) !== 'u32';
    return createScalar(isSigned ? context.emitConvert('i32', shifted) : shifted);
  }
  const type = getArithmeticType([left, right])!;
  const convertOperands = (as: NumberType): Scalar[] =>
    [left, right].map((operand) => convertValueExactly(context, operand, as));
  if (operator === '/') {
    const [a, b] = convertOperands(isIntegerNumberType(type) ? 'f64' : type);
    return {
      ...createScalar(context.emitOpcode('div', a.value, b.value)),
      quotient: isIntegerNumberType(type) ? [left, right] : undefined,
    };
  }
  if (operator === '%') {
    if (isIntegerNumberType(type)) return lowerIntegerRemainder(context, [left, right]);
    const remainder = callFloatIdiom(
      context,
      'rem',
      context.options.prelude.computeRemainder,
      convertOperands(type),
    );
    if (type === 'f64') context.markIntegerUse(remainder.value);
    return remainder;
  }
  const op = SUMS_AND_PRODUCTS[operator as '+'] as Arithmetic;
  if (!isIntegerNumberType(type)) return lowerFloatOperation(context, op, convertOperands(type));
  if (type !== 'wide' && !operation.wrapping.numbers)
    return emitCheckedOperation(context, op, convertOperands(type), operation);
  const [leftBits, rightBits] = [left, right].map(getMagnitudeBits);
  const bits = op === 'mul' ? leftBits + rightBits : Math.max(leftBits, rightBits) + 1;
  if (bits > EXACT_BITS) return lowerFloatOperation(context, op, convertOperands('f64'));
  const [a, b] = convertOperands('wide');
  return { kind: 'scalar', type: 'wide', bits, value: context.emitNoWrap(op, a.value, b.value) };
}

function lowerFloatOperation(context: LoweringContext, op: Arithmetic, [a, b]: Scalar[]): Scalar {
  const applySign = (value: Value): Value => (op === 'sub' ? context.emitOpcode('neg', value) : value);
  if (op !== 'mul' && b.product)
    return createScalar(context.emitOpcode('fma', applySign(b.product[0]), b.product[1], a.value));
  if (op !== 'mul' && a.product)
    return createScalar(context.emitOpcode('fma', ...a.product, applySign(b.value)));
  const result = createScalar(context.emitOpcode(op, a.value, b.value));
  return op === 'mul' && a.type === 'f32' ? { ...result, product: [a.value, b.value] } : result;
}

function checkOverflow(
  context: LoweringContext,
  fits: Value,
  type: NumberType,
  operation: BinaryOperation,
): void {
  if (!context.options.checks) return;
  const { expression, left, right } = operation.getSpelling();
  const values: NamedValues = [
    [left, operation.left],
    [right, operation.right],
  ];
  const message = context.callStack.isInLibrary
    ? `A result overflows ${type}.`
    : `${expression} overflows ${type}. ${OVERFLOW_FIXES[type]}`;
  const named = values.filter(([label, operand]) => operand.kind !== 'constant' || !/^[-\d]|^$/.test(label));
  emitCheck(context, fits, 'overflow', message, named);
}

function emitCheckedOperation(
  context: LoweringContext,
  op: Arithmetic,
  [a, b]: Scalar[],
  operation: BinaryOperation,
): Scalar {
  checkOverflow(context, context.emitOpcode(`${op}NoOverflow`, a.value, b.value), a.type, operation);
  return createScalar(context.emitNoWrap(op, a.value, b.value));
}

/**
 * Returns the type of an operation on the bigint `operands`. A constant beyond 64 bits has no type, but it can still
 * wrap.
 */
function getBigintType(operands: readonly AbstractValue[]): 'i64' | 'u64' {
  return getArithmeticType(operands) === 'i64' ? 'i64' : 'u64';
}

function lowerBigintOperation(context: LoweringContext, operation: BinaryOperation): AbstractValue {
  const { operator, left, right, wrapping } = operation;
  if (operator === '<<' || operator === '>>') return shiftBigint(context, operation);
  const op = { ...SUMS_AND_PRODUCTS, ...BITWISE }[operator as '+' | '&'] as Arithmetic | 'and' | undefined;
  const type = getBigintType([left, right]);
  const emitWrapping = (): AbstractValue =>
    createScalar(context.emitOpcode(op!, toBits64(context, left, type), toBits64(context, right, type)));
  if (op && wrapping.bigints) return emitWrapping();
  for (const operand of [left, right]) toScalar(context, operand);
  if (operator === '/') return lowerRoundedDivision(context, [left, right], 'trunc', false);
  if (operator === '%') return lowerIntegerRemainder(context, [left, right]);
  // A non-negative mask makes the result a u64, whatever the sign of the other operand.
  if (op === 'and') return emitWrapping();
  const operands = [left, right].map((operand) => convertValueExactly(context, operand, type));
  if (operator === '|' || operator === '^')
    return createScalar(context.emitOpcode(op!, operands[0].value, operands[1].value));
  return emitCheckedOperation(context, op!, operands, operation);
}

function shiftBigint(context: LoweringContext, operation: BinaryOperation): AbstractValue {
  const { operator, left, right, wrapping } = operation;
  const wide = convertValueExactly(context, right, 'u64').value;
  // PTX defines a shift count of 64, but ptxas 13.0 can treat a constant 64 as 0.
  const count = context.emitConvert('i32', context.emitOpcode('min', wide, 63));
  const emitSaturatingShift = (op: 'shl' | 'shr', bits: Value): Value => {
    const shifted = context.emitShift(op, bits, count);
    const keepsSign = op === 'shr' && bits.type === 'i64';
    return keepsSign ? shifted : context.emitSelect(context.emitOpcode('le', wide, 63), shifted, 0);
  };
  if (operator === '>>') return createScalar(emitSaturatingShift('shr', toScalar(context, left).value));
  if (wrapping.bigints)
    return createScalar(emitSaturatingShift('shl', toBits64(context, left, getBigintType([left]))));
  // `1n << n` is a mask, which needs the top bit.
  const isMask = left.kind === 'constant' && (left.value as bigint) >= 0n;
  const { type, value } = isMask ? convertValueExactly(context, left, 'u64') : toScalar(context, left);
  const shifted = emitSaturatingShift('shl', value);
  checkOverflow(
    context,
    context.emitOpcode('eq', emitSaturatingShift('shr', shifted), value),
    type,
    operation,
  );
  return createScalar(shifted);
}

export function lowerUnaryArithmetic(
  context: LoweringContext,
  operator: '+' | '-' | '~',
  operand: AbstractValue,
  wrapping: WrappingMode,
  getSpelling: () => Spelling,
): AbstractValue {
  if (operator === '+') return toNumber(context, operand);
  if (
    operand.kind === 'constant' &&
    (typeof operand.value === 'number' || typeof operand.value === 'bigint')
  ) {
    return createConstant(operator === '-' ? -operand.value : ~operand.value);
  }
  const { type, value, product } = toScalar(context, operand);
  if (!isBigint(type)) requireType(context, operand, 'number');
  if (operator === '~' && !isBigint(type))
    return createScalar(context.emitOpcode('not', toInt32(context, operand)));
  if (isFloat(value.type)) {
    return {
      ...createScalar(context.emitOpcode('neg', value)),
      product: product && [context.emitOpcode('neg', product[0]), product[1]],
    };
  }
  // The result is negative, so an unsigned operand is converted to a signed type first.
  const signedType = type === 'u32' ? 'wide' : type === 'u64' && !wrapping.bigints ? 'i64' : type;
  const signed = convertValueExactly(context, operand, signedType);
  if (operator === '~') return createScalar(context.emitOpcode('not', signed.value));
  const left = createConstant(isBigint(type) ? 0n : 0);
  return lowerArithmetic(context, { operator, left, right: signed, wrapping, getSpelling });
}

function lowerPower(context: LoweringContext, operation: BinaryOperation): AbstractValue {
  const { left, right } = operation;
  if (right.kind === 'constant' && Number(right.value) === 2) {
    const { left: base, ...rest } = operation.getSpelling();
    const getSpelling = (): Spelling => ({ ...rest, left: base || 'value', right: base || 'value' });
    return lowerArithmetic(context, { operator: '*', left, right: left, wrapping: {}, getSpelling });
  }
  if (getTypeofName(left) === 'bigint') {
    throw context.createError(
      'A kernel can only square a bigint.',
      'Multiply in a loop, or write 1n << n for a power of two.',
    );
  }
  toScalar(context, left);
  if (right.kind !== 'constant') return callPreludeMath(context, 'pow', [left, right]);
  const base = preventFusion(
    convertValueExactly(context, left, getArithmeticType([left, right]) === 'f32' ? 'f32' : 'f64'),
  );
  return context.callHostFunction(context.options.prelude.raiseToConstantPower, [base, right]);
}
