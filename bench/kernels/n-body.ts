// Computes all-pairs gravitational acceleration, using tiles of bodies in shared memory.
import { block, grid, kernel, shared, type f32, type i32 } from 'warpstep';
import { createRandomFloats, type Workload } from './workload.js';

const TILE = 128;
const SOFTENING = 0.01;

/** `bodies` holds x, y, z and mass for each of `n` bodies. */
const computeAccelerations = kernel((n: i32, bodies: Float32Array, accelerations: Float32Array) => {
  const tile = shared(Float32Array, 4 * TILE);
  const i = grid.rank;
  const x = bodies[4 * i];
  const y = bodies[4 * i + 1];
  const z = bodies[4 * i + 2];
  let ax: f32 = 0;
  let ay: f32 = 0;
  let az: f32 = 0;
  for (let start = 0; start < n; start += TILE) {
    for (const k of block.range(4 * TILE)) tile[k] = bodies[4 * start + k];
    block.sync();
    for (let j = 0; j < TILE; j++) {
      const dx = tile[4 * j] - x;
      const dy = tile[4 * j + 1] - y;
      const dz = tile[4 * j + 2] - z;
      const squared = dx * dx + dy * dy + dz * dz + SOFTENING;
      const attraction = tile[4 * j + 3] / (squared * Math.sqrt(squared));
      ax += dx * attraction;
      ay += dy * attraction;
      az += dz * attraction;
    }
    block.sync();
  }
  accelerations[3 * i] = ax;
  accelerations[3 * i + 1] = ay;
  accelerations[3 * i + 2] = az;
});

/** `n` must be a multiple of 128. */
export function createNBodyWorkload(n: number): Workload {
  return {
    name: 'n-body',
    size: `${n} bodies`,
    kernel: computeAccelerations,
    blocks: [n / TILE, 1],
    threadsPerBlock: [TILE, 1],
    inputs: [n, createRandomFloats(4 * n, 1)],
    output: new Float32Array(3 * n),
    tolerance: 1e-4,
  };
}
