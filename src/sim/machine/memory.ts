// The address space. The high word of an address names a segment and the low word is an offset in it.
import { OutOfMemoryError, type Address } from '../../abi/backend.js';
import { MEMORY_BYTES } from './hardware.js';

export const SEGMENT_SPAN = 2 ** 32;
/** The high words of generic addresses into the block's shared memory and the thread's local memory. */
export const SHARED_WINDOW = 1;
export const LOCAL_WINDOW = 2;

/** The initial value of each byte, so that code that relies on zeroed memory fails on the simulator too. */
export const UNINITIALIZED_BYTE = 0xcd;
/** Filling more than this of a new allocation would stall the event loop. */
const MAX_FILLED_BYTES = 2 ** 22;
/** A freed segment's number is not reused until this many others have been freed, so that dangling pointers fault. */
const QUARANTINED_SEGMENTS = 4096;
const MAX_SEGMENTS = 2 ** 53 / SEGMENT_SPAN;

export class Segment {
  readonly view: DataView;

  constructor(
    buffer: ArrayBufferLike,
    start = 0,
    readonly bytes = buffer.byteLength,
  ) {
    this.view = new DataView(buffer, start, bytes);
  }
}

/** The empty segment that represents every unmapped high word. Any access to it is out of range. */
export const UNMAPPED = new Segment(new ArrayBuffer(0));

export class Memory {
  /** By high word. Generated code reads this table, and calls `findSegment` only for an `UNMAPPED` element. */
  readonly segments: Segment[] = [UNMAPPED, UNMAPPED, UNMAPPED];
  /** Set by any operation that may have changed a byte. */
  hasChanged = false;
  #changes = 0;
  readonly #allocationSizes = new Map<Address, number>();
  #allocatedBytes = 0;
  readonly #freedSegments: number[] = [];
  readonly #hostBuffers = new Map<number, WeakRef<ArrayBuffer>>();
  readonly #retainedWeakSegments: number[] = [];
  readonly #collector = new FinalizationRegistry<number>((id) => {
    // `mapBuffer` may have replaced the collected buffer, and its number may since have been reused.
    const reference = this.#hostBuffers.get(id);
    if (reference && !reference.deref()) this.unmapSegment(id * SEGMENT_SPAN);
  });

  /** Returns a number that changes whenever memory may have changed. */
  getVersion(): number {
    if (this.hasChanged) this.#changes++;
    this.hasChanged = false;
    return this.#changes;
  }

  allocateSegment(bytes: number): Address {
    const freeBytes = MEMORY_BYTES - this.#allocatedBytes;
    if (bytes > freeBytes) {
      throw new OutOfMemoryError(`Cannot allocate ${bytes} bytes: the simulator has ${freeBytes} free.`);
    }
    const buffer = createBuffer(bytes);
    new Uint8Array(buffer).fill(UNINITIALIZED_BYTE, 0, MAX_FILLED_BYTES);
    const address = this.mapBuffer(buffer);
    this.#allocationSizes.set(address, bytes);
    this.#allocatedBytes += bytes;
    return address;
  }

  /** Maps `buffer` as a new segment, or in place of the segment at `address`. It does not count against the budget. */
  mapBuffer(buffer: ArrayBufferLike, address: Address = this.#takeSegmentNumber() * SEGMENT_SPAN): Address {
    this.segments[address / SEGMENT_SPAN] = new Segment(buffer);
    this.#hostBuffers.delete(address / SEGMENT_SPAN);
    return address;
  }

  /** Returns the allocation at `address` to the memory budget. Queued work can still access it until `unmapSegment`. */
  releaseBudget(address: Address): void {
    const bytes = this.#allocationSizes.get(address);
    if (bytes === undefined) throw new RangeError(`0x${address.toString(16)} is not a live allocation.`);
    this.#allocationSizes.delete(address);
    this.#allocatedBytes -= bytes;
  }

  unmapSegment(address: Address): void {
    const id = address / SEGMENT_SPAN;
    this.segments[id] = UNMAPPED;
    this.#hostBuffers.delete(id);
    this.#freedSegments.push(id);
  }

  /** Allocates `bytes` zeroed bytes that stay mapped until their buffer is garbage-collected. */
  allocateWeakSegment(bytes: number): { buffer: ArrayBuffer; address: Address } {
    const buffer = createBuffer(bytes);
    const id = this.#takeSegmentNumber();
    this.#hostBuffers.set(id, new WeakRef(buffer));
    this.#collector.register(buffer, id);
    return { buffer, address: id * SEGMENT_SPAN };
  }

  /** Returns the segment with the high word `id`. A weakly held buffer stays in `segments` until `releaseWeakSegments`. */
  findSegment(id: number): Segment {
    const segment = this.segments[id] ?? UNMAPPED;
    const buffer = segment === UNMAPPED ? this.#hostBuffers.get(id)?.deref() : undefined;
    if (!buffer) return segment;
    this.#retainedWeakSegments.push(id);
    this.segments[id] = new Segment(buffer);
    return this.segments[id];
  }

  releaseWeakSegments(): void {
    for (const id of this.#retainedWeakSegments.splice(0))
      if (this.#hostBuffers.has(id)) this.segments[id] = UNMAPPED;
  }

  /** Returns a view of `bytes` bytes at `address`, for the host's copies. Throws if they are not in one allocation. */
  viewBytes(address: Address, bytes: number): Uint8Array {
    const id = Math.floor(address / SEGMENT_SPAN);
    const offset = address % SEGMENT_SPAN;
    const buffer = this.#hostBuffers.get(id)?.deref() ?? (this.segments[id] ?? UNMAPPED).view.buffer;
    if (offset + bytes > buffer.byteLength) {
      throw new RangeError(`The ${bytes} bytes at 0x${address.toString(16)} are not inside an allocation.`);
    }
    return new Uint8Array(buffer, offset, bytes);
  }

  #takeSegmentNumber(): number {
    const reused =
      this.#freedSegments.length > QUARANTINED_SEGMENTS ? this.#freedSegments.shift() : undefined;
    if (reused !== undefined) return reused;
    if (this.segments.length + 2 > MAX_SEGMENTS)
      throw new OutOfMemoryError('The simulator has too many allocations.');
    // Alternate numbers stay unused, so that an address just below one segment is not in another.
    return this.segments.push(UNMAPPED, UNMAPPED) - 1;
  }
}

function createBuffer(bytes: number): ArrayBuffer {
  const message = `Out of host memory: cannot allocate ${bytes} bytes of simulated device memory.`;
  if (bytes >= SEGMENT_SPAN) throw new OutOfMemoryError(message);
  try {
    return new ArrayBuffer(bytes);
  } catch (cause) {
    throw new OutOfMemoryError(message, { cause });
  }
}
