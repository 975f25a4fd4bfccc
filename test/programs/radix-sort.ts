import { grid, kernel } from 'warpstep';

const BITS = 4;
const RADIX = 1 << BITS;

/**
 * Each thread counts the digits in one segment of `keys`, and a grid-wide exclusive scan gives their output
 * offsets.
 */
export const sortByRadix = kernel((keys: Uint32Array, buffer: Uint32Array) => {
  const segmentLength = Math.ceil(keys.length / grid.size);
  let [from, to] = [keys, buffer];
  for (let shift = 0; shift < 32; shift += BITS) {
    const getDigit = (key: number) => (key >>> shift) & (RADIX - 1);
    const getSegment = (thread: number) =>
      from.subarray(thread * segmentLength, (thread + 1) * segmentLength);
    const counts = new Uint32Array(RADIX);
    for (const thread of grid.range(grid.size)) for (const key of getSegment(thread)) counts[getDigit(key)]++;
    const offsets = new Array<number>(RADIX).fill(0);
    let base = 0;
    for (const [digit, count] of counts.entries()) {
      offsets[digit] = base + grid.prefixSum(count);
      base += grid.sum(count);
    }
    for (const key of getSegment(grid.rank)) to[offsets[getDigit(key)]++] = key;
    grid.sync();
    [from, to] = [to, from];
  }
});
