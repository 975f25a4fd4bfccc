// The methods and globals that create tuples, whose lengths are known at compile time.
import type { LoweringContext } from '../context.js';
import { lowerUnrolledLoop } from '../semantics/accumulators.js';
import { getElements, getFieldName, getMember, readField } from '../semantics/members.js';
import { describeLibraryAccess } from '../semantics/memory.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import { forEachKeyOrder } from '../semantics/objects.js';
import {
  assertNoHoles,
  getConstantLength,
  getEntries,
  isTupleLike,
  toTupleLength,
} from '../semantics/records.js';
import {
  createConstant,
  getConstantNumber,
  isUndefined,
  UNDEFINED,
  type AbstractValue,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { createKeyOrder, getKeyOrder } from '../values/key-order.js';
import type { BuiltinFunction } from './definition.js';

type TupleMethod = (context: LoweringContext, tuple: AbstractValue, args: AbstractValue[]) => AbstractValue;

/** Returns `callback` with `thisArgument` as its `this`. */
export function bindCallback(
  context: LoweringContext,
  callback: AbstractValue,
  thisArgument: AbstractValue | undefined,
): AbstractValue {
  return thisArgument
    ? { kind: 'builtin', call: (args) => context.callValue(callback, args, thisArgument) }
    : callback;
}

/** Concatenates `getElements(index)` for each index below `length`. An earlier call may change what a later one reads. */
function collectTuple(
  context: LoweringContext,
  length: number,
  getElements: (index: number) => AbstractValue[],
): AbstractValue {
  const groups: AbstractValue[][] = [];
  lowerUnrolledLoop(context, length, (index) => void (groups[index] = getElements(index).map(preventFusion)));
  return context.bindings.createTuple(groups.flat());
}

function createMapMethod(flattenDepth: number): TupleMethod {
  return (context, tuple, [callback = UNDEFINED]) =>
    collectTuple(context, getConstantLength(context, tuple), (index) => {
      const result = context.callValue(callback, [
        readField(context, tuple, String(index)),
        createConstant(index),
        tuple,
      ]);
      return flattenValues(context, [result], flattenDepth);
    });
}

function getConstantIndex(context: LoweringContext, value: AbstractValue): number | undefined {
  const index = getConstantNumber(value);
  if (index !== undefined || isUndefined(value)) return index;
  throw context.createError(
    'A tuple can be sliced or flattened only by constants.',
    'Keep the numbers in local(Float32Array, n), and take a subarray.',
  );
}

function flattenValues(
  context: LoweringContext,
  values: readonly AbstractValue[],
  depth: number,
): AbstractValue[] {
  return values.flatMap((value) => {
    const isOptionalTuple = value.kind === 'optional' && isTupleLike(value.present);
    if (depth > 0 && isOptionalTuple)
      throw context.createError(
        `A kernel cannot flatten ${describeValue(value)}.`,
        'Give it a default with ??.',
      );
    if (depth > 0) assertNoHoles(context, value);
    return depth > 0 && isTupleLike(value)
      ? flattenValues(context, getElements(context, value), depth - 1)
      : [value];
  });
}

/** Creates a method such as `toSorted`, which applies the in-place method `name` to a copy. */
function createCopyingMethod(name: string): TupleMethod {
  return (context, tuple, args) =>
    context.callHostFunction(context.options.prelude.arrayMethods[name], [
      context.bindings.createTuple(getElements(context, tuple)),
      ...args,
    ]);
}

export const TUPLE_METHODS: Record<string, TupleMethod> = {
  map: createMapMethod(0),
  slice: (context, tuple, args) =>
    context.bindings.createTuple(
      getElements(context, tuple).slice(...args.map((arg) => getConstantIndex(context, arg))),
    ),
  concat: (context, tuple, args) => context.bindings.createTuple(flattenValues(context, [tuple, ...args], 1)),
  flat: (context, tuple, [depth = UNDEFINED]) =>
    context.bindings.createTuple(
      flattenValues(context, getElements(context, tuple), Math.trunc(getConstantIndex(context, depth) ?? 1)),
    ),
  flatMap: createMapMethod(1),
  toReversed: createCopyingMethod('reverse'),
  toSorted: createCopyingMethod('sort'),
};

export const lowerArrayFrom: BuiltinFunction = (
  context,
  [source = UNDEFINED, callback = UNDEFINED, thisArgument],
) => {
  const readMember = (key: string | number): AbstractValue =>
    getMember(context, source, createConstant(key), describeLibraryAccess(source));
  const length = isTupleLike(source)
    ? getConstantLength(context, source)
    : toTupleLength(context, readMember('length'));
  return collectTuple(context, length, (index) => {
    const element = isTupleLike(source) ? readField(context, source, String(index)) : readMember(index);
    return [
      isUndefined(callback)
        ? element
        : context.callValue(callback, [element, createConstant(index)], thisArgument),
    ];
  });
};

function createEntriesFunction(
  createElement: (context: LoweringContext, key: AbstractValue, value: AbstractValue) => AbstractValue,
): BuiltinFunction {
  return (context, [object = UNDEFINED]) => {
    const values = new Map(getEntries(context, object));
    const order = object.kind === 'record' ? getKeyOrder(object) : createKeyOrder(values.keys());
    return forEachKeyOrder(context, order, (keys) =>
      context.bindings.createTuple(
        keys.map((key) => createElement(context, createConstant(key), values.get(key)!)),
      ),
    );
  };
}

const lowerFromEntries: BuiltinFunction = (context, [entries = UNDEFINED]) => {
  const fields = getElements(context, entries).map((entry) => {
    const [key = UNDEFINED, value = UNDEFINED] = getElements(context, entry);
    return [getFieldName(context, key), value] as const;
  });
  return context.bindings.createRecord(Object.entries(Object.fromEntries(fields)), false);
};

export function getTupleGlobals(): [(...args: never[]) => unknown, BuiltinFunction][] {
  const { isView } = ArrayBuffer as Record<'isView', (value: unknown) => boolean>;
  return [
    [Array.from, lowerArrayFrom],
    [Array.isArray, (_, [value = UNDEFINED]) => createConstant(isTupleLike(value))],
    [isView, (_, [value = UNDEFINED]) => createConstant(value.kind === 'array')],
    [Object.fromEntries, lowerFromEntries],
    [Object.keys, createEntriesFunction((_, key) => key)],
    [Object.values, createEntriesFunction((_, __, value) => value)],
    [
      Object.entries,
      createEntriesFunction((context, key, value) => context.bindings.createTuple([key, value])),
    ],
  ];
}
