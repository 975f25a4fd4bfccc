// Bit-level helpers on 32-bit words.

const scratch = new ArrayBuffer(8);
/** Views of the same 8 bytes, for bit casts. */
export const asWords = new Int32Array(scratch);
export const asF32 = new Float32Array(scratch);
export const asF64 = new Float64Array(scratch);
export const asInt64 = new BigInt64Array(scratch);
export const asUint64 = new BigUint64Array(scratch);

/** Returns the high word of `a * b`. The double product is off by at most 2^11, which the exact low word corrects. */
export function multiplyHigh(a: number, b: number): number {
  const product = a * b;
  // Most products are offsets into an array.
  if (product >= 0 && product < 2 ** 32) return 0;
  return Math.floor((product - (Math.imul(a, b) >>> 0)) * 2 ** -32 + 0.5) | 0;
}

/** Returns the high word of the 64-bit value `high:low` shifted left by `count` bits. */
export function shiftLeftHigh(low: number, high: number, count: number): number {
  if (count > 63) return 0;
  if (count > 31) return low << count;
  return (high << count) | ((low >>> 1) >>> (31 - count));
}

/** Returns the low word of `high:low` shifted right by `count` bits, with the bits of `fill` shifted in. */
export function shiftRightLow(low: number, high: number, fill: number, count: number): number {
  if (count > 63) return fill;
  if (count > 31) return (high >>> count) | ((fill << 1) << (63 - count));
  return (low >>> count) | ((high << 1) << (31 - count));
}

export function countSetBits(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function countLeadingZeros64(low: number, high: number): number {
  return high === 0 ? 32 + Math.clz32(low) : Math.clz32(high);
}

/** Returns the index of the lowest set bit of `word`. */
export function findLowestSetBit(word: number): number {
  return 31 - Math.clz32(word & -word);
}

/** Returns a word with its lowest `count` bits set. */
export function createLowMask(count: number): number {
  return count > 31 ? -1 : ~(-1 << count);
}

export function reverseBits(word: number): number {
  let reversed = 0;
  for (let bit = 0; bit < 32; bit++) reversed = (reversed << 1) | ((word >>> bit) & 1);
  return reversed;
}

export function extractField(word: number, start: number, length: number): number {
  return start > 31 ? 0 : (word >>> start) & createLowMask(length);
}

export function extractSignedField(word: number, start: number, length: number): number {
  if (length === 0) return 0;
  const above = Math.max(32 - start - length, 0);
  return (word << above) >> Math.min(above + start, 31);
}

export function insertField(field: number, word: number, start: number, length: number): number {
  const mask = start > 31 ? 0 : createLowMask(length) << start;
  return (word & ~mask) | ((field << start) & mask);
}

export function permuteBytes(low: number, high: number, selectors: number): number {
  let result = 0;
  for (let index = 0; index < 4; index++) {
    const selector = selectors >> (4 * index);
    const byte = ((selector & 4 ? high : low) >> (8 * (selector & 3))) & 255;
    const signOnly = byte & 128 ? 255 : 0;
    result |= (selector & 8 ? signOnly : byte) << (8 * index);
  }
  return result;
}

/** `lop3`: bit `4a + 2b + c` of the table is the result for the bits a, b and c. */
export function applyTruthTable(a: number, b: number, c: number, table: number): number {
  let result = 0;
  for (let entry = 0; entry < 8; entry++)
    if ((table >> entry) & 1) result |= (entry & 4 ? a : ~a) & (entry & 2 ? b : ~b) & (entry & 1 ? c : ~c);
  return result;
}

/** `fns`: returns the index of the `count`th set bit of `mask` from `start`, in the direction of its sign, or -1. */
export function findSetBit(mask: number, start: number, count: number): number {
  if (count === 0) return (mask >> start) & 1 ? start : -1;
  // This matches the H100, where the absolute value of this count overflows.
  if (count === -(2 ** 31)) return 0;
  let remaining = Math.abs(count);
  for (let bit = start; bit >= 0 && bit < 32; bit += Math.sign(count))
    if ((mask >> bit) & 1 && --remaining === 0) return bit;
  return -1;
}
