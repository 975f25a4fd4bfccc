// The launches and temporary memory of one `runSequence`, from the call until all have completed.
import type { DeviceState } from '../memory/device-state.js';
import { recordAllocation } from '../memory/device-copy.js';
import { DeviceView } from '../memory/device-view.js';
import { HostArrays, type HostArrayCall } from '../memory/host-arrays.js';
import { markErrorReported } from '../process/reported-errors.js';
import { Operation, type Allocation, type PoisonLookup, type Region } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { findDeviceMerge } from './device-merge.js';
import { findActiveCapture } from './graph-capture.js';
import { Launch } from './launch.js';

/** Follows the launches, and poisons all of the sequence's outputs if any has failed. */
class SequenceEnd extends Operation {
  #launches: readonly Operation[];
  readonly #onFailure: (error: Error) => void;

  /** `error` is what the host threw while it queued `launches`, if anything. */
  constructor(
    outputs: readonly Region[],
    launches: readonly Operation[],
    error: Error | undefined,
    onFailure: (error: Error) => void,
  ) {
    super(
      outputs,
      outputs.map(() => true),
    );
    this.#launches = launches;
    this.error = error;
    this.#onFailure = onFailure;
  }

  override propagateFailure(_ownError: Error | undefined, getPoison: PoisonLookup): Error | undefined {
    const launches = this.#launches;
    let error = this.error ?? launches.find((launch) => launch.error)?.error;
    // A sequence that was canceled before it started has changed nothing.
    if (error && !launches.every(({ wasCanceled }) => wasCanceled))
      for (const region of this.regions) getPoison(region.allocation).poisonSpan(region, error);
    for (const region of this.regions)
      error ??= getPoison(region.allocation).findError(region, this.sequence);
    return error;
  }

  override retireOperation(): undefined {
    super.retireOperation();
    this.#launches = [];
    if (this.error) this.#onFailure(this.error);
  }
}

export class LaunchSequence {
  /** The launches and external calls, in order. */
  readonly steps: Operation[] = [];
  /** Called as the sequence retires with a failure, and so before any sync that waits for it resumes. */
  onFailure: ((error: Error) => void) | undefined;
  readonly #call: Omit<HostArrayCall, 'findDeviceMerge'>;
  readonly #device: DeviceState;
  readonly #stream: StreamState;
  readonly #temporaries: Allocation[] = [];
  #hostArrays: HostArrays | undefined;
  #regions: readonly Region[] = [];
  #stoppableFailures: Error[] = [];

  constructor(call: Omit<HostArrayCall, 'findDeviceMerge'>) {
    this.#call = call;
    ({ device: this.#device, stream: this.#stream } = call);
  }

  /** Queues the uploads of the call's typed arrays, and returns the region of each of its arrays. */
  mapArrays(): readonly Region[] {
    const call = this.#call;
    if (call.arrays.every((array) => array instanceof DeviceView))
      return (this.#regions = call.arrays.map(({ region }) => region));
    call.device.assertNotCapturing('A call with typed arrays');
    this.#hostArrays = new HostArrays({
      ...call,
      findDeviceMerge: (elementBytes) => findDeviceMerge(call.device, elementBytes),
    });
    this.#hostArrays.queueUploads();
    return (this.#regions = this.#hostArrays.regions);
  }

  /** Allocates `bytes` until the queued work has completed or, in a graph, until that is disposed of. */
  allocateTemporary(bytes: number, describeUse: () => string): Region {
    const allocation = this.#device.allocator.allocateMemory(this.#stream, bytes, describeUse);
    recordAllocation(this.#stream, allocation);
    (findActiveCapture(this.#device)?.temporaries ?? this.#temporaries).push(allocation);
    return allocation.wholeRegion;
  }

  /** Records that the program is being given `error`, which stands for that of each canceled launch too. */
  reportFailure(error: Error): Error {
    for (const failure of this.#stoppableFailures) markErrorReported(failure);
    return error instanceof Error ? markErrorReported(error) : error;
  }

  /**
   * Ends the queueing, which `queueingError` cut short if it is given. Resolves to the first failure, or else to
   * undefined once the typed arrays have been copied back. With `canShareWait`, it may wait for later sequences too.
   */
  async finishSequence(queueingError: Error | undefined, canShareWait = false): Promise<Error | undefined> {
    const { steps } = this;
    const stream = this.#stream;
    const { sharedWait } = this.#device.scheduler;
    try {
      for (const allocation of this.#temporaries) this.#device.allocator.freeAllocation(allocation);
      if (queueingError && steps.length === 0) return queueingError;
      const outputs = this.#regions.filter((_, index) => this.#call.writes[index]);
      const end = new SequenceEnd(outputs, steps, queueingError, (error) => this.onFailure?.(error));
      sharedWait.queueSequenceWork(stream, () => stream.beginOperation(end));
      if (!queueingError) this.#hostArrays?.queueDownloads();
      const isStoppable = steps.some((step) => step.isStoppable);
      const completion =
        canShareWait && !isStoppable && !this.#hostArrays
          ? sharedWait.addSequence(stream, end)
          : stream.drainOperations();
      // These waits share its event, but a launch with a timeout or a signal can fail before that is reached.
      if (isStoppable) {
        const launches = steps.filter((step) => step instanceof Launch);
        completion.catch(() => {});
        const failures = await Promise.all(launches.map((launch) => launch.waitForFailure()));
        this.#stoppableFailures = failures.filter((failure) => failure !== undefined);
        if (this.#stoppableFailures.length > 0) return queueingError ?? this.#stoppableFailures[0];
      }
      await completion;
      if (!end.error && this.#hostArrays) await this.#hostArrays.copyChangesBack();
      return end.error;
    } finally {
      this.#hostArrays?.dispose();
    }
  }
}
