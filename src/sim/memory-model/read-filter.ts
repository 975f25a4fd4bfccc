// Marks the shared memory whose further reads, until the block's next barrier, can neither race nor reveal a race.
// Generated code tests the mark inline, so most reads of a tile cost one comparison.

/** A mark is `phase` plus the size of the read in bytes, so phases are this far apart. */
const PHASE_STEP = 32;
const MAX_PHASE = 2 ** 30 - PHASE_STEP;

/**
 * The unmarked reads of the lane that is running. Generated code queues them, since a call between two loads would make
 * V8 check every buffer again. The queue holds more than a superblock can read.
 */
export const READ_QUEUE = new Float64Array(2048);
/** Its one element is the length of the queue. */
export const READ_QUEUE_LENGTH = new Int32Array(1);
/** A queued read is the sum of its offset, its thread index times the first of these, and its site index times the second. */
export const THREAD_UNIT = 2 ** 18;
export const SITE_UNIT = 2 ** 28;

/** Returns the base-2 logarithm of the number of bytes that share the mark of a read of `bytes` bytes. */
export function getMarkShift(bytes: number): number {
  return Math.min(bytes >> 1, 2);
}

export class ReadFilter {
  /** Reads of different sizes may use the same element, and then replace each other's marks. */
  readonly marks: Int32Array;
  phase = 0;

  /** `minReadBytes` is the size of the narrowest read from the block's `sharedBytes` bytes. */
  constructor(sharedBytes: number, minReadBytes: number) {
    this.marks = new Int32Array(Math.ceil(sharedBytes / 2 ** getMarkShift(minReadBytes)));
  }

  /** Invalidates all marks. */
  startPhase(): void {
    if (this.phase === MAX_PHASE) this.marks.fill(0);
    this.phase = (this.phase % MAX_PHASE) + PHASE_STEP;
  }

  markRead(offset: number, bytes: number): void {
    this.marks[offset >> getMarkShift(bytes)] = this.phase + bytes;
  }
}
