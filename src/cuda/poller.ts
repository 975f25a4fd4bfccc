// Waits for CUDA events without blocking the event loop or a thread of its pool. One poller serves all waits, so that
// a thousand of them spin no longer than one.
import type { Handle } from './driver-api.js';

/** How long one turn of the event loop may spin. Most launches end within it, and so never wait for another turn. */
const SPIN_PER_TURN_MS = 0.5;
/** After this long without a completion, a timer's latency no longer matters, so the poller stops spinning. */
const SPIN_TIMEOUT_MS = 20;

export interface PolledEvent {
  readonly stream: Handle;
  /** Increases in the order in which events are recorded. */
  readonly sequence: number;
  isComplete(): boolean;
}

interface Waiter {
  readonly event: PolledEvent;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

class Poller {
  /** For each stream, in the order in which their events will complete. */
  readonly #waiters = new Map<Handle, Waiter[]>();
  #isScheduled = false;
  /** When spinning must stop until the event loop has had a turn. */
  #deadline: number | undefined;
  #lastProgressTime = 0;
  #timer: NodeJS.Timeout | undefined;

  addWaiter(waiter: Waiter): void {
    const { stream, sequence } = waiter.event;
    const queue = this.#waiters.get(stream);
    if (queue) queue.splice(queue.findLastIndex(({ event }) => event.sequence <= sequence) + 1, 0, waiter);
    else this.#waiters.set(stream, [waiter]);
    this.#lastProgressTime = performance.now();
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    void Promise.resolve().then(this.#pollEvents);
  }

  readonly #pollEvents = (): void => {
    this.#isScheduled = false;
    clearTimeout(this.#timer);
    let now = performance.now();
    if (this.#deadline === undefined) {
      this.#deadline = now + SPIN_PER_TURN_MS;
      setImmediate(() => (this.#deadline = undefined));
    }
    const shouldSpin = now - this.#lastProgressTime < SPIN_TIMEOUT_MS;
    for (; now < this.#deadline; now = performance.now()) {
      if (this.#resolveCompletedWaits()) this.#lastProgressTime = now;
      if (this.#lastProgressTime === now || !shouldSpin) break;
    }
    if (this.#waiters.size === 0) return;
    this.#isScheduled = shouldSpin;
    if (shouldSpin) setImmediate(this.#pollEvents);
    else this.#timer = setTimeout(this.#pollEvents, 1);
  };

  /** Returns whether any wait has ended. */
  #resolveCompletedWaits(): boolean {
    let hasProgressed = false;
    for (const [stream, queue] of this.#waiters) {
      const previousLength = queue.length;
      try {
        while (queue[0]?.event.isComplete()) queue.shift()!.resolve();
      } catch (error) {
        for (const { reject } of queue.splice(0)) reject(error);
      }
      hasProgressed ||= queue.length < previousLength;
      if (queue.length === 0) this.#waiters.delete(stream);
    }
    return hasProgressed;
  }
}

const poller = new Poller();

export function pollUntilComplete(event: PolledEvent): Promise<void> {
  return new Promise((resolve, reject) => poller.addWaiter({ event, resolve, reject }));
}
