// Control-flow flattening: replaces the outer levels of a nest whose reconvergence depth is too great for ptxas by one
// dispatch over states. The shallow constructs inside the states keep their structure, and so their speed.
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../analysis/reconvergence.js';
import { Builder } from '../ir/builder.js';
import type { Dispatch, Instruction, KernelIr, Label, Loop, State } from '../ir/ir.js';
import { rewriteBodies } from '../ir/walk.js';
import { createCompileError, type SourceLocation } from '../source.js';

/** The limit for a nest that cannot be flattened. ptxas uses up to two more than the estimate, as when it unrolls. */
const MAX_UNFLATTENED_DEPTH = 10;
/** The dispatch loop, the test of each state, and up to three levels for the exits or a division. */
const DISPATCH_DEPTH = 5;

/** Returns the body of `loop` with its poll made explicit before each back edge. */
function insertBackEdgePolls({ body, label, abortSite: site, location }: Loop): Instruction[] {
  if (!site) return body;
  return rewriteBodies(body, (list) => {
    const last = list.at(-1);
    const isBackEdge = last?.kind === 'jump' && last.label === label;
    return isBackEdge ? list.toSpliced(-1, 0, { kind: 'poll', site, args: [], location }) : list;
  });
}

/** Splits `nest` into states at the labels of every construct for which `shouldSplit` holds. */
function createDispatch(nest: Instruction, shouldSplit: (construct: Instruction) => boolean): Dispatch {
  const states: State[] = [];
  const builder = new Builder(nest.location);
  const startState = (label: Label, location: SourceLocation): void => {
    states.push({ kind: 'state', label, body: (builder.body = []), args: [], location });
  };
  const appendInstruction = (instruction: Instruction): void => {
    if (!('body' in instruction) || !shouldSplit(instruction)) return void builder.body.push(instruction);
    const { args, location } = instruction;
    if (instruction.kind === 'loop') {
      builder.body.push({ kind: 'jump', label: instruction.label, args, location });
      startState(instruction.label, location);
      return insertBackEdgePolls(instruction).forEach(appendInstruction);
    }
    const label = instruction.kind === 'if' ? { parameters: [] } : instruction.label;
    if (instruction.kind === 'if') {
      builder.location = location;
      const skipsBody = builder.emitOpcode('not', args[0]);
      builder.body.push({
        kind: 'if',
        args: [skipsBody],
        body: [{ kind: 'jump', label, args: [], location }],
        location,
      });
    }
    instruction.body.forEach(appendInstruction);
    startState(label, location);
  };
  startState({ parameters: [] }, nest.location);
  appendInstruction(nest);
  // A block or an `if` leaves an empty last state for the code after it. Nothing follows a loop.
  const label = nest.kind === 'loop' ? { parameters: [] } : states.pop()!.label;
  return { kind: 'dispatch', label, body: states, args: [], location: nest.location };
}

/** Flattens the constructs of `body` that are deeper than `depthBudget`, or rejects those that cannot be. */
function flattenBody(
  body: Instruction[],
  depthBudget: number,
  analysis: ReconvergenceAnalysis,
): Instruction[] {
  return body.map((instruction) => {
    const { ownDepth, maxDepth, hasCollective } = analysis.getEstimate(instruction);
    if (maxDepth <= depthBudget) return instruction;
    const minDepth = hasCollective ? ownDepth : Math.min(maxDepth, DISPATCH_DEPTH);
    if (MAX_RECONVERGENCE_DEPTH - depthBudget + minDepth > MAX_UNFLATTENED_DEPTH) {
      throw createCompileError(
        instruction.location,
        'The branches and loops around a barrier or a collective are nested too deeply for a GPU to keep its warps together.',
        'Join nested conditions with &&, or nested loops into one.',
      );
    }
    if (!('body' in instruction)) return instruction;
    // In a dispatch a lane can run ahead of its warp, and it must not reach a collective alone.
    if (hasCollective)
      return { ...instruction, body: flattenBody(instruction.body, depthBudget - ownDepth, analysis) };
    if (maxDepth <= DISPATCH_DEPTH) return instruction;
    const innerBudget = Math.max(0, depthBudget - DISPATCH_DEPTH);
    return createDispatch(instruction, (construct) => analysis.getEstimate(construct).maxDepth > innerBudget);
  });
}

export function flattenControlFlow(kernel: KernelIr): Instruction[] {
  const { body } = kernel;
  const analysis = new ReconvergenceAnalysis(kernel);
  return analysis.maxDepth <= MAX_RECONVERGENCE_DEPTH
    ? body
    : flattenBody(body, MAX_RECONVERGENCE_DEPTH, analysis);
}
