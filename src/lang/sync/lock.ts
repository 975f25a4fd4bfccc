// A ticket lock in one 64-bit word: the high half holds the next ticket, and the low half the ticket being served.
import { atomic, relaxed } from './atomics.js';
import { pollAbortFlag, throwCompileError, typeOf } from '../intrinsics/primitives.js';
import { u32, u64, type i32 } from '../intrinsics/scalars.js';
import { nanosleep } from '../intrinsics/time.js';
import { beginTraceEvent, runTracedBody, endTraceEvent } from '../intrinsics/trace.js';

const TICKET_INCREMENT = 1n << 32n;
/** Much shorter than one lock handover, so that a waiter wakes before its ticket is served. */
const SLEEP_NS_PER_WAITER = 128;
const MAX_COUNTED_WAITERS = 4096;

function assertLockArray(locks: BigUint64Array): void {
  if (typeOf(locks) !== 'u64')
    throwCompileError('A lock is an element of a BigUint64Array.', 'Pass a zeroed BigUint64Array.');
}

function runAndUnlock<R>(locks: BigUint64Array, index: i32, ticket: u32, fn: () => R): R {
  const result = runTracedBody('lock', 'lock held', fn);
  // When the served ticket wraps around, the carry must not reach the high half.
  atomic.add(locks, index, ticket === 0xffffffff ? u64(1n - TICKET_INCREMENT) : 1n);
  return result;
}

/**
 * Runs `fn` while holding the lock `locks[index]`, which must start as zero, and returns its result. Threads acquire
 * the lock in the order of their requests, and each sees what the previous holders wrote.
 * @example withLock(locks, bin, () => (best[bin] = Math.max(best[bin], score)));
 */
export function withLock<R>(locks: BigUint64Array, index: i32, fn: () => R): R {
  'use gpu';
  assertLockArray(locks);
  beginTraceEvent('wait', 'lock wait');
  const ticket = u32(relaxed.add(locks, index, TICKET_INCREMENT) >> 32n);
  for (;;) {
    pollAbortFlag();
    const queuePosition = u32(ticket - u32(atomic.load(locks, index)));
    // The critical section is inside the loop, so that the holder never waits for its warp to reconverge first.
    if (queuePosition === 0) {
      endTraceEvent('wait', 'lock wait');
      return runAndUnlock(locks, index, ticket, fn);
    }
    if (queuePosition > 1) nanosleep(Math.min(queuePosition, MAX_COUNTED_WAITERS) * SLEEP_NS_PER_WAITER);
  }
}

/**
 * Runs `fn` under the lock `locks[index]` only if no thread holds it or waits for it, and returns whether it did.
 * @example const didRun = tryWithLock(locks, 0, () => rebalance());
 */
export function tryWithLock(locks: BigUint64Array, index: i32, fn: () => unknown): boolean {
  'use gpu';
  assertLockArray(locks);
  const word = relaxed.load(locks, index);
  if (u32(word >> 32n) !== u32(word)) return false;
  if (atomic.compareExchange(locks, index, word, u64(word + TICKET_INCREMENT)) !== word) return false;
  runAndUnlock(locks, index, u32(word), () => void fn());
  return true;
}
