// Sparse matrices in compressed sparse row (CSR) form, on the host and on a device.
import { inspect } from 'node:util';
import { openDevice, type AnyArray, type Device, type DeviceArray } from 'warpstep';
import { checkInteger, checkMatrix, isIntegerUpTo, MAX_INT32 } from './check-arguments.js';
import { CsrBuilder } from './csr-builder.js';

export type FloatArray = Float32Array | Float64Array;
export type DeviceFloatArray = DeviceArray<Float32Array> | DeviceArray<Float64Array>;

/**
 * The entries of row `r` are those from `offsets[r]` up to `offsets[r + 1]`, in any order. As a graph, an entry is an
 * edge from its row to its column, and its value is the edge's weight.
 */
export interface CsrMatrix<Indices = Int32Array, Values = Float64Array> {
  readonly rows: number;
  readonly columns: number;
  readonly offsets: Indices;
  readonly columnIndices: Indices;
  readonly values: Values;
}

/** A matrix whose arrays are typed arrays or device arrays. */
export type AnyCsrMatrix = CsrMatrix<AnyArray<Int32Array>, AnyArray<FloatArray>>;

/** A matrix on a device. Disposing it frees its three arrays. */
export interface DeviceCsrMatrix<Values extends FloatArray = Float64Array>
  extends CsrMatrix<DeviceArray<Int32Array>, DeviceArray<Values>>, Disposable {
  dispose(): void;
}

/** One entry of a matrix. Indices are zero-based, and `value` defaults to 1. */
export type Triplet = readonly [row: number, column: number, value?: number];

export interface MatrixSize {
  readonly rows?: number;
  readonly columns?: number;
}

/**
 * Returns the matrix with the entries `triplets`. Duplicates stay separate entries. A missing `rows` or `columns` equals
 * the other, and without both the matrix is the smallest square one that holds all entries.
 * @example const matrix = createCsrMatrix([[0, 0, 4], [0, 1, -1], [1, 0, -1], [1, 1, 4]]);
 */
export function createCsrMatrix(
  triplets: Iterable<Triplet | readonly number[]>,
  size: MatrixSize = {},
): CsrMatrix {
  if (
    typeof size !== 'object' ||
    size === null ||
    Object.keys(size).some((key) => key !== 'rows' && key !== 'columns')
  )
    throw new TypeError(`size of createCsrMatrix must be { rows, columns }, not ${inspect(size)}.`);
  const [rows, columns] = [size.rows ?? size.columns, size.columns ?? size.rows];
  for (const name of ['rows', 'columns'] as const)
    if (size[name] !== undefined) checkInteger(`${name} of createCsrMatrix`, size[name], MAX_INT32 - 1);
  if (typeof triplets?.[Symbol.iterator] !== 'function')
    throw new TypeError(
      `createCsrMatrix takes an iterable of [row, column, value], not ${inspect(triplets)}.`,
    );
  const entries = Array.from(triplets) as Triplet[];
  const builder = new CsrBuilder(entries.length);
  const [maxRow, maxColumn] = [rows, columns].map((extent = MAX_INT32 - 1) => extent - 1);
  let maxIndex = -1;
  for (const [index, triplet] of entries.entries()) {
    const [row, column, value = 1] = Array.isArray(triplet) && triplet.length <= 3 ? triplet : [];
    if (typeof row !== 'number' || typeof column !== 'number' || typeof value !== 'number')
      throw new TypeError(`Triplet ${index} must be [row, column, value], not ${inspect(triplet)}.`);
    // Formatting the subjects for every triplet would take most of the time.
    if (!isIntegerUpTo(row, maxRow)) checkInteger(`The row of triplet ${index}`, row, maxRow);
    if (!isIntegerUpTo(column, maxColumn)) checkInteger(`The column of triplet ${index}`, column, maxColumn);
    builder.addEntry(row, column, value);
    maxIndex = Math.max(maxIndex, row, column);
  }
  return builder.buildMatrix(rows ?? maxIndex + 1, columns ?? maxIndex + 1);
}

/**
 * Copies `matrix` to `device`, so that calls which take it need not copy it each time.
 * @example using graph = uploadMatrix(readMatrixMarket('roads.mtx'));
 */
export function uploadMatrix<Values extends FloatArray>(
  matrix: CsrMatrix<Int32Array, Values>,
  device: Device = openDevice(),
): DeviceCsrMatrix<Values> {
  checkMatrix('uploadMatrix', 'matrix', matrix);
  using stack = new DisposableStack();
  const offsets = stack.use(device.array(matrix.offsets));
  const columnIndices = stack.use(device.array(matrix.columnIndices));
  const values = stack.use(device.array(matrix.values));
  const arrays = stack.move();
  const dispose = (): void => arrays.dispose();
  const { rows, columns } = matrix;
  return { rows, columns, offsets, columnIndices, values, dispose, [Symbol.dispose]: dispose };
}
