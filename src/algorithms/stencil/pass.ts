// A pass reads one buffer of each field, and writes the values of one or more rounds later to another.
import type { i32, TypedArray } from 'warpstep';

/** One value for each axis. */
export type Axes = i32[];

/** Says that a pass's buffers hold only some rows of a field that is split among ranks. */
export interface SlabWindow {
  /** The rows that the pass stores. The others are a halo. */
  readonly startRow: i32;
  readonly endRow: i32;
  /** The field's row that is row 0 of the buffers. It is negative if the halo wraps around. */
  readonly firstRow: i32;
  /** The cells of the whole field, or 0 if an `i32` cannot index them. */
  readonly fieldCellCount: i32;
}

export interface Geometry {
  /** The shape of the buffers. */
  readonly shape: Axes;
  readonly window?: SlabWindow;
}

export interface Pass extends Geometry {
  readonly sources: TypedArray[];
  readonly targets: TypedArray[];
}

/** Returns the row-major index of `coordinates` in `shape`, modulo 2^32. */
export function getLinearIndex(shape: Axes, coordinates: Axes): i32 {
  'use gpu';
  return coordinates.reduce((index, coordinate, axis) => (Math.imul(index, shape[axis]) + coordinate) | 0);
}

/** Returns the index in the whole field of the cell at `index` in the buffers, or -1 if it has none. */
export function toFieldIndex({ shape, window }: Geometry, index: i32): i32 {
  'use gpu';
  if (!window) return index;
  const { firstRow, fieldCellCount } = window;
  const firstIndex = getLinearIndex(shape, [firstRow, 0, 0].slice(0, shape.length));
  const unwrapped = (index >>> 0) + firstIndex;
  const wrapStep = unwrapped < 0 ? fieldCellCount : unwrapped >= fieldCellCount ? -fieldCellCount | 0 : 0;
  return fieldCellCount === 0 ? -1 : (index + firstIndex + wrapStep) | 0;
}
