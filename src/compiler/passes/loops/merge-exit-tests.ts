// Joins the exits that `split-exit-tests` separated, once nothing but operations remains between them. Each further exit
// costs a branch in every iteration, and copies of the values that it passes on.
import { Builder } from '../../ir/builder.js';
import { isSameValue, type If, type Instruction, type Loop } from '../../ir/ir.js';
import { matchLoopForm } from '../../analysis/loop-form.js';

function isSameExit({ body: [first] }: If, other: Instruction | undefined): other is If {
  const second = other?.kind === 'if' ? other.body[0] : undefined;
  return (
    first.kind === 'jump' &&
    second?.kind === 'jump' &&
    first.label === second.label &&
    first.args.every((arg, index) => isSameValue(arg, second.args[index]))
  );
}

export function mergeExitTests(loop: Loop): undefined {
  const form = loop.isFallback ? undefined : matchLoopForm(loop);
  const [comparison, next] = form?.rest ?? [];
  // A comparison has no interval, which would hold only after the first exit.
  if (!form || comparison?.kind !== 'op' || comparison.result.type !== 'bool' || !isSameExit(form.exit, next))
    return;
  const builder = new Builder(next.location);
  const exit = { ...next, args: [builder.emitOpcode('or', form.exit.args[0], next.args[0])] };
  loop.body = [...form.header, comparison, ...builder.body, exit, ...form.rest.slice(2), form.backEdge];
}
