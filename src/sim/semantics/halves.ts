// The float formats of 16 and 8 bits.
import { asF64, asWords } from './bits.js';
import { roundHalfEven, type Rounding } from './rounding.js';

type Format = 'f16' | 'bf16' | 'e4m3' | 'e5m2';

/** `infinity` is the first encoding that is not finite. In e4m3, which has no infinity, that is the NaN. */
const FORMATS = {
  f16: { fractionBits: 10, minExponent: -14, infinity: 0x7c00, signBit: 0x8000 },
  bf16: { fractionBits: 7, minExponent: -126, infinity: 0x7f80, signBit: 0x8000 },
  e4m3: { fractionBits: 3, minExponent: -6, infinity: 0x7f, signBit: 0x80 },
  e5m2: { fractionBits: 2, minExponent: -14, infinity: 0x7c, signBit: 0x80 },
};
const SIGN = 0x8000;
const MIN_POWER = -160;
/** Powers of two from `2 ** MIN_POWER` on. V8 computes `**` by a slow call. */
const POWERS_OF_TWO = Float64Array.from({ length: -2 * MIN_POWER }, (_, index) => 2 ** (index + MIN_POWER));

/** Returns the number that the low bits of `word` encode in `format`. */
export function decodeHalf(word: number, format: Format): number {
  const { fractionBits, minExponent, infinity, signBit } = FORMATS[format];
  const bits = word & (signBit - 1);
  if (bits > infinity || bits === signBit - 1) return NaN;
  const scale = Math.max((bits >> fractionBits) - 1, 0);
  const size =
    bits === infinity
      ? Infinity
      : (bits - (scale << fractionBits)) * POWERS_OF_TWO[minExponent + scale - fractionBits - MIN_POWER];
  return word & signBit ? -size : size;
}

export function toHalf(value: number, format: Format, rounding: Rounding = 'rn'): number {
  const { fractionBits, minExponent, infinity, signBit } = FORMATS[format];
  if (Number.isNaN(value)) return signBit - 1;
  asF64[0] = value;
  const sign = asWords[1] < 0 ? signBit : 0;
  if (!Number.isFinite(value)) return sign | infinity;
  const exponent = Math.max(((asWords[1] >>> 20) & 0x7ff) - 1023, minExponent);
  const units = Math.abs(value) * 2 ** (fractionBits - exponent);
  const roundsAwayFromZero = rounding === (sign ? 'rm' : 'rp');
  const kept =
    rounding === 'rn' ? roundHalfEven(units) : roundsAwayFromZero ? Math.ceil(units) : Math.floor(units);
  // The leading bit, and a carry out of it, add to the exponent field.
  const bits = ((exponent - minExponent) << fractionBits) + kept;
  return sign | Math.min(bits, rounding === 'rn' || roundsAwayFromZero ? infinity : infinity - 1);
}

/** `.satfinite`: like `toHalf`, but a value beyond the range of `format` becomes its largest finite one. */
export function toFiniteHalf(value: number, format: Format, rounding: Rounding = 'rn'): number {
  const { infinity, signBit } = FORMATS[format];
  const bits = toHalf(value, format, rounding);
  return (bits & (signBit - 1)) === infinity && !Number.isNaN(value) ? bits - 1 : bits;
}

export function roundToHalf(value: number, format: Format, rounding: Rounding): number {
  return decodeHalf(toHalf(value, format, rounding), format);
}

/** `.ftz`: a subnormal becomes a zero of the same sign. */
export function flushHalf(word: number, format: Format): number {
  return word & FORMATS[format].infinity ? word : word & SIGN;
}

/** `.ftz` on a result, by the same rule as for f32. */
export function toFlushedHalf(value: number, format: Format): number {
  const bits = toHalf(value, format);
  return (toHalf(2 * value, format) & ~SIGN) >> FORMATS[format].fractionBits < 2 ? bits & SIGN : bits;
}
