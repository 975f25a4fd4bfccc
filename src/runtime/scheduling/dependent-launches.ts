// A launch that is queued behind a failed one runs on poisoned data, such as a lock that is still held, and may never
// end. It will be rejected in any case, so it is aborted.
import type { AbortReason } from '../process/hooks.js';
import type { Allocation, Operation, PoisonLookup } from './operation.js';
import type { PoisonMap } from './poison.js';

const DEPENDENCY_FAILED: AbortReason = {
  kind: 'aborted',
  message: 'The kernel was stopped, because a launch that wrote its data had failed.',
};

/** Makes a dry run of retiring `operations`, and aborts those that would inherit a failure. */
export function cancelDependentLaunches(operations: readonly Operation[]): void {
  const copies = new Map<Allocation, PoisonMap>();
  const getPoison: PoisonLookup = (allocation) =>
    copies.getOrInsertComputed(allocation, () => allocation.poison.cloneMap());
  for (const operation of operations.toSorted((a, b) => a.sequence - b.sequence)) {
    // A new error each time, so that any other is known to be inherited.
    const ownError = operation.hasFailed ? new Error(DEPENDENCY_FAILED.message) : undefined;
    if (operation.propagateFailure(ownError, getPoison) !== ownError)
      operation.requestAbort?.(DEPENDENCY_FAILED);
  }
}
