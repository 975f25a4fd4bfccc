// Clocks, and sleeps that never return early.
import { HINT_REGISTERS } from '../../abi/simulator-hints.js';
import { markAsPolling, failLaunch, pollAbortFlag, ptx } from './primitives.js';
import { f64, u32, u64, type Numeric } from './scalars.js';
import { runTracedBody } from './trace.js';

/** `nanosleep` may take twice the requested time, and limits its argument to about this value. */
const MAX_NANOSLEEP_NS = 500_000;
const INITIAL_BACK_OFF_NS = 32;
/** No SM runs this many cycles per nanosecond, so a cycle count divided by it never exceeds the time that remains. */
const MAX_CYCLES_PER_NANOSECOND = 4;
/** More than a century of nanoseconds, and small enough to add to a counter without overflow. */
const MAX_TICK_COUNT = 2n ** 62n;

/**
 * Returns this SM's cycle counter. Its rate varies with the SM's clock, and different SMs disagree.
 * @example const start = clock(); work(); const cycles = clock() - start;
 */
export function clock(): u64 {
  'use gpu';
  return ptx('u64', 'volatile')`mov.u64 $0, %clock64;`;
}

/**
 * Returns the device-wide timer, in nanoseconds. It advances in ticks, of 32 ns on an H100.
 * @example const deadline = nowNs() + 1_000_000n;
 */
export function nowNs(): u64 {
  'use gpu';
  return ptx('u64', 'volatile')`mov.u64 $0, %globaltimer;`;
}

/** Suspends the thread for between zero and twice `nanoseconds`, so that other warps can use the SM. */
export function nanosleep(nanoseconds: u32): void {
  'use gpu';
  ptx('void', 'volatile')`nanosleep.u32 ${nanoseconds};`;
}

function toTickCount(name: string, value: Numeric): u64 {
  if (!(value >= 0))
    failLaunch('assert', `${name} needs a time that is not negative or NaN.`, { time: value });
  if (typeof value === 'bigint') return value < MAX_TICK_COUNT ? u64(value) : MAX_TICK_COUNT;
  return u64(Math.ceil(Math.min(f64(value), Number(MAX_TICK_COUNT))));
}

/**
 * Sleeps repeatedly for half the time until `counter` reaches `deadline`. It keeps the instruction count low, since
 * each instruction takes an issue slot from another warp.
 */
function waitUntil(counter: 'globaltimer' | 'clock64', deadline: u64): void {
  const readCounter = counter === 'clock64' ? clock : nowNs;
  const ticksPerNanosecond = counter === 'clock64' ? MAX_CYCLES_PER_NANOSECOND : 1;
  const hint = counter === 'clock64' ? HINT_REGISTERS.wakeAtClock : HINT_REGISTERS.wakeAtGlobalTimer;
  // This is dead code on a GPU. The simulator recognizes the register, and skips to the deadline in one step.
  ptx('void', 'volatile')`{ .reg .u64 ${hint}; mov.u64 ${hint}, ${deadline}; }`;
  let now = readCounter();
  for (; u64(now + u64(2 * MAX_NANOSLEEP_NS * ticksPerNanosecond)) < deadline; now = readCounter()) {
    markAsPolling();
    nanosleep(MAX_NANOSLEEP_NS);
    pollAbortFlag();
  }
  for (; now < deadline; now = readCounter()) {
    // The last millisecond needs no poll of the abort flag, and its tick count fits in 32 bits.
    markAsPolling();
    nanosleep(u32(u32(deadline - now) / (2 * ticksPerNanosecond)));
  }
}

/**
 * Returns a current timer value. One reading can be a whole tick old, but the first that differs from it is current.
 */
function waitForTimerTick(): u64 {
  for (const stale = u32(nowNs()); ;) {
    markAsPolling();
    const now = nowNs();
    if (u32(now) !== stale) return now;
  }
}

/**
 * Returns once `nowNs()` has reached `deadlineNs`.
 * @example for (let tick = 1n; tick <= 10n; tick++) sleepUntil(start + tick * 1_000_000n);
 */
export function sleepUntil(deadlineNs: Numeric): void {
  'use gpu';
  runTracedBody('sleep', 'sleepUntil', () => waitUntil('globaltimer', toTickCount('sleepUntil', deadlineNs)));
}

/**
 * Sleeps for at least `nanoseconds`, which has no upper limit.
 * @example sleepNs(1e9);
 */
export function sleepNs(nanoseconds: Numeric): void {
  'use gpu';
  runTracedBody('sleep', 'sleepNs', () => {
    const start = waitForTimerTick();
    // The conversion comes after the reading, so that its time counts as part of the sleep.
    waitUntil('globaltimer', u64(start + toTickCount('sleepNs', nanoseconds)));
  });
}

/**
 * Sleeps for at least `cycles` of this SM's clock.
 * @example sleepCycles(10_000);
 */
export function sleepCycles(cycles: Numeric): void {
  'use gpu';
  runTracedBody('sleep', 'sleepCycles', () =>
    waitUntil('clock64', u64(clock() + toTickCount('sleepCycles', cycles))),
  );
}

/**
 * Returns an exponential backoff for a spin loop. Each call sleeps about twice as long as the previous one, up to about
 * `longestNs`, and exits the thread if the launch has failed or been aborted.
 * @example
 * const pause = backOff();
 * while (atomic.load(ready, 0) === 0) pause();
 */
export function backOff(longestNs: Numeric = 4096): () => void {
  'use gpu';
  const requestedNs = toTickCount('backOff', longestNs);
  const maxNs = requestedNs < MAX_NANOSLEEP_NS ? u32(requestedNs) : u32(MAX_NANOSLEEP_NS);
  let nextNs = u32(Math.min(INITIAL_BACK_OFF_NS, maxNs));
  return () => {
    pollAbortFlag();
    nanosleep(nextNs);
    nextNs = u32(Math.min(u32(nextNs << 1), maxNs));
  };
}
