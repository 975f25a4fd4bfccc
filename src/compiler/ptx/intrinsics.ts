// Instruction selection for atomics, fences, barriers, votes and shuffles, and the text of inline PTX.
import { getScalarBytes, WARP_SIZE } from '../../abi/scalars.js';
import { fillTemplate } from '../ir/inline-asm.js';
import type { Atomic, Barrier, InlineAsm, Intrinsic } from '../ir/ir.js';
import { getTypeSuffix, type PtxWriter } from './writer.js';

const FULL_MASK = 0xffffffff;

function formatAtomic(
  { operation, order, scope, space, type }: Atomic,
  result: string | undefined,
  [address, ...operands]: string[],
): string {
  const qualifiers = `${order}.${scope}.${space}`;
  const isArithmetic = operation === 'add' || operation === 'min' || operation === 'max';
  const suffix = isArithmetic ? getTypeSuffix(type) : `b${getScalarBytes(type) * 8}`;
  const sources = [`[${address}]`, ...operands].join(', ');
  if (operation === 'load') return `ld.${qualifiers}.${suffix} ${result}, ${sources}`;
  if (operation === 'store') return `st.${qualifiers}.${suffix} ${sources}`;
  const modifiers = `${qualifiers}.${operation}.${suffix}`;
  return result ? `atom.${modifiers} ${result}, ${sources}` : `red.${modifiers} ${sources}`;
}

function formatBarrier({ mode }: Barrier, result: string | undefined, [condition]: string[]): string {
  if (mode === 'warp') return `bar.warp.sync ${FULL_MASK}`;
  if (mode === 'block') return 'bar.sync 0';
  return `bar.red.${mode === 'any' ? 'or.pred' : 'popc.u32'} ${result}, 0, ${condition}`;
}

function writeInlineAsm(writer: PtxWriter, inlineAsm: InlineAsm): void {
  const lines = fillTemplate(inlineAsm, (value) => writer.getOperand(value))
    .trim()
    .split(/\s*\n\s*/);
  // Braces give each copy its own scope for the registers and labels that it declares.
  const isScoped = lines.length > 1 || /\.reg|:/.test(lines[0]);
  for (const line of isScoped ? ['{', ...lines, '}'] : lines) writer.writeRaw(`  ${line}`);
}

export function writeIntrinsic(writer: PtxWriter, intrinsic: Intrinsic): void {
  if (intrinsic.kind === 'inlineAsm') return writeInlineAsm(writer, intrinsic);
  const [result] = intrinsic.results.map((value) => writer.getOperand(value));
  const args = intrinsic.args.map((value) => writer.getOperand(value));
  switch (intrinsic.kind) {
    case 'atomic':
      return writer.writeInstructions(formatAtomic(intrinsic, result, args));
    case 'fence':
      return writer.writeInstructions(`fence.${intrinsic.order}.${intrinsic.scope}`);
    case 'barrier':
      return writer.writeInstructions(formatBarrier(intrinsic, result, args));
    case 'ballot':
      return writer.writeInstructions(`vote.sync.ballot.b32 ${result}, ${args[0]}, ${FULL_MASK}`);
    case 'shuffle':
      return writer.writeInstructions(
        `shfl.sync.${intrinsic.mode}.b32 ${result}, ${args.join(', ')}, ${WARP_SIZE - 1}, ${FULL_MASK}`,
      );
  }
}
