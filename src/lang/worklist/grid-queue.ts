// The part of a worklist that is in device memory. Blocks add to it during one round, and divide it among themselves
// in the next. A grid barrier separates the rounds.
import { f32FromBits, f32ToBits, popcount, toWord } from '../intrinsics/bits.js';
import { scratch } from '../intrinsics/memory.js';
import { allocateUninitializedScratch, failLaunch, withoutChecks } from '../intrinsics/primitives.js';
import { i32, u32, u64, type f32 } from '../intrinsics/scalars.js';
import { getBlockCount, getBlockRank, getLaneIndex, isFirstThread } from '../intrinsics/threads.js';
import { relaxed } from '../sync/atomics.js';
import { shuffleWithoutLaneCheck } from '../warp/lane-exchange.js';
import { warp } from '../warp/warp.js';
import { loadItem, storeItem, type PackedItem } from './item-array.js';

/** The indices from `begin` up to `end`. */
export type IndexRange = readonly [begin: i32, end: i32];

/** With more long ranges than this in a round, every block has enough work, and processes the others itself. */
const MAX_LONG_RANGES = 1024;

/** Rounds rotate through these headers: one is read, one is written and one is cleared. Each has its own cache line. */
const HEADER_COUNT = 4;
const HEADER_STRIDE = 32;
const ITEM_COUNT = 0;
const LONG_RANGE_COUNT = 1;
/** The largest key of the items' priorities. See `flipPriorityBits`. */
const PRIORITY_KEY = 2;
/** Nonzero once a block has asked the others to end the round. */
const END_REQUEST = 3;
const HEADER_FIELDS = Object.freeze([ITEM_COUNT, LONG_RANGE_COUNT, PRIORITY_KEY, END_REQUEST]);

export interface GridQueueOptions {
  readonly capacity: i32;
  readonly wordCount: i32;
  readonly getPriority: ((item: PackedItem) => f32) | undefined;
  readonly onOverflow: ((item: PackedItem) => void) | undefined;
}

/** What earlier rounds have left for this one. */
export interface RoundInput {
  readonly isEmpty: boolean;
  readonly itemCount: i32;
  readonly longRangeCount: i32;
  /** NaN if there is no item. */
  readonly minPriority: f32;
}

export interface GridQueue {
  /** Starts the next round. Every thread calls it after a grid barrier. */
  beginRound(): RoundInput;
  loadItem(index: i32): PackedItem;
  /** Returns the item of long range `index`, and this block's part of that range. */
  loadLongRange(index: i32): { item: PackedItem; range: IndexRange };
  pushItem(item: PackedItem): void;
  /** Pushes the `item` of each lane that has one, with one atomic update for the warp. The whole warp must call it. */
  pushWarpItems(item: PackedItem | undefined): void;
  /** Adds `range` of `item` for all blocks to share in the next round, and returns false if too many have been added. */
  tryPushLongRange(item: PackedItem, range: IndexRange): boolean;
  /** Asks all blocks to end this round soon. The caller must also push an item or a long range. */
  requestRoundEnd(): void;
  isRoundEndRequested(): boolean;
}

/** Returns this block's contiguous share of the indices below `length`, which must not be negative. */
export function getBlockShare(length: i32): IndexRange {
  'use gpu';
  return withoutChecks(() => {
    const shareLength = u32(Math.ceil(u32(length) / u32(getBlockCount())));
    const getBoundary = (block: i32): i32 => i32(Math.min(shareLength * u32(block), u32(length)));
    return [getBoundary(getBlockRank()), getBoundary(getBlockRank() + 1)];
  });
}

/** Maps the bits of an `f32` to a key that is larger for a smaller number, and such a key back to the bits. */
function flipPriorityBits(bits: u32): u32 {
  return u32(bits ^ (~(i32(bits) >> 31) >>> 1));
}

/**
 * Allocates a queue in scratch memory. Its headers are all zero again once a round finds it empty, so a kernel can use
 * it repeatedly.
 */
export function createGridQueue({
  capacity,
  wordCount,
  getPriority,
  onOverflow,
}: GridQueueOptions): GridQueue {
  'use gpu';
  const headers = scratch(Uint32Array, HEADER_COUNT * HEADER_STRIDE);
  let inputItems = allocateUninitializedScratch(BigUint64Array, capacity * wordCount);
  let outputItems = allocateUninitializedScratch(BigUint64Array, capacity * wordCount);
  // Each entry is a range in one word, followed by its item.
  const longRanges = allocateUninitializedScratch(BigUint64Array, 2 * MAX_LONG_RANGES * (wordCount + 1));
  let round = 0;
  const getHeaderIndex = (roundOffset: i32, field: i32): i32 =>
    ((round + roundOffset) & (HEADER_COUNT - 1)) * HEADER_STRIDE + field;
  const getLongRangeIndex = (roundOffset: i32, index: i32): i32 =>
    ((round + roundOffset) & 1) * MAX_LONG_RANGES + index;
  const failOnOverflow = (waitingCount: u32): never =>
    failLaunch('limit', 'More items are waiting in processWorklist than its capacity.', {
      'waiting items': waitingCount,
      capacity,
    });

  /** Adds `count` to `field` of the next round's header, and returns its previous value. */
  const addToHeader = (field: i32, count: i32): u32 =>
    withoutChecks(() => relaxed.add(headers, getHeaderIndex(1, field), count));
  const storeInHeader = (field: i32, value: u32): void =>
    withoutChecks(() => void relaxed.store(headers, getHeaderIndex(1, field), value));
  const getPriorityKey = (item: PackedItem | undefined): u32 =>
    getPriority && item ? flipPriorityBits(f32ToBits(getPriority(item))) : u32(0);
  const raisePriorityKey = (key: u32): void => {
    if (getPriority) withoutChecks(() => relaxed.max(headers, getHeaderIndex(1, PRIORITY_KEY), key));
  };
  const storeOutputItem = (index: u32, item: PackedItem): void => {
    if (index < u32(capacity)) storeItem(outputItems, i32(index), item);
    else if (onOverflow) {
      // This keeps the count from wrapping.
      storeInHeader(ITEM_COUNT, u32(capacity + 1));
      onOverflow(item);
    } else if (i32(index) < 0) {
      // Unless the count is about to wrap, the next round reports the failure, with the complete count.
      failOnOverflow(index);
    }
  };

  return {
    beginRound() {
      round = (round + 1) & (HEADER_COUNT - 1);
      [inputItems, outputItems] = [outputItems, inputItems];
      const [itemCount, longRangeCount, priorityKey] = withoutChecks(() => {
        if (isFirstThread()) for (const field of HEADER_FIELDS) headers[getHeaderIndex(-1, field)] = 0;
        return HEADER_FIELDS.map((field) => headers[getHeaderIndex(0, field)]);
      });
      if (!onOverflow && itemCount > u32(capacity)) failOnOverflow(itemCount);
      return {
        isEmpty: (itemCount | longRangeCount) === 0,
        itemCount: i32(Math.min(itemCount, u32(capacity))),
        longRangeCount: i32(Math.min(longRangeCount, MAX_LONG_RANGES)),
        minPriority: f32FromBits(flipPriorityBits(priorityKey)),
      };
    },
    loadItem: (index) => loadItem(inputItems, wordCount, index),
    loadLongRange: (index) =>
      withoutChecks(() => {
        const [bounds, ...item] = loadItem(longRanges, wordCount + 1, getLongRangeIndex(0, index));
        const [begin, end] = [i32(bounds), i32(bounds >> 32n)];
        const [first, last] = getBlockShare(end - begin);
        return { item, range: [begin + first, begin + last] };
      }),
    pushItem(item) {
      raisePriorityKey(getPriorityKey(item));
      storeOutputItem(addToHeader(ITEM_COUNT, 1), item);
    },
    pushWarpItems(item) {
      const lanes = warp.ballot(item !== undefined);
      if (lanes === 0) return;
      const first = getLaneIndex() === 0 ? addToHeader(ITEM_COUNT, popcount(lanes)) : u32(0);
      const key = getPriority ? warp.max(getPriorityKey(item)) : u32(0);
      if (getLaneIndex() === 0) raisePriorityKey(key);
      const lowerLaneCount = popcount(lanes & ~(-1 << getLaneIndex()));
      const index = u32(shuffleWithoutLaneCheck(first, 'idx', 0) + u32(lowerLaneCount));
      if (item) storeOutputItem(index, item);
    },
    tryPushLongRange(item, [begin, end]) {
      const index = addToHeader(LONG_RANGE_COUNT, 1);
      if (index >= MAX_LONG_RANGES) return false;
      const bounds = toWord(begin) | u64(toWord(end) << 32n);
      storeItem(
        longRanges,
        withoutChecks(() => getLongRangeIndex(1, i32(index))),
        [bounds, ...item],
      );
      return true;
    },
    requestRoundEnd: () => storeInHeader(END_REQUEST, 1),
    isRoundEndRequested: () =>
      withoutChecks(() => relaxed.load(headers, getHeaderIndex(1, END_REQUEST)) !== 0),
  };
}
