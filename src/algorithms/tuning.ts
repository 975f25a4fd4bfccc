// The block sizes and tile sizes of the algorithms. Most are the fastest of a few that were timed on an H200.

/** `bytesPerThread` is a power of two from 16 up: how much of the input a thread loads at once. */
export const TUNING = {
  /** `maxBlocks` is at most `threads`, so that the last block can read one total in each thread. */
  reduce: {
    short: { threads: 256, itemCount: 4 },
    long: { threads: 512, bytesPerThread: 64 },
    maxBlocks: 256,
  },
  /** Lanes with an odd count of consecutive items have no bank conflicts. */
  scan: { short: { threads: 256, itemCount: 5 }, long: { threads: 256, itemCount: 33 } },
  /** `itemCount` is at most 32. */
  select: { short: { threads: 256, itemCount: 8 }, long: { threads: 256, itemCount: 32 } },
  /** `itemCount` is odd, and below 32. */
  reduceByKey: { short: { threads: 256, itemCount: 5 }, long: { threads: 256, itemCount: 21 } },
  /** Also for the digit counts of the radix sort. */
  histogram: { threads: 512, bytesPerThread: 32, blocksPerMultiprocessor: 4, minBytesPerBlock: 16384 },
  topK: { threads: 512, bytesPerThread: 64 },
  mergeSort: {
    short: { threads: 512, itemsPerThread: 2, fanIn: 12 },
    long: { threads: 1024, itemsPerThread: 2, fanIn: 8 },
    /** From here on, one block of the short shape on each multiprocessor no longer gives each element a thread. */
    minLongLength: 65_536,
    /** The most that two rounds of merges sort. */
    maxLength: 131_072,
  },
  onesweep: {
    lookBackWindow: 4,
    /**
     * By the bytes of registers that a key and its value take. `threads` is at least 256, one for each digit. Larger
     * tiles write longer runs of each digit. A device with too little shared memory gets fewer items.
     */
    tiles: {
      '4': { threads: 512, itemCount: 16 },
      '8': { threads: 512, itemCount: 12 },
      '4,4': { threads: 384, itemCount: 20 },
      '4,8': { threads: 384, itemCount: 10 },
      '8,4': { threads: 384, itemCount: 10 },
      '8,8': { threads: 384, itemCount: 13 },
    },
  },
};

/** Below this length, latency matters more than bandwidth, and fewer items per thread are faster. */
const MIN_LONG_LENGTH = 500_000;

/** Returns the one of `shapes` that suits an input of `length` elements. */
export function selectTileShape<Shape>(
  shapes: { short: Shape; long: Shape; minLongLength?: number },
  length: number,
): Shape {
  return length < (shapes.minLongLength ?? MIN_LONG_LENGTH) ? shapes.short : shapes.long;
}

/** More items than this add compile time and registers. */
const MAX_ITEMS_PER_THREAD = 16;

/** Returns how many elements of `elementBytes` a thread processes at once, if that may be up to `bytesPerThread`. */
export function countItemsPerThread(bytesPerThread: number, elementBytes: number): number {
  return Math.min(MAX_ITEMS_PER_THREAD, bytesPerThread / elementBytes);
}

export interface TileShape {
  readonly threads: number;
  /** For elements of up to 4 bytes. */
  readonly itemCount: number;
}

/** Returns the items per thread of `shape` for elements of `elementBytes`. */
export function scaleItemCount({ itemCount }: TileShape, elementBytes: number): number {
  return elementBytes > 4 ? (itemCount >> 1) | 1 : itemCount;
}
