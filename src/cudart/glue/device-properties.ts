// What the simulated device reports about itself. Any other attribute or property is 0, which means "not supported".
import type { GpuModel } from '../../internal.js';

export const DEFAULT_SHARED_BYTES = 48 * 1024;
export const PITCH_ALIGNMENT = 512;
const REGISTER_COUNT = 65_536;
/** Programs divide by the memory's clock rate and bus width, and size their buffers by the cache. These are an H100's. */
const [MEMORY_CLOCK_KHZ, BUS_WIDTH_BITS, L2_CACHE_BYTES] = [2_619_000, 5120, 50 * 2 ** 20];

type DeviceProperty = readonly [
  /** The name of the enumerator after `cudaDevAttr`. */
  attribute: string | undefined,
  /** The member of `cudaDeviceProp`. */
  member: string | undefined,
  value: number | ((model: GpuModel) => number),
];

export const DEVICE_PROPERTIES: readonly DeviceProperty[] = [
  ...['X', 'Y', 'Z'].flatMap((axis, index): DeviceProperty[] => [
    [`MaxBlockDim${axis}`, `maxThreadsDim[${index}]`, ({ limits }) => limits.maxBlockDim[index]],
    [`MaxGridDim${axis}`, `maxGridSize[${index}]`, ({ limits }) => limits.maxGridDim[index]],
  ]),
  [undefined, 'totalGlobalMem', ({ limits }) => limits.memoryBytes],
  ['ComputeCapabilityMajor', 'major', ({ limits }) => Math.floor(limits.computeCapability / 10)],
  ['ComputeCapabilityMinor', 'minor', ({ limits }) => limits.computeCapability % 10],
  ['MultiProcessorCount', 'multiProcessorCount', ({ limits }) => limits.multiprocessors],
  ['WarpSize', 'warpSize', ({ limits }) => limits.warpSize],
  ['ClockRate', undefined, ({ limits }) => limits.clockMHz * 1000],
  ['MaxThreadsPerBlock', 'maxThreadsPerBlock', ({ limits }) => limits.maxThreadsPerBlock],
  [
    'MaxThreadsPerMultiProcessor',
    'maxThreadsPerMultiProcessor',
    (model) => model.warpsPerMultiprocessor * model.limits.warpSize,
  ],
  ['MaxBlocksPerMultiprocessor', 'maxBlocksPerMultiProcessor', (model) => model.blocksPerMultiprocessor],
  ['MaxSharedMemoryPerBlock', 'sharedMemPerBlock', DEFAULT_SHARED_BYTES],
  ['MaxSharedMemoryPerBlockOptin', 'sharedMemPerBlockOptin', ({ limits }) => limits.maxSharedBytes],
  [
    'MaxSharedMemoryPerMultiprocessor',
    'sharedMemPerMultiprocessor',
    (model) => model.sharedBytesPerMultiprocessor,
  ],
  ['ReservedSharedMemoryPerBlock', 'reservedSharedMemPerBlock', (model) => model.reservedSharedBytesPerBlock],
  ['MaxRegistersPerBlock', 'regsPerBlock', REGISTER_COUNT],
  ['MaxRegistersPerMultiprocessor', 'regsPerMultiprocessor', REGISTER_COUNT],
  ['TotalConstantMemory', 'totalConstMem', 65_536],
  ['MaxPitch', 'memPitch', 2 ** 31 - 1],
  ['TextureAlignment', 'textureAlignment', PITCH_ALIGNMENT],
  ['TexturePitchAlignment', 'texturePitchAlignment', 32],
  ['MemoryClockRate', undefined, MEMORY_CLOCK_KHZ],
  ['GlobalMemoryBusWidth', 'memoryBusWidth', BUS_WIDTH_BITS],
  ['L2CacheSize', 'l2CacheSize', L2_CACHE_BYTES],
  ['MaxPersistingL2CacheSize', 'persistingL2CacheMaxSize', L2_CACHE_BYTES * 0.625],
  ['MaxAccessPolicyWindowSize', 'accessPolicyMaxWindowSize', 2 ** 27],
  ['SingleToDoublePrecisionPerfRatio', undefined, 2],
  ['AsyncEngineCount', 'asyncEngineCount', 2],
  ['GpuOverlap', undefined, 1],
  ['ConcurrentKernels', 'concurrentKernels', 1],
  ['CooperativeLaunch', 'cooperativeLaunch', 1],
  ['StreamPrioritiesSupported', 'streamPrioritiesSupported', 1],
  ['UnifiedAddressing', 'unifiedAddressing', 1],
  ['CanMapHostMemory', 'canMapHostMemory', 1],
  ['HostRegisterSupported', 'hostRegisterSupported', 1],
  ['ManagedMemory', 'managedMemory', 1],
  ['ConcurrentManagedAccess', 'concurrentManagedAccess', 1],
  ['MemoryPoolsSupported', 'memoryPoolsSupported', 1],
  ['GlobalL1CacheSupported', 'globalL1CacheSupported', 1],
  ['LocalL1CacheSupported', 'localL1CacheSupported', 1],
];
