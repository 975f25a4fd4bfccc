// Transposes a square matrix through shared memory, so that both reads and writes are coalesced.
import { block, blockIdx, kernel, shared, threadIdx, type i32 } from 'warpstep';
import { createRandomFloats, type Workload } from './workload.js';

const TILE = 32;
const ROWS_PER_STEP = 8;
// The padding column puts each element of a column in a different shared memory bank.
const PITCH = TILE + 1;

const transposeMatrix = kernel((n: i32, from: Float32Array, to: Float32Array) => {
  const tile = shared(Float32Array, TILE * PITCH);
  const x = threadIdx.x;
  const left = blockIdx.x * TILE;
  const top = blockIdx.y * TILE;
  for (let step = 0; step < TILE; step += ROWS_PER_STEP) {
    const y = threadIdx.y + step;
    if (left + x < n && top + y < n) tile[y * PITCH + x] = from[(top + y) * n + left + x];
  }
  block.sync();
  for (let step = 0; step < TILE; step += ROWS_PER_STEP) {
    const y = threadIdx.y + step;
    if (top + x < n && left + y < n) to[(left + y) * n + top + x] = tile[x * PITCH + y];
  }
});

export function createTransposeWorkload(n: number): Workload {
  const tiles = Math.ceil(n / TILE);
  return {
    name: 'transpose',
    size: `${n} x ${n}`,
    kernel: transposeMatrix,
    blocks: [tiles, tiles],
    threadsPerBlock: [TILE, ROWS_PER_STEP],
    inputs: [n, createRandomFloats(n * n, 1)],
    output: new Float32Array(n * n),
    tolerance: 0,
  };
}
