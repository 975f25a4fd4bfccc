// The structure of a CSR matrix, as kernels take it.
import { assert, type i32 } from 'warpstep';

export interface Adjacency {
  readonly offsets: Int32Array;
  readonly columnIndices: Int32Array;
}

/** Fails the launch unless the offsets of `row` are valid. The host cannot check offsets that are in a device array. */
export function assertRowOffsets({ offsets, columnIndices }: Adjacency, row: i32): void {
  'use gpu';
  const [begin, end, entryCount] = [offsets[row], offsets[row + 1], columnIndices.length];
  assert(
    begin <= end && (row > 0 || begin === 0) && (row < offsets.length - 2 || end === entryCount),
    `offsets must run from 0 to the number of entries (${entryCount}) and not decrease, but row ${row} is from ${begin} to ${end}.`,
  );
}

/** Returns the row that contains `entry`, by binary search in `offsets`. */
export function findRow(offsets: Int32Array, entry: i32): i32 {
  'use gpu';
  let row = 0;
  for (let count = offsets.length - 1; count > 1; count -= count >> 1) {
    if (offsets[row + (count >> 1)] <= entry) row += count >> 1;
  }
  return row;
}
