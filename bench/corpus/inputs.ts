// Seeded inputs for the corpus.
import { createSeededRandom } from '../../examples/random.js';
import type { CorpusArray } from './corpus-case.js';

/** A row of a sparse pattern has at most 16 entries, which are at most 4 columns apart. */
const MAX_ROW_SPAN = 64;

/** Longer random arrays repeat, since copying is far faster than generating. A prime matches no row length. */
const RANDOM_PERIOD = 1_000_003;

/** Fills `array` with results of `generate`, and returns it. */
function fillPeriodically<Numbers extends CorpusArray>(array: Numbers, generate: () => number): Numbers {
  for (let i = 0; i < Math.min(array.length, RANDOM_PERIOD); i++) array[i] = generate();
  for (let filled = RANDOM_PERIOD; filled < array.length; filled *= 2) array.copyWithin(filled, 0, filled);
  return array;
}

export function createRandomFloats(length: number, seed: number): Float32Array {
  return fillPeriodically(new Float32Array(length), createSeededRandom(seed));
}

/** Fills `array` with integers from 0 to `limit` - 1, and returns it. */
export function fillWithIntegers<Integers extends Int32Array | Uint8Array | Uint8ClampedArray>(
  array: Integers,
  limit: number,
  seed: number,
): Integers {
  const random = createSeededRandom(seed);
  return fillPeriodically(array, () => Math.floor(random() * limit));
}

/** Returns the offsets of `rowCount` consecutive rows whose lengths are random, with a mean of `meanLength`. */
export function createOffsets(rowCount: number, meanLength: number): Int32Array {
  const offsets = fillWithIntegers(new Int32Array(rowCount + 1), 2 * meanLength + 1, rowCount);
  offsets[0] = 0;
  for (let row = 0; row < rowCount; row++) offsets[row + 1] += offsets[row];
  return offsets;
}

export interface SparsePattern {
  readonly rowCount: number;
  readonly offsets: Int32Array;
  /** The row and the column of each entry. Columns ascend within a row. */
  readonly rows: Int32Array;
  readonly columns: Int32Array;
}

const sparsePatterns = new Map<number, SparsePattern>();

/**
 * Returns the pattern of a square matrix or a graph with about `entryCount` entries, 8 per row, near the diagonal. Cases
 * share it, so they must not modify it.
 */
export function getSparsePattern(entryCount: number): SparsePattern {
  return sparsePatterns.getOrInsertComputed(entryCount, createSparsePattern);
}

function createSparsePattern(entryCount: number): SparsePattern {
  const rowCount = Math.max(MAX_ROW_SPAN + 1, Math.ceil(entryCount / 8));
  const offsets = createOffsets(rowCount, 8);
  const rows = new Int32Array(offsets[rowCount]);
  const columns = fillWithIntegers(new Int32Array(rows.length), 4, 1);
  for (let row = 0; row < rowCount; row++) {
    let column = Math.max(0, Math.min(row - 16, rowCount - MAX_ROW_SPAN - 1));
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      rows[entry] = row;
      columns[entry] = column += columns[entry] + 1;
    }
  }
  return { rowCount, offsets, rows, columns };
}

/** Returns the width, height and element count of a 4:3 rectangle with about `size` elements. */
export function getRectangle(size: number): { width: number; height: number; count: number } {
  const width = Math.round(Math.sqrt((size * 4) / 3));
  const height = Math.round(size / width);
  return { width, height, count: width * height };
}
