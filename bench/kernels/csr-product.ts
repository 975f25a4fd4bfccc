// Multiplies a sparse matrix in CSR form by a vector, with one warp per row.
import { grid, kernel, warp, type f32 } from 'warpstep';
import { createSeededRandom } from '../../examples/random.js';
import { createRandomFloats, getGridStrideConfig, type Workload } from './workload.js';

const WARP_SIZE = 32;
const MAX_ROW_LENGTH = 128;
const BAND_WIDTH = 2048;

const multiplyCsrMatrix = kernel(
  (offsets: Int32Array, columns: Int32Array, values: Float32Array, x: Float32Array, y: Float32Array) => {
    const lane = warp.rank;
    for (const row of grid.warpRange(y.length)) {
      const end = offsets[row + 1];
      let sum: f32 = 0;
      for (let entry = offsets[row] + lane; entry < end; entry += WARP_SIZE)
        sum += values[entry] * x[columns[entry]];
      const total = warp.sum(sum);
      if (lane === 0) y[row] = total;
    }
  },
);

/** The matrix has `rows` rows of random length, with entries at random columns near the diagonal. */
export function createCsrProductWorkload(rows: number): Workload {
  const random = createSeededRandom(rows);
  const offsets = new Int32Array(rows + 1);
  for (let row = 0; row < rows; row++)
    offsets[row + 1] = offsets[row] + Math.floor(random() * MAX_ROW_LENGTH);
  const columns = new Int32Array(offsets[rows]);
  for (let row = 0; row < rows; row++) {
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) {
      columns[entry] = (row + Math.floor(random() * BAND_WIDTH)) % rows;
    }
  }
  return {
    name: 'CSR matrix-vector',
    size: `${rows} rows, ${columns.length} entries`,
    kernel: multiplyCsrMatrix,
    ...getGridStrideConfig(rows * WARP_SIZE),
    inputs: [offsets, columns, createRandomFloats(columns.length, 1), createRandomFloats(rows, 2)],
    output: new Float32Array(rows),
    tolerance: 1e-5,
  };
}
