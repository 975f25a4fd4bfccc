// The inputs and checksums of the algorithms suite. baselines/algorithms/cub-harness.cuh computes the same.
import { grid, kernel, relaxed, u32, u64, type DeviceArray, type i32, type TypedArray } from 'warpstep';
import { mapArray } from 'warpstep/algorithms';

export const DISTRIBUTIONS = ['uniform', 'sorted', 'few-valued'] as const;
export type Distribution = (typeof DISTRIBUTIONS)[number];

function hashWord(word: number): u32 {
  let x = (Math.imul(word, 2654435761) + 12345) | 0;
  x = Math.imul(x ^ (x >>> 16), 0x7feb352d);
  x = Math.imul(x ^ (x >>> 15), 0x846ca68b);
  return (x ^ (x >>> 16)) >>> 0;
}

function generateWord(distributionIndex: i32, index: i32, length: i32): u32 {
  if (distributionIndex === 1) return u32((index >> 3) * Math.floor(0xffffffff / ((length >> 3) + 1)));
  return hashWord(distributionIndex === 2 ? hashWord(index) & 15 : index);
}

/** Each makes an element of a generated word and its index. */
export const CONVERSIONS = Object.freeze({
  toKey32: (word: u32) => word,
  toKey64: (word: u32) => u64((u64(word) << 32n) | u64(hashWord(word))),
  toIndex32: (_word: u32, index: i32) => index,
  toIndex64: (_word: u32, index: i32) => u64(index),
  toAddend: (word: u32) => word >>> 28,
  toByte: (word: u32) => word >>> 24,
  toFraction: (word: u32) => (word >>> 8) / 2 ** 24,
});

/** Fills each `length` consecutive elements of `array` alike. */
export function fillArray<T extends TypedArray>(
  array: DeviceArray<T>,
  convert: (word: u32, index: i32) => number | bigint,
  distribution: Distribution,
  length: number = array.length,
): DeviceArray<T> {
  const parameters = { distributionIndex: DISTRIBUTIONS.indexOf(distribution), length };
  void mapArray(
    [],
    array,
    (position, { distributionIndex, length }) => {
      const index = position % (length | 0);
      return convert(generateWord(distributionIndex, index, length), index);
    },
    { parameters },
  );
  return array;
}

const addChecksum = kernel((elements: TypedArray, checksum: BigUint64Array) => {
  let sum = u64(0n);
  for (const i of grid.range(elements.length))
    sum = u64(sum + u64(u64(elements[i]) * u64(u32(hashWord(i) | 1))));
  relaxed.add(checksum, 0, sum);
});

/** Resolves to a sum that depends on each element of `arrays` and on its index. */
export async function computeChecksum(arrays: readonly DeviceArray[]): Promise<bigint> {
  using checksum = arrays[0].device.array(BigUint64Array, 1);
  for (const array of arrays) addChecksum.enqueue(array, checksum);
  return (await checksum.read())[0];
}
