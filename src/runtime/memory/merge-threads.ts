// Shares large merges with worker threads, since one core cannot read the three streams as fast as the device sends them.
// The calling thread takes tiles too and does not yield, so the program cannot write or free the memory meanwhile, and a
// merge completes even if no worker has started.
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { getHostAddress } from '../../cuda/index.js';
import { TILE_BYTES, TileQueue, type MergeViews } from './merge-tiles.js';

/** Waking the workers pays only for a download of several chunks, which has larger chunks than any other. */
const MIN_SHARED_TILE_COUNT = 17;
const MAX_SHARED_TILE_COUNT = 256;
/** The workers start once this much has been merged, so that a short program does not pay for them. */
const START_THRESHOLD_BYTES = 16 * 1024 * 1024;
const MAX_WORKER_COUNT = 3;

let mergedBytes = 0;
let queue: TileQueue | undefined;

function startWorkers(): TileQueue {
  const created = TileQueue.allocateQueue(MAX_SHARED_TILE_COUNT);
  // Node's permission model may forbid workers.
  if (process.permission?.has('worker') === false) return created;
  const options = { workerData: created.buffer, execArgv: [], env: {} };
  for (let i = Math.min(MAX_WORKER_COUNT, availableParallelism() - 1); i > 0; i--)
    new Worker(new URL('merge-worker.js', import.meta.url), options).on('error', () => {}).unref();
  return created;
}

/** Applies `tryMergeTile` to `views`, and returns its result for each tile. Returns undefined if threads would not pay. */
export function mergeTilesInParallel(views: MergeViews): Uint8Array | undefined {
  const { length } = views[0];
  const tileCount = Math.ceil(length / TILE_BYTES);
  if (tileCount < MIN_SHARED_TILE_COUNT || tileCount > MAX_SHARED_TILE_COUNT) return undefined;
  if ((mergedBytes += length) < START_THRESHOLD_BYTES) return undefined;
  queue ??= startWorkers();
  queue.description.set(
    views.flatMap((view) => [
      getHostAddress(view) - view.byteOffset,
      view.buffer.byteLength,
      view.byteOffset,
      length,
    ]),
  );
  queue.publishTiles(tileCount);
  try {
    queue.mergeTiles(() => views);
  } finally {
    while (queue.hasPendingTiles);
  }
  return queue.mergedFlags;
}
