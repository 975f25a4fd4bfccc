// Lowers vector loads and stores. An array's alignment is known only at run time, so `loadVector` and `storeVector` test
// each address and branch to the widest accesses that are aligned. `viewVectors` checks the array's start once instead.
import { getElementBytes } from '../../../abi/scalars.js';
import type { Value } from '../../ir/ir.js';
import {
  ACCESS_BYTES,
  emitVectorLoad,
  emitVectorStore,
  planAccesses,
  unpackRegisters,
  type VectorAccess,
} from '../../ir/vector-access.js';
import type { LoweringContext } from '../context.js';
import type { Arm } from '../flow/control-flow.js';
import { emitCheck } from '../semantics/checks.js';
import { getElements } from '../semantics/members.js';
import {
  assertWritable,
  checkIndex,
  describeLibraryAccess,
  emitElementAddress,
  fromElement,
  getStoredElement,
  toElement,
} from '../semantics/memory.js';
import {
  createScalar,
  getConstantNumber,
  UNDEFINED,
  type AbstractValue,
  type ArrayValue,
} from '../values/abstract-values.js';

const MAX_VECTOR_LENGTH = 64;

/** Fails the thread unless `length` elements from `index` are inside `array`, and returns the address of the first. */
function emitVectorAddress(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  length: number,
): Value {
  const labels = describeLibraryAccess(array);
  const first = checkIndex(context, index, array.length, labels);
  emitCheck(
    context,
    context.emitOpcode('le', first, context.emitOpcode('sub', array.length, length)),
    'bounds',
    `A vector of ${length} elements extends past the end of ${labels.array}.`,
    [
      [labels.index, createScalar(first)],
      [`${labels.array}.length`, createScalar(array.length)],
    ],
  );
  return emitElementAddress(context, array, first);
}

function emitAlignmentTest(context: LoweringContext, address: Value, bytes: number): Value {
  return context.emitOpcode(
    'eq',
    context.emitOpcode('and', context.emitConvert('u32', address), bytes - 1),
    0,
  );
}

/** Calls `lowerAccesses` in one branch for each alignment that `address` may have, and returns the merged result. */
function branchOnAlignment(
  context: LoweringContext,
  array: ArrayValue,
  address: Value,
  length: number,
  lowerAccesses: (accesses: VectorAccess[]) => AbstractValue | void,
): AbstractValue {
  const elementBytes = getElementBytes(array.element);
  // Testing the address of a local array would stop ptxas from keeping it in registers.
  const maxBytes = array.space === 'local' ? elementBytes : length * elementBytes;
  const lowerAligned = (alignment: number): AbstractValue | void =>
    lowerAccesses(planAccesses(array.space, getStoredElement(array), length, alignment));
  const arms = ACCESS_BYTES.filter((bytes) => bytes > elementBytes && bytes <= maxBytes).map((bytes): Arm => [
    () => emitAlignmentTest(context, address, bytes),
    () => lowerAligned(bytes),
  ]);
  return context.flow.lowerBranchChain(arms, () => lowerAligned(elementBytes));
}

function requireVectorLength(context: LoweringContext, length: number | undefined): number {
  if (length !== undefined && Number.isInteger(length) && length >= 1 && length <= MAX_VECTOR_LENGTH)
    return length;
  throw context.createError(
    `The length of a vector must be a constant integer from 1 to ${MAX_VECTOR_LENGTH}.`,
    'Write loadVector(array, index, 4) or storeVector(array, index, [a, b, c, d]).',
  );
}

function emitLoads(
  context: LoweringContext,
  array: ArrayValue,
  address: Value,
  accesses: VectorAccess[],
): AbstractValue {
  return context.bindings.createTuple(
    accesses
      .flatMap((access) => unpackRegisters(context, access, emitVectorLoad(context, address, access)))
      .map((loaded) => fromElement(context, array, loaded)),
  );
}

/** Returns the tuple `values` as elements to store in `array`. */
function toStoredVector(context: LoweringContext, array: ArrayValue, values: AbstractValue): Value[] {
  assertWritable(context, array);
  return getElements(context, values).map((value) => toElement(context, array.element, value));
}

export function lowerLoadVector(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  count: AbstractValue,
): AbstractValue {
  const length = requireVectorLength(context, getConstantNumber(count));
  const address = emitVectorAddress(context, array, index, length);
  const merged = branchOnAlignment(context, array, address, length, (accesses) =>
    emitLoads(context, array, address, accesses),
  );
  // A tuple that branches have merged may be read-only.
  return context.bindings.createTuple(getElements(context, merged));
}

export function lowerStoreVector(
  context: LoweringContext,
  array: ArrayValue,
  index: AbstractValue,
  values: AbstractValue,
): AbstractValue {
  const vector = toStoredVector(context, array, values);
  const length = requireVectorLength(context, vector.length);
  const address = emitVectorAddress(context, array, index, length);
  return branchOnAlignment(context, array, address, length, (accesses) => {
    for (const access of accesses) emitVectorStore(context, address, access, vector);
  });
}

export function lowerViewVectors(
  context: LoweringContext,
  array: ArrayValue,
  count: AbstractValue,
): AbstractValue {
  const length = requireVectorLength(context, getConstantNumber(count));
  const elementBytes = getElementBytes(array.element);
  const alignment =
    array.space === 'local'
      ? elementBytes
      : ACCESS_BYTES.find((bytes) => (length * elementBytes) % bytes === 0)!;
  const name = describeLibraryAccess(array).array;
  if (alignment > elementBytes) {
    const message = `${name} must start at a multiple of ${alignment} bytes, to be viewed as vectors of ${length} elements.`;
    emitCheck(context, emitAlignmentTest(context, array.base, alignment), 'bounds', message);
  }
  const accesses = planAccesses(array.space, getStoredElement(array), length, alignment);
  const vectorCount = context.emitOpcode('div', array.length, length);
  const emitAddress = (index: AbstractValue): Value => {
    const position = checkIndex(context, index, vectorCount, {
      array: `viewVectors(${name})`,
      index: 'index',
    });
    return emitElementAddress(context, array, context.emitNoWrap('mul', position, length));
  };
  const storeValues = ([index = UNDEFINED, values = UNDEFINED]: AbstractValue[]): AbstractValue => {
    const vector = toStoredVector(context, array, values);
    if (vector.length !== length)
      throw context.createError(
        `This view stores vectors of ${length} elements, not ${vector.length}.`,
        'Pass a tuple of that length.',
      );
    const address = emitAddress(index);
    for (const access of accesses) emitVectorStore(context, address, access, vector);
    return UNDEFINED;
  };
  const members: Record<string, AbstractValue> = {
    length: createScalar(vectorCount),
    load: {
      kind: 'builtin',
      maxArguments: 1,
      call: ([index = UNDEFINED]) => emitLoads(context, array, emitAddress(index), accesses),
    },
    store: { kind: 'builtin', maxArguments: 2, call: storeValues },
  };
  return context.bindings.createRecord(Object.entries(members), false);
}
