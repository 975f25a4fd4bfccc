// Sparse matrices and ragged rows.
import { grid, kernel, relaxed } from 'warpstep';
import type { CorpusCases } from './corpus-case.js';
import { createOffsets, createRandomFloats, getSparsePattern, fillWithIntegers } from './inputs.js';

const multiplyCsr = kernel(
  (offsets: Int32Array, columns: Int32Array, values: Float32Array, x: Float32Array, y: Float32Array) => {
    for (const row of grid.range(offsets.length - 1)) {
      let sum = 0;
      for (let entry = offsets[row]; entry < offsets[row + 1]; entry++)
        sum += values[entry] * x[columns[entry]];
      y[row] = sum;
    }
  },
);

const multiplyCoo = kernel(
  (rows: Int32Array, columns: Int32Array, values: Float32Array, x: Float32Array, y: Float32Array) => {
    for (const entry of grid.range(values.length))
      relaxed.add(y, rows[entry], values[entry] * x[columns[entry]]);
  },
);

const normalizeRows = kernel((offsets: Int32Array, values: Float32Array) => {
  for (const row of grid.range(offsets.length - 1)) {
    const entries = values.subarray(offsets[row], offsets[row + 1]);
    const norm = Math.sqrt(entries.reduce((sum, value) => sum + value * value, 0));
    if (norm === 0) continue;
    for (let i = 0; i < entries.length; i++) entries[i] /= norm;
  }
});

const averageEmbeddings = kernel(
  (offsets: Int32Array, ids: Int32Array, table: Float32Array, output: Float32Array, dimensions: number) => {
    for (const i of grid.range(output.length)) {
      const row = Math.floor(i / dimensions);
      const feature = i % dimensions;
      const [start, end] = [offsets[row], offsets[row + 1]];
      let sum = 0;
      for (let entry = start; entry < end; entry++) sum += table[ids[entry] * dimensions + feature];
      output[i] = end > start ? sum / (end - start) : 0;
    }
  },
);

/** Finds the row of each entry by binary search. */
const findEntryRows = kernel((offsets: Int32Array, rows: Int32Array, rowCount: number) => {
  for (const entry of grid.range(rows.length)) {
    let low = 0;
    let high = rowCount;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (offsets[middle + 1] <= entry) low = middle + 1;
      else high = middle;
    }
    rows[entry] = low;
  }
});

const EMPTY_SLOT = -1;

/** Finds each query in a hash table with linear probing, and stores its value, or 0 if it is absent. */
const lookUpKeys = kernel(
  (keys: Int32Array, values: Float32Array, queries: Int32Array, results: Float32Array, capacity: number) => {
    for (const i of grid.range(queries.length)) {
      let slot = (Math.imul(queries[i], 0x9e3779b1) >>> 0) % capacity;
      while (keys[slot] !== EMPTY_SLOT && keys[slot] !== queries[i]) slot = (slot + 1) % capacity;
      results[i] = keys[slot] === EMPTY_SLOT ? 0 : values[slot];
    }
  },
);

/** Returns the keys of a table for `lookUpKeys` that is at most half full, with random keys below `capacity`. */
function createHashTable(capacity: number): Int32Array {
  const keys = new Int32Array(capacity).fill(EMPTY_SLOT);
  for (const key of fillWithIntegers(new Int32Array(capacity >> 1), capacity, 1)) {
    let slot = (Math.imul(key, 0x9e3779b1) >>> 0) % capacity;
    while (keys[slot] !== EMPTY_SLOT && keys[slot] !== key) slot = (slot + 1) % capacity;
    keys[slot] = key;
  }
  return keys;
}

function createProductOperands(entryCount: number, rowCount: number): Float32Array[] {
  return [createRandomFloats(entryCount, 1), createRandomFloats(rowCount, 2), new Float32Array(rowCount)];
}

export const SPARSE_CASES: CorpusCases = {
  multiplyCsr: {
    kernel: multiplyCsr,
    createInput(size) {
      const { rowCount, offsets, columns } = getSparsePattern(size);
      return {
        args: [offsets, columns, ...createProductOperands(columns.length, rowCount)],
        count: rowCount,
      };
    },
  },
  multiplyCoo: {
    kernel: multiplyCoo,
    createInput(size) {
      const { rowCount, rows, columns } = getSparsePattern(size);
      return { args: [rows, columns, ...createProductOperands(rows.length, rowCount)], count: rows.length };
    },
  },
  normalizeRows: {
    kernel: normalizeRows,
    createInput(size) {
      const offsets = createOffsets(size / 8, 8);
      return { args: [offsets, createRandomFloats(offsets[size / 8], 1)], count: size / 8 };
    },
  },
  averageEmbeddings: {
    kernel: averageEmbeddings,
    createInput(count) {
      const [dimensions, rowCount] = [64, count / 64];
      const offsets = createOffsets(rowCount, 4);
      const ids = fillWithIntegers(new Int32Array(offsets[rowCount]), rowCount, 1);
      return {
        args: [offsets, ids, createRandomFloats(count, 2), new Float32Array(count), dimensions],
        count,
      };
    },
  },
  findEntryRows: {
    kernel: findEntryRows,
    createInput(size) {
      const offsets = createOffsets(size / 8, 8);
      return { args: [offsets, new Int32Array(offsets[size / 8]), size / 8], count: offsets[size / 8] };
    },
  },
  lookUpKeys: {
    kernel: lookUpKeys,
    createInput(size) {
      const [count, capacity] = [size / 4, size / 64 + 3];
      const queries = fillWithIntegers(new Int32Array(count), capacity, 2);
      return {
        args: [
          createHashTable(capacity),
          createRandomFloats(capacity, 3),
          queries,
          new Float32Array(count),
          capacity,
        ],
        count,
      };
    },
  },
};
