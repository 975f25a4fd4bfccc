// The members of typed arrays, their constructors, tuples, numbers and strings.
import { getElementBytes } from '../../../abi/scalars.js';
import type { LoweringContext } from '../context.js';
import { getElements, getMember } from '../semantics/members.js';
import { createSubarray } from '../semantics/memory.js';
import { assertNoHoles, isTupleLike } from '../semantics/records.js';
import { lowerToFixed } from '../semantics/text.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  type AbstractValue,
  type ArrayValue,
  type Builtin,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import { createArrayFrom, isArrayConstructor } from './arrays.js';
import { lowerSort } from './sort.js';
import { bindCallback, lowerArrayFrom, TUPLE_METHODS } from './tuples.js';

const TYPED_ARRAYS_ONLY = ['set', 'copyWithin'];

/** The methods whose arguments are a callback and its `this`. */
const CALLBACK_METHODS = [
  'every',
  'find',
  'findIndex',
  'findLast',
  'findLastIndex',
  'flatMap',
  'forEach',
  'map',
  'some',
];

/** The methods that read a hole as `undefined`. The others skip it or keep it. */
const HOLE_READING_METHODS = [
  'at',
  'find',
  'findIndex',
  'findLast',
  'findLastIndex',
  'includes',
  'toReversed',
  'toSorted',
];

/** The argument limits of the methods that do not take at most 2. */
const MAX_ARGUMENTS: Partial<Record<string, number>> = {
  at: 1,
  concat: Infinity,
  copyWithin: 3,
  fill: 3,
  flat: 1,
  reverse: 0,
  sort: 1,
  toReversed: 0,
  toSorted: 1,
};

const FIXED_LENGTH =
  'No array can change its length. Allocate a typed array that is long enough, and keep a count beside it.';

const FIX_HINTS: Record<string, string> = {
  ...Object.fromEntries(['push', 'pop', 'shift', 'unshift', 'splice'].map((name) => [name, FIXED_LENGTH])),
  filter:
    'The length of its result is not known when compiling. Loop with for...of, and skip elements with continue.',
  slice: 'Take a view with subarray, and copy it with set if need be.',
  buffer: 'Pass both views as arguments, or reinterpret one number with f32ToBits and its like.',
};

export function getTypedArrayMember(
  context: LoweringContext,
  array: ArrayValue,
  name: string,
): AbstractValue {
  if (name === 'length')
    return array.length.constant === undefined
      ? createScalar(array.length)
      : createConstant(Number(array.length.constant));
  if (name === 'BYTES_PER_ELEMENT') return createConstant(getElementBytes(array.element));
  if (name === 'subarray')
    return { kind: 'builtin', maxArguments: 2, call: (args) => createSubarray(context, array, args) };
  return getArrayMethod(context, array, name);
}

export function getArrayMethod(context: LoweringContext, receiver: AbstractValue, name: string): Builtin {
  const { arrayMethods } = context.options.prelude;
  const preludeNames = Object.keys(arrayMethods).filter(
    (each) => !isTupleLike(receiver) || !TYPED_ARRAYS_ONLY.includes(each),
  );
  const createMethod = (call: (args: AbstractValue[]) => AbstractValue, use?: UseContext): Builtin => ({
    kind: 'builtin',
    use,
    maxArguments: MAX_ARGUMENTS[name] ?? 2,
    call(args) {
      if (!HOLE_READING_METHODS.includes(name)) assertNoHoles(context, receiver);
      return call(
        CALLBACK_METHODS.includes(name) && args.length > 1 ? [bindCallback(context, args[0], args[1])] : args,
      );
    },
  });
  if (name === 'sort') return createMethod((args) => lowerSort(context, receiver, args), ALLOW_ABSENT);
  if (preludeNames.includes(name))
    return createMethod(
      (args) => context.callHostFunction(arrayMethods[name], [receiver, ...args]),
      ALLOW_ABSENT,
    );
  if (isTupleLike(receiver) && Object.hasOwn(TUPLE_METHODS, name))
    return createMethod((args) => TUPLE_METHODS[name](context, receiver, args));
  const own = isTupleLike(receiver) ? Object.keys(TUPLE_METHODS) : ['subarray'];
  const available = ['length', ...own, ...preludeNames].toSorted();
  throw context.createError(
    `A kernel cannot use ${name} of ${describeValue(receiver)}.`,
    Object.hasOwn(FIX_HINTS, name)
      ? FIX_HINTS[name]
      : `Write a loop, or use one of: ${available.join(', ')}.`,
  );
}

function findStringMember(context: LoweringContext, text: string, name: string): AbstractValue | undefined {
  if (name === 'length') return createConstant(text.length);
  if (name !== 'charCodeAt') return undefined;
  const codes = createConstant(Object.freeze(text.split('').map((unit) => unit.charCodeAt(0))));
  const access = { array: 'string', index: 'index' };
  return {
    kind: 'builtin',
    maxArguments: 1,
    call: ([index = createConstant(0)]) => getMember(context, codes, index, access),
  };
}

/** Returns the member `name` of `object`, if that is a number, a constant string or a typed array's constructor. */
export function findBuiltinMember(
  context: LoweringContext,
  object: AbstractValue,
  name: string,
): AbstractValue | undefined {
  if (object.kind === 'constant' && typeof object.value === 'string')
    return findStringMember(context, object.value, name);
  if (name === 'toFixed' && getTypeofName(object) === 'number')
    return {
      kind: 'builtin',
      maxArguments: 1,
      call: ([digits = createConstant(0)]) => lowerToFixed(context, object, digits),
    };
  if (!isArrayConstructor(object) || (name !== 'of' && name !== 'from')) return undefined;
  const lowerCall: Builtin['call'] = (args) => {
    // Unlike `Array.from`, a typed array's `from` reads all of an iterable before it calls the callback.
    const [first, ...rest] = args;
    const isIterable = name === 'from' && rest.length > 0 && (isTupleLike(first) || first.kind === 'array');
    const inputs = isIterable ? [context.bindings.createTuple(getElements(context, first)), ...rest] : args;
    const source = name === 'of' ? context.bindings.createTuple(args) : lowerArrayFrom(context, inputs);
    return context.path.withStep('array', () => createArrayFrom(context, object, source));
  };
  return { kind: 'builtin', maxArguments: name === 'from' ? 3 : undefined, call: lowerCall };
}
