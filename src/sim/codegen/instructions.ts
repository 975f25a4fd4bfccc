// Selects the emitter for an instruction that each lane executes independently.
import { createOpcodeSet } from '../../ptx/opcode-table.js';
import { expectOperands, rejectInstruction, type Instruction } from '../../ptx/syntax.js';
import { isAbortClockRead } from '../analysis/hints.js';
import { INDEXED_BRANCHES } from '../analysis/instruction-kinds.js';
import { STACK_OVERFLOW } from '../linker/recursion.js';
import {
  emitAddressConversion,
  emitCarrying,
  emitConversion,
  emitSpaceTest,
  emitCompare,
  emitMove,
  emitMultiplyAdd,
  emitDefinedInstruction,
} from './compute.js';
import { emitAsyncGroup, emitAtomic, emitFence, emitLoad, emitPrefetch, emitStore } from './memory-ops.js';
import type { Operands } from './operands.js';
import { emitCall, emitFault } from './system-calls.js';
import { toValue } from './values.js';

const TRAPS = createOpcodeSet('trap');

function emitTrap(operands: Operands): void {
  const { instruction } = operands;
  if (!TRAPS.has(instruction.opcode)) rejectInstruction(instruction);
  expectOperands(instruction, 0);
  emitFault(operands, 'assert', 'was reached');
}

/** The linker has put a branch before `brx.idx` for each valid index, so only an invalid one reaches it. */
function emitSwitch(operands: Operands): void {
  if (!INDEXED_BRANCHES.has(operands.instruction.opcode)) rejectInstruction(operands.instruction);
  emitFault(operands, 'bounds', 'has an index past its list of targets');
}

function emitStackOverflow(operands: Operands): void {
  emitFault(operands, 'bounds', 'overflows the stack');
}

/** The abort flag is polled by a clock of its own, so that polling neither takes virtual time nor marks a spin wait. */
function emitAbortClockRead(operands: Operands): void {
  const { code, instruction } = operands;
  operands.writeValue(instruction.operands[0], toValue(code.hoistExpression('warp.launch.abortClock')));
}

/** By instruction name. Any other instruction has a definition in `semantics/`, or is rejected. */
const EMITTERS = new Map([
  ['mov', emitMove],
  ['cvta', emitAddressConversion],
  ['mad', emitMultiplyAdd],
  ['setp', emitCompare],
  ['ld', emitLoad],
  ['st', emitStore],
  ['atom', emitAtomic],
  ['red', emitAtomic],
  ['fence', emitFence],
  ['membar', emitFence],
  ['trap', emitTrap],
  ['cvt', emitConversion],
  ['isspacep', emitSpaceTest],
  ['mad24', emitMultiplyAdd],
  ['ldu', emitLoad],
  ['prefetch', emitPrefetch],
  ['cp', emitAsyncGroup],
  ['call', emitCall],
  ['brx', emitSwitch],
  [STACK_OVERFLOW, emitStackOverflow],
]);

function selectEmitter(instruction: Instruction): (operands: Operands) => void {
  const { opcode } = instruction;
  if (isAbortClockRead(instruction)) return emitAbortClockRead;

  if (['addc', 'subc', 'madc'].includes(opcode.name) || opcode.modifiers.includes('cc')) return emitCarrying;
  return EMITTERS.get(opcode.name) ?? emitDefinedInstruction;
}

export function emitInstruction(operands: Operands): void {
  const { guard } = operands.instruction;
  const emitBody = selectEmitter(operands.instruction);
  if (guard) operands.code.emitGuardedCode(operands.readBits(guard, 'pred')[0], () => emitBody(operands));
  else emitBody(operands);
}

/** Returns the names of the PTX instructions that have an emitter of their own. */
export function listEmitterNames(): string[] {
  return [...EMITTERS.keys()].filter((name) => name !== STACK_OVERFLOW);
}
