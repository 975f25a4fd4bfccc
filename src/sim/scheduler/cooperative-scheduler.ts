// Interleaves the simulator's streams, in time slices short enough to keep the event loop responsive.

const SLICE_MS = 1;

/** Work that yields often: the time between two yields must be short compared with `SLICE_MS`. */
export type Task = Generator<Completion | void, void>;

/** A task that yields one of these is suspended until it completes. */
export interface Completion {
  addListener(listener: () => void): void;
}

export class CooperativeScheduler {
  /** The runnable tasks in round-robin order, so that the interleaving does not depend on where slices end. */
  readonly #tasks: Task[] = [];

  #isSliceScheduled = false;
  readonly #afterSlice: () => void;

  constructor(afterSlice: () => void) {
    this.#afterSlice = afterSlice;
  }

  startTask(task: Task): void {
    this.#tasks.push(task);
    this.#scheduleSlice();
  }

  /** The pending immediate is all that keeps the process alive, and there is one only while a task is runnable. */
  #scheduleSlice(): void {
    if (this.#isSliceScheduled || this.#tasks.length === 0) return;
    this.#isSliceScheduled = true;
    setImmediate(() => this.#runSlice());
  }

  #runSlice(): void {
    const deadline = performance.now() + SLICE_MS;
    for (let task = this.#tasks.shift(); task; task = this.#tasks.shift()) {
      const { done, value: completion } = task.next();
      if (completion) completion.addListener(() => this.startTask(task));
      else if (!done) this.#tasks.push(task);
      if (performance.now() >= deadline) break;
    }
    this.#afterSlice();
    this.#isSliceScheduled = false;
    this.#scheduleSlice();
  }
}
