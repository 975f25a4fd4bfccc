// Copies and fills, in up to three dimensions.
import type { Dim3 } from '../../abi/scalars.js';
import type { Context } from '../context.js';
import { CudaError } from '../errors.js';
import type { CallSite } from '../host/call-site.js';
import type { Allocation } from '../memory/allocation.js';
import type { Operation, Work } from './executor.js';
import type { AccessSet } from './stream-races.js';

/** Roughly an H100's latency and memory bandwidth. */
const [START_MS, BYTES_PER_MS] = [1e-3, 2e9];
/** A larger range of pageable memory comes from a negative or uninitialized size. */
const MAX_HOST_BYTES = 2 ** 40;

export interface PitchedAddress {
  readonly address: number;
  /** The distances in bytes between rows and between slices. */
  readonly pitch: number;
  readonly slicePitch: number;
}

/** The source or destination of a copy: `width` bytes at each of `rowOffsets`. */
export class Region {
  /** Undefined for pageable memory. */
  readonly allocation: Allocation | undefined;
  /** The offset of the first row in `allocation`. */
  readonly offset: number;
  readonly width: number;
  /** The distance from the first byte to the end of the last row. */
  readonly span: number;
  /** Set if the bytes are in the program's own memory. */
  readonly hostAddress: number | undefined;
  readonly #listRowOffsets: () => number[];
  #rowOffsets: readonly number[] | undefined;

  /** Throws unless `extent`, whose width is in bytes, fits at `address`. `role` names the region in errors. */
  constructor(
    { memory }: Context,
    role: string,
    { address, pitch, slicePitch }: PitchedAddress,
    extent: Dim3,
    isOnDevice: boolean,
  ) {
    const [width, height, depth] = extent;
    if (height > 1 && width > pitch)
      throw new CudaError(
        'cudaErrorInvalidPitchValue',
        `The ${role}'s pitch of ${pitch} is below the width of ${width} bytes.`,
        'copy-bounds',
      );
    const { allocation, offset = 0 } = memory.findPointer(address) ?? {};
    if (!allocation && (isOnDevice || address === 0)) {
      const problem = address === 0 ? 'is a null pointer' : 'is not in any device allocation';
      throw new CudaError('cudaErrorInvalidValue', `The ${role} ${problem}.`, 'invalid-pointer');
    }
    this.allocation = allocation;
    this.offset = offset;
    this.width = width;
    this.span = (depth - 1) * slicePitch + (height - 1) * pitch + width;
    this.hostAddress = allocation ? allocation.hostAddress && allocation.hostAddress + offset : address;
    // A graph's allocation is live only while the graph runs.
    if (allocation?.data.length === 0) allocation.assertNotFreed();
    if (allocation && offset + this.span > allocation.data.length) {
      const problem = `The ${role} is out of range: ${this.span} bytes from byte ${offset} of ${allocation.name}, which has ${allocation.data.length}.`;
      throw new CudaError('cudaErrorInvalidValue', problem, 'copy-bounds', allocation);
    }
    if (this.span > MAX_HOST_BYTES)
      throw new CudaError(
        'cudaErrorInvalidValue',
        `The ${role} cannot have ${this.span} bytes.`,
        'copy-bounds',
      );
    this.#listRowOffsets = () =>
      Array.from(
        { length: height * depth },
        (_, row) => Math.floor(row / height) * slicePitch + (row % height) * pitch,
      );
  }

  /** Relative to the first row. They are listed only once both regions of a copy are known to be valid. */
  get rowOffsets(): readonly number[] {
    return (this.#rowOffsets ??= this.#listRowOffsets());
  }

  get isHostMemory(): boolean {
    return this.allocation?.isHostMemory ?? true;
  }

  listAccesses(isWrite: boolean): AccessSet[] {
    const { allocation, offset, width } = this;
    const ranges = this.rowOffsets.map((row) => ({ start: offset + row, end: offset + row + width }));
    return allocation ? [{ allocation, isWrite, isAtomic: false, ranges }] : [];
  }

  /** Returns the view of `bytes`, which is as long as the allocation, that corresponds to row `index`. */
  viewRow<Bytes extends Uint8Array>(bytes: Bytes, index: number): Bytes {
    const start = this.offset + this.rowOffsets[index];
    return bytes.subarray(start, start + this.width) as Bytes;
  }

  /** Writes `data` to row `index`. `states` tells which of its bytes were initialized, if not all were. */
  writeRow({ host }: Context, index: number, data: Uint8Array, states?: Uint8Array): void {
    const { allocation, hostAddress } = this;
    if (hostAddress !== undefined)
      return host.serviceThread.writeBytes(hostAddress + this.rowOffsets[index], data);
    const start = this.offset + this.rowOffsets[index];
    allocation!.data.set(data, start);
    allocation!.currentCopy = undefined;
    if (states) allocation!.copyInitialization(start, states);
    else allocation!.markInitialized(start, this.width);
  }

  /** Makes the rows that were written visible to the host and to running kernels, and returns the simulated duration. */
  async completeWrite({ host, simulator }: Context): Promise<number> {
    if (this.hostAddress !== undefined) await host.flushWrites(this.hostAddress);
    simulator.notifyHostWrite();
    return START_MS + (this.width * this.rowOffsets.length) / BYTES_PER_MS;
  }
}

export class Copy implements Work {
  /** The bytes of a pageable source, if they were read when the copy was enqueued. */
  stagedSource: Buffer | undefined;
  readonly #context: Context;

  constructor(
    context: Context,
    readonly site: CallSite,
    readonly destination: Region,
    readonly source: Region,
  ) {
    this.#context = context;
  }

  async run(operation: Operation): Promise<number> {
    const context = this.#context;
    const { source, destination } = this;
    for (const region of [source, destination]) region.allocation?.assertNotFreed();
    context.races.recordAccesses(operation, [
      ...source.listAccesses(false),
      ...destination.listAccesses(true),
    ]);
    const states = source.allocation?.initializedBytes;
    if (states && destination.isHostMemory) this.#checkInitialization(states);
    const data =
      source.hostAddress === undefined
        ? source.allocation!.data.subarray(source.offset)
        : (this.stagedSource ??
          (await context.host.serviceThread.readBytes(source.hostAddress, source.span)));
    source.rowOffsets.forEach((row, index) =>
      destination.writeRow(
        context,
        index,
        data.subarray(row, row + source.width),
        states && source.viewRow(states, index),
      ),
    );
    return destination.completeWrite(context);
  }

  /** Programs often copy back a whole buffer that a kernel filled in part, so one written byte is enough. */
  #checkInitialization(states: Uint8Array): void {
    const { source, site } = this;
    if (source.rowOffsets.some((_, index) => source.viewRow(states, index).includes(1))) return;
    this.#context.reporter.reportProgramFinding({
      rule: 'uninitialized-copy',
      summary: `${site.functionName} reads ${source.span} bytes of ${source.allocation!.name}, and nothing has written any of them.`,
      site,
      allocation: source.allocation,
    });
  }
}

/** Returns the work that repeats `element` throughout `destination`. */
export function createFill(context: Context, site: CallSite, destination: Region, element: Uint8Array): Work {
  return {
    site,
    run(operation) {
      destination.allocation?.assertNotFreed();
      context.races.recordAccesses(operation, destination.listAccesses(true));
      const row = Buffer.alloc(destination.width, element);
      for (const index of destination.rowOffsets.keys()) destination.writeRow(context, index, row);
      return destination.completeWrite(context);
    },
  };
}
