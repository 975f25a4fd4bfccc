// Multiplies two square matrices, using tiles in shared memory.
import { block, blockIdx, kernel, shared, threadIdx, type f32, type i32 } from 'warpstep';
import { createRandomFloats, type Workload } from './workload.js';

const TILE = 16;

const multiplyMatrices = kernel((n: i32, a: Float32Array, b: Float32Array, product: Float32Array) => {
  const tileA = shared(Float32Array, TILE * TILE);
  const tileB = shared(Float32Array, TILE * TILE);
  const x = threadIdx.x;
  const y = threadIdx.y;
  const row = blockIdx.y * TILE + y;
  const column = blockIdx.x * TILE + x;
  let sum: f32 = 0;
  for (let start = 0; start < n; start += TILE) {
    tileA[y * TILE + x] = a[row * n + start + x];
    tileB[y * TILE + x] = b[(start + y) * n + column];
    block.sync();
    for (let k = 0; k < TILE; k++) sum += tileA[y * TILE + k] * tileB[k * TILE + x];
    block.sync();
  }
  product[row * n + column] = sum;
});

/** `n` must be a multiple of 16. */
export function createMatrixProductWorkload(n: number): Workload {
  return {
    name: 'matrix product',
    size: `${n} x ${n}`,
    kernel: multiplyMatrices,
    blocks: [n / TILE, n / TILE],
    threadsPerBlock: [TILE, TILE],
    inputs: [n, createRandomFloats(n * n, 1), createRandomFloats(n * n, 2)],
    output: new Float32Array(n * n),
    tolerance: 1e-5,
  };
}
