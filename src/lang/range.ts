// The ranges that divide indices among the threads, warps or blocks of a group.
import { createStridedRange, type RangeBound, type RangeDistribution } from './intrinsics/primitives.js';
import type { i32 } from './intrinsics/scalars.js';

/** One number for each axis of a range. */
type Axes = readonly [i32] | readonly [i32, i32] | readonly [i32, i32, i32];

/** A tuple with as many numbers as `T`. */
type Indices<T extends Axes> = { -readonly [Axis in keyof T]: i32 };

export interface RangeFunction {
  /**
   * Iterates over a share of `0..end-1`.
   * @example for (const i of grid.range(y.length)) y[i] += a * x[i];
   */
  (end: i32): Iterable<i32>;
  /**
   * Iterates over a share of `start..end-1`, which is empty unless `start < end`.
   * @example for (const i of grid.range(1, x.length)) difference[i] = x[i] - x[i - 1];
   */
  (start: i32, end: i32): Iterable<i32>;
  /**
   * Iterates over a share of the index tuples below `end`, in up to three axes. The last axis varies fastest.
   * @example for (const [y, x] of grid.range([height, width])) transposed[x * height + y] = image[y * width + x];
   */
  <T extends Axes>(end: T): Iterable<Indices<T>>;
  /**
   * Iterates over a share of the index tuples that are at least `start` and below `end` on every axis.
   * @example for (const [y, x] of grid.range([1, 1], [height - 1, width - 1])) relaxCell(y, x);
   */
  <T extends Axes>(start: T, end: NoInfer<Readonly<Indices<T>>>): Iterable<Indices<T>>;
}

/** Returns the range function that divides its indices as `distribution` specifies. */
export function defineRange(distribution: RangeDistribution): RangeFunction {
  return ((startOrEnd: RangeBound, end?: RangeBound) => {
    'use gpu';
    return createStridedRange({ ...distribution, startOrEnd, end });
  }) as RangeFunction;
}
