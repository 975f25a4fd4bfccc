// Device memory for a GPU without memory pools, such as a vGPU. `cuMemFree` blocks until every kernel has ended, so a
// freed block goes to a free list, and returns to the driver only while the device is idle.
import { OutOfMemoryError, type Address, type BackendEvent } from '../abi/backend.js';
import { alignUp } from '../abi/scalars.js';
import { MAX_UNUSED_SHARE, type Allocator } from './allocator.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';
import type { EventPool } from './events.js';

const MIN_BLOCK_BYTES = 256;
/** Sizes are rounded up to this many steps between powers of two, so that similar sizes share blocks. */
const SIZE_CLASSES_PER_DOUBLING = 16;
/** How long an allocation that found no memory waits for the fills and copies that keep the device busy. */
const IDLE_TIMEOUT_MS = 50;

interface FreeBlock {
  readonly address: Address;
  readonly stream: Handle;
  /** Completes with the last work that used the block. */
  readonly lastUse: BackendEvent;
}

function roundUpToSizeClass(bytes: number): number {
  const step = 2 ** Math.floor(Math.log2(bytes)) / SIZE_CLASSES_PER_DOUBLING;
  return alignUp(bytes, Math.max(step, MIN_BLOCK_BYTES));
}

export class CachingAllocator implements Allocator {
  readonly #context: Context;
  readonly #events: EventPool;
  readonly #maxUnusedBytes: number;
  readonly #sizes = new Map<Address, number>();
  /** By size, the oldest first. */
  readonly #freeLists = new Map<number, FreeBlock[]>();
  #unusedBytes = 0;

  constructor(context: Context, events: EventPool, deviceBytes: number) {
    this.#context = context;
    this.#events = events;
    this.#maxUnusedBytes = deviceBytes * MAX_UNUSED_SHARE;
  }

  allocateMemory(bytes: number, stream: Handle): Address {
    const size = roundUpToSizeClass(bytes);
    const address = this.#reuseBlock(size, stream) ?? this.#allocateBlock(size);
    this.#sizes.set(address, size);
    return address;
  }

  freeMemory(address: Address, stream: Handle): void {
    const size = this.#sizes.get(address)!;
    this.#sizes.delete(address);
    const lastUse = this.#events.recordEvent(stream, false);
    this.#freeLists.getOrInsert(size, []).push({ address, stream, lastUse });
    const wasWithinLimit = this.#unusedBytes <= this.#maxUnusedBytes;
    this.#unusedBytes += size;
    if (wasWithinLimit && this.#unusedBytes > this.#maxUnusedBytes)
      this.#context.releaseWhenIdle(() => this.#releaseFreeBlocks());
  }

  #reuseBlock(size: number, stream: Handle): Address | undefined {
    const blocks = this.#freeLists.get(size) ?? [];
    const block =
      blocks.at(-1)?.stream === stream ? blocks.pop() : blocks[0]?.lastUse.isComplete() && blocks.shift();
    if (!block) return undefined;
    block.lastUse.dispose();
    this.#unusedBytes -= size;
    return block.address;
  }

  #allocateBlock(size: number): Address {
    // The work that follows may keep the device busy for long, so this could be the last chance.
    if (this.#unusedBytes > this.#maxUnusedBytes && this.#context.isIdle) this.#releaseFreeBlocks();
    try {
      return this.#context.driver.callForResult('cuMemAlloc_v2', size);
    } catch (error) {
      const canRetry = error instanceof OutOfMemoryError && this.#unusedBytes > 0;
      if (!canRetry || !this.#context.spinUntilIdle(IDLE_TIMEOUT_MS)) throw error;
      this.#releaseFreeBlocks();
      return this.#allocateBlock(size);
    }
  }

  #releaseFreeBlocks(): void {
    const { driver } = this.#context;
    for (const { address, lastUse } of [...this.#freeLists.values()].flat()) {
      driver.callToRelease('cuMemFree_v2', address);
      lastUse.dispose();
    }
    this.#freeLists.clear();
    this.#unusedBytes = 0;
  }
}
