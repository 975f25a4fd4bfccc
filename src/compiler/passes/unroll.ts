// Fully unrolls small loops with a constant trip count, including triangular nests.
import { foldConstants } from '../ir/fold.js';
import { createConstantValue, type Instruction, type Loop, type Value } from '../ir/ir.js';
import { cloneBody, flattenInstructions, replaceLoops } from '../ir/walk.js';
import { matchLoopForm, type LoopForm } from '../analysis/loop-form.js';
import { removeDeadCode } from './dead-code.js';
import { simplifyInstructions } from './simplify.js';

/** Unrolling a loop can make its outer loop small enough, or an inner loop's trip count constant. */
const MAX_ROUNDS = 3;
const MAX_DEPTH = 8;
const MAX_UNROLLED_TRIP_COUNT = 64;
const MAX_UNROLLED_SIZE = 1200;

/** Maps a value to its constant in one iteration, or to undefined if it has none. */
type ConstantState = Map<Value, Value | undefined>;

function evaluateValue(state: ConstantState, value: Value, depth = 0): Value | undefined {
  if (value.constant !== undefined) return value;
  if (!state.has(value) && value.definition && depth < MAX_DEPTH) {
    const { op, args } = value.definition;
    const constants = args.map((arg) => evaluateValue(state, arg, depth + 1) ?? arg);
    const result = foldConstants(op, value.type, constants);
    state.set(value, result === undefined ? undefined : createConstantValue(value.type, result));
  }
  return state.get(value);
}

/**
 * Returns the trip count of `form`, if it and those of its inner loops are constants under `outerState`, and if unrolling
 * them all gives at most `maxSize` instructions. `size` is that number.
 */
function measureLoop(
  { loop, exit, backEdge, instructions }: LoopForm,
  maxSize: number,
  outerState: ConstantState = new Map(),
): { tripCount: number; size: number } | undefined {
  const loops = new Set(instructions.filter((each) => each.kind === 'loop'));
  const nested = new Set(flattenInstructions([...loops].flatMap(({ body }) => body)));
  const innerForms = [...loops.difference(nested)].map(matchLoopForm);
  let carried = loop.args.map((arg) => evaluateValue(outerState, arg));
  for (let [tripCount, size] = [0, 0]; tripCount <= MAX_UNROLLED_TRIP_COUNT && size <= maxSize; tripCount++) {
    const state = new Map(outerState);
    loop.label.parameters.forEach((parameter, index) => state.set(parameter, carried[index]));
    const exitCondition = evaluateValue(state, exit.args[0]);
    if (!exitCondition) return undefined;
    if (exitCondition.constant) return { tripCount, size };
    size += instructions.length - nested.size;
    for (const inner of innerForms)
      size += (inner && measureLoop(inner, maxSize - size, state))?.size ?? Infinity;
    const before = carried;
    carried = backEdge.args.map((arg, index) => before[index] && evaluateValue(state, arg));
  }
  return undefined;
}

/**
 * Appends to `output` one iteration of `body` without the exit test. `carried` holds the loop parameters' values, and
 * the result holds their next values.
 */
export function appendIteration(
  output: Instruction[],
  form: LoopForm,
  body: Instruction[],
  carried: Value[],
): Value[] {
  const renamed = new Map(form.loop.label.parameters.map((parameter, index) => [parameter, carried[index]]));
  output.push(...cloneBody([...form.header, ...body], renamed));
  return form.backEdge.args.map((arg) => renamed.get(arg) ?? arg);
}

function unrollLoop(loop: Loop, maxSize: number): Instruction[] | undefined {
  const form = matchLoopForm(loop);
  const tripCount = form && measureLoop(form, maxSize)?.tripCount;
  if (!form || tripCount === undefined) return undefined;
  const output: Instruction[] = [];
  let carried = loop.args;
  for (let iteration = 0; iteration < tripCount; iteration++)
    carried = appendIteration(output, form, form.rest, carried);
  appendIteration(output, form, form.exit.body, carried);
  return output;
}

/**
 * Unrolls the loops of `body` that give at most `maxSize` instructions, and simplifies the result, until no
 * loop qualifies or `roundsLeft` is 0.
 */
export function unrollLoops(
  body: Instruction[],
  maxSize = MAX_UNROLLED_SIZE,
  roundsLeft = MAX_ROUNDS,
): Instruction[] {
  if (roundsLeft === 0) return body;
  let hasChanged = false;
  const result = replaceLoops(body, (loop) => {
    const unrolled = unrollLoop(loop, maxSize);
    hasChanged ||= unrolled !== undefined;
    return unrolled;
  });
  return hasChanged
    ? unrollLoops(removeDeadCode(simplifyInstructions(result)), maxSize, roundsLeft - 1)
    : result;
}
