// Hoists the invariant checks and loads that every iteration starts with out of a loop that writes no memory.
import { clobbersMemory } from '../../ir/effects.js';
import type { Instruction, Loop } from '../../ir/ir.js';
import { getResults } from '../../ir/walk.js';
import { findReachable } from '../../analysis/dependencies.js';
import { findVaryingValues, matchLoopForm } from '../../analysis/loop-form.js';
import { appendIteration } from '../unroll.js';

/** Each occupies a register throughout the loop. */
const MAX_HOISTED_LOADS = 8;

export function hoistInvariantLoads(loop: Loop): Instruction[] | undefined {
  const form = loop.isFallback ? undefined : matchLoopForm(loop);
  if (!form || form.exit.body[0].kind !== 'jump' || form.instructions.some(clobbersMemory)) return undefined;
  const varying = findVaryingValues(loop);
  // A check or a branch that stays in the loop ends the prefix, since later instructions may rely on it.
  const end = form.rest.findIndex(
    ({ kind, args }) =>
      kind !== 'op' && kind !== 'load' && (kind !== 'check' || args.some((arg) => varying.has(arg))),
  );
  const invariants = form.rest
    .slice(0, end < 0 ? undefined : end)
    .filter(({ kind, args }) => kind === 'check' || (kind === 'load' && !varying.has(args[0])));
  const loadCount = invariants.filter(({ kind }) => kind === 'load').length;
  if (loadCount === 0 || loadCount > MAX_HOISTED_LOADS) return undefined;
  const operands = findReachable(
    invariants.flatMap(({ args }) => args),
    (value) => value.definition?.args,
  );
  const hoisted = loop.body.filter(
    (each) => invariants.includes(each) || getResults(each).some((result) => operands.has(result)),
  );
  // The loads may be out of bounds if the loop runs no iteration, so its exit test comes first.
  const entry: Instruction[] = [];
  appendIteration(entry, form, [form.exit], loop.args);
  loop.body = loop.body.filter((each) => !hoisted.includes(each));
  return [...entry, ...hoisted, loop];
}
