// Maps the bits of a key to an unsigned integer with the same order, whose digits a radix method can use.
import { i32, u32, u64, type DeviceArray } from 'warpstep';

/** An unsigned integer: a `bigint` for 64 bits, and otherwise a `number`. It is declared as one of them for arithmetic. */
export type Bits = number;
/** An array of unsigned integers of any width. */
export type BitArray = Uint32Array;
/** The bits of the keys, and those of the values if there are any. As a kernel's type parameter it takes both. */
export type Columns = [BitArray];

const BIT_ARRAY_TYPES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };
const INFINITY_BITS: Readonly<Record<string, bigint | undefined>> = {
  Float16Array: 0x7c00n,
  Float32Array: 0x7f80_0000n,
  Float64Array: 0x7ff0_0000_0000_0000n,
};

/** Returns the unsigned array type with the element size of the array type `typeName`. */
export function getBitArrayType(typeName: DeviceArray['type']): Uint32ArrayConstructor {
  return BIT_ARRAY_TYPES[globalThis[typeName].BYTES_PER_ELEMENT as 4];
}

/** Returns the elements of `array` as their bits, so that they move unchanged and types of one size share kernels. */
export function viewBits(array: DeviceArray): DeviceArray<BitArray> {
  return array.reinterpret(getBitArrayType(array.type));
}

export interface KeyOrder {
  readonly bitCount: i32;
  /** The greatest radix key. */
  readonly maxKey: Bits;
  /** The bits of an element whose radix key is `maxKey`. */
  readonly paddingBits: Bits;
  /** Returns the radix key of the element with these `bits`. All NaNs have the same one. */
  readonly toRadixKey: (bits: Bits) => Bits;
}

/** Returns the order of `TypedArray.prototype.sort` on the array type `typeName`, or its reverse if `isDescending`. */
export function createKeyOrder(typeName: DeviceArray['type'], isDescending: boolean): KeyOrder {
  const bitCount = 8 * globalThis[typeName].BYTES_PER_ELEMENT;
  const toBits = (value: bigint): Bits => (bitCount === 64 ? value : Number(value)) as Bits;
  const [signBit, magnitudeMask, maxKey] = [
    1n << BigInt(bitCount - 1),
    (1n << BigInt(bitCount - 1)) - 1n,
    (1n << BigInt(bitCount)) - 1n,
  ].map(toBits);
  const isFloat = typeName in INFINITY_BITS;
  const infinity = toBits(INFINITY_BITS[typeName] ?? 0n);
  const isUnsigned = typeName.includes('Uint');
  const leastBits = isUnsigned ? toBits(0n) : toBits(BigInt(signBit) | BigInt(infinity));
  const paddingBits = isDescending ? leastBits : isUnsigned ? maxKey : magnitudeMask;
  const toAscendingKey = (bits: Bits): Bits => {
    if (isUnsigned) return toUnsigned(bits);
    if (!isFloat) return toUnsigned(bits ^ signBit);
    const flipped = toUnsigned(bits ^ (bits >= signBit ? maxKey : signBit));
    return (bits & magnitudeMask) > infinity ? toUnsigned(maxKey) : flipped;
  };
  const toRadixKey = (bits: Bits): Bits => {
    if (!isDescending) return toAscendingKey(bits);
    // Reversing alone would leave the radix key of -Infinity below `maxKey`.
    return toUnsigned(isFloat && bits === leastBits ? maxKey : toUnsigned(toAscendingKey(bits) ^ maxKey));
  };
  return Object.freeze({ bitCount, maxKey, paddingBits, toRadixKey });
}

/** Converts `value` to a `u64` if it is a bigint, and otherwise to a `u32`. */
export function toUnsigned(value: Bits): Bits {
  return (typeof value === 'bigint' ? u64(value) : u32(value)) as Bits;
}

/** Returns the digit of `key` that has `digitCount` values, a power of two, and starts at bit `shift`. */
export function extractDigit(key: Bits, shift: i32, digitCount: i32): i32 {
  return i32(typeof key === 'bigint' ? key >> BigInt(shift & 63) : key >>> shift) & (digitCount - 1);
}
