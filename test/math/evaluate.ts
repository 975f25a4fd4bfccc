// Evaluates a function in a kernel, once for each of many argument lists.
import { assert, grid, kernel, typeOf, type Device } from 'warpstep';
import { computeUlpError, type FloatType } from './oracle.js';

type Floats = Float32Array | Float64Array;
type NumberFunction = (...args: number[]) => number;

const ARRAY_TYPES = { f32: Float32Array, f64: Float64Array };

export const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

function createMapKernel(fn: NumberFunction, arity: number) {
  const positions = [...Array(arity).keys()];
  return kernel((results: Floats, args: Floats) => {
    for (const i of grid.range(results.length)) {
      const result = fn(...positions.map((position) => args[i * arity + position]));
      assert(typeOf(result) === typeOf(results), 'The result has the type of the arguments.');
      results[i] = result;
    }
  });
}

export function getMathFunction(name: string): NumberFunction {
  return Reflect.get(Math, name) as NumberFunction;
}

/** Returns `fn`'s result for each of `argumentLists`. `fn` is a device function or a `Math` function. */
export async function evaluateInKernel(
  type: FloatType,
  fn: NumberFunction,
  argumentLists: number[][],
  device?: Device,
): Promise<number[]> {
  const results = new ARRAY_TYPES[type](argumentLists.length);
  const launch = createMapKernel(fn, argumentLists[0].length);
  await (device ? launch.with({ device }) : launch).run(
    results,
    ARRAY_TYPES[type].from(argumentLists.flat()),
  );
  return Array.from(results);
}

export interface Outcome {
  args: number[];
  result: number;
  ulp: number;
}

export async function findWorstOutcome(
  type: FloatType,
  name: string,
  argumentLists: number[][],
): Promise<Outcome> {
  const results = await evaluateInKernel(type, getMathFunction(name), argumentLists);
  return argumentLists
    .map((args, i) => ({ args, result: results[i], ulp: computeUlpError(type, name, args, results[i]) }))
    .reduce((worst, outcome) => (outcome.ulp <= worst.ulp ? worst : outcome));
}

export function computeRemainder(x: number, y: number): number {
  'use gpu';
  return x % y;
}
