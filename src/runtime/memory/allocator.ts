// Allocates a device's memory, and frees it on request or once the garbage collector has found its owner unreachable.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { OutOfMemoryError, type Address, type Backend } from '../../abi/backend.js';
import { alignUp } from '../../abi/scalars.js';
import { Allocation, Overwrite } from '../scheduling/operation.js';
import type { Scheduler } from '../scheduling/scheduler.js';
import type { StreamState } from '../scheduling/stream-state.js';

/** An atomic on a byte accesses the whole word around it, which must exist. */
const SIZE_ALIGNMENT = 4;
/** The share of the free memory that new arrays may take before the collector is run. */
const GARBAGE_SHARE = 1 / 4;
/** The share of the device that optional allocations may hold. */
const MAX_OPTIONAL_SHARE = 1 / 16;
/** Empty arrays get distinct addresses below this, which no device maps, so that `===` tells them apart. */
const EMPTY_ADDRESS_LIMIT = 2 ** 32;
const EMPTY_ADDRESS_STEP = 8;

let lastEmptyAddress = 0;

function collectGarbage(): void {
  const wasExposed = globalThis.gc !== undefined;
  setFlagsFromString('--expose-gc');
  // A WeakRef keeps its target alive until a microtask checkpoint, which this mode performs after the evaluation.
  const runCollector = runInNewContext('gc', {}, { microtaskMode: 'afterEvaluate' }) as () => void;
  if (!wasExposed) setFlagsFromString('--no-expose-gc');
  runCollector();
}

function formatBytes(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes} bytes` : `${Math.round(bytes / 2 ** 20)} MiB`;
}

export class Allocator {
  readonly #backend: Backend;
  readonly #scheduler: Scheduler;
  readonly #owners = new Map<Allocation, WeakRef<object>>();
  readonly #finalizer = new FinalizationRegistry<Allocation>((allocation) => this.freeAllocation(allocation));
  #ownedBytes = 0;
  #optionalBytes = 0;
  /** Garbage must not fill the device, which the driver and other processes also need. */
  #collectionThreshold: number;

  constructor(backend: Backend, scheduler: Scheduler) {
    this.#backend = backend;
    this.#scheduler = scheduler;
    this.#collectionThreshold = backend.limits.memoryBytes * GARBAGE_SHARE;
  }

  /** Allocates `bytes` for work on `stream`. `describeUse` names them in an `OutOfMemoryError`. */
  allocateMemory(stream: StreamState, bytes: number, describeUse: () => string): Allocation {
    if (bytes === 0) {
      lastEmptyAddress = (lastEmptyAddress + EMPTY_ADDRESS_STEP) % EMPTY_ADDRESS_LIMIT;
      return new Allocation(lastEmptyAddress, 0);
    }
    if (this.#ownedBytes > this.#collectionThreshold) this.#freeUnreachableArrays();
    let address = this.#tryAllocateMemory(stream, bytes);
    if (address === undefined) {
      this.#freeUnreachableArrays();
      address = this.#tryAllocateMemory(stream, bytes);
    }
    if (address !== undefined) return new Allocation(address, bytes);
    const { name, limits } = this.#backend;
    throw new OutOfMemoryError(
      `Out of device memory: ${describeUse()} needs ${formatBytes(bytes)}. ${name} has ${formatBytes(limits.memoryBytes)}, ` +
        `of which this thread's device arrays hold ${formatBytes(this.#ownedBytes)}. Dispose of arrays that are no longer needed.`,
    );
  }

  /** Allocates `bytes` that the caller can do without. Returns undefined rather than take memory that arrays may need. */
  tryAllocateOptionalMemory(stream: StreamState, bytes: number): Allocation | undefined {
    if (this.#optionalBytes + bytes > this.#backend.limits.memoryBytes * MAX_OPTIONAL_SHARE) return undefined;
    const address = this.#tryAllocateMemory(stream, bytes);
    if (address === undefined) return undefined;
    this.#optionalBytes += bytes;
    return new Allocation(address, bytes);
  }

  /** Frees the result of `tryAllocateOptionalMemory` after the work queued on `stream`, which is all that used it. */
  freeOptionalMemory(stream: StreamState, { address, bytes }: Allocation): void {
    this.#optionalBytes -= bytes;
    this.#scheduler.releaseResources(() => stream.commands.freeMemory(address));
  }

  #tryAllocateMemory(stream: StreamState, bytes: number): Address | undefined {
    try {
      return stream.commands.allocateMemory(alignUp(bytes, SIZE_ALIGNMENT));
    } catch (error) {
      if (error instanceof OutOfMemoryError) return undefined;
      throw error;
    }
  }

  /** Whether `address` lies in the memory of a live device array. */
  ownsAddress(address: Address): boolean {
    return this.#owners.keys().some((each) => each.address <= address && address < each.address + each.bytes);
  }

  freeWhenCollected(owner: object, allocation: Allocation): void {
    this.#ownedBytes += allocation.bytes;
    this.#owners.set(allocation, new WeakRef(owner));
    this.#finalizer.register(owner, allocation, allocation);
  }

  /** Work that is already queued keeps the memory until it completes. */
  freeAllocation(allocation: Allocation): void {
    if (allocation.isFreed) return;
    allocation.isFreed = true;
    if (this.#owners.delete(allocation)) this.#ownedBytes -= allocation.bytes;
    this.#finalizer.unregister(allocation);
    if (allocation.bytes === 0) return;
    this.#scheduler.releaseResources(() => {
      const stream = this.#scheduler.selectStream(allocation.wholeRegion);
      stream.orderAfterHazards(new Overwrite(allocation.wholeRegion));
      stream.commands.freeMemory(allocation.address);
    });
  }

  /** V8 cannot see device memory, so it has no reason to collect the small objects that hold it. */
  #freeUnreachableArrays(): void {
    this.#scheduler.retireCompletedOperations();
    collectGarbage();
    for (const [allocation, owner] of this.#owners) if (!owner.deref()) this.freeAllocation(allocation);
    const freeBytes = this.#backend.limits.memoryBytes - this.#ownedBytes;
    this.#collectionThreshold = this.#ownedBytes + freeBytes * GARBAGE_SHARE;
  }
}
