// Measures a device, and pairs each result with the value that the driver reports.
import { kernel, type Device } from '../index.js';
import { probes } from '../internal.js';

interface Claimed {
  readonly measured: number;
  readonly claimed: number;
}

export interface Measurements {
  readonly device: string;
  /** If true, the times and rates are simulated. */
  readonly simulated: boolean;
  readonly warpSize: Claimed;
  readonly residentBlocks: Claimed & { readonly threadsPerBlock: number };
  readonly clockMHz: Claimed;
  readonly timerStepNs: number;
  readonly nanosleep: readonly { askedNs: number; shortestNs: number; longestNs: number }[];
  readonly branchCycles: { readonly uniform: number; readonly divergent: number };
  readonly barrier: { blocks: number; threadsPerBlock: number; blockNs: number; gridNs: number };
}

const THREADS_PER_BLOCK = 256;
/** More blocks than can be resident on any SM. */
const BLOCKS_PER_SM = 64;
/** The last duration is far above the maximum of `nanosleep`, and so measures that maximum. */
const REQUESTED_SLEEPS_NS = [100, 1000, 10_000, 100_000, 1e9];

/** Adjacent warps may read the same cycle count, so the warp size is the shortest run of equal readings. */
async function measureWarpSize(device: Device): Promise<number> {
  const timestamps = new BigUint64Array(device.limits.maxThreadsPerBlock);
  await kernel(probes.stampClocks)
    .with({ device, blocks: 1, threadsPerBlock: timestamps.length })
    .run(timestamps);
  const starts = [...timestamps.keys()].filter((thread) => timestamps[thread] !== timestamps[thread - 1]);
  return Math.min(...starts.map((start, run) => (starts[run + 1] ?? timestamps.length) - start));
}

async function measureResidency(device: Device): Promise<Measurements['residentBlocks']> {
  const threadsPerBlock = THREADS_PER_BLOCK;
  const blocks = device.limits.multiprocessors * BLOCKS_PER_SM;
  const count = kernel(probes.countBlocks).with({ device, blocks, threadsPerBlock, residency: 'discover' });
  const measured = await measureAfterWarmUp(device, () => count.run());
  return { measured, claimed: count.getResourceUsage().residentBlocks, threadsPerBlock };
}

/** Returns the result of `measure`. On a GPU it is called twice, since a kernel's first run also fetches its code. */
async function measureAfterWarmUp<T>(device: Device, measure: () => Promise<T>): Promise<T> {
  if (device.kind !== 'sim') await measure();
  return measure();
}

export async function measureDevice(device: Device): Promise<Measurements> {
  const { warpSize, clockMHz, multiprocessors } = device.limits;
  const oneWarp = { device, blocks: 1, threadsPerBlock: warpSize };
  const residentBlocks = await measureResidency(device);
  const wholeGrid = {
    blocks: Math.min(multiprocessors, residentBlocks.measured),
    threadsPerBlock: THREADS_PER_BLOCK,
  };
  const barriers = kernel(probes.measureBarriers).with({ device, ...wholeGrid });
  const measureBranchCycles = (split: number): Promise<number> =>
    measureAfterWarmUp(device, () =>
      kernel(probes.measureBranch).with(oneWarp).run(split, new Float32Array(warpSize)),
    );
  const nanosleep = [];
  for (const askedNs of REQUESTED_SLEEPS_NS)
    nanosleep.push({ askedNs, ...(await kernel(probes.measureNaps).with(oneWarp).run(askedNs)) });
  return {
    device: device.name,
    simulated: device.kind === 'sim',
    warpSize: { measured: await measureWarpSize(device), claimed: warpSize },
    residentBlocks,
    clockMHz: { measured: await kernel(probes.measureClockMHz).with(oneWarp).run(), claimed: clockMHz },
    timerStepNs: await kernel(probes.measureTimerStep).with(oneWarp).run(),
    nanosleep,
    branchCycles: {
      uniform: await measureBranchCycles(warpSize),
      divergent: await measureBranchCycles(warpSize / 2),
    },
    barrier: { ...wholeGrid, ...(await measureAfterWarmUp(device, () => barriers.run())) },
  };
}
