// Converts numbers, tuples and objects to 32-bit words, so that generic code can keep them in arrays.
import { fromWord, is64BitType, toWord } from './bits.js';
import { inferValueLayout, type ValueLayout } from './primitives.js';
import { u32, u64, type i32 } from './scalars.js';

/** Converts the values of one structure, in which each scalar has a fixed type. */
export interface ValueCodec<T> {
  /** The length of an encoded value, which is a constant. */
  readonly wordCount: i32;
  /**
   * Returns `value` with the scalar types of the codec.
   * @example const total = codec.convertValue(0);
   */
  convertValue(value: T): T;
  /**
   * Returns the bits of `value` as a tuple of `wordCount` words.
   * @example storeVector(words, codec.wordCount * i, codec.encodeValue(total));
   */
  encodeValue(value: T): u32[];
  /**
   * Returns the value that `words` encode.
   * @example const total = codec.decodeValue(loadVector(words, codec.wordCount * i, codec.wordCount));
   */
  decodeValue(words: readonly u32[]): T;
}

/** Returns the narrowest layout that holds `samples` and all that `operator` makes of them. `subject` names them. */
export function inferOperandLayout<T>(
  subject: string,
  samples: readonly T[],
  operator?: (a: T, b: T) => T,
): ValueLayout<T> {
  'use gpu';
  return inferValueLayout<T>(subject, (report, sample) => {
    samples.forEach((each) => report(each));
    if (operator && sample !== undefined) report(operator(sample, sample));
  })!;
}

/**
 * Returns a codec with the narrowest scalar types that hold each of `samples`, and each result of `operator` on such
 * values. It does not call `operator`. The values are numbers, bigints or booleans, or tuples or objects of those.
 * @example const codec = createValueCodec([identity, values[0]], operator);
 */
export function createValueCodec<T>(samples: readonly T[], operator?: (a: T, b: T) => T): ValueCodec<T> {
  'use gpu';
  const { types, flattenValue, unflattenValue } = inferOperandLayout('A value', samples, operator);
  const countWords = (end: i32): i32 =>
    types.slice(0, end).reduce((count, type) => count + (is64BitType(type) ? 2 : 1), 0);
  return {
    wordCount: countWords(types.length),
    convertValue: (value) => unflattenValue(flattenValue(value)),
    encodeValue: (value) =>
      flattenValue(value).flatMap((scalar, index) => {
        const bits = toWord(scalar);
        return is64BitType(types[index]) ? [u32(bits), u32(bits >> 32n)] : [u32(bits)];
      }),
    decodeValue: (words) =>
      unflattenValue(
        types.map((type, index) => {
          const first = countWords(index);
          const low = u64(u32(words[first]));
          return fromWord(is64BitType(type) ? low | u64(u64(words[first + 1]) << 32n) : low, type);
        }),
      ),
  };
}
