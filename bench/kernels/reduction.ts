// Reduces an array to one partial sum per block.
import { block, blockIdx, grid, kernel, threadIdx, type f32 } from 'warpstep';
import { createRandomFloats, getGridStrideConfig, type Workload } from './workload.js';

const sumByBlock = kernel((values: Float32Array, blockSums: Float32Array) => {
  let sum: f32 = 0;
  for (const i of grid.range(values.length)) sum += values[i];
  const total = block.sum(sum);
  if (threadIdx.x === 0) blockSums[blockIdx.x] = total;
});

export function createReductionWorkload(length: number): Workload {
  const config = getGridStrideConfig(length);
  return {
    name: 'reduction',
    size: `${length} floats`,
    kernel: sumByBlock,
    ...config,
    inputs: [createRandomFloats(length, 1)],
    output: new Float32Array(config.blocks[0]),
    tolerance: 1e-5,
  };
}
