// Expands a call of a routine that is already active: it saves the registers, advances the stack and jumps back.
import { alignUp } from '../../abi/scalars.js';
import { listNames, createImplicitVariable, type Instruction, type Register } from '../../ptx/syntax.js';
import { createLabel, type Frame, type Local } from './frames.js';
import type { InstructionList } from './instruction-list.js';

/** The stack pointer, which is added to the offset of every local variable of a recursive kernel. */
export const STACK: Register = { kind: 'register', width: 32 };

/** The stack size for a thread's recursive calls. A GPU provides 1 KB, but saves far fewer registers. */
export const RECURSION_BYTES = 16_384;
/** The opcode of the pseudo-instruction that reports a stack overflow. It is not a valid PTX token. */
export const STACK_OVERFLOW = 'a recursive call';

const WORD: Register = { kind: 'register', width: 32 };
const SLOT_BYTES = 8;
const STACK_ALIGNMENT = 32;

function collectRegisters(frame: Frame, outermost: Frame): Set<Register> {
  const registers = new Set<Register>();
  for (let activeFrame = frame; activeFrame !== outermost.caller; activeFrame = activeFrame.caller!) {
    registers.add(activeFrame.returnTo);
    for (const instruction of activeFrame.body.instructions) {
      for (const name of listNames(instruction)) {
        const declaration = instruction.scope.resolveName(name);
        if (declaration?.kind === 'register') registers.add(declaration);
      }
    }
  }
  return registers;
}

/**
 * Emits a `call` of `target`, which is `frame` or one of its callers. Returns the end offset of the saved registers.
 */
export function addRecursiveCall(
  code: InstructionList,
  call: Instruction,
  frame: Frame,
  target: Frame,
  passed: readonly Local[],
): number {
  const registers = [...collectRegisters(frame, target)];
  const savedAt = alignUp(frame.end, SLOT_BYTES);
  const shift = alignUp(savedAt + SLOT_BYTES * registers.length, STACK_ALIGNMENT);
  const stack: Local = { ...createImplicitVariable('the stack', 'local', 0, call.line), offset: 0 };
  const getSaveSlot = (index: number): [Local, number] => [stack, savedAt + SLOT_BYTES * index];
  const emitCopy = (to: number, from: number, { bytes, alignment }: Local): void => {
    const step = alignment >= 4 && bytes % 4 === 0 && (to | from) % 4 === 0 ? 4 : 1;
    for (let byteOffset = 0; byteOffset < bytes; byteOffset += step) {
      code.emitInstruction(call, `ld.local.b${8 * step}`, [WORD, [stack, from + byteOffset]]);
      code.emitInstruction(call, `st.local.b${8 * step}`, [[stack, to + byteOffset], WORD]);
    }
  };
  const isResult = (index: number): boolean => index < target.routine.results.length;

  const hasStackSpace = createLabel();
  code.emitBranchIf(call, 'le.s32', STACK, RECURSION_BYTES - shift, hasStackSpace);
  code.emitInstruction(call, STACK_OVERFLOW, []);
  code.bindLabel(hasStackSpace);
  registers.forEach((register, index) => {
    if (register.width === 1) code.emitInstruction(call, 'selp.b32', [WORD, 1, 0, register]);
    code.emitInstruction(call, `st.local.b${Math.max(register.width, 32)}`, [
      getSaveSlot(index),
      register.width === 1 ? WORD : register,
    ]);
  });
  passed.forEach((local, index) => {
    if (!isResult(index)) emitCopy(target.passed[index].offset + shift, local.offset, local);
  });
  const resumption = createLabel();
  code.emitInstruction(call, 'add.u32', [STACK, STACK, shift]);
  code.emitInstruction(call, 'mov.u32', [target.returnTo, target.resumptions.push(resumption)]);
  code.emitInstruction(call, 'bra', [target.start]);

  code.bindLabel(resumption);
  code.emitInstruction(call, 'sub.u32', [STACK, STACK, shift]);
  passed.forEach((local, index) => {
    if (isResult(index)) emitCopy(local.offset, target.passed[index].offset + shift, local);
  });
  registers.forEach((register, index) => {
    code.emitInstruction(call, `ld.local.b${Math.max(register.width, 32)}`, [
      register.width === 1 ? WORD : register,
      getSaveSlot(index),
    ]);
    if (register.width === 1) code.emitInstruction(call, 'setp.ne.b32', [register, WORD, 0]);
  });
  return shift;
}
