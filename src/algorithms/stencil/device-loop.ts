// A whole run in one launch, with a grid barrier after each pass.
import { grid, relaxed, scratch, type i32, type TypedArray } from 'warpstep';
import type { Axes, Pass } from './pass.js';
import { runPlainPass } from './plain-pass.js';
import { getZeroElement, type BoundRule, type Element } from './rule.js';
import type { TileProgram } from './tiles/tile-program.js';
import { castVotes, runResidentPass, runTiledPass } from './tiles/tiled-pass.js';
import { applyVotes, FAILURE_VOTE, type RunState } from './votes.js';

export interface RunBuffers {
  readonly fields: TypedArray[];
  /** A second buffer for each field. The passes alternate between the two. */
  readonly spares: TypedArray[];
  readonly shape: Axes;
  /** Its element is kept at the number of completed rounds. */
  readonly progress?: Int32Array;
}

/** Passes rotate through three vote words: one is written, one may still be read, and one is cleared. */
const VOTE_SLOT_COUNT = 3;

function createPass({ fields, spares, shape }: RunBuffers, { isInSpares }: RunState): Pass {
  'use gpu';
  return {
    sources: fields.map((field, position) => (isInSpares ? spares[position] : field)),
    targets: fields.map((field, position) => (isInSpares ? field : spares[position])),
    shape,
  };
}

/** Runs tiled passes until the run has ended, or up to the start of a pass in which the rule fails. */
export function runTiledLoop(program: TileProgram, run: RunBuffers, depth: i32, state: RunState): void {
  'use gpu';
  const { hasUntil, canFail, canSample } = program;
  const hasVotes = hasUntil || canFail;
  const isFirstThread = grid.rank === 0;
  const voteWords = scratch(Int32Array, VOTE_SLOT_COUNT);
  // A sample cannot save a pass in a run that has only one.
  state.isExhaustive = state.endRound <= depth || !canSample;
  const { layout } = program;
  const zeros = run.fields.flatMap((field) =>
    new Array<Element>(layout.neighbourhoods.length).fill(getZeroElement(field)),
  );
  const resident = layout.isResident ? { elements: zeros, isCurrent: false } : undefined;
  // A pass of no rounds copies the result from the spare buffers.
  for (let slot = 0; state.rounds < state.endRound || state.isInSpares; slot = (slot + 1) % VOTE_SLOT_COUNT) {
    const roundCount = Math.min(depth, (state.endRound - state.rounds) | 0);
    const { isInSpares } = state;
    const pass = createPass(run, state);
    const isLast = ((state.endRound - state.rounds) | 0) <= depth;
    const threadVotes = resident
      ? runResidentPass(
          program,
          pass,
          roundCount,
          state.isExhaustive,
          resident,
          !hasVotes && resident.isCurrent && !isLast,
        )
      : runTiledPass(program, pass, roundCount, state.isExhaustive);
    if (hasVotes) {
      castVotes(program, voteWords, slot, threadVotes);
      if (isFirstThread) relaxed.store(voteWords, (slot + 1) % VOTE_SLOT_COUNT, 0);
    }
    grid.sync();
    const votes = hasVotes ? relaxed.load(voteWords, slot) : 0;
    if (canFail && (votes & FAILURE_VOTE) !== 0) return;
    applyVotes(state, hasUntil, votes, roundCount);
    if (resident) resident.isCurrent = state.isInSpares !== isInSpares;
    if (run.progress && isFirstThread) relaxed.store(run.progress, 0, state.rounds, 'system');
  }
}

/** Runs the remaining rounds one at a time, and leaves the result in the fields. */
export function runPlainLoop(rule: BoundRule, run: RunBuffers, state: RunState): void {
  'use gpu';
  const isFirstThread = grid.rank === 0;
  state.isExhaustive = true;
  while (state.rounds < state.endRound) {
    const isSettled = runPlainPass(rule, createPass(run, state), state.rounds);
    if (!rule.until) grid.sync();
    applyVotes(state, rule.until !== undefined, rule.until && grid.all(isSettled) ? 0 : 1, 1);
    if (run.progress && isFirstThread) relaxed.store(run.progress, 0, state.rounds, 'system');
  }
  if (!state.isInSpares) return;
  // With `grid.range`, the whole kernel would be compiled a second time for a large field.
  for (let index = grid.rank; index >>> 0 < run.fields[0].length; index = (index + grid.size) | 0)
    run.fields.forEach((field, position) => (field[index] = run.spares[position][index]));
}
