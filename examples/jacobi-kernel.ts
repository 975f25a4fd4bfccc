import { grid, iterate, kernel } from 'warpstep';

/**
 * Relaxes an `n` x `n` field with a fixed border until no cell changes by more than `tolerance`. `even` and
 * `odd` must start as the same (n + 2) x (n + 2) field. Returns the round count. The result is in `even` if
 * that count is even, and in `odd` otherwise.
 */
export const solveJacobi = kernel((even: Float32Array, odd: Float32Array, n: number, tolerance: number) => {
  const width = n + 2;
  let [from, to] = [even, odd];
  let moved = true;
  return iterate({
    steps: [
      () => {
        moved = false;
        for (const [row, column] of grid.range([1, 1], [n + 1, n + 1])) {
          const i = row * width + column;
          const next = 0.25 * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
          if (Math.abs(next - from[i]) > tolerance) moved = true;
          to[i] = next;
        }
        [from, to] = [to, from];
      },
    ],
    until: () => !moved,
  });
});
