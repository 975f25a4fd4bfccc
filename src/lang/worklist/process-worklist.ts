// Processes items, which may push further items, until none is left. A block keeps the items that it pushes in shared
// memory for several passes, so a chain of items crosses few grid barriers.
import { syncBlock } from '../block/barrier.js';
import { grid } from '../grid/grid.js';
import { inferValueLayout, isPure, markAsPolling, withoutChecks } from '../intrinsics/primitives.js';
import { f32, i32 } from '../intrinsics/scalars.js';
import { getBlockCount, getBlockSize, getRankInBlock } from '../intrinsics/threads.js';
import { createBlockQueue, type BlockQueue } from './block-queue.js';
import { broadcastRange, getLaneGroup, visitRangeInGroup, visitRangesInBlock } from './distribute-ranges.js';
import {
  createGridQueue,
  getBlockShare,
  type GridQueue,
  type IndexRange,
  type RoundInput,
} from './grid-queue.js';
import { createItemCodec, type ItemCodec, type PackedItem } from './item-array.js';

/** Adds `item` to the worklist. */
export type PushItem<Item> = (item: Item) => void;

export interface Worklist<Item> {
  /** The maximum number of waiting items. It may depend only on the kernel's arguments, `blockDim` and `gridDim`. */
  capacity: number;
  /** Pushes the first items. Every thread calls it once. */
  seed(push: PushItem<Item>): void;
  /** Returns the indices from `begin` up to `end` for which `item` is processed. It is called once for each item. */
  range?(item: Item): readonly [begin: number, end: number];
  /** Processes `item` for one `index` of its range. Without `range`, it is called once, with an `index` of 0. */
  process(item: Item, push: PushItem<Item>, index: i32): void;
  /**
   * Postpones each item whose `getPriority` is more than `window` above the lowest of the waiting items. This affects
   * only the order.
   * @example order: { getPriority: ([, distance]) => distance, window: 16 * meanWeight },
   */
  order?: { getPriority(item: Item): number; window: number };
  /** Receives each item that would exceed `capacity`. The item is then dropped, and the launch does not fail. */
  onOverflow?: (item: Item) => void;
}

/** A block that runs further ahead of the others mostly does work that they will supersede. */
const MAX_PASSES_PER_ROUND = 32;
/** A block ends the round early once it holds more items than this, and more than twice its share of the input. */
const MIN_UNBALANCED_COUNT = 128;
/** An item's lanes process its range if that has at most this many indices per lane, or `MAX_SERIAL_LENGTH` in all. */
const MAX_INDICES_PER_LANE = 2;
const MAX_SERIAL_LENGTH = 4;
/** A range with more indices than this per thread of a block is worth a grid barrier, after which all blocks share it. */
const MAX_INDICES_PER_THREAD = 8;
const EMPTY_RANGE: IndexRange = Object.freeze([0, 0]);

interface WorklistState<Item> {
  readonly worklist: Worklist<Item>;
  readonly codec: ItemCodec<Item>;
  readonly gridQueue: GridQueue;
  readonly blockQueue: BlockQueue;
}

/** The items of one pass, which are the current ones of the block's queue. */
interface Batch {
  readonly itemCount: i32;
  /** If not negative, the items are those of the grid's long ranges from this index on. */
  readonly firstLongRange: i32;
  /** Items with a higher priority value are deferred to a later round. */
  readonly maxPriority: f32;
}

/** An empty range ends where it begins, so that its length cannot overflow. */
function toIndexRange([begin, end]: readonly [number, number]): IndexRange {
  const range: [i32, i32] = [begin, end];
  return [range[0], Math.max(...range)];
}

/** Processes the items of `batch`, and synchronizes the block. */
function runPass<Item>(
  { worklist, codec, gridQueue, blockQueue }: WorklistState<Item>,
  { itemCount, firstLongRange, maxPriority }: Batch,
): void {
  const push: PushItem<Item> = (item) => blockQueue.pushItem(codec.packItem(item));
  const processIndex = (item: PackedItem, index: i32): void =>
    worklist.process(codec.unpackItem(item), push, index);
  const isLate = (item: PackedItem): boolean =>
    worklist.order !== undefined && f32(worklist.order.getPriority(codec.unpackItem(item))) > maxPriority;
  if (!worklist.range) {
    if (getRankInBlock() < itemCount) {
      const item = blockQueue.loadItem(getRankInBlock());
      if (isLate(item)) blockQueue.deferItem(item);
      else processIndex(item, i32(0));
    }
    return syncBlock();
  }

  const group = getLaneGroup(itemCount);
  const isLeader = group.rank === 0;
  const hasItem = group.itemIndex < itemCount;
  const item = hasItem ? blockQueue.loadItem(group.itemIndex) : codec.emptyItem;
  const getRange = (): IndexRange | undefined =>
    isLate(item) ? undefined : toIndexRange(worklist.range!(codec.unpackItem(item)));
  // If that accesses no memory, all lanes of a group get the same result, and need no shuffle.
  const isRangePure = isPure(getRange);
  let range = EMPTY_RANGE;
  if (hasItem && firstLongRange < 0 && (isRangePure || isLeader)) {
    const ownRange = getRange();
    if (!ownRange && isLeader) blockQueue.deferItem(item);
    range = ownRange ?? EMPTY_RANGE;
  }
  if (!isRangePure) range = broadcastRange(group, range);

  const length = range[1] - range[0];
  let blockRange = EMPTY_RANGE;
  if (
    firstLongRange < 0 &&
    length <= Math.max(Math.imul(MAX_INDICES_PER_LANE, group.size), MAX_SERIAL_LENGTH)
  ) {
    visitRangeInGroup(group, range, (index) => processIndex(item, index));
  } else if (hasItem && isLeader) {
    const isLong = length > MAX_INDICES_PER_THREAD * getBlockSize() && getBlockCount() > 1;
    if (firstLongRange >= 0)
      blockRange = gridQueue.loadLongRange((firstLongRange + group.itemIndex) | 0).range;
    else if (isLong && gridQueue.tryPushLongRange(item, range)) gridQueue.requestRoundEnd();
    else blockRange = range;
  }
  visitRangesInBlock(itemCount, group, blockRange, (itemIndex, index) =>
    processIndex(blockQueue.loadItem(itemIndex), index),
  );
}

/**
 * Runs rounds until one finds the grid's queue empty. In a round, a block loads its share of that queue in batches, and
 * follows the last batch with passes over the items that it has pushed itself. This is one loop rather than three, since
 * a GPU limits how deeply the branches of `process` can be nested.
 */
function runRounds<Item>(state: WorklistState<Item>): void {
  const { worklist, gridQueue, blockQueue } = state;
  // The block's input is all long ranges, then its share of the items. `position` counts those that it has loaded.
  let [position, longRangeCount, inputCount, firstItem] = [0, 0, 0, 0];
  let [itemCount, maxItemCount, passesLeft, maxPriority] = [0, 0, 0, f32(0)];

  const beginRound = (input: RoundInput): void => {
    const share = getBlockShare(input.itemCount);
    [position, longRangeCount, firstItem] = [0, worklist.range ? input.longRangeCount : 0, share[0]];
    const shareLength = share[1] - share[0];
    inputCount = longRangeCount + shareLength;
    const balancedCount = Math.max(MIN_UNBALANCED_COUNT, 2 * Math.min(shareLength, getBlockSize()));
    maxItemCount = Math.min(balancedCount, getBlockSize() - 1, worklist.capacity);
    maxPriority = input.minPriority + f32(Math.max(worklist.order?.window ?? 0, 0));
    blockQueue.clearItems();
  };
  /** Loads the next batch of the input, and returns its `firstLongRange`. */
  const loadBatch = (): i32 => {
    const [first, isLongRange] = [position, position < longRangeCount];
    itemCount = Math.min((isLongRange ? longRangeCount : inputCount) - first, getBlockSize());
    if (getRankInBlock() < itemCount) {
      const index = first + getRankInBlock();
      blockQueue.storeOwnItem(
        isLongRange
          ? gridQueue.loadLongRange(index).item
          : gridQueue.loadItem(firstItem + index - longRangeCount),
      );
    }
    position += itemCount;
    passesLeft = position < inputCount ? 1 : MAX_PASSES_PER_ROUND;
    syncBlock();
    return isLongRange ? first : -1;
  };

  for (;;) {
    markAsPolling();
    let firstLongRange = -1;
    if (itemCount === 0) {
      if (position === inputCount) {
        grid.sync();
        const input = gridQueue.beginRound();
        if (input.isEmpty) return;
        withoutChecks(() => beginRound(input));
      }
      firstLongRange = withoutChecks(loadBatch);
    }
    blockQueue.beginPass();
    runPass(state, { itemCount, firstLongRange, maxPriority });
    const output = blockQueue.endPass();
    [itemCount, passesLeft] = [output.itemCount, (passesLeft - 1) | 0];
    if (itemCount <= 0 || itemCount > maxItemCount || passesLeft === 0 || output.isRoundEndRequested) {
      // These items now wait for the next round, so the other blocks should not delay it.
      if (itemCount > 0 && getRankInBlock() === 0) gridQueue.requestRoundEnd();
      blockQueue.flushItems(itemCount);
      if (position === inputCount) blockQueue.flushDeferredItems();
      itemCount = 0;
    }
  }
}

/**
 * Processes items until none is left. Every thread of the grid must call it. Each pushed item is processed once, in no
 * fixed order, and whoever processes it sees what the pushing thread wrote before. A grid barrier precedes `seed` and
 * follows the last item.
 * @example
 * processWorklist<i32>({
 *   capacity: isReached.length,
 *   seed: (push) => grid.rank === 0 && push(root),
 *   range: (vertex) => [offsets[vertex], offsets[vertex + 1]],
 *   process(_, push, edge) {
 *     if (relaxed.exchange(isReached, targets[edge], 1) === 0) push(targets[edge]);
 *   },
 * });
 */
export function processWorklist<Item>(worklist: Worklist<Item>): void {
  'use gpu';
  const { order, onOverflow } = worklist;
  const layout = inferValueLayout<Item>('A worklist item', (report, item, index) => {
    worklist.seed(report);
    // A range rejects collectives in `process`. This one emits no code.
    if (item !== undefined) for (const _ of grid.range(index)) worklist.process(item, report, index);
  });
  grid.sync();
  if (!layout) {
    worklist.seed(() => {});
    return grid.sync();
  }
  const codec = createItemCodec(layout);
  const { wordCount } = codec;
  const gridQueue = createGridQueue({
    capacity: worklist.capacity,
    wordCount,
    getPriority: order && ((item) => f32(order.getPriority(codec.unpackItem(item)))),
    onOverflow: onOverflow && ((item) => onOverflow(codec.unpackItem(item))),
  });
  const blockQueue = createBlockQueue(gridQueue, wordCount, order !== undefined);
  // This range runs once in every thread, and gives the launch the whole device.
  for (const _ of grid.range(grid.size)) worklist.seed((item) => gridQueue.pushItem(codec.packItem(item)));
  runRounds({ worklist, codec, gridQueue, blockQueue });
}
