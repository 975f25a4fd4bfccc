// An event in deferred work, which the device records only once that work is submitted.
import type { BackendEvent } from '../../abi/backend.js';

export class DeferredEvent implements BackendEvent {
  backendEvent: BackendEvent | undefined;
  /** Rejects if the stream failed before it could record the event. */
  readonly recorded: Promise<BackendEvent>;

  constructor(recording: Promise<BackendEvent>) {
    this.recorded = recording.then((event) => (this.backendEvent = event));
    this.recorded.catch(() => {});
  }

  isComplete(): boolean {
    return this.backendEvent?.isComplete() ?? false;
  }

  async waitForCompletion(): Promise<void> {
    await (await this.recorded).waitForCompletion();
  }

  getMillisecondsSince(start: BackendEvent): number {
    return getMillisecondsBetween(start, this);
  }

  dispose(): void {
    this.recorded.then((event) => event.dispose()).catch(() => {});
  }
}

/** Returns undefined if `event` is deferred and has not been recorded yet. */
export function getBackendEvent(event: BackendEvent): BackendEvent | undefined {
  return event instanceof DeferredEvent ? event.backendEvent : event;
}

/** Returns the device time between the complete events `start` and `end`, either of which may have been deferred. */
export function getMillisecondsBetween(start: BackendEvent, end: BackendEvent): number {
  return getBackendEvent(end)!.getMillisecondsSince(getBackendEvent(start)!);
}

/** Waits for the work queued on `stream` so far. */
export async function waitForQueuedWork(stream: {
  recordEvent(isTimed: boolean): BackendEvent;
}): Promise<void> {
  const event = stream.recordEvent(false);
  await event.waitForCompletion();
  event.dispose();
}
