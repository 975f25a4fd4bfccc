// Streams of work on a device, and events in them.
import type { BackendEvent } from '../../abi/backend.js';
import { queueDelay } from '../launch/delay.js';
import { getMillisecondsBetween } from '../scheduling/deferred-event.js';
import type { StreamState } from '../scheduling/stream-state.js';
import type { Device } from './device.js';
import { enqueueExternalCall, type ExternalAccess, type ExternalCallback } from './external-access.js';

const eventFinalizer = new FinalizationRegistry<BackendEvent>((event) => event.dispose());

/**
 * Work on one stream runs in order. Streams run concurrently, except where they access the same data.
 * @example using stream = device.stream();
 */
export class Stream {
  readonly device: Device;
  /** @internal */
  readonly state: StreamState;

  /** @internal */
  constructor(device: Device, state: StreamState) {
    this.device = device;
    this.state = state;
  }

  /**
   * Waits for all work queued so far, and rejects with the first `enqueue` that failed since the last sync.
   * @example step.with({ stream }).enqueue(data); await stream.sync();
   */
  async sync(): Promise<void> {
    this.device.state.assertNotCapturing('sync');
    await this.state.synchronizeStream();
    if (this.device.backend.stickyError) throw this.device.backend.stickyError;
  }

  /**
   * Returns an event that marks the point after all work queued so far.
   * @example const start = stream.event();
   */
  event(): DeviceEvent {
    this.#assertCanQueue('event');
    return new DeviceEvent(this, this.state.commands.recordEvent(true));
  }

  /**
   * Holds this stream's later work until `event`, which belongs to another stream, is reached.
   * @example consumer.waitFor(producer.event());
   */
  waitFor(event: DeviceEvent): void {
    this.#assertCanQueue('waitFor');
    if (!(event instanceof DeviceEvent) || event.stream.device !== this.device)
      throw new TypeError('waitFor takes an event of the same device.');
    // The callback keeps the event from being collected, and its handle reused, while the wait is deferred.
    this.state.commands.waitForEvent(event.backendEvent, () => event);
  }

  /**
   * Calls `callback`, which queues another CUDA library's work on this stream, with the stream's handle and the addresses
   * of the arrays in `access`. That happens now or, if earlier work waits on the host, later. If it throws or reads a
   * poisoned array, its `writes` are poisoned and the next `sync` rejects.
   * @example stream.enqueueExternal({ writes: [data] }, ({ stream, writes }) => transform(writes[0], data.length, stream));
   */
  enqueueExternal(access: ExternalAccess, callback: ExternalCallback): void {
    enqueueExternalCall(this.device.state, this.state, access, callback, false);
  }

  /**
   * Queues a wait of at least `milliseconds` on the device, and returns at once.
   * @example stream.delay(50);
   */
  delay(milliseconds: number): void {
    queueDelay(this.device.state, this.state, milliseconds);
  }

  /**
   * Holds the work that is queued on this stream from now on, until `whileShut` calls `open`, returns or throws.
   * Resolves to what it returns.
   * @example await stream.gate(async () => { step.with({ stream }).enqueue(data); await userIsReady(); });
   */
  async gate<T>(whileShut: (open: () => void) => T | Promise<T>): Promise<T> {
    this.#assertCanQueue('gate');
    const { promise, resolve } = Promise.withResolvers<void>();
    const openGate = (): void => resolve();
    this.state.closeGate(promise);
    try {
      return await whileShut(openGate);
    } finally {
      openGate();
    }
  }

  /**
   * Releases the stream once its queued work has completed, and returns at once. Only `sync` may be called afterwards.
   * @example stream.dispose();
   */
  dispose(): void {
    const { defaultStream, scheduler } = this.device.state;
    if (this.state === defaultStream) throw new TypeError('The default stream cannot be disposed.');
    void scheduler.disposeStream(this.state);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #assertCanQueue(action: string): void {
    this.device.state.assertNotCapturing(action);
    this.state.assertNotDisposed();
  }
}

/**
 * A point in a stream.
 * @example const end = stream.event();
 */
export class DeviceEvent {
  readonly stream: Stream;
  /** @internal */
  readonly backendEvent: BackendEvent;

  /** @internal */
  constructor(stream: Stream, backendEvent: BackendEvent) {
    this.stream = stream;
    this.backendEvent = backendEvent;
    eventFinalizer.register(this, backendEvent);
  }

  /** Whether all work before it has completed. */
  get isReached(): boolean {
    return this.backendEvent.isComplete();
  }

  /**
   * Resolves once all work before it has completed.
   * @example await stream.event().reached();
   */
  async reached(): Promise<void> {
    await this.stream.device.state.scheduler.waitForEvent(this.backendEvent);
    // Using `this` keeps the event from being collected, and its handle reused, during the wait.
    this.stream.state.retireCompletedOperations();
  }

  /**
   * Resolves to the device time from the earlier event `start` to this one, once both are reached.
   * @example const milliseconds = await stream.event().millisecondsSince(start);
   */
  async millisecondsSince(start: DeviceEvent): Promise<number> {
    if (!(start instanceof DeviceEvent) || start.stream.device !== this.stream.device)
      throw new TypeError('millisecondsSince takes an event of the same device.');
    await Promise.all([start.reached(), this.reached()]);
    return getMillisecondsBetween(start.backendEvent, this.backendEvent);
  }
}
