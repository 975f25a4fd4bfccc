// y = a x + y, which is bound by memory bandwidth.
import { grid, kernel, type f32 } from 'warpstep';
import { createRandomFloats, getGridStrideConfig, type Workload } from './workload.js';

const saxpy = kernel((a: f32, x: Float32Array, y: Float32Array) => {
  for (const i of grid.range(y.length)) y[i] = a * x[i] + y[i];
});

export function createSaxpyWorkload(length: number): Workload {
  return {
    name: 'saxpy',
    size: `${length} floats`,
    kernel: saxpy,
    ...getGridStrideConfig(length),
    inputs: [1.5, createRandomFloats(length, 1)],
    output: createRandomFloats(length, 2),
    tolerance: 1e-6,
  };
}
