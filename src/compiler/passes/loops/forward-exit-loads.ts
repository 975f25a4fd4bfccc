// Reuses the element that a search loop loaded last. In `while (keys[i] !== key) i++; use(keys[i])`, the second load
// would otherwise repeat a gather.
import { clobbersMemory } from '../../ir/effects.js';
import { isSameValue, type Block, type Instruction, type Jump, type Load } from '../../ir/ir.js';
import { flattenInstructions, groupJumpsByLabel, rewriteBodies } from '../../ir/walk.js';

function containsClobber(instruction: Instruction): boolean {
  return flattenInstructions([instruction]).some(clobbersMemory);
}

/** Returns the loads directly in `instructions`, up to the first instruction that may change memory. */
function listLeadingLoads(instructions: readonly Instruction[]): Load[] {
  const end = instructions.findIndex(containsClobber);
  return instructions.slice(0, end < 0 ? undefined : end).filter((each) => each.kind === 'load');
}

/** If `block` ends in a loop with one exit, returns that jump and the loads whose results are current there. */
function matchSearchLoop({ label, body }: Block): { exit: Jump; loads: Load[] } | undefined {
  const loop = body.at(-1)!;
  if (loop.kind !== 'loop') return undefined;
  const position = loop.body.findIndex(
    (each) => each.kind === 'if' && each.body[0].kind === 'jump' && each.body[0].label === label,
  );
  const loads = position < 0 ? [] : listLeadingLoads(loop.body.slice(0, position).reverse());
  const exits = loads.length > 0 ? groupJumpsByLabel(body).get(label)! : [];
  return exits.length === 1 ? { exit: exits[0], loads } : undefined;
}

/** Whether `later`, which follows the target of `exit`, reads the element that `earlier` read before it. */
function isSameElement(earlier: Load, later: Load, exit: Jump): boolean {
  const [first, second] = [earlier, later].map(({ args }) => args[0].definition);
  if (first?.op !== 'elementAddress' || second?.op !== 'elementAddress' || earlier.element !== later.element)
    return false;
  return second.args.every((arg, index) =>
    isSameValue(first.args[index], exit.args[exit.label.parameters.indexOf(arg)] ?? arg),
  );
}

export function forwardExitLoads(kernel: Instruction[]): Instruction[] {
  return rewriteBodies(kernel, (body) => {
    const forwarded = new Set<Instruction>();
    for (const [index, instruction] of body.entries()) {
      const search = instruction.kind === 'block' ? matchSearchLoop(instruction) : undefined;
      if (!search) continue;
      const { exit, loads } = search;
      for (const later of listLeadingLoads(body.slice(index + 1))) {
        const earlier = loads.find((load) => isSameElement(load, later, exit));
        if (!earlier || forwarded.has(later)) continue;
        exit.args = [...exit.args, earlier.result];
        exit.label.parameters = [...exit.label.parameters, later.result];
        forwarded.add(later);
      }
    }
    return body.filter((each) => !forwarded.has(each));
  });
}
