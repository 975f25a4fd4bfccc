// Recognizes a binary search: a loop that runs while `low < high` or `low <= high`, and moves one end to the midpoint.
import { getIntegerConstant, isInteger, type Jump, type Label, type Value } from '../ir/ir.js';
import { listAlternatives } from './induction.js';
import type { LoopForm } from './loop-form.js';

/** If the ends are not negative and their sum cannot overflow, the loop runs at most 32 iterations. */
export interface Bisection {
  /** The initial values of the two ends. */
  readonly firstLow: Value;
  readonly firstHigh: Value;
  readonly low: Value;
  readonly high: Value;
  readonly middle: Value;
  /** The results of `high - low` in the loop's body. */
  readonly differences: readonly Value[];
  /** The least that `high` exceeds `low` and `middle` by in an iteration: 1 after `low < high`, and otherwise 0. */
  readonly gap: bigint;
}

/** Returns the operands of `value`, if it is an `op`. Integer conversions keep the non-negative values in question. */
function matchOperation(value: Value, op: string): Value[] | undefined {
  const { definition } = value;
  if (definition?.op === 'convert' && isInteger(definition.args[0].type))
    return matchOperation(definition.args[0], op);
  return definition?.op === op && isInteger(value.type) ? definition.args : undefined;
}

function isMidpoint(value: Value, low: Value, high: Value): boolean {
  const matchHalf = (half: Value, op: string): Value[] | undefined => {
    const [shift, quotient] = [matchOperation(half, 'shr'), matchOperation(half, 'div')];
    const whole =
      shift?.[1].constant === 1n ? shift[0] : quotient?.[1].constant === 2n ? quotient[0] : undefined;
    return whole && matchOperation(whole, op);
  };
  const sum = matchHalf(value, 'add');
  if (sum) return sum.includes(low) && sum.includes(high);
  const summands = matchOperation(value, 'add');
  const difference = summands?.includes(low)
    ? matchHalf(summands[1 - summands.indexOf(low)], 'sub')
    : undefined;
  return difference?.[0] === high && difference[1] === low;
}

/** Splits `value` into a variable and a constant that is added to it. */
function splitOffset(value: Value): [Value, bigint] {
  const { op, args } = value.definition ?? {};
  const offset = op === 'add' ? getIntegerConstant(args![1]) : undefined;
  return offset === undefined ? [value, 0n] : [args![0], offset];
}

/** `jumps` lists the jumps to each block inside `form`. */
export function matchBisection(
  { loop, exit, rest, backEdge }: LoopForm,
  jumps: ReadonlyMap<Label, Jump[]>,
): Bisection | undefined {
  const { op, args = [] } = exit.args[0].definition ?? {};
  const [high, low] = args;
  const indices = [low, high].map((end) => loop.label.parameters.indexOf(end));
  if ((op !== 'le' && op !== 'lt') || indices.includes(-1) || low.type !== 'i32') return undefined;
  const gap = op === 'le' ? 1n : 0n;
  const midpoints = new Set<Value>();
  const alternatives = listAlternatives(
    indices.map((index) => backEdge.args[index]),
    jumps,
  );
  const halvesInterval = ([nextLow, nextHigh]: Value[]): boolean => {
    const [middle, offset] = splitOffset(nextLow === low ? nextHigh : nextLow);
    midpoints.add(middle);
    const excludesMiddle =
      nextLow === low ? offset === -1n || offset === gap - 1n : nextHigh === high && offset === 1n;
    return excludesMiddle && isMidpoint(middle, low, high);
  };
  if (!alternatives?.every(halvesInterval) || midpoints.size !== 1) return undefined;
  const [firstLow, firstHigh] = indices.map((index) => loop.args[index]);
  const [middle] = midpoints;
  const operations = rest.filter((each) => each.kind === 'op');
  const differences = operations.flatMap((each) =>
    each.op === 'sub' && each.args[0] === high && each.args[1] === low ? each.result : [],
  );
  const isInBody = operations.includes(middle.definition!);
  return isInBody ? { firstLow, firstHigh, low, high, middle, differences, gap } : undefined;
}
