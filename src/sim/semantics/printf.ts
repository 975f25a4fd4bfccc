// C's `printf`, as the host's C library formats it for a GPU. Each character of a string here holds one byte.
import { alignUp } from '../../abi/scalars.js';
import { decomposeDouble } from './fma.js';

export type ByteReader = (address: number) => number;

const CONVERSION = /%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t)?([diouxXcspfFeEgGaA%])/g;
/** Bounds a width or precision, so that a corrupt one cannot exhaust memory. */
const MAX_FIELD = 2 ** 16;
const RADIXES: Partial<Record<string, number>> = { o: 8, x: 16 };
const HEX_DIGITS = 13;

interface Field {
  /** A sign or `0x`, which comes before any zero padding. */
  readonly prefix: string;
  readonly text: string;
  readonly takesZeros: boolean;
}

export function readString(read: ByteReader, address: number, limit = Infinity): string {
  let text = '';
  for (let byte; text.length < limit && (byte = read(address + text.length)) !== 0;)
    text += String.fromCharCode(byte);
  return text;
}

function divideToEven(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return 2n * (dividend % divisor) + (quotient & 1n) > divisor ? quotient + 1n : quotient;
}

/** The digits of `size * 10 ** power`. JavaScript's own methods round ties away from zero, and C's to even. */
function computeScaledDigits(size: number, power: number): string {
  const [integer, exponent] = decomposeDouble(size);
  const computeScaleFactor = (sign: number): bigint =>
    (10n ** BigInt(Math.max(sign * power, 0))) << BigInt(Math.max(sign * exponent, 0));
  return String(divideToEven(integer * computeScaleFactor(1), computeScaleFactor(-1)));
}

function insertDecimalPoint(digits: string, fractionDigits: number): string {
  const padded = digits.padStart(fractionDigits + 1, '0');
  return `${padded.slice(0, padded.length - fractionDigits)}.${padded.slice(padded.length - fractionDigits)}`;
}

function formatScientific(size: number, fractionDigits: number): [mantissa: string, exponent: number] {
  let exponent = Number(size.toExponential(20).split('e')[1]);
  if (computeScaledDigits(size, fractionDigits - exponent).length > fractionDigits + 1) exponent++;
  return [insertDecimalPoint(computeScaledDigits(size, fractionDigits - exponent), fractionDigits), exponent];
}

function formatExponent(exponent: number, digits: number): string {
  return `${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(digits, '0')}`;
}

/** The returned number always has a decimal point. */
function splitFloat(size: number, kind: string, precision: number | undefined): [string, suffix: string] {
  if (kind === 'a') {
    const [integer, exponent] = decomposeDouble(size);
    const fractionDigits = precision ?? HEX_DIGITS;
    const digits = divideToEven(integer << BigInt(4 * fractionDigits), 1n << 52n).toString(16);
    return [
      insertDecimalPoint(digits, fractionDigits),
      `p${formatExponent(size === 0 ? 0 : exponent + 52, 1)}`,
    ];
  }
  const fractionDigits = kind === 'g' ? Math.max(precision ?? 6, 1) - 1 : (precision ?? 6);
  const formatFixedPoint = (count: number): [string, string] => [
    insertDecimalPoint(computeScaledDigits(size, count), count),
    '',
  ];
  if (kind === 'f') return formatFixedPoint(fractionDigits);
  const [mantissa, exponent] = formatScientific(size, fractionDigits);
  if (kind === 'g' && exponent >= -4 && exponent <= fractionDigits)
    return formatFixedPoint(fractionDigits - exponent);
  return [mantissa, `e${formatExponent(exponent, 2)}`];
}

function formatSign(isNegative: boolean, flags: string): string {
  return isNegative ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
}

function formatFloat(bits: bigint, kind: string, flags: string, precision: number | undefined): Field {
  const size = Math.abs(new Float64Array(BigUint64Array.of(bits).buffer)[0]);
  const sign = formatSign(bits >> 63n !== 0n, flags);
  if (!Number.isFinite(size)) return { prefix: sign, text: size > 0 ? 'inf' : 'nan', takesZeros: false };
  const [fullText, suffix] = splitFloat(size, kind, precision);
  const keepsPoint = flags.includes('#');
  const dropsZeros = kind === 'g' ? !keepsPoint : kind === 'a' && precision === undefined;
  const number = dropsZeros
    ? fullText.slice(0, fullText.split('').findLastIndex((c) => c !== '0') + 1)
    : fullText;
  const text = (keepsPoint ? number : number.replace(/\.$/, '')) + suffix;
  return { prefix: kind === 'a' ? `${sign}0x` : sign, text, takesZeros: true };
}

function formatInteger(value: bigint, kind: string, flags: string, precision: number | undefined): Field {
  const digits = value === 0n ? '' : (value < 0n ? -value : value).toString(RADIXES[kind] ?? 10);
  const isAlternate = flags.includes('#');
  const text = (isAlternate && kind === 'o' ? `0${digits}` : digits).padStart(precision ?? 1, '0');
  const hexPrefix = isAlternate && kind === 'x' && value !== 0n ? '0x' : '';
  const prefix = 'di'.includes(kind) ? formatSign(value < 0n, flags) : hexPrefix;
  return { prefix, text, takesZeros: precision === undefined };
}

function padField({ prefix, text, takesZeros }: Field, flags: string, width: number): string {
  if (flags.includes('-') || width < 0) return (prefix + text).padEnd(Math.abs(width));
  if (takesZeros && flags.includes('0')) return prefix + text.padStart(width - prefix.length, '0');
  return (prefix + text).padStart(width);
}

/** Formats the arguments at address `start`, each aligned to its size. `count` is the number of arguments consumed. */
export function formatText(read: ByteReader, format: string, start: number): { text: string; count: number } {
  let [offset, count] = [0, 0];
  function readArgument(bytes: number): bigint {
    let bits = 0n;
    offset = alignUp(offset, bytes);
    for (let index = 0; index < bytes; index++) bits |= BigInt(read(start + offset++)) << BigInt(8 * index);
    count++;
    return bits;
  }
  function readFieldSize(text: string): number {
    const given = text === '*' ? Number(BigInt.asIntN(32, readArgument(4))) : Number(text);
    return Math.max(Math.min(given, MAX_FIELD), -MAX_FIELD);
  }
  function formatArgument(kind: string, size: string, flags: string, precision: number | undefined): Field {
    const createTextField = (text: string): Field => ({ prefix: '', text, takesZeros: false });
    if (kind === 'c') return createTextField(String.fromCharCode(Number(readArgument(4) & 255n)));
    if ('fega'.includes(kind)) return formatFloat(readArgument(8), kind, flags, precision);
    if (kind === 's' || kind === 'p') {
      const address = readArgument(8);
      if (address === 0n) return createTextField(kind === 's' ? '(null)' : '(nil)');
      return createTextField(
        kind === 's' ? readString(read, Number(address), precision) : `0x${address.toString(16)}`,
      );
    }
    const width = size === '' ? 32 : size === 'h' ? 16 : size === 'hh' ? 8 : 64;
    const bits = readArgument(width === 64 ? 8 : 4);
    const value = 'di'.includes(kind) ? BigInt.asIntN(width, bits) : BigInt.asUintN(width, bits);
    return formatInteger(value, kind, flags, precision);
  }

  const text = format.replaceAll(CONVERSION, (...parts: (string | undefined)[]) => {
    const [, flags = '', widthText = '', precisionText, size = '', letter = ''] = parts;
    if (letter === '%') return '%';
    const width = readFieldSize(widthText);
    const precision = precisionText === undefined ? -1 : readFieldSize(precisionText);
    const kind = letter.toLowerCase();
    const padded = padField(
      formatArgument(kind, size, flags, precision < 0 ? undefined : precision),
      flags,
      width,
    );
    return kind === letter ? padded : padded.toUpperCase();
  });
  return { text, count };
}
