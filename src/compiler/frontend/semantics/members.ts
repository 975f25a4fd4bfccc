// Reads and writes `object.name` and `object[key]`, for every kind of object.
import { createConstantValue, TRUE, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  getTypeofName,
  isNullish,
  UNDEFINED,
  type AbstractValue,
  type CompileTimeValue,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { getDisplayName, hasKeyOnEveryPath, isPrivateKey } from '../values/key-order.js';
import { assignBinding } from './assignment.js';
import { importListAsTable, readHostProperty } from './captures.js';
import { forEachAliasTarget, forEachOption } from './cases.js';
import { requirePresentValue } from './checks.js';
import {
  declareField,
  findMethodDispatcher,
  readInheritedMember,
  readPrivateMember,
  writeAccessor,
} from './instances.js';
import { checkIndex, describeLibraryAccess, loadElement, storeElement, type AccessLabels } from './memory.js';
import { readBinding, requireNoConflict } from './reads.js';
import {
  getConstantLength,
  getStaticKey,
  getTupleLength,
  isTupleLike,
  MAX_DYNAMIC_TUPLE,
} from './records.js';
import { suggestFix } from './type-errors.js';

export function getElements(context: LoweringContext, value: AbstractValue): AbstractValue[] {
  return Array.from({ length: getConstantLength(context, value) }, (_, index) =>
    value.kind === 'array'
      ? loadElement(context, value, createConstant(index), describeLibraryAccess(value))
      : readField(context, value, String(index)),
  );
}

function isNamedKey(key: AbstractValue): key is CompileTimeValue & { value: string } {
  return key.kind === 'constant' && typeof key.value === 'string' && !/^\d+$/.test(key.value);
}

function toIndex(key: AbstractValue): AbstractValue {
  return key.kind === 'constant' && typeof key.value === 'string' ? createConstant(Number(key.value)) : key;
}

export function getMember(
  context: LoweringContext,
  object: AbstractValue,
  key: AbstractValue,
  access: AccessLabels,
): AbstractValue {
  if (key.kind === 'choice') {
    const value = forEachOption(context, key, (name) => getMember(context, object, name, access));
    return requireNoConflict(context, value, `A member of ${access.array}`);
  }
  if (object.kind === 'alias') {
    if (object.targets[0][1].isTuple && isNamedKey(key) && key.value !== 'length') {
      const callOnTarget = (args: AbstractValue[]): AbstractValue => {
        let target = 0;
        return forEachAliasTarget(context, object, (tuple) =>
          context.path.withStep(target++, () => context.builtins.getTupleMethod(tuple, key.value).call(args)),
        );
      };
      return { ...context.builtins.getTupleMethod(object.targets[0][1], key.value), call: callOnTarget };
    }
    const dispatcher = isNamedKey(key) && findMethodDispatcher(context, object, key.value);
    if (dispatcher) return dispatcher;
    const value = forEachAliasTarget(context, object, (record) => getMember(context, record, key, access));
    return requireNoConflict(context, value, `A member of ${access.array}`);
  }
  if (object.kind === 'array') {
    if (isNamedKey(key)) return context.builtins.getTypedArrayMember(object, key.value);
    return loadElement(context, object, toIndex(key), access);
  }
  if (isTupleLike(object)) {
    if (isNamedKey(key)) {
      if (key.value === 'length') return createConstant(getTupleLength(context, object));
      const isOwnProperty = object.kind === 'constant' && Object.hasOwn(object.value as object, key.value);
      return isOwnProperty
        ? readField(context, object, key.value)
        : context.builtins.getTupleMethod(object, key.value);
    }
    const isFixed = getStaticKey(key) !== undefined;
    const table =
      !isFixed && object.kind === 'constant' && importListAsTable(context, object.value as unknown[]);
    if (table) return loadElement(context, table, key, access);
    return selectElement(context, object, key, access);
  }
  assertNotIndexedNumber(context, object, key);
  return readField(context, object, getFieldName(context, key));
}

/** Rejects `object[key]` if both are numbers, as in `matrix[row][column]` on a typed array. */
function assertNotIndexedNumber(context: LoweringContext, object: AbstractValue, key: AbstractValue): void {
  if (getTypeofName(object) !== 'number' || getTypeofName(key) !== 'number') return;
  throw context.createError(
    'A kernel cannot index a number.',
    'A typed array has one axis. Write matrix[row * width + column].',
  );
}

export function getFieldName(context: LoweringContext, key: AbstractValue): string {
  const name = getStaticKey(key);
  if (name !== undefined) return name;
  throw context.createError(
    'The key of an object must be known when the kernel is compiled.',
    'Use an array for a table that is indexed at run time.',
  );
}

/** Reads the field `name` of `object`. A missing field gives `undefined`. */
export function readField(context: LoweringContext, object: AbstractValue, name: string): AbstractValue {
  const binding = object.kind === 'record' ? object.fields.get(name) : undefined;
  if (!binding && isPrivateKey(name)) return readPrivateMember(context, object, name);
  if (object.kind === 'record') {
    if (!binding && object.instanceType)
      return readInheritedMember(context, object.instanceType.prototype, name, object);
    const value = binding ? readBinding(context, binding, `The field ${getDisplayName(name)}`) : UNDEFINED;
    if (value.kind !== 'opaque') return value;
    const prototype = value.isInherited ? object.instanceType?.prototype : undefined;
    if (prototype && name in prototype) return readInheritedMember(context, prototype, name, object);
    throw context.createError(
      `A kernel cannot read ${value.name}, which is ${value.description}.`,
      value.description === 'a function'
        ? "An argument has only the methods of its class, which must be declared in the kernel's file or in a module with 'use gpu'."
        : "Pass numbers, booleans, typed arrays, and objects or tuples of those, and declare the field in the parameter's type.",
    );
  }
  const builtin = context.builtins.findMember(object, name);
  if (builtin) return builtin;
  if (object.kind === 'constant' && Object(object.value) === object.value) {
    return readHostProperty(context, object.value as object, name);
  }
  if (object.kind === 'builtin' && object.host) return readHostProperty(context, object.host, name);
  throw context.createError(
    `A kernel cannot read ${name} of ${describeValue(object)}.`,
    suggestFix(
      context,
      object,
      object.kind === 'range'
        ? 'Loop over a range with for...of.'
        : 'Only objects, tuples and arrays have members here.',
    ),
  );
}

/** Returns the indices of `tuple` that `key` may equal, each with the condition that it does. */
function getCandidateIndices(
  context: LoweringContext,
  tuple: AbstractValue,
  key: AbstractValue,
  access: AccessLabels,
): [name: string, when: Value][] {
  const length = getTupleLength(context, tuple);
  if (length === 0 || (length > MAX_DYNAMIC_TUPLE && getStaticKey(key) === undefined)) {
    throw context.createError(
      `A kernel can index a tuple of 1 to ${MAX_DYNAMIC_TUPLE} elements, and this one has ${length}.`,
      'Keep the numbers in one typed array: captured, passed as an argument, or from local(Float32Array, n).',
    );
  }
  const index = checkIndex(context, toIndex(key), createConstantValue('i32', BigInt(length)), access);
  if (index.constant !== undefined || length === 1)
    return [[String(Math.max(0, Math.min(Number(index.constant ?? 0), length - 1))), TRUE]];
  return Array.from({ length }, (_, candidate) => [
    String(candidate),
    context.emitOpcode('eq', index, candidate),
  ]);
}

/** Reads `tuple[key]` with one two-way branch per index. Each becomes a `select`, so lanes do not diverge. */
function selectElement(
  context: LoweringContext,
  tuple: AbstractValue,
  key: AbstractValue,
  access: AccessLabels,
): AbstractValue {
  const candidates = getCandidateIndices(context, tuple, key, access);
  const [last] = candidates.pop()!;
  const value = candidates.reduceRight(
    (later, [name, when]) =>
      context.flow.lowerBranch(
        when,
        () => readField(context, tuple, name),
        () => later,
      ),
    readField(context, tuple, last),
  );
  return requireNoConflict(context, value, `An element of ${access.array}`);
}

export function setMember(
  context: LoweringContext,
  object: AbstractValue,
  key: AbstractValue,
  value: AbstractValue,
  access: AccessLabels,
): void {
  if (key.kind === 'choice')
    return void forEachOption(context, key, (name) => setMember(context, object, name, value, access));
  if (object.kind === 'alias')
    return void forEachAliasTarget(context, object, (record) =>
      setMember(context, record, key, value, access),
    );
  if (object.kind === 'array' && !isNamedKey(key))
    return storeElement(
      context,
      object,
      toIndex(key),
      requirePresentValue(context, value, 'The value'),
      access,
    );
  if (object.kind !== 'record') {
    assertNotIndexedNumber(context, object, key);
    throw context.createError(
      object.kind === 'constant' && !isNullish(object)
        ? 'A kernel cannot change an object that it captures.'
        : `A kernel cannot set a member of ${describeValue(object)}.`,
      object.kind === 'array'
        ? 'Assign to its elements only. For a shorter view, use subarray.'
        : suggestFix(context, object, 'Write to an array argument, or to an object created in the kernel.'),
    );
  }
  if (object.isArgument) {
    throw context.createError(
      `A kernel cannot change a field of ${access.array}, because the host would not see a write to a kernel argument.`,
      'Change a copy, as in `const copy = { ...argument }` or `[...argument]`. To send a value to the host, return it or write it to a typed array.',
    );
  }
  if (object.instanceType && writeAccessor(context, object, getFieldName(context, key), value)) return;
  if (object.isCopied) {
    throw context.createError(
      `A kernel cannot change a field of ${access.array}, because that object is copied where it is chosen at run time.`,
      object.instanceType
        ? `Keep the instance in a const and change its fields, or assign a new ${object.instanceType.name} instead of changing this one.`
        : 'Select it as in `const p = points[i]` and use only its fields, or assign a new object, as in `p = { ...p, x }`.',
    );
  }
  const assignField = (name: string): void => {
    const binding = object.isUnderConstruction
      ? declareField(context, object, name)
      : object.fields.get(name);
    if (binding && hasKeyOnEveryPath(object, name)) return assignBinding(context, binding, value);
    throw context.createError(
      `A kernel cannot add the field ${getDisplayName(name)} to an object.`,
      'Give the object that field when it is created.',
    );
  };
  if (!object.isTuple || isNamedKey(key)) return assignField(getFieldName(context, key));
  for (const [name, when] of getCandidateIndices(context, object, key, access))
    context.flow.lowerBranch(when, () => assignField(name));
}
