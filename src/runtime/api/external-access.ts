// The arguments of `enqueueExternal`.
import type { NativeHandles } from '../../abi/backend.js';
import { describeValue } from '../describe-value.js';
import { ExternalCall } from '../launch/external-call.js';
import type { DeviceState } from '../memory/device-state.js';
import { DeviceView } from '../memory/device-view.js';
import { getRegionAddress, type Operation } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { BOOLEAN_RULE, checkOptions, FUNCTION_RULE, SIGNAL_RULE, type Rules } from './option-rules.js';

/** The device arrays that another library's work uses. */
export interface ExternalAccess {
  readonly reads?: readonly DeviceView[];
  /** The arrays that the work may write, and also read. */
  readonly writes?: readonly DeviceView[];
  /**
   * Whether the callback may wait for running kernels, as a library does when it loads code or frees memory. If so, which
   * is the default, the callback is held back until no kernel with a timeout or a signal is in progress.
   */
  readonly mayBlock?: boolean;
  /** Holds the callback until earlier work has completed, and skips it if that has poisoned a listed array. */
  readonly waitsForInputs?: boolean;
  /** The library's own failure signal. If it aborts before the work is seen to complete, the work has failed. */
  readonly signal?: AbortSignal;
  /** Called once the work has completed, before its outcome is decided. The work fails if this throws or aborts `signal`. */
  readonly onComplete?: () => void;
}

/** What another library needs to queue work. The handles are valid only for that work. */
export interface ExternalHandles extends NativeHandles {
  /** The device address of each array in `reads`. That of an empty array is 0. */
  readonly reads: readonly bigint[];
  readonly writes: readonly bigint[];
}

/** Returns a promise if it queues work asynchronously. Later work on the stream then waits for that. */
export type ExternalCallback = (handles: ExternalHandles) => unknown;

const LIST_RULE = [Array.isArray, 'a list of device arrays'] as const;
const RULES: Rules<ExternalAccess> = {
  reads: LIST_RULE,
  writes: LIST_RULE,
  mayBlock: BOOLEAN_RULE,
  waitsForInputs: BOOLEAN_RULE,
  signal: SIGNAL_RULE,
  onComplete: FUNCTION_RULE,
};

function checkArrays(device: DeviceState, name: string, arrays: readonly unknown[]): void {
  for (const [index, array] of arrays.entries()) {
    const describeArgument = (): string => `${name}[${index}] of enqueueExternal`;
    if (!(array instanceof DeviceView))
      throw new TypeError(`${describeArgument()} must be a device array, not ${describeValue(array)}.`);
    if (array.isDisposed) throw new Error(`${describeArgument()} has been disposed.`);
    if (array.deviceState !== device)
      throw new TypeError(`${describeArgument()} is on another device than the stream.`);
  }
}

function getNativeAddress({ region, length }: DeviceView): bigint {
  return length === 0 ? 0n : BigInt(getRegionAddress(region));
}

/** Validates `access` and `callback`, and queues the call on `stream`. */
export function enqueueExternalCall(
  device: DeviceState,
  stream: StreamState,
  access: ExternalAccess,
  callback: ExternalCallback,
  isAwaited: boolean,
): Operation {
  device.assertNotCapturing('enqueueExternal');
  stream.assertNotDisposed();
  if (device.backend.kind !== 'cuda')
    throw new Error(
      "enqueueExternal needs a GPU, since other libraries cannot access the simulator's memory.",
    );
  if (typeof access !== 'object' || access === null || typeof callback !== 'function')
    throw new TypeError('enqueueExternal takes { reads, writes } and a function.');
  checkOptions('enqueueExternal', access, RULES);
  const { reads = [], writes = [], mayBlock = true, waitsForInputs = false, signal, onComplete } = access;
  checkArrays(device, 'reads', reads);
  checkArrays(device, 'writes', writes);
  const [readAddresses, writeAddresses] = [reads.map(getNativeAddress), writes.map(getNativeAddress)];
  const regions = [...reads, ...writes].map(({ region }) => region);
  const call = new ExternalCall(device, {
    regions,
    writes: regions.map((_, index) => index >= reads.length),
    mayBlock,
    waitsForInputs,
    signal,
    onComplete,
    isAwaited,
    submitWork: (handles) =>
      callback({
        stream: handles.stream,
        context: handles.context,
        device: handles.device,
        reads: readAddresses,
        writes: writeAddresses,
      }),
  });
  call.queueOnStream(stream);
  return call;
}
