// How the threads of a grid read an array.
import { assert, block, blockDim, blockIdx, grid, loadVector, type i32, type TypedArray } from 'warpstep';
import type { Value } from '../arguments.js';

export const WARP_SIZE = 32;

export function getWarpIndex(): i32 {
  return Math.floor(block.rank / WARP_SIZE);
}

/** Returns a tuple of `length` elements, of which `createElement` gives each. */
export function createTuple<T>(length: i32, createElement: (index: i32) => T): T[] {
  return Array.from({ length }, (_, index) => createElement(index));
}

/** Returns the leading elements of `array` that the option `inputCount` selects. */
export function limitInput<T extends TypedArray>(array: T, inputCount: Int32Array | undefined): T {
  if (!inputCount) return array;
  const count = inputCount[0];
  if (count < 0 || count > array.length)
    throw new Error(`inputCount is ${count}, and must be from 0 to the input's length, ${array.length}.`);
  return array.subarray(0, count) as T;
}

/** Returns `itemCount` elements of `array`, `stride` apart from `first`. Those past its end repeat its last. */
export function loadClamped(array: TypedArray, first: i32, stride: i32, itemCount: i32): Value[] {
  // After this check, the loads need none.
  assert(array.length > 0);
  return createTuple(itemCount, (item) => array[Math.min(first + item * stride, array.length - 1)]);
}

/** Returns the reduction of the first `validCount` of `items`, or the first item if that count is not positive. */
export function reduceItems<T>(items: T[], validCount: i32, operator: (a: T, b: T) => T): T {
  return items.reduce((total, item, index) => (index < validCount ? operator(total, item) : total));
}

/** Calls `visitElement` on each element of `array` in some thread of the grid, which loads `itemCount` at once. */
export function forEachElement<T extends TypedArray>(
  array: T,
  itemCount: i32,
  visitElement: (element: T[number]) => void,
): void {
  const vectorCount = Math.floor(array.length / itemCount);
  for (const vector of grid.range(vectorCount))
    loadVector(array, vector * itemCount, itemCount).forEach((element) => visitElement(element));
  if (blockIdx.x === 0 && block.rank < array.length % itemCount)
    visitElement(array[array.length - 1 - block.rank]);
}

/** A division of an array into runs of consecutive chunks, one run for each of the first warps of the grid. */
export interface WarpRuns<T> {
  /** The number of warps that have a run. */
  readonly runCount: i32;
  /** Calls `visitChunk` on each chunk of this warp's run in order, with the array from the chunk's `start` on. */
  forEachChunk(visitChunk: (rest: T, start: i32, isFirst: boolean) => void): void;
}

/**
 * Divides `array` into chunks of `itemCount` elements for each lane of a warp, among at most `maxBlocks` blocks. Without
 * `maxBlocks`, the grid has a warp for each chunk.
 */
export function divideAmongWarps<T extends TypedArray>(
  array: T,
  itemCount: i32,
  maxBlocks: i32 | undefined,
): WarpRuns<T> {
  const [warpsPerBlock, chunkLength] = [blockDim.x / WARP_SIZE, itemCount * WARP_SIZE];
  const chunkCount = Math.ceil(array.length / chunkLength);
  const runLength =
    maxBlocks === undefined ? 1 : Math.max(1, Math.ceil(chunkCount / (maxBlocks * warpsPerBlock)));
  const firstChunk = (blockIdx.x * warpsPerBlock + getWarpIndex()) * runLength;
  return {
    runCount: Math.ceil(chunkCount / runLength),
    forEachChunk(visitChunk) {
      const visitIndex = (chunk: i32): void =>
        visitChunk(array.subarray(chunk * chunkLength) as T, chunk * chunkLength, chunk === firstChunk);
      const endChunk = Math.min(firstChunk + runLength, chunkCount);
      if (maxBlocks !== undefined) for (let chunk = firstChunk; chunk < endChunk; chunk++) visitIndex(chunk);
      else if (firstChunk < chunkCount) visitIndex(firstChunk);
    },
  };
}
