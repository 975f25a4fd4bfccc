// The driver loads a module only when the GPU is idle, and until then blocks every other call, even one that would
// abort a kernel. So while kernels run, loads wait here, and the launches that need them wait on the host.
import { setTimeout } from 'node:timers/promises';
import type { Backend, BackendEvent } from '../../abi/backend.js';

const IDLE_POLL_MS = 1;
/** Other streams continue for this long. Then they wait too, if they are what keeps the GPU busy. */
const STARVATION_TIMEOUT_MS = 50;

export class DeferredLoadQueue {
  /** These run first once the device is idle, and must not throw. */
  readonly loads: (() => void)[] = [];
  /** Never rejects: a sticky error reaches the program through the events that it waits for. */
  readonly flushed: Promise<void>;
  holdsAllStreams = false;
  #hasWaitingLaunch = false;

  /** `earlierWork` marks what was running at the start. `onFlush` is called just before the loads. */
  constructor(backend: Backend, earlierWork: readonly BackendEvent[], onFlush: () => void) {
    this.flushed = this.#flushLoadsWhenIdle(backend, earlierWork, onFlush);
  }

  /** Returns `flushed`, for a launch that needs one of the loads. Without one, other streams are never held. */
  waitForLoads(): Promise<void> {
    this.#hasWaitingLaunch = true;
    return this.flushed;
  }

  async #flushLoadsWhenIdle(
    backend: Backend,
    earlierWork: readonly BackendEvent[],
    onFlush: () => void,
  ): Promise<void> {
    try {
      let waitedMs = 0;
      do {
        await setTimeout(IDLE_POLL_MS);
        waitedMs += IDLE_POLL_MS;
        this.holdsAllStreams ||=
          this.#hasWaitingLaunch &&
          waitedMs > STARVATION_TIMEOUT_MS &&
          earlierWork.every((event) => event.isComplete());
      } while (!backend.canLoadWithoutBlocking());
    } catch {
      // After a sticky error, each load fails with that error.
    }
    onFlush();
    for (const event of earlierWork) event.dispose();
    for (const load of this.loads) load();
  }
}
