// Classifies instructions by their side effects and by the threads that they wait for.
import type { PtxEffect } from '../../abi/primitives.js';
import { splitTokens } from '../../ptx/lexer.js';
import { toScannableText } from './inline-asm.js';
import type { InlineAsm, Instruction, Intrinsic } from './ir.js';

/** The ways to write the member mask of all 32 lanes, at the end of a statement. */
const FULL_MASK_OPERAND = /,(0xffffffff|4294967295|-1)U?$/i;
const WARP_COLLECTIVES = new Set(['vote', 'shfl', 'match', 'redux']);

export function isIntrinsic(instruction: Instruction): instruction is Intrinsic {
  return 'results' in instruction;
}

export function getEffect(intrinsic: Intrinsic): PtxEffect {
  switch (intrinsic.kind) {
    case 'inlineAsm':
      return intrinsic.effect;
    case 'atomic':
      return intrinsic.operation === 'load' ? 'read' : 'write';
    case 'ballot':
    case 'shuffle':
      return 'volatile';
    default:
      return 'write';
  }
}

/** Whether `instruction` is an intrinsic that must not be moved, merged or removed. */
export function isPinnedIntrinsic(instruction: Instruction): boolean {
  return isIntrinsic(instruction) && getEffect(instruction) !== 'none';
}

/** Whether `instruction` can change what a later load returns. An intrinsic that only reads memory may still acquire. */
export function clobbersMemory(instruction: Instruction): boolean {
  if (!isIntrinsic(instruction)) return instruction.kind === 'store';
  const effect = getEffect(instruction);
  return effect === 'read' || effect === 'write';
}

/** Whether `instruction` waits for other lanes: a barrier, or an instruction with a member mask. */
export function isCollective(instruction: Instruction): boolean {
  const { kind } = instruction;
  if (kind !== 'inlineAsm') return kind === 'barrier' || kind === 'ballot' || kind === 'shuffle';
  return instruction.statements.some(
    ({ opcode: { name, modifiers } }) => name === 'bar' || name === 'barrier' || modifiers.includes('sync'),
  );
}

/**
 * If every lane of the warp must execute `instruction`, returns the name of its PTX instruction: `bar` for a block
 * barrier, `bar.warp`, `vote`, `shfl`, `match` or `redux`.
 */
export function getFullWarpCollectiveName(instruction: Instruction): string | undefined {
  switch (instruction.kind) {
    case 'barrier':
      return instruction.mode === 'warp' ? 'bar.warp' : 'bar';
    case 'ballot':
      return 'vote';
    case 'shuffle':
      return 'shfl';
    case 'inlineAsm':
      return isCollective(instruction) ? getLeadingCollectiveName(instruction) : undefined;
    default:
      return undefined;
  }
}

/** Only the first statement of `asm` counts, and only without a guard, since some lanes may skip any other. */
function getLeadingCollectiveName(asm: InlineAsm): string | undefined {
  const [{ opcode }] = asm.statements;
  const tokens = splitTokens(toScannableText(asm));
  if (tokens[0] !== opcode.text) return undefined;
  const isWarpBarrier = opcode.name === 'bar' && opcode.modifiers.includes('warp');
  if (opcode.name === 'bar' && !isWarpBarrier) return 'bar';
  if (!FULL_MASK_OPERAND.test(`,${tokens.slice(1, tokens.indexOf(';')).join('')}`)) return undefined;
  if (isWarpBarrier) return 'bar.warp';
  return WARP_COLLECTIVES.has(opcode.name) ? opcode.name : undefined;
}
