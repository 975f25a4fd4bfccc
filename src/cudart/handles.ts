// The opaque pointers by which a program refers to streams, events and graphs.
import { CudaError } from './errors.js';

/** Handles start above the values that name the default streams, and are never reused. */
const [FIRST_HANDLE, HANDLE_STEP] = [0x1000, 0x10];

export class HandleTable {
  readonly #objects = new Map<number, object>();
  readonly #handles = new WeakMap<object, number>();
  #nextHandle = FIRST_HANDLE;

  getHandle(object: object): number {
    return this.#handles.getOrInsertComputed(object, () => {
      this.#objects.set((this.#nextHandle += HANDLE_STEP), object);
      return this.#nextHandle;
    });
  }

  /** Throws unless `handle` refers to a live instance of `type`. */
  getObject<Instance>(handle: number, type: new (...args: never[]) => Instance): Instance {
    const object = this.#objects.get(handle);
    if (object instanceof type) return object;
    throw new CudaError(
      'cudaErrorInvalidResourceHandle',
      `The handle 0x${handle.toString(16)} was never created, or has been destroyed.`,
      'invalid-handle',
    );
  }

  destroyObject(handle: number, type: new (...args: never[]) => object): void {
    this.getObject(handle, type);
    this.#objects.delete(handle);
  }
}
