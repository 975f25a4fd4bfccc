// Device memory that another library owns. All wrappers of one of its allocations share an `Allocation`, so that work on
// wrappers that overlap is ordered.
import type { Address } from '../../abi/backend.js';
import { Allocation, Operation, Overwrite, type Region } from '../scheduling/operation.js';
import { areOverlapping } from '../scheduling/span.js';
import type { DeviceState } from './device-state.js';

interface SharedAllocation {
  readonly allocation: Allocation;
  /** The regions whose queued work may not have completed, and whether each is still in use. */
  readonly regions: Map<Region, boolean>;
}

const allocationsByDevice = new WeakMap<DeviceState, Map<string, SharedAllocation>>();

/** One wrapper's use of the memory. */
export class WrappedMemory {
  readonly region: Region;
  readonly #device: DeviceState;
  readonly #shared: SharedAllocation;
  readonly #forgetAllocation: () => void;
  readonly #onRelease: (() => void) | undefined;

  /** Throws unless `bytes`, which is positive, at `address` lie in one allocation of another library on `device`. */
  constructor(device: DeviceState, address: Address, bytes: number, onRelease: (() => void) | undefined) {
    const location = `address 0x${address.toString(16)}`;
    const range = device.backend.findMemoryRange!(address);
    if (!range) throw new RangeError(`wrapPointer found no memory of ${device.backend.name} at ${location}.`);
    const availableBytes = range.address + range.bytes - address;
    if (bytes > availableBytes)
      throw new RangeError(
        `wrapPointer needs ${bytes} bytes at ${location}, but its allocation ends after ${availableBytes}.`,
      );
    if (device.allocator.ownsAddress(address))
      throw new RangeError(
        `The memory at ${location} is a device array's. Use subarray or reinterpret, not wrapPointer.`,
      );
    const allocations = allocationsByDevice.getOrInsertComputed(device, () => new Map());
    const key = `${range.address}:${range.bytes}`;
    this.#shared = allocations.getOrInsertComputed(key, () => ({
      allocation: Object.assign(new Allocation(range.address, range.bytes), { isInitialized: true }),
      regions: new Map(),
    }));
    const start = address - range.address;
    this.region = { allocation: this.#shared.allocation, start, end: start + bytes };
    this.#shared.regions.set(this.region, true);
    this.#forgetAllocation = () => allocations.delete(key);
    this.#device = device;
    this.#onRelease = onRelease;
  }

  get isReleased(): boolean {
    return this.#shared.regions.get(this.region) !== true;
  }

  /** Ends this use. Calls `onRelease` once all work that is queued on the region has completed. */
  async releaseMemory(): Promise<void> {
    if (this.isReleased) return;
    const { region } = this;
    const { regions } = this.#shared;
    regions.set(region, false);
    const isStillWrapped = regions
      .entries()
      .some(([other, isUsed]) => isUsed && areOverlapping(other, region));
    // The owner may reuse the memory for other data, which must not inherit this wrapper's poison.
    const lastAccess = isStillWrapped ? new Operation([region], [true]) : new Overwrite(region);
    const { scheduler } = this.#device;
    const stream = scheduler.selectStream(region);
    scheduler.releaseResources(() => stream.beginOperation(lastAccess));
    await stream.drainInBackground();
    regions.delete(region);
    if (regions.size === 0) this.#forgetAllocation();
    this.#onRelease?.();
  }
}
