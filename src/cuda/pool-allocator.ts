// Device memory from one of the driver's memory pools, which order allocations and frees in streams.
import type { Address } from '../abi/backend.js';
import { MAX_UNUSED_SHARE, type Allocator } from './allocator.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';

const ATTRIBUTE = { allowInternalDependencies: 3, releaseThreshold: 4 };
const PROPERTIES_BYTES = 88;
const [ALLOCATION_PINNED, LOCATION_DEVICE] = [1, 1];

export class PoolAllocator implements Allocator {
  readonly #context: Context;
  readonly #pool: Handle;
  readonly #sizes = new Map<Address, number>();
  readonly #maxUnusedBytes: number;
  #usedBytes = 0;
  #peakBytes = 0;

  constructor(context: Context, deviceBytes: number) {
    this.#context = context;
    const { driver, device } = context;
    const properties = new Int32Array(PROPERTIES_BYTES / 4);
    properties.set([ALLOCATION_PINNED, 0, LOCATION_DEVICE, device]);
    this.#pool = driver.callForResult('cuMemPoolCreate', properties);
    context.workerResources?.setHandle('pool', this.#pool);
    this.#maxUnusedBytes = Math.floor(deviceBytes * MAX_UNUSED_SHARE);
    // Reusing memory whose free is still queued would make one stream wait for another's kernel.
    driver.callFunction(
      'cuMemPoolSetAttribute',
      this.#pool,
      ATTRIBUTE.allowInternalDependencies,
      Int32Array.of(0),
    );
    driver.callFunction(
      'cuMemPoolSetAttribute',
      this.#pool,
      ATTRIBUTE.releaseThreshold,
      BigInt64Array.of(-1n),
    );
  }

  allocateMemory(bytes: number, stream: Handle): Address {
    const address = this.#context.driver.callForResult('cuMemAllocFromPoolAsync', bytes, this.#pool, stream);
    this.#sizes.set(address, bytes);
    this.#context.workerResources?.poolAllocations.add(address);
    this.#peakBytes = Math.max(this.#peakBytes, (this.#usedBytes += bytes));
    return address;
  }

  freeMemory(address: Address, stream: Handle): void {
    this.#context.workerResources?.poolAllocations.delete(address);
    this.#context.driver.callToRelease('cuMemFreeAsync', address, stream);
    this.#usedBytes -= this.#sizes.get(address)!;
    this.#sizes.delete(address);
    if (this.#peakBytes - this.#usedBytes <= this.#maxUnusedBytes) return;
    // The driver trims a pool by itself only in a blocking wait, and Warpstep makes none.
    this.#peakBytes = this.#usedBytes;
    this.#context.releaseWhenIdle((driver) =>
      driver.callToRelease('cuMemPoolTrimTo', this.#pool, this.#usedBytes + this.#maxUnusedBytes),
    );
  }
}
