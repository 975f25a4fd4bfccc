// The life cycle of one `ncclComm_t`. It never blocks the event loop, so that a timer can abort it when a rank is lost.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { NON_BLOCKING_CONFIG, type Nccl } from './binding.js';

const WATCHDOG_PERIOD_MS = 10;
/** A call on an established connection ends within this, which is less than a timer's latency. */
const SPIN_TIMEOUT_MS = 2;

export class Connection {
  readonly #nccl: Nccl;
  readonly #timeoutMs: number;
  readonly #failure = new AbortController();
  /** NCCL may write the handle here from its own thread, so this lives as long as the connection. */
  readonly #handleSlot = new BigUint64Array(new ArrayBuffer(8));
  #release: Promise<void> | undefined;

  constructor(nccl: Nccl, timeoutMs: number) {
    this.#nccl = nccl;
    this.#timeoutMs = timeoutMs;
  }

  get #handle(): bigint {
    return this.#handleSlot[0];
  }

  /** Aborted with the first failure. */
  get signal(): AbortSignal {
    return this.#failure.signal;
  }

  /** Starts to connect as `rank` of `size`, on the current CUDA context's GPU. */
  startConnecting(uniqueId: Uint8Array, rank: number, size: number): void {
    this.#nccl.callFunction(
      'ncclCommInitRankConfig',
      this.#handleSlot,
      size,
      { bytes: uniqueId },
      rank,
      NON_BLOCKING_CONFIG,
    );
  }

  /** Calls `submit` with the library and the handle, and resolves once NCCL has queued its work on the device. */
  submitWork(submit: (nccl: Nccl, handle: bigint) => void): Promise<void> {
    this.signal.throwIfAborted();
    submit(this.#nccl, this.#handle);
    return this.waitUntilReady();
  }

  /** Resolves once no call is in progress on the host. A watchdog must be running, since this has no timeout. */
  async waitUntilReady(): Promise<void> {
    const spinDeadline = performance.now() + SPIN_TIMEOUT_MS;
    for (;;) {
      this.signal.throwIfAborted();
      if (!this.#nccl.isInProgress(this.#handle)) return;
      await (performance.now() < spinDeadline ? setImmediate() : setTimeout(1));
    }
  }

  /**
   * Until the result is disposed of, aborts if NCCL reports an error or the operation `name` exceeds the timeout. Each
   * poll first calls `checkOperation`, which may abort too.
   */
  startWatchdog(name: string, checkOperation?: () => void): Disposable {
    const deadline = performance.now() + this.#timeoutMs;
    return setInterval(() => {
      checkOperation?.();
      if (this.#release) return;
      try {
        this.#nccl.isInProgress(this.#handle);
        if (performance.now() < deadline) return;
        throw new Error(
          `${name} did not complete within ${this.#timeoutMs} ms. A rank has failed, or has not made the same call.`,
        );
      } catch (error) {
        this.abortConnection(error as Error);
      }
    }, WATCHDOG_PERIOD_MS);
  }

  /** Fails all pending and later work with `error`, and stops NCCL's kernels. Closing its sockets tells the other ranks. */
  abortConnection(error: Error): void {
    this.#failure.abort(error);
    if (this.#handle === 0n) return;
    // The program is given `error`, of which a failure to abort is only a consequence.
    this.#release ??= this.#nccl.releaseCommunicator('ncclCommAbort', this.#handle).catch(() => {});
  }

  /** Delivers what is still in transit, unless there has been a failure, and frees the communicator. */
  async closeConnection(): Promise<void> {
    if (!this.#release) {
      try {
        using _watchdog = this.startWatchdog('dispose');
        await this.submitWork((nccl, handle) => nccl.callFunction('ncclCommFinalize', handle));
        this.#release ??= this.#nccl.releaseCommunicator('ncclCommDestroy', this.#handle);
      } catch (error) {
        this.abortConnection(error as Error);
        await this.#release;
        throw error;
      }
    }
    await this.#release;
  }
}
