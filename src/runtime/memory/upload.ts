// Copies from host memory to a device. The driver's own copy of pageable memory would block until the kernels ahead of
// it had ended, so the bytes pass through pinned staging chunks unless they are many and the device is idle.
import type { Address } from '../../abi/backend.js';
import { waitForQueuedWork } from '../scheduling/deferred-event.js';
import { getRegionAddress, Overwrite, type Region } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';
import type { DeviceState } from './device-state.js';
import { MAX_CHUNK_BYTES } from './pinned-pool.js';

/** From this size on, the driver's own copy is faster than staging. */
export const MIN_DIRECT_BYTES = 1024 * 1024;

/** Queues a copy of `source` as it is now to `region`. A checkpoint or a wait must follow. */
export function uploadSnapshot(
  device: DeviceState,
  stream: StreamState,
  region: Region,
  source: Uint8Array,
): void {
  const { pinnedPool } = device;
  const { commands } = stream;
  if (source.length >= MIN_DIRECT_BYTES && commands.backendStream.tryUpload) {
    stream.beginOperation(new Overwrite(region));
    if (!commands.isDeferring && commands.backendStream.tryUpload(getRegionAddress(region), source)) return;
  }
  for (let offset = 0; offset < source.length; offset += MAX_CHUNK_BYTES) {
    if (offset > 0) stream.addCheckpoint();
    const remainder = { ...region, start: region.start + offset };
    if (!pinnedPool.hasCapacity()) {
      const snapshot = source.slice(offset);
      return deferUpload(device, stream, remainder, () => snapshot);
    }
    const part = source.length > MAX_CHUNK_BYTES ? source.subarray(offset, offset + MAX_CHUNK_BYTES) : source;
    const chunk = pinnedPool.stageBytes(part);
    remainder.end = remainder.start + part.length;
    stream.beginOperation(new Overwrite(remainder, () => pinnedPool.releaseChunk(chunk)));
    commands.copyMemory(getRegionAddress(remainder), chunk.address, part.length);
  }
}

/** Queues a copy from the pinned `source` at `address`, which the device reads only when the copy runs. */
export function uploadPinnedMemory(
  stream: StreamState,
  region: Region,
  source: Uint8Array,
  address: Address,
): void {
  // The callback keeps the pinned array alive until the copy has completed.
  stream.beginOperation(new Overwrite(region, () => source));
  stream.commands.copyMemory(getRegionAddress(region), address, source.length);
}

/** Queues a copy to `region` that the host drives, once `getSource` has given the bytes. Later work waits for it. */
export function deferUpload(
  device: DeviceState,
  stream: StreamState,
  region: Region,
  getSource: () => Uint8Array | Promise<Uint8Array>,
): void {
  const operation = new Overwrite(region);
  stream.beginOperation(operation);
  stream.commands.deferStep(async () => {
    try {
      await copyThroughChunks(device, stream, getRegionAddress(region), await getSource());
    } catch (error) {
      operation.error = error as Error;
    }
  });
}

async function copyThroughChunks(
  { pinnedPool }: DeviceState,
  { commands }: StreamState,
  address: Address,
  source: Uint8Array,
): Promise<void> {
  const { backendStream } = commands;
  if (source.length >= MIN_DIRECT_BYTES && backendStream.tryUpload?.(address, source)) return;
  for (let offset = 0; offset < source.length; offset += MAX_CHUNK_BYTES) {
    // Over the limit, a stream takes a chunk only when no work is ahead of the copy.
    if (!pinnedPool.hasCapacity()) await waitForQueuedWork(backendStream);
    const part = source.subarray(offset, offset + MAX_CHUNK_BYTES);
    const chunk = pinnedPool.stageBytes(part);
    backendStream.copyMemory(address + offset, chunk.address, part.length);
    commands.countCommand();
    const releaseChunk = (): void => pinnedPool.releaseChunk(chunk);
    waitForQueuedWork(backendStream).then(releaseChunk, releaseChunk);
  }
}
