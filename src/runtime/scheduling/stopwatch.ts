// Measures the device time of the work that is queued while it is attached to a device.
import type { BackendEvent } from '../../abi/backend.js';
import { getMillisecondsBetween } from './deferred-event.js';
import type { DeferredStream } from './deferred-stream.js';

export interface TimedStream {
  readonly commands: DeferredStream;
  synchronizeStream(): Promise<void>;
}

export class Stopwatch {
  readonly #intervals: [start: BackendEvent, end: BackendEvent][] = [];
  readonly #streams = new Set<TimedStream>();
  #current: { start: BackendEvent; streams: Set<DeferredStream> } | undefined;

  /** Includes the work about to be queued on `stream`. An interval starts with its first work, not with the host's. */
  addStream(stream: TimedStream): void {
    const { commands } = stream;
    if (this.#current?.streams.has(commands)) return;
    if (this.#current) commands.waitForEvent(this.#current.start);
    (this.#current ??= { start: commands.recordEvent(true), streams: new Set() }).streams.add(commands);
    this.#streams.add(stream);
  }

  /** Ends the current interval, so that what the host does next, such as compiling, is not measured. */
  endInterval(): void {
    if (!this.#current) return;
    const [first, ...others] = this.#current.streams;
    for (const other of others) first.waitForStream(other);
    this.#intervals.push([this.#current.start, first.recordEvent(true)]);
    this.#current = undefined;
  }

  /** Resolves to the total of the intervals, or rejects if the work failed. */
  async readMilliseconds(): Promise<number> {
    try {
      await Promise.all(this.#intervals.map(([, end]) => end.waitForCompletion()));
      await Promise.all([...this.#streams].map((stream) => stream.synchronizeStream()));
      return this.#intervals.reduce((total, [start, end]) => total + getMillisecondsBetween(start, end), 0);
    } finally {
      for (const event of this.#intervals.flat()) event.dispose();
    }
  }
}
