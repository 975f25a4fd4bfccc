// Hoists integer divisions out of loops, and other long loop-invariant computations, such as the guard of an inner loop,
// out of outer loops. ptxas does this only for code that runs in every iteration.
import { isInteger, type Instruction, type Loop, type Operation, type Value } from '../ir/ir.js';
import { flattenInstructions, rewriteBodies } from '../ir/walk.js';
import { findReachable } from '../analysis/dependencies.js';
import { findVaryingValues, matchLoopForm } from '../analysis/loop-form.js';
import { appendIteration } from './unroll.js';

/**
 * A hoisted result occupies a register throughout the loop, which is only worthwhile if it saves this many operations.
 */
const MIN_SAVED_OPERATIONS = 4;
const MAX_HOISTED_RESULTS = 8;

function isIntegerDivision(each: Instruction): boolean {
  return each.kind === 'op' && (each.op === 'div' || each.op === 'rem') && isInteger(each.result.type);
}

export function hoistLoopInvariants(loop: Loop): Instruction[] | undefined {
  const all = flattenInstructions(loop.body);
  const isOuter = all.some(({ kind }) => kind === 'loop');
  if (!isOuter && !all.some(isIntegerDivision)) return undefined;
  const varying = findVaryingValues(loop);
  const invariants = all.filter((each): each is Operation => each.kind === 'op' && !varying.has(each.result));
  const costs = new Map<Value, number>();
  for (const { result, args } of invariants)
    costs.set(
      result,
      args.reduce((sum, arg) => sum + (costs.get(arg) ?? 0), 1),
    );
  const used = all.flatMap((each) => (each.kind === 'op' && costs.has(each.result) ? [] : each.args));
  const results = [...new Set(isOuter ? used : [])]
    .filter((value) => (costs.get(value) ?? 0) >= MIN_SAVED_OPERATIONS)
    .sort((a, b) => costs.get(b)! - costs.get(a)!)
    .slice(0, MAX_HOISTED_RESULTS);
  const quotients = invariants.filter(isIntegerDivision).map(({ result }) => result);
  const hoisted = findReachable([...results, ...quotients], (value) =>
    value.definition?.args.filter((arg) => costs.has(arg)),
  );
  // Most threads run no iteration of the scalar loop after a vector loop, so they skip its hoisted code too.
  const form = loop.isFallback && !isOuter ? matchLoopForm(loop) : undefined;
  const entry: Instruction[] = [];
  if (form?.exit.body[0].kind === 'jump') appendIteration(entry, form, [form.exit], loop.args);
  loop.body = rewriteBodies(loop.body, (list) =>
    list.filter((each) => each.kind !== 'op' || !hoisted.has(each.result)),
  );
  return [...entry, ...invariants.filter(({ result }) => hoisted.has(result)), loop];
}
