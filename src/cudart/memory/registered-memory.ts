// Registered memory stays in the program's own pages, so kernels work on a copy that has another address.
import type { HostProcess } from '../host/host-process.js';
import type { AddressSpace } from './address-space.js';

const POINTER_BYTES = 8;

/** Replaces each host pointer to registered memory among a kernel's `parameters` with the address of the copy. */
export function translateRegisteredPointers(memory: AddressSpace, parameters: Buffer): void {
  if (memory.registeredAllocations.size === 0) return;
  for (let offset = 0; offset + POINTER_BYTES <= parameters.length; offset += POINTER_BYTES) {
    const pointer = memory.findRegisteredPointer(Number(parameters.readBigUint64LE(offset)));
    if (!pointer) continue;
    pointer.allocation.isMapped = true;
    parameters.writeBigUint64LE(BigInt(pointer.allocation.address + pointer.offset), offset);
  }
}

/** Updates the copies that kernels can reach. Returns the function that writes back the bytes that have changed since. */
export async function mirrorRegisteredMemory(
  memory: AddressSpace,
  host: HostProcess,
): Promise<() => Promise<void>> {
  const allocations = [...memory.registeredAllocations].filter(({ isMapped }) => isMapped);
  const originals = await Promise.all(
    allocations.map(({ hostAddress, data }) => host.serviceThread.readBytes(hostAddress!, data.length)),
  );
  allocations.forEach(({ data }, index) => data.set(originals[index]));
  return async () => {
    for (const [index, { hostAddress, data }] of allocations.entries()) {
      const original = originals[index];
      if (original.equals(data)) continue;
      for (let start = 0, end = 0; start < data.length; start = ++end) {
        while (end < data.length && data[end] !== original[end]) end++;
        if (end > start) host.serviceThread.writeBytes(hostAddress! + start, data.subarray(start, end));
      }
      await host.flushWrites(hostAddress!);
    }
  };
}
