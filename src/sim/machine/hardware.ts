// The limits and the occupancy rules of the GPUs that the simulator can model.
import { totalmem } from 'node:os';
import type { DeviceLimits } from '../../abi/backend.js';
import { alignUp } from '../../abi/scalars.js';

export const WARP_SIZE = 32;
export const CYCLES_PER_NANOSECOND = 1.98;
export const MAX_STATIC_SHARED_BYTES = 48 * 1024;
export const MAX_ACCESS_BYTES = 16;

/** An offset into one allocation has to fit in 32 bits. */
export const MEMORY_BYTES = Math.min(Math.floor(totalmem() / 2), 2 ** 32 - 256);
export const MAX_THREADS_PER_BLOCK = 1024;

export interface GpuModel {
  /** The product whose multiprocessor count it has. */
  readonly name: string;
  readonly limits: DeviceLimits;
  readonly warpsPerMultiprocessor: number;
  readonly blocksPerMultiprocessor: number;
  readonly sharedBytesPerMultiprocessor: number;
  /** The shared memory that each block takes beyond what it asks for. */
  readonly reservedSharedBytesPerBlock: number;
  /** A block's shared memory is allocated in multiples of this. */
  readonly sharedGranuleBytes: number;
}

/** The last three parameters are per multiprocessor. */
function defineModel(
  name: string,
  computeCapability: number,
  multiprocessors: number,
  warpCount: number,
  blockCount: number,
  sharedKibibytes: number,
): GpuModel {
  const isBeforeAmpere = computeCapability < 80;
  const reservedSharedBytesPerBlock = isBeforeAmpere ? 0 : 1024;
  return {
    name,
    limits: {
      multiprocessors,
      maxThreadsPerBlock: MAX_THREADS_PER_BLOCK,
      maxBlockDim: [1024, 1024, 64],
      maxGridDim: [2 ** 31 - 1, 65535, 65535],
      maxSharedBytes: sharedKibibytes * 1024 - reservedSharedBytesPerBlock,
      memoryBytes: MEMORY_BYTES,
      computeCapability,
      cooperativeLaunch: true,
      warpSize: WARP_SIZE,
      clockMHz: CYCLES_PER_NANOSECOND * 1000,
      l2CacheBytes: 0,
    },
    warpsPerMultiprocessor: warpCount,
    blocksPerMultiprocessor: blockCount,
    sharedBytesPerMultiprocessor: sharedKibibytes * 1024,
    reservedSharedBytesPerBlock,
    sharedGranuleBytes: isBeforeAmpere ? 256 : 128,
  };
}

export const GPU_MODELS = {
  sm_75: defineModel('T4', 75, 40, 32, 16, 64),
  sm_80: defineModel('A100', 80, 108, 64, 32, 164),
  sm_86: defineModel('RTX 3090', 86, 82, 48, 16, 100),
  sm_89: defineModel('RTX 4090', 89, 128, 48, 24, 100),
  sm_90: defineModel('H100', 90, 132, 64, 32, 228),
  sm_100: defineModel('B200', 100, 148, 64, 32, 228),
  sm_120: defineModel('RTX 5090', 120, 170, 48, 24, 100),
};

export type GpuName = keyof typeof GPU_MODELS;

export const DEFAULT_MODEL = GPU_MODELS.sm_90;
/** The limits of the default model. */
export const LIMITS = DEFAULT_MODEL.limits;

/** Returns how many blocks of `threadsPerBlock` threads and `sharedBytes` of shared memory `model` holds at once. */
export function countResidentBlocks(model: GpuModel, threadsPerBlock: number, sharedBytes: number): number {
  const byWarps = model.warpsPerMultiprocessor / Math.ceil(threadsPerBlock / WARP_SIZE);
  const blockBytes = alignUp(sharedBytes, model.sharedGranuleBytes) + model.reservedSharedBytesPerBlock;
  const byShared = model.sharedBytesPerMultiprocessor / blockBytes;
  return (
    model.limits.multiprocessors * Math.floor(Math.min(model.blocksPerMultiprocessor, byWarps, byShared))
  );
}
