// Which errors the program has been given, and when, relative to the operations that it has queued.

let nextSequence = 0;
const reportSequences = new WeakMap<Error, number>();

/** Returns a number that increases in call order, across all streams and devices. */
export function takeSequenceNumber(): number {
  return nextSequence++;
}

/** Records that the program is being given `error`, and returns it. */
export function markErrorReported(error: Error): Error {
  reportSequences.getOrInsert(error, nextSequence);
  return error;
}

/** Whether the program had been given `error` when it queued the operation numbered `sequence`, or else by now. */
export function isReported(error: Error, sequence: number = nextSequence): boolean {
  return sequence >= (reportSequences.get(error) ?? Infinity);
}
