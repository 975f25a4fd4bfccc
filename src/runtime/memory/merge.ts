// Applies a kernel's changes to host memory, and leaves every other element as it is: the program, or another thread,
// may have written it since the upload.
import { isSharedArrayBuffer } from 'node:util/types';
import { areBytesEqual } from './bytes.js';
import { mergeTilesInParallel } from './merge-threads.js';
import { selectTile, TILE_BYTES, tryMergeTile } from './merge-tiles.js';

type Units = Uint8Array | Uint16Array | Int32Array;

function viewUnits({ buffer, byteOffset, length }: Uint8Array, elementBytes: number): Units {
  const Type = elementBytes === 1 ? Uint8Array : elementBytes === 2 ? Uint16Array : Int32Array;
  return new Type(buffer as ArrayBuffer, byteOffset, length / Type.BYTES_PER_ELEMENT);
}

function mergeElements(
  target: Uint8Array,
  result: Uint8Array,
  baseline: Uint8Array,
  elementBytes: number,
): void {
  const [output, current, original] = [target, result, baseline].map((bytes) =>
    viewUnits(bytes, elementBytes),
  );
  // An 8-byte element is two units, which change together.
  const lastUnit = elementBytes === 8 ? 1 : 0;
  for (let first = 0; first < current.length; first += lastUnit + 1) {
    const last = first + lastUnit;
    if (current[first] === original[first] && current[last] === original[last]) continue;
    if (output[first] !== original[first] || output[last] !== original[last]) continue;
    output[first] = current[first];
    output[last] = current[last];
  }
}

/**
 * Copies to `target` each element of `elementBytes` whose bits in `result` differ from those in `baseline`, unless
 * they also differ in `target`: the program wrote that element after the call, and so after the run in call order.
 */
export function mergeChanges(
  target: Uint8Array,
  result: Uint8Array,
  baseline: Uint8Array,
  elementBytes: number,
): void {
  // Another thread could write between a comparison and the copy.
  const isShared = isSharedArrayBuffer(target.buffer);
  const views = [target, result, baseline] as const;
  const mergedFlags = isShared ? undefined : mergeTilesInParallel(views);
  for (let index = 0; index * TILE_BYTES < result.length; index++) {
    if (mergedFlags?.[index]) continue;
    const tile = selectTile(views, index);
    if (isShared ? !areBytesEqual(tile[1], tile[2]) : !tryMergeTile(tile))
      mergeElements(...tile, elementBytes);
  }
}
