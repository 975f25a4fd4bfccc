// Finds the loads of shared memory whose reads need no record once two other threads have read the same bytes.
// If nothing can order those two reads before the next block barrier, any write before that barrier races with one of them.
import type { Instruction } from '../../ptx/syntax.js';
import type { ReadReach } from '../memory-model/access-site.js';
import { findBranchTarget } from './data-flow.js';
import { isBarrier, isFence, JUMPS } from './instruction-kinds.js';

function isWarpSync({ opcode }: Instruction): boolean {
  return opcode.name === 'bar' && opcode.modifiers.includes('warp');
}

/** Whether `instruction` is a barrier that has no thread count, and so waits for the whole block. */
function isBlockBarrier(instruction: Instruction): boolean {
  const operandCount = instruction.opcode.modifiers.includes('red') ? 3 : 1;
  return isBarrier(instruction) && !isWarpSync(instruction) && instruction.operands.length === operandCount;
}

/** Whether `instruction` can order its thread's earlier accesses before those of another warp, but not of all. */
function isRelease(instruction: Instruction): boolean {
  const { order } = instruction.opcode;
  if (isBarrier(instruction)) return !isBlockBarrier(instruction) && !isWarpSync(instruction);
  return isFence(instruction) || order === 'release' || order === 'acq_rel';
}

/** Returns the function that tells how far a read by one of `instructions` can be ordered before the next block barrier. */
export function createReachFinder(instructions: readonly Instruction[]): (load: Instruction) => ReadReach {
  const predecessors = Array.from({ length: instructions.length + 1 }, (): number[] => []);
  instructions.forEach((instruction, index) => {
    const target = findBranchTarget(instruction);
    if (target !== undefined) predecessors[target].push(index);
    if (instruction.guard || !(JUMPS.has(instruction.opcode) || isBlockBarrier(instruction)))
      predecessors[index + 1].push(index);
  });
  /** Returns the instructions from which a thread can reach one that satisfies `isTarget`, with no block barrier. */
  function findSources(isTarget: (instruction: Instruction) => boolean): Set<Instruction> {
    const indices = new Set(instructions.keys().filter((index) => isTarget(instructions[index])));
    for (const index of indices) for (const predecessor of predecessors[index]) indices.add(predecessor);
    return new Set(indices.values().map((index) => instructions[index]));
  }
  const beforeRelease = findSources(isRelease);
  const beforeWarpSync = findSources(isWarpSync);
  // A lane can release the reads of the lanes that it has synchronized with.
  const canRelayRelease = beforeRelease.values().some(isWarpSync);
  return (load) => {
    if (beforeRelease.has(load)) return 'grid';
    return beforeWarpSync.has(load) ? (canRelayRelease ? 'grid' : 'warp') : 'thread';
  };
}
