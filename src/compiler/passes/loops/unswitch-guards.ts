// Loop unswitching: tests the guards of the ranges in a loop with barriers once, before that loop, and also that the
// ranges are too short to need a poll. The copy that then runs has no guard, fallback or strips, which would take
// registers from its ranges and time from every round. Otherwise the original loop runs.
import type { Builder } from '../../ir/builder.js';
import { ControlBuilder } from '../../ir/control-builder.js';
import { isCollective } from '../../ir/effects.js';
import { isSameValue, type Instruction, type KernelIr, type Loop, type Value } from '../../ir/ir.js';
import { cloneBody, flattenInstructions, groupJumpsByLabel, rewriteBodies } from '../../ir/walk.js';
import { collectDependencies, findReachable } from '../../analysis/dependencies.js';
import { hoistCounter, InvariantHoister } from '../../analysis/invariants.js';
import { collectDefinedValues, matchLoopForm, type LoopForm } from '../../analysis/loop-form.js';
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../../analysis/reconvergence.js';
import { estimateIterationSize, MAX_SHORT_SIZE } from '../polls.js';

/** The copy adds to the driver's compile time, and gains little in a long round. */
const MAX_BODY_SIZE = 1000;
/** The most assignments of the loop's parameters under which a guard is tested. Swapping two arrays gives two. */
const MAX_STATE_COUNT = 6;

interface VersionedRange {
  readonly guard: Value;
  /** The fast copy. */
  readonly form: LoopForm;
}

/** Matches the two versions of a grid range that polls and has no inner loop, at the end of `body`. */
function matchVersionedRange(body: readonly Instruction[]): VersionedRange | undefined {
  const [branch, fallback] = body.slice(-2);
  if (branch?.kind !== 'if' || fallback?.kind !== 'loop' || !fallback.isFallback) return undefined;
  const [loop] = branch.body;
  const form = loop.kind === 'loop' && loop.isGridRange && loop.abortSite ? matchLoopForm(loop) : undefined;
  return form?.instructions.every(({ kind }) => kind !== 'loop')
    ? { guard: branch.args[0], form }
    : undefined;
}

/** Whether `value` is computed only from inputs that are equal in all threads of a block. */
function isBlockUniform(value: Value): boolean {
  return findReachable([value], ({ definition }) => definition?.args)
    .values()
    .every(({ constant, definition, input }) =>
      input
        ? input.kind !== 'launch' || input.register !== 'threadIdx'
        : constant !== undefined || definition,
    );
}

/**
 * Returns each assignment that `loop` can give to those of its parameters that `roots` depend on. Returns undefined if
 * there are too many, or if the loop computes a new value for one.
 */
function listParameterStates(loop: Loop, roots: readonly Value[]): Map<Value, Value>[] | undefined {
  const dependencies = collectDependencies(flattenInstructions([loop]));
  const sources = findReachable(roots, (value) => dependencies.get(value));
  const defined = collectDefinedValues(loop);
  const createState = (args: readonly Value[]): Map<Value, Value> =>
    new Map(
      loop.label.parameters.flatMap((parameter, index) =>
        sources.has(parameter) ? [[parameter, args[index]]] : [],
      ),
    );
  const backEdges = groupJumpsByLabel(loop.body).get(loop.label) ?? [];
  const states = [createState(loop.args)];
  for (const state of states) {
    if (states.length > MAX_STATE_COUNT || state.values().some((value) => defined.has(value)))
      return undefined;
    for (const { args } of backEdges) {
      const next = createState(args.map((arg) => state.get(arg) ?? arg));
      const isKnown = states.some((known) =>
        next.entries().every(([parameter, value]) => isSameValue(value, known.get(parameter)!)),
      );
      if (!isKnown) states.push(next);
    }
  }
  return states;
}

/** Emits whether the guard of `range` holds and no thread runs enough of its iterations to need a poll. */
function emitRangeTest(
  builder: Builder,
  hoister: InvariantHoister,
  { guard, form }: VersionedRange,
): Value | undefined {
  const [isSafe, counter] = [hoister.hoistInvariant(guard), hoistCounter(hoister, form)];
  if (!isSafe || !counter) return undefined;
  const maxTripCount = 2 ** Math.floor(Math.log2(MAX_SHORT_SIZE / estimateIterationSize(form)));
  const minStep = builder.emitOpcode('div', builder.emitConvert('u32', counter.limit), maxTripCount);
  return builder.emitOpcode(
    'and',
    isSafe,
    builder.emitOpcode('lt', minStep, builder.emitConvert('u32', counter.step)),
  );
}

/**
 * Emits the test of `range` for all iterations of `loop`, if the threads of a block agree on it. Threads that entered
 * different copies of a barrier would not synchronize with each other.
 */
function hoistRangeTest(builder: ControlBuilder, loop: Loop, range: VersionedRange): Value | undefined {
  const tests = listParameterStates(loop, [range.guard, range.form.exit.args[0]])?.map((state) =>
    emitRangeTest(builder, new InvariantHoister(builder, loop, state), range),
  );
  return tests?.every((test): test is Value => test !== undefined && isBlockUniform(test))
    ? builder.emitConjunction(tests)
    : undefined;
}

/** Returns the two versions of `loop` and the branch between them, or undefined if no guard can be hoisted. */
function unswitchLoop(loop: Loop): Instruction[] | undefined {
  const instructions = flattenInstructions([loop]);
  if (instructions.length > MAX_BODY_SIZE || !instructions.some(isCollective)) return undefined;
  const builder = new ControlBuilder(loop.location);
  const renamed = new Map<Value, Value>();
  const copy = cloneBody([loop], renamed);
  /** By the first parameter of a range in the copy, the test before `loop` that replaces its guard. */
  const tests = new Map<Value, Value>();
  for (const each of instructions) {
    const range = 'body' in each ? matchVersionedRange(each.body) : undefined;
    const test = range && hoistRangeTest(builder, loop, range);
    if (test) tests.set(renamed.get(range.form.loop.label.parameters[0])!, test);
  }
  if (tests.size === 0) return undefined;
  const fastBody = rewriteBodies(copy, (body) => {
    const range = matchVersionedRange(body)?.form.loop;
    return range && tests.has(range.label.parameters[0])
      ? [...body.slice(0, -2), { ...range, abortSite: undefined, isUnswitched: true }]
      : body;
  });
  builder.emitIf(builder.emitConjunction([...tests.values()]), () => builder.body.push(...fastBody));
  return [...builder.body, { ...loop, isFallback: true }];
}

/** Unswitches the outermost loops of `body` that allow it, in place. */
function unswitchBody(body: Instruction[]): void {
  const last = body.at(-1);
  const versions = last?.kind === 'loop' ? unswitchLoop(last) : undefined;
  for (const each of versions ? body.slice(0, -1) : body) if ('body' in each) unswitchBody(each.body);
  if (versions) body.splice(-1, 1, ...versions);
}

export function unswitchGuards(kernel: KernelIr): Instruction[] {
  // The two versions add a join.
  if (new ReconvergenceAnalysis(kernel).maxDepth < MAX_RECONVERGENCE_DEPTH) unswitchBody(kernel.body);
  return kernel.body;
}
