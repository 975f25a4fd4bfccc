// Streams, events and host callbacks.
import { CudaError } from '../errors.js';
import type { Operation } from '../work/executor.js';
import type { NodeAction } from '../work/graphs.js';
import { CudaEvent, Stream } from '../work/streams.js';
import { acceptHint, type Call, type Handler, type Handlers } from './call.js';
import { HIGHEST_PRIORITY } from './devices.js';

/** The values of `cudaStreamNonBlocking`, `cudaEventDisableTiming`, and `cudaEventRecordExternal` or `cudaEventWaitExternal`. */
const [NON_BLOCKING_FLAG, DISABLE_TIMING_FLAG, EXTERNAL_FLAG] = [1, 2, 1];

/** Returns the action that calls the host function at `address` with the arguments that `getArguments` then returns. */
export function createCallbackAction(
  { context, site }: Call,
  address: number,
  getArguments: () => (number | bigint)[],
  runsAfterFailure = false,
): NodeAction {
  if (address === 0) throw new CudaError('cudaErrorInvalidValue', 'The callback is null.');
  const run = async ({ epoch }: Operation): Promise<number> => {
    // The callback may signal any host thread that the work before it has completed.
    context.executor.ordering.synchronizeHost(epoch);
    await (await context.host.getCallbackThread()).invokeFunction(address, getArguments());
    return 0;
  };
  return { type: 'Host', work: { site, run, runsAfterFailure } };
}

function getRecordedOperation({ context }: Call, handle: number): Operation | undefined {
  const { operation, capturedPoint } = context.handles.getObject(handle, CudaEvent);
  if (capturedPoint)
    throw new CudaError('cudaErrorCapturedEvent', 'The event was last recorded in a capture.');
  return operation;
}

const createStream: Handler = ({ pStream, flags = 0, priority = 0 }, call) =>
  call.writeHandle(
    pStream,
    new Stream(!(flags & NON_BLOCKING_FLAG), Math.min(Math.max(priority, HIGHEST_PRIORITY), 0)),
  );

const createEvent: Handler = ({ event, flags = 0 }, call) =>
  call.writeHandle(event, new CudaEvent(!(flags & DISABLE_TIMING_FLAG)));

const recordEvent: Handler = ({ event, stream, flags = 0 }, call) =>
  call.context.streams.recordEvent(
    call.getStream(stream),
    call.context.handles.getObject(event, CudaEvent),
    flags === EXTERNAL_FLAG,
  );

export const STREAM_HANDLERS: Handlers = {
  cudaStreamCreate: createStream,
  cudaStreamCreateWithFlags: createStream,
  cudaStreamCreateWithPriority: createStream,
  cudaStreamDestroy: ({ stream }, { context }) => context.handles.destroyObject(stream, Stream),
  cudaStreamGetFlags({ hStream, flags }, call) {
    const stream = call.getStream(hStream);
    call.writeInt32(
      flags,
      stream.isBlocking || stream === call.context.streams.legacyStream ? 0 : NON_BLOCKING_FLAG,
    );
  },
  cudaStreamGetPriority: ({ hStream, priority }, call) =>
    call.writeInt32(priority, call.getStream(hStream).priority),
  cudaStreamGetId: ({ hStream, streamId }, call) => call.writeHandle(streamId, call.getStream(hStream)),
  cudaStreamGetDevice: ({ device }, call) => call.writeInt32(device, 0),
  cudaStreamSetAttribute: acceptHint,
  cudaStreamCopyAttributes: acceptHint,
  cudaStreamSynchronize: ({ stream }, call) =>
    call.waitForOperation(call.context.streams.markStreamEnd(call.getStream(stream))),
  cudaStreamQuery: ({ stream }, call) =>
    call.queryOperation(call.context.streams.markStreamEnd(call.getStream(stream))),
  cudaStreamWaitEvent: ({ stream, event, flags }, call) =>
    call.context.streams.waitForEvent(
      call.getStream(stream),
      call.context.handles.getObject(event, CudaEvent),
      flags === EXTERNAL_FLAG,
    ),
  cudaLaunchHostFunc: ({ stream, fn: address }, call) =>
    void call.submitAction(
      stream,
      createCallbackAction(call, address, () => [call.getArgumentBits('userData')]),
    ),
  cudaStreamAddCallback({ stream, callback }, call) {
    const { context } = call;
    const getArguments = (): (number | bigint)[] => [
      stream,
      context.constants.getValue(context.stickyStatus ?? 'cudaSuccess'),
      call.getArgumentBits('userData'),
    ];
    call.submitAction(stream, createCallbackAction(call, callback, getArguments, true));
  },

  cudaEventCreate: createEvent,
  cudaEventCreateWithFlags: createEvent,
  cudaEventDestroy: ({ event }, { context }) => context.handles.destroyObject(event, CudaEvent),
  cudaEventRecord: recordEvent,
  cudaEventRecordWithFlags: recordEvent,
  cudaEventSynchronize({ event }, call) {
    const operation = getRecordedOperation(call, event);
    return operation && call.waitForOperation(operation);
  },
  cudaEventQuery({ event }, call) {
    const operation = getRecordedOperation(call, event);
    return operation && call.queryOperation(operation);
  },
  async cudaEventElapsedTime({ ms, start, end }, call) {
    const [first, second] = [start, end].map((handle) => {
      const operation = getRecordedOperation(call, handle);
      if (operation && call.context.handles.getObject(handle, CudaEvent).isTimed) return operation;
      throw new CudaError(
        'cudaErrorInvalidResourceHandle',
        'An event has not been recorded, or has cudaEventDisableTiming.',
      );
    });
    if ([first, second].some(({ epoch }) => epoch.synchronizedAt === Infinity)) {
      call.context.reporter.reportProgramFinding({
        rule: 'api-error',
        summary:
          'cudaEventElapsedTime can fail with cudaErrorNotReady, since the host has not waited for both events. Call cudaEventSynchronize first.',
        site: call.site,
      });
    }
    const status = (await call.queryOperation(first)) || (await call.queryOperation(second));
    if (status === 0) call.writeOutput(ms, Float32Array.of(second.endTime! - first.endTime!));
    return status;
  },
};
