// Recognizes a kernel whose only effects are those of one `grid.range` loop with independent iterations. No program can
// observe which thread runs which iteration of such a loop, provided that its arrays do not overlap.
import type { Atomic, Instruction, KernelIr, Loop, Value } from '../../ir/ir.js';
import { flattenInstructions } from '../../ir/walk.js';
import { collectDependencies, findReachable } from '../../analysis/dependencies.js';
import {
  matchInductionVariable,
  matchLoopForm,
  type InductionVariable,
  type LoopForm,
} from '../../analysis/loop-form.js';
import { createArgumentFinder, findAccumulations, isPureComputation, type ArrayExtent } from './accesses.js';
import { isWritten, StrideAnalysis, type Stream } from './streams.js';

/** A stream, or a group of other accesses. */
export interface MemoryUse {
  readonly arrays: readonly ArrayExtent[];
  readonly isWrite: boolean;
  readonly stream?: Stream;
}

export interface ElementwiseKernel {
  readonly form: LoopForm;
  readonly variable: InductionVariable;
  /** The streams that the loop writes, or reads in every iteration. */
  readonly streams: readonly Stream[];
  /** The pairs of a write and another use that must not overlap. */
  readonly conflicts: readonly (readonly [MemoryUse, MemoryUse])[];
}

/** Scalar loads are not coalesced in a vector loop, so more of them, as in a guarded stencil, outweigh its gain. */
const MAX_SCALAR_STREAM_COUNT = 2;
const CONTROL_KINDS = new Set<Instruction['kind']>(['check', 'if', 'block', 'jump']);

function isFreeOfEffects(instruction: Instruction): boolean {
  return (
    CONTROL_KINDS.has(instruction.kind) ||
    isPureComputation(instruction) ||
    (instruction.kind === 'load' && instruction.space === 'global')
  );
}

/** Whether every thread reaches the loop of `form`, and computes the same as any other thread would in each iteration. */
function isIndependentOfThread(
  instructions: readonly Instruction[],
  { loop, rest }: LoopForm,
  { limit }: InductionVariable,
): boolean {
  const earlierBranches = instructions
    .slice(0, instructions.indexOf(loop))
    .filter(({ kind }) => kind === 'if');
  const operands = [...earlierBranches, ...flattenInstructions(rest)].flatMap(({ args }) => args);
  const sources = collectDependencies(instructions);
  sources.delete(loop.label.parameters[0]);
  return !findReachable([limit, ...operands], (value) => sources.get(value))
    .values()
    .some(({ input }) => input?.kind === 'launch' && input.register.endsWith('Idx'));
}

/** Whether only the exit test leaves the loop of `form`, and only one call of the loop can run. */
function runsEveryIterationOnce(instructions: readonly Instruction[], { loop, rest }: LoopForm): boolean {
  const inner = flattenInstructions(rest);
  const labels = new Set(inner.flatMap((each) => (each.kind === 'block' ? [each.label] : [])));
  return (
    inner.every((each) => each.kind !== 'jump' || labels.has(each.label)) &&
    !instructions.some((each) => each.kind === 'loop' && flattenInstructions(each.body).includes(loop))
  );
}

/** Whether `address` depends on a multiple of `counter`, so that consecutive iterations may access distant elements. */
function hasLargeStride(address: Value, counter: Value): boolean {
  const getOperands = ({ definition }: Value): Value[] | undefined => definition?.args;
  const products = [...findReachable([address], getOperands)].filter(
    ({ definition }) => definition?.op === 'mul' || definition?.op === 'shl',
  );
  return findReachable(products, getOperands).has(counter);
}

/** Whether `instruction` takes the address of scratch memory, for which there is no test of overlap. */
function usesScratch({ args }: Instruction): boolean {
  return args.some(({ input }) => input?.kind === 'scratch' || input?.kind === 'dynamicScratch');
}

/** Returns the pairs of `uses` of which the first is a write. */
function listConflicts(uses: readonly MemoryUse[]): ElementwiseKernel['conflicts'] {
  return uses.flatMap((write, index) =>
    uses
      .filter((other, otherIndex) => write.isWrite && (!other.isWrite || otherIndex > index))
      .map((other) => [write, other] as const),
  );
}

/** Returns the `grid.range` loop of `body`, if there is exactly one. */
export function findOnlyGridRange(body: readonly Instruction[]): Loop | undefined {
  const ranges = flattenInstructions(body).filter(
    (each): each is Loop => each.kind === 'loop' && each.isGridRange === true,
  );
  return ranges.length === 1 ? ranges[0] : undefined;
}

export function matchElementwiseKernel(kernel: KernelIr): ElementwiseKernel | undefined {
  const instructions = flattenInstructions(kernel.body);
  const loop = findOnlyGridRange(kernel.body);
  const form = loop?.args.length === 1 ? matchLoopForm(loop) : undefined;
  const variable = form && matchInductionVariable(form);
  if (!form || variable?.test !== 'ult' || instructions.some(usesScratch)) return undefined;
  const [counter] = form.loop.label.parameters;
  const inner = new Set(flattenInstructions(form.rest));
  const strides = new StrideAnalysis(form.loop, counter);
  // A load that only some iterations run stays scalar, so that a sparse selection does not read the whole array.
  const allStreams = strides.groupStreams([...inner]);
  const streams = allStreams.filter(({ accesses }) =>
    accesses.keys().some((access) => access.kind === 'store' || form.rest.includes(access)),
  );
  if (allStreams.length - streams.length > MAX_SCALAR_STREAM_COUNT) return undefined;
  const streamAccesses = new Set<Instruction>(streams.flatMap(({ accesses }) => [...accesses.keys()]));
  const accumulations = [...findAccumulations(instructions).intersection(inner)] as Atomic[];
  const isAllowed = (instruction: Instruction): boolean => {
    if (isFreeOfEffects(instruction)) return true;
    if (!inner.has(instruction)) return instruction.kind === 'loop' || instruction.kind === 'result';
    if (instruction.kind === 'store')
      return instruction.space === 'global' && streamAccesses.has(instruction);
    // Atomics on a stream are coalesced only if neighbouring lanes run neighbouring iterations.
    return accumulations.includes(instruction as Atomic) && !strides.findPosition(instruction.args[0]);
  };
  if (streams.length === 0 || !instructions.every(isAllowed)) return undefined;
  if (!runsEveryIterationOnce(instructions, form) || !isIndependentOfThread(instructions, form, variable))
    return undefined;
  const scalarLoads = instructions.filter((each) => each.kind === 'load' && !streamAccesses.has(each));
  if (scalarLoads.some(({ args }) => hasLargeStride(args[0], counter))) return undefined;

  const findArguments = createArgumentFinder(kernel, instructions);
  const findArrays = (accesses: Iterable<Instruction>): ArrayExtent[] => [
    ...new Set([...accesses].flatMap(({ args }) => findArguments(args[0]))),
  ];
  // Accumulations commute only with those of the same operation.
  const accumulationGroups = Map.groupBy(accumulations, ({ operation, type }) => `${operation} ${type}`);
  const conflicts = listConflicts([
    ...streams.map((stream) => ({
      arrays: findArrays(stream.accesses.keys()),
      isWrite: isWritten(stream),
      stream,
    })),
    ...accumulationGroups.values().map((group) => ({ arrays: findArrays(group), isWrite: true })),
    { arrays: findArrays(scalarLoads), isWrite: false },
  ]);
  const alwaysOverlap = conflicts.some(([write, other]) =>
    write.arrays.some((array) => other.arrays.includes(array)),
  );
  return alwaysOverlap ? undefined : { form, variable, streams, conflicts };
}
