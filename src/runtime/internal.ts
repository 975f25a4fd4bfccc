// The non-public exports of this directory that other directories and the tests use.
export { Kernel } from './api/kernel.js';
export { describeValue } from './describe-value.js';
export type { StructField } from './external/external-arguments.js';
export type { LaunchConfig } from './kernels/launch-config.js';
export { getVolume } from './kernels/range-lengths.js';
export { setAddress } from './kernels/loaded-specialization.js';
export { EXTERNAL_PTX_FILE, type KernelSpecialization } from './kernels/specialization.js';
export { describeFault, readSourceIfPresent } from './launch/failures.js';
export { ZERO_WORD } from './launch/launch-buffers.js';
export { tracing, type LaunchPlan, type TracedLaunch, type Tracer } from './launch/launch-plan.js';
export type { DeviceState } from './memory/device-state.js';
export {
  appendCheckEntry,
  CHECK_LOG_VARIABLE,
  createFindingRecord,
  logFailure,
  type CheckEntry,
  type FindingRecord,
  type LaunchCounts,
  type LaunchedKernel,
} from './process/check-log.js';
export { drainAllDevices } from './process/hooks.js';
