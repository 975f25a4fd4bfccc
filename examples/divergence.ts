// A divergent branch: warpstep trace examples/divergence.ts --out divergence.html
import { block, grid, kernel, trace, warp } from 'warpstep';

const [BLOCKS, THREADS] = [4, 128];

function iterateRecurrence(start: number, factor: number): number {
  let value = start;
  for (let step = 0; step < 200; step++) value = value * factor + 1;
  return value;
}

function runBranch(values: Float32Array, isLeft: boolean): void {
  let x = values[grid.rank];
  if (isLeft) {
    trace.span('left', () => (x = iterateRecurrence(x, 0.5)));
  } else {
    trace.span('right', () => (x = iterateRecurrence(x, 0.75)));
  }
  values[grid.rank] = x;
}

const runDivergentBranches = kernel((values: Float32Array) => {
  // The condition is uniform within each warp, so each warp runs one side.
  runBranch(values, block.rank < 64);
  block.sync();
  // The condition differs between lanes, so each warp runs both sides.
  runBranch(values, warp.rank < 8);
  grid.sync();
  trace.mark('done');
}).with({ blocks: BLOCKS, threadsPerBlock: THREADS });

const values = new Float32Array(BLOCKS * THREADS);
await runDivergentBranches.run(values);
console.log(`lane 0 ended on ${values[0].toFixed(2)}, and lane 31 on ${values[31].toFixed(2)}`);
