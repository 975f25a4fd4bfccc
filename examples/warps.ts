// The warps of a 33-thread block: warpstep trace examples/warps.ts --out warps.html
import { block, kernel, popcount, trace, warp } from 'warpstep';

const THREADS = 33;

// The 33rd thread is alone in its warp, whose other 31 lanes are inactive.
const countLanes = kernel((lanes: Int32Array) => {
  trace.mark('start');
  const present = popcount(warp.ballot(true));
  block.sync();
  trace.span('report', () => {
    if (warp.rank === 0) lanes[Math.floor(block.rank / 32)] = present;
  });
}).with({ blocks: 1, threadsPerBlock: THREADS });

const lanes = new Int32Array(Math.ceil(THREADS / 32));
await countLanes.run(lanes);
lanes.forEach((count, index) => console.log(`warp ${index}: ${count} of 32 lanes`));
