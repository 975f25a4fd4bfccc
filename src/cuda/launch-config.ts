// The driver's `CUlaunchConfig`, one for each stream. Passing one struct costs less than passing its fields.
import type { BackendLaunchConfig } from '../abi/backend.js';
import type { Handle } from './driver-api.js';
import { getHostAddress } from './driver.js';

/** Offsets in 32-bit words. One `CUlaunchAttribute`, whose value is always 1, follows the struct. */
const WORD = {
  grid: 0,
  block: 3,
  sharedBytes: 6,
  stream: 8,
  attributes: 10,
  attributeCount: 12,
  attribute: 14,
  attributeValue: 16,
};
const ATTRIBUTE_WORDS = 18;
const ATTRIBUTE_COOPERATIVE = 2;
const ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6;

export class LaunchConfigStruct {
  readonly #words = new Uint32Array(new ArrayBuffer(4 * (WORD.attribute + ATTRIBUTE_WORDS)));
  readonly #address: number;
  #config: BackendLaunchConfig | undefined;

  constructor(stream: Handle) {
    this.#address = getHostAddress(this.#words);
    const pointers = new BigUint64Array(this.#words.buffer);
    pointers[WORD.stream / 2] = BigInt(stream);
    pointers[WORD.attributes / 2] = BigInt(this.#address + 4 * WORD.attribute);
    this.#words[WORD.attributeValue] = 1;
  }

  /** Writes `config` to the struct, and returns the struct's address. The driver starts no cooperative launch early. */
  encodeConfig(config: BackendLaunchConfig, canLaunchEarly: boolean): number {
    const words = this.#words;
    words[WORD.attributeCount] = config.cooperative || canLaunchEarly ? 1 : 0;
    if (config === this.#config) return this.#address;
    this.#config = config;
    for (let axis = 0; axis < 3; axis++) {
      words[WORD.grid + axis] = config.blocks[axis];
      words[WORD.block + axis] = config.threadsPerBlock[axis];
    }
    words[WORD.sharedBytes] = config.dynamicSharedBytes;
    words[WORD.attribute] = config.cooperative
      ? ATTRIBUTE_COOPERATIVE
      : ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    return this.#address;
  }
}
