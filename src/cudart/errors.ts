// The two ways in which a call of the runtime API can fail.
import type { SourcePosition } from '../abi/device-function.js';
import type { HeaderConstants } from './host/header-constants.js';
import type { ProgramRule } from './rules.js';

/** The descriptions that `cudaGetErrorString` gives, of the statuses that the substitute returns. */
const STATUS_DESCRIPTIONS = {
  cudaSuccess: 'no error',
  cudaErrorInvalidValue: 'invalid argument',
  cudaErrorMemoryAllocation: 'out of memory',
  cudaErrorInvalidConfiguration: 'invalid configuration argument',
  cudaErrorInvalidPitchValue: 'invalid pitch argument',
  cudaErrorInvalidSymbol: 'invalid device symbol',
  cudaErrorInvalidMemcpyDirection: 'invalid copy direction for memcpy',
  cudaErrorInvalidDeviceFunction: 'invalid device function',
  cudaErrorInvalidDevice: 'invalid device ordinal',
  cudaErrorNoKernelImageForDevice: 'no kernel image is available for execution on the device',
  cudaErrorInvalidResourceHandle: 'invalid resource handle',
  cudaErrorIllegalState: 'the operation cannot be performed in the present state',
  cudaErrorNotReady: 'device not ready',
  cudaErrorIllegalAddress: 'an illegal memory access was encountered',
  cudaErrorLaunchOutOfResources: 'too many resources requested for launch',
  cudaErrorAssert: 'device-side assert triggered',
  cudaErrorHostMemoryAlreadyRegistered: 'part or all of the requested memory range is already mapped',
  cudaErrorHostMemoryNotRegistered: 'pointer does not correspond to a registered memory region',
  cudaErrorLaunchFailure: 'unspecified launch failure',
  cudaErrorCooperativeLaunchTooLarge: 'too many blocks in cooperative launch',
  cudaErrorNotPermitted: 'operation not permitted',
  cudaErrorStreamCaptureUnsupported: 'operation not permitted when stream is capturing',
  cudaErrorStreamCaptureInvalidated: 'operation failed due to a previous error during capture',
  cudaErrorStreamCaptureUnmatched: 'the capture was not initiated in this stream',
  cudaErrorStreamCaptureUnjoined: 'capturing stream has unjoined work',
  cudaErrorStreamCaptureIsolation: 'dependency created on uncaptured work in another stream',
  cudaErrorStreamCaptureImplicit:
    'operation would make the legacy stream depend on a capturing blocking stream',
  cudaErrorCapturedEvent: 'operation not permitted on an event last recorded in a capturing stream',
  cudaErrorGraphExecUpdateFailure:
    'the graph update was not performed because it included changes which violated constraints specific to instantiated graph update',
};

export type Status = keyof typeof STATUS_DESCRIPTIONS;

/** Returns what `cudaGetErrorName` and `cudaGetErrorString` give for `value`. */
export function describeStatus(
  constants: HeaderConstants,
  value: number,
): { name: string; description: string } {
  const suffix = constants.findEnumerator('cudaError', value);
  const name = value === 0 ? 'cudaSuccess' : suffix ? `cudaError${suffix}` : 'unrecognized error code';
  return { name, description: STATUS_DESCRIPTIONS[name as Status] ?? name };
}

/** What a report says about an allocation. */
export interface ReportedMemory {
  readonly name: string;
  /** The position of the call that allocated it, unless it is a variable. */
  readonly position: SourcePosition | undefined;
  describeOrigin(): string[];
}

/** The call returns `status`, as it would on a GPU. `message` is reported under `rule`, unless that is `null`. */
export class CudaError extends Error {
  constructor(
    readonly status: Status,
    message: string,
    readonly rule: ProgramRule | null = 'api-error',
    /** The memory that `message` is about. */
    readonly allocation?: ReportedMemory,
  ) {
    super(message);
  }
}

/** The program needs something that the substitute lacks, so the check ends without a verdict. */
export class UnsupportedError extends Error {}
