// Estimates the reconvergence depth of nested control flow. A GPU reconverges the lanes of a warp after a branch
// through one of twelve convergence barriers. In a deeper nest ptxas spills them, and the resulting code loses lanes.
import type { ScalarType } from '../../abi/scalars.js';
import { isCollective } from '../ir/effects.js';
import type { Instruction, Jump, KernelIr, Label } from '../ir/ir.js';
import { groupJumpsByLabel } from '../ir/walk.js';

/** Deeper control flow is restructured. */
export const MAX_RECONVERGENCE_DEPTH = 9;

/** ptxas expands these divisions with a branch to a slow path, which has branches of its own. */
const DIVISION_DEPTHS: Partial<Record<ScalarType, number>> = { f32: 3, f64: 2, i64: 1, u64: 1 };
/** Likewise for these instructions in inline PTX, if they have one of the IEEE rounding modes. */
const SLOW_PATH_OPCODES = new Set(['div', 'rcp', 'sqrt']);
const IEEE_ROUNDING_MODES = new Set(['rn', 'rz', 'rm', 'rp']);
const SLOW_PATH_DEPTH = 2;
/** In a stoppable kernel a poll is a branch, and ptxas adds another around the predicated atomic inside it. */
const HOST_POLL_DEPTH = 2;

export interface DepthEstimate {
  /** The convergence barriers that the instruction itself needs. */
  readonly ownDepth: number;
  /** The most that are live at once inside it, including its own. */
  readonly maxDepth: number;
  readonly hasCollective: boolean;
}

/** Returns the depth of the branches that ptxas generates for an instruction without a body. */
function getExpansionDepth(instruction: Instruction): number {
  if (instruction.kind === 'op' && (instruction.op === 'div' || instruction.op === 'rem'))
    return DIVISION_DEPTHS[instruction.result.type] ?? 0;
  const isIeeeRounded =
    instruction.kind === 'inlineAsm' &&
    instruction.statements.some(
      ({ opcode: { name, modifiers } }) =>
        SLOW_PATH_OPCODES.has(name) && modifiers.some((modifier) => IEEE_ROUNDING_MODES.has(modifier)),
    );
  return isIeeeRounded ? SLOW_PATH_DEPTH : 0;
}

/** Whether ptxas expands `instruction`, which has no body, with a branch to a slow path. */
export function hasSlowPath(instruction: Instruction): boolean {
  return getExpansionDepth(instruction) > 0;
}

export class ReconvergenceAnalysis {
  /** The maximum depth in the whole body. */
  readonly maxDepth: number;
  readonly #estimates = new Map<Instruction, DepthEstimate>();
  readonly #jumps: Map<Label, Jump[]>;
  readonly #pollDepth: number;
  /** By the label of each loop that polls, the depth of the poll on its back edges. */
  readonly #backEdgeDepths = new Map<Label, number>();

  constructor({ body, entryAbortSite }: KernelIr) {
    this.#jumps = groupJumpsByLabel(body);
    this.#pollDepth = entryAbortSite ? HOST_POLL_DEPTH : 0;
    this.maxDepth = this.#measureBody(body).maxDepth;
  }

  getEstimate(instruction: Instruction): DepthEstimate {
    if ('body' in instruction) return this.#estimates.get(instruction)!;
    const { kind } = instruction;
    const pollDepth = kind === 'jump' ? this.#backEdgeDepths.get(instruction.label) : undefined;
    const ownDepth = kind === 'poll' ? this.#pollDepth : (pollDepth ?? getExpansionDepth(instruction));
    return { ownDepth, maxDepth: ownDepth, hasCollective: isCollective(instruction) };
  }

  #measureBody(body: readonly Instruction[]): Omit<DepthEstimate, 'ownDepth'> {
    let [maxDepth, hasCollective] = [0, false];
    for (const instruction of body) {
      if (instruction.kind === 'loop' && instruction.abortSite)
        this.#backEdgeDepths.set(
          instruction.label,
          this.#pollDepth + Number(instruction.hasConvergentPoll ?? false),
        );
      if ('body' in instruction) {
        const hasJoin = 'label' in instruction && (this.#jumps.get(instruction.label)?.length ?? 0) > 1;
        const ownDepth = Number(instruction.kind === 'loop') + Number(hasJoin);
        const inner = this.#measureBody(instruction.body);
        this.#estimates.set(instruction, { ...inner, ownDepth, maxDepth: ownDepth + inner.maxDepth });
      }
      const estimate = this.getEstimate(instruction);
      maxDepth = Math.max(maxDepth, estimate.maxDepth);
      hasCollective ||= estimate.hasCollective;
    }
    return { maxDepth, hasCollective };
  }
}
