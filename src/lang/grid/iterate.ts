// A loop over the whole grid that ends when its condition holds in every thread.
import { relaxed } from '../sync/atomics.js';
import { grid } from './grid.js';
import { failLaunch, isPure, throwCompileError } from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { isFirstThread } from '../intrinsics/threads.js';
import { beginTraceEvent, endTraceEvent } from '../intrinsics/trace.js';

export interface Iteration {
  /** Runs once, before the first round. */
  before?: () => void;
  /** Each round runs these in order, with a grid barrier after each. */
  steps: readonly ((round: i32) => void)[];
  /** Evaluated before each round. The loop ends once it holds in every thread. */
  until: (round: i32) => boolean;
  /** Runs once, after the last round. */
  after?: () => void;
  /** The maximum number of rounds. Starting another fails as `limit`. */
  limit?: number;
  /**
   * Element 0 holds the number of completed rounds, which the host can read with `peek` while the kernel runs.
   * @example setInterval(() => console.log(`round ${progress.peek()[0]}`), 1000);
   */
  progress?: Int32Array;
}

/**
 * Repeats `steps` on the device until `until` holds in every thread, and returns the number of rounds.
 * Variables that the callbacks close over are per-thread state. An `until` that reads only those costs
 * no barrier of its own.
 * @example
 * let moved = true;
 * const rounds = iterate({ steps: [() => (moved = relax(field))], until: () => !moved });
 */
export function iterate({ before, steps, until, after, limit, progress }: Iteration): i32 {
  'use gpu';
  if (typeof steps === 'function')
    throwCompileError(
      'The steps of iterate are a list of functions.',
      'Write steps: [step], even for one step.',
    );
  /** Synchronizes the grid before `round`, and returns whether the loop is done. */
  const syncAndVote = (round: i32): boolean => {
    if (!isPure(until, round)) grid.sync();
    const isDone = grid.all(until(round));
    if (progress && isFirstThread()) relaxed.store(progress, 0, round, 'system');
    return isDone;
  };
  before?.();
  let round = 0;
  for (let isDone = syncAndVote(0); !isDone; isDone = syncAndVote(++round)) {
    if (limit !== undefined && round >= limit)
      failLaunch('limit', `iterate has not ended after ${round} rounds.`, { limit });
    beginTraceEvent('round', 'round', round);
    steps.forEach((step, index) => {
      if (index > 0) grid.sync();
      step(round);
    });
    endTraceEvent('round', 'round');
  }
  if (after) {
    after();
    grid.sync();
  }
  return round;
}
