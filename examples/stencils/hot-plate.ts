// A square plate whose top edge is hot and whose other edges are cold, as a stencil.
import type { StencilDefinition } from 'warpstep/algorithms';

export const HOT = 100;

export const diffusion: StencilDefinition<number, { tolerance: number }> = {
  radius: 1,
  boundary: 'fixed',
  update: (at) => 0.25 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)),
  until: (next, previous, { tolerance }) => Math.abs(next - previous) <= tolerance,
};

/** Returns the first `n` x `n` field, and options that run until it is within a few degrees of the steady state. */
export function createHotPlate(n: number): {
  field: Float64Array;
  shape: number[];
  parameters: { tolerance: number };
} {
  // The slowest mode decays by about 5 / n² of itself in a round.
  return {
    field: new Float64Array(n * n).fill(HOT, 0, n),
    shape: [n, n],
    parameters: { tolerance: 10 / n ** 2 },
  };
}
