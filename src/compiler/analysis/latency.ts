// Finds the loops whose speed is that of the memory system, whatever their instructions.
import type { Instruction, Value } from '../ir/ir.js';

/** Whether the address of a load in `body` depends on an earlier load in it. */
export function hasDependentLoads(body: readonly Instruction[]): boolean {
  const loaded = new Set<Value>();
  return body.some((instruction) => {
    const isDependent = instruction.args.some((arg) => loaded.has(arg));
    if (instruction.kind === 'load' || (instruction.kind === 'op' && isDependent))
      loaded.add(instruction.result);
    return instruction.kind === 'load' && isDependent;
  });
}
