// The methods of typed arrays and tuples that need no allocation. The receiver comes first.
import { getByteDistance, failLaunch, throwCompileError, typeOf } from '../intrinsics/primitives.js';
import { i64, type i32 } from '../intrinsics/scalars.js';

type ElementCallback<T, R> = (element: T, index: i32, list: readonly T[]) => R;

/** A tuple of up to this length is sorted by a sorting network, which needs no branch and no run-time index. */
const MAX_NETWORK_LENGTH = 16;

function findIndex<T>(list: readonly T[], predicate: ElementCallback<T, unknown>): i32 {
  'use gpu';
  for (const [index, element] of list.entries()) if (predicate(element, index, list)) return index;
  return -1;
}

function findLastIndex<T>(list: readonly T[], predicate: ElementCallback<T, unknown>): i32 {
  for (const fromEnd of list.keys()) {
    const index = list.length - 1 - fromEnd;
    if (predicate(list[index], index, list)) return index;
  }
  return -1;
}

export const arrayMethods = Object.freeze({
  findIndex,
  findLastIndex,
  find<T>(list: readonly T[], predicate: ElementCallback<T, unknown>): T | undefined {
    for (const [index, element] of list.entries()) if (predicate(element, index, list)) return element;
    return undefined;
  },
  findLast<T>(list: readonly T[], predicate: ElementCallback<T, unknown>): T | undefined {
    let found: T | undefined;
    const index = findLastIndex(list, (element, at) => predicate((found = element), at, list));
    return index < 0 ? undefined : found;
  },
  some: <T>(list: readonly T[], predicate: ElementCallback<T, unknown>): boolean =>
    findIndex(list, predicate) >= 0,
  every: <T>(list: readonly T[], predicate: ElementCallback<T, unknown>): boolean =>
    findIndex(list, (element, index) => !predicate(element, index, list)) < 0,
  indexOf: <T>(list: readonly T[], searchElement: T, ...from: number[]): i32 =>
    findIndex(list, (element, index) => element === searchElement && isAtOrAfter(list, index, from)),
  lastIndexOf<T>(list: readonly T[], searchElement: T, ...from: number[]): i32 {
    const last = from.length > 0 ? resolveIndex(list, from[0]) : list.length;
    return findLastIndex(list, (element, index) => index <= last && element === searchElement);
  },
  includes: <T>(list: readonly T[], searchElement: T, ...from: number[]): boolean =>
    findIndex(
      list,
      (element, index) => isSameValueZero(element, searchElement) && isAtOrAfter(list, index, from),
    ) >= 0,
  at<T>(list: readonly T[], relativeIndex: number): T | undefined {
    const index = resolveIndex(list, relativeIndex);
    return index >= 0 && index < list.length ? list[index] : undefined;
  },
  forEach<T>(list: readonly T[], callback: ElementCallback<T, unknown>): void {
    for (const [index, element] of list.entries()) callback(element, index, list);
  },
  reduce<T>(
    list: readonly T[],
    reducer: (accumulator: T, element: T, index: i32, list: readonly T[]) => T,
    ...initial: T[]
  ): T {
    let accumulator = initial.length > 0 ? initial[0] : list[0];
    for (const [index, element] of list.entries()) {
      if (initial.length > 0 || index > 0) accumulator = reducer(accumulator, element, index, list);
    }
    return accumulator;
  },
  fill<T>(list: T[], element: T, start = 0, end = Infinity): T[] {
    if (Array.isArray(list)) {
      for (const index of list.keys())
        if (isAtOrAfter(list, index, [start]) && !isAtOrAfter(list, index, [end])) list[index] = element;
    } else {
      const array = list as Float64Array;
      const part = start === 0 && end === Infinity ? array : array.subarray(start, end);
      for (const index of part.keys()) part[index] = element as number;
    }
    return list;
  },
  set,
  copyWithin(array: Float64Array, target: number, start: number, end?: number): Float64Array {
    const to = array.subarray(target);
    set(to, array.subarray(start, end).subarray(0, to.length));
    return array;
  },
  reverse<T>(list: T[]): T[] {
    for (let low = 0, high = list.length - 1; low < high; low++, high--) swapElements(list, low, high);
    return list;
  },
  /** An insertion sort, which is stable and suits the short arrays of one thread. */
  sort<T>(list: T[], compare?: (a: T, b: T) => number): T[] {
    if (!compare && Array.isArray(list))
      throwCompileError(
        'Without a comparison, JavaScript sorts a plain array as strings.',
        'Write sort((a, b) => a - b).',
      );
    const isAfter = (a: T, b: T): boolean => {
      // JavaScript puts undefined last, without calling `compare`.
      if (a === undefined || b === undefined) return b !== undefined;
      return compare ? compare(a, b) > 0 : isAfterByDefault(a, b);
    };
    if (Array.isArray(list) && list.length <= MAX_NETWORK_LENGTH) {
      for (const next of list.keys())
        for (const back of list.keys())
          if (back < next && isAfter(list[next - back - 1], list[next - back]))
            swapElements(list, next - back - 1, next - back);
      return list;
    }
    for (let next = 1; next < list.length; next++)
      for (let index = next; index > 0 && isAfter(list[index - 1], list[index]); index--)
        swapElements(list, index - 1, index);
    return list;
  },
});

function swapElements(list: unknown[], firstIndex: i32, secondIndex: i32): void {
  [list[firstIndex], list[secondIndex]] = [list[secondIndex], list[firstIndex]];
}

/** Whether `a` follows `b` in a typed array's default order, where NaN is last and -0 precedes 0. */
/** Whether `a` follows `b` in the order of `TypedArray.prototype.sort`. */
export function isAfterByDefault<T>(a: T, b: T): boolean {
  'use gpu';
  if (typeof a !== 'number' || typeof b !== 'number' || !['f32', 'f64'].includes(typeOf(a))) return a > b;
  return a > b || (Number.isNaN(a) && !Number.isNaN(b)) || (a === 0 && b === 0 && 1 / a > 1 / b);
}

function set(array: Float64Array, source: Float64Array, offset = 0): void {
  const start = Math.trunc(offset) || 0;
  // If `source` has elements, the bounds checks of the stores cover `offset`.
  if (source.length === 0 && (start < 0 || start > array.length))
    failLaunch('assert', 'The offset of set is outside the array.', { offset, length: array.length });
  if (isOverwritingUnread(array, source, start)) {
    for (let index = source.length - 1; index >= 0; index--) array[start + index] = source[index];
  } else for (const [index, element] of source.entries()) array[start + index] = element;
}

/** Whether a forward copy of `source` to `array` at `start` would overwrite elements that it has not read yet. */
function isOverwritingUnread(array: Float64Array, source: Float64Array, start: number): boolean {
  const byteDistance = getByteDistance(source, array);
  if (byteDistance === undefined) return false;
  const [size, sourceSize] = [array.BYTES_PER_ELEMENT, source.BYTES_PER_ELEMENT];
  const targetOffset = byteDistance + i64(start) * BigInt(size);
  const overlaps =
    targetOffset < i64(source.length) * BigInt(sourceSize) &&
    -targetOffset < i64(source.length) * BigInt(size);
  if (size !== sourceSize && overlaps)
    failLaunch('assert', 'set cannot copy between overlapping arrays whose elements differ in size.');
  return overlaps && targetOffset > 0n;
}

/** Truncates `relativeIndex`, and counts it from the end of `list` if it is negative. */
function resolveIndex(list: readonly unknown[], relativeIndex = 0): number {
  const truncated = Math.trunc(relativeIndex) || 0;
  return truncated < 0 ? truncated + list.length : truncated;
}

function isAtOrAfter(list: readonly unknown[], index: i32, [from]: number[]): boolean {
  return index >= resolveIndex(list, from);
}

function isSameValueZero(a: unknown, b: unknown): boolean {
  return a === b || (a !== a && b !== b);
}
