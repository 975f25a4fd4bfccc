// The scalar types, and the conversion functions of the same names. These return the same values on the host.
import { definePrimitive } from './primitives.js';

/** A 32-bit signed integer. Overflow fails, unless it is spelled as wrapping, as in `(a + b) | 0`. */
export type i32 = number;
/** A 32-bit unsigned integer. */
export type u32 = number;
/** A 32-bit float. Arithmetic among `f32` values stays in `f32`. */
export type f32 = number;
/** A 64-bit float: an ordinary JavaScript number. */
export type f64 = number;
/** A 64-bit signed integer. */
export type i64 = bigint;
/** A 64-bit unsigned integer. */
export type u64 = bigint;

export type Numeric = number | bigint;
export type Scalar = Numeric | boolean;

/** Widens a literal type to `number`, `bigint` or `boolean`, so that a literal argument does not narrow a result. */
export type Widened<T> = T extends bigint ? bigint : T extends number ? number : boolean;

function toLow32Bits(value: Scalar): number {
  return Number(typeof value === 'bigint' ? BigInt.asIntN(32, value) : value);
}

function truncateToBigint(value: Scalar): bigint {
  return BigInt(typeof value === 'number' ? Math.trunc(value) : value);
}

/**
 * Truncates `value` and wraps it to 32 signed bits, as `value | 0` does.
 * @example const bin = i32(x * binCount);
 */
export const i32 = definePrimitive('i32', (value: Scalar): i32 => toLow32Bits(value) | 0);
/**
 * Truncates `value` and wraps it to 32 unsigned bits, as `value >>> 0` does.
 * @example const lowWord = u32(bits);
 */
export const u32 = definePrimitive('u32', (value: Scalar): u32 => toLow32Bits(value) >>> 0);
/**
 * Rounds `value` to 32 bits, as `Math.fround` does.
 * @example let sum = f32(0);
 */
export const f32 = definePrimitive('f32', (value: Scalar): f32 => Math.fround(Number(value)));
/**
 * Converts `value` to a 64-bit float, as `Number` does.
 * @example total += f64(samples[i]);
 */
export const f64 = definePrimitive('f64', (value: Scalar): f64 => Number(value));
/**
 * Wraps `value` to 64 signed bits. In a kernel, a float whose integer part does not fit fails as `overflow`.
 * @example const area = i64(width) * i64(height);
 */
export const i64 = definePrimitive('i64', (value: Scalar): i64 => BigInt.asIntN(64, truncateToBigint(value)));
/**
 * Wraps `value` to 64 unsigned bits. In a kernel, a float whose integer part does not fit fails as `overflow`.
 * @example state = u64(state * 6364136223846793005n + 1n);
 */
export const u64 = definePrimitive('u64', (value: Scalar): u64 =>
  BigInt.asUintN(64, truncateToBigint(value)),
);
