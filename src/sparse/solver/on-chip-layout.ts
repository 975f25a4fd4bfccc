// The versions of the on-chip kernel, and the choice among them.

export const WARP_SIZE = 32;
export const MAX_SUM_COUNT = 5;
const SUM_THREAD_COUNT = MAX_SUM_COUNT * WARP_SIZE;
/** Smaller blocks would only add words to the exchange of sums. */
const MIN_ROWS_PER_BLOCK = 128;

/** The compile-time parameters of one version. */
export interface OnChipLayout {
  /** Each of the block's last warps adds one sum over all blocks. */
  readonly threadsPerBlock: number;
  /** The number of threads that can have rows. They are the first of the block. */
  readonly rowThreadCount: number;
  readonly rowsPerThread: number;
  /** The number of a row's entries whose columns are requested together. */
  readonly batchLength: number;
  /** Whether each row's first batch stays in registers. */
  readonly cachesBatch: boolean;
  /** The grid has at most this many blocks for each lane of a warp. */
  readonly blocksPerLane: number;
}

/** In order of capacity. A larger block has fewer registers per thread for its batches. */
const LAYOUTS: readonly OnChipLayout[] = [
  { rowThreadCount: 128, rowsPerThread: 1, batchLength: 10, cachesBatch: true, blocksPerLane: 1 },
  { rowThreadCount: 512, rowsPerThread: 1, batchLength: 5, cachesBatch: true, blocksPerLane: 5 },
  { rowThreadCount: 1024, rowsPerThread: 2, batchLength: 5, cachesBatch: false, blocksPerLane: 5 },
].map((layout) =>
  Object.freeze({ ...layout, threadsPerBlock: Math.min(layout.rowThreadCount + SUM_THREAD_COUNT, 1024) }),
);

export interface OnChipPlan {
  readonly layout: OnChipLayout;
  readonly blocks: number;
  readonly rowsPerBlock: number;
}

/** Returns the first layout that holds `rowCount` rows in at most one block for each of `multiprocessors`, if any does. */
export function planOnChipLaunch(rowCount: number, multiprocessors: number): OnChipPlan | undefined {
  for (const layout of LAYOUTS) {
    const maxBlocks = Math.min(layout.blocksPerLane * WARP_SIZE, multiprocessors);
    const rowsPerBlock = Math.max(
      Math.ceil(rowCount / maxBlocks / WARP_SIZE) * WARP_SIZE,
      MIN_ROWS_PER_BLOCK,
    );
    if (rowsPerBlock <= layout.rowThreadCount * layout.rowsPerThread)
      return { layout, blocks: Math.max(Math.ceil(rowCount / rowsPerBlock), 1), rowsPerBlock };
  }
  return undefined;
}
