// The typed arrays of one `run`: copies them to the device, and afterwards copies back the elements that changed.
// Views that overlap on the host overlap on the device.
import type { Address } from '../../abi/backend.js';
import type { TypedArray } from '../../abi/scalars.js';
import { getRegionAddress, type Allocation, type Region } from '../scheduling/operation.js';
import type { Span } from '../scheduling/span.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { assertStillAttached, viewBytes } from './bytes.js';
import type { DeviceState } from './device-state.js';
import { DeviceView } from './device-view.js';
import { Download } from './download.js';
import { getHostBuffer, HostAccess, type HostBuffer, type Snapshot } from './host-buffers.js';
import { mergeChanges } from './merge.js';
import { deferUpload, uploadPinnedMemory, uploadSnapshot } from './upload.js';

/** A view keeps its offset modulo this, so that it stays aligned for its elements. */
const ALIGNMENT = 8;
/** From this size on, keeping the baseline on the device costs less than copying it on the host. */
const MIN_DEVICE_BASELINE_BYTES = 32 * 1024;
/** Below this, staging a pinned array costs less than a second wait for the device. */
const MIN_DEVICE_MERGE_BYTES = 128 * 1024;

/** Has the device store each element at `result` that differs from that at `baseline` to pinned memory at `target`. */
export type DeviceMerge = (
  target: Address,
  result: Address,
  baseline: Address,
  length: number,
) => Promise<void>;

export interface HostArrayCall {
  readonly device: DeviceState;
  readonly stream: StreamState;
  /** The array arguments, and whether the kernel may write each. */
  readonly arrays: readonly (TypedArray | DeviceView)[];
  readonly writes: readonly boolean[];
  describeArray(index: number): string;
  /** Returns undefined if the device cannot merge elements of `elementBytes` now. */
  findDeviceMerge(elementBytes: number): DeviceMerge | undefined;
}

/** Views of one buffer that overlap, and so share an allocation. */
interface Group extends Span {
  readonly hostBuffer: HostBuffer;
  buffer: ArrayBufferLike;
  end: number;
  readonly indices: number[];
  /** If the kernel may write the group, one of these holds what was uploaded. */
  hostBaseline?: Uint8Array;
  deviceBaseline?: Allocation;
}

function groupOverlappingViews(arrays: HostArrayCall['arrays']): Group[] {
  const views: Group[] = [];
  arrays.forEach((array, index) => {
    if (array instanceof DeviceView || array.length === 0) return;
    const { buffer, byteOffset: start, byteLength } = array;
    views.push({
      hostBuffer: getHostBuffer(buffer),
      buffer,
      start,
      end: start + byteLength,
      indices: [index],
    });
  });
  const groups: Group[] = [];
  for (const view of views.sort((a, b) => a.start - b.start)) {
    const group = groups.find(({ hostBuffer, end }) => hostBuffer === view.hostBuffer && view.start < end);
    if (!group) groups.push(view);
    // Of two objects for one shared memory that has grown, only the later may reach the end.
    else if (view.end > group.end) [group.buffer, group.end] = [view.buffer, view.end];
    group?.indices.push(...view.indices);
  }
  return groups;
}

export class HostArrays {
  /** One for each array argument, device arrays included. */
  readonly regions: Region[] = [];
  readonly #call: HostArrayCall;
  readonly #access = new HostAccess();
  readonly #groups: Group[];
  readonly #allocations: Allocation[] = [];
  readonly #snapshots: [HostBuffer, Snapshot][] = [];
  readonly #downloads: Download[] = [];
  /** By array index, for the pinned arrays that the device merges into. */
  readonly #deviceMerges: (DeviceMerge | undefined)[];
  readonly #copyBacks: (() => Promise<void> | void)[] = [];

  constructor(call: HostArrayCall) {
    this.#call = call;
    this.#groups = groupOverlappingViews(call.arrays);
    // Before any upload, since a kernel loads only while the device is idle.
    this.#deviceMerges = call.arrays.map((array, index) => {
      if (array instanceof DeviceView || !call.writes[index] || array.byteLength < MIN_DEVICE_MERGE_BYTES)
        return undefined;
      const isPinned = call.device.pinnedPool.findAddress(array) !== undefined;
      return isPinned ? call.findDeviceMerge(array.BYTES_PER_ELEMENT) : undefined;
    });
  }

  /** Queues the uploads, and fills `regions`. */
  queueUploads(): void {
    const { arrays } = this.#call;
    arrays.forEach((array, index) => {
      if (array instanceof DeviceView) this.regions[index] = array.region;
      else if (array.length === 0)
        this.regions[index] =
          this.regions[arrays.indexOf(array)] ?? this.#allocateMemory(0, index).wholeRegion;
    });
    // All of them come before any baseline, which the device can do without.
    const allocations = this.#groups.map(({ start, end, indices }) =>
      this.#allocateMemory(end - start + (start % ALIGNMENT), indices[0]),
    );
    for (const [index, group] of this.#groups.entries()) this.#uploadGroup(group, allocations[index]);
  }

  /** Queues what `copyChangesBack` needs. Call it after queueing the launch and before waiting for it. */
  queueDownloads(): void {
    for (const group of this.#groups)
      for (const index of group.indices) if (this.#call.writes[index]) this.#queueDownload(group, index);
  }

  /** Applies the kernel's changes. Call it only if the launch succeeded, so that a failure leaves the arrays untouched. */
  async copyChangesBack(): Promise<void> {
    this.#releaseSnapshots();
    for (const copyArrayBack of this.#copyBacks) await copyArrayBack();
  }

  dispose(): void {
    this.#releaseSnapshots();
    for (const download of this.#downloads) download.dispose();
    for (const allocation of this.#allocations) this.#call.device.allocator.freeAllocation(allocation);
    const { device, stream } = this.#call;
    for (const { deviceBaseline } of this.#groups)
      if (deviceBaseline) device.allocator.freeOptionalMemory(stream, deviceBaseline);
    void this.#access.retireAccess();
  }

  #allocateMemory(bytes: number, index: number): Allocation {
    const { device, stream } = this.#call;
    const allocation = device.allocator.allocateMemory(stream, bytes, () => this.#call.describeArray(index));
    this.#allocations.push(allocation);
    return allocation;
  }

  #uploadGroup(group: Group, allocation: Allocation): void {
    const { device, stream, arrays, writes } = this.#call;
    const { hostBuffer, start, end, indices } = group;
    const origin = start - (start % ALIGNMENT);
    const dependencyCount = this.#access.dependencies?.length;
    for (const index of indices) {
      const { byteOffset, byteLength } = arrays[index] as TypedArray;
      hostBuffer.hazards.addAccess(
        { start: byteOffset, end: byteOffset + byteLength },
        writes[index],
        this.#access,
      );
      this.regions[index] = { allocation, start: byteOffset - origin, end: byteOffset + byteLength - origin };
    }
    const isWritten = indices.some((index) => writes[index]);
    if (isWritten && end - start >= MIN_DEVICE_BASELINE_BYTES)
      group.deviceBaseline = device.allocator.tryAllocateOptionalMemory(stream, allocation.bytes);
    const keepsHostBaseline = isWritten && !group.deviceBaseline;
    const captureBaseline = (bytes: Uint8Array): Uint8Array => {
      if (!keepsHostBaseline) return bytes;
      group.hostBaseline = new Uint8Array(allocation.bytes).subarray(start - origin);
      group.hostBaseline.set(bytes);
      return group.hostBaseline;
    };

    const region = { allocation, start: start - origin, end: end - origin };
    const source = new Uint8Array(group.buffer, start, end - start);
    const pinnedAddress = device.pinnedPool.findAddress(source);
    const mustWait = this.#access.dependencies?.length !== dependencyCount;
    if (pinnedAddress !== undefined && !keepsHostBaseline) {
      if (mustWait) stream.commands.holdUntil(this.#access.waitForDependencies());
      uploadPinnedMemory(stream, region, source, pinnedAddress);
    } else if (mustWait) {
      // A pinned array stays unchanged until its run resolves, and the device may merge into it directly.
      const input = pinnedAddress === undefined ? this.#takeSnapshot(hostBuffer, source) : source;
      const dependencies = this.#access.waitForDependencies();
      deferUpload(device, stream, region, () => dependencies.then(() => captureBaseline(input)));
    } else uploadSnapshot(device, stream, region, captureBaseline(source));
    if (group.deviceBaseline)
      stream.commands.copyMemory(group.deviceBaseline.address, allocation.address, allocation.bytes);
  }

  #takeSnapshot(hostBuffer: HostBuffer, source: Uint8Array): Uint8Array {
    const snapshot = hostBuffer.acquireSnapshot(source);
    this.#snapshots.push([hostBuffer, snapshot]);
    return snapshot.bytes;
  }

  #releaseSnapshots(): void {
    for (const [hostBuffer, snapshot] of this.#snapshots.splice(0)) hostBuffer.releaseSnapshot(snapshot);
  }

  #queueDownload(group: Group, index: number): void {
    const { device, stream, arrays } = this.#call;
    const array = arrays[index] as TypedArray;
    const { byteOffset, length, BYTES_PER_ELEMENT: elementBytes } = array;
    const [region, target] = [this.regions[index], viewBytes(array)];
    const baselineAddress = group.deviceBaseline && group.deviceBaseline.address + region.start;
    const mergeOnDevice = this.#deviceMerges[index];
    if (mergeOnDevice && baselineAddress !== undefined) {
      const pinnedAddress = device.pinnedPool.findAddress(array)!;
      this.#copyBacks.push(() =>
        mergeOnDevice(pinnedAddress, getRegionAddress(region), baselineAddress, length),
      );
      return;
    }
    const download = new Download(device, stream, region, baselineAddress);
    this.#downloads.push(download);
    this.#copyBacks.push(() =>
      download.consumeChunks((offset, [result, deviceBaseline]) => {
        assertStillAttached(target);
        const span = { start: byteOffset + offset, end: byteOffset + offset + result.length };
        const baseline =
          deviceBaseline ?? group.hostBaseline!.subarray(span.start - group.start, span.end - group.start);
        mergeChanges(target.subarray(offset, offset + result.length), result, baseline, elementBytes);
        group.hostBuffer.patchSnapshots(span, result, baseline, elementBytes);
      }),
    );
  }
}
