// Works around a ptxas bug. It may reconverge a warp for a barrier, vote or shuffle anywhere in the basic block, even
// before the store that releases a lock. A lane that spins on that store then never arrives. Only an explicit warp
// barrier stays after the store, so this pass inserts one.
import type { Barrier, Instruction, Label, Loop } from '../ir/ir.js';
import {
  clobbersMemory,
  getEffect,
  getFullWarpCollectiveName,
  isCollective,
  isIntrinsic,
} from '../ir/effects.js';
import { flattenInstructions, getResults, rewriteBodies } from '../ir/walk.js';
import { matchInductionVariable, matchLoopForm } from '../analysis/loop-form.js';

function isFlagWrite(instruction: Instruction): boolean {
  return isIntrinsic(instruction) && getEffect(instruction) === 'write' && !isCollective(instruction);
}

export function isFlagRead(instruction: Instruction): boolean {
  return clobbersMemory(instruction) && getResults(instruction).length > 0 && !isCollective(instruction);
}

function isPotentialSpinLoop(instruction: Instruction): instruction is Loop {
  return instruction.kind === 'loop' && flattenInstructions(instruction.body).some(isFlagRead);
}

/** Whether `instruction` is a loop that reads a flag and that ptxas cannot remove by unrolling. */
function isSpinLoop(instruction: Instruction): boolean {
  if (!isPotentialSpinLoop(instruction)) return false;
  const form = matchLoopForm(instruction);
  return !form || !matchInductionVariable(form);
}

/**
 * Whether no collective after `instruction` can share a basic block with code before it. A grid barrier ends with such
 * a loop, so it needs no extra warp barrier.
 */
function endsBasicBlock(instruction: Instruction): boolean {
  if (instruction.kind !== 'block') return isSpinLoop(instruction);
  const inside = flattenInstructions(instruction.body);
  return !inside.some(isCollective) && inside.some(isSpinLoop);
}

/** Returns the full-warp collectives of `kernel` that may share a basic block with an earlier flag write. */
function findCollectivesAfterFlagWrites(kernel: readonly Instruction[]): Set<Instruction> {
  const collectives = new Set<Instruction>();
  const reachedAfterWrite = new Set<Label>();
  const visitBody = (body: readonly Instruction[], isAfterWrite: boolean): void => {
    for (const instruction of body) {
      isAfterWrite &&= !endsBasicBlock(instruction);
      if (instruction.kind === 'jump') {
        if (isAfterWrite) reachedAfterWrite.add(instruction.label);
      } else if ('body' in instruction) {
        const isReachedByBackEdge = instruction.kind === 'loop' && reachedAfterWrite.has(instruction.label);
        visitBody(instruction.body, isAfterWrite || isReachedByBackEdge);
        if (instruction.kind === 'block') isAfterWrite = reachedAfterWrite.has(instruction.label);
      } else if (getFullWarpCollectiveName(instruction)) {
        if (isAfterWrite) collectives.add(instruction);
        isAfterWrite = false;
      } else isAfterWrite ||= isFlagWrite(instruction);
    }
  };
  for (let labelCount = -1; labelCount < reachedAfterWrite.size;) {
    labelCount = reachedAfterWrite.size;
    visitBody(kernel, false);
  }
  return collectives;
}

function createWarpSync({ location }: Instruction): Barrier {
  return { kind: 'barrier', mode: 'warp', isWorkaround: true, args: [], results: [], location };
}

export function insertWarpSyncs(kernel: Instruction[]): Instruction[] {
  if (!flattenInstructions(kernel).some(isPotentialSpinLoop)) return kernel;
  const collectives = findCollectivesAfterFlagWrites(kernel);
  const names = new Set([...collectives].map(getFullWarpCollectiveName));
  const needsSync = (instruction: Instruction): boolean => {
    const name = getFullWarpCollectiveName(instruction);
    // Lanes in different branches can synchronize at different votes or shuffles, so if one needs a barrier, all get
    // one.
    return name === 'bar' ? collectives.has(instruction) : name !== 'bar.warp' && names.has(name);
  };
  return rewriteBodies(kernel, (body) =>
    body.flatMap((each) => (needsSync(each) ? [createWarpSync(each), each] : [each])),
  );
}
