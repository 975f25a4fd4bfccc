// Turns a small branch, such as `if (a[i] > 0) count++`, into `select` operations even though it contains a
// check, which then applies only under the branch's condition. The checks of several such branches can then
// share one, and a loop without branches can be unrolled.
import { Builder } from '../../ir/builder.js';
import type { Instruction } from '../../ir/ir.js';
import { isSpeculatable } from '../simplify.js';

const MAX_BRANCH_SIZE = 16;

function predicateBranch(block: Instruction): Instruction[] {
  if (block.kind !== 'block') return [block];
  const [branch, ...otherwise] = block.body;
  if (branch.kind !== 'if' || branch.body.length + otherwise.length > MAX_BRANCH_SIZE) return [block];
  const arms = [branch.body, otherwise];
  const jumps = arms.map((arm) => arm.at(-1)!);
  const instructions = arms.flatMap((arm) => arm.slice(0, -1));
  const isPredicable =
    jumps.every((jump) => jump.kind === 'jump' && jump.label === block.label) &&
    instructions.some(({ kind }) => kind === 'check') &&
    instructions.every((each) => each.kind === 'check' || isSpeculatable(each));
  if (!isPredicable) return [block];

  const builder = new Builder(block.location);
  const [condition] = branch.args;
  const skipConditions = [builder.emitOpcode('not', condition), condition];
  for (const each of instructions) {
    const isSkipped = skipConditions[branch.body.includes(each) ? 0 : 1];
    // A speculated operation may wrap outside its branch.
    if (each.kind === 'op') Object.assign(each, { noWrap: false }).result.interval = undefined;
    else each.args = each.args.with(0, builder.emitOpcode('or', isSkipped, each.args[0]));
    builder.body.push(each);
  }
  block.label.parameters.forEach((result, index) => {
    const args = [condition, ...jumps.map((jump) => jump.args[index])];
    builder.body.push(
      (result.definition = { kind: 'op', op: 'select', args, result, location: block.location }),
    );
  });
  return builder.body;
}

/** Returns `body` with its small branches predicated, except for those in fallback loops. */
export function predicateChecks(body: Instruction[]): Instruction[] {
  for (const each of body)
    if ('body' in each && !(each.kind === 'loop' && each.isFallback)) each.body = predicateChecks(each.body);
  return body.flatMap(predicateBranch);
}
