// Dead code elimination: removes the instructions and label parameters on which no side effect depends.
import { collectDependencies, findReachable, isRemovable } from '../analysis/dependencies.js';
import type { Instruction, Label } from '../ir/ir.js';
import { flattenInstructions, getResults, rewriteBodies } from '../ir/walk.js';

export function removeDeadCode(body: Instruction[]): Instruction[] {
  const instructions = flattenInstructions(body);
  const sources = collectDependencies(instructions);
  const roots = instructions.flatMap((instruction) =>
    isRemovable(instruction) || instruction.kind === 'jump' || instruction.kind === 'loop'
      ? []
      : instruction.args,
  );
  const live = findReachable(roots, (value) => sources.get(value));
  const labels: Label[] = [];
  for (const instruction of instructions) {
    if (!('label' in instruction)) continue;
    const { parameters } = instruction.label;
    instruction.args = instruction.args.filter((_, index) => live.has(parameters[index]));
    if (instruction.kind !== 'jump') labels.push(instruction.label);
  }
  for (const label of labels) label.parameters = label.parameters.filter((parameter) => live.has(parameter));
  return rewriteBodies(body, (list) =>
    list.filter(
      (instruction) =>
        !isRemovable(instruction) || getResults(instruction).some((result) => live.has(result)),
    ),
  );
}
