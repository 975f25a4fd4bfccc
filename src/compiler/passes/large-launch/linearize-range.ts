// Turns a `grid.range` of several axes into one of a single axis, if its indices only form the row-major position:
//
//   for (const [y, x] of grid.range([h, w])) a[y * w + x] = 0;   =>   for (const i of grid.range(h * w)) a[i] = 0;
import {
  getIntegerConstant,
  TRUE,
  type Instruction,
  type Loop,
  type Operation,
  type Value,
} from '../../ir/ir.js';
import { cloneBody, flattenInstructions } from '../../ir/walk.js';
import { matchInductionVariable, matchLoopForm } from '../../analysis/loop-form.js';
import { Polynomial } from '../../analysis/polynomial.js';
import { removeDeadCode } from '../dead-code.js';
import { simplifyInstructions } from '../simplify.js';

const MAX_EXPRESSION_DEPTH = 4;

function stripLowerBound(value: Value, bound: bigint): Value {
  const { op, args } = value.definition ?? {};
  return op === 'max' && args![1].constant === bound ? args![0] : value;
}

/** Expands the sums and products in `value`, after applying `normalize` to each operand. */
function expandValue(
  value: Value,
  normalize = (operand: Value) => operand,
  depth = MAX_EXPRESSION_DEPTH,
): Polynomial {
  const normalized = normalize(value);
  const constant = getIntegerConstant(normalized);
  if (constant !== undefined) return Polynomial.fromConstant(constant);
  const { op, args } = normalized.definition ?? {};
  if (depth === 0 || (op !== 'add' && op !== 'mul')) return Polynomial.fromVariable(normalized);
  const [a, b] = args!.map((arg) => expandValue(arg, normalize, depth - 1));
  return op === 'add' ? a.add(b) : a.multiply(b);
}

interface RowMajorPosition {
  readonly counter: Value;
  /** The steps of Horner's rule over the axes' offsets. None exceeds the last, which equals `counter`. */
  readonly prefixes: readonly Polynomial[];
}

function matchPosition(loop: Loop): RowMajorPosition | undefined {
  const form = matchLoopForm(loop);
  const variable = form && matchInductionVariable(form);
  if (!variable) return undefined;
  const { parameters } = loop.label;
  // The front end emits these in the order of the axes.
  const axes = form.rest.filter(
    (each): each is Operation =>
      each.kind === 'op' && each.op === 'assumeBelow' && parameters.includes(each.args[0]),
  );
  // In an iteration every extent is positive, so its clamp at 0 has no effect.
  const expandExtent = (value: Value): Polynomial =>
    expandValue(value, (operand) => stripLowerBound(operand, 0n));
  const prefixes = [Polynomial.fromConstant(0n)];
  let count = Polynomial.fromConstant(1n);
  for (const { args, result } of axes) {
    const extent = expandExtent(stripLowerBound(args[1], 1n));
    const scaled = prefixes.at(-1)!.multiply(extent);
    prefixes.push(scaled, scaled.add(Polynomial.fromVariable(result)));
    count = count.multiply(extent);
  }
  // The count differs if an axis is unused, or if the program itself clamps an extent at 1.
  const isComplete = axes.length > 1 && count.key === expandExtent(variable.limit).key;
  return isComplete ? { counter: parameters[variable.index], prefixes } : undefined;
}

/** Whether `test` is the overflow test of one of `prefixes`. */
function isTestOfPrefix({ op, args }: Operation, prefixes: readonly Polynomial[]): boolean {
  if ((op !== 'addNoOverflow' && op !== 'mulNoOverflow') || args[0].type !== 'i32') return false;
  const [a, b] = args.map((arg) => expandValue(arg));
  const { key } = op === 'addNoOverflow' ? a.add(b) : a.multiply(b);
  return prefixes.some((prefix) => prefix.key === key);
}

/** Returns a copy of `body` in which the counter of the range `loop` replaces its position, if that occurs. */
export function linearizeRange(body: Instruction[], loop: Loop): Instruction[] | undefined {
  const match = matchPosition(loop);
  if (!match) return undefined;
  const { counter, prefixes } = match;
  const operations = flattenInstructions(loop.body).filter((each) => each.kind === 'op');
  const sums = operations.filter(
    ({ op, result }) =>
      op === 'add' && result.type === 'i32' && expandValue(result).key === prefixes.at(-1)!.key,
  );
  if (sums.length === 0) return undefined;
  // The copy's operands are redirected, and the operations that they replace become dead.
  const renamed = new Map<Value, Value>();
  const copy = cloneBody(body, renamed);
  const replacements = new Map(sums.map(({ result }) => [renamed.get(result)!, renamed.get(counter)!]));
  for (const test of operations.filter((each) => isTestOfPrefix(each, prefixes)))
    replacements.set(renamed.get(test.result)!, TRUE);
  for (const instruction of flattenInstructions(copy))
    instruction.args = instruction.args.map((arg) => replacements.get(arg) ?? arg);
  return removeDeadCode(simplifyInstructions(copy));
}
