// Classifies decoded instructions, for the analyses and the code generator.
import { createOpcodeSet } from '../../ptx/opcode-table.js';
import type { Instruction } from '../../ptx/syntax.js';
import { isAbortClockRead, isAbortFlagLoad } from './hints.js';

/** The instructions that have `name` as their first word, in any form. */
function matchNames(...names: string[]): (instruction: Instruction) => boolean {
  const nameSet = new Set(names);
  return ({ opcode }) => nameSet.has(opcode.name);
}

export const isLoad = matchNames('ld', 'ldu');
export const isAtomic = matchNames('atom', 'red');
export const isMemoryWrite = matchNames('st', 'atom', 'red');
export const isFence = matchNames('fence', 'membar');
export const isBarrier = matchNames('bar', 'barrier');
export const isCollective = matchNames(
  'bar',
  'barrier',
  'shfl',
  'vote',
  'redux',
  'match',
  'elect',
  'mma',
  'wmma',
  'movmatrix',
);
export const isControlTransfer = matchNames('bra', 'brx', 'ret', 'exit');
export const canHaveSecondResult = matchNames('setp', 'shfl', 'match', 'elect');

export const CALLS = createOpcodeSet('call{,.uni}');
export const INDEXED_BRANCHES = createOpcodeSet('brx.idx{,.uni}');
export const RETURNS = createOpcodeSet('ret{,.uni}');
/** The direct branches, and the instructions that end a thread once all calls are inlined. */
export const JUMPS = createOpcodeSet('{bra,ret}{,.uni}', 'exit');

const CLOCK_REGISTER = /^%(clock|globaltimer)/;

/** Whether `instruction` reads a clock, other than to decide when to poll the abort flag. */
export function isClockRead(instruction: Instruction): boolean {
  return (
    !isAbortClockRead(instruction) &&
    instruction.operands.some((operand) => operand.kind === 'name' && CLOCK_REGISTER.test(operand.name))
  );
}

export function isCompareExchange({ opcode }: Instruction): boolean {
  return opcode.name === 'atom' && opcode.modifiers.includes('cas');
}

/** Whether `instruction` is an `atom` of one integer that leaves any value unchanged, and so serves as a load. */
export function isIdentityUpdate({ opcode, operands }: Instruction): boolean {
  const [value, newValue] = operands
    .slice(2)
    .map((operand) => (operand.kind === 'integer' ? operand.bits : undefined));
  if (opcode.name !== 'atom' || value === undefined) return false;
  const hasOperation = (...names: string[]): boolean => names.some((name) => opcode.modifiers.includes(name));
  return hasOperation('cas') ? value === newValue : value === 0n && hasOperation('add', 'or', 'xor');
}

/** The modifier of the store by which the linker implements `cp.async`. No PTX modifier has a space. */
export const ASYNC_STORE = 'of cp_async';

/** Atomics, and loads and stores with an order. A volatile access is a relaxed one at system scope. */
export function isStrongAccess(instruction: Instruction): boolean {
  const { name, order = 'weak' } = instruction.opcode;
  if (isAtomic(instruction)) return true;
  return (name === 'ld' || name === 'st') && order !== 'weak' && !isAbortFlagLoad(instruction);
}

/** Whether `instruction` may return a value that has been overwritten. */
export function canReadStale(instruction: Instruction): boolean {
  return (isLoad(instruction) && isStrongAccess(instruction)) || isIdentityUpdate(instruction);
}
