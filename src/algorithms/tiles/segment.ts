// How a warp moves its segment. In device memory the lanes take the elements in turn, so that the accesses coalesce at
// any alignment. In shared memory each lane has consecutive ones. They stay there during the look-back, since more tiles
// fit on a multiprocessor in shared memory than in registers.
import { blockDim, shared, warp, type i32, type TypedArray } from 'warpstep';
import type { ArrayConstructor, Value } from '../arguments.js';
import { createTuple, getWarpIndex, loadClamped, WARP_SIZE } from './input.js';
import { MAX_SMALL_ITEM_COUNT, type Tile } from './tile.js';

const STORE_BATCH_LENGTH = 4;

/** Returns the elements of `array` in this warp's segment of `tile`, at this lane's rank plus each multiple of 32. */
export function loadSegment(array: TypedArray, { itemCount, segmentStart }: Tile): Value[] {
  const lane = warp.rank;
  // An empty segment reads the array's last element.
  const rest = array.subarray(Math.max(0, Math.min(segmentStart, array.length - 1)));
  if (itemCount > MAX_SMALL_ITEM_COUNT && rest.length >= itemCount * WARP_SIZE)
    return createTuple(itemCount, (item) => rest[item * WARP_SIZE + lane]);
  return loadClamped(rest, lane, WARP_SIZE, itemCount);
}

/** A warp's part of a shared array, with capacity for a segment. */
export interface StagingBuffer {
  readonly itemCount: i32;
  readonly loadElement: (index: i32) => Value;
  readonly storeElement: (index: i32, value: Value) => void;
}

/** Returns an uninitialized buffer with `itemCount` elements of `type` for each lane. */
export function createStagingBuffer(type: ArrayConstructor, itemCount: i32): StagingBuffer {
  const elements = shared<TypedArray>(type, blockDim.x * itemCount);
  const start = getWarpIndex() * WARP_SIZE * itemCount;
  return {
    itemCount,
    loadElement: (index) => elements[start + index],
    storeElement: (index, value) => void (elements[start + index] = value),
  };
}

/** Returns a buffer of `type` with the `items` that `loadSegment` returned. The whole warp calls it. */
export function stageItems(items: Value[], type: ArrayConstructor): StagingBuffer {
  const staged = createStagingBuffer(type, items.length);
  const lane = warp.rank;
  items.forEach((value, item) => staged.storeElement(item * WARP_SIZE + lane, value));
  warp.sync();
  return staged;
}

/**
 * Calls `visitItem` on this lane's consecutive elements of `staged`, from its item `start`, which is positive, up to `end`.
 * It may also call it on others, for which `isValid` is false. It loads `batchLength` at a time, which bounds the
 * registers and the code.
 */
export function forEachItem(
  { itemCount, loadElement }: StagingBuffer,
  start: i32,
  end: i32,
  batchLength: i32,
  visitItem: (element: Value, item: i32, isValid: boolean) => void,
): void {
  const laneStart = warp.rank * itemCount;
  const visitBatch = (first: i32, length: i32, isPredicated: boolean): void =>
    createTuple(length, (offset) => loadElement(laneStart + first + offset)).forEach((element, offset) => {
      const item = first + offset;
      visitItem(element, item, !isPredicated || (item >= start && item < end));
    });
  if (itemCount <= MAX_SMALL_ITEM_COUNT) return visitBatch(1, itemCount - 1, true);
  const limit = Math.min(end, itemCount);
  let item = start;
  if (batchLength > 1)
    for (; item <= limit - batchLength; item += batchLength) visitBatch(item, batchLength, false);
  for (; item < limit; item++) visitBatch(item, 1, false);
}

/** Fills `output` with the leading elements of `staged`. The whole warp calls it. */
export function storeSegment(output: TypedArray, { itemCount, loadElement }: StagingBuffer): void {
  warp.sync();
  const target = output.subarray(0, itemCount * WARP_SIZE);
  const { length } = target;
  const storeRows = (first: i32, rowCount: i32): void =>
    void createTuple(rowCount, (row) => {
      const index = first + row * WARP_SIZE;
      if (index < length) target[index] = loadElement(index);
    });
  if (itemCount <= MAX_SMALL_ITEM_COUNT) storeRows(warp.rank, itemCount);
  else
    for (let first = warp.rank; first < length; first += STORE_BATCH_LENGTH * WARP_SIZE)
      storeRows(first, STORE_BATCH_LENGTH);
}
