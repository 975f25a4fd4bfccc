// The parameters and bit-level operations that differ between `f32` and `f64`, so that each math function is written
// once for both types.
import { f32FromBits, f32ToBits, f64FromBits, f64ToBits, fma } from '../intrinsics/bits.js';
import { ptx, typeOf } from '../intrinsics/primitives.js';
import { f32, f64, i32, u32, u64 } from '../intrinsics/scalars.js';
import { F32_CONSTANTS, F64_CONSTANTS } from './constants.js';

const F32 = Object.freeze({
  ...F32_CONSTANTS,
  /** The width of the significand in bits, including the implicit leading bit. */
  precision: 24,
  bias: 127,
  /** The bit position of the exponent field in the high word. */
  exponentShift: 23,
  /** For x above this limit, `exp(x) / 2` overflows and `exp(-x)` underflows to zero. */
  expLimit: 105,
  /** The largest angle for which the three parts of `halfPi` are precise enough for range reduction. */
  angleLimit: 2 ** 17,
});

const F64 = Object.freeze({
  ...F64_CONSTANTS,
  precision: 53,
  bias: 1023,
  exponentShift: 20,
  expLimit: 746,
  angleLimit: 2 ** 32,
});

/** The bit pattern of the `f32` value 1.5 * 2 ** 23. */
const F32_SHIFTER_BITS = 0x4b400000;

export function getFormat(x: number): typeof F32 | typeof F64 {
  'use gpu';
  return typeOf(x) === 'f32' ? F32 : F64;
}

export function getFloatType(x: number): 'f32' | 'f64' {
  'use gpu';
  return typeOf(x) as 'f32' | 'f64';
}

/** Converts `value` to the float type of `prototype`. */
export function convertToType(prototype: number, value: number): number {
  'use gpu';
  return typeOf(prototype) === 'f32' ? f32(value) : f64(value);
}

/** Returns the 32 bits of `x` that contain the sign, the exponent and the leading significand bits. */
export function getHighWord(x: number): i32 {
  'use gpu';
  return typeOf(x) === 'f32' ? i32(f32ToBits(x)) : i32(f64ToBits(x) >> 32n);
}

/** Returns the float with the type of `prototype` and the high word `word`. `lowWord` is used only for `f64`. */
export function createFromHighWord(prototype: number, word: i32, lowWord: u32 = 0): number {
  'use gpu';
  return typeOf(prototype) === 'f32'
    ? f32FromBits(word)
    : f64FromBits(u64(u64(u32(word)) << 32n) | u64(lowWord));
}

function replaceHighWord(x: number, word: i32): number {
  return createFromHighWord(x, word, typeOf(x) === 'f32' ? 0 : u32(f64ToBits(x)));
}

/** Negates `x` if `word` is negative. */
export function flipSign(x: number, word: i32): number {
  'use gpu';
  return replaceHighWord(x, getHighWord(x) ^ (word & (1 << 31)));
}

/** Returns `magnitude` with the sign and the float type of `source`. */
export function applySign(source: number, magnitude: number): number {
  'use gpu';
  const type = getFloatType(source);
  return ptx(type, 'none')`copysign.${type} $0, ${source}, ${convertToType(source, magnitude)};`;
}

/** Returns the unbiased exponent field of `x`, which is one below the normal range for zeros and subnormals. */
export function getExponent(x: number): i32 {
  'use gpu';
  const { bias, exponentShift } = getFormat(x);
  return ((getHighWord(x) >> exponentShift) & (2 * bias + 1)) - bias;
}

/** Returns `2 ** exponent` in the float type of `prototype`. `exponent` must be in the normal range. */
export function createPowerOfTwo(prototype: number, exponent: i32): number {
  'use gpu';
  const { bias, exponentShift } = getFormat(prototype);
  return createFromHighWord(prototype, (exponent + bias) << exponentShift);
}

/**
 * Returns `x * 2 ** exponent` for `x` near 1. Two factors are used so that the result can be subnormal or infinite and
 * is still rounded only once.
 */
export function scaleByPowerOfTwo(x: number, exponent: i32): number {
  'use gpu';
  const halfExponent = exponent >> 1;
  return x * createPowerOfTwo(x, halfExponent) * createPowerOfTwo(x, (exponent - halfExponent) | 0);
}

/** Decomposes a positive finite `x` as `mantissa * 2 ** exponent`, with `mantissa` between sqrt(1/2) and sqrt(2). */
export function decomposeFloat(x: number): { mantissa: number; exponent: i32 } {
  'use gpu';
  const { bias, precision, exponentShift } = getFormat(x);
  const isSubnormal = x < 2 ** (1 - bias);
  const normal = isSubnormal ? x * 2 ** precision : x;
  const sqrtHalfHighWord = Math.floor((bias - 2 + Math.SQRT2) * 2 ** exponentShift);
  const exponent = (getHighWord(normal) - sqrtHalfHighWord) >> exponentShift;
  return {
    mantissa: replaceHighWord(normal, (getHighWord(normal) - (exponent << exponentShift)) | 0),
    exponent: isSubnormal ? exponent - precision : exponent,
  };
}

/** Returns the integer nearest to `x * factor`, both as a float and as its low 32 bits. */
export function roundProduct(x: number, factor: number): { float: number; bits: i32 } {
  'use gpu';
  // A sum of this magnitude has no fraction bits, and an addition is faster than a conversion.
  const shifter = 1.5 * 2 ** (getFormat(x).precision - 1);
  const shifted = fma(x, factor, shifter);
  const bits = typeOf(x) === 'f32' ? (getHighWord(shifted) - F32_SHIFTER_BITS) | 0 : i32(f64ToBits(shifted));
  return { float: shifted - shifter, bits };
}
