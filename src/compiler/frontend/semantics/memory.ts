// Loads, stores and bounds checks on typed arrays.
import { ARRAY_TYPES, getElementBytes, type ArrayType } from '../../../abi/scalars.js';
import { createConstantValue, createValue, isFloat, type Interval, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  createScalar,
  isUndefined,
  UNDEFINED,
  type AbstractValue,
  type ArrayValue,
  type Scalar,
} from '../values/abstract-values.js';
import { isBigint, isIntegerNumberType } from '../values/number-types.js';
import { emitCheck } from './checks.js';
import { toBits64, toInt32 } from './numbers/coercions.js';
import { convertValueExactly } from './numbers/conversions.js';
import { decodeHalf, encodeHalf } from './numbers/half.js';
import { requireType, toScalar } from './numbers/scalars.js';

const NARROW_ELEMENTS: Partial<Record<string, Interval>> = {
  s8: { min: -128n, max: 127n },
  u8: { min: 0n, max: 255n },
  s16: { min: -32768n, max: 32767n },
  u16: { min: 0n, max: 65535n },
};

/** The source text of an array and its index, for a bounds error. */
export interface AccessLabels {
  readonly array: string;
  readonly index: string;
}

export function describeLibraryAccess(array: AbstractValue): AccessLabels {
  return { array: (array.kind === 'array' && array.name) || 'array', index: 'index' };
}

/** Fails the thread unless `index` is an integer in `[0, length)`, and returns it as an `i32`. */
export function checkIndex(
  context: LoweringContext,
  index: AbstractValue,
  length: Value,
  access: AccessLabels,
): Value {
  const source = toScalar(context, requireType(context, index, 'number'));
  const narrowed = context.emitConvert('i32', source.value);
  let inBounds =
    source.type === 'wide'
      ? context.emitOpcode('ult', source.value, context.emitConvert('i64', length))
      : context.emitOpcode('ult', narrowed, length);
  if (isFloat(source.value.type)) {
    const isIntegerIndex = context.emitOpcode(
      'eq',
      context.emitConvert(source.value.type, narrowed),
      source.value,
    );
    inBounds = context.emitOpcode('and', isIntegerIndex, inBounds);
    context.hints.indexTests.set(inBounds, { index: source.value, length });
  }
  const problem = isFloat(source.value.type) ? 'is not an integer, or is outside' : 'is outside';
  emitCheck(context, inBounds, 'bounds', `An index ${problem} ${access.array}.`, [
    [access.index, source],
    [`${access.array}.length`, createScalar(length)],
  ]);
  return narrowed;
}

export function emitElementAddress(context: LoweringContext, array: ArrayValue, index: Value): Value {
  return context.emitOpcode(
    'elementAddress',
    array.base,
    index,
    array.length,
    createConstantValue('i32', BigInt(getElementBytes(array.element))),
  );
}

export function emitCheckedAddress(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  access: AccessLabels,
): Value {
  return emitElementAddress(context, array, checkIndex(context, index, array.length, access));
}

/** Returns the element type that loads and stores of `array` have in the IR, where an f16 is only its bits. */
export function getStoredElement({ element }: ArrayValue): ArrayType {
  return element === 'Float16Array' ? 'Uint16Array' : element;
}

/** Returns the element of `array` that a load gave as `loaded`. */
export function fromElement(context: LoweringContext, array: ArrayValue, loaded: Value): Scalar {
  return createScalar(array.element === 'Float16Array' ? decodeHalf(context, loaded) : loaded);
}

export function loadElement(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  access: AccessLabels,
): Scalar {
  const [space, element] = [array.space, getStoredElement(array)];
  const args = [emitCheckedAddress(context, array, index, access)];
  const result = createValue(ARRAY_TYPES[element].scalar, NARROW_ELEMENTS[ARRAY_TYPES[element].ptx]);
  context.body.push({ kind: 'load', result, space, element, args, location: context.location });
  return fromElement(context, array, result);
}

export function assertWritable(context: LoweringContext, array: ArrayValue): void {
  if (!array.readonly) return;
  throw context.createError(
    'A kernel cannot write to an array that it captures.',
    'Pass the array as an argument.',
  );
}

export function storeElement(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  operand: AbstractValue,
  access: AccessLabels,
): void {
  assertWritable(context, array);
  const [space, element] = [array.space, getStoredElement(array)];
  const value = toElement(context, array.element, operand);
  const args = [emitCheckedAddress(context, array, index, access), value];
  context.body.push({ kind: 'store', space, element, args, location: context.location });
}

/** Converts `operand` as a store into an array of type `element` does. */
export function toElement(context: LoweringContext, element: ArrayType, operand: AbstractValue): Value {
  const type = ARRAY_TYPES[element].scalar;
  if (isBigint(type)) return toBits64(context, operand, type);
  requireType(context, operand, 'number');
  if (element === 'Float16Array') return encodeHalf(context, operand);
  if (isFloat(type)) return convertValueExactly(context, operand, type).value;
  if (element !== 'Uint8ClampedArray') return context.emitConvert(type, toInt32(context, operand));
  const { value } = toScalar(context, operand);
  const clamped = context.emitSelect(
    context.emitOpcode('lt', 0, value),
    context.emitOpcode('min', value, 255),
    0,
  );
  return context.emitConvert(
    'i32',
    isFloat(value.type) ? context.emitOpcode('roundToEven', clamped) : clamped,
  );
}

/** Returns what a load from `array` would give after a store of `operand`. */
export function convertToElement(
  context: LoweringContext,
  array: ArrayValue,
  operand: AbstractValue,
): Scalar {
  const stored = toElement(context, array.element, operand);
  const interval = NARROW_ELEMENTS[ARRAY_TYPES[array.element].ptx];
  if (!interval || array.element === 'Float16Array') return fromElement(context, array, stored);
  const { min, max } = interval;
  const unusedBits = 32 - getElementBytes(array.element) * 8;
  return createScalar(
    min < 0n
      ? context.emitShift('shr', context.emitShift('shl', stored, unusedBits), unusedBits)
      : context.emitOpcode('and', stored, max),
  );
}

/**
 * Resolves `operand` as `subarray` does: it is truncated, counted from the end if negative, and clamped to `length`.
 */
function resolveRelativeIndex(context: LoweringContext, operand: AbstractValue, length: Value): Value {
  const position = toScalar(context, requireType(context, operand, 'number'));
  let { value } = position;
  if (position.type !== 'i32') {
    value = convertValueExactly(context, position, 'f64').value;
    if (!isIntegerNumberType(position.type))
      value = context.emitSelect(context.emitOpcode('eq', value, value), value, 0);
    value = context.emitConvert(
      'i32',
      context.emitOpcode('max', context.emitOpcode('min', value, 2 ** 31 - 1), -(2 ** 31)),
    );
  }
  const fromEnd = context.emitOpcode('add', length, context.emitOpcode('min', value, 0));
  const clamped = context.emitSelect(
    context.emitOpcode('lt', value, 0),
    fromEnd,
    context.emitOpcode('min', value, length),
  );
  return context.emitOpcode('max', clamped, 0);
}

export function createSubarray(
  context: LoweringContext,
  array: ArrayValue,
  [begin = UNDEFINED, end = UNDEFINED]: AbstractValue[],
): ArrayValue {
  const first = resolveRelativeIndex(context, isUndefined(begin) ? createConstant(0) : begin, array.length);
  const last = isUndefined(end) ? array.length : resolveRelativeIndex(context, end, array.length);
  const length = context.emitOpcode('max', context.emitNoWrap('sub', last, first), 0);
  return { ...array, base: emitElementAddress(context, array, first), length };
}

function getBaseAddress(address: Value): Value {
  return address.definition?.op === 'elementAddress' ? getBaseAddress(address.definition.args[0]) : address;
}

/** Returns the byte offset of the array `to` relative to the array `from`, or `undefined` if they cannot overlap. */
export function emitByteDistance(
  context: LoweringContext,
  from: AbstractValue,
  to: AbstractValue,
): AbstractValue {
  if (from.kind !== 'array' || to.kind !== 'array' || from.space !== to.space) return UNDEFINED;
  const [one, other] = [from, to].map(({ base }) => getBaseAddress(base).input);
  if (one && other && one !== other && one.kind !== 'parameter') return UNDEFINED;
  const [start, end] = [from, to].map(({ base }) => context.emitConvert('i64', base));
  return createScalar(context.emitOpcode('sub', end, start));
}
