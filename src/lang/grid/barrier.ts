// The grid barrier, which can be split and can carry a vote. Each block's first thread synchronizes for the block.
import { atomic, relaxed } from '../sync/atomics.js';
import { voteAnyInBlock, countInBlock, syncBlock, syncWholeBlock } from '../block/barrier.js';
import {
  addressOf,
  markAsPolling,
  emitAtomic,
  failLaunch,
  declareLaunchStorage,
  pollAbortFlag,
  requireResidency,
  declareThreadStorage,
} from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockCount, getRankInBlock, getBlockSize } from '../intrinsics/threads.js';

/** A counter holds the arrival count in its low half and the count of true votes in its high half. Both may wrap. */
const VOTE_INCREMENT = 1 << 16;
/**
 * Barriers alternate between two counters this far apart, so a fast block's next arrival cannot affect a slow block's
 * wait.
 */
const SLOT_STRIDE = 32;
/** Next to each counter is a flag which says that a block has returned and will never arrive there. */
const EXIT_FLAG_OFFSET = 1;
const SPINS_BETWEEN_POLLS = 1024;

const words = declareLaunchStorage(Int32Array, 2 * SLOT_STRIDE);
/** `slot` selects the current counter. `base` is its value after its previous use, and `nextBase` that of the other. */
const state = declareThreadStorage({ slot: 0, base: 0, nextBase: 0 });
/** `isOpen` is 1 between `grid.arrive` and `grid.wait`. */
const splitBarrier = declareThreadStorage({ isOpen: 0 });

function getCounterIndex(): i32 {
  return state.slot & SLOT_STRIDE;
}

function handleExit(): void {
  if (splitBarrier.isOpen !== 0)
    failLaunch('barrier', 'A thread returned between grid.arrive and grid.wait.');
  if (getRankInBlock() === 0) relaxed.store(words, getCounterIndex() + EXIT_FLAG_OFFSET, 1);
}

/** Waits until all blocks have arrived, and returns whether any voted true. `lastObserved` is a known counter value. */
function waitForOtherBlocks(name: string, lastObserved: i32): boolean {
  const word = getCounterIndex();
  let observed = lastObserved;
  const countArrivals = (): i32 => (observed - state.base) & (VOTE_INCREMENT - 1);
  pollAbortFlag();
  for (let spins = 1; countArrivals() !== getBlockCount(); spins = (spins + 1) & (SPINS_BETWEEN_POLLS - 1)) {
    // Even reading the clock in each iteration would slow the barrier down.
    markAsPolling();
    if (spins === 0) {
      pollAbortFlag();
      if (relaxed.load(words, word + EXIT_FLAG_OFFSET) !== 0) {
        failLaunch('barrier', `A block returned before ${name}, which other blocks reached.`, {
          'blocks that arrived': countArrivals(),
          blocks: getBlockCount(),
        });
      }
    }
    observed = atomic.load(words, word);
  }
  const hasVote = ((observed - state.base) | 0) !== getBlockCount();
  [state.slot, state.base, state.nextBase] = [word ^ SLOT_STRIDE, state.nextBase, observed];
  return hasVote;
}

/** Adds this block's arrival, and its vote, without waiting for the result of the addition. */
function postArrival(votes: boolean): void {
  const access = { operation: 'add', order: 'release', scope: 'gpu', space: 'global', type: 'i32' } as const;
  emitAtomic(access, 'void', addressOf(words, getCounterIndex()), votes ? VOTE_INCREMENT + 1 : 1);
}

/**
 * Synchronizes with the other blocks. A block's first thread calls it between two block barriers. If `votes` is given,
 * returns whether it is true in any block.
 */
export function waitAtGridBarrier(name: string, votes?: boolean): boolean {
  'use gpu';
  if (getBlockCount() === 1) {
    pollAbortFlag();
    return votes ?? false;
  }
  // The result of the addition tells the last block to arrive that it need not wait.
  if (votes === undefined) return waitForOtherBlocks(name, (atomic.add(words, getCounterIndex(), 1) + 1) | 0);
  // Votes usually end balanced rounds, in which blocks arrive together, so each block starts polling at once.
  postArrival(votes);
  return waitForOtherBlocks(name, state.base);
}

function assertNoOpenBarrier(name: string): void {
  requireResidency(handleExit);
  if (splitBarrier.isOpen !== 0)
    failLaunch('barrier', `After grid.arrive, grid.wait must come before ${name}.`);
}

/** Every thread calls this at the start of a grid barrier that is not split. */
export function enterBarrier(name: string): void {
  'use gpu';
  // The first thread polls the abort flag. Once it has exited, the block's next arrival count is too low.
  markAsPolling();
  assertNoOpenBarrier(name);
}

export function arriveInGrid(): void {
  'use gpu';
  assertNoOpenBarrier('another grid.arrive');
  splitBarrier.isOpen = 1;
  syncWholeBlock('grid.arrive');
  if (getRankInBlock() === 0 && getBlockCount() > 1) postArrival(false);
}

export function waitInGrid(): void {
  'use gpu';
  markAsPolling();
  if (splitBarrier.isOpen === 0) failLaunch('barrier', 'grid.wait has no grid.arrive before it.');
  splitBarrier.isOpen = 0;
  if (getRankInBlock() === 0) {
    if (getBlockCount() > 1) waitForOtherBlocks('grid.wait', state.base);
    else pollAbortFlag();
  }
  syncWholeBlock('grid.wait');
}

export function syncGrid(name: string): void {
  'use gpu';
  enterBarrier(name);
  syncBlock();
  if (getRankInBlock() === 0) waitAtGridBarrier(name);
  syncWholeBlock(name);
}

export function voteAnyInGrid(name: string, condition: boolean): boolean {
  'use gpu';
  enterBarrier(name);
  const inBlock = voteAnyInBlock(condition);
  // A full count means both that all threads arrived and that the vote is true, which is the common case in a loop.
  if (countInBlock(getRankInBlock() !== 0 || waitAtGridBarrier(name, inBlock)) === getBlockSize())
    return true;
  syncWholeBlock(name);
  return false;
}
