// Converts between the bits of a matrix element of up to 32 bits and its value.
import { asF32, asWords } from '../semantics/bits.js';
import { decodeHalf, toHalf } from '../semantics/halves.js';

/** The 13 low bits of a tf32 are ignored. */
const TF32_MASK = -1 << 13;
const CANONICAL_NAN = 0x7fff_ffff;

function decodeSingle(word: number): number {
  asWords[0] = word;
  return asF32[0];
}

function encodeSingle(value: number): number {
  asF32[0] = value;
  return Number.isNaN(value) ? CANONICAL_NAN : asWords[0];
}

/** Returns the function that gives the value of the element of `type` in the low `bits` bits of a word. */
export function createElementDecoder(type: string, bits: number): (word: number) => number {
  const unused = 32 - bits;
  if (type === 'f32') return decodeSingle;
  if (type === 'tf32') return (word) => decodeSingle(word & TF32_MASK);
  if (type === 'f16' || type === 'bf16' || type === 'e4m3' || type === 'e5m2')
    return (word) => decodeHalf(word, type);
  return type.startsWith('s') ? (word) => (word << unused) >> unused : (word) => (word << unused) >>> unused;
}

/** Returns the function that gives the bits of a result of `type`, which is f32, f16 or s32. */
export function createElementEncoder(type: string): (value: number) => number {
  if (type === 'f32') return encodeSingle;
  return type === 'f16' ? (value) => toHalf(value, 'f16') : (value) => value | 0;
}
