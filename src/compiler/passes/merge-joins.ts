// Reduces the reconvergence depth of a deep kernel: blocks that end together, as nested `if`s do, jump to one label.
// Each jump then repeats the moves into the label's parameters, so shallow kernels are left unchanged.
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../analysis/reconvergence.js';
import type { Instruction, KernelIr, Label } from '../ir/ir.js';
import { flattenInstructions, rewriteBodies } from '../ir/walk.js';

export function mergeJoins(kernel: KernelIr): Instruction[] {
  if (new ReconvergenceAnalysis(kernel).maxDepth <= MAX_RECONVERGENCE_DEPTH) return kernel.body;
  const blockLabels = new Set<Label>(
    flattenInstructions(kernel.body).flatMap((each) => (each.kind === 'block' ? [each.label] : [])),
  );
  return rewriteBodies(kernel.body, (body) => {
    const [inner, outerJump] = body.slice(-2);
    if (inner?.kind !== 'block' || outerJump?.kind !== 'jump' || !blockLabels.has(outerJump.label))
      return body;
    const redirectJump = (instruction: Instruction): Instruction => {
      if (instruction.kind !== 'jump' || instruction.label !== inner.label) return instruction;
      const args = outerJump.args.map((arg) => instruction.args[inner.label.parameters.indexOf(arg)] ?? arg);
      return { ...outerJump, args };
    };
    return body.slice(0, -2).concat(rewriteBodies(inner.body, (list) => list.map(redirectJump)));
  });
}
