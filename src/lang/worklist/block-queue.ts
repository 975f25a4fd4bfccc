// The part of a worklist that is in a block's shared memory. The block works in passes: each processes the items of
// the one before, and ends with a block barrier.
import { shared } from '../intrinsics/memory.js';
import { declareBlockStorage, withoutChecks } from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockSize, getRankInBlock } from '../intrinsics/threads.js';
import { relaxed } from '../sync/atomics.js';
import type { GridQueue } from './grid-queue.js';
import { loadItem, storeItem, type PackedItem } from './item-array.js';

/** Passes rotate through this many counters, so that one can be cleared while the others are in use. */
const SLOT_COUNT = 4;
/** Each slot has the number of items that its pass pushed, then whether the end of the round was requested. */
const SLOT_STRIDE = 2;
const DEFERRED_COUNT_INDEX = SLOT_COUNT * SLOT_STRIDE;
/** Passes alternate between sections 0 and 1 of the items. This section holds the items that wait for a later round. */
const DEFERRED_SECTION = 2;

const counters = declareBlockStorage(Int32Array, DEFERRED_COUNT_INDEX + 1);

/** Each section holds one item for each thread of the block. An item that does not fit goes to the grid's queue. */
export interface BlockQueue {
  /** Empties the queue. Every thread calls it after a grid barrier, and a block barrier must precede the next pass. */
  clearItems(): void;
  /** Returns item `index` of the current pass. */
  loadItem(index: i32): PackedItem;
  /** Sets the item of the next pass whose index is this thread's rank. */
  storeOwnItem(item: PackedItem): void;
  pushItem(item: PackedItem): void;
  /** Keeps `item` until `flushDeferredItems`. */
  deferItem(item: PackedItem): void;
  /** Every thread calls this at the start of a pass. */
  beginPass(): void;
  /** Every thread calls this after the barrier that ends a pass. The items that it pushed become the current ones. */
  endPass(): { itemCount: i32; isRoundEndRequested: boolean };
  /** Moves the `itemCount` current items to the grid's queue. */
  flushItems(itemCount: i32): void;
  flushDeferredItems(): void;
}

export function createBlockQueue(gridQueue: GridQueue, wordCount: i32, canDefer: boolean): BlockQueue {
  'use gpu';
  const capacity = getBlockSize();
  const rank = getRankInBlock();
  const items = shared(BigUint64Array, (canDefer ? 3 : 2) * wordCount * capacity);
  let pass = 0;
  const getSlotIndex = (passOffset: i32): i32 => ((pass + passOffset) & (SLOT_COUNT - 1)) * SLOT_STRIDE;
  const getItemIndex = (section: i32, index: i32): i32 => withoutChecks(() => section * capacity + index);
  const appendItem = (counter: i32, section: i32, item: PackedItem): void => {
    const index = relaxed.add(counters, counter, 1, 'block');
    if (index < capacity) return storeItem(items, getItemIndex(section, index), item);
    // This keeps the count from wrapping.
    relaxed.store(counters, counter, capacity, 'block');
    gridQueue.pushItem(item);
  };
  const loadCurrentItem = (index: i32): PackedItem =>
    loadItem(items, wordCount, getItemIndex(pass & 1, index));
  // The last threads are the least likely to have an item.
  const reverseRank = capacity - 1 - rank;

  return {
    clearItems() {
      pass = 0;
      if (rank === 0) [counters[0], counters[DEFERRED_COUNT_INDEX]] = [0, 0];
    },
    loadItem: loadCurrentItem,
    storeOwnItem: (item) => storeItem(items, getItemIndex(pass & 1, rank), item),
    pushItem: (item) => appendItem(getSlotIndex(0), ~pass & 1, item),
    deferItem: (item) => appendItem(DEFERRED_COUNT_INDEX, DEFERRED_SECTION, item),
    beginPass() {
      if (reverseRank !== 0) return;
      counters[getSlotIndex(1)] = 0;
      counters[getSlotIndex(0) + 1] = gridQueue.isRoundEndRequested() ? 1 : 0;
    },
    endPass() {
      const slot = getSlotIndex(0);
      pass = (pass + 1) & (SLOT_COUNT - 1);
      return { itemCount: Math.min(counters[slot], capacity), isRoundEndRequested: counters[slot + 1] !== 0 };
    },
    flushItems: (itemCount) => gridQueue.pushWarpItems(rank < itemCount ? loadCurrentItem(rank) : undefined),
    flushDeferredItems() {
      if (!canDefer) return;
      const hasItem = reverseRank < counters[DEFERRED_COUNT_INDEX];
      gridQueue.pushWarpItems(
        hasItem ? loadItem(items, wordCount, getItemIndex(DEFERRED_SECTION, reverseRank)) : undefined,
      );
    },
  };
}
