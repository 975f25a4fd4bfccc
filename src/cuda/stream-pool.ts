// The driver's stream handles. About every fortieth `cuStreamCreate` blocks until all kernels have ended, so handles are
// created ahead of need, while the device is idle. If it is busy and none is left, two streams share one: that only
// adds ordering, as their sharing of a hardware queue already does.
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';

export const STREAM_NON_BLOCKING = 1;
/** The free list is refilled to `max` handles, at about 20 microseconds each, once it has fewer than `min`. */
const FREE_LIST_SIZE = { min: 32, max: 64 };

export class StreamPool {
  readonly #context: Context;
  readonly #freeList: Handle[] = [];
  /** The number of streams that use each handle, the least recently acquired first. Exclusive ones are not listed. */
  readonly #userCounts = new Map<Handle, number>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** With `isExclusive`, no later stream shares the handle. */
  acquireHandle(isExclusive: boolean): Handle {
    if (this.#freeList.length < FREE_LIST_SIZE.min) this.#refillIfIdle();
    const handle = this.#freeList.shift() ?? this.#selectSharedHandle();
    const userCount = this.#userCounts.get(handle) ?? 0;
    if (userCount === 0) this.#context.streams.add(handle);
    this.#userCounts.delete(handle);
    if (!isExclusive) this.#userCounts.set(handle, userCount + 1);
    return handle;
  }

  /** Work that is already queued on `handle` still runs. */
  releaseHandle(handle: Handle): void {
    this.#context.releaseWhenIdle((driver) => {
      const userCount = this.#userCounts.get(handle) ?? 1;
      if (userCount > 1) return void this.#userCounts.set(handle, userCount - 1);
      this.#userCounts.delete(handle);
      this.#context.streams.delete(handle);
      if (this.#freeList.length < FREE_LIST_SIZE.max) this.#freeList.push(handle);
      else driver.callToRelease('cuStreamDestroy_v2', handle);
    });
  }

  #refillIfIdle(): void {
    if (!(this.#freeList.length === 0 ? this.#context.spinUntilIdle() : this.#context.isIdle)) return;
    const { driver } = this.#context;
    while (this.#freeList.length < FREE_LIST_SIZE.max)
      this.#freeList.push(driver.callForResult('cuStreamCreate', STREAM_NON_BLOCKING));
  }

  #selectSharedHandle(): Handle {
    const driver = this.#context.streamDriver;
    const [oldest] = this.#userCounts.keys();
    return this.#userCounts.keys().find((handle) => driver.isComplete('cuStreamQuery', handle)) ?? oldest;
  }
}
