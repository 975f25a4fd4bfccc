import { atomic, backOff, grid, kernel, relaxed, scratch, type i32 } from 'warpstep';

const [HEAD, TAIL, UNFINISHED] = [0, 1, 2];

const evaluateIntegrand = (x: number) => x ** 0.5 * Math.sin(x ** 3);

/** Returns the integral from `a` to `b`, or undefined if the interval must be halved to reach `tolerance`. */
export function estimateArea(a: number, b: number, tolerance: number): number | undefined {
  const coarse = ((evaluateIntegrand(a) + evaluateIntegrand(b)) * (b - a)) / 2;
  const fine = coarse / 2 + (evaluateIntegrand((a + b) / 2) * (b - a)) / 2;
  return Math.abs(coarse - fine) > tolerance ? undefined : fine;
}

function createWorkQueue(capacity: i32) {
  const counters = scratch(Int32Array, 3);
  const [intervals, isReady] = [scratch(Float64Array, 2 * capacity), scratch(Int32Array, capacity)];
  return {
    pushInterval(a: number, b: number) {
      relaxed.add(counters, UNFINISHED, 1);
      const slot = relaxed.add(counters, TAIL, 1);
      if (slot >= capacity) throw new RangeError(`The queue is full at ${capacity} intervals.`);
      intervals.set([a, b], 2 * slot);
      atomic.store(isReady, slot, 1);
    },
    /** Waits for the next interval. Returns undefined once all intervals are finished. */
    popInterval() {
      const slot = relaxed.add(counters, HEAD, 1);
      const pause = backOff();
      while (slot >= capacity || !atomic.load(isReady, slot)) {
        if (relaxed.load(counters, UNFINISHED) === 0) return undefined;
        pause();
      }
      return { a: intervals[2 * slot], b: intervals[2 * slot + 1] };
    },
    finishInterval: () => relaxed.sub(counters, UNFINISHED, 1),
  };
}

/** Adaptive quadrature by persistent threads, which run until the queue is empty. */
export const integrateAdaptively = kernel((from: number, to: number, tolerance: number, capacity: i32) => {
  const queue = createWorkQueue(capacity);
  if (grid.rank === 0) queue.pushInterval(from, to);
  grid.sync();
  let [area, pieces] = [0, 0];
  for (const _worker of grid.range(grid.size))
    for (let task = queue.popInterval(); task; task = queue.popInterval()) {
      const { a, b } = task;
      const piece = estimateArea(a, b, tolerance);
      if (piece === undefined) {
        queue.pushInterval(a, (a + b) / 2);
        queue.pushInterval((a + b) / 2, b);
      } else [area, pieces] = [area + piece, pieces + 1];
      queue.finishInterval();
    }
  return grid.sum([area, pieces]);
});
