// The happens-before order of a program's operations, as vector clocks. All host threads count as one.

/** A chain of operations, each of which happens after the one before. It need not be a stream. */
class Timeline {
  length = 0;
  /** The operations at the end of the chain that the host has not waited for. */
  readonly unsynchronized: Epoch[] = [];

  get synchronizedLength(): number {
    return this.length - this.unsynchronized.length;
  }
}

/** The position of one operation in the order. */
export interface Epoch {
  /** Counts operations in the order in which they were enqueued. */
  readonly serial: number;
  readonly timeline: Timeline;
  readonly index: number;
  /** For each timeline, how many of its operations are this one or happen before it, unless the host has waited for those. */
  readonly clock: ReadonlyMap<Timeline, number>;
  /** The serial of the first operation that was enqueued after the host had waited for this one. */
  synchronizedAt: number;
}

export function happensBefore(earlier: Epoch, later: Epoch): boolean {
  return earlier.synchronizedAt <= later.serial || (later.clock.get(earlier.timeline) ?? 0) > earlier.index;
}

export class Ordering {
  readonly #activeTimelines = new Set<Timeline>();
  #nextSerial = 0;
  /** The serial of the last operation that is unordered with an earlier one. */
  #lastConcurrentSerial = -1;

  /** Returns the epoch of a new operation that happens after `predecessors`. */
  createEpoch(predecessors: readonly Epoch[]): Epoch {
    const clock = new Map<Timeline, number>();
    for (const predecessor of predecessors) {
      for (const [timeline, count] of predecessor.clock)
        if (count > (clock.get(timeline) ?? timeline.synchronizedLength)) clock.set(timeline, count);
    }
    const precedingTimelines = [...clock.keys()].filter((each) => clock.get(each) === each.length);
    const serial = this.#nextSerial++;
    if (precedingTimelines.length < this.#activeTimelines.size) this.#lastConcurrentSerial = serial;
    const [timeline = new Timeline()] = precedingTimelines;
    const epoch = { serial, timeline, index: timeline.length++, clock, synchronizedAt: Infinity };
    clock.set(timeline, timeline.length);
    timeline.unsynchronized.push(epoch);
    this.#activeTimelines.add(timeline);
    return epoch;
  }

  /** Records that the host waits for `epoch`, so that all operations that it enqueues from now on happen after it. */
  synchronizeHost(epoch: Epoch): void {
    for (const [timeline, count] of epoch.clock) {
      for (const earlier of timeline.unsynchronized.splice(0, count - timeline.synchronizedLength))
        earlier.synchronizedAt = this.#nextSerial;
      if (timeline.unsynchronized.length === 0) this.#activeTimelines.delete(timeline);
    }
  }

  /** False if `epoch` is ordered with every operation that has been enqueued. */
  mayBeConcurrent(epoch: Epoch): boolean {
    return epoch.serial <= this.#lastConcurrentSerial;
  }

  /** Whether `epoch` is ordered with every operation, including those that are not enqueued yet. */
  isIsolated(epoch: Epoch): boolean {
    return epoch.synchronizedAt !== Infinity && !this.mayBeConcurrent(epoch);
  }
}
