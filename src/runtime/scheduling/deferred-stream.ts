// A backend stream whose work can wait on the host: behind a gate, a module load, a copy that the host drives, or a
// full hardware queue. Work is submitted at once unless earlier work is still waiting.
import type { Address, BackendEvent, BackendStream, Graph } from '../../abi/backend.js';
import { DeferredEvent, getBackendEvent } from './deferred-event.js';

/** Submits work. If it returns a promise, later work waits for that. */
type Step = () => Promise<unknown> | void;

/** The device-wide rules that every stream follows. */
export interface SubmissionPolicy {
  /** While set, no stream submits work. It is cleared before it resolves. */
  readonly barrier: Promise<unknown> | undefined;
  /** Called before a stream is made to wait for the host or for an event. */
  prepareToWait(): void;
  countCommand(stream: DeferredStream): void;
  forgetStream(stream: DeferredStream): void;
}

export class DeferredStream {
  /** For work that is being submitted. */
  backendStream: BackendStream;
  /** Device memory that is freed with the stream. */
  readonly ownedAddresses = new Set<Address>();
  readonly #policy: SubmissionPolicy;
  #steps: Step[] = [];
  /** The steps run only after this has settled. */
  #pause: Promise<unknown> | undefined;
  #isDraining = false;
  /** What a step queues is part of that step, and is not deferred again. */
  #isInStep = false;
  /** A step threw, so the stream's later events must not report success. */
  #error: unknown;

  constructor(backendStream: BackendStream, policy: SubmissionPolicy) {
    this.backendStream = backendStream;
    this.#policy = policy;
  }

  /** Whether work that is queued now would wait on the host. */
  get isDeferring(): boolean {
    return (this.#isDraining || this.#policy.barrier !== undefined) && !this.#isInStep;
  }

  /** Whether it is working through deferred steps. */
  get isDraining(): boolean {
    return this.#isDraining;
  }

  /** Runs `step` after all deferred work. It never runs synchronously. */
  deferStep(step: Step): void {
    this.#policy.prepareToWait();
    this.#steps.push(step);
    this.#startDraining();
  }

  /** Keeps the work that is queued from now on waiting on the host until `release` settles. */
  holdUntil(release: Promise<unknown>): void {
    // A sticky error reaches the program through the events that it waits for.
    const settled = release.catch(() => {});
    this.deferStep(() => settled);
  }

  /** Submits no more work, not even what is already deferred, until `release` settles. */
  pauseUntil(release: Promise<unknown>): void {
    this.#pause = release.catch(() => {});
    this.#startDraining();
  }

  /** Runs `submit`, which queues one command on `backendStream`, now or after the deferred work. */
  submitCommand(submit: () => void): void {
    if (this.isDeferring) return this.deferStep(() => this.submitCommand(submit));
    submit();
    this.countCommand();
  }

  /** Call this after queueing a command on `backendStream` directly. */
  countCommand(): void {
    this.#policy.countCommand(this);
  }

  /** Not deferred, since memory that exists early does no harm. */
  allocateMemory(bytes: number): Address {
    return this.backendStream.allocateMemory(bytes);
  }

  freeMemory(address: Address): void {
    if (this.isDeferring) this.deferStep(() => this.backendStream.freeMemory(address));
    else this.backendStream.freeMemory(address);
  }

  copyMemory(to: Address, from: Address, bytes: number): void {
    this.submitCommand(() => this.backendStream.copyMemory(to, from, bytes));
  }

  fillMemory(address: Address, element: Uint8Array, count: number): void {
    this.submitCommand(() => {
      const commandCount = this.backendStream.fillMemory(address, element, count) ?? 1;
      for (let extra = 1; extra < commandCount; extra++) this.countCommand();
    });
  }

  launchGraph(graph: Graph): void {
    this.submitCommand(() => this.backendStream.launchGraph(graph));
  }

  recordEvent(isTimed: boolean): BackendEvent {
    if (this.isDeferring) {
      const { promise, resolve } = Promise.withResolvers<BackendEvent>();
      this.deferStep(() => resolve(Promise.try(() => this.recordEvent(isTimed))));
      return new DeferredEvent(promise);
    }
    if (this.#error) throw this.#error;
    return this.backendStream.recordEvent(isTimed);
  }

  /** Makes later work wait for `event`, which must not be disposed of before `onSubmit` has been called. */
  waitForEvent(event: BackendEvent, onSubmit?: () => void): void {
    this.#policy.prepareToWait();
    if (!getBackendEvent(event)) this.deferStep(() => (event as DeferredEvent).recorded);
    this.submitCommand(() => {
      const backendEvent = getBackendEvent(event);
      if (backendEvent) this.backendStream.waitForEvent(backendEvent);
      onSubmit?.();
    });
  }

  /** Makes later work wait for all that has been queued on `other` so far. */
  waitForStream(other: DeferredStream | BackendStream): void {
    const event = other.recordEvent(false);
    this.waitForEvent(event, () => event.dispose());
  }

  /** Releases the backend stream. Memory that its completed work used may still be freed, and that goes to `successor`. */
  dispose(successor: BackendStream): void {
    if (this.isDeferring) return this.deferStep(() => this.dispose(successor));
    this.#policy.forgetStream(this);
    for (const address of this.ownedAddresses) this.backendStream.freeMemory(address);
    this.backendStream.dispose();
    this.backendStream = successor;
  }

  #startDraining(): void {
    if (this.#isDraining) return;
    this.#isDraining = true;
    queueMicrotask(() => void this.#drainSteps());
  }

  async #drainSteps(): Promise<void> {
    // Reversed, so that each step, and the memory that it refers to, is dropped as it runs.
    let batch: Step[] = [];
    for (;;) {
      const pause = this.#pause ?? this.#policy.barrier;
      this.#pause = undefined;
      if (pause) {
        await pause;
        continue;
      }
      if (batch.length === 0) [batch, this.#steps] = [this.#steps.reverse(), []];
      const step = batch.pop();
      if (!step) break;
      try {
        const pending = this.#runStep(step);
        if (pending) await pending;
      } catch (error) {
        this.#error ??= error;
      }
    }
    this.#isDraining = false;
  }

  #runStep(step: Step): ReturnType<Step> {
    this.#isInStep = true;
    try {
      return step();
    } finally {
      this.#isInStep = false;
    }
  }
}
