// The keys, entries and lengths of objects and tuples, whether captured or created in the kernel.
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  getConstantNumber,
  isPrimitive,
  type AbstractValue,
  type CompileTimeValue,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { getOwnKeys } from '../values/key-order.js';
import { isSafeInteger } from '../values/number-types.js';
import { readHostKeys, readHostProperty } from './captures.js';
import { readBinding } from './reads.js';
import { createTypeError } from './type-errors.js';

const MAX_TUPLE_LENGTH = 1024;

/** The maximum length of a tuple that is indexed at run time, which tests every index. */
export const MAX_DYNAMIC_TUPLE = 64;

export function isTupleLike(value: AbstractValue): boolean {
  return value.kind === 'record' ? value.isTuple : value.kind === 'constant' && Array.isArray(value.value);
}

export function isPlainData(value: AbstractValue): boolean {
  return (
    value.kind === 'record' ||
    (value.kind === 'constant' && typeof value.value === 'object' && value.value !== null)
  );
}

export function getEntries(context: LoweringContext, value: AbstractValue): [string, AbstractValue][] {
  if (value.kind === 'record')
    return getOwnKeys(value).map((name) => [name, readBinding(context, value.fields.get(name)!, name)]);
  if (!isPlainData(value)) {
    throw context.createError(
      `A kernel cannot list the fields of ${describeValue(value)}.`,
      'Do this to objects and tuples only.',
    );
  }
  const object = (value as CompileTimeValue).value as object;
  return readHostKeys(context, object).map((key) => [key, readHostProperty(context, object, key)]);
}

/** Rejects a captured array with holes, which most array methods skip and no tuple can represent. */
export function assertNoHoles(context: LoweringContext, value: AbstractValue): void {
  if (value.kind !== 'constant' || !Array.isArray(value.value)) return;
  const index = value.value.findIndex((_, each, tuple) => !(each in tuple));
  if (index < 0) return;
  throw context.createError(
    `This captured array has a hole at index ${index}.`,
    'Give every index a value, or capture Array.from(array).',
  );
}

export function getTupleLength(context: LoweringContext, tuple: AbstractValue): number {
  if (tuple.kind === 'record') return tuple.fields.size;
  return (
    readHostProperty(context, (tuple as CompileTimeValue).value as object, 'length') as CompileTimeValue
  ).value as number;
}

export function toTupleLength(context: LoweringContext, length: AbstractValue): number {
  const count = getConstantNumber(length);
  if (isSafeInteger(count) && count >= 0 && count <= MAX_TUPLE_LENGTH) return count;
  throw context.createError(
    `A plain array needs a constant length of at most ${MAX_TUPLE_LENGTH}.`,
    'Write Array.from({ length: 4 }, (_, i) => ...), or fill a local(Float32Array, n) in a loop.',
  );
}

/** Returns the length of a tuple, or of a typed array whose length is a constant. */
export function getConstantLength(context: LoweringContext, value: AbstractValue): number {
  if (isTupleLike(value)) return getTupleLength(context, value);
  if (value.kind === 'array' && value.length.constant !== undefined)
    return toTupleLength(context, createConstant(Number(value.length.constant)));
  throw createTypeError(
    context,
    'A tuple',
    value,
    value.kind === 'array' || value.kind === 'range'
      ? 'Its length must be known when the kernel is compiled. Loop over anything else with for...of.'
      : 'Write a tuple as [a, b]. A range yields tuples only if it is given one, as in grid.range([height, width]).',
  );
}

/** Returns `key` as a property name, if it is known at compile time. */
export function getStaticKey(key: AbstractValue): string | undefined {
  if (key.kind === 'scalar') return key.value.constant?.toString();
  return isPrimitive(key) ? String(key.value) : undefined;
}
