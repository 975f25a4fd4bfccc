// Sorts the entries of a sparse matrix into compressed sparse row (CSR) form.
import type { CsrMatrix } from './csr-matrix.js';

/** Collects up to `capacity` entries in any order. Row and column indices are zero-based, and are not checked. */
export class CsrBuilder {
  readonly #entryRows: Int32Array;
  readonly #entryColumns: Int32Array;
  readonly #entryValues: Float64Array;
  #count = 0;

  constructor(capacity: number) {
    this.#entryRows = new Int32Array(capacity);
    this.#entryColumns = new Int32Array(capacity);
    this.#entryValues = new Float64Array(capacity);
  }

  addEntry(row: number, column: number, value: number): void {
    this.#entryRows[this.#count] = row;
    this.#entryColumns[this.#count] = column;
    this.#entryValues[this.#count++] = value;
  }

  /** Returns a matrix of `rows` x `columns`. Each row keeps its entries in insertion order, including duplicates. */
  buildMatrix(rows: number, columns: number): CsrMatrix {
    const offsets = new Int32Array(rows + 1);
    for (let entry = 0; entry < this.#count; entry++) offsets[this.#entryRows[entry] + 1]++;
    for (let row = 0; row < rows; row++) offsets[row + 1] += offsets[row];

    const nextSlot = offsets.slice();
    const columnIndices = new Int32Array(this.#count);
    const values = new Float64Array(this.#count);
    for (let entry = 0; entry < this.#count; entry++) {
      const slot = nextSlot[this.#entryRows[entry]]++;
      columnIndices[slot] = this.#entryColumns[entry];
      values[slot] = this.#entryValues[entry];
    }
    return { rows, columns, offsets, columnIndices, values };
  }
}
