// The heap of `malloc` and `free` in device code. Each allocation is a segment, so that overruns and dangling pointers fault.
import type { Address } from '../../abi/backend.js';
import { alignUp } from '../../abi/scalars.js';
import { MAX_ACCESS_BYTES } from './hardware.js';
import { UNINITIALIZED_BYTE, type Memory } from './memory.js';

/** CUDA's default for `cudaLimitMallocHeapSize`. */
const DEFAULT_CAPACITY_BYTES = 8 * 2 ** 20;
/** Bounds the freed allocations that stay mapped, so that the address space lasts through a long launch. */
const MAX_FREED_COUNT = 2 ** 19;

function getChargedBytes(bytes: number): number {
  return alignUp(Math.max(bytes, 1), MAX_ACCESS_BYTES);
}

export class DeviceHeap {
  capacityBytes = DEFAULT_CAPACITY_BYTES;
  readonly #memory: Memory;
  readonly #sizes = new Map<Address, number>();
  #usedBytes = 0;
  /** They stay mapped with no bytes while a launch runs, since its shadow memory must not see an address reused. */
  readonly #freedAddresses: Address[] = [];

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  /** Returns the address of `bytes` new bytes, or 0 if the heap cannot hold them. */
  allocateBytes(bytes: number): Address {
    if (bytes > this.capacityBytes || this.#usedBytes + getChargedBytes(bytes) > this.capacityBytes) return 0;
    if (this.#freedAddresses.length >= MAX_FREED_COUNT) return 0;
    const address = this.#memory.mapBuffer(new Uint8Array(bytes).fill(UNINITIALIZED_BYTE).buffer);
    this.#sizes.set(address, bytes);
    this.#usedBytes += getChargedBytes(bytes);
    return address;
  }

  /** Returns false, with nothing done, unless `address` is that of a live allocation. */
  freeAllocation(address: Address): boolean {
    const bytes = this.#sizes.get(address);
    if (bytes === undefined) return false;
    this.#sizes.delete(address);
    this.#usedBytes -= getChargedBytes(bytes);
    this.#freedAddresses.push(this.#memory.mapBuffer(new ArrayBuffer(0), address));
    return true;
  }

  /** Returns the name that reports give the allocation at `address`, if it is on this heap. */
  findName(address: Address): string | undefined {
    if (this.#sizes.has(address)) return 'a heap allocation';
    return this.#freedAddresses.includes(address) ? 'a freed heap allocation' : undefined;
  }

  /** No launch may be running. */
  unmapFreedAllocations(): void {
    for (const address of this.#freedAddresses.splice(0)) this.#memory.unmapSegment(address);
  }
}
