// Runs one instruction on many operands, a thread for each set.
import { runPtx } from './harness.js';

export type RegisterType = 'b32' | 'b64' | 'pred';

const SLOTS = 5;

/** Returns a body in which each thread reads its operands from 64-bit slots and writes its result to the first. */
function createInstructionBody(opcode: string, types: readonly RegisterType[]): string {
  const names = types.map((type, index) => ({ b32: '%r', b64: '%rd', pred: '%p' })[type] + index);
  const loads = types.slice(1).map((type, position) => {
    const slot = `[%mine+${8 * (position + 1)}]`;
    const name = names[position + 1];
    return type === 'pred'
      ? `ld.global.b32 %r9, ${slot}; setp.ne.b32 ${name}, %r9, 0;`
      : `ld.global.${type} ${name}, ${slot};`;
  });
  const store =
    types[0] === 'pred'
      ? 'selp.b32 %r0, 1, 0, %p0; st.global.b32 [%mine], %r0;'
      : `st.global.${types[0]} [%mine], ${names[0]};`;
  return [
    `mad.wide.s32 %mine, %rank, ${8 * SLOTS}, %data;`,
    ...loads,
    `${opcode} ${names.join(', ')};`,
    store,
  ].join('\n');
}

/** `types` starts with the result's. Operands and results are bit patterns. */
export async function evaluateInstruction(
  opcode: string,
  types: readonly RegisterType[],
  cases: readonly (readonly bigint[])[],
): Promise<bigint[]> {
  const data = new BigUint64Array(SLOTS * cases.length);
  cases.forEach((operands, index) => data.set(operands, SLOTS * index + 1));
  const { fault } = await runPtx(createInstructionBody(opcode, types), { blocks: cases.length, data });
  if (fault) throw new Error(fault.message);
  return cases.map((_, index) => data[SLOTS * index]);
}

export function toFloatBits(value: number, width: number): bigint {
  if (width === 32) return BigInt(new Uint32Array(Float32Array.of(value).buffer)[0]);
  return new BigUint64Array(Float64Array.of(value).buffer)[0];
}

export function decodeFloatBits(bits: bigint, width: number): number {
  const { buffer } = BigUint64Array.of(bits);
  return width === 32 ? new Float32Array(buffer)[0] : new Float64Array(buffer)[0];
}

/** Returns `value` wrapped to the range of `type`, such as `s16`. */
export function wrapToType(type: string, value: bigint): bigint {
  if (type === 'pred') return value & 1n;
  const bits = Number(type.slice(1));
  return type.startsWith('s') ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}
