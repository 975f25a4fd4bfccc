import { expect, test } from 'vitest';
import {
  assert,
  block,
  blockIdx,
  grid,
  kernel,
  mailboxes,
  relaxedVote,
  shared,
  sleepNs,
  type i32,
} from 'warpstep';
import { device, catchKernelError, isOnGpu } from '../helpers.js';

const LAUNCH_CONFIG = { blocks: 5, threadsPerBlock: 40 };

/** The condition holds in no thread, in one thread and in all threads, for a third of the votes each. */
const voteRepeatedly = kernel((votes: i32, readDelay: i32) => {
  for (let vote = 0; vote < votes + readDelay; vote++) {
    if (block.rank === 0 && (blockIdx.x + vote) % 97 === 0) sleepNs(500);
    if (vote < votes)
      relaxedVote.cast(vote % 3 === 2 || (vote % 3 === 1 && grid.rank === (vote * 7) % grid.size));
    if (vote >= readDelay) assert(relaxedVote.any() === ((vote - readDelay) % 3 !== 0));
  }
  return votes;
});

test.each([
  [LAUNCH_CONFIG, 0],
  [LAUNCH_CONFIG, 1],
  [{ blocks: 1, threadsPerBlock: 1 }, 1],
  [{ ...LAUNCH_CONFIG, residency: 'discover' }, 1],
])('every thread gets every result on %j, %i rounds late', async (options, readDelay) => {
  expect(await voteRepeatedly.with(options).run(40, readDelay)).toBe(40);
});

test('its counters wrap around', async () => {
  const [threadsPerBlock, votes] = isOnGpu ? [256, 100_000] : [1, 3000];
  const blocks = device.limits.multiprocessors;
  expect(await voteRepeatedly.with({ blocks, threadsPerBlock }).run(votes, 1)).toBe(votes);
});

test('synchronizes the block, and may stay unread across a grid barrier and at the end', async () => {
  const voteAroundBarrier = kernel(() => {
    const ranks = shared(Int32Array, block.size);
    ranks[block.rank] = block.rank;
    relaxedVote.cast(false);
    assert(ranks[block.size - 1 - block.rank] === block.size - 1 - block.rank);
    relaxedVote.cast(true);
    return grid.any(true) && !relaxedVote.any();
  });
  expect(await voteAroundBarrier.with(LAUNCH_CONFIG).run()).toBe(true);
});

const castThenRead = kernel((casts: i32, reads: i32) => {
  for (let i = 0; i < casts; i++) relaxedVote.cast(true);
  for (let i = 0; i < reads; i++) relaxedVote.any();
}).with(LAUNCH_CONFIG);

test.each([
  [3, 1, 'Two votes are unread'],
  [0, 1, 'No vote is unread'],
  [2, 3, 'No vote is unread'],
])('%i casts and then %i reads fail', async (casts, reads, message) => {
  const error = await catchKernelError(castThenRead.run(casts, reads));
  expect(error.kind).toBe('barrier');
  expect(error.message).toContain(message);
});

const returnEarly = kernel((firstRank: i32, lastRank: i32, failing: i32) => {
  for (let vote = 0; vote < 9; vote++) {
    if (vote === 6 && grid.rank >= firstRank && grid.rank <= lastRank) return;
    assert(vote !== 6 || grid.rank !== failing);
    relaxedVote.cast(true);
    relaxedVote.any();
  }
}).with({ ...LAUNCH_CONFIG, checks: false });

test.each([
  [40, 79, /A block returned without casting/],
  [41, 41, /Some threads returned before relaxedVote.any/],
  [79, 79, /returned/],
])('threads %i to %i returning early fail the rest', async (first, last, message) => {
  const error = await catchKernelError(returnEarly.run(first, last, -1));
  expect(error.kind).toBe('barrier');
  expect(error.message).toMatch(message);
});

test.each([0, 79])('a failure in thread %i ends the wait, and is the one reported', async (failing) => {
  expect((await catchKernelError(returnEarly.run(-1, -1, failing))).kind).toBe('assert');
});

test('a timeout ends an endless loop of votes and messages', async () => {
  const voteForever = kernel(() => {
    const mail = mailboxes(Int32Array);
    relaxedVote.cast(true);
    for (let round = 0; relaxedVote.any(); round = (round + 1) | 0) {
      relaxedVote.cast(true);
      mail.send(round, 1);
      mail.receive(grid.size - 1 - grid.rank, round);
    }
  });
  expect((await catchKernelError(voteForever.with({ ...LAUNCH_CONFIG, timeoutMs: 50 }).run())).kind).toBe(
    'timeout',
  );
});

test('cannot be called in a range', async () => {
  const voteInRange = kernel((n: i32) => {
    for (const i of grid.range(n)) relaxedVote.cast(i === 0);
  });
  await expect(voteInRange.run(5)).rejects.toThrow(/relaxedVote\.cast cannot .* in a range/);
});
