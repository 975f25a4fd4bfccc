// What a stream needs of device memory: allocation and deallocation that never block behind a kernel.
import type { Address } from '../abi/backend.js';
import type { Handle } from './driver-api.js';

/** The share of the device's memory that an allocator may keep unused, for the next allocations. */
export const MAX_UNUSED_SHARE = 1 / 8;

export interface Allocator {
  /** Allocates `bytes` for the work that is queued on `stream` from now on. */
  allocateMemory(bytes: number, stream: Handle): Address;
  /** Frees `address` once the work queued on `stream` so far has completed. */
  freeMemory(address: Address, stream: Handle): void;
}
