// The kernels of `warpstep probe`. Each measures one property of the device.
import { block } from '../block/block.js';
import { grid } from '../grid/grid.js';
import { f32, type i32, type u32 } from '../intrinsics/scalars.js';
import { gridDim } from '../intrinsics/threads.js';
import { clock, nanosleep, nowNs, sleepCycles, sleepNs } from '../intrinsics/time.js';
import { warp } from '../warp/warp.js';

const RATE_SPAN_NS = 20e6;
const TIMER_READINGS = 20_000;
const NANOSLEEP_COUNT = 32;
/** The duration of a `nanosleep` depends on its start time, so the starts are staggered over about a millisecond. */
const STAGGER_CYCLES = 61_001;
const BRANCH_STEPS = 4096;
const BARRIER_COUNT = 100;

export function stampClocks(stamps: BigUint64Array): void {
  'use gpu';
  stamps[block.rank] = clock();
}

export function countBlocks(): i32 {
  'use gpu';
  return gridDim.x;
}

export function measureClockMHz(): number {
  'use gpu';
  const [start, startCycle] = [nowNs(), clock()];
  sleepNs(RATE_SPAN_NS);
  const [end, endCycle] = [nowNs(), clock()];
  return (1000 * Number(endCycle - startCycle)) / Number(end - start);
}

export function measureTimerStep(): number {
  'use gpu';
  let smallest = Infinity;
  for (let reading = 0; reading < TIMER_READINGS; reading++) {
    const [first, second] = [nowNs(), nowNs()];
    if (second > first) smallest = Math.min(smallest, Number(second - first));
  }
  return smallest;
}

export function measureNaps(askedNs: u32): { shortestNs: number; longestNs: number } {
  'use gpu';
  let [shortestNs, longestNs] = [Infinity, 0];
  for (let count = 0; count < NANOSLEEP_COUNT; count++) {
    sleepCycles(count * STAGGER_CYCLES);
    const start = nowNs();
    nanosleep(askedNs);
    const elapsedNs = Number(nowNs() - start);
    [shortestNs, longestNs] = [Math.min(shortestNs, elapsedNs), Math.max(longestNs, elapsedNs)];
  }
  return { shortestNs, longestNs };
}

/** Returns the cycles of a branch with two equally long sides. The lanes below `split` take the first side. */
export function measureBranch(split: i32, values: Float32Array): number {
  'use gpu';
  let value = values[warp.rank];
  warp.sync();
  const start = clock();
  if (warp.rank < split) for (let step = 0; step < BRANCH_STEPS; step++) value = value * f32(0.5) + 1;
  else for (let step = 0; step < BRANCH_STEPS; step++) value = value * f32(0.25) + 2;
  values[warp.rank] = value;
  warp.sync();
  return Number(clock() - start);
}

function measureMeanNs(runBarrier: () => void): number {
  runBarrier();
  const start = nowNs();
  for (let count = 0; count < BARRIER_COUNT; count++) runBarrier();
  return Number(nowNs() - start) / BARRIER_COUNT;
}

export function measureBarriers(): { blockNs: number; gridNs: number } {
  'use gpu';
  return { blockNs: measureMeanNs(() => block.sync()), gridNs: measureMeanNs(() => grid.sync()) };
}
