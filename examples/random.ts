// Seeded random numbers, so that generated inputs are the same on every run.

/**
 * Returns a function that gives numbers in [0, 1) from a 32-bit linear congruential generator, starting at
 * `seed`.
 */
export function createSeededRandom(seed: number): () => number {
  let state = seed | 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    // The high bits have the longest periods, and 24 of them fit an f32 exactly.
    return (state >>> 8) / 2 ** 24;
  };
}
