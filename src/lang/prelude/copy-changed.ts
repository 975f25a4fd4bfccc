// The kernel that copies the changes of a `run` back to a pinned array.
import { grid } from '../grid/grid.js';

type Bits = Uint8Array | Uint16Array | Uint32Array | BigUint64Array;

/** Stores in `target` each element of `result` that differs from the same element of `baseline`. */
export function copyChangedElements<T extends Bits>(target: T, result: T, baseline: T): void {
  'use gpu';
  for (const index of grid.range(target.length)) {
    const value = result[index];
    if (value !== baseline[index]) target[index] = value as never;
  }
}
