// The matrix product on the simulator, where cuBLAS cannot run.
import { grid, kernel, type f64, type i32 } from 'warpstep';

type Matrix = Float16Array | Float32Array | Float64Array;

/** An element of an input is at `batch * batchStride + outer * outerStride + inner * innerStride`. */
type Strides = readonly [batchStride: i32, outerStride: i32, innerStride: i32];

export const multiplyElementwise = kernel(
  (
    a: Matrix,
    stridesA: Strides,
    b: Matrix,
    stridesB: Strides,
    c: Matrix,
    m: i32,
    n: i32,
    k: i32,
    batchCount: i32,
  ) => {
    for (const [batch, row, column] of grid.range([batchCount, m, n])) {
      const startA = batch * stridesA[0] + row * stridesA[1];
      const startB = batch * stridesB[0] + column * stridesB[1];
      let sum: f64 = 0;
      for (let inner = 0; inner < k; inner++) {
        const factor: f64 = a[startA + inner * stridesA[2]];
        sum += factor * b[startB + inner * stridesB[2]];
      }
      c[(batch * m + row) * n + column] = sum;
    }
  },
);
