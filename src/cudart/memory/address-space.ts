// The program's allocations. Each starts at a multiple of 2^32, and has the same address in the simulator and the host.
import { getSystemErrorName } from 'node:util';
import { crc32 } from 'node:zlib';
import type { Simulator } from '../../internal.js';
import { CudaError } from '../errors.js';
import type { CallSite } from '../host/call-site.js';
import type { HostThread } from '../host/host-thread.js';
import { SharedMemory } from '../host/shared-memory.js';
import { Allocation, type AllocationKind } from './allocation.js';

const SEGMENT_SPAN = 2 ** 32;
type SegmentRanges = readonly (readonly [start: number, end: number])[];

/** The high words of the addresses at which Linux puts executables, heaps, libraries and stacks. */
const HOST_SEGMENTS: SegmentRanges = [
  [0x5500, 0x6600],
  [0x7000, 0x8000],
  [0xaaaa, 0xbc00],
  [0xe000, 0x1_0000],
];
/** The host can map only low addresses, so these are kept for shared memory. */
const SHARED_SEGMENTS: SegmentRanges = [
  [0x1000, 0x5500],
  [0x6600, 0x7000],
];
/** A freed allocation keeps its address until this many others have been freed, so that its use can be reported. */
const QUARANTINE_LENGTH = 1024;
const EMPTY_BUFFER = new ArrayBuffer(0);

export interface Pointer {
  readonly allocation: Allocation;
  readonly offset: number;
}

function isInSegments(ranges: SegmentRanges, address: number): boolean {
  return ranges.some(([start, end]) => start * SEGMENT_SPAN <= address && address < end * SEGMENT_SPAN);
}

export class AddressSpace {
  readonly liveAllocations = new Set<Allocation>();
  readonly registeredAllocations = new Set<Allocation>();
  readonly #simulator: Simulator;
  readonly #allocationsByAddress = new Map<number, Allocation>();
  readonly #sharedAllocations = new Set<Allocation>();
  readonly #quarantine = new Set<Allocation>();
  /** The unused addresses in `SHARED_SEGMENTS` that the simulator has given out. */
  readonly #sharedAddresses: number[] = [];
  #usedBytes = 0;
  #sharedChecksum = 0;

  constructor(simulator: Simulator) {
    this.#simulator = simulator;
  }

  get freeBytes(): number {
    return this.#simulator.limits.memoryBytes - this.#usedBytes;
  }

  get hasSharedMemory(): boolean {
    return this.#sharedAllocations.size > 0;
  }

  /** Returns the allocation, live or freed, that `address` is in or beyond. It is undefined for pageable memory. */
  findPointer(address: number): Pointer | undefined {
    const offset = address % SEGMENT_SPAN;
    const allocation = this.#allocationsByAddress.get(address - offset);
    return allocation ? { allocation, offset } : this.findRegisteredPointer(address);
  }

  findRegisteredPointer(address: number): Pointer | undefined {
    const allocation = this.registeredAllocations
      .values()
      .find(({ hostAddress, data }) => hostAddress! <= address && address < hostAddress! + data.length);
    return allocation && { allocation, offset: address - allocation.hostAddress! };
  }

  /** Returns the allocation that starts at `address`. Throws unless it is of one of `kinds`, and live or a graph's. */
  getFreeableAllocation(address: number, kinds: readonly AllocationKind[]): Allocation {
    const { allocation, offset } = this.findPointer(address) ?? {};
    if (!allocation)
      throw new CudaError(
        'cudaErrorInvalidValue',
        'The pointer is not from a CUDA allocator.',
        'invalid-pointer',
      );
    if (allocation.kind !== 'graph') allocation.assertNotFreed();
    if (offset === 0 && kinds.includes(allocation.kind) && typeof allocation.origin === 'object')
      return allocation;
    const problem =
      offset === 0
        ? `${allocation.name} is from another allocator`
        : `The pointer is to byte ${offset} of ${allocation.name}, not to its start`;
    throw new CudaError('cudaErrorInvalidValue', `${problem}.`, 'invalid-pointer', allocation);
  }

  /** Allocates `bytes` bytes that only the simulator can access. */
  allocatePrivate(kind: AllocationKind, bytes: number, site: CallSite): Allocation {
    this.#assertCapacity(bytes);
    const allocation = this.#mapAllocation(kind, new ArrayBuffer(bytes), site);
    if (kind !== 'registered') allocation.resetContents();
    return allocation;
  }

  /** Allocates `bytes` bytes that the process of `thread` can access too. */
  async allocateShared(
    kind: AllocationKind,
    bytes: number,
    site: CallSite,
    thread: HostThread,
  ): Promise<Allocation> {
    this.#assertCapacity(bytes);
    using memory = new SharedMemory(bytes);
    const allocation = this.#mapAllocation(kind, memory.buffer, site);
    await this.#mapIntoHost(allocation, memory, thread);
    return allocation;
  }

  /** Adds a module's variable, which the simulator has already mapped at `address`. */
  addVariable(name: string, address: number, data: Buffer): Allocation {
    return this.#addAllocation(new Allocation('variable', address, data, name));
  }

  /** Moves a `__managed__` variable to memory that the process of `thread` can access too. */
  async shareVariable({ name, address, data }: Allocation, thread: HostThread): Promise<void> {
    using memory = new SharedMemory(data.length);
    this.#removeAllocation(this.#allocationsByAddress.get(address)!);
    const allocation = this.#addAllocation(
      new Allocation('managed', address, Buffer.from(memory.buffer), name),
    );
    allocation.data.set(data);
    this.#simulator.mapBuffer(memory.buffer, address);
    await this.#mapIntoHost(allocation, memory, thread);
  }

  /** Makes every access to `allocation` an error, as `site` has freed it. `restoreAllocation` reverses that. */
  revokeAllocation(allocation: Allocation, site: CallSite): void {
    allocation.freeSite = site;
    this.#removeAllocation(allocation);
    this.#simulator.mapBuffer(EMPTY_BUFFER, allocation.address);
  }

  restoreAllocation(allocation: Allocation): void {
    allocation.freeSite = undefined;
    allocation.resetContents();
    if (!this.liveAllocations.has(allocation)) this.#addAllocation(allocation);
    this.#simulator.mapBuffer(allocation.data.buffer, allocation.address);
  }

  freeAllocation(allocation: Allocation, site: CallSite, thread: HostThread): void {
    this.revokeAllocation(allocation, site);
    this.registeredAllocations.delete(allocation);
    if (this.#sharedAllocations.delete(allocation))
      thread.unmapMemory(allocation.address, allocation.data.length);
    allocation.data = Buffer.from(EMPTY_BUFFER);
    allocation.initializedBytes = undefined;
    if (this.#quarantine.add(allocation).size <= QUARANTINE_LENGTH) return;
    const [oldest] = this.#quarantine;
    this.#quarantine.delete(oldest);
    this.#allocationsByAddress.delete(oldest.address);
    if (isInSegments(SHARED_SEGMENTS, oldest.address)) this.#sharedAddresses.push(oldest.address);
    else this.#simulator.unmapBuffer(oldest.address);
  }

  /** Called for work whose writes are unknown, so that none of them is later reported as missing. */
  markAllInitialized(): void {
    for (const allocation of this.liveAllocations) {
      // A running launch may hold the array.
      allocation.initializedBytes?.fill(1);
      allocation.markInitialized();
    }
  }

  /** Tells the simulator if shared memory has changed since the last call, as it cannot observe the host's stores. */
  detectHostWrites(): void {
    const checksum = this.#sharedAllocations.values().reduce((value, { data }) => crc32(data, value), 0);
    if (checksum !== this.#sharedChecksum) this.#simulator.notifyHostWrite();
    this.#sharedChecksum = checksum;
  }

  #assertCapacity(bytes: number): void {
    if (bytes > this.freeBytes)
      throw new CudaError(
        'cudaErrorMemoryAllocation',
        `It needs ${bytes} bytes, and the simulator has ${this.freeBytes} free.`,
      );
  }

  #takeAddress(isShared: boolean): number {
    for (;;) {
      if (isShared && this.#sharedAddresses.length > 0) return this.#sharedAddresses.pop()!;
      const address = this.#simulator.mapBuffer(EMPTY_BUFFER);
      if (isInSegments(SHARED_SEGMENTS, address)) this.#sharedAddresses.push(address);
      else if (!isInSegments(HOST_SEGMENTS, address)) return address;
    }
  }

  #mapAllocation(kind: AllocationKind, buffer: ArrayBuffer, site: CallSite): Allocation {
    const address = this.#simulator.mapBuffer(
      buffer,
      this.#takeAddress(kind === 'managed' || kind === 'pinned'),
    );
    return this.#addAllocation(new Allocation(kind, address, Buffer.from(buffer), site));
  }

  #addAllocation(allocation: Allocation): Allocation {
    this.#allocationsByAddress.set(allocation.address, allocation);
    this.liveAllocations.add(allocation);
    this.#usedBytes += allocation.data.length;
    return allocation;
  }

  #removeAllocation(allocation: Allocation): void {
    if (this.liveAllocations.delete(allocation)) this.#usedBytes -= allocation.data.length;
  }

  async #mapIntoHost(
    allocation: Allocation,
    { descriptor }: SharedMemory,
    thread: HostThread,
  ): Promise<void> {
    const { address, data } = allocation;
    const errorNumber = await thread.mapFile(address, data.length, descriptor);
    if (errorNumber === 0) return void this.#sharedAllocations.add(allocation);
    this.#removeAllocation(allocation);
    throw new CudaError(
      'cudaErrorMemoryAllocation',
      `The program cannot map memory at 0x${address.toString(16)}: ${getSystemErrorName(-errorNumber)}.`,
    );
  }
}
