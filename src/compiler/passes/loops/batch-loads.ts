// Issues the loads of an iteration before their first use, so that they are in flight together. ptxas moves no load across
// a branch, including that to the slow path of a division, and it serializes loads if that saves registers.
import { Builder } from '../../ir/builder.js';
import type { Block, Check, If, Instruction, Loop, Value } from '../../ir/ir.js';
import { getResults, rewriteBodies } from '../../ir/walk.js';
import { findDependencies, isRemovable } from '../../analysis/dependencies.js';
import { matchInductionVariable, matchLoopForm } from '../../analysis/loop-form.js';
import { hasSlowPath } from '../../analysis/reconvergence.js';

/** The result of each load in a batch occupies a register. */
const MAX_BATCH_SIZE = 16;
/** ptxas finds registers for fewer loads by itself. */
const MIN_PINNED_LOAD_COUNT = 4;
/** No counter of a range has this value. For -1, ptxas could deduce that from the exit test. */
const IMPOSSIBLE_POSITION = -2;

/** Returns the loads of `list` whose addresses need only cheap operations of it, preceded by those operations. */
function listIndependentLoads(list: readonly Instruction[]): Instruction[] {
  const loads = list
    .filter(
      (load) =>
        load.kind === 'load' &&
        load.space === 'global' &&
        findDependencies(list, [load]).every((each) => each.kind === 'op' && !hasSlowPath(each)),
    )
    .slice(0, MAX_BATCH_SIZE);
  return [...findDependencies(list, loads), ...loads];
}

/** If `instruction` is a two-way branch without side effects, returns its two arms. */
function matchPureBranch(instruction: Instruction): Instruction[][] | undefined {
  if (instruction.kind !== 'block') return undefined;
  const [branch, ...otherwise] = instruction.body;
  const isPure = (each: Instruction): boolean =>
    isRemovable(each) || (each.kind === 'jump' && each.label === instruction.label);
  return branch.kind === 'if' && [...branch.body, ...otherwise].every(isPure)
    ? [branch.body, otherwise]
    : undefined;
}

/** Whether `instruction` is a branch without side effects, from which `batchLoads` would take a load. */
export function isLoadingBranch(instruction: Instruction): boolean {
  return matchPureBranch(instruction)?.some((arm) => listIndependentLoads(arm).length > 0) ?? false;
}

/** If `instruction` is a branch without side effects, moves its loads before it, each under its arm's condition. */
function predicateLoads(instruction: Instruction): Instruction[] {
  const arms = matchPureBranch(instruction);
  if (!arms) return [instruction];
  const branch = (instruction as Block).body[0] as If;
  const builder = new Builder(branch.location);
  const rests = arms.map((arm, index) => {
    const moved = listIndependentLoads(arm);
    const condition =
      index === 1 && moved.length > 0 ? builder.emitOpcode('not', branch.args[0]) : branch.args[0];
    for (const each of moved)
      builder.body.push(
        each.kind === 'load' ? { ...each, onlyIf: [...(each.onlyIf ?? []), condition] } : each,
      );
    return arm.filter((each) => !moved.includes(each));
  });
  return [...builder.body, { ...(instruction as Block), body: [{ ...branch, body: rests[0] }, ...rests[1]] }];
}

/** Moves the independent loads of `list`, up to its first side effect or check, to its start. */
function moveLoadsToStart(list: Instruction[]): Instruction[] {
  const end = list.findIndex((each) => !isRemovable(each) && !matchPureBranch(each));
  const leading = list.slice(0, end).flatMap(predicateLoads);
  return [...new Set([...listIndependentLoads(leading), ...leading]), ...list.slice(end)];
}

/**
 * Moves the first independent loads of `list` together, and follows them with a check that reports their
 * results. It tests `counter` and never fails, but ptxas must now issue all the loads before its branch, and so takes
 * the registers for them from values that the loop does not use.
 */
function pinLoads(list: Instruction[], counter: Value): Instruction[] {
  const start = list.findIndex(({ kind }) => kind === 'load');
  const end = list.findIndex((each, index) => index > start && !isRemovable(each));
  const batch = start < 0 ? [] : listIndependentLoads(list.slice(start, end));
  const loads = batch.filter(({ kind }) => kind === 'load');
  if (loads.length < MIN_PINNED_LOAD_COUNT) return list;
  const { location } = loads[0];
  const builder = new Builder(location);
  const message = {
    kind: 'constant',
    value: 'Internal compiler error: a range has a negative position.',
  } as const;
  const pin: Check = {
    kind: 'check',
    site: { kind: 'assert', message, values: [], location },
    args: [builder.emitOpcode('ne', counter, IMPOSSIBLE_POSITION), ...loads.flatMap(getResults)],
    location,
  };
  return [...new Set([...list.slice(0, start), ...batch, ...builder.body, pin, ...list])];
}

export function batchLoads(loop: Loop): undefined {
  const form = loop.isUnrolled || loop.isUnswitched ? matchLoopForm(loop) : undefined;
  if (!form) return;
  if (loop.isUnrolled) {
    loop.body = [...form.header, form.exit, ...moveLoadsToStart([...form.rest, form.backEdge])];
    return;
  }
  const variable = matchInductionVariable(form);
  if (variable)
    loop.body = rewriteBodies(loop.body, (list) => pinLoads(list, loop.label.parameters[variable.index]));
}
