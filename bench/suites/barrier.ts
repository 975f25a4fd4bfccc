// Measures a grid barrier against cooperative groups, a grid sum, and residency discovery.
import {
  assert,
  block,
  blockIdx,
  f32,
  grid,
  gridDim,
  kernel,
  relaxed,
  type Device,
  type i32,
  type Kernel,
} from 'warpstep';
import { runBaseline } from '../cuda-baselines.js';
import { createComparison, reportFailure, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { measureDeviceMicroseconds } from '../timing.js';

const BARRIER_COUNT = 5000;
const WORDS_PER_CACHE_LINE = 32;
/** The writer and reader are in two warps that have no other role in a barrier. */
const WRITER_RANK = 33;
const READER_RANK = 65;

const DISCOVERY_COUNT = 1000;
const LAUNCHES_PER_SAMPLE = 100;

/**
 * Returns a kernel that calls `barrier` in a loop. With `exchangesWord`, each block also reads a word that
 * its neighbour wrote before that barrier.
 */
const createBarrierKernel = (
  barrier: (round: i32) => unknown,
  exchangesWord: boolean,
): Kernel<[i32, Int32Array, Int32Array], void> =>
  kernel((barrierCount: i32, words: Int32Array, staleReads: Int32Array) => {
    const ownOffset = blockIdx.x * WORDS_PER_CACHE_LINE;
    const neighbourOffset = ((blockIdx.x + 1) % gridDim.x) * WORDS_PER_CACHE_LINE;
    let stale = 0;
    for (let round = 0; round < barrierCount; round++) {
      const bufferOffset = (round & 1) * gridDim.x * WORDS_PER_CACHE_LINE;
      if (exchangesWord && block.rank === WRITER_RANK) words[bufferOffset + ownOffset] = round;
      barrier(round);
      if (exchangesWord && block.rank === READER_RANK) stale |= words[bufferOffset + neighbourOffset] ^ round;
    }
    if (stale !== 0) relaxed.add(staleReads, 0, 1);
  });

const BARRIER_KERNELS = {
  bare: createBarrierKernel(() => grid.sync(), false),
  'with a word exchanged': createBarrierKernel(() => grid.sync(), true),
  'arrive, then wait': createBarrierKernel(() => (grid.arrive(), grid.wait()), false),
  'sum of an f32': createBarrierKernel((round) => assert(grid.sum(f32(round)) >= 0), false),
  'sum of four f32': createBarrierKernel((round) => {
    const sums = grid.sum([0, 1, 2, 3].map((factor) => f32(round) * factor));
    assert(sums.every((sum) => sum >= 0));
  }, false),
};

async function compareBarriers(device: Device, threadsPerBlock: number): Promise<void> {
  const blocks = device.limits.multiprocessors;
  const configLabel = `${blocks} x ${threadsPerBlock}`;
  using words = device.array(Int32Array, 2 * blocks * WORDS_PER_CACHE_LINE);
  using staleReads = device.array(Int32Array, 1);
  const baselines = await runBaseline('barrier', `Barrier, ${configLabel}`, [
    blocks,
    threadsPerBlock,
    BARRIER_COUNT,
  ]);
  for (const [name, unconfigured] of Object.entries(BARRIER_KERNELS)) {
    const configured = unconfigured.with({ blocks, threadsPerBlock });
    const warpstep =
      (await measureDeviceMicroseconds(device, () => configured.enqueue(BARRIER_COUNT, words, staleReads))) /
      BARRIER_COUNT;
    const baseline = baselines.find((result) => result.name === name);
    if ((await staleReads.read())[0] > 0 || baseline?.output.some(Boolean))
      reportFailure(`Barrier, ${configLabel}, ${name}`, 'a read was stale');
    reportRow('Grid barrier: device µs (ratio to Warpstep)', {
      'blocks x threads': configLabel,
      barrier: name,
      Warpstep: warpstep,
      'cooperative groups': createComparison(baseline && baseline.microseconds / BARRIER_COUNT, warpstep),
    });
  }
}

const countBlocks = kernel((count: Int32Array) => {
  if (grid.rank === 0) count[0] = gridDim.x;
});

/** Returns the largest block count up to `maxBlocks` that the driver accepts for a cooperative launch. */
function findMaxResidentBlocks(threadsPerBlock: number, maxBlocks: number): number {
  for (let blocks = maxBlocks; ; blocks--) {
    try {
      countBlocks.with({ blocks, threadsPerBlock, residency: 'cooperative' }).shape(new Int32Array(1));
      return blocks;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
}

async function measureDiscovery(device: Device, blocks: number, threadsPerBlock: number): Promise<void> {
  const plain = countBlocks.with({ blocks, threadsPerBlock });
  const discovering = plain.with({ residency: 'discover' });
  const resident = findMaxResidentBlocks(threadsPerBlock, blocks);
  using count = device.array(Int32Array, 1);
  let completeCount = 0;
  for (let launch = 0; launch < DISCOVERY_COUNT; launch++) {
    discovering.enqueue(count);
    if ((await count.read())[0] === resident) completeCount++;
  }
  // Launched as a graph, so that the time excludes the host's launch overhead.
  const timeLaunch = async (variant: typeof plain): Promise<number> => {
    using launches = device.record(() => {
      for (let launch = 0; launch < LAUNCHES_PER_SAMPLE; launch++) variant.enqueue(count);
    });
    return (await measureDeviceMicroseconds(device, () => launches.replay())) / LAUNCHES_PER_SAMPLE;
  };
  const [empty, withDiscovery] = [await timeLaunch(plain), await timeLaunch(discovering)];
  reportRow('Discovery: device µs per launch', {
    'blocks x threads': `${blocks} x ${threadsPerBlock}`,
    resident,
    'launches that found all': `${completeCount} of ${DISCOVERY_COUNT}`,
    'empty kernel': empty,
    'with discovery': withDiscovery,
    difference: withDiscovery - empty,
  });
}

export async function runBarrierSuite({ device }: SuiteContext): Promise<void> {
  const { multiprocessors } = device.limits;
  for (const threadsPerBlock of [256, 1024]) await compareBarriers(device, threadsPerBlock);
  await measureDiscovery(device, multiprocessors, 1024);
  await measureDiscovery(device, 1024, 1024);
  await measureDiscovery(device, 8 * multiprocessors, 256);
}
