// Copies from a device to host memory. Pageable memory is filled from pinned staging chunks, a few at a time, or by
// the driver's own copy if the bytes are many and the device is idle.
import { setImmediate } from 'node:timers/promises';
import type { Address, PinnedMemory } from '../../abi/backend.js';
import { markErrorReported } from '../process/reported-errors.js';
import { waitForQueuedWork } from '../scheduling/deferred-event.js';
import { getRegionAddress, Operation, type ChunkedRead, type Region } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { assertStillAttached } from './bytes.js';
import type { DeviceState } from './device-state.js';
import { MAX_CHUNK_BYTES } from './pinned-pool.js';
import { MIN_DIRECT_BYTES } from './upload.js';

/** A download of fewer than this many chunks of the largest size uses half that size, so that more of it overlaps. */
const MIN_CHUNK_COUNT = 4;
/** While the host consumes one chunk, the device fills the others. */
const CHUNKS_IN_FLIGHT = 3;
/** About a millisecond of copying, after which the event loop gets a turn. */
const DIRECT_SLICE_BYTES = 16 * 1024 * 1024;

/** Receives the bytes from `offset` on, one view for each of the download's addresses. They are valid during the call. */
export type ChunkConsumer = (offset: number, views: Uint8Array[]) => void;

/** Reads a region, and optionally a second range of the same length, as they are at one point of a stream. */
export class Download extends Operation {
  readonly #device: DeviceState;
  readonly #addresses: Address[];
  readonly #bytes: number;
  /** A small download is queued at once, so that one wait covers it and the work before it. */
  #prefetched: PinnedMemory[] | undefined;
  #isDisposed = false;

  constructor(device: DeviceState, stream: StreamState, region: Region, secondAddress?: Address) {
    super([region], [false]);
    this.#device = device;
    this.#addresses = [getRegionAddress(region)];
    if (secondAddress !== undefined) this.#addresses.push(secondAddress);
    this.#bytes = region.end - region.start;
    if (this.#bytes < MIN_DIRECT_BYTES && device.pinnedPool.hasCapacity())
      this.#prefetched = this.#acquireChunks(this.#bytes);
    stream.beginOperation(this);
    this.#prefetched?.forEach((chunk, index) =>
      stream.commands.copyMemory(chunk.address, this.#addresses[index], this.#bytes),
    );
  }

  /** If not, the memory must stay unchanged until `consumeChunks` has resolved. */
  get isPrefetched(): boolean {
    return this.#prefetched !== undefined;
  }

  /** Passes the bytes from `start` on to `consume`. Call it once the download has retired without an error. */
  consumeChunks(consume: ChunkConsumer, start = 0): Promise<void> | void {
    if (!this.#prefetched) return this.#streamChunks(consume, start);
    consume(0, viewChunks(this.#prefetched, this.#bytes));
  }

  override retireOperation(): undefined {
    super.retireOperation();
    if (this.#isDisposed) this.dispose();
  }

  dispose(): void {
    this.#isDisposed = true;
    if (!this.isRetired) return;
    this.#releaseChunks(this.#prefetched ?? []);
    this.#prefetched = undefined;
  }

  /** Uses the utility stream, since later work on the download's own stream may be waiting for this to end. */
  async #streamChunks(consume: ChunkConsumer, start: number): Promise<void> {
    const { utilityStream } = this.#device;
    const chunkBytes = MAX_CHUNK_BYTES / (this.#bytes < MIN_CHUNK_COUNT * MAX_CHUNK_BYTES ? 2 : 1);
    const inFlight: { offset: number; length: number; chunks: PinnedMemory[]; arrival: Promise<void> }[] = [];
    try {
      for (let offset = start; offset < this.#bytes || inFlight.length > 0;) {
        for (; offset < this.#bytes && inFlight.length < CHUNKS_IN_FLIGHT; offset += chunkBytes) {
          const length = Math.min(chunkBytes, this.#bytes - offset);
          const chunks = this.#acquireChunks(length);
          chunks.forEach((chunk, index) =>
            utilityStream.copyMemory(chunk.address, this.#addresses[index] + offset, length),
          );
          const arrival = waitForQueuedWork(utilityStream);
          // It may reject before its turn to be awaited.
          arrival.catch(() => {});
          inFlight.push({ offset, length, chunks, arrival });
        }
        const [oldest] = inFlight;
        await oldest.arrival;
        consume(oldest.offset, viewChunks(oldest.chunks, oldest.length));
        this.#releaseChunks(inFlight.shift()!.chunks);
      }
    } finally {
      await Promise.allSettled(inFlight.map(({ arrival }) => arrival));
      this.#releaseChunks(inFlight.flatMap(({ chunks }) => chunks));
    }
  }

  #acquireChunks(bytes: number): PinnedMemory[] {
    return this.#addresses.map(() => this.#device.pinnedPool.acquireChunk(bytes));
  }

  #releaseChunks(chunks: readonly PinnedMemory[]): void {
    for (const chunk of chunks) this.#device.pinnedPool.releaseChunk(chunk);
  }
}

function viewChunks(chunks: readonly PinnedMemory[], length: number): Uint8Array[] {
  return chunks.map(({ buffer }) => new Uint8Array(buffer, 0, length));
}

async function waitForRead(stream: StreamState, read: Operation): Promise<void> {
  await stream.drainOperations();
  if (read.error) throw markErrorReported(read.error);
}

async function fillPageableMemory(
  device: DeviceState,
  stream: StreamState,
  download: Download,
  target: Uint8Array,
): Promise<void> {
  try {
    await waitForRead(stream, download);
    const address = getRegionAddress(download.regions[0]);
    let offset = 0;
    while (target.length - offset >= MIN_DIRECT_BYTES) {
      const slice = target.subarray(offset, offset + DIRECT_SLICE_BYTES);
      if (!device.utilityStream.tryDownload?.(slice, address + offset)) break;
      if ((offset += slice.length) < target.length) await setImmediate();
    }
    await download.consumeChunks((start, [bytes]) => {
      assertStillAttached(target);
      target.set(bytes, start);
    }, offset);
  } finally {
    download.dispose();
  }
}

/** Copies `region`, as it is after the work queued so far, to `target`. If it is poisoned, only a pinned target changes. */
export function downloadRegion(device: DeviceState, region: Region, target: Uint8Array): Promise<void> {
  const stream = device.scheduler.selectStream(region);
  const pinnedAddress = device.pinnedPool.findAddress(target);
  if (pinnedAddress !== undefined) {
    const read = new Operation([region], [false]);
    stream.beginOperation(read);
    stream.commands.copyMemory(pinnedAddress, getRegionAddress(region), target.length);
    return waitForRead(stream, read);
  }
  const download = new Download(device, stream, region);
  const filled = fillPageableMemory(device, stream, download, target);
  if (download.isPrefetched) return filled;
  const { chunkedReads } = region.allocation;
  const read: ChunkedRead = {
    ...region,
    completion: filled.catch(() => {}).then(() => chunkedReads.delete(read)),
  };
  chunkedReads.add(read);
  return filled;
}
