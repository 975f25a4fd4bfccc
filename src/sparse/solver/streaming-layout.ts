// The versions of the streaming kernel, and the choice among them. The constants come from timings on an H100.
import type { DeviceLimits } from 'warpstep';

/** The compile-time parameters of one version. */
export interface StreamingLayout {
  /** A given block size limits the registers per thread. Otherwise they leave too few threads to hide a large system's latency. */
  readonly threadsPerBlock?: number;
  /** The number of a thread's rows whose elements of d and p stay in shared memory. */
  readonly sharedRowCount: number;
}

interface SystemSize {
  readonly rowCount: number;
  /** The bytes of all column indices and values. */
  readonly entryBytes: number;
  /** The bytes of one element of a vector. */
  readonly elementBytes: number;
}

/** The L1 cache must hold the current row of every thread. Longer rows therefore get fewer threads and no shared memory. */
const MAX_SHORT_ROW_BYTES = 128;
const SHARED_MEMORY_SHARE = 0.3;
/** The size of a reduced block, relative to the largest. It also leaves enough registers for f64. */
const REDUCED_BLOCK_SHARE = 0.75;

export function chooseStreamingLayout(
  { rowCount, entryBytes, elementBytes }: SystemSize,
  { multiprocessors, maxThreadsPerBlock, maxSharedBytes }: DeviceLimits,
): StreamingLayout {
  if (rowCount <= (multiprocessors * maxThreadsPerBlock) / 2) return { sharedRowCount: 0 };
  const hasShortRows = entryBytes <= MAX_SHORT_ROW_BYTES * rowCount;
  const isSingle = elementBytes === Float32Array.BYTES_PER_ELEMENT;
  const threadsPerBlock = maxThreadsPerBlock * (hasShortRows && isSingle ? 1 : REDUCED_BLOCK_SHARE);
  const sharedBytes = hasShortRows ? SHARED_MEMORY_SHARE * maxSharedBytes : 0;
  return { threadsPerBlock, sharedRowCount: Math.floor(sharedBytes / (2 * elementBytes * threadsPerBlock)) };
}
