// Puts the SMs' cycle counters on one time axis. Cycle counts are exact, but differ between SMs and change their rate.
// The timer is shared, but advances in steps. So times follow the cycles, clamped to within one step of the timer.

/** The cycle counter and the timer, read together. */
export interface Reading {
  /** As recorded, until `widenCycles`. */
  cycle: number;
  readonly timer: number;
  /** Set by `alignClocks`. */
  ns: number;
}

/** No GPU's timer has a longer step, so a longer gap between readings is only a period without records. */
const MAX_TIMER_STEP_NS = 1024;
/** The rate that is assumed for a launch that ends within one step of the timer. */
const TYPICAL_NS_PER_CYCLE = 1 / 1.5;

const CYCLES_PER_WRAP = 2 ** 32;

/**
 * Converts the 32-bit cycles in one SM's `readings` to counts from its first. The timer determines how often they
 * wrapped.
 */
export function widenCycles(readings: Reading[], cyclesPerNs: number): void {
  readings.sort((a, b) => a.timer - b.timer);
  let first = readings[0].cycle;
  for (let index = 1; index < readings.length; index++) {
    const [previous, reading] = [readings[index - 1], readings[index]];
    const expected = previous.cycle + (reading.timer - previous.timer) * cyclesPerNs;
    reading.cycle += Math.round((expected - reading.cycle) / CYCLES_PER_WRAP) * CYCLES_PER_WRAP;
    first = Math.min(first, reading.cycle);
  }
  for (const reading of readings) reading.cycle -= first;
}

function estimateTimerStep(sms: readonly Reading[][]): number {
  let step = MAX_TIMER_STEP_NS;
  for (const readings of sms) {
    for (let index = 1; index < readings.length; index++) {
      const gap = readings[index].timer - readings[index - 1].timer;
      if (gap > 0 && gap < step) step = gap;
    }
  }
  return step;
}

function estimateNsPerCycle(sms: readonly Reading[][]): number {
  const sumElapsedTime = (clock: 'cycle' | 'timer'): number =>
    sms.reduce((sum, readings) => sum + readings.at(-1)![clock] - readings[0][clock], 0);
  return sumElapsedTime('timer') / sumElapsedTime('cycle') || TYPICAL_NS_PER_CYCLE;
}

/** Sorts the readings of each SM in `sms`, and sets their `ns`. */
export function alignClocks(sms: readonly Reading[][]): void {
  for (const readings of sms) readings.sort((a, b) => a.cycle - b.cycle);
  const [step, rate] = [estimateTimerStep(sms), estimateNsPerCycle(sms)];
  // A reading just after a timer step is nearly exact. One pass propagates that to later readings, and one to earlier
  // readings.
  const propagateTimes = (readings: readonly Reading[]): void => {
    for (let index = 1; index < readings.length; index++) {
      const [previous, reading] = [readings[index - 1], readings[index]];
      const byCycles = previous.ns + (reading.cycle - previous.cycle) * rate;
      reading.ns = Math.min(Math.max(byCycles, reading.ns), reading.timer + step);
    }
  };
  for (const readings of sms) {
    for (const reading of readings) reading.ns = reading.timer;
    propagateTimes(readings);
    propagateTimes(readings.toReversed());
  }
}
