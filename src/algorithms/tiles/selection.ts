// How a warp selects elements of its segment, and writes them consecutively to an output.
import { popcount, setResult, warp, type i32, type TypedArray, type u32 } from 'warpstep';
import type { ArrayConstructor, Value } from '../arguments.js';
import { WARP_SIZE } from './input.js';
import { createStagingBuffer, loadSegment, type StagingBuffer } from './segment.js';
import type { Tile } from './tile.js';

/** The selected elements of a warp's segment. */
export interface Selection {
  readonly staged: StagingBuffer;
  readonly count: i32;
  /** In each lane, one bit for each of the 32 elements from 32 times its rank, which is set if that is selected. */
  readonly mask: u32;
}

/**
 * Selects the elements of `input`, whose constructor is `type`, in this warp's segment of `tile`: those for which
 * `isSelected` holds, or without that the first of each run of equal ones. The whole warp calls it.
 */
export function selectInSegment(
  input: TypedArray,
  type: ArrayConstructor,
  tile: Tile,
  isSelected: ((value: Value, index: i32) => unknown) | undefined,
): Selection {
  const { itemCount, segmentStart, segmentLength } = tile;
  const lane = warp.rank;
  const staged = createStagingBuffer(type, itemCount);
  const items = loadSegment(input, tile);
  const beforeSegment = isSelected ? items[0] : input[Math.max(0, segmentStart - 1)];
  const startsRun = (item: i32): boolean => {
    const sent = lane < WARP_SIZE - 1 ? items[item] : item === 0 ? beforeSegment : items[item - 1];
    const isChange = items[item] !== warp.shuffle(sent, lane - 1);
    return isChange || (item === 0 && segmentStart === 0 && lane === 0);
  };
  const lowerLanes = ~(-1 << lane);
  let count = 0;
  let mask: u32 = 0;
  items.forEach((value, item) => {
    const offset = item * WARP_SIZE + lane;
    const isKept = isSelected
      ? offset < segmentLength && !!isSelected(value, (segmentStart + offset) | 0)
      : startsRun(item) && offset < segmentLength;
    const lanes = warp.ballot(isKept);
    // The minimum changes no index, and spares the store its bounds check.
    const index = Math.min(count + popcount(lanes & lowerLanes), WARP_SIZE * itemCount - 1);
    if (isKept) staged.storeElement(index, value);
    count += popcount(lanes);
    if (lane === item) mask = lanes;
  });
  return { staged, count, mask };
}

/** Returns the `length` elements of `output`, the parameter `name`, from `start`. Throws if it has too few. */
export function reserveOutput(name: string, output: TypedArray, start: i32, length: i32): TypedArray {
  const end = (start + length) | 0;
  if (end > output.length)
    throw new Error(`${name} has ${output.length} elements, and the result has at least ${end}.`);
  return output.subarray(start, end);
}

/** Stores `count` in the option `outputCount`, or without that makes it the launch's result. One thread calls it. */
export function reportCount(count: i32, outputCount: Int32Array | undefined): void {
  if (outputCount) outputCount[0] = count;
  else setResult(count);
}
