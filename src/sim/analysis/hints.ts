// Recognizes the instructions by which Warpstep's own PTX passes hints to the simulator.
import { HINT_REGISTERS, type SimulatorHint } from '../../abi/simulator-hints.js';
import { decodeOpcode } from '../../ptx/decoder.js';
import type { Instruction } from '../../ptx/syntax.js';

const HINTS_BY_REGISTER = new Map<string, SimulatorHint>(
  Object.entries(HINT_REGISTERS).map(([hint, register]) => [register, hint as SimulatorHint]),
);

const MOVE_WORD = decodeOpcode('mov.u32');

/** Returns `instruction`, with `hint` set if it writes a hint register or compares the abort flag. */
export function markHint(instruction: Instruction): Instruction {
  const { opcode, operands } = instruction;
  const operand = operands[opcode.name === 'setp' ? 1 : 0];
  const hint = operand?.kind === 'name' ? HINTS_BY_REGISTER.get(operand.name) : undefined;
  // This atomic limits how many threads of a GPU read the host's abort flag. As a write, it would hide a deadlock.
  const isElection = hint === 'abortFlag' && opcode.name === 'atom';
  if (isElection || (hint === 'prefetchedByte' && opcode.name === 'ld'))
    return { ...instruction, opcode: MOVE_WORD, operands: [operand, { kind: 'integer', bits: 0n }] };
  return hint ? { ...instruction, hint } : instruction;
}

export function isAbortClockRead({ hint, opcode }: Instruction): boolean {
  return hint === 'abortClock' && opcode.name === 'mov';
}

/** Polling the abort flag is no wait for another thread, and must not prevent the proof of a deadlock. */
export function isAbortFlagLoad({ hint, opcode }: Instruction): boolean {
  return hint === 'abortFlag' && opcode.name === 'ld';
}

/** Whether `instruction` is the comparison directly before the branch by which an aborted thread exits. */
export function isAbortFlagTest({ hint, opcode }: Instruction): boolean {
  return hint === 'abortFlag' && opcode.name === 'setp';
}
