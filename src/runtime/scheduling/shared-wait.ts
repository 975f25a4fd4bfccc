// The host must record and poll each event, so consecutive sequences that return nothing share one. It is recorded in a
// microtask, or before the device is given any other work, so it never waits for work that needs the host to end.
import type { Operation } from './operation.js';

/** The part of a stream that a shared wait uses. */
export interface WaitableStream {
  waitForOperation(last: Operation): Promise<void>;
}

interface PendingWait {
  readonly stream: WaitableStream;
  readonly completion: PromiseWithResolvers<void>;
  last: Operation;
}

export class SharedWait {
  /** The stream of the sequence that is being queued. */
  #sequenceStream: WaitableStream | undefined;
  #pending: PendingWait | undefined;

  /** Returns the result of `queueWork`, whose operations on `stream` belong to a sequence. */
  queueSequenceWork<T>(stream: WaitableStream, queueWork: () => T): T {
    this.#sequenceStream = stream;
    try {
      return queueWork();
    } finally {
      this.#sequenceStream = undefined;
    }
  }

  /** Resolves once `last`, the end of a sequence on `stream`, has retired. Rejects only with a sticky error. */
  addSequence(stream: WaitableStream, last: Operation): Promise<void> {
    if (this.#pending) this.#pending.last = last;
    else {
      this.#pending = { stream, completion: Promise.withResolvers(), last };
      queueMicrotask(() => this.recordEvent());
    }
    return this.#pending.completion.promise;
  }

  /** Records the event unless `operation`, which is about to be queued on `stream`, may precede it. */
  admitOperation(stream: WaitableStream, operation: Operation): void {
    const pending = this.#pending;
    if (pending && (stream !== pending.stream || stream !== this.#sequenceStream || operation.isStoppable))
      this.recordEvent();
  }

  /** Records the event now, if a sequence is waiting for it. */
  recordEvent(): void {
    const pending = this.#pending;
    if (!pending) return;
    this.#pending = undefined;
    pending.completion.resolve(pending.stream.waitForOperation(pending.last));
  }
}
