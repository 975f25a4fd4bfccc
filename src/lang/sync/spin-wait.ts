// A spin wait whose exit path contains none of its periodic checks.
import { markAsPolling, pollAbortFlag } from '../intrinsics/primitives.js';

const SPINS_BETWEEN_POLLS = 64;

/**
 * Calls `readValue` until `isExpected` holds for the result, and returns that result. It periodically polls the abort
 * flag and calls `checkLiveness`, which fails the launch if the wait can never end.
 */
export function spinUntil<T>(
  readValue: () => T,
  isExpected: (observed: T) => boolean,
  checkLiveness: () => void,
): T {
  'use gpu';
  for (let spins = 1; ; spins = (spins + 1) & (SPINS_BETWEEN_POLLS - 1)) {
    markAsPolling();
    const observed = readValue();
    if (isExpected(observed)) return observed;
    if (spins === 0) {
      pollAbortFlag();
      checkLiveness();
    }
  }
}
