// Recognizes the canonical form of a loop (operations, an exit test, a body and one back edge) and its induction
// variable.
import type { If, Instruction, Jump, Loop, Operation, Value } from '../ir/ir.js';
import { flattenInstructions, getResults } from '../ir/walk.js';
import { getOwnInterval } from './intervals.js';

/** A larger bound says little, since it usually comes from the range of a type. */
const MAX_BOUNDED_TRIP_COUNT = 16_000;

export interface LoopForm {
  readonly loop: Loop;
  /** The operations before the exit test. */
  readonly header: Instruction[];
  readonly exit: If;
  readonly rest: Instruction[];
  readonly backEdge: Jump;
  /** All instructions inside the loop, at any depth. */
  readonly instructions: Instruction[];
}

export function matchLoopForm(loop: Loop): LoopForm | undefined {
  const { body, label } = loop;
  const exitIndex = body.findIndex(({ kind }) => kind !== 'op');
  const [exit, backEdge] = [body[exitIndex], body.at(-1)!];
  if (exit.kind !== 'if' || backEdge.kind !== 'jump' || backEdge.label !== label) return undefined;
  const instructions = flattenInstructions(body);
  if (instructions.some((other) => other.kind === 'jump' && other.label === label && other !== backEdge))
    return undefined;
  return {
    loop,
    header: body.slice(0, exitIndex),
    exit,
    rest: body.slice(exitIndex + 1, -1),
    backEdge,
    instructions,
  };
}

export function collectDefinedValues(loop: Loop): Set<Value> {
  return new Set(flattenInstructions([loop]).flatMap(getResults));
}

/** A loop parameter that each iteration increases by `step`. The loop runs while `test(parameter, limit)` holds. */
export interface InductionVariable {
  /** The index of the variable among the loop's parameters. */
  readonly index: number;
  readonly test: 'lt' | 'le' | 'ult';
  readonly limit: Value;
  readonly step: Value;
}

export function matchInductionVariable(form: LoopForm): InductionVariable | undefined {
  const condition = form.exit.args[0].definition;
  const isNegated = condition?.op === 'not';
  const comparison = isNegated ? condition.args[0].definition : condition;
  return comparison && matchCounterTest(form, comparison, !isNegated);
}

/** Matches the induction variable that `comparison` tests, given that the loop exits if that has the value `exitsIf`. */
export function matchCounterTest(
  { loop, backEdge }: LoopForm,
  { op, args }: Operation,
  exitsIf: boolean,
): InductionVariable | undefined {
  const isUnsigned = op === 'ult' && !exitsIf;
  if (!isUnsigned && op !== 'lt' && op !== 'le') return undefined;
  const [variable, limit] = exitsIf ? args.toReversed() : args;
  const index = loop.label.parameters.indexOf(variable);
  const next = backEdge.args[index]?.definition;
  if (next?.op !== 'add' || next.args[0] !== variable || !(next.noWrap || isUnsigned)) return undefined;
  if (variable.type !== 'i32' && variable.type !== 'u32') return undefined;
  return {
    index,
    test: isUnsigned ? 'ult' : (op === 'lt') === exitsIf ? 'le' : 'lt',
    limit,
    step: next.args[1],
  };
}

/** Whether the step of `variable`, an induction variable of `loop`, is at least 1. A grid always has a thread. */
export function hasPositiveStep(loop: Loop, variable: InductionVariable): boolean {
  return loop.isGridRange === true || getOwnInterval(variable.step).min > 0n;
}

/** Returns the values that can differ between iterations of `loop`. */
export function findVaryingValues(loop: Loop): Set<Value> {
  const varying = collectDefinedValues(loop);
  for (const instruction of flattenInstructions(loop.body)) {
    if (instruction.kind === 'op' && !instruction.args.some((arg) => varying.has(arg)))
      varying.delete(instruction.result);
  }
  return varying;
}

/** Returns an upper bound on the trip count of a counted loop, if it is at most `MAX_BOUNDED_TRIP_COUNT`. */
export function getMaxTripCount(form: LoopForm): number | undefined {
  const variable = matchInductionVariable(form);
  if (!variable) return undefined;
  const [first, limit, step] = [form.loop.args[variable.index], variable.limit, variable.step].map(
    getOwnInterval,
  );
  if (step.min <= 0n) return undefined;
  const tripCount = Number((limit.max - first.min - (variable.test === 'le' ? 0n : 1n)) / step.min) + 1;
  return tripCount <= MAX_BOUNDED_TRIP_COUNT ? tripCount : undefined;
}
