// Splits a linked entry into the superblocks that become steps.
import { expectOperands, rejectInstruction, type Instruction } from '../../ptx/syntax.js';
import { findBranchTarget } from '../analysis/data-flow.js';
import { isStrongAccess, JUMPS } from '../analysis/instruction-kinds.js';
import type { CollectiveBuilder } from './collective-operands.js';
import { findCollective } from './collectives.js';

/** V8 optimizes only functions of moderate size. */
const MAX_SUPERBLOCK_LENGTH = 160;

/**
 * A range of instructions with one entry and any number of exits. Conditional branches leave from the middle, so a
 * bounds check does not need a lane loop of its own.
 */
export interface Superblock {
  readonly start: number;
  readonly end: number;
  /** Set if the superblock is a single collective instruction. */
  readonly collective?: CollectiveBuilder;
  /** Set for the step that only tests the guard of the collective at `start`. */
  readonly isGuardTest?: boolean;
}

/** Returns the index of the instruction that `instruction` jumps to, or undefined if it ends the thread. */
export function getJumpTarget(instruction: Instruction): number | undefined {
  const [operand] = expectOperands(instruction, instruction.opcode.name === 'bra' ? 1 : 0);
  if (!operand) return undefined;
  return findBranchTarget(instruction) ?? rejectInstruction(instruction, 'its target is not a label');
}

const buildPreemptionPoint: CollectiveBuilder =
  ({ next }) =>
  (warp, lanes) =>
    warp.passPreemptionPoint(next, lanes);

/**
 * With `isPreemptible`, adds a preemption point after each strong access, since other threads may be waiting for it.
 */
export function splitIntoSuperblocks(
  instructions: readonly Instruction[],
  isPreemptible: boolean,
): Superblock[] {
  const targets = new Set(instructions.filter(({ opcode }) => JUMPS.has(opcode)).map(getJumpTarget));
  const superblocks: Superblock[] = [];
  let start = 0;
  const endSuperblockAt = (end: number): void => {
    if (end > start) superblocks.push({ start, end });
    start = end;
  };

  instructions.forEach((instruction, index) => {
    const collective = findCollective(instruction);
    if (collective || targets.has(index) || index - start === MAX_SUPERBLOCK_LENGTH) endSuperblockAt(index);
    if (collective) {
      if (instruction.guard) superblocks.push({ start, end: start, isGuardTest: true });
      superblocks.push({ start, end: ++start, collective });
    } else if (JUMPS.has(instruction.opcode) && !instruction.guard) {
      endSuperblockAt(index + 1);
    } else if (isPreemptible && isStrongAccess(instruction)) {
      endSuperblockAt(index + 1);
      superblocks.push({ start, end: start, collective: buildPreemptionPoint });
    }
  });
  endSuperblockAt(instructions.length);
  // A thread that executes past the last instruction exits in this empty superblock.
  return [...superblocks, { start, end: start }];
}
