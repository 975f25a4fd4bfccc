// The entry point of the threads that runtime/memory/merge-threads.ts starts. The build bundles it separately.
import { workerData } from 'node:worker_threads';
import { spinUntil } from './abi/spin.js';
import { loadKoffi, wrapHostMemory } from './cuda/driver.js';
import { TileQueue, VIEW_WORDS, type MergeViews } from './runtime/memory/merge-tiles.js';

/** Longer than the gap between two chunks of one download, since waking a thread takes as long as a tile. */
const SPIN_TIMEOUT_MS = 0.2;
const MAX_BUFFER_COUNT = 64;

const queue = new TileQueue(workerData as SharedArrayBuffer);

/** By address. A download reuses a few buffers, and wrapping them for each tile would cause garbage collections. */
const buffers = new Map<number, ArrayBuffer>();

function viewSharedBytes(index: number): Uint8Array {
  const [address, bufferBytes, offset, length] = queue.description.subarray(VIEW_WORDS * index);
  if (buffers.get(address)?.byteLength !== bufferBytes)
    buffers.set(address, wrapHostMemory(address, bufferBytes));
  return new Uint8Array(buffers.get(address)!, offset, length);
}

function viewCurrentMerge(): MergeViews {
  return [viewSharedBytes(0), viewSharedBytes(1), viewSharedBytes(2)];
}

// Node releases the views of native memory from the event loop, so the thread returns to it before it sleeps.
function processQueue(): void {
  queue.waitForTiles();
  while (spinUntil(() => queue.hasUnclaimedTiles, SPIN_TIMEOUT_MS)) queue.mergeTiles(viewCurrentMerge);
  if (buffers.size > MAX_BUFFER_COUNT) buffers.clear();
  setImmediate(processQueue);
}

// Now, and not while the calling thread waits for a tile.
loadKoffi();
processQueue();
