// Finds the values from which each value is computed.
import type { Instruction, Value } from '../ir/ir.js';
import { getOperands, getResults } from '../ir/walk.js';

/** Whether `instruction` has no effect besides computing its results. */
export function isRemovable(instruction: Instruction): boolean {
  const { kind } = instruction;
  return kind === 'op' || kind === 'load' || (kind === 'inlineAsm' && instruction.effect === 'none');
}

/** Maps each label parameter, and each result of a removable instruction, to the values that it is computed from. */
export function collectDependencies(instructions: readonly Instruction[]): Map<Value, Value[]> {
  const sources = new Map<Value, Value[]>();
  for (const instruction of instructions) {
    if (instruction.kind === 'jump' || instruction.kind === 'loop') {
      instruction.label.parameters.forEach((parameter, index) => {
        sources.getOrInsert(parameter, []).push(instruction.args[index]);
      });
    } else if (isRemovable(instruction)) {
      for (const result of getResults(instruction)) sources.set(result, instruction.args);
    }
  }
  return sources;
}

/** Returns the instructions of `list` on which `users` depend, in their original order. */
export function findDependencies(list: readonly Instruction[], users: readonly Instruction[]): Instruction[] {
  const needed = new Set(users.flatMap(getOperands));
  const sources = list.toReversed().filter((instruction) => {
    const isNeeded = getResults(instruction).some((result) => needed.has(result));
    if (isNeeded) for (const arg of getOperands(instruction)) needed.add(arg);
    return isNeeded;
  });
  return sources.reverse();
}

export function findReachable(
  roots: Iterable<Value>,
  getSources: (value: Value) => Value[] | undefined,
): Set<Value> {
  const found = new Set(roots);
  for (const value of found) for (const source of getSources(value) ?? []) found.add(source);
  return found;
}
