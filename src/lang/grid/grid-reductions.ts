// Grid reductions. Each block stores its total, and after one grid barrier each reduces all totals in the same order.
import { WARP_SIZE } from '../../abi/scalars.js';
import { enterBarrier, waitAtGridBarrier } from './barrier.js';
import { syncWholeBlock } from '../block/barrier.js';
import { broadcastValues, reduceToFirstThread, reduceWarps, scanBlock } from '../block/block-reductions.js';
import { scratch } from '../intrinsics/memory.js';
import { failLaunch, declareThreadStorage } from '../intrinsics/primitives.js';
import { joinPrefixes, loadValues, storeValues, type Operator, type Prefix } from '../reductions.js';
import type { i32, Numeric } from '../intrinsics/scalars.js';
import {
  getBlockCount,
  multiplyAddIndex,
  getRankInBlock,
  getBlockRank,
  getBlockSize,
  getWarpIndex,
} from '../intrinsics/threads.js';
import { reduceLanes } from '../warp/warp-reductions.js';

const COLLECTIVE_NAME = 'a grid reduction';

/** `count` is the number of reductions that this thread has started. It may wrap. */
const reductionState = declareThreadStorage({ count: 0 });

/**
 * Returns to the first thread the reduction of the totals of the first `blocks` blocks. `loadEntry` returns a block's
 * count and total.
 */
function reduceBlockTotals(
  loadEntry: (block: i32) => Numeric[],
  initial: Numeric[],
  operator: Operator,
  blocks: i32,
): Numeric[] {
  let isSameCall = true;
  const loadTotal = (block: i32): Numeric[] => {
    const [count, ...total] = loadEntry(block);
    if (count !== reductionState.count) isSameCall = false;
    return total;
  };
  // Strided reads coalesce, but only a run of consecutive blocks for each thread keeps the order of the operands.
  const { isCommutative } = operator;
  const runLength = isCommutative ? 1 : Math.max(1, Math.ceil(blocks / getBlockSize()));
  const first = multiplyAddIndex(getRankInBlock(), runLength, 0);
  const end = isCommutative ? blocks : Math.min(multiplyAddIndex(1, first, runLength), blocks);
  const getNextBlock = (block: i32): i32 => multiplyAddIndex(1, block, isCommutative ? getBlockSize() : 1);
  const readers = isCommutative ? Math.min(blocks, getBlockSize()) : Math.ceil(blocks / runLength);
  const lanes = readers - getWarpIndex() * WARP_SIZE;
  let total = initial;
  if (lanes > 0) {
    total = loadTotal(Math.min(first, blocks - 1));
    for (let block = getNextBlock(first); block < end; block = getNextBlock(block))
      total = operator.combine(total, loadTotal(block));
    total = reduceLanes(total, lanes, operator);
    // This check comes last, so that the loads of the totals need not wait for the load of the count.
    if (!isSameCall)
      failLaunch('barrier', 'Another block reached this grid reduction with a different call.');
  }
  return reduceWarps(COLLECTIVE_NAME, total, Math.ceil(readers / WARP_SIZE), operator);
}

/** Returns how many of the first `count` threads of the grid are in this block or a later one. */
function countFromThisBlock(count: i32 | undefined): i32 | undefined {
  return count === undefined
    ? undefined
    : Math.max(0, count) - multiplyAddIndex(getBlockRank(), getBlockSize(), 0);
}

/** Returns the reduction of `values` over the first `includedBlocks` blocks, and at most the first `count` threads. */
function reduceFirstBlocks(
  values: Numeric[],
  operator: Operator,
  includedBlocks: i32,
  count?: i32,
): Numeric[] {
  enterBarrier(COLLECTIVE_NAME);
  reductionState.count = (reductionState.count + 1) | 0;
  const blocks = getBlockCount();
  const wordsPerBuffer = multiplyAddIndex(values.length + 1, blocks, 0);
  const blockTotals = scratch(BigUint64Array, multiplyAddIndex(2, wordsPerBuffer, 0));
  // Reductions alternate between two buffers, so a fast block cannot overwrite an entry that is still being read.
  const getEntryIndex = (block: i32): i32 =>
    multiplyAddIndex(reductionState.count & 1, wordsPerBuffer, block);

  const blockTotal = reduceToFirstThread(COLLECTIVE_NAME, values, operator, countFromThisBlock(count));
  const entry = [reductionState.count, ...blockTotal];
  if (getRankInBlock() === 0) {
    if (blocks > 1) storeValues(blockTotals, getEntryIndex(getBlockRank()), blocks, entry);
    waitAtGridBarrier(COLLECTIVE_NAME);
  }
  let gridTotal = blockTotal;
  if (blocks > 1) {
    syncWholeBlock(COLLECTIVE_NAME);
    gridTotal = reduceBlockTotals(
      (block) => loadValues(blockTotals, getEntryIndex(block), blocks, entry),
      blockTotal,
      operator,
      count === undefined
        ? includedBlocks
        : Math.max(1, Math.min(includedBlocks, Math.ceil(count / getBlockSize()))),
    );
  }
  return broadcastValues(COLLECTIVE_NAME, gridTotal);
}

export function reduceGrid(values: Numeric[], operator: Operator, count?: i32): Numeric[] {
  'use gpu';
  return reduceFirstBlocks(values, operator, getBlockCount(), count);
}

export function scanGrid(values: Numeric[], operator: Operator, count?: i32): Prefix {
  'use gpu';
  const earlierBlocks = reduceFirstBlocks(values, operator, Math.max(1, getBlockRank()), count);
  const threads = countFromThisBlock(count);
  const isPresent = getBlockRank() > 0 && (threads === undefined || getRankInBlock() < threads);
  return joinPrefixes({ values: earlierBlocks, isPresent }, scanBlock(values, operator, threads), operator);
}
