// Assigns the tiles of an array to blocks in the order in which they start. Each warp has a segment of its block's tile.
import {
  addressOf,
  block,
  blockDim,
  blockIdx,
  gridDim,
  ptx,
  relaxed,
  scratch,
  shared,
  type i32,
  type TypedArray,
} from 'warpstep';
import { createTuple, getWarpIndex, WARP_SIZE } from './input.js';

const CACHE_LINE_BYTES = 128;
/** A tile with up to this many elements for each thread is optimized for latency, and so for short code. */
export const MAX_SMALL_ITEM_COUNT = 9;

/** Returns `value`, which is not negative, in a form from which the compiler can tell that. */
function assumeNonNegative(value: i32): i32 {
  return value & 0x7fff_ffff;
}

/**
 * Returns how many blocks have called this before. Blocks start in no guaranteed order, so a block may wait only for
 * those with a lower ticket. It is a block barrier.
 */
export function takeTicket(): i32 {
  if (gridDim.x === 1) {
    block.sync();
    return 0;
  }
  const ticket = shared(Int32Array, 1);
  if (block.rank === 0) ticket[0] = relaxed.add(scratch(Int32Array, 1), 0, 1);
  block.sync();
  return assumeNonNegative(ticket[0]);
}

/**
 * Starts to fetch the tile `blockIdx.x` of `array` into the L2 cache. A block that starts at about the same time gets
 * that tile, so the fetch overlaps the wait for its ticket.
 */
function prefetchTile(array: TypedArray, itemCount: i32): void {
  const [lineLength, tileLength] = [CACHE_LINE_BYTES / array.BYTES_PER_ELEMENT, blockDim.x * itemCount];
  createTuple(Math.ceil(itemCount / lineLength), (row) => {
    const offset = (row * blockDim.x + block.rank) * lineLength;
    const index = assumeNonNegative((Math.imul(blockIdx.x, tileLength) + offset) | 0);
    if (offset < tileLength && index < array.length)
      ptx('void', 'volatile')`prefetch.global.L2 [${addressOf(array, index)}];`;
  });
}

export interface Tile {
  readonly index: i32;
  /** A segment has up to this many elements for each lane. */
  readonly itemCount: i32;
  /** The number of segments that have an element. It is 0 if the tile is past the end of the array. */
  readonly segmentCount: i32;
  /** The index in the array of the first element of this warp's segment. */
  readonly segmentStart: i32;
  readonly segmentLength: i32;
  /** Whether this warp's segment has the last element of the array. */
  readonly hasLastElement: boolean;
}

/** Claims the next tile of `inputs`, which have one length, with `itemCount` elements for each thread. */
export function claimTile(inputs: TypedArray[], itemCount: i32): Tile {
  const [{ length }] = inputs;
  if (itemCount > MAX_SMALL_ITEM_COUNT) inputs.forEach((input) => prefetchTile(input, itemCount));
  const index = takeTicket();
  const [segmentCapacity, tileCapacity] = [WARP_SIZE * itemCount, blockDim.x * itemCount];
  const start = Math.min(assumeNonNegative(Math.imul(index, tileCapacity)), length);
  const tileLength = Math.min(assumeNonNegative(length - start), tileCapacity);
  const offset = Math.min(getWarpIndex() * segmentCapacity, tileLength);
  const segmentStart = assumeNonNegative((start + offset) | 0);
  const segmentLength = Math.min(Math.max(0, tileLength - offset), segmentCapacity);
  return {
    index,
    itemCount,
    segmentCount: Math.floor((tileLength + segmentCapacity - 1) / segmentCapacity),
    segmentStart,
    segmentLength,
    hasLastElement: segmentLength > 0 && segmentLength === length - segmentStart,
  };
}
