// Divides the index ranges of a block's items among its threads.
import { WARP_SIZE } from '../../abi/scalars.js';
import { syncBlock, voteAnyInBlock } from '../block/barrier.js';
import { block } from '../block/block.js';
import { shared } from '../intrinsics/memory.js';
import { markAsPolling, withoutChecks } from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockSize, getLaneIndex, getRankInBlock } from '../intrinsics/threads.js';
import { shuffleWithoutLaneCheck } from '../warp/lane-exchange.js';
import type { IndexRange } from './grid-queue.js';

const LOG2_WARP_SIZE = Math.log2(WARP_SIZE);
/** The block takes at most this many indices of a range at a time, so that their total fits an `i32`. */
const MAX_CHUNK_LENGTH = 2 ** 20;

/** The consecutive lanes of a warp that share an item. Their number is a power of two. */
export interface LaneGroup {
  readonly itemIndex: i32;
  readonly size: i32;
  /** This thread's index in the group. */
  readonly rank: i32;
}

/** Returns this thread's group, when each of `itemCount` items gets as many lanes as the block's size allows. */
export function getLaneGroup(itemCount: i32): LaneGroup {
  'use gpu';
  const shift = Math.min(Math.clz32((itemCount - 1) | 0) - Math.clz32(getBlockSize()) - 1, LOG2_WARP_SIZE);
  const size = 1 << Math.max(shift, 0);
  return {
    itemIndex: getRankInBlock() >> Math.max(shift, 0),
    size,
    rank: getRankInBlock() & ((size - 1) | 0),
  };
}

/** Returns the `range` of the first lane of `group`. The whole warp must call it. */
export function broadcastRange(group: LaneGroup, [begin, end]: IndexRange): IndexRange {
  'use gpu';
  const leader = getLaneIndex() - group.rank;
  return [shuffleWithoutLaneCheck(begin, 'idx', leader), shuffleWithoutLaneCheck(end, 'idx', leader)];
}

/** Calls `visitIndex` for this thread's share of `range`, which must be short, since the loop polls no abort flag. */
export function visitRangeInGroup(
  group: LaneGroup,
  [begin, end]: IndexRange,
  visitIndex: (index: i32) => void,
): void {
  'use gpu';
  const length = (end - begin) | 0;
  for (let offset = group.rank; offset < length; offset = (offset + group.size) | 0) {
    markAsPolling();
    visitIndex((begin + offset) | 0);
  }
}

/** Returns the last index below `count` at which the ascending `positions` are at most `position`. */
function findPosition(positions: Int32Array, count: i32, position: i32): i32 {
  let index = 0;
  for (let step = 1 << (31 - Math.clz32(count)); step > 0; step >>= 1) {
    markAsPolling();
    const candidate = Math.min(index + step, count - 1);
    if (positions[candidate] <= position) index = candidate;
  }
  return index;
}

/**
 * Synchronizes the block, divides the indices of its `itemCount` ranges evenly among its threads, and if there were
 * any, synchronizes it again. `range` is that of the item of `group` in its first lane, and empty in the other threads.
 */
export function visitRangesInBlock(
  itemCount: i32,
  group: LaneGroup,
  range: IndexRange,
  visitIndex: (itemIndex: i32, index: i32) => void,
): void {
  'use gpu';
  // With all ranges concatenated, these are the position at which each begins, and its first index.
  const positions = shared(Int32Array, getBlockSize() + 1);
  const firstIndices = shared(Int32Array, getBlockSize());
  let [begin] = range;
  while (voteAnyInBlock(begin < range[1])) {
    const totalLength = withoutChecks(() => {
      const length = Math.min(range[1] - begin, MAX_CHUNK_LENGTH);
      const position = block.prefixSum(length);
      if (group.rank === 0 && group.itemIndex < itemCount)
        [positions[group.itemIndex], firstIndices[group.itemIndex]] = [position, begin];
      if (getRankInBlock() === getBlockSize() - 1) positions[itemCount] = position + length;
      begin += length;
      syncBlock();
      return positions[itemCount];
    });
    for (
      let position = getRankInBlock();
      position < totalLength;
      position = (position + getBlockSize()) | 0
    ) {
      const itemIndex = withoutChecks(() => findPosition(positions, itemCount, position));
      visitIndex(
        itemIndex,
        withoutChecks(() => firstIndices[itemIndex] + (position - positions[itemIndex])),
      );
    }
  }
}
