// A call to another CUDA library that queues work on a stream, ordered and poisoned like a launch.
import type { NativeHandles } from '../../abi/backend.js';
import type { DeviceState } from '../memory/device-state.js';
import { waitForQueuedWork } from '../scheduling/deferred-event.js';
import { Operation, type Region } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';

export interface ExternalWork {
  readonly regions: readonly Region[];
  readonly writes: readonly boolean[];
  /** As in `ExternalAccess`. */
  readonly mayBlock: boolean;
  readonly waitsForInputs: boolean;
  readonly signal: AbortSignal | undefined;
  readonly onComplete: (() => void) | undefined;
  /** A promise reports its failure, and not the stream's next sync. */
  readonly isAwaited: boolean;
  /** Returns a promise if the work has not all been queued yet. */
  submitWork(handles: NativeHandles): unknown;
}

export class ExternalCall extends Operation {
  readonly #device: DeviceState;
  readonly #work: ExternalWork;
  #isSubmitted = false;

  /** `device` is a GPU. */
  constructor(device: DeviceState, work: ExternalWork) {
    super(work.regions, work.writes);
    this.#device = device;
    this.#work = work;
  }

  override get isAwaited(): boolean {
    return this.#work.isAwaited;
  }

  override get isStoppable(): boolean {
    return this.#work.signal !== undefined;
  }

  override get isSubmitted(): boolean {
    return this.#isSubmitted;
  }

  override get hasFailed(): boolean {
    return this.readOwnFailure() !== undefined;
  }

  /** Only the event loop can stop a kernel with a timeout or a signal, so it must not block behind one. */
  get #couldBlockAbort(): boolean {
    const { scheduler, backend } = this.#device;
    return this.#work.mayBlock && scheduler.hasSubmittedStoppableWork && !backend.canLoadWithoutBlocking();
  }

  /** Submits the work on `stream` now, or once nothing that it needs is waiting on the host. */
  queueOnStream(stream: StreamState): void {
    const { commands } = stream;
    stream.beginOperation(this);
    if (commands.isDeferring || this.#work.waitsForInputs || this.#couldBlockAbort)
      commands.deferStep(() => this.#submitWhenReady(stream));
    else {
      const pending = this.#submitWork(stream);
      if (pending) commands.holdUntil(pending);
    }
    if (this.isAwaited) return;
    stream.addCheckpoint();
    stream.retireCompletedOperations();
    if (this.isStoppable) void stream.drainInBackground();
  }

  override readOwnFailure(): Error | undefined {
    const { signal } = this.#work;
    return this.error ?? (signal?.aborted ? toError(signal.reason) : undefined);
  }

  override retireOperation(): Error | undefined {
    try {
      if (this.#isSubmitted) this.#work.onComplete?.();
    } catch (error) {
      this.error ??= toError(error);
    }
    super.retireOperation();
    return this.isAwaited ? undefined : this.error;
  }

  async #submitWhenReady(stream: StreamState): Promise<void> {
    if (this.#work.waitsForInputs) {
      await waitForQueuedWork(stream.commands.backendStream);
      stream.retireOperationsBefore(this);
      for (const region of this.regions)
        this.error ??= region.allocation.poison.findError(region, this.sequence);
      if (this.error) return;
    }
    while (this.#couldBlockAbort) await this.#device.scheduler.deferLoad(() => {}).waitForLoads();
    await this.#submitWork(stream);
  }

  #submitWork({ commands }: StreamState): Promise<unknown> | undefined {
    const recordError = (error: unknown): undefined => void (this.error = toError(error));
    try {
      this.#work.signal?.throwIfAborted();
      this.#isSubmitted = true;
      const result = commands.backendStream.callWithHandles!((handles) => this.#work.submitWork(handles));
      commands.countCommand();
      return result instanceof Promise ? result.catch(recordError) : undefined;
    } catch (error) {
      return recordError(error);
    }
  }
}

function toError(reason: unknown): Error {
  return reason instanceof Error ? reason : new Error(String(reason), { cause: reason });
}
