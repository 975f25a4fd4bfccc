// The checked program, as the server sees it between calls.
import { readlinkSync } from 'node:fs';
import type { HostThread } from './host-thread.js';
import { Symbolizer } from './symbolizer.js';

export class HostProcess {
  readonly executable: string;
  readonly symbolizer: Symbolizer;
  #callbackThread: PromiseWithResolvers<HostThread> | undefined;

  constructor(
    readonly processId: number,
    /** Accesses memory for queued work. It never runs the program's code, so it cannot block. */
    readonly serviceThread: HostThread,
  ) {
    this.executable = readlinkSync(`/proc/${processId}/exe`);
    this.symbolizer = new Symbolizer(processId);
  }

  /** Returns the thread that runs host callbacks, which is started on first use. */
  getCallbackThread(): Promise<HostThread> {
    if (!this.#callbackThread) this.serviceThread.startCallbackThread();
    return (this.#callbackThread ??= Promise.withResolvers()).promise;
  }

  acceptCallbackThread(thread: HostThread): void {
    this.#callbackThread!.resolve(thread);
  }

  /** Resolves once the service thread has executed its earlier commands. `address` is any that it can read. */
  async flushWrites(address: number): Promise<void> {
    await this.serviceThread.readBytes(address, 1);
  }
}
