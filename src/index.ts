// The public API.
/// <reference lib="esnext.disposable" preserve="true" />
export { OutOfMemoryError, type DeviceLimits, type Dim3 } from './abi/backend.js';
export { CompileError, KernelError, type FailureKind } from './abi/errors.js';
export type { Manifest } from './abi/manifest.js';
export type { TypedArray } from './abi/scalars.js';
export { CudaError } from './cuda/index.js';

export * from './lang/index.js';

export * from './runtime/index.js';

export type { TraceEventKind, TraceSite } from './abi/trace.js';
export * from './trace/index.js';
