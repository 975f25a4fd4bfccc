// Stores worklist items in arrays of 64-bit words.
import { fromWord, is64BitType, toWord } from '../intrinsics/bits.js';
import { withoutChecks, type ValueLayout } from '../intrinsics/primitives.js';
import { u64, type i32 } from '../intrinsics/scalars.js';

/** An item's scalars, packed into 64-bit words. The queues move items in this form. */
export type PackedItem = u64[];

export interface ItemCodec<Item> {
  readonly wordCount: i32;
  /** All zeros. */
  readonly emptyItem: PackedItem;
  packItem(item: Item): PackedItem;
  unpackItem(words: PackedItem): Item;
}

/** Returns the codec that gives each 64-bit scalar of `layout` a word, and each two other scalars a word after those. */
export function createItemCodec<Item>({
  types,
  flattenValue,
  unflattenValue,
}: ValueLayout<Item>): ItemCodec<Item> {
  'use gpu';
  const countWideScalars = (end: i32): i32 =>
    types.slice(0, end).reduce((count, type) => count + (is64BitType(type) ? 1 : 0), 0);
  const wideCount = countWideScalars(types.length);
  const positions = types.map((type, index) => {
    const half = is64BitType(type)
      ? 2 * countWideScalars(index)
      : 2 * wideCount + index - countWideScalars(index);
    return { word: half >> 1, shift: half % 2 === 0 ? 0n : 32n };
  });
  const wordCount = (types.length + wideCount + 1) >> 1;
  return {
    wordCount,
    emptyItem: Array.from({ length: wordCount }, () => u64(0n)),
    packItem(item) {
      const scalars = flattenValue(item);
      return Array.from({ length: wordCount }, (_, wordIndex) =>
        positions.reduce(
          (bits, { word, shift }, index) =>
            word === wordIndex ? bits | u64(toWord(scalars[index]) << shift) : bits,
          u64(0n),
        ),
      );
    },
    unpackItem: (words) =>
      unflattenValue(positions.map(({ word, shift }, index) => fromWord(words[word] >> shift, types[index]))),
  };
}

/** Returns item `index` of `words`, in which each item has `wordCount` words. `index` is not checked. */
export function loadItem(words: BigUint64Array, wordCount: i32, index: i32): PackedItem {
  'use gpu';
  return withoutChecks(() => Array.from({ length: wordCount }, (_, word) => words[index * wordCount + word]));
}

/** Sets item `index` of `words` to `item`. `index` is not checked. */
export function storeItem(words: BigUint64Array, index: i32, item: PackedItem): void {
  'use gpu';
  withoutChecks(() => item.forEach((bits, word) => (words[index * item.length + word] = bits)));
}
