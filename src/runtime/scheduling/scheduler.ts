// The streams of one device, and the work that concerns all of them.
import type { Backend, BackendEvent } from '../../abi/backend.js';
import {
  addBusyDevice,
  addInterruptListener,
  beginInterruptibleWait,
  endInterruptibleWait,
  removeBusyDevice,
  type AbortReason,
  type QueuedWork,
} from '../process/hooks.js';
import { CommandLimiter } from './command-limiter.js';
import { DeferredLoadQueue } from './deferred-loads.js';
import { DeferredStream, type SubmissionPolicy } from './deferred-stream.js';
import { cancelDependentLaunches } from './dependent-launches.js';
import type { Operation, Region } from './operation.js';
import { SharedWait } from './shared-wait.js';
import type { Stopwatch } from './stopwatch.js';
import { getStream, StreamState, type StreamOwner } from './stream-state.js';

/** A shorter wait is not worth a signal listener, without which Ctrl-C simply ends the process. */
const MONITOR_PERIOD_MS = 20;
/** Inspecting the queued work takes longer the more there is, so the monitor then rests this many times as long. */
const MONITOR_REST_FACTOR = 10;

export class Scheduler implements SubmissionPolicy, StreamOwner, QueuedWork {
  stopwatch: Stopwatch | undefined;
  readonly sharedWait = new SharedWait();
  /** Runs no kernels, so that an array can be created or read while one runs. */
  readonly transferStream: StreamState;
  readonly #backend: Backend;
  readonly #limiter: CommandLimiter | undefined;
  /** The streams with unretired operations or an unreported failure. */
  readonly #busyStreams = new Set<StreamState>();
  /** One for each device, since a registry that outlived the device would keep it alive through its streams. */
  readonly #streamFinalizer = new FinalizationRegistry<DeferredStream>((commands) =>
    this.#releaseStream(commands),
  );
  #loadQueue: DeferredLoadQueue | undefined;
  #waitCount = 0;
  #isMonitorScheduled = false;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#limiter = backend.maxQueuedCommands
      ? new CommandLimiter(backend.maxQueuedCommands, () => this.hasStoppableWork)
      : undefined;
    this.transferStream = this.createStream(true);
  }

  get barrier(): Promise<unknown> | undefined {
    return this.#loadQueue?.holdsAllStreams ? this.#loadQueue.flushed : this.#limiter?.barrier;
  }

  /** Whether a pending launch relies on the event loop to stop it. */
  get hasStoppableWork(): boolean {
    return this.#listOperations().some(({ isStoppable }) => isStoppable);
  }

  /** Whether such a launch has reached the device, and so may be running. */
  get hasSubmittedStoppableWork(): boolean {
    return this.#listOperations().some(({ isStoppable, isSubmitted }) => isStoppable && isSubmitted);
  }

  /** Whether some queued work is still waiting on the host. */
  get hasDeferredWork(): boolean {
    return this.#busyStreams.values().some(({ commands }) => commands.isDeferring);
  }

  /** The backend stream is disposed of once nothing refers to the result and its work has retired. */
  createStream(isExclusive = false): StreamState {
    const stream = new StreamState(new DeferredStream(this.#backend.createStream(isExclusive), this), this);
    this.#streamFinalizer.register(stream, stream.commands, stream);
    return stream;
  }

  /** Rejects new work on `stream` at once, and releases its backend stream when its queued work has retired. */
  async disposeStream(stream: StreamState): Promise<void> {
    if (stream.isDisposed) return;
    stream.isDisposed = true;
    this.#streamFinalizer.unregister(stream);
    // Reading an array queues a copy on the stream that last accessed it, even during this wait.
    while (stream.unretiredOperations.length > 0) if (!(await stream.drainInBackground())) break;
    this.#releaseStream(stream.commands);
  }

  #releaseStream(commands: DeferredStream): void {
    this.releaseResources(() => commands.dispose(this.transferStream.commands.backendStream));
  }

  /** Returns the stream on which work on `region` waits least. The transfer stream is never made to wait for another. */
  selectStream(region: Region): StreamState {
    const latest = region.allocation.hazards.findLatestAccessor(region, this.transferStream);
    return latest ? getStream(latest) : this.transferStream;
  }

  /** Calls `release`, which frees resources, often where nobody could catch an error. A corrupted context has none. */
  releaseResources(release: () => void): void {
    try {
      release();
    } catch (error) {
      if (error !== this.#backend.stickyError) throw error;
    }
  }

  /** Runs `load` once the device is idle, and returns the queue that will do so. */
  deferLoad(load: () => void): DeferredLoadQueue {
    this.#loadQueue ??= new DeferredLoadQueue(
      this.#backend,
      [...this.#busyStreams].map(({ commands }) => commands.backendStream.recordEvent(false)),
      () => (this.#loadQueue = undefined),
    );
    this.#loadQueue.loads.push(load);
    return this.#loadQueue;
  }

  /** Waits for all streams, and rejects with the first failure of unawaited work. */
  async synchronizeStreams(): Promise<void> {
    const streams = [...this.#busyStreams];
    await (streams.length === 1
      ? streams[0].drainOperations()
      : Promise.all(streams.map((stream) => stream.drainOperations())));
    if (this.#backend.stickyError) throw this.#backend.stickyError;
    // Each stream's failure waits for a sync of its own, so that none is lost behind another.
    const failed = streams.find(({ failure }) => failure);
    if (failed) await failed.synchronizeStream();
  }

  retireCompletedOperations(): void {
    for (const stream of this.#busyStreams) stream.retireCompletedOperations();
  }

  prepareToWait(): void {
    this.sharedWait.recordEvent();
  }

  countCommand(stream: DeferredStream): void {
    this.#limiter?.countCommand(stream);
  }

  forgetStream(stream: DeferredStream): void {
    this.#limiter?.forgetStream(stream);
  }

  setStreamBusy(stream: StreamState, isBusy: boolean): void {
    if (isBusy) {
      if (this.#busyStreams.add(stream).size === 1) addBusyDevice(this);
      return;
    }
    if (!stream.commands.isDraining) this.forgetStream(stream.commands);
    if (this.#busyStreams.delete(stream) && this.#busyStreams.size === 0) removeBusyDevice(this);
  }

  async waitForEvent(event: BackendEvent): Promise<void> {
    this.#waitCount++;
    beginInterruptibleWait();
    if (!this.#isMonitorScheduled) this.#scheduleMonitor(MONITOR_PERIOD_MS);
    try {
      await event.waitForCompletion();
    } finally {
      this.#waitCount--;
      endInterruptibleWait();
    }
  }

  drainInBackground(): Promise<unknown> {
    return Promise.all([...this.#busyStreams].map((stream) => stream.drainInBackground()));
  }

  abortAllLaunches(reason: AbortReason): void {
    for (const operation of this.#listOperations()) operation.requestAbort?.(reason);
  }

  collectFailures(): Error[] {
    return [...this.#busyStreams].flatMap(
      ({ failure, unretiredOperations }) =>
        failure ??
        unretiredOperations.find((each) => !each.isAwaited && each.hasFailed)?.readOwnFailure() ??
        [],
    );
  }

  #listOperations(): Operation[] {
    return [...this.#busyStreams].flatMap(({ unretiredOperations }) => unretiredOperations);
  }

  #scheduleMonitor(delayMs: number): void {
    this.#isMonitorScheduled = true;
    setTimeout(() => this.#monitorWork(), delayMs).unref();
  }

  /** During a long wait, makes sure that no launch hangs on poisoned data, and that Ctrl-C says where a kernel was. */
  #monitorWork(): void {
    this.#isMonitorScheduled = false;
    if (this.#waitCount === 0) return;
    const start = performance.now();
    cancelDependentLaunches(this.#listOperations());
    const restMs = (performance.now() - start) * MONITOR_REST_FACTOR;
    this.#scheduleMonitor(Math.max(MONITOR_PERIOD_MS, restMs));
    addInterruptListener();
  }
}
