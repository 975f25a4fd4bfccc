// A single-pass scan over the tiles of an array, by decoupled look-back.
//
// Each block publishes the total of its tile, and combines those of earlier tiles into its prefix. It always reads the
// same totals and combines them in the same tree, so the result does not depend on timing:
// - Its first warp reduces the totals of the earlier tiles in its group of 32.
// - Its second warp reduces the inclusive prefix of the group 32 before its own, and the totals of the 31 between.
// The last tile of a group publishes that group's total and its inclusive prefix.
import { block, blockDim, gridDim, warp, type i32, type ValueCodec } from 'warpstep';
import type { Operator } from '../arguments.js';
import { getWarpIndex, WARP_SIZE } from './input.js';
import { createPublishedSlots, createSharedSlots } from './slots.js';
import type { Tile } from './tile.js';

/** Returns the reduction of `prefix` and `suffix`, of which each is undefined if it covers no element. */
export function joinTotals<T>(
  prefix: T | undefined,
  suffix: T | undefined,
  operator: Operator<T>,
): T | undefined {
  return suffix === undefined ? prefix : prefix === undefined ? suffix : operator(prefix, suffix);
}

/** Publishes `tileTotal`, and returns the reduction of the tiles before `tileIndex`. The whole block calls it. */
function findTilePrefix<T>(
  tileIndex: i32,
  tileTotal: T,
  operator: Operator<T>,
  codec: ValueCodec<T>,
): T | undefined {
  const [group, position] = [tileIndex >> 5, tileIndex & (WARP_SIZE - 1)];
  const groupCount = Math.ceil(gridDim.x / WARP_SIZE);
  const published = createPublishedSlots(codec, gridDim.x + 2 * groupCount);
  const [firstGroupTotal, firstGroupPrefix] = [gridDim.x, gridDim.x + groupCount];
  /** The results of the first two warps. */
  const partials = createSharedSlots(codec, 2);
  const warpIndex = getWarpIndex();
  const endsGroup = block.rank === 0 && position === WARP_SIZE - 1;
  if (block.rank === 0) published.publishValue(tileIndex, tileTotal);
  if (tileIndex === 0) return undefined;

  let groupTotal = tileTotal;
  const slotCount = warpIndex === 0 ? position : Math.min(group, WARP_SIZE);
  if (warpIndex < 2 && slotCount > 0) {
    const distance = slotCount - Math.min(warp.rank, slotCount - 1);
    const groupSlot = (distance === WARP_SIZE ? firstGroupPrefix : firstGroupTotal) + group;
    const slot = (warpIndex === 0 ? tileIndex : groupSlot) - distance;
    const partial = warp.reduce(published.waitForValue(slot), operator, slotCount);
    if (warp.rank === 0) partials.storeValue(warpIndex, partial);
    if (endsGroup)
      published.publishValue(firstGroupTotal + group, (groupTotal = operator(partial, tileTotal)));
  }
  block.sync();

  const groupPrefix = group > 0 ? partials.loadValue(1) : undefined;
  if (endsGroup)
    published.publishValue(firstGroupPrefix + group, joinTotals(groupPrefix, groupTotal, operator)!);
  return joinTotals(groupPrefix, position > 0 ? partials.loadValue(0) : undefined, operator);
}

/**
 * Returns the reduction of all elements before this warp's segment of `tile`, or undefined if there are none. The whole
 * block calls it. `segmentTotal` is read in the lane `sourceLane`. `operator` returns the types of `codec`.
 */
export function findSegmentPrefix<T>(
  tile: Tile,
  segmentTotal: T,
  sourceLane: i32,
  operator: Operator<T>,
  codec: ValueCodec<T>,
): T | undefined {
  const segmentTotals = createSharedSlots(codec, blockDim.x / WARP_SIZE);
  if (warp.rank === sourceLane) segmentTotals.storeValue(getWarpIndex(), segmentTotal);
  block.sync();
  // The first warp has no prefix in the tile, and reduces all segments instead.
  const count = getWarpIndex() === 0 ? tile.segmentCount : Math.min(getWarpIndex(), tile.segmentCount);
  const total = segmentTotals.reduceValues(count, operator);
  const tilePrefix = gridDim.x === 1 ? undefined : findTilePrefix(tile.index, total, operator, codec);
  return joinTotals(tilePrefix, getWarpIndex() > 0 ? total : undefined, operator);
}

/**
 * Like `findSegmentPrefix`, given the reduction `laneTotal` of this lane's consecutive elements. It also returns the
 * reduction of all elements before those, which means nothing in a lane without elements.
 */
export function scanLaneTotals<T>(
  tile: Tile,
  laneTotal: T,
  operator: Operator<T>,
  codec: ValueCodec<T>,
): { segmentPrefix: T | undefined; lanePrefix: T | undefined } {
  const laneCount = Math.floor((tile.segmentLength + tile.itemCount - 1) / tile.itemCount);
  const inclusive = warp.scanInclusive(laneTotal, operator, laneCount);
  const exclusive = warp.shuffleUp(inclusive as number, 1) as T;
  const segmentPrefix = findSegmentPrefix(tile, inclusive, Math.max(0, laneCount - 1), operator, codec);
  const hasEarlierLane = warp.rank > 0 && warp.rank < laneCount;
  return {
    segmentPrefix,
    lanePrefix: joinTotals(segmentPrefix, hasEarlierLane ? exclusive : undefined, operator),
  };
}
