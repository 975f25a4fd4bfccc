// Folds `ballot(true)` to the full mask where no lane of the warp can have returned. The warp collectives then lose their
// code for partial warps, which is most of it. A lane that has failed is not counted as returned: the launch's results
// are already invalid.
import { WARP_SIZE } from '../../abi/scalars.js';
import { clobbersMemory, getFullWarpCollectiveName, isCollective, isIntrinsic } from '../ir/effects.js';
import {
  createConstantValue,
  getIntegerConstant,
  type InlineAsm,
  type Instruction,
  type KernelIr,
  type Label,
  type Value,
} from '../ir/ir.js';
import { flattenInstructions, getResults, rewriteBodies } from '../ir/walk.js';

const FULL_MASK = createConstantValue('u32', 0xffff_ffffn);

function isThreadIndexX({ input }: Value): boolean {
  return input?.kind === 'launch' && input.register === 'threadIdx' && input.axis === 0;
}

/** Whether `instruction` divides `threadIdx.x` by a multiple of the warp size. */
function isWarpIndex(instruction: Instruction): boolean {
  if (instruction.kind !== 'op' || !isThreadIndexX(instruction.args[0])) return false;
  const operand = instruction.args[1] && getIntegerConstant(instruction.args[1]);
  const divisor =
    instruction.op === 'div' ? operand : instruction.op === 'shr' && 1n << ((operand ?? 0n) & 31n);
  return !!divisor && divisor % BigInt(WARP_SIZE) === 0n;
}

/** A `%` in the text may name a register such as `%laneid`. */
function dependsOnlyOnOperands(asm: InlineAsm): boolean {
  return asm.effect === 'none' && !isCollective(asm) && !asm.text.some((part) => part.includes('%'));
}

/** Whether all lanes of a warp run the same warp collectives of `kernel`, if each warp lies in one row of its block. */
function areCollectivesConvergent(kernel: readonly Instruction[]): boolean {
  /** The values that may differ between lanes, and the loops in which lanes may run different iterations. */
  const divergent = new Set<Value | Instruction>();
  const isDivergentValue = (value: Value): boolean => isThreadIndexX(value) || divergent.has(value);
  /** The enclosing labels to which only some lanes may have jumped. */
  const pendingLabels = new Set<Label>();
  /** Since the last barrier, lanes may have synchronized apart, as by a lock, and so may load different values. */
  let mayLoadsDiffer = false;
  /** The labels to which a jump leads while `mayLoadsDiffer`. */
  const unsynchronizedLabels = new Set<Label>();
  let isConvergent = true;

  const hasDivergentResult = (instruction: Instruction): boolean => {
    const { kind, args } = instruction;
    if (kind === 'op') return !isWarpIndex(instruction) && args.some(isDivergentValue);
    if (kind === 'load') return mayLoadsDiffer || instruction.space === 'local' || isDivergentValue(args[0]);
    if (kind === 'shuffle') return instruction.mode !== 'idx' || isDivergentValue(args[1]);
    if (kind === 'inlineAsm') return !dependsOnlyOnOperands(instruction) || args.some(isDivergentValue);
    return kind !== 'ballot' && kind !== 'barrier';
  };
  const markParameters = ({ parameters }: Label, args: Value[], isInBranch: boolean): void =>
    parameters.forEach((parameter, index) => {
      if (isInBranch || isDivergentValue(args[index])) divergent.add(parameter);
    });
  const visitBody = (body: readonly Instruction[], isInBranch: boolean): void => {
    for (const instruction of body) {
      isInBranch ||= pendingLabels.size > 0;
      if (instruction.kind === 'jump') {
        markParameters(instruction.label, instruction.args, isInBranch);
        if (isInBranch) pendingLabels.add(instruction.label);
        if (mayLoadsDiffer) unsynchronizedLabels.add(instruction.label);
      } else if (instruction.kind === 'if') {
        const mayLoadsDifferBefore = mayLoadsDiffer;
        visitBody(instruction.body, isInBranch || isDivergentValue(instruction.args[0]));
        mayLoadsDiffer = mayLoadsDifferBefore;
      } else if (instruction.kind === 'block') {
        visitBody(instruction.body, isInBranch);
        mayLoadsDiffer = unsynchronizedLabels.has(instruction.label);
        pendingLabels.delete(instruction.label);
      } else if (instruction.kind === 'loop') {
        markParameters(instruction.label, instruction.args, false);
        mayLoadsDiffer ||= unsynchronizedLabels.has(instruction.label);
        visitBody(instruction.body, isInBranch || divergent.has(instruction));
        if (pendingLabels.size > 0) divergent.add(instruction);
        pendingLabels.delete(instruction.label);
      } else {
        if (isInBranch && getFullWarpCollectiveName(instruction)) isConvergent = false;
        if (hasDivergentResult(instruction))
          for (const result of getResults(instruction)) divergent.add(result);
        if (instruction.kind === 'barrier') mayLoadsDiffer = false;
        else mayLoadsDiffer ||= isIntrinsic(instruction) && clobbersMemory(instruction);
      }
    }
  };
  for (let count = -1; isConvergent && count < divergent.size + unsynchronizedLabels.size;) {
    [count, mayLoadsDiffer] = [divergent.size + unsynchronizedLabels.size, false];
    visitBody(kernel, false);
  }
  return isConvergent;
}

function canExit(instruction: Instruction): boolean {
  return (
    instruction.kind === 'inlineAsm' &&
    instruction.statements.some(({ opcode: { name } }) => name === 'exit' || name === 'ret')
  );
}

function isBallotOfAll({ kind, args }: Instruction): boolean {
  return kind === 'ballot' && args[0].constant === true;
}

export function foldFullWarps({ body, threadsPerBlock }: KernelIr): Instruction[] {
  if (!threadsPerBlock || threadsPerBlock[0] % WARP_SIZE !== 0) return body;
  const instructions = flattenInstructions(body);
  const masks = new Set(instructions.filter(isBallotOfAll).flatMap(getResults));
  if (masks.size === 0 || instructions.some(canExit) || !areCollectivesConvergent(body)) return body;
  for (const each of instructions) each.args = each.args.map((arg) => (masks.has(arg) ? FULL_MASK : arg));
  return rewriteBodies(body, (list) => list.filter((each) => !isBallotOfAll(each)));
}
