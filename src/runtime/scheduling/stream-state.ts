// The operations of one stream, from being ordered behind their hazards until they retire.
import type { BackendEvent } from '../../abi/backend.js';
import { markErrorReported } from '../process/reported-errors.js';
import type { DeferredStream } from './deferred-stream.js';
import type { Operation } from './operation.js';
import type { SharedWait } from './shared-wait.js';
import { areOverlapping } from './span.js';
import type { Stopwatch } from './stopwatch.js';

/** What a stream requires of its device. */
export interface StreamOwner {
  readonly stopwatch: Stopwatch | undefined;
  readonly sharedWait: SharedWait;
  setStreamBusy(stream: StreamState, isBusy: boolean): void;
  /** Awaits `event`, and meanwhile handles Ctrl-C and the dependents of failed launches. */
  waitForEvent(event: BackendEvent): Promise<void>;
}

/** Once `event` has completed, so have the operations up to `last`. */
interface Checkpoint {
  readonly event: BackendEvent;
  readonly last: Operation;
}

const isOvertaken = ({ last }: Checkpoint): boolean => last.isRetired;
const isReached = (checkpoint: Checkpoint): boolean =>
  isOvertaken(checkpoint) || checkpoint.event.isComplete();

export class StreamState {
  readonly commands: DeferredStream;
  /** The first failure among unawaited operations that no `sync` has reported. */
  failure: Error | undefined;
  isDisposed = false;
  readonly #owner: StreamOwner;
  #operations: Operation[] = [];
  #retiredCount = 0;
  /** The operations up to this one were submitted before a gate closed, so their dependents need not wait for it. */
  #lastSequenceBeforeGate = -1;
  readonly #checkpoints: Checkpoint[] = [];
  #latestWait: { sequence: number; completion: Promise<void> } | undefined;

  constructor(commands: DeferredStream, owner: StreamOwner) {
    this.commands = commands;
    this.#owner = owner;
  }

  get unretiredOperations(): Operation[] {
    return this.#operations.slice(this.#retiredCount);
  }

  assertNotDisposed(): void {
    if (this.isDisposed) throw new Error('The stream has been disposed.');
  }

  /** Call this just before queueing the commands of `operation`. */
  beginOperation(operation: Operation): void {
    this.#owner.sharedWait.admitOperation(this, operation);
    this.orderAfterHazards(operation);
    if (this.#operations.push(operation) === 1) this.#owner.setStreamBusy(this, true);
    this.#owner.stopwatch?.addStream(this);
  }

  /** Makes later work wait for whatever `operation` conflicts with. */
  orderAfterHazards(operation: Operation): void {
    const { regions, writes } = operation;
    operation.stream = this;
    for (let index = 0; index < regions.length; index++) {
      const region = regions[index];
      const { hazards, chunkedReads } = region.allocation;
      hazards.addAccess(region, writes[index], operation);
      if (!writes[index] || chunkedReads.size === 0) continue;
      for (const read of chunkedReads)
        if (areOverlapping(read, region)) this.commands.holdUntil(read.completion);
    }
    if (!operation.dependencies) return;
    for (const [other, dependencies] of Map.groupBy(operation.dependencies, getStream)) {
      const isBeforeGate = dependencies.every(({ sequence }) => sequence <= other.#lastSequenceBeforeGate);
      this.commands.waitForStream(isBeforeGate ? other.commands.backendStream : other.commands);
    }
  }

  /** Holds the work that is queued from now on until `opened` resolves. */
  closeGate(opened: Promise<void>): void {
    if (!this.commands.isDeferring) this.#lastSequenceBeforeGate = this.#operations.at(-1)?.sequence ?? -1;
    this.commands.holdUntil(opened);
  }

  /** Leaves `error`, the failure of retired work that nothing waited for, to the next `sync` or to the exit. */
  addFailure(error: Error): void {
    this.failure ??= error;
    this.#owner.setStreamBusy(this, true);
  }

  /** Takes `error` back from the next sync, since the program has been given it in another way. */
  withdrawFailure(error: Error): void {
    if (this.failure !== error) return;
    this.failure = undefined;
    if (this.#operations.length === 0) this.#owner.setStreamBusy(this, false);
  }

  /** Waits for all work so far, and rejects with `failure`, if there is one. */
  async synchronizeStream(): Promise<void> {
    await this.drainOperations();
    const { failure } = this;
    this.failure = undefined;
    if (this.#operations.length === 0) this.#owner.setStreamBusy(this, false);
    if (failure) throw markErrorReported(failure);
  }

  /** Waits for all work so far, and retires it. Rejects only with a sticky error. */
  async drainOperations(): Promise<void> {
    try {
      await this.#waitForLastOperation();
    } catch (error) {
      throw markErrorReported(error as Error);
    }
  }

  /**
   * The same where the program does not wait, so a sticky error is left for the next `sync` or for the exit. Resolves to
   * false after such an error.
   */
  async drainInBackground(): Promise<boolean> {
    try {
      await this.#waitForLastOperation();
      return true;
    } catch (error) {
      this.failure ??= error as Error;
      return false;
    }
  }

  /** Lets `retireCompletedOperations` retire operations up to `last` once the work so far has completed. */
  addCheckpoint(last: Operation | undefined = this.#operations.at(-1)): void {
    const checkpoints = this.#checkpoints;
    // Those that a wait has overtaken would otherwise accumulate, each with its event.
    this.#removeCheckpoints(isOvertaken);
    if (last && last !== checkpoints.at(-1)?.last)
      checkpoints.push({ event: this.commands.recordEvent(false), last });
  }

  retireCompletedOperations(): void {
    for (const { last } of this.#removeCheckpoints(isReached)) this.#retireOperations(last);
  }

  /** Retires what `operation` is ordered after, all of which has completed. */
  retireOperationsBefore(operation: Operation): void {
    const previous = this.#operations[this.#operations.indexOf(operation, this.#retiredCount) - 1];
    for (const earlier of [previous, ...(operation.dependencies ?? [])])
      if (earlier) this.#retireOperations(earlier);
  }

  /** Waits for `last`, and retires it. Each event delays the device, so waits for the same work share one. */
  waitForOperation(last: Operation): Promise<void> {
    if (this.#latestWait?.sequence !== last.sequence)
      this.#latestWait = { sequence: last.sequence, completion: this.#waitAndRetire(last) };
    return this.#latestWait.completion;
  }

  /** Removes and returns the oldest checkpoints, up to the first that does not satisfy `isRemovable`. */
  #removeCheckpoints(isRemovable: (checkpoint: Checkpoint) => boolean): Checkpoint[] {
    const checkpoints = this.#checkpoints;
    let count = 0;
    while (count < checkpoints.length && isRemovable(checkpoints[count])) count++;
    if (count === 0) return [];
    // They are removed together, since each `shift` of a long array moves all of it.
    const removed = checkpoints.splice(0, count);
    for (const { event } of removed) event.dispose();
    return removed;
  }

  #waitForLastOperation(): Promise<void> | undefined {
    const last = this.#operations.at(-1);
    return last && this.waitForOperation(last);
  }

  async #waitAndRetire(last: Operation): Promise<void> {
    const checkpoints = this.#checkpoints;
    const event =
      checkpoints.at(-1)?.last === last ? checkpoints.pop()!.event : this.commands.recordEvent(false);
    await this.#owner.waitForEvent(event);
    event.dispose();
    this.#retireOperations(last);
  }

  /** Retires each operation after its dependencies. A chain may cross thousands of streams, so this does not recurse. */
  #retireOperations(last: Operation): void {
    for (const targets = [last]; targets.length > 0;) {
      const target = targets[targets.length - 1];
      if (target.isRetired) targets.pop();
      else {
        const dependency = getStream(target).#retireOldestOperation();
        if (dependency) targets.push(dependency);
      }
    }
  }

  /** Retires the oldest operation, or returns a dependency of it that must be visited first. */
  #retireOldestOperation(): Operation | undefined {
    const operation = this.#operations[this.#retiredCount];
    const dependency = operation.dependencies?.pop();
    if (dependency) return dependency;
    this.#retiredCount++;
    operation.isRetired = true;
    const failure = operation.retireOperation();
    this.failure ??= failure;
    if (this.#retiredCount * 2 < this.#operations.length) return undefined;
    [this.#operations, this.#retiredCount] = [this.unretiredOperations, 0];
    if (this.#operations.length === 0 && !this.failure) this.#owner.setStreamBusy(this, false);
    return undefined;
  }
}

/** Returns the stream on which `operation` was queued. */
export function getStream(operation: Operation): StreamState {
  return operation.stream as StreamState;
}
