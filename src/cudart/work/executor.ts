// Runs queued operations one at a time, in the order in which they were enqueued, so that a seed gives one result.
// A later operation overtakes only one that is stalled, since it may be what that one waits for.
import type { CallSite } from '../host/call-site.js';
import { Ordering, type Epoch } from './ordering.js';

/** Work starts when the host waits, or has enqueued nothing for this long. A program that omits a wait sees old data. */
const START_DELAY_MS = 20;
/** An operation counts as stalled after this long, doubled for each other that is running, as not every wait can be proved. */
const [STALL_TIMEOUT_MS, MAX_STALL_TIMEOUT_MS] = [2000, 60_000];

export interface WorkOrigin {
  /** The call that created the work. */
  readonly site: CallSite;
  readonly kernelName?: string | undefined;
}

/** Returns text such as `kernel fill` or `cudaMemcpyAsync`. */
export function describeWork({ site, kernelName }: WorkOrigin): string {
  return kernelName === undefined ? site.functionName : `kernel ${kernelName}`;
}

/** A launch, copy or other command, which a graph may run many times. */
export interface Work extends WorkOrigin {
  /** Other work is dropped once a launch has failed. */
  readonly runsAfterFailure?: boolean;
  /** Returns the simulated duration in milliseconds. */
  run(operation: Operation): Promise<number> | number;
}

export class Operation {
  isStalled = false;
  /** Whether another operation has been running at the same time. */
  isInterleaved = false;
  /** The simulated time in milliseconds at which it completed. */
  endTime: number | undefined;

  /** An operation without `work` only joins its `dependencies`. Both are released when it completes. */
  constructor(
    readonly epoch: Epoch,
    public dependencies: readonly Operation[],
    public work: Work | undefined,
  ) {}

  get isComplete(): boolean {
    return this.endTime !== undefined;
  }
}

export class Executor {
  readonly ordering = new Ordering();
  /** In the order of their serials. */
  readonly incompleteOperations = new Set<Operation>();
  readonly #runningOperations = new Set<Operation>();
  /** The last operation of each timeline, until it has completed and the host has waited for it. */
  readonly #tails = new Map<Epoch['timeline'], Operation>();
  readonly #runWork: (work: Work, operation: Operation) => Promise<number>;
  #stateChange = Promise.withResolvers<void>();
  readonly #startTimer = setTimeout(() => this.#startOperations(), START_DELAY_MS);
  #waiterCount = 0;
  #time = 0;

  constructor(runWork: (work: Work, operation: Operation) => Promise<number>) {
    this.#runWork = runWork;
  }

  /** Whether a host thread is blocked, and no host callback or copy is in progress that could end a kernel's wait. */
  get isHostBlocked(): boolean {
    return this.#waiterCount > 0 && this.#runningOperations.values().every(({ isStalled }) => isStalled);
  }

  enqueueWork(work: Work | undefined, dependencies: readonly Operation[]): Operation {
    const epoch = this.ordering.createEpoch(dependencies.map((each) => each.epoch));
    const operation = new Operation(epoch, dependencies, work);
    this.incompleteOperations.add(operation);
    this.#tails.set(epoch.timeline, operation);
    this.#startTimer.refresh();
    return operation;
  }

  /** Returns an operation that happens after all that have been enqueued. */
  joinAllOperations(): Operation {
    const tails = [...this.#tails.values()];
    this.#tails.clear();
    return this.enqueueWork(undefined, tails);
  }

  /** Blocks the host until `operation` is complete. */
  async waitForOperation(operation: Operation): Promise<void> {
    this.ordering.synchronizeHost(operation.epoch);
    this.#waiterCount++;
    while (!operation.isComplete) await this.#advanceOperations();
    this.#waiterCount--;
    this.#releaseTails(operation);
  }

  /** Returns whether `operation` completes without a further action of the host. If so, the host has waited for it. */
  async queryOperation(operation: Operation): Promise<boolean> {
    await this.#runUntil(() => operation.isComplete);
    if (!operation.isComplete) return false;
    await this.waitForOperation(operation);
    return true;
  }

  /** Runs the queued work, so that it holds no memory. This orders nothing, as the program cannot observe it. */
  drainQueue(): Promise<void> {
    return this.#runUntil(() => false);
  }

  /** Lets later operations start, since `operation` waits for another or for the host. */
  markStalled(operation: Operation): void {
    if (operation.isStalled) return;
    operation.isStalled = true;
    setImmediate(() => this.#notifyStateChange());
  }

  /** Called when the host's wait for `operation` has ended. Until then, another thread's wait must include its tails. */
  #releaseTails({ epoch }: Operation): void {
    for (const timeline of epoch.clock.keys())
      if (timeline.unsynchronized.length === 0 && this.#tails.get(timeline)?.isComplete)
        this.#tails.delete(timeline);
  }

  /** Runs operations until `isDone` returns true, or all that remain wait for the host. */
  async #runUntil(isDone: () => boolean): Promise<void> {
    this.#startOperations();
    while (!isDone() && this.#runningOperations.values().some(({ isStalled }) => !isStalled))
      await this.#advanceOperations();
  }

  #advanceOperations(): Promise<void> {
    const { promise } = this.#stateChange;
    this.#startOperations();
    return promise;
  }

  #notifyStateChange(): void {
    this.#stateChange.resolve();
    this.#stateChange = Promise.withResolvers();
    this.#startOperations();
  }

  #startOperations(): void {
    const running = this.#runningOperations;
    if (running.values().some(({ isStalled }) => !isStalled)) return;
    const next = this.incompleteOperations
      .values()
      .find((each) => !running.has(each) && each.dependencies.every(({ isComplete }) => isComplete));
    if (next) void this.#runOperation(next);
  }

  async #runOperation(operation: Operation): Promise<void> {
    const running = this.#runningOperations;
    using _timer = setTimeout(
      () => this.markStalled(operation),
      Math.min(STALL_TIMEOUT_MS * 2 ** running.size, MAX_STALL_TIMEOUT_MS),
    );
    running.add(operation);
    if (running.size > 1 && operation.work) for (const each of running) each.isInterleaved = true;
    const duration = await (operation.work ? this.#runWork(operation.work, operation) : Promise.resolve(0));
    operation.endTime = this.#time += duration;
    operation.dependencies = [];
    operation.work = undefined;
    running.delete(operation);
    this.incompleteOperations.delete(operation);
    this.#notifyStateChange();
  }
}
