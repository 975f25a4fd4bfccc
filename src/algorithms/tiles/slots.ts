// Arrays of values of any structure: in shared memory, and in device memory for values that other blocks wait for.
import { relaxed, scratch, shared, u32, u64, type i32, type ValueCodec } from 'warpstep';
import type { Operator } from '../arguments.js';
import { createTuple, reduceItems } from './input.js';

export interface SharedSlots<T> {
  storeValue(slot: i32, value: T): void;
  loadValue(slot: i32): T;
  /** Returns the reduction of the first `count` slots, which is positive. All slots must have been stored. */
  reduceValues(count: i32, operator: Operator<T>): T;
}

export function createSharedSlots<T>(codec: ValueCodec<T>, slotCount: i32): SharedSlots<T> {
  const planes = createTuple(codec.wordCount, () => shared(Uint32Array, slotCount));
  const loadValue = (slot: i32): T => codec.decodeValue(planes.map((plane) => plane[slot]));
  return {
    storeValue: (slot, value) =>
      codec.encodeValue(value).forEach((word, plane) => (planes[plane][slot] = word)),
    loadValue,
    reduceValues: (count, operator) => reduceItems(createTuple(slotCount, loadValue), count, operator),
  };
}

/** Slots that are each written once in a launch. They order no other memory. */
export interface PublishedSlots<T> {
  publishValue(slot: i32, value: T): void;
  /** Spins until `slot` is published, so its writer must be a block that has already started. */
  waitForValue(slot: i32): T;
}

/** Each word of a value is stored in 64 bits with this flag, so that the value needs no fence. */
const PUBLISHED_FLAG = 1n << 32n;

export function createPublishedSlots<T>(codec: ValueCodec<T>, slotCount: i32): PublishedSlots<T> {
  const { wordCount } = codec;
  const words = scratch(BigUint64Array, slotCount * wordCount);
  return {
    publishValue(slot, value) {
      codec
        .encodeValue(value)
        .forEach((word, index) => relaxed.store(words, slot * wordCount + index, u64(word) | PUBLISHED_FLAG));
    },
    waitForValue(slot) {
      for (;;) {
        const loaded = createTuple(wordCount, (index) => relaxed.load(words, slot * wordCount + index));
        if (loaded.reduce((a, b) => a & b) >= PUBLISHED_FLAG)
          return codec.decodeValue(loaded.map((word) => u32(word)));
      }
    },
  };
}
