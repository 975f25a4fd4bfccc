// Creating CSR matrices, and copying them to a device.
import { expect, test } from 'vitest';
import { createCsrMatrix, uploadMatrix } from 'warpstep/sparse';
import { device } from '../helpers.js';

const TRIPLETS = [
  [2, 0, 5],
  [0, 1],
  [2, 0, -1],
];

test('createCsrMatrix sorts triplets by row, and keeps duplicates', () => {
  expect(createCsrMatrix(TRIPLETS.values())).toEqual({
    rows: 3,
    columns: 3,
    offsets: Int32Array.of(0, 1, 1, 3),
    columnIndices: Int32Array.of(1, 0, 0),
    values: Float64Array.of(1, 5, -1),
  });
  expect(createCsrMatrix(TRIPLETS, { rows: 4 })).toMatchObject({ rows: 4, columns: 4 });
  expect(createCsrMatrix(TRIPLETS, { rows: 3, columns: 2 })).toMatchObject({ rows: 3, columns: 2 });
  expect(createCsrMatrix([])).toMatchObject({ rows: 0, offsets: Int32Array.of(0) });
});

test.each([
  [[TRIPLETS, { rows: 2 }], 'The row of triplet 0 must be an integer from 0 to 1, not 2.'],
  [[[[0, 0.5]]], 'The column of triplet 0 must be an integer'],
  [[[[0, 0], { row: 1 }]], 'Triplet 1 must be [row, column, value], not { row: 1 }.'],
  [[[[4, 1, 0, 0]]], 'Triplet 0 must be [row, column, value], not [ 4, 1, 0, 0 ].'],
  [[[[0, 0, '1']]], "Triplet 0 must be [row, column, value], not [ 0, 0, '1' ]."],
  [[[], { columns: -1 }], 'columns of createCsrMatrix must be an integer'],
  [[[], 5], 'size of createCsrMatrix must be { rows, columns }, not 5.'],
  [[[], { rows: 2, cols: 5 }], 'must be { rows, columns }, not { rows: 2, cols: 5 }.'],
  [[7], 'takes an iterable of [row, column, value], not 7.'],
])('createCsrMatrix rejects %j', (args, message) => {
  expect(() => createCsrMatrix(...args)).toThrow(message);
});

test('uploadMatrix copies the arrays, and disposing the matrix frees them', async () => {
  const matrix = createCsrMatrix(TRIPLETS);
  const uploaded = uploadMatrix(matrix, device);
  const fields = ['offsets', 'columnIndices', 'values'];
  for (const field of fields) expect(await uploaded[field].read()).toEqual(matrix[field]);
  uploaded[Symbol.dispose]();
  expect(fields.map((field) => uploaded[field].isDisposed)).toEqual([true, true, true]);
});

test.each([
  [{ offsets: Int32Array.of(0, 2, 1, 3) }, 'must not decrease, but element 2 is 1 after 2.'],
  [{ offsets: Int32Array.of(1, 2, 3, 4) }, 'must run from 0 to the number of entries (3), not from 1 to 4.'],
  [{ offsets: Int32Array.of(0, 3) }, 'matrix.offsets of uploadMatrix must have 4 elements, not 2.'],
  [{ columnIndices: [1, 0, 0] }, 'of type Int32Array, not [ 1, 0, 0 ].'],
  [{ values: new Int32Array(3) }, 'of type Float64Array or Float32Array, not Int32Array.'],
])('uploadMatrix rejects a malformed matrix %#', (fields, message) => {
  expect(() => uploadMatrix({ ...createCsrMatrix(TRIPLETS), ...fields }, device)).toThrow(message);
});
