// The description of a sort, which both methods take.
import type { DeviceArray, Sequence } from 'warpstep';
import type { BitArray } from './radix-keys.js';

export interface SortRequest {
  /** The bits of the keys, and those of the values if there are any. */
  readonly columns: readonly DeviceArray<BitArray>[];
  readonly keyType: DeviceArray['type'];
  readonly isDescending: boolean;
  readonly inputCount: DeviceArray<Int32Array> | undefined;
}

/** Allocates an array like each of `columns`. Each step of a sort reads one of the two and writes the other. */
export function allocateAlternates(
  sequence: Sequence,
  columns: SortRequest['columns'],
): DeviceArray<BitArray>[] {
  return columns.map(({ type, length }) => sequence.allocate(type, length));
}
