// The reductions and scans of warps, blocks and the grid, built on two routines that each group provides.
import { fromWord, toWord } from './intrinsics/bits.js';
import { assertCollectiveAllowed, failLaunch, throwCompileError, typeOf } from './intrinsics/primitives.js';
import type { i32, Numeric, Widened } from './intrinsics/scalars.js';
import { multiplyAddIndex } from './intrinsics/threads.js';
import { runTracedBody } from './intrinsics/trace.js';
import { inferOperandLayout } from './intrinsics/value-codec.js';

/** The maximum number of values in one `sum`, `min` or `max`. */
export const MAX_VALUES = 8;
/** The maximum number of scalars in an operand of `reduce` or a scan. */
export const MAX_SCALARS = 32;

/** Operands are tuples, so that several values share one barrier and a value can be paired with its index. */
type Combine = (a: Numeric[], b: Numeric[]) => Numeric[];

export interface Operator {
  /** It is associative. Unless `isCommutative`, `a` comes from lower ranks than `b`. */
  readonly combine: Combine;
  readonly isCommutative: boolean;
}

/** The reduction of the contributions of lower rank. `values` has the right types even where there is none. */
export interface Prefix {
  readonly values: Numeric[];
  readonly isPresent: boolean;
}

/** If `count` is given, only the threads of lower rank than that contribute. */
export interface GroupRoutines {
  /** Returns to every thread the same reduction of the threads' `values`. */
  reduceValues(values: Numeric[], operator: Operator, count?: i32): Numeric[];
  /** Returns a prefix that is absent in the first thread, and in those that do not contribute. */
  scanValues(values: Numeric[], operator: Operator, count?: i32): Prefix;
}

/** Reduces one value, or up to 8 in a tuple or an object with the barriers of one. Each keeps its own type. */
export interface Reduction {
  <T extends Numeric>(value: T): Widened<T>;
  <const T extends readonly Numeric[]>(values: T): { -readonly [K in keyof T]: Widened<T[K]> };
  <T extends Record<keyof T, Numeric>>(values: T): { -readonly [K in keyof T]: Widened<T[K]> };
}

/** Each synchronizes the group, orders memory within it, and adds floats in a fixed order. */
export interface Reductions {
  /**
   * Returns the reduction of `value` over the group, in order of rank. `operator` must be associative, and need not
   * commute. A value is a scalar, or a tuple or object of up to 32. If `count` is given, which must be positive and the
   * same in all threads, only the threads of lower rank than that contribute.
   * @example const bounds = block.reduce({ low: x, high: x }, mergeBounds);
   */
  reduce<T>(value: T, operator: (a: T, b: T) => T, count?: i32): T;
  /**
   * Like `reduce`, over this thread and those of lower rank. A thread that does not contribute gets its own `value`.
   * @example const runningMax = warp.scanInclusive(x, Math.max);
   */
  scanInclusive<T>(value: T, operator: (a: T, b: T) => T, count?: i32): T;
  /**
   * Like `reduce`, over `identity` and the threads of lower rank. A thread that does not contribute gets `identity`.
   * @example const transmittance = block.scanExclusive(1 - opacity, (a, b) => a * b, 1);
   */
  scanExclusive<T>(value: T, operator: (a: T, b: T) => T, identity: T, count?: i32): T;
  /**
   * Returns the sum of `value` over the group.
   * @example const [mass, moment] = grid.sum([m, m * x]);
   */
  readonly sum: Reduction;
  /**
   * Returns the minimum of `value` over the group, or NaN if any value is NaN, as `Math.min` does.
   * @example const timeStep = grid.min(localTimeStep);
   */
  readonly min: Reduction;
  /**
   * Returns the maximum of `value` over the group, or NaN if any value is NaN, as `Math.max` does.
   * @example const residual = grid.max(Math.abs(next - previous));
   */
  readonly max: Reduction;
  /**
   * Returns the minimum `value` and the `index` passed with it. The lowest index wins a tie, and NaN wins over any
   * number.
   * @example const nearest = block.argMin(distance, point).index;
   */
  argMin<T extends Numeric>(value: T, index: i32): { value: Widened<T>; index: i32 };
  /**
   * Returns the maximum `value` and the `index` passed with it. The lowest index wins a tie, and NaN wins over any
   * number.
   * @example const pivotRow = block.argMax(Math.abs(entry), row).index;
   */
  argMax<T extends Numeric>(value: T, index: i32): { value: Widened<T>; index: i32 };
  /**
   * Returns the sum of `value` over the threads of lower rank, which is 0 in the first thread.
   * @example const outputOffset = grid.prefixSum(outputCount);
   */
  prefixSum<T extends Numeric>(value: T): Widened<T>;
  /**
   * Returns the sum of `value` over this thread and those of lower rank.
   * @example cumulative[block.rank] = block.inclusivePrefixSum(weight);
   */
  inclusivePrefixSum<T extends Numeric>(value: T): Widened<T>;
}

export function addValues<T extends Numeric>(a: T, b: T): T {
  'use gpu';
  return ((a as number) + (b as number)) as T;
}

function createZeroLike<T extends Numeric>(value: T): T {
  return fromWord(0n, typeOf(value));
}

export const getMin = <T extends Numeric>(a: T, b: T): T => {
  'use gpu';
  return typeof a === 'bigint' ? (a < b ? a : b) : (Math.min(a, b as number) as T);
};

export const getMax = <T extends Numeric>(a: T, b: T): T => {
  'use gpu';
  return typeof a === 'bigint' ? (a > b ? a : b) : (Math.max(a, b as number) as T);
};

function isNotANumber(value: Numeric): boolean {
  return typeof value === 'number' && Number.isNaN(value);
}

function createElementwiseOperator(combine: (a: Numeric, b: Numeric) => Numeric): Operator {
  return { combine: (a, b) => a.map((value, index) => combine(value, b[index])), isCommutative: true };
}

function createArgCombiner(isBetter: (a: Numeric, b: Numeric) => boolean): Combine {
  const isPreferred = (a: Numeric, b: Numeric): boolean =>
    isBetter(a, b) || (isNotANumber(a) && !isNotANumber(b));
  return ([a, i], [b, j]) => (isPreferred(a, b) || (!isPreferred(b, a) && i < j) ? [a, i] : [b, j]);
}

/** Returns the reduction of `prefix` and `values`. */
export function extendPrefix(prefix: Prefix, values: Numeric[], { combine }: Operator): Numeric[] {
  'use gpu';
  return prefix.isPresent ? combine(prefix.values, values) : values;
}

/** Returns the prefix of a thread within a group, given that of its subgroup, `outer`, and its own within that. */
export function joinPrefixes(outer: Prefix, inner: Prefix, operator: Operator): Prefix {
  'use gpu';
  return {
    values: inner.isPresent ? extendPrefix(outer, inner.values, operator) : outer.values,
    isPresent: outer.isPresent || inner.isPresent,
  };
}

export function failEmptyReduction(count: i32): never {
  'use gpu';
  return failLaunch('assert', 'No thread contributes to this reduction.', { count });
}

function isObject(value: unknown): boolean {
  // Without `??`, the test would not be a constant for a number that may be `null`.
  return typeof (value ?? undefined) === 'object';
}

/** Rejects an array, an object or a tuple among the `values` of the collective `subject`. `fix` is for the last two. */
function assertScalarOperands(subject: string, values: unknown[], fix: string): void {
  for (const value of values) {
    if (ArrayBuffer.isView(value)) {
      throwCompileError(
        `${subject} combines one value from each thread, not the elements of an array.`,
        "Combine this thread's elements in a loop over a range, and pass the result.",
      );
    }
    if (isObject(value))
      throwCompileError(`${subject} cannot combine ${Array.isArray(value) ? 'tuples' : 'objects'}.`, fix);
  }
}

export function createReductions(group: 'warp' | 'block' | 'grid', routines: GroupRoutines): Reductions {
  const runCollective = <R>(name: string, routine: () => R): R => {
    assertCollectiveAllowed(group, name);
    return group === 'warp' ? routine() : runTracedBody(`${group} barrier`, `${group}.${name}`, routine);
  };
  const createReduction =
    (name: string, combine: (a: Numeric, b: Numeric) => Numeric) => (input: Numeric | Numeric[]) => {
      const hasFields = isObject(input) && !Array.isArray(input) && !ArrayBuffer.isView(input);
      const values: Numeric[] = Array.isArray(input) ? input : hasFields ? Object.values(input) : [input];
      assertScalarOperands(
        `${group}.${name}`,
        values,
        `Pass several values as one flat tuple or object, as in ${group}.${name}([x, y]), or use ${group}.reduce.`,
      );
      if (values.length > MAX_VALUES) {
        throwCompileError(
          `${group}.${name} takes at most ${MAX_VALUES} values at once.`,
          'Split them between several calls.',
        );
      }
      const totals = runCollective(name, () =>
        routines.reduceValues(values, createElementwiseOperator(combine)),
      );
      if (hasFields) return Object.fromEntries(Object.keys(input).map((key, index) => [key, totals[index]]));
      return Array.isArray(input) ? totals : totals[0];
    };
  const createArgReduction =
    (name: string, isBetter: (a: Numeric, b: Numeric) => boolean) => (value: Numeric, index: i32) => {
      const best = runCollective(name, () =>
        routines.reduceValues([value, index], { combine: createArgCombiner(isBetter), isCommutative: true }),
      );
      return { value: best[0], index: best[1] };
    };
  /** Calls `routine` with the scalars of each of `operands`, and returns the value whose scalars that returns. */
  const runWithOperator = <T>(
    name: string,
    operands: T[],
    combine: (a: T, b: T) => T,
    routine: (operator: Operator, ...scalars: Numeric[][]) => Numeric[],
  ): T => {
    const layout = inferOperandLayout(`An operand of ${group}.${name}`, operands, combine);
    if (layout.types.length > MAX_SCALARS) {
      throwCompileError(
        `An operand of ${group}.${name} may have at most ${MAX_SCALARS} scalars.`,
        'Split it between several calls.',
      );
    }
    const flatten = (value: T): Numeric[] => layout.flattenValue(value) as Numeric[];
    const operator: Operator = {
      combine: (a, b) => flatten(combine(layout.unflattenValue(a), layout.unflattenValue(b))),
      isCommutative: false,
    };
    return layout.unflattenValue(runCollective(name, () => routine(operator, ...operands.map(flatten))));
  };
  const scanFrom = (initial: Numeric[], values: Numeric[], operator: Operator, count?: i32): Numeric[] => {
    const prefix = routines.scanValues(values, operator, count);
    return prefix.isPresent ? operator.combine(initial, prefix.values) : initial;
  };
  const computePrefixSum = (value: Numeric): Numeric => {
    assertScalarOperands(
      'A prefix sum',
      [value],
      `Use ${group}.scanExclusive or ${group}.scanInclusive with an operator.`,
    );
    return scanFrom([createZeroLike(value)], [value], createElementwiseOperator(addValues))[0];
  };
  return {
    reduce: <T>(value: T, combine: (a: T, b: T) => T, count?: i32) =>
      runWithOperator('reduce', [value], combine, (operator, values) => {
        if (count !== undefined && count < 1) failEmptyReduction(count);
        return routines.reduceValues(values, operator, count);
      }),
    scanInclusive: <T>(value: T, combine: (a: T, b: T) => T, count?: i32) =>
      runWithOperator('scanInclusive', [value], combine, (operator, values) =>
        extendPrefix(routines.scanValues(values, operator, count), values, operator),
      ),
    scanExclusive: <T>(value: T, combine: (a: T, b: T) => T, identity: T, count?: i32) =>
      runWithOperator('scanExclusive', [value, identity], combine, (operator, values, initial) =>
        scanFrom(initial, values, operator, count),
      ),
    sum: createReduction('sum', addValues),
    min: createReduction('min', getMin),
    max: createReduction('max', getMax),
    argMin: createArgReduction('argMin', (a, b) => a < b),
    argMax: createArgReduction('argMax', (a, b) => a > b),
    prefixSum(value: Numeric) {
      return runCollective('prefixSum', () => computePrefixSum(value));
    },
    inclusivePrefixSum(value: Numeric) {
      return runCollective('inclusivePrefixSum', () => addValues(computePrefixSum(value), value));
    },
  } as Reductions;
}

/** Writes `values` to `words`, starting at index `first` and `stride` elements apart. */
export function storeValues(words: BigUint64Array, first: i32, stride: i32, values: Numeric[]): void {
  'use gpu';
  values.forEach((value, index) => (words[multiplyAddIndex(index, stride, first)] = toWord(value)));
}

/** Reads what `storeValues` wrote, with the count and types of `prototypeValues`. */
export function loadValues(
  words: BigUint64Array,
  first: i32,
  stride: i32,
  prototypeValues: Numeric[],
): Numeric[] {
  'use gpu';
  return prototypeValues.map((value, index) =>
    fromWord<Numeric>(words[multiplyAddIndex(index, stride, first)], typeOf(value)),
  );
}
