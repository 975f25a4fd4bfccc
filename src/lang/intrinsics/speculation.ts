// Control over how a function fails: evaluating it where a failure must not count, and adding values to its failures.
import { definePrimitive } from './primitives.js';
import type { Scalar } from './scalars.js';

export interface Speculation<Input, Result> {
  /**
   * Evaluates the function on `inputs`, and never fails. If the function would have failed, `isValid` is false and
   * `results` has unspecified values.
   * @example const { results, isValid } = speculation.evaluate([left, right]);
   */
  readonly evaluate: (inputs: readonly Input[]) => { results: Result[]; isValid: boolean };
  /** Whether `isValid` can be false. It is a constant. */
  readonly canFail: boolean;
  /** For each input, whether the results or `isValid` may depend on it. These are constants. */
  readonly isInputUsed: readonly boolean[];
  /** The number of loads in one evaluation whose address depends on the inputs. It is a constant. */
  readonly loadCount: number;
  /** The number of other IR instructions in one evaluation. It is a constant. */
  readonly operationCount: number;
}

/**
 * Compiles `fn` once, for inputs of the types of `prototypes`, so that it can be evaluated on values that may turn out
 * not to be needed. Returns `undefined`, at compile time, if that is unsafe: `fn` has a side effect, a loop that is not
 * unrolled, or a load outside device memory. The kernel must not write to an array that `fn` reads.
 * @example const lookup = speculate(([index]) => [table[index]], [i32(0)]);
 */
export const speculate =
  definePrimitive<
    <Input extends Scalar, Result extends Scalar>(
      fn: (inputs: Input[]) => readonly Result[],
      prototypes: readonly Input[],
    ) => Speculation<Input, Result> | undefined
  >('speculate');

/**
 * Returns `fn()`. If that fails, the fields of `values` are added to the `values` of the `KernelError`.
 * @example output[i] = withFailureValues({ row, column }, () => computeCell(row, column));
 */
export const withFailureValues = definePrimitive<<Result>(values: object, fn: () => Result) => Result>(
  'withFailureValues',
  (_, fn) => fn(),
);
