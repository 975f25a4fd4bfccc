// Loop versioning: inserts a specialized copy before a loop, which runs if one guard shows that the checks that it omits
// pass in all iterations. Otherwise the original loop runs, so a failure is still reported from the iteration that fails.
import { isCollective } from '../../ir/effects.js';
import type { Instruction, Loop } from '../../ir/ir.js';
import { flattenInstructions } from '../../ir/walk.js';
import { getMaxTripCount, matchLoopForm } from '../../analysis/loop-form.js';
import { removeDeadCode } from '../dead-code.js';
import { simplifyInstructions } from '../simplify.js';
import { specializeLoop } from './specialize-loop.js';

const MAX_BODY_SIZE = 1500;
/** A guard tests both bounds of each value, so it pays off from about this trip count. */
const MIN_TRIP_COUNT = 4;

/** `isInFallback` limits versioning to innermost loops, so that the code of a nest does not double at each level. */
function isCandidate(loop: Loop, isInFallback: boolean): boolean {
  const instructions = flattenInstructions(loop.body);
  // Threads that entered different copies of a collective would not synchronize with each other.
  const preventsVersioning = (each: Instruction): boolean =>
    isCollective(each) ||
    each.kind === 'log' ||
    each.kind === 'poll' ||
    (isInFallback && each.kind === 'loop');
  if (loop.isFallback || instructions.length > MAX_BODY_SIZE || instructions.some(preventsVersioning))
    return false;
  const form = matchLoopForm(loop);
  return ((form && getMaxTripCount(form)) ?? Infinity) >= MIN_TRIP_COUNT;
}

/** Versions the loops of `body` in place, outermost first, and returns whether it found one to version. */
function versionBody(body: Instruction[], isInFallback: boolean): boolean {
  const last = body.at(-1);
  const specialized = last?.kind === 'loop' && isCandidate(last, isInFallback) && specializeLoop(last);
  let hasChanged = Boolean(specialized);
  for (const each of body)
    if ('body' in each && versionBody(each.body, isInFallback || (each === last && Boolean(specialized))))
      hasChanged = true;
  if (!specialized) return hasChanged;
  const { preheader, guard, loop } = specialized;
  versionBody(loop.body, isInFallback);
  const branch: Instruction = { kind: 'if', args: [guard], body: [loop], location: loop.location };
  body.splice(-1, 1, ...preheader, branch, { ...last, isFallback: true });
  return true;
}

export function versionLoops(body: Instruction[]): Instruction[] {
  return versionBody(body, false) ? removeDeadCode(simplifyInstructions(body)) : body;
}
