// Traces addresses back to the arrays that they point into.
import type { Instruction, Value } from '../ir/ir.js';
import { createCompileError } from '../source.js';
import { collectDependencies, findReachable } from './dependencies.js';

/** Returns a function that finds the inputs into which any of `addresses` may point. */
export function createOriginFinder(instructions: readonly Instruction[]): (addresses: Value[]) => Value[] {
  const sources = collectDependencies(instructions);
  const loaded = new Set(
    instructions.flatMap((instruction) => (instruction.kind === 'load' ? [instruction.result] : [])),
  );
  const getSources = (value: Value): Value[] | undefined =>
    loaded.has(value) ? [] : sources.get(value)?.filter((source) => source.type === value.type);
  return (addresses) => [...findReachable(addresses, getSources)].filter((value) => value.input);
}

export function findWrittenInputs(instructions: readonly Instruction[]): Set<Value> {
  const addresses = instructions.flatMap((instruction) => {
    if (instruction.kind === 'store' || (instruction.kind === 'atomic' && instruction.operation !== 'load'))
      return [instruction.args[0]];
    return instruction.kind === 'inlineAsm' && instruction.effect === 'write' ? instruction.args : [];
  });
  return new Set(createOriginFinder(instructions)(addresses));
}

/** Rejects a loop that passes its own `local` or `shared` array to the next iteration, which would reuse its memory. */
export function assertNoCarriedArrays(instructions: readonly Instruction[]): void {
  const findOrigins = createOriginFinder(instructions);
  for (const loop of instructions.filter((instruction) => instruction.kind === 'loop')) {
    for (const parameter of loop.label.parameters.filter(({ type }) => type === 'u32' || type === 'u64')) {
      const carried = findOrigins([parameter]).find(
        ({ input }) => 'enclosingLoops' in input! && input.enclosingLoops?.includes(loop),
      );
      if (!carried) continue;
      throw createCompileError(
        loop.location,
        `This loop allocates a ${carried.input!.kind} array in each iteration and keeps it for the next, which would reuse its memory.`,
        'Allocate two arrays before the loop, and swap them.',
      );
    }
  }
}
