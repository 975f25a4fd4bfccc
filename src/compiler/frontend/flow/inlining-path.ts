// Identifies each copy of code that inlining and unrolling create. Arrays and bindings are keyed by that identity,
// so they stay the same when a loop is lowered again.

type Step = string | number;

export class InliningPath {
  /** Identifies the sequence of calls, loops and unrolled iterations that leads to the current code. */
  id = 0;
  readonly #ids = new Map<string, number>();
  #stepCounts = new Map<Step, number>();

  /** Runs `lower` with `step` appended to the path. Each repetition of a `step` gets a different `id`. */
  withStep<Result>(step: Step, lower: () => Result): Result {
    const outerId = this.id;
    const outerCounts = this.#stepCounts;
    const occurrence = this.#stepCounts.get(step) ?? 0;
    this.#stepCounts.set(step, occurrence + 1);
    this.id = this.#ids.getOrInsert(`${outerId}/${step}/${occurrence}`, this.#ids.size + 1);
    // This does not call `restartSteps`, because each stack frame per inlined call reduces the maximum call depth.
    this.#stepCounts = new Map();
    try {
      return lower();
    } finally {
      this.#stepCounts = outerCounts;
      this.id = outerId;
    }
  }

  /** Runs `lower` with no step counted yet, so that lowering the same code again gives the same paths. */
  restartSteps<Result>(lower: () => Result): Result {
    const outerCounts = this.#stepCounts;
    this.#stepCounts = new Map();
    try {
      return lower();
    } finally {
      this.#stepCounts = outerCounts;
    }
  }
}
