/** Returns the bytes of `view`, without copying them. */
export function viewBytes({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

export function areBytesEqual(a: Uint8Array, b: Uint8Array): boolean {
  return Buffer.compare(a, b) === 0;
}

/** Throws if `target`, which was not empty, is now. A fixed-length view is empty once its buffer no longer holds it. */
export function assertStillAttached(target: Uint8Array): void {
  if (target.length > 0) return;
  throw new TypeError(
    'A typed array was transferred or shrunk before the device could copy into it. Await the run or read first.',
  );
}
