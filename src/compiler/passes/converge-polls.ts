// Chooses the loops whose poll keeps the lanes of a warp together. Otherwise lanes that leave an inner loop early would
// start the next iteration alone, and their accesses would no longer coalesce.
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../analysis/reconvergence.js';
import { isCollective } from '../ir/effects.js';
import type { Instruction, KernelIr, Label, Loop } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';
import { isFlagRead } from './warp-sync.js';

/** A collective reconverges the warp anyway, and a loop that reads a flag yields with or without its poll. */
function canConverge({ abortSite, body }: Loop): boolean {
  return !!abortSite && !flattenInstructions(body).some((each) => isCollective(each) || isFlagRead(each));
}

export function convergePolls(kernel: KernelIr): Instruction[] {
  const analysis = new ReconvergenceAnalysis(kernel);
  const candidates = new Map<Label, Loop>();
  const visitBody = (body: readonly Instruction[], outerDepth: number): void => {
    for (const instruction of body) {
      const depth = outerDepth + analysis.getEstimate(instruction).ownDepth;
      if (instruction.kind === 'loop' && canConverge(instruction))
        candidates.set(instruction.label, instruction);
      // Such a poll needs one more convergence barrier on each back edge.
      if (instruction.kind === 'jump' && depth >= MAX_RECONVERGENCE_DEPTH)
        candidates.delete(instruction.label);
      if ('body' in instruction) visitBody(instruction.body, depth);
    }
  };
  // A deeper kernel is about to be restructured.
  if (analysis.maxDepth <= MAX_RECONVERGENCE_DEPTH) visitBody(kernel.body, 0);
  for (const loop of candidates.values()) loop.hasConvergentPoll = true;
  return kernel.body;
}
