// Splits the test of a loop such as `while (i < n && a[i] > 0)` into one exit for each operand. The loop then starts with
// its exit test, which is the form that the other loop passes recognize.
import { Builder, createCopy } from '../../ir/builder.js';
import type { Block, If, Instruction, Loop } from '../../ir/ir.js';
import { groupJumpsByLabel } from '../../ir/walk.js';

/** Returns the instructions that replace `block`, if it computes `a && b` and `exit` runs unless that holds. */
function splitConjunction(block: Block, exit: If): Instruction[] | undefined {
  const [result, ...others] = block.label.parameters;
  const [branch, shortCircuit] = block.body;
  const negation = exit.args[0].definition;
  if (others.length > 0 || negation?.op !== 'not' || negation.args[0] !== result) return undefined;
  if (branch.kind !== 'if' || shortCircuit.kind !== 'jump' || shortCircuit.args[0]?.constant !== false)
    return undefined;
  const [delivery, ...jumps] = groupJumpsByLabel(block.body).get(block.label)!;
  const [leave] = exit.body;
  if (delivery !== branch.body.at(-1) || jumps[0] !== shortCircuit || leave.kind !== 'jump') return undefined;
  if (leave.args.some((arg) => arg === result || arg === negation.result)) return undefined;
  const builder = new Builder(branch.location);
  const earlyExit: If = { ...exit, args: [builder.emitOpcode('not', branch.args[0])], body: [{ ...leave }] };
  return [
    ...builder.body,
    earlyExit,
    ...branch.body.slice(0, -1),
    createCopy(result, delivery.args[0], block.location),
  ];
}

export function splitExitTests({ body }: Loop): undefined {
  // Splitting the last operator of a chain exposes the one before it.
  for (let index = body.length - 3; index >= 0; index--) {
    const [block, negation, exit] = body.slice(index, index + 3);
    if (block.kind !== 'block' || exit.kind !== 'if' || exit.args[0].definition !== negation) continue;
    body.splice(index, 1, ...(splitConjunction(block, exit) ?? [block]));
  }
}
