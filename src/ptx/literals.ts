// PTX's scalar types and numeric literals.
import type { Literal } from './syntax.js';

/** Returns the size in bytes of `type`, such as `u32`, or undefined if it is not a supported type. */
export function getTypeBytes(type: string): number | undefined {
  if (/^b?f16(x2)?$/.test(type)) return type.endsWith('x2') ? 4 : 2;
  return /^([bsu](8|16|32|64)|f32|f64)$/.test(type) ? Number(type.slice(1)) / 8 : undefined;
}

const scratch = new DataView(new ArrayBuffer(8));

function toFloatBits(value: number, width: number): bigint {
  if (width === 32) scratch.setFloat32(0, value);
  else scratch.setFloat64(0, value);
  return scratch.getBigUint64(0) >> BigInt(64 - width);
}

export function decodeFloatBits(bits: bigint, width: number): number {
  scratch.setBigUint64(0, bits << BigInt(64 - width));
  return width === 32 ? scratch.getFloat32(0) : scratch.getFloat64(0);
}

export function parseLiteral(text: string, negative: boolean): Literal | undefined {
  const createFloatLiteral = (bits: bigint, width: 32 | 64): Literal => {
    const sign = negative ? 1n << BigInt(width - 1) : 0n;
    return { kind: 'float', bits: bits ^ sign, width };
  };
  if (/^0f[\da-f]{8}$/i.test(text)) return createFloatLiteral(BigInt(`0x${text.slice(2)}`), 32);
  if (/^0d[\da-f]{16}$/i.test(text)) return createFloatLiteral(BigInt(`0x${text.slice(2)}`), 64);
  if (/^\d+(\.\d*(e[+-]?\d+)?|e[+-]?\d+)$/i.test(text))
    return createFloatLiteral(toFloatBits(Number(text), 64), 64);

  const digits = /^(0x[\da-f]{1,32}|0b[01]{1,64}|0[0-7]{0,32}|[1-9]\d{0,19})u?$/i.exec(text)?.[1];
  if (digits === undefined) return undefined;
  const magnitude = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  if (magnitude >> 64n !== 0n) return undefined;
  return { kind: 'integer', bits: negative ? -magnitude : magnitude };
}

/** Returns the unsigned bit pattern of `literal` as an operand of `width` bits. */
export function toLiteralBits(literal: Literal, width: number): bigint {
  if (literal.kind === 'integer' || literal.width === width || width < 32)
    return BigInt.asUintN(width, literal.bits);
  return toFloatBits(decodeFloatBits(literal.bits, literal.width), width);
}
