// The promise of a sequence on device arrays, which a program need not await: a pipeline awaits only its last step.
import { KernelError } from '../../abi/errors.js';
import type { StreamState } from '../scheduling/stream-state.js';

/** If nothing has subscribed to it when it rejects, its failure is reported as that of an `enqueue` is. */
export class SequencePromise<T> extends Promise<T> {
  readonly resolve: (value: T | PromiseLike<T>) => void;
  readonly #reject: (error: Error) => void;
  readonly #stream: StreamState;
  #isObserved = false;
  /** The failure that was left for the stream's next sync. */
  #queuedFailure: Error | undefined;
  #reportFailure: (() => void) | undefined;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  constructor(stream: StreamState) {
    let settlers!: [(value: T | PromiseLike<T>) => void, (error: Error) => void];
    super((...functions) => void (settlers = functions));
    [this.resolve, this.#reject] = settlers;
    this.#stream = stream;
  }

  // oxlint-disable-next-line unicorn/no-thenable -- `await`, `catch` and `finally` all subscribe through this method
  override then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#isObserved = true;
    if (this.#queuedFailure) this.#stream.withdrawFailure(this.#queuedFailure);
    this.#reportFailure?.();
    return super.then(onFulfilled, onRejected);
  }

  /** Leaves `error` for the stream's next sync, once, unless the program will learn of it. Returns whether it is left. */
  queueFailure(error: Error): boolean {
    // A program that aborted a signal already knows of that failure.
    if (this.#isObserved || (error instanceof KernelError && error.kind === 'aborted')) return false;
    if (!this.#queuedFailure) this.#stream.addFailure((this.#queuedFailure = error));
    return true;
  }

  /** Rejects with `error`. Calls `reportFailure` once the program is given it. */
  rejectWithFailure(error: Error, reportFailure: () => void): void {
    this.#reportFailure = reportFailure;
    if (!this.queueFailure(error)) reportFailure();
    void super.then(undefined, () => {});
    this.#reject(error);
  }
}
