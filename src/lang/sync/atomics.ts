// Atomic operations and fences.
import type { AtomicOrder, AtomicUpdate } from '../../abi/primitives.js';
import type { TypedArray } from '../../abi/scalars.js';
import { toWord } from '../intrinsics/bits.js';
import { emitAtomic, emitFence, pollAbortFlag, throwCompileError } from '../intrinsics/primitives.js';
import { i32, u32, u64, type Numeric } from '../intrinsics/scalars.js';
import { getMax, getMin, addValues } from '../reductions.js';
import {
  locateElement,
  toPtxScope,
  type AtomicArray,
  type AtomicElement,
  type Scope,
} from './atomic-element.js';

type IntegerArray = Exclude<AtomicArray, Float32Array | Float64Array>;
type Element<A extends TypedArray> = A[number];

/** Combines `array[index]` with `value`, and returns its previous value. Integers wrap, as in JavaScript's `Atomics`. */
type Update<Allowed extends TypedArray> = <A extends Allowed>(
  array: A,
  index: i32,
  value: Element<A>,
  scope?: Scope,
) => Element<A>;

/** The parameters are those of JavaScript's `Atomics`, followed by `scope`, which defaults to `'device'`. */
export interface AtomicOperations {
  /**
   * Returns `array[index]`.
   * @example while (atomic.load(ready, 0) === 0);
   */
  load<A extends AtomicArray>(array: A, index: i32, scope?: Scope): Element<A>;
  /**
   * Writes `value` to `array[index]`, and returns the value as it was stored.
   * @example atomic.store(ready, 0, 1);
   */
  store: Update<AtomicArray>;
  /**
   * Adds `value` to `array[index]`, and returns the previous value.
   * @example const slot = relaxed.add(queueLength, 0, 1);
   */
  add: Update<AtomicArray>;
  /**
   * Subtracts `value` from `array[index]`, and returns the previous value.
   * @example const isLast = atomic.sub(pendingCount, node, 1) === 1;
   */
  sub: Update<AtomicArray>;
  /**
   * Stores the minimum of `array[index]` and `value`, and returns the previous value.
   * @example const isShorter = length < relaxed.min(distance, vertex, length);
   */
  min: Update<AtomicArray>;
  /**
   * Stores the maximum of `array[index]` and `value`, and returns the previous value.
   * @example relaxed.max(peak, 0, Math.abs(sample));
   */
  max: Update<AtomicArray>;
  /**
   * Stores the bitwise AND of `array[index]` and `value`, and returns the previous value.
   * @example relaxed.and(bitmap, i >> 5, ~(1 << i));
   */
  and: Update<IntegerArray>;
  /**
   * Stores the bitwise OR of `array[index]` and `value`, and returns the previous value.
   * @example relaxed.or(bitmap, i >> 5, 1 << i);
   */
  or: Update<IntegerArray>;
  /**
   * Stores the bitwise XOR of `array[index]` and `value`, and returns the previous value.
   * @example relaxed.xor(checksum, 0, word);
   */
  xor: Update<IntegerArray>;
  /**
   * Writes `value` to `array[index]`, and returns the previous value.
   * @example const wasVisited = relaxed.exchange(visited, vertex, 1) === 1;
   */
  exchange: Update<AtomicArray>;
  /**
   * Stores `replacement` if `array[index]` has the bits of `expected`, and returns the previous value.
   * @example const isClaimed = relaxed.compareExchange(owner, slot, -1, grid.rank) === -1;
   */
  compareExchange<A extends AtomicArray>(
    array: A,
    index: i32,
    expected: Element<A>,
    replacement: Element<A>,
    scope?: Scope,
  ): Element<A>;
}

/**
 * In global memory the hardware's f32 addition flushes subnormal operands and results to zero. That cannot change the
 * sum if the addend's magnitude is above this bound: the addend's neighbours are then at least 2^-125 away, so a
 * subnormal (below 2^-126) rounds away, and a cancellation leaves a multiple of 2^-126, which is zero or normal.
 * At the bound itself, adding the largest subnormal of the opposite sign rounds to the next smaller float.
 */
const MAX_FLUSH_SENSITIVE_ADDEND = 2 ** -102;

function loadWord(element: AtomicElement, order: AtomicOrder): u64 {
  const { wordType, address } = element;
  return u64(emitAtomic(element.describeAccess('load', order, wordType), wordType, address));
}

function compareAndSwapWord(element: AtomicElement, order: AtomicOrder, expected: u64, next: u64): u64 {
  const { wordType, address } = element;
  const operands = wordType === 'u64' ? [expected, next] : [u32(expected), u32(next)];
  return u64(emitAtomic(element.describeAccess('cas', order, wordType), wordType, address, ...operands));
}

/** Replaces the element by `computeNext(previous)` in a compare-and-swap loop, and returns the previous value. */
function updateWithCasLoop(
  element: AtomicElement,
  order: AtomicOrder,
  computeNext: (previous: Numeric) => Numeric,
): Numeric {
  for (let word = loadWord(element, 'relaxed'); ;) {
    pollAbortFlag();
    const next = element.insertValue(word, computeNext(element.extractValue(word)));
    // An unchanged value needs no write, unless the write also orders other memory.
    const observed =
      order === 'relaxed' && next === word ? word : compareAndSwapWord(element, order, word, next);
    if (observed === word) return element.extractValue(word);
    word = observed;
  }
}

const UPDATE_FUNCTIONS: Readonly<Record<AtomicUpdate, (previous: Numeric, value: Numeric) => Numeric>> =
  Object.freeze({
    add: addValues,
    min: getMin,
    max: getMax,
    and: (previous, value) => (previous as number) & (value as number),
    or: (previous, value) => (previous as number) | (value as number),
    xor: (previous, value) => (previous as number) ^ (value as number),
    exch: (_, value) => value,
  });

/** Whether no single instruction computes `operation` with `value` as JavaScript does. */
function needsCasLoop(operation: AtomicUpdate, element: AtomicElement, value: Numeric): boolean {
  if (element.isNarrow) return true;
  if (operation === 'min' || operation === 'max') return element.isFloat;
  const flushesSubnormals = operation === 'add' && element.type === 'f32' && element.space === 'global';
  return flushesSubnormals && Math.abs(value as number) <= MAX_FLUSH_SENSITIVE_ADDEND;
}

function updateElement(
  operation: AtomicUpdate,
  element: AtomicElement,
  order: AtomicOrder,
  operand: Numeric,
): Numeric {
  const value = element.convertValue(operand);
  const isMinOrMax = operation === 'min' || operation === 'max';
  if (element.isFloat && !isMinOrMax && operation !== 'add' && operation !== 'exch')
    throwCompileError(`There is no atomic ${operation} on floats.`, 'Use an integer array.');
  if (needsCasLoop(operation, element, value))
    return updateWithCasLoop(element, order, (previous) => UPDATE_FUNCTIONS[operation](previous, value));
  const type = element.type as 'i32';
  // Integer addition does not depend on the sign, and PTX has no signed 64-bit form of it.
  const access = element.describeAccess(
    operation,
    order,
    element.isFloat || isMinOrMax ? type : element.wordType,
  );
  return emitAtomic(access, type, element.address, value);
}

function negateValue(value: Numeric, isFloat: boolean): Numeric {
  return isFloat ? -value : typeof value === 'bigint' ? u64(-value) : i32(-i32(value));
}

function createAtomicOperations(orders: Record<'load' | 'store' | 'update', AtomicOrder>): AtomicOperations {
  const createUpdate =
    (operation: AtomicUpdate) =>
    (array: AtomicArray, index: i32, value: Numeric, scope: Scope = 'device') =>
      updateElement(operation, locateElement(array, index, scope), orders.update, value);
  return Object.freeze({
    load(array: AtomicArray, index: i32, scope: Scope = 'device') {
      const element = locateElement(array, index, scope);
      return element.extractValue(loadWord(element, orders.load));
    },
    store(array: AtomicArray, index: i32, value: Numeric, scope: Scope = 'device') {
      const element = locateElement(array, index, scope);
      const stored = element.convertValue(value);
      if (element.isNarrow) updateWithCasLoop(element, orders.store, () => stored);
      else
        emitAtomic(
          element.describeAccess('store', orders.store, element.wordType),
          'void',
          element.address,
          stored,
        );
      return stored;
    },
    add: createUpdate('add'),
    sub(array: AtomicArray, index: i32, value: Numeric, scope: Scope = 'device') {
      const element = locateElement(array, index, scope);
      return updateElement('add', element, orders.update, negateValue(value, element.isFloat));
    },
    min: createUpdate('min'),
    max: createUpdate('max'),
    and: createUpdate('and'),
    or: createUpdate('or'),
    xor: createUpdate('xor'),
    exchange: createUpdate('exch'),
    compareExchange(
      array: AtomicArray,
      index: i32,
      expected: Numeric,
      replacement: Numeric,
      scope: Scope = 'device',
    ) {
      const element = locateElement(array, index, scope);
      const [expectedValue, next] = [element.convertValue(expected), element.convertValue(replacement)];
      if (element.isNarrow)
        return updateWithCasLoop(element, orders.update, (previous) =>
          previous === expectedValue ? next : previous,
        );
      return element.extractValue(
        compareAndSwapWord(element, orders.update, toWord(expectedValue), toWord(next)),
      );
    },
  }) as AtomicOperations;
}

/**
 * Atomics that also order other memory: a load acquires, a store releases, and an update does both.
 * @example data[0] = answer; atomic.store(ready, 0, 1);
 */
export const atomic = createAtomicOperations(
  Object.freeze({ load: 'acquire', store: 'release', update: 'acq_rel' }),
);

/**
 * Atomics that order no other memory, and are faster than those of `atomic`.
 * @example relaxed.add(histogram, bin, 1);
 */
export const relaxed = createAtomicOperations(
  Object.freeze({ load: 'relaxed', store: 'relaxed', update: 'relaxed' }),
);

/**
 * Orders this thread's earlier memory accesses before its later ones, as seen by all threads in `scope`.
 * @example data[0] = answer; fence(); relaxed.store(ready, 0, 1);
 */
export function fence(scope: Scope = 'device'): void {
  'use gpu';
  emitFence(toPtxScope(scope));
}
