// Hoists the loop-invariant operations, checks and loads that precede a loop's first test, such as `rowStart[row + 1]`.
import type { Instruction, Loop } from '../ir/ir.js';
import { clobbersMemory } from '../ir/effects.js';
import { flattenInstructions } from '../ir/walk.js';
import { collectDefinedValues } from '../analysis/loop-form.js';

export function hoistLoopHeader(loop: Loop): Instruction[] | undefined {
  const varying = collectDefinedValues(loop);
  const isMemoryStable = !flattenInstructions(loop.body).some(clobbersMemory);
  const hoisted = new Set<Instruction>();
  // The last instruction ends the body, and must stay even if it is a check that always fails.
  for (const instruction of loop.body.slice(0, -1)) {
    const { kind, args } = instruction;
    const isInvariant = args.every((arg) => !varying.has(arg));
    if (kind === 'op' && !isInvariant) continue;
    // Stop at a check, load or branch that stays in the loop, since later instructions may rely on it.
    if (!isInvariant || !(kind === 'op' || kind === 'check' || (kind === 'load' && isMemoryStable))) break;
    hoisted.add(instruction);
    if (kind !== 'check') varying.delete(instruction.result);
  }
  if (hoisted.size === 0) return undefined;
  loop.body = loop.body.filter((instruction) => !hoisted.has(instruction));
  return [...hoisted, loop];
}
