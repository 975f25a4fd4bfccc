// Virtual time, in cycles. Blocks run one after another, but the time slices of one round overlap in virtual time.
import { CYCLES_PER_NANOSECOND } from './hardware.js';

/** One day. A longer wait is not skipped, so that an endless one lasts until the launch is aborted. */
export const MAX_SKIPPED_CYCLES = 86_400e9 * CYCLES_PER_NANOSECOND;
/** A spin on a clock ends late by at most its duration divided by this. */
const SKIP_DIVISOR = 64;
const MAX_SLEEP_NS = 1e6;
/** A loop with a `nanosleep` of at least this passes time quickly by itself, so it is not made to end late. */
const LONG_SLEEP_NS = 1e5;
/** Running threads may only be waiting for a sleeper, so after this many rounds time skips to the next wake time. */
const ROUNDS_BEFORE_TIME_SKIP = 128;
/** A round in which nothing ran counts as this many. Several must still pass, so that other streams get to run. */
const IDLE_ROUND_WEIGHT = 16;

export interface Sleeper {
  /** The earliest deadline, in cycles. */
  readonly wakeTime: number;
}

export class Clock {
  /** The time in the block that is running. */
  now = 0;
  /** The time at which all work so far, including sleeps, has ended. */
  globalTime = 0;
  /** The warps, of all launches, that have lanes asleep until a deadline. */
  readonly sleepers = new Set<Sleeper>();
  #lastRead = 0;
  #nanosleepEnd = 0;
  #longSleepEnd = -Infinity;
  #roundsUntilSkip = ROUNDS_BEFORE_TIME_SKIP;
  #hasRun = false;

  /**
   * Advances by `cyclesLater` and returns the time. It is monotonic across blocks, so that it agrees with causality.
   */
  readTime(cyclesLater: number): number {
    this.now = Math.max(this.now + cyclesLater, this.#lastRead);
    this.#lastRead = this.now;
    return this.now;
  }

  /** Delays the next round by `nanoseconds`, or until an earlier wake time. */
  addNanosleep(nanoseconds: number): void {
    const end = this.now + Math.ceil(Math.min(nanoseconds, MAX_SLEEP_NS) * CYCLES_PER_NANOSECOND);
    this.#nanosleepEnd = Math.max(this.#nanosleepEnd, end);
    if (nanoseconds >= LONG_SLEEP_NS) this.#longSleepEnd = end;
  }

  /** Delays the next round by a fraction of the time since `start`, when all threads began to wait for a clock. */
  accelerateWait(start: number): void {
    const elapsed = this.globalTime - start;
    const isSleeping = this.globalTime - this.#longSleepEnd < MAX_SLEEP_NS * CYCLES_PER_NANOSECOND;
    if (elapsed < MAX_SKIPPED_CYCLES && !isSleeping)
      this.#nanosleepEnd = Math.max(this.#nanosleepEnd, this.globalTime + Math.ceil(elapsed / SKIP_DIVISOR));
  }

  /** Records that work has started, ended or woken, so that the running threads are not merely waiting. */
  recordProgress(): void {
    this.#roundsUntilSkip = ROUNDS_BEFORE_TIME_SKIP;
  }

  endTimeSlice(): void {
    this.#hasRun = true;
    this.advanceGlobalTime(this.now);
  }

  /** Advances past the round's `nanosleep`s, or to the next wake time if there is no progress, but never beyond it. */
  endRound(): void {
    if (this.sleepers.size > 0) this.#roundsUntilSkip -= this.#hasRun ? 1 : IDLE_ROUND_WEIGHT;
    let target = this.sleepers.size > 0 && this.#roundsUntilSkip <= 0 ? Infinity : this.#nanosleepEnd;
    if (target > this.globalTime)
      for (const { wakeTime } of this.sleepers) target = Math.min(target, wakeTime);
    this.advanceGlobalTime(target);
    this.#nanosleepEnd = 0;
    this.#hasRun = false;
  }

  advanceGlobalTime(cycles: number): void {
    this.globalTime = Math.max(this.globalTime, cycles);
  }
}
