// The seeded pseudorandom number generator behind the scheduler's decisions.

/** Returns the integers from 0 to `count` - 1, shuffled by `getRandomInteger`. They stay in order if it always gives 0. */
export function createPermutation(count: number, getRandomInteger: (count: number) => number): number[] {
  const order = Array.from({ length: count }, (_, index) => index);
  for (let index = 0; index < count - 1; index++) {
    const other = index + getRandomInteger(count - index);
    [order[index], order[other]] = [order[other], order[index]];
  }
  return order;
}

/** Returns a function that gives an integer from 0 to `count` - 1. If `seed` is undefined, it always gives 0. */
export function createSeededRandom(seed: number | undefined): (count: number) => number {
  if (seed === undefined) return () => 0;
  let state = seed | 0;
  return (count) => {
    // A counter with a mixing function, so that consecutive seeds give unrelated schedules.
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % count;
  };
}
