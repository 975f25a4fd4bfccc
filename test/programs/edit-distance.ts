import { grid, kernel } from 'warpstep';

/**
 * Returns a kernel that finds the read closest to `query`, among reads of length `readLength`. Case is
 * ignored.
 */
export function createClosestReadSearch(query: string, readLength: number) {
  const toUpperCase = (code: number) => (code >= 'a'.charCodeAt(0) ? code - 32 : code);
  function computeEditDistance(read: Uint8Array): number {
    let previous = Int32Array.from({ length: query.length + 1 }, (_, j) => j);
    let current = new Int32Array(query.length + 1);
    for (const [i, code] of read.entries()) {
      current[0] = i + 1;
      for (let j = 1; j <= query.length; j++) {
        const cost = toUpperCase(code) === query.charCodeAt(j - 1) ? 0 : 1;
        current[j] = Math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost);
      }
      [previous, current] = [current, previous];
    }
    return previous.at(-1)!;
  }
  const search = kernel((reads: Uint8Array) => {
    let best = { value: Infinity, index: -1 };
    for (const index of grid.range(Math.floor(reads.length / readLength))) {
      const value = computeEditDistance(reads.subarray(index * readLength, (index + 1) * readLength));
      if (value < best.value) best = { value, index };
    }
    return grid.argMin(best.value, best.index);
  });
  return { search, distanceTo: computeEditDistance };
}
