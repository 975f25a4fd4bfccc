// A vote of the whole grid that orders no memory between blocks, and can be read one round after it is cast.
import { relaxed } from '../sync/atomics.js';
import { voteAnyInBlock, countInBlock, syncWholeBlock } from '../block/barrier.js';
import { spinUntil } from '../sync/spin-wait.js';
import {
  assertCollectiveAllowed,
  markAsPolling,
  failLaunch,
  declareLaunchStorage,
  pollAbortFlag,
  requireResidency,
  declareThreadStorage,
} from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockCount, getRankInBlock, getBlockSize } from '../intrinsics/threads.js';

export interface RelaxedVote {
  /**
   * Casts `condition` as this thread's vote and synchronizes the block, without waiting for other blocks. At most two
   * votes may be unread.
   * @example relaxedVote.cast(Math.abs(next - value) > tolerance);
   */
  cast(condition: boolean): void;
  /**
   * Synchronizes the block, waits for the oldest unread vote, and returns whether its condition held in any thread.
   * @example if (!relaxedVote.any()) break;
   */
  any(): boolean;
}

const MAX_UNREAD_VOTES = 2;
/**
 * A block that casts vote k has read vote k - 2. So all blocks have cast k - 2, and no longer need the slot of k - 4.
 */
const SLOT_COUNT = 2 * MAX_UNREAD_VOTES;
/** Each slot has its own cache line. */
const SLOT_STRIDE = 32;
/** A slot holds the count of blocks in its low half and the count of true votes in its high half. Both may wrap. */
const TRUE_COUNT_INCREMENT = 1 << 16;
/** The word after a slot holds the tag of a vote that a block returned without casting. */
const EXIT_TAG_OFFSET = 1;

const words = declareLaunchStorage(Int32Array, SLOT_COUNT * SLOT_STRIDE);
/** The numbers of votes that the block has cast and read, which may wrap. Only the leader thread counts them. */
const votes = declareThreadStorage({ cast: 0, read: 0 });
/** The value of each slot after its previous use, in the order in which the slots will be read. */
const bases = declareThreadStorage({ first: 0, second: 0, third: 0, fourth: 0 });

/** The last thread is the leader, since work that does not fill a block usually goes to the first threads. */
function isLeaderThread(): boolean {
  return getRankInBlock() === getBlockSize() - 1;
}

function getSlotIndex(vote: i32): i32 {
  return (vote & (SLOT_COUNT - 1)) * SLOT_STRIDE;
}

/** Returns a nonzero tag that differs between votes that share a slot. */
function getVoteTag(vote: i32): i32 {
  return vote | 1;
}

function handleExit(): void {
  if (isLeaderThread())
    relaxed.store(words, getSlotIndex(votes.cast) + EXIT_TAG_OFFSET, getVoteTag(votes.cast));
}

function castBlockVote(condition: boolean): void {
  if (((votes.cast - votes.read) | 0) === MAX_UNREAD_VOTES) {
    failLaunch('barrier', 'Two votes are unread. Call relaxedVote.any before casting a third.');
  }
  relaxed.add(words, getSlotIndex(votes.cast), condition ? TRUE_COUNT_INCREMENT + 1 : 1);
  votes.cast = (votes.cast + 1) | 0;
}

function readBlockVote(): boolean {
  if (votes.cast === votes.read) failLaunch('barrier', 'No vote is unread. Call relaxedVote.cast first.');
  pollAbortFlag();
  const word = getSlotIndex(votes.read);
  const increment = spinUntil(
    () => (relaxed.load(words, word) - bases.first) | 0,
    (count) => (count & (TRUE_COUNT_INCREMENT - 1)) === getBlockCount(),
    () => {
      if (relaxed.load(words, word + EXIT_TAG_OFFSET) !== getVoteTag(votes.read)) return;
      failLaunch('barrier', 'A block returned without casting the vote that other blocks wait for.');
    },
  );
  const finalValue = (bases.first + increment) | 0;
  [bases.first, bases.second, bases.third, bases.fourth] = [
    bases.second,
    bases.third,
    bases.fourth,
    finalValue,
  ];
  votes.read = (votes.read + 1) | 0;
  return increment !== getBlockCount();
}

/**
 * `grid.any` split into two calls, which order memory only within a block. Every thread of the grid must call both.
 * Reading each vote after casting the next hides its latency.
 * @example
 * relaxedVote.cast(true);
 * do relaxedVote.cast(step()); while (relaxedVote.any()); // Runs one step more than necessary.
 */
export const relaxedVote: RelaxedVote = Object.freeze({
  cast(condition: boolean): void {
    'use gpu';
    assertCollectiveAllowed('grid', 'relaxedVote.cast');
    requireResidency(handleExit);
    const inBlock = voteAnyInBlock(condition);
    if (isLeaderThread()) castBlockVote(inBlock);
  },
  any(): boolean {
    'use gpu';
    assertCollectiveAllowed('grid', 'relaxedVote.any');
    // The leader thread polls the abort flag. Once it has exited, the count is too low.
    markAsPolling();
    if (countInBlock(!isLeaderThread() || readBlockVote()) === getBlockSize()) return true;
    syncWholeBlock('relaxedVote.any');
    return false;
  },
});
