// What the threads of a pass report, and the decision that follows from it. The host and the device both make it.
import type { i32 } from 'warpstep';

/** A pass has one vote bit for each of its rounds, which is set if `until` was false for a cell in that round. */
export const MAX_DEPTH = 30;
/** The vote bit that is set if the rule failed on a real cell in any round. */
export const FAILURE_VOTE = 1 << MAX_DEPTH;

/** Returns the `votes` of one round, in which bit 0 is that of `until`, as those of `round` in a pass. */
export function shiftVotes(votes: i32, round: i32): i32 {
  'use gpu';
  return ((votes & 1) << round) | (votes & FAILURE_VOTE);
}

/** All threads have the same values. */
export interface RunState {
  rounds: i32;
  /** The run ends after this many rounds. */
  endRound: i32;
  hasConverged: boolean;
  /** One unsettled cell proves that a round is not the last, so only a sample votes until this is set. */
  isExhaustive: boolean;
  /** Whether the spare buffers hold the values after `rounds`. */
  isInSpares: boolean;
}

export function createRunState(maxRounds: i32): RunState {
  'use gpu';
  return { rounds: 0, endRound: maxRounds, hasConverged: false, isExhaustive: false, isInSpares: false };
}

/** Updates `state` after a pass of `roundCount` rounds. The pass is discarded if it has to be repeated. */
export function applyVotes(state: RunState, hasUntil: boolean, votes: i32, roundCount: i32): void {
  'use gpu';
  const roundsToSettle = 32 - Math.clz32(~votes & (votes + 1));
  if (hasUntil && roundsToSettle <= roundCount) {
    if (state.isExhaustive) state.endRound = (state.rounds + roundsToSettle) | 0;
    state.hasConverged = state.isExhaustive && roundsToSettle === roundCount;
    state.isExhaustive = true;
    if (!state.hasConverged) return;
  }
  state.rounds = (state.rounds + roundCount) | 0;
  state.isInSpares = !state.isInSpares;
}
