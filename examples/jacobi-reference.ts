// Jacobi relaxation in plain TypeScript, rounded as f32 at each step, to check the kernel against.

const { abs, fround } = Math;

export interface JacobiResult {
  readonly rounds: number;
  readonly field: Float32Array;
}

/** `start` is an n x n field inside a fixed border, so (n + 2) x (n + 2) in all. */
export function solveJacobiOnHost(start: Float32Array, n: number, tolerance: number): JacobiResult {
  const width = n + 2;
  let [from, to] = [start.slice(), start.slice()];
  let rounds = 0;
  for (let moved = true; moved; rounds++) {
    moved = false;
    for (let row = 1; row <= n; row++) {
      for (let i = row * width + 1; i <= row * width + n; i++) {
        to[i] = 0.25 * fround(fround(fround(from[i - 1] + from[i + 1]) + from[i - width]) + from[i + width]);
        if (abs(fround(to[i] - from[i])) > tolerance) moved = true;
      }
    }
    [from, to] = [to, from];
  }
  return { rounds, field: from };
}
