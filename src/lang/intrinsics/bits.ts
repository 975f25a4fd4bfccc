// Bit casts, bit counts and the fused multiply-add.
import { ptx, typeOf } from './primitives.js';
import { f32, f64, i32, i64, u32, u64, type Scalar } from './scalars.js';

/**
 * Returns the IEEE 754 bits of `value`.
 * @example const isNegative = f32ToBits(x) >>> 31 === 1;
 */
export function f32ToBits(value: f32): u32 {
  'use gpu';
  return ptx('u32', 'none')`mov.b32 $0, ${value};`;
}

/**
 * Returns the `f32` whose IEEE 754 bits are `bits`.
 * @example const powerOfTwo = f32FromBits((exponent + 127) << 23);
 */
export function f32FromBits(bits: number): f32 {
  'use gpu';
  return ptx('f32', 'none')`mov.b32 $0, ${u32(bits)};`;
}

/**
 * Returns the IEEE 754 bits of `value`.
 * @example const isNegative = f64ToBits(x) >> 63n === 1n;
 */
export function f64ToBits(value: f64): u64 {
  'use gpu';
  return ptx('u64', 'none')`mov.b64 $0, ${value};`;
}

/**
 * Returns the `f64` whose IEEE 754 bits are `bits`.
 * @example const one = f64FromBits(0x3ffn << 52n);
 */
export function f64FromBits(bits: bigint): f64 {
  'use gpu';
  return ptx('f64', 'none')`mov.b64 $0, ${u64(bits)};`;
}

/**
 * Returns the number of set bits in `value`: among the low 32 of a number, or the low 64 of a bigint.
 * @example const hitCount = popcount(warp.ballot(isHit));
 */
export function popcount(value: number | bigint): i32 {
  'use gpu';
  const count =
    typeof value === 'bigint'
      ? ptx('i32', 'none')`popc.b64 $0, ${u64(value)};`
      : ptx('i32', 'none')`popc.b32 $0, ${u32(value)};`;
  // The mask tells the compiler that sums of counts cannot overflow.
  return count & 127;
}

/**
 * Returns `a * b + c` with one rounding, in `f32` if that is the type of the unfused expression, and otherwise in
 * `f64`.
 * @example sum = fma(x[i], y[i], sum);
 */
export function fma(a: number, b: number, c: number): number {
  'use gpu';
  if (typeOf(Math.min(a, b, c)) === 'f32')
    return ptx('f32', 'none')`fma.rn.f32 $0, ${f32(a)}, ${f32(b)}, ${f32(c)};`;
  return ptx('f64', 'none')`fma.rn.f64 $0, ${f64(a)}, ${f64(b)}, ${f64(c)};`;
}

/** Returns the bits of `value`, zero-extended to a `u64`, so that values of every type can be moved alike. */
export function toWord(value: Scalar): u64 {
  'use gpu';
  const type = typeOf(value);
  if (type === 'f32') return u64(f32ToBits(value as number));
  if (type === 'f64') return f64ToBits(value as number);
  return typeof value === 'bigint' ? u64(value) : u64(u32(value));
}

/** The inverse of `toWord`: returns the scalar of the given `type` that `word` holds. */
export function fromWord<T extends Scalar>(word: u64, type: string): T {
  'use gpu';
  if (type === 'f32') return f32FromBits(u32(word)) as T;
  if (type === 'f64') return f64FromBits(word) as T;
  if (type === 'boolean') return (u32(word) !== 0) as T;
  if (type === 'i64') return i64(word) as T;
  return (type === 'u64' ? word : type === 'u32' ? u32(word) : i32(word)) as T;
}

export function is64BitType(type: string): boolean {
  'use gpu';
  return type === 'f64' || type === 'i64' || type === 'u64';
}
