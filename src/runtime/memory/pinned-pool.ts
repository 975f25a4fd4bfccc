// Pinned host memory: the staging chunks through which pageable memory is copied, and users' own pinned arrays.
import { markAsUntransferable } from 'node:worker_threads';
import type { Address, Backend, PinnedMemory } from '../../abi/backend.js';
import type { Scheduler } from '../scheduling/scheduler.js';

const MIN_CHUNK_BYTES = 256;
export const MAX_CHUNK_BYTES = 2 * 1024 * 1024;
/** The limit on the chunks that wait behind queued work, and separately on those in the free lists. */
const MAX_STAGING_BYTES = 64 * 1024 * 1024;

export class PinnedPool {
  readonly #backend: Backend;
  readonly #scheduler: Scheduler;
  /** By size, which is a power of two. */
  readonly #freeLists = new Map<number, PinnedMemory[]>();
  #freeBytes = 0;
  #acquiredBytes = 0;
  readonly #userAddresses = new WeakMap<ArrayBufferLike, Address>();

  constructor(backend: Backend, scheduler: Scheduler) {
    this.#backend = backend;
    this.#scheduler = scheduler;
  }

  allocateUserBuffer(bytes: number): ArrayBuffer {
    const { buffer, address } = this.#backend.allocatePinnedMemory(bytes);
    // The memory is freed with this object, so no other may take it over.
    markAsUntransferable(buffer);
    this.#userAddresses.set(buffer, address);
    return buffer;
  }

  /** Returns the address of `view` if it lies in a user's pinned array. */
  findAddress({ buffer, byteOffset }: ArrayBufferView): Address | undefined {
    const start = this.#userAddresses.get(buffer);
    return start === undefined ? undefined : start + byteOffset;
  }

  /** Whether a chunk may be acquired for a copy that could wait behind a kernel. */
  hasCapacity(): boolean {
    if (this.#acquiredBytes >= MAX_STAGING_BYTES) this.#scheduler.retireCompletedOperations();
    return this.#acquiredBytes < MAX_STAGING_BYTES;
  }

  /** Returns a chunk of at least `bytes`, which is at most `MAX_CHUNK_BYTES`. */
  acquireChunk(bytes: number): PinnedMemory {
    const size = Math.max(MIN_CHUNK_BYTES, 1 << (32 - Math.clz32(bytes - 1)));
    if (!this.#freeLists.get(size)?.length) this.#scheduler.retireCompletedOperations();
    let chunk = this.#freeLists.get(size)?.pop();
    if (chunk) this.#freeBytes -= size;
    chunk ??= this.#backend.allocatePinnedMemory(size);
    this.#acquiredBytes += size;
    return chunk;
  }

  /** Returns a chunk that starts with a copy of `bytes`. */
  stageBytes(bytes: Uint8Array): PinnedMemory {
    const chunk = this.acquireChunk(bytes.length);
    new Uint8Array(chunk.buffer).set(bytes);
    return chunk;
  }

  /** No queued copy may still use `chunk`. */
  releaseChunk(chunk: PinnedMemory): void {
    const size = chunk.buffer.byteLength;
    this.#acquiredBytes -= size;
    this.#freeBytes += size;
    // Other sizes are evicted first, or one large copy would leave no capacity for the sizes in current use.
    for (const [otherSize, chunks] of this.#freeLists)
      while (this.#freeBytes > MAX_STAGING_BYTES && otherSize !== size && chunks.pop())
        this.#freeBytes -= otherSize;
    if (this.#freeBytes > MAX_STAGING_BYTES) return void (this.#freeBytes -= size);
    this.#freeLists.getOrInsertComputed(size, () => []).push(chunk);
  }
}
