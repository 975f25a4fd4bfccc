// Finds which loop parameters change between iterations, and their intervals.
import { isSameValue, type Interval, type Jump, type Label, type Loop, type Value } from '../ir/ir.js';
import { computeHull, getOwnInterval } from './intervals.js';

const MAX_ALTERNATIVES = 32;

/**
 * Returns the values that a back edge passing `next` adds to the range of `variable`, whose initial range is `start`.
 */
function getBackEdgeInterval(variable: Value, next: Value, start: Interval): Interval {
  if (next === variable) return start;
  const own = getOwnInterval(next);
  if (!next.definition) return own;
  const { op, args, noWrap } = next.definition;
  // A right shift moves towards 0 or -1, and -1 lies between 0 and any negative value, so including 0 suffices.
  if (op === 'shr' && args[0] === variable) return { min: 0n, max: 0n };
  const isStep = noWrap && (op === 'add' ? args.includes(variable) : op === 'sub' && args[0] === variable);
  if (!isStep) return own;
  const step = getOwnInterval(args[0] === variable ? args[1] : args[0]);
  if (step.min < 0n && step.max > 0n) return own;
  const isIncreasing = step.min >= 0n === (op === 'add');
  return isIncreasing
    ? computeHull(start, { min: start.max, max: own.max })
    : computeHull(start, { min: own.min, max: start.min });
}

/**
 * Returns the interval of `variable`. `nextValues` are the back edges' arguments, with intervals from an earlier pass.
 */
export function getInductionInterval(
  variable: Value,
  start: Interval,
  nextValues: readonly Value[],
): Interval {
  return nextValues.map((next) => getBackEdgeInterval(variable, next, start)).reduce(computeHull, start);
}

/**
 * Returns the indices of the loop's parameters that can change. Two that only swap equal values, such as the lengths of
 * two swapped arrays, do not.
 */
export function findChangingParameters({ label, args }: Loop, backEdges: readonly Jump[]): number[] {
  const invariants = new Map(label.parameters.map((parameter, index) => [parameter, args[index]]));
  const dependents = new Map(label.parameters.map((parameter) => [parameter, [] as number[]]));
  for (const edge of backEdges) edge.args.forEach((next, index) => dependents.get(next)?.push(index));
  const pending = [...label.parameters.keys()];
  for (const index of pending) {
    const parameter = label.parameters[index];
    const keepsValue = ({ args: nextValues }: Jump): boolean =>
      isSameValue(invariants.get(nextValues[index]) ?? nextValues[index], args[index]);
    if (!backEdges.every(keepsValue) && invariants.delete(parameter))
      pending.push(...dependents.get(parameter)!);
  }
  return [...label.parameters.keys()].filter((index) => !invariants.has(label.parameters[index]));
}

/**
 * Returns the combinations that `values` can have, by resolving selections and the results of blocks. Those that one
 * branch decides are resolved together. `jumps` lists the jumps to each block. Returns undefined if there are too many.
 */
export function listAlternatives(values: Value[], jumps: ReadonlyMap<Label, Jump[]>): Value[][] | undefined {
  const resolveOne = (combination: Value[]): Value[][] | undefined => {
    const condition = combination.find(({ definition }) => definition?.op === 'select')?.definition!.args[0];
    const label = jumps
      .keys()
      .find(({ parameters }) => combination.some((each) => parameters.includes(each)));
    if (condition)
      return [1, 2].map((arm) =>
        combination.map((each) =>
          each.definition?.op === 'select' && each.definition.args[0] === condition
            ? each.definition.args[arm]
            : each,
        ),
      );
    return (
      label &&
      jumps
        .get(label)!
        .map(({ args }) => combination.map((each) => args[label.parameters.indexOf(each)] ?? each))
    );
  };
  const [pending, resolved]: Value[][][] = [[values], []];
  for (const combination of pending) {
    if (pending.length > MAX_ALTERNATIVES) return undefined;
    const choices = resolveOne(combination);
    if (choices) pending.push(...choices);
    else resolved.push(combination);
  }
  return resolved;
}
