// Selects the parts of a launch configuration that the caller left open, and checks the whole against the device.
import type { Backend, DeviceLimits, Dim3, BackendLaunchConfig, LoadedKernel } from '../../abi/backend.js';
import { SCRATCH_ALIGNMENT } from '../../abi/launch-buffers.js';
import type { DynamicArray, GridStrideRange, Manifest } from '../../abi/manifest.js';
import { alignUp, MAX_BLOCK_DIM, MAX_LENGTH, MAX_THREADS_PER_BLOCK, WARP_SIZE } from '../../abi/scalars.js';
import {
  countUsefulThreads,
  DEFAULT_THREADS_PER_BLOCK,
  evaluateExpression,
  getLongestArrayLength,
  getVolume,
  readsLaunchRegister,
  type Environment,
} from './range-lengths.js';
import { isStoppable, type KernelSettings } from './settings.js';

/** Each block that aggregates atomics updates global memory once, so fewer blocks contend less. */
const MAX_AGGREGATING_WAVES = 2;
/** A typical frontier has at most one item for this many elements of the longest array. */
const ELEMENTS_PER_FRONTIER_ITEM = 32;
/** A few waves of resident blocks balance uneven work. More only add the cost of starting blocks. */
const MAX_WAVES = 4;
/** Up to this many iterations, one block is fastest, since its barrier stays within one multiprocessor. */
const MAX_SINGLE_BLOCK_WORK = 2048;
/** The minimum per multiprocessor for work that only the kernel can measure, such as a frontier. */
const THREADS_FOR_UNKNOWN_WORK = 512;
/**
 * The simulator runs idle threads one by one, so there such work gets a small grid. Its size is not a power of two,
 * so that indices a power of two apart go to different threads, which exposes their races.
 */
const SIMULATED_GRID = { blocks: 7, threads: 96 };
/** From this many iterations per thread, hiding memory latency outweighs the cost of a barrier among more blocks. */
const ITERATIONS_TO_FILL_DEVICE = 6;
/** Depending on the register count, one of these block sizes may give a higher occupancy. */
const LARGE_BLOCK_SIZES = [768, 640, 576, 512];
const SHARED_ALIGNMENT = 16;
/** A kernel receives the offset of each array as a `u32`. */
const MAX_ARRAY_OFFSET = 2 ** 32 - 1;

/** Lays out `arrays` from byte `start`, stores their offsets and lengths in `environment.values`, and returns the end. */
function layOutArrays(
  name: string,
  arrays: readonly DynamicArray[],
  environment: Environment,
  start: number,
  alignment: number,
): number {
  let end = start;
  for (const { parameter, elementBytes, length } of arrays) {
    const elements = evaluateExpression(length, environment) || 0;
    if (elements < 0 || elements > MAX_LENGTH)
      throw new RangeError(`Kernel ${name} requests an array of ${elements} elements.`);
    end = alignUp(end, alignment);
    if (end > MAX_ARRAY_OFFSET)
      throw new RangeError(
        `The arrays that kernel ${name} allocates before its last take ${end} bytes, and the limit is ${MAX_ARRAY_OFFSET}.`,
      );
    [environment.values[parameter], environment.values[parameter + 1]] = [end, elements];
    end += alignUp(elements * elementBytes, SHARED_ALIGNMENT);
  }
  return end;
}

function layOutSharedMemory({ name, dynamicShared }: Manifest, environment: Environment): number {
  return layOutArrays(name, dynamicShared, environment, 0, SHARED_ALIGNMENT);
}

/** Lays out the control buffer. The arrays that need no zeros come last. */
function layOutScratch(
  { name, dynamicScratch, controlBytes }: Manifest,
  environment: Environment,
): Pick<LaunchConfig, 'controlBytes' | 'zeroedControlBytes'> {
  const layOutGroup = (start: number, isUninitialized: boolean): number => {
    const arrays = dynamicScratch.filter((array) => Boolean(array.isUninitialized) === isUninitialized);
    return layOutArrays(name, arrays, environment, start, SCRATCH_ALIGNMENT);
  };
  const zeroedControlBytes = layOutGroup(controlBytes, false);
  return { controlBytes: layOutGroup(zeroedControlBytes, true), zeroedControlBytes };
}

/** Whether `range` is a frontier, or a `grid.range(grid.size)` whose threads distribute work themselves. */
function isWorkQueue({ repetition, length }: GridStrideRange): boolean {
  return repetition === 'frontier' || (length !== undefined && readsLaunchRegister(length));
}

export interface LaunchConfig extends BackendLaunchConfig {
  /** The sizes of the control buffer and the result buffer. */
  readonly controlBytes: number;
  readonly resultBytes: number;
  /** How much of the control buffer, from its start, must be zero when the launch starts. */
  readonly zeroedControlBytes: number;
  /** By parameter index, the lengths and offsets of the launch's arrays. */
  readonly sizes: readonly number[];
}

export class LaunchConfigSelector {
  readonly #manifest: Manifest;
  readonly #kernel: LoadedKernel;
  readonly #limits: DeviceLimits;
  readonly #isSimulated: boolean;
  readonly #hasGather: boolean;

  constructor(manifest: Manifest, kernel: LoadedKernel, { limits, kind }: Backend) {
    this.#manifest = manifest;
    this.#kernel = kernel;
    this.#limits = limits;
    this.#isSimulated = kind === 'sim';
    this.#hasGather = manifest.spreads.some(({ hasGather }) => hasGather);
  }

  /** `values` holds the scalar arguments and the arrays' lengths, by parameter index. */
  selectConfig(settings: KernelSettings, values: Float64Array): LaunchConfig {
    const manifest = this.#manifest;
    if (manifest.spreads.length === 0 && !(settings.blocks && settings.threadsPerBlock)) {
      throw new TypeError(
        `Kernel ${manifest.name} needs a launch configuration. Give it one with .with({ blocks, threadsPerBlock }), or loop over grid.range(n).`,
      );
    }
    const blockDim = settings.threadsPerBlock ?? [this.#selectThreadCount(settings, values), 1, 1];
    const threads = getVolume(blockDim);
    const gridDim = settings.blocks ?? [
      this.#selectBlockCount(settings, threads, values, this.#computeSharedBytes({ values, blockDim })),
      1,
      1,
    ];
    const dynamicSharedBytes = this.#computeSharedBytes({ values, blockDim, gridDim });
    const blocks = getVolume(gridDim);
    if (settings.blocks) checkGrid(manifest.name, gridDim, threads, this.#limits);
    const cooperative =
      !manifest.discovers && (settings.residency === 'cooperative' || (blocks > 1 && manifest.resident));
    if (cooperative) this.#checkResidency(blocks, threads, dynamicSharedBytes);
    return {
      blocks: gridDim,
      threadsPerBlock: blockDim,
      dynamicSharedBytes,
      cooperative,
      ...layOutScratch(manifest, { values, blockDim, gridDim }),
      resultBytes: manifest.reportBytes,
      sizes: manifest.parameters.map((_, index) => values[index]),
    };
  }

  #selectThreadCount(settings: KernelSettings, values: Float64Array): number {
    const [manifest, kernel, limits] = [this.#manifest, this.#kernel, this.#limits];
    const work = this.#estimateWork(values, Infinity);
    const blocks = settings.blocks ? getVolume(settings.blocks) : undefined;
    let preferred = manifest.largeLaunch?.aggregatesAtomics
      ? MAX_THREADS_PER_BLOCK
      : DEFAULT_THREADS_PER_BLOCK;
    if (manifest.resident) {
      const share = work / (blocks ?? (this.#prefersSingleBlock(work) ? 1 : limits.multiprocessors));
      const forUnknownWork = this.#isSimulated ? SIMULATED_GRID.threads : THREADS_FOR_UNKNOWN_WORK;
      preferred = work === Infinity ? forUnknownWork : Math.max(DEFAULT_THREADS_PER_BLOCK, share);
    }
    let threads = Math.min(alignUp(Math.min(preferred, work), WARP_SIZE), kernel.maxThreadsPerBlock);
    const needsOccupancy = manifest.resident
      ? this.#shouldFillDevice(work, threads)
      : manifest.largeLaunch?.aggregatesAtomics;
    if (needsOccupancy && !blocks && manifest.dynamicShared.length === 0) {
      const getOccupancy = (size: number): number => size * kernel.getResidentBlockCount(size, 0);
      threads = LARGE_BLOCK_SIZES.reduce(
        (best, size) => (size < best && getOccupancy(size) > getOccupancy(best) ? size : best),
        threads,
      );
    }
    const canFit = (): boolean => {
      const bytes = layOutSharedMemory(manifest, {
        values,
        blockDim: [threads, 1, 1],
        gridDim: settings.blocks,
      });
      if (bytes + manifest.staticSharedBytes > limits.maxSharedBytes) return false;
      return (
        !manifest.resident ||
        kernel.getResidentBlockCount(threads, bytes) >= (manifest.discovers ? 1 : (blocks ?? 1))
      );
    };
    if (manifest.resident || manifest.dynamicShared.length > 0)
      while (threads > WARP_SIZE && !canFit()) threads -= WARP_SIZE;
    return threads;
  }

  #selectBlockCount(
    settings: KernelSettings,
    threads: number,
    values: Float64Array,
    sharedBytes: number,
  ): number {
    const [manifest, kernel, limits] = [this.#manifest, this.#kernel, this.#limits];
    const work = this.#estimateWork(values, threads);
    const needed = Math.ceil(work / threads);
    const resident = Math.max(1, kernel.getResidentBlockCount(threads, sharedBytes));
    if (!manifest.resident) {
      const waveCount = work === Infinity ? 1 : this.#getMaxWaveCount(settings);
      return Math.min(needed, resident * waveCount, Math.floor(MAX_LENGTH / threads));
    }
    if (this.#prefersSingleBlock(work) && needed <= 2) return 1;
    if (work === Infinity && this.#isSimulated) return Math.min(resident, SIMULATED_GRID.blocks);
    // One block per multiprocessor gives the cheapest barrier, unless the blocks are small.
    const isLarge = this.#shouldFillDevice(work, threads);
    const perMultiprocessor = Math.max(1, Math.floor(limits.maxThreadsPerBlock / threads / 2));
    if (isLarge && this.#hasGather) {
      // These are the fewest blocks that need no more iterations per thread than all resident blocks.
      const balanced = Math.ceil(needed / Math.ceil(needed / resident));
      return Math.min(resident, Math.max(balanced, limits.multiprocessors));
    }
    return Math.min(needed, resident, isLarge ? resident : limits.multiprocessors * perMultiprocessor);
  }

  /**
   * Returns the number of threads that the ranges could keep busy. Idle warps slow each grid barrier, so a resident
   * kernel's range of unknown length is assumed to be as long as its longest array, or a fraction of that for a frontier.
   */
  #estimateWork(values: Float64Array, threadsPerBlock: number): number {
    const manifest = this.#manifest;
    const { spreads, resident, meetsInLoop, largeLaunch } = manifest;
    if (!resident || this.#isSimulated)
      return Math.ceil(
        countUsefulThreads(spreads, values, threadsPerBlock) / (largeLaunch?.vectorLength ?? 1),
      );
    const minWork = this.#limits.multiprocessors * THREADS_FOR_UNKNOWN_WORK;
    const unknownWork = Math.max(minWork, getLongestArrayLength(manifest, values));
    if (!meetsInLoop || !spreads.some(isWorkQueue))
      return countUsefulThreads(spreads, values, threadsPerBlock, unknownWork);
    // The rounds take most of the time, so the ranges before and after them do not count.
    const fixedRanges = spreads.filter((range) => range.repetition && !isWorkQueue(range));
    return Math.max(
      minWork,
      unknownWork / ELEMENTS_PER_FRONTIER_ITEM,
      countUsefulThreads(fixedRanges, values, threadsPerBlock, unknownWork),
    );
  }

  #getMaxWaveCount(settings: KernelSettings): number {
    const { vectorLength, aggregatesAtomics } = this.#manifest.largeLaunch ?? {};
    if (settings.residency) return 1;
    if (aggregatesAtomics) return MAX_AGGREGATING_WAVES;
    // With one iteration per thread, the blocks access memory in order. A stoppable block is too slow to start for that.
    return (vectorLength || this.#manifest.transposes) && !isStoppable(settings) ? Infinity : MAX_WAVES;
  }

  /** A few barriers cost too little to give up the other multiprocessors, for iterations that may each be long. */
  #prefersSingleBlock(work: number): boolean {
    return this.#manifest.meetsInLoop === true && work <= MAX_SINGLE_BLOCK_WORK;
  }

  #shouldFillDevice(work: number, threads: number): boolean {
    // Each iteration of a gather waits for memory several times, which costs more than a barrier among a few more blocks.
    const iterations =
      this.#hasGather && threads >= this.#limits.maxThreadsPerBlock / 2 ? 1 : ITERATIONS_TO_FILL_DEVICE;
    return work !== Infinity && work > this.#limits.multiprocessors * threads * iterations;
  }

  #computeSharedBytes(environment: Environment): number {
    const [manifest, limits] = [this.#manifest, this.#limits];
    const bytes = layOutSharedMemory(manifest, environment);
    const total = bytes + manifest.staticSharedBytes;
    if (total <= limits.maxSharedBytes) return bytes;
    throw new RangeError(
      `Kernel ${manifest.name} needs ${total} bytes of shared memory per block, and the limit is ${limits.maxSharedBytes}.`,
    );
  }

  #checkResidency(blocks: number, threads: number, sharedBytes: number): void {
    const { name } = this.#manifest;
    if (!this.#limits.cooperativeLaunch)
      throw new Error(
        `Kernel ${name} needs all its blocks resident, and this device has no cooperative launch. Use residency: 'discover'.`,
      );
    const resident = this.#kernel.getResidentBlockCount(threads, sharedBytes);
    if (blocks <= resident) return;
    throw new RangeError(
      `Kernel ${name} needs all its blocks resident at once. It was given ${blocks} blocks of ${threads} threads, and ${resident} fit.`,
    );
  }
}

function checkExtent(name: string, option: string, extent: Dim3, limit: Dim3): void {
  if (extent[0] <= limit[0] && extent[1] <= limit[1] && extent[2] <= limit[2]) return;
  throw new RangeError(
    `${option} of kernel ${name} is [${extent.join(', ')}], and the limits are [${limit.join(', ')}].`,
  );
}

/** The limits on a block are the same on every GPU, so they are checked before compiling for it. */
export function checkBlock(name: string, extent: Dim3): void {
  if (getVolume(extent) > MAX_THREADS_PER_BLOCK) {
    throw new RangeError(
      `threadsPerBlock of kernel ${name} totals ${getVolume(extent)}, and the limit is ${MAX_THREADS_PER_BLOCK}.`,
    );
  }
  checkExtent(name, 'threadsPerBlock', extent, MAX_BLOCK_DIM);
}

function checkGrid(name: string, extent: Dim3, threads: number, limits: DeviceLimits): void {
  checkExtent(name, 'blocks', extent, limits.maxGridDim);
  const total = getVolume(extent) * threads;
  if (total > MAX_LENGTH)
    throw new RangeError(`Kernel ${name} was given ${total} threads, and the limit is ${MAX_LENGTH}.`);
}
