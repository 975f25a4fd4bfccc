// The kernels for timing the simulator. Each stresses a different part of the race detector.
import { atomic, block, blockIdx, grid, gridDim, kernel, withLock, type f32, type i32 } from 'warpstep';

export const saxpy = kernel((a: f32, x: Float32Array, y: Float32Array) => {
  if (grid.rank < x.length) y[grid.rank] = a * x[grid.rank] + y[grid.rank];
});

/** In each of `rounds` rounds, every thread reads the count of a thread in another block and adds one. */
export const propagateCounts = kernel((cells: Int32Array, rounds: i32) => {
  let [from, to] = [cells.subarray(0, grid.size), cells.subarray(grid.size)];
  for (let round = 0; round < rounds; round++) {
    to[grid.rank] = from[(grid.rank + block.size) % grid.size] + 1;
    grid.sync();
    [from, to] = [to, from];
  }
});

/** `totals[0]` counts the finished blocks, and the last block writes the sum of `values` to `totals[1]`. */
export const sumByLastBlock = kernel((values: Int32Array, partials: Int32Array, totals: Int32Array) => {
  const partial = block.sum(values[grid.rank]);
  if (block.rank === 0) partials[blockIdx.x] = partial;
  if (!block.any(block.rank === 0 && atomic.add(totals, 0, 1) === gridDim.x - 1)) return;
  let threadSum = 0;
  for (const index of block.range(partials.length)) threadSum += partials[index];
  const total = block.sum(threadSum);
  if (block.rank === 0) totals[1] = total;
});

export const countUnderLock = kernel((locks: BigUint64Array, count: Int32Array, contenderCount: i32) => {
  if (grid.rank < contenderCount) withLock(locks, 0, () => (count[0] += 1));
});
