// Integer narrowing: computes in integers the `f64` arithmetic that is exact for a launch's arguments.
// docs/compiler.md describes the method.
import type { KernelIr, Value } from '../ir/ir.js';
import { getResults, visitInstructions } from '../ir/walk.js';
import type { NumberHints } from './hints.js';
import { ProfileInput, type ArgumentValues } from './profile-input.js';
import { ValueProfile } from './profile.js';
import { RangeGraph } from './range-graph.js';
import { IntegerRewriter } from './rewrite.js';

/** Lists the results of `kernel` that are cheaper to compute from integers than from `f64` values. */
function findIntegerUses(kernel: KernelIr, { integerUses }: NumberHints): Value[] {
  const uses: Value[] = [];
  visitInstructions(kernel.body, (instruction) => {
    const isConversion =
      instruction.kind === 'op' &&
      instruction.op === 'convert' &&
      instruction.args[0].type === 'f64' &&
      (instruction.result.type === 'i32' || instruction.result.type === 'u32');
    for (const result of getResults(instruction))
      if (isConversion || integerUses.has(result)) uses.push(result);
  });
  return uses;
}

/** Returns the index of the flattened argument that `kernel` takes its parameter `parameterIndex` from. */
function getArgumentPosition({ parameters }: KernelIr, parameterIndex: number): number {
  return (
    parameters.slice(0, parameterIndex + 1).filter(({ role }) => role === 'value' || role === 'address')
      .length - 1
  );
}

/**
 * Rewrites `kernel` for `args`, or for any arguments if that is undefined. Returns the assumptions that it made, unless
 * its code is the same for all arguments.
 */
export function narrowIntegers(
  kernel: KernelIr,
  hints: NumberHints,
  args: ArgumentValues | undefined,
): ValueProfile | undefined {
  const uses = findIntegerUses(kernel, hints);
  if (uses.length === 0) return undefined;
  const { nodes, candidates, inputs, computations } = new RangeGraph(kernel, hints, uses);
  if (candidates.size === 0) return undefined;
  const profile = new ValueProfile(
    nodes,
    [...candidates.values()],
    [...inputs].map(([node, index]) => new ProfileInput(node, getArgumentPosition(kernel, index))),
    args,
  );
  const flags = new Map(candidates.keys().map((value, index) => [value, profile.flags[index]]));
  new IntegerRewriter(kernel, hints, computations, flags).rewriteKernel(kernel);
  return inputs.size > 0 ? profile : undefined;
}
