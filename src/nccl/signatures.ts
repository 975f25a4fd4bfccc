// Detects ranks whose calls differ, which NCCL does not check. Each transfer is accompanied by its signature, as text.
import type { Device } from 'warpstep';

/** More than the longest signature. */
export const SIGNATURE_BYTES = 96;

/** What this rank's call requires of `peer`. */
export interface Expectation {
  readonly peer: number;
  /** Such as `broadcast of 8 elements of Int32Array from rank 0`. */
  readonly signature: string;
}

/** The signatures of the operation in progress, in pinned memory, which NCCL's kernels and the host can both access. */
export class SignatureBuffer {
  readonly #device: Device;
  #slots: Uint8Array = new Uint8Array(0);
  #expectations: readonly Expectation[] = [];
  #expectedBytes = Buffer.alloc(0);

  constructor(device: Device) {
    this.#device = device;
  }

  /** Stores the signature of each of `expectations` in a slot. One that a peer overwrites changes only if they differ. */
  storeSignatures(expectations: readonly Expectation[]): void {
    const bytes = Buffer.alloc(expectations.length * SIGNATURE_BYTES);
    for (const [index, { signature }] of expectations.entries())
      bytes.write(signature, index * SIGNATURE_BYTES);
    if (this.#slots.length < bytes.length) this.#slots = this.#device.pinned(Uint8Array, 2 * bytes.length);
    this.#slots.set(bytes);
    [this.#expectations, this.#expectedBytes] = [expectations, bytes];
  }

  /** Returns the memory from the start of slot `index` on. */
  getSlot(index: number): Uint8Array {
    return this.#slots.subarray(index * SIGNATURE_BYTES);
  }

  /** Returns an error if a signature that has arrived is not the expected one. */
  findMismatch(): Error | undefined {
    const expected = this.#expectedBytes;
    if (expected.equals(this.#slots.subarray(0, expected.length))) return undefined;
    const index = Math.floor(expected.findIndex((byte, i) => byte !== this.#slots[i]) / SIGNATURE_BYTES);
    const { peer, signature } = this.#expectations[index];
    // If the sizes of two calls differ, NCCL can deliver data instead of the signature.
    const text = new TextDecoder().decode(this.getSlot(index).subarray(0, SIGNATURE_BYTES));
    const actual = /^(\w+ of \d+ elements of [\w ]+)\0+$/.exec(text)?.[1] ?? 'a different call';
    return new Error(`The ranks' calls differ: ${signature} on this rank, but ${actual} on rank ${peer}.`);
  }
}
