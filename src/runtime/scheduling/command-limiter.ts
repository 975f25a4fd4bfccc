// The driver blocks a call that finds its hardware queue full. Behind a kernel that only a timer or a signal can
// stop, that would freeze the event loop for good. So this counts the incomplete commands, in batches that each end
// with an event, and defers work on the host before the queue can fill.
import { setTimeout } from 'node:timers/promises';
import type { BackendEvent } from '../../abi/backend.js';
import { spinUntil } from '../../abi/spin.js';
import type { DeferredStream } from './deferred-stream.js';

/** An event delays the device by about a microsecond, so commands are counted in batches of this size. */
const BATCH_SIZE = 128;
/** The share of the queue's capacity above which a stream with incomplete batches is paused. Others continue. */
const STREAM_LIMIT_SHARE = 1 / 2;
/**
 * A synchronous loop of launches waits this long for a batch, rather than accumulate work and unfreed memory on the
 * host. The wait is short if a pending launch relies on the event loop to stop it.
 */
const BACKPRESSURE_TIMEOUT_MS = { withTimers: 20, withoutTimers: 500 };
const RETRY_MS = 1;

interface Batch {
  readonly stream: DeferredStream;
  readonly commandCount: number;
  readonly end: BackendEvent;
  /** Set once a paused stream waits for `end`. */
  completion?: Promise<void>;
}

export class CommandLimiter {
  /** Set while the commands of all streams together are near the capacity. */
  barrier: Promise<void> | undefined;
  readonly #capacity: number;
  readonly #hasStoppableWork: () => boolean;
  #batches: Batch[] = [];
  #batchedCount = 0;
  /** The commands since the last batch. Those of `#lastStream` may not have been added to the map yet. */
  readonly #openCounts = new Map<DeferredStream, number>();
  #openCount = 0;
  #lastStream: DeferredStream | undefined;
  #lastStreamCount = 0;

  constructor(capacity: number, hasStoppableWork: () => boolean) {
    this.#hasStoppableWork = hasStoppableWork;
    this.#capacity = capacity;
  }

  countCommand(stream: DeferredStream): void {
    if (stream !== this.#lastStream) this.#switchStream(stream);
    this.#lastStreamCount++;
    if (++this.#openCount === BATCH_SIZE) this.#closeBatches(stream);
  }

  /** Stops tracking `stream`, whose commands have all completed. */
  forgetStream(stream: DeferredStream): void {
    if (stream === this.#lastStream) this.#switchStream(undefined);
    this.#openCount -= this.#openCounts.get(stream) ?? 0;
    this.#openCounts.delete(stream);
  }

  #switchStream(next: DeferredStream | undefined): void {
    const stream = this.#lastStream;
    if (stream) this.#openCounts.set(stream, (this.#openCounts.get(stream) ?? 0) + this.#lastStreamCount);
    this.#lastStream = next;
    this.#lastStreamCount = 0;
  }

  #closeBatches(current: DeferredStream): void {
    this.#switchStream(undefined);
    const closed = [...this.#openCounts].map(([stream, commandCount]) => ({
      stream,
      commandCount,
      end: stream.backendStream.recordEvent(false),
    }));
    this.#batches.push(...closed);
    this.#batchedCount += this.#openCount;
    this.#openCounts.clear();
    this.#openCount = 0;
    if (this.#batchedCount <= this.#capacity * STREAM_LIMIT_SHARE) return;
    const hasCaughtUp = (): boolean => this.#findBacklog(closed).length === 0;
    const canContinue = current.isDraining
      ? hasCaughtUp()
      : spinUntil(hasCaughtUp, BACKPRESSURE_TIMEOUT_MS.withTimers) ||
        (!this.#hasStoppableWork() && spinUntil(hasCaughtUp, BACKPRESSURE_TIMEOUT_MS.withoutTimers));
    if (!canContinue)
      for (const batch of this.#findBacklog(closed))
        batch.stream.pauseUntil((batch.completion ??= batch.end.waitForCompletion()));
    if (this.#isNearlyFull()) this.barrier ??= this.#waitForCapacity();
  }

  /** Above the limit, returns the oldest incomplete batch of each stream that has one from before its `closed` one. */
  #findBacklog(closed: readonly Batch[]): Batch[] {
    if (this.#countIncompleteCommands() <= this.#capacity * STREAM_LIMIT_SHARE) return [];
    return closed.flatMap((newest) => {
      const oldest = this.#batches.find(({ stream }) => stream === newest.stream);
      return oldest && oldest !== newest ? oldest : [];
    });
  }

  #countIncompleteCommands(): number {
    this.#batches = this.#batches.filter(({ commandCount, end, completion }) => {
      if (!end.isComplete()) return true;
      this.#batchedCount -= commandCount;
      const disposeEvent = (): void => end.dispose();
      if (completion) completion.then(disposeEvent, disposeEvent);
      else disposeEvent();
      return false;
    });
    return this.#batchedCount;
  }

  #isNearlyFull(): boolean {
    return this.#batchedCount + BATCH_SIZE > this.#capacity;
  }

  async #waitForCapacity(): Promise<void> {
    try {
      do {
        await setTimeout(RETRY_MS);
        this.#countIncompleteCommands();
      } while (this.#isNearlyFull());
    } catch {
      // A sticky error reaches the program through the events that it waits for.
    }
    this.barrier = undefined;
  }
}
