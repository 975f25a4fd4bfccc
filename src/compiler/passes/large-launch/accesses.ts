// Describes a kernel's accesses to global memory: the arguments that they point into, and whether they overlap.
import type { Builder } from '../../ir/builder.js';
import { isInteger, type Atomic, type Instruction, type KernelIr, type Value } from '../../ir/ir.js';
import { createOriginFinder } from '../../analysis/array-origins.js';

/** The memory of an array. */
export interface ArrayExtent {
  readonly base: Value;
  readonly length: Value;
  readonly elementBytes: number;
}

const COMMUTATIVE_UPDATES = new Set(['add', 'min', 'max', 'and', 'or', 'xor']);

/**
 * Returns a function that lists the array arguments into which a global `address` may point. Captured tables and scratch
 * memory overlap no argument, so an address in them has none.
 */
export function createArgumentFinder(
  { parameters }: KernelIr,
  instructions: readonly Instruction[],
): (address: Value) => ArrayExtent[] {
  const findOrigins = createOriginFinder(instructions);
  const arrays = new Map(
    parameters.flatMap(({ value: base, elementBytes }, index) =>
      elementBytes ? [[base, { base, length: parameters[index + 1].value, elementBytes }] as const] : [],
    ),
  );
  return (address) => findOrigins([address]).flatMap((origin) => arrays.get(origin) ?? []);
}

/** Returns whether no array of `first` shares a byte with one of `second`. The result is uniform in the grid. */
export function emitDisjointTest(
  builder: Builder,
  first: readonly ArrayExtent[],
  second: readonly ArrayExtent[],
): Value[] {
  const emitOrderTest = ({ base, length, elementBytes }: ArrayExtent, next: ArrayExtent): Value => {
    const bytes = builder.emitOpcode('mul', builder.emitConvert('u64', length), elementBytes);
    return builder.emitOpcode('le', builder.emitOpcode('add', base, bytes), next.base);
  };
  return first.flatMap((a) =>
    second.map((b) => builder.emitOpcode('or', emitOrderTest(a, b), emitOrderTest(b, a))),
  );
}

/** Whether `instruction` computes its results from its operands alone. Special registers start with `%`. */
export function isPureComputation(instruction: Instruction): boolean {
  if (instruction.kind !== 'inlineAsm') return instruction.kind === 'op';
  const { effect, args, text } = instruction;
  return effect === 'none' && args.length > 0 && !text.some((piece) => piece.includes('%'));
}

/**
 * Returns the atomics among `instructions` that only accumulate into global memory: relaxed integer updates of device
 * scope whose results are unused. Those with the same operation give the same sum in any order and grouping.
 */
export function findAccumulations(instructions: readonly Instruction[]): Set<Instruction> {
  const usedValues = new Set(instructions.flatMap(({ args }) => args));
  const isAccumulation = ({ operation, order, scope, space, type, results }: Atomic): boolean =>
    COMMUTATIVE_UPDATES.has(operation) &&
    order === 'relaxed' &&
    scope === 'gpu' &&
    space === 'global' &&
    isInteger(type) &&
    !results.some((result) => usedValues.has(result));
  return new Set(instructions.filter((each) => each.kind === 'atomic' && isAccumulation(each)));
}
