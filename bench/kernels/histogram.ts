// A histogram of bytes, accumulated first in each block's shared memory.
import { block, grid, kernel, relaxed, shared } from 'warpstep';
import { createRandomFloats, getGridStrideConfig, type Workload } from './workload.js';

const BINS = 256;

const computeHistogram = kernel((bytes: Uint8Array, counts: Int32Array) => {
  const blockCounts = shared(Int32Array, BINS);
  for (const bin of block.range(BINS)) blockCounts[bin] = 0;
  block.sync();
  for (const i of grid.range(bytes.length)) relaxed.add(blockCounts, bytes[i], 1);
  block.sync();
  for (const bin of block.range(BINS)) relaxed.add(counts, bin, blockCounts[bin]);
});

/** `length` must be a multiple of 4. */
export function createHistogramWorkload(length: number): Workload {
  return {
    name: 'histogram',
    size: `${length} bytes`,
    kernel: computeHistogram,
    ...getGridStrideConfig(length),
    // The bytes of floats have a skewed distribution, like real data: their exponents occupy a few bins.
    inputs: [new Uint8Array(createRandomFloats(length / 4, 1).buffer)],
    output: new Int32Array(BINS),
    tolerance: 0,
  };
}
