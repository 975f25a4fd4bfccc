// Allocates arrays inside a kernel, in shared, scratch or local memory.
import { getElementBytes, isArrayType, type ArrayType } from '../../../abi/scalars.js';
import type { Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import { getMember } from '../semantics/members.js';
import { describeLibraryAccess } from '../semantics/memory.js';
import { convertValueExactly } from '../semantics/numbers/conversions.js';
import { requireType } from '../semantics/numbers/scalars.js';
import { createConstant, UNDEFINED, type AbstractValue, type ArrayValue } from '../values/abstract-values.js';
import { isSafeInteger } from '../values/number-types.js';

/** The driver reserves local memory for every thread that can be resident, about 250,000 on an H100. */
const MAX_LOCAL_BYTES = 32 * 1024;

function parseTypeAndLength(
  context: LoweringContext,
  name: string,
  [type, length = UNDEFINED]: AbstractValue[],
): [ArrayType, Value] {
  const element = type?.kind === 'constant' && typeof type.value === 'function' ? type.value.name : undefined;
  if (!isArrayType(element)) {
    throw context.createError(
      `${name} needs a typed array's constructor.`,
      `Write ${name}(Float32Array, length).`,
    );
  }
  if (
    length.kind === 'constant' &&
    !(isSafeInteger(length.value) && length.value >= 0 && length.value < 2 ** 31)
  ) {
    throw context.createError(
      `An array cannot have ${String(length.value)} elements.`,
      'Use a non-negative integer length.',
    );
  }
  return [element, convertValueExactly(context, requireType(context, length, 'number'), 'i32').value];
}

export function createSharedArray(context: LoweringContext, args: AbstractValue[]): ArrayValue {
  const [element, length] = parseTypeAndLength(context, 'shared', args);
  const { inputs, path } = context;
  const isFixed = length.constant !== undefined;
  if (isFixed && !context.options.launchConfig.threadsPerBlock) {
    throw context.createError(
      'A kernel with a fixed-size shared array must be given its block size.',
      'Launch it through kernel.with({ threadsPerBlock }), or size the array by blockDim.x.',
    );
  }
  const base =
    isFixed &&
    inputs.getFixedArray(
      String(path.id),
      'shared',
      Number(length.constant) * getElementBytes(element),
      context.flow.loops,
    );
  if (base) return { kind: 'array', space: 'shared', element, base, length };
  // The length that the kernel computes, unlike the parameter, lets the optimizer prove an index such as `block.rank`.
  return {
    ...createDynamicArray(context, 'dynamicShared', element, length),
    length: context.emitOpcode('max', length, 0),
  };
}

export function createScratchArray(context: LoweringContext, args: AbstractValue[]): ArrayValue {
  const site = args[2]?.kind === 'constant' ? `named ${String(args[2].value)}` : undefined;
  const [element, length] = parseTypeAndLength(context, 'scratch', args);
  const array = createDynamicArray(context, 'dynamicScratch', element, length, { site });
  // The host allocates exactly a constant or an argument, with which the optimizer can then prove indices.
  const isExact = !site && (length.constant !== undefined || length.input);
  return isExact ? { ...array, length: context.emitOpcode('max', length, 0) } : array;
}

export function createUninitializedScratchArray(context: LoweringContext, args: AbstractValue[]): ArrayValue {
  const [element, length] = parseTypeAndLength(context, 'scratch', args);
  return createDynamicArray(context, 'dynamicScratch', element, length, { isUninitialized: true });
}

function createDynamicArray(
  context: LoweringContext,
  list: 'dynamicShared' | 'dynamicScratch',
  element: ArrayType,
  requestedLength: Value,
  { site = String(context.path.id), isUninitialized = false } = {},
): ArrayValue {
  const { inputs, location } = context;
  const [offset, length] = inputs.getDynamicArray(site);
  context.body.push({
    kind: 'annotation',
    about: { list, offset, elementBytes: getElementBytes(element), isUninitialized },
    args: [requestedLength],
    location,
  });
  const start = inputs.starts[list];
  const base = context.emitOpcode('add', start, context.emitConvert(start.type, offset));
  return { kind: 'array', space: list === 'dynamicShared' ? 'shared' : 'global', element, base, length };
}

export function createLocalArray(context: LoweringContext, args: AbstractValue[]): ArrayValue {
  const [element, length] = parseTypeAndLength(context, 'local', args);
  const bytes = Number(length.constant) * getElementBytes(element);
  if (!(bytes >= 0 && bytes <= MAX_LOCAL_BYTES)) {
    throw context.createError(
      `A local array must have a constant length, and at most ${MAX_LOCAL_BYTES} bytes.`,
      'Each thread has its own local array, whose length can be a captured const. For one array that all threads share, pass an argument or call scratch(type, length).',
    );
  }
  const base = context.inputs.getFixedArray(String(context.path.id), 'local', bytes, context.flow.loops)!;
  const array: ArrayValue = { kind: 'array', space: 'local', element, base, length };
  context.callHostFunction(context.options.prelude.arrayMethods.fill, [
    array,
    createConstant(element.startsWith('Big') ? 0n : 0),
  ]);
  return array;
}

export function isArrayConstructor(value: AbstractValue): boolean {
  return value.kind === 'constant' && typeof value.value === 'function' && isArrayType(value.value.name);
}

/** Creates a local array with the constructor `type` and the elements of `source`. */
export function createArrayFrom(
  context: LoweringContext,
  type: AbstractValue,
  source: AbstractValue,
): AbstractValue {
  const length = getMember(context, source, createConstant('length'), describeLibraryAccess(source));
  const array = createLocalArray(context, [type, length]);
  context.path.withStep('copy', () =>
    context.callHostFunction(context.options.prelude.arrayMethods.set, [array, source]),
  );
  return array;
}
