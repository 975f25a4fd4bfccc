// The public host API.
export { benchmark, type BenchmarkOptions, type BenchmarkResult } from './api/benchmark.js';
export { DeviceArray } from './api/device-array.js';
export type { Device } from './api/device.js';
export type { ExternalAccess, ExternalHandles } from './api/external-access.js';
export { kernel, type Kernel, type ResourceUsage, type Shape } from './api/kernel.js';
export { memoizeKernels } from './api/memoize.js';
export { gpuCount, openDevice, type DeviceName, type SimulatorOptions } from './api/open-device.js';
export type { CallOptions, KernelOptions } from './api/options.js';
export type { Recording } from './api/recording.js';
export {
  runSequence,
  type AnyArray,
  type OnDevice,
  type Sequence,
  type SequenceCall,
} from './api/sequence.js';
export type { DeviceEvent, Stream } from './api/stream.js';
export { loadPtx, type PtxModule } from './external/load-ptx.js';
