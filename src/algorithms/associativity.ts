// Recognizes an operator that was written as a sequential fold, such as `(sum, x) => sum + x * x`, on the host.
import { isTypedArray } from 'node:util/types';

type Operator = (a: number, b: number) => number;

/** Sums and products of these are exact, so rounding cannot make an operator fail on them. */
const SMALL_OPERANDS = [2, 5, 7] as const;
const SAMPLE_COUNT = 8;
const RELATIVE_TOLERANCE = 1e-3;

function dependsOnGrouping(operator: Operator, [a, b, c]: Iterable<number>): boolean {
  const [left, right] = [operator(operator(a, b), c), operator(a, operator(b, c))];
  return Math.abs(left - right) > RELATIVE_TOLERANCE * Math.max(Math.abs(left), Math.abs(right));
}

/**
 * Returns three consecutive elements of the typed array `values` on which `operator` is not associative, if a sample has
 * any. An operator that is associative on small integers passes, since it may fail on `values` only by rounding.
 */
export function findNonAssociativeElements(operator: Operator, values: unknown): number[] | undefined {
  if (!isTypedArray(values) || typeof values[2] !== 'number') return undefined;
  try {
    if (!dependsOnGrouping(operator, SMALL_OPERANDS)) return undefined;
    return Array.from({ length: SAMPLE_COUNT }, (_, sample) => {
      const start = Math.floor((sample * (values.length - 2)) / SAMPLE_COUNT);
      return [...values.subarray(start, start + 3)] as number[];
    }).find((elements) => dependsOnGrouping(operator, elements));
  } catch {
    // The operator calls a function that runs only in a kernel, or rejects these operands.
    return undefined;
  }
}
