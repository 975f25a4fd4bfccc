// Correct code may shuffle from an absent lane and discard the result, as in `if (lane + delta < n) sum += other`.
// This analysis scans forward from a shuffle for a select, guard or branch that could discard its result.

import type { Instruction, Register } from '../../ptx/syntax.js';
import { findBranchTarget, listRegisters, listResults } from './data-flow.js';
import { isControlTransfer, isMemoryWrite } from './instruction-kinds.js';

function canDiscardShuffle(instructions: readonly Instruction[], start: number): boolean {
  const shuffle = instructions[start];
  const undefinedValues = new Set<Register>(listRegisters(shuffle, [shuffle.operands[0]]));
  /** The results of other shuffles, such as the second half of a 64-bit value. */
  const otherShuffleResults = new Set<Register>();
  let isMixedIn = false;
  for (let index = start + 1; index < instructions.length; index++) {
    const instruction = instructions[index];
    const { opcode, guard, operands } = instruction;
    const isWrite = isMemoryWrite(instruction);
    const results = listResults(instruction);
    const sources = listRegisters(instruction, [guard, ...operands.slice(results.length > 0 ? 1 : 0)]);
    const isUsed = sources.some((register) => undefinedValues.has(register));
    if (isUsed && (guard || opcode.name === 'selp' || opcode.name === 'slct')) return true;
    if (isControlTransfer(instruction))
      return !isMixedIn || (!guard && (findBranchTarget(instruction) ?? Infinity) > index);
    if (isUsed && (isWrite || opcode.name === 'shfl')) return false;
    const areCompanions = sources.every((item) => undefinedValues.has(item) || otherShuffleResults.has(item));
    isMixedIn ||= isUsed && !areCompanions;
    for (const result of results) {
      if (isUsed) undefinedValues.add(result);
      else if (!guard) undefinedValues.delete(result);
      if (areCompanions || opcode.name === 'shfl') otherShuffleResults.add(result);
    }
  }
  return true;
}

export function createDiscardFinder(instructions: readonly Instruction[]): (shuffle: Instruction) => boolean {
  const resultsByShuffle = new Map<Instruction, boolean>();
  return (shuffle) =>
    resultsByShuffle.getOrInsertComputed(shuffle, () =>
      canDiscardShuffle(instructions, instructions.indexOf(shuffle)),
    );
}
