// Removes a loop's poll of the abort flag if the loop is short or already contains a poll.
import type { Instruction, Loop } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';
import { getMaxTripCount, matchLoopForm, type LoopForm } from '../analysis/loop-form.js';

/** This many instructions finish well within the allowed abort latency, even if each one misses the cache. */
export const MAX_SHORT_SIZE = 16_000;
/** An operation accesses no memory, so even a division takes a fraction of that time. */
const OPERATION_SIZE = 1 / 4;

/** Removes the poll of `loop` if every iteration passes another poll before it can take a back edge. */
export function removeCoveredPoll(loop: Loop): undefined {
  const takesBackEdge = (instruction: Instruction): boolean =>
    flattenInstructions([instruction]).some((each) => each.kind === 'jump' && each.label === loop.label);
  const isPoll = (each: Instruction): boolean =>
    each.kind === 'poll' || (each.kind === 'annotation' && 'pollsAbortFlag' in each.about);
  const position = loop.body.findIndex(isPoll);
  if (position >= 0 && !loop.body.slice(0, position).some(takesBackEdge)) loop.abortSite = undefined;
}

export function estimateIterationSize({ instructions }: LoopForm): number {
  return instructions.reduce((sum, { kind }) => sum + (kind === 'op' ? OPERATION_SIZE : 1), 0);
}

export function removeShortLoopPoll(loop: Loop): undefined {
  const form = matchLoopForm(loop);
  if (!form || form.instructions.some(({ kind }) => kind === 'loop')) return;
  if ((getMaxTripCount(form) ?? Infinity) * estimateIterationSize(form) <= MAX_SHORT_SIZE)
    loop.abortSite = undefined;
}
