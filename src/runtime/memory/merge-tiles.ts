// The tiles of a merge, and the shared memory through which several threads divide them.
import { areBytesEqual } from './bytes.js';

/** Bytes are compared natively in tiles that stay in the processor's cache for the copy that follows. */
export const TILE_BYTES = 64 * 1024;

/** The host memory to update, the kernel's result, and what was uploaded. All have the same length. */
export type MergeViews = readonly [target: Uint8Array, result: Uint8Array, baseline: Uint8Array];

export function selectTile(views: MergeViews, tile: number): MergeViews {
  if (views[0].length <= TILE_BYTES) return views;
  return views.map((bytes) => bytes.subarray(tile * TILE_BYTES, (tile + 1) * TILE_BYTES)) as never;
}

/** Merges a tile as a whole, unless both the kernel and the program changed it. Returns whether it did. */
export function tryMergeTile([target, result, baseline]: MergeViews): boolean {
  if (areBytesEqual(result, baseline)) return true;
  if (!areBytesEqual(target, baseline)) return false;
  target.set(result);
  return true;
}

/** The words of `TileQueue.counters`. */
const [UNCLAIMED, PENDING] = [0, 1];
export const VIEW_WORDS = 4;
const HEADER_BYTES = 8 * (1 + 3 * VIEW_WORDS);

/** One merge at a time. Its description is valid from a thread's claim of a tile until it completes that tile. */
export class TileQueue {
  readonly #counters: Int32Array;
  /** For each view: its buffer's address and length, and its own offset and length. */
  readonly description: Float64Array;
  /** By tile, 1 if it has been merged. */
  readonly mergedFlags: Uint8Array;

  constructor(readonly buffer: SharedArrayBuffer) {
    this.#counters = new Int32Array(buffer, 0, 2);
    this.description = new Float64Array(buffer, 8, 3 * VIEW_WORDS);
    this.mergedFlags = new Uint8Array(buffer, HEADER_BYTES);
  }

  static allocateQueue(maxTileCount: number): TileQueue {
    return new TileQueue(new SharedArrayBuffer(HEADER_BYTES + maxTileCount));
  }

  get hasUnclaimedTiles(): boolean {
    return Atomics.load(this.#counters, UNCLAIMED) > 0;
  }

  get hasPendingTiles(): boolean {
    return Atomics.load(this.#counters, PENDING) > 0;
  }

  publishTiles(tileCount: number): void {
    Atomics.store(this.#counters, PENDING, tileCount);
    Atomics.store(this.#counters, UNCLAIMED, tileCount);
    Atomics.notify(this.#counters, UNCLAIMED);
  }

  waitForTiles(): void {
    Atomics.wait(this.#counters, UNCLAIMED, 0);
  }

  /** Claims and merges tiles of `getViews()` until none is unclaimed. */
  mergeTiles(getViews: () => MergeViews): void {
    for (let count: number; (count = Atomics.load(this.#counters, UNCLAIMED)) > 0;) {
      if (Atomics.compareExchange(this.#counters, UNCLAIMED, count, count - 1) !== count) continue;
      const tile = count - 1;
      this.mergedFlags[tile] = 0;
      try {
        this.mergedFlags[tile] = Number(tryMergeTile(selectTile(getViews(), tile)));
      } finally {
        Atomics.sub(this.#counters, PENDING, 1);
      }
    }
  }
}
