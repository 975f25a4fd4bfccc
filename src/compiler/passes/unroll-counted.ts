// Partially unrolls counted loops, so that the loads of several iterations are in flight together. The original loop
// runs the remaining iterations.
import { ControlBuilder } from '../ir/control-builder.js';
import { isPinnedIntrinsic } from '../ir/effects.js';
import {
  createValue,
  TRUE,
  type Instruction,
  type KernelIr,
  type Label,
  type Loop,
  type Value,
} from '../ir/ir.js';
import { flattenInstructions, replaceLoops } from '../ir/walk.js';
import { InvariantHoister } from '../analysis/invariants.js';
import { hasDependentLoads } from '../analysis/latency.js';
import {
  matchInductionVariable,
  matchLoopForm,
  getMaxTripCount,
  type LoopForm,
} from '../analysis/loop-form.js';
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../analysis/reconvergence.js';
import { requestLargeLaunch } from './large-launch/launch.js';
import { emitSinkingGuards } from './large-launch/store-sinking.js';
import { isLoadingBranch } from './loops/batch-loads.js';
import { appendIteration } from './unroll.js';

/** The unroll factor is the largest power of two, up to `MAX_UNROLL_FACTOR`, that fits in this many instructions. */
const MAX_UNROLLED_SIZE = 200;
const MAX_UNROLL_FACTOR = 8;
const MIN_TRIP_COUNT = 4;
/** In a shorter range, a thread of a large GPU has too few iterations to pay for the guard and the registers. */
const MIN_LENGTH_TO_SINK_STORES = 2 ** 22;
const STRAIGHT_LINE_KINDS = new Set<Instruction['kind']>(['op', 'inlineAsm', 'load', 'store', 'check']);

interface Counter {
  readonly index: number;
  /** The loop runs while `test(counter, end)`. */
  readonly test: 'lt' | 'ult';
  readonly end: Value;
  readonly step: Value;
  readonly valid: Value;
}

function emitCounter(form: LoopForm, builder: ControlBuilder): Counter | undefined {
  const hoister = new InvariantHoister(builder, form.loop);
  const inductionVariable = matchInductionVariable(form);
  const [end, step] = inductionVariable
    ? [hoister.hoistInvariant(inductionVariable.limit), hoister.hoistInvariant(inductionVariable.step)]
    : [];
  if (!inductionVariable || !end || !step) return undefined;
  const { index, test } = inductionVariable;
  const isInclusive = test === 'le';
  return {
    index,
    test: isInclusive ? 'lt' : test,
    end: isInclusive ? builder.emitOpcode('add', end, 1) : end,
    step,
    valid: builder.emitConjunction([
      builder.emitOpcode('lt', 0, step),
      builder.emitOpcode('mulNoOverflow', step, MAX_UNROLL_FACTOR),
      isInclusive ? builder.emitOpcode('addNoOverflow', end, 1) : TRUE,
    ]),
  };
}

function chooseUnrollFactor(body: readonly Instruction[], hasStores: boolean): number {
  // Unrolling helps by overlapping iterations, which branches prevent unless `batch-loads` takes their loads out.
  const branches = body.filter(({ kind }) => !STRAIGHT_LINE_KINDS.has(kind));
  if (branches.length > 0 && (hasStores || !branches.every(isLoadingBranch))) return 1;
  const remainingChecks = body.filter(({ kind }) => kind === 'check').length;
  let unrollFactor =
    remainingChecks > 0 || hasStores || branches.length > 0 ? MAX_UNROLL_FACTOR / 2 : MAX_UNROLL_FACTOR;
  while (unrollFactor > 1 && unrollFactor * flattenInstructions(body).length > MAX_UNROLLED_SIZE)
    unrollFactor /= 2;
  return unrollFactor;
}

export function unrollCountedLoops(kernel: KernelIr): Instruction[] {
  const analysis = new ReconvergenceAnalysis(kernel);
  // Flattening a nest that is too deep would cost more than unrolling gains.
  const spareDepths = new Map<Instruction, number>();
  const measureBody = (body: readonly Instruction[], depth: number): void => {
    for (const each of body.filter((instruction) => 'body' in instruction)) {
      const { ownDepth, maxDepth } = analysis.getEstimate(each);
      spareDepths.set(each, MAX_RECONVERGENCE_DEPTH - depth - maxDepth);
      measureBody(each.body, depth + ownDepth);
    }
  };
  measureBody(kernel.body, 0);
  return replaceLoops(kernel.body, (loop) => unrollCountedLoop(kernel, loop, spareDepths.get(loop)!));
}

/** The block around each unrolled copy adds one to the reconvergence depth, which may grow by `spareDepth`. */
function unrollCountedLoop(kernel: KernelIr, loop: Loop, spareDepth: number): Instruction[] | undefined {
  const form = loop.isFallback || spareDepth < 1 ? undefined : matchLoopForm(loop);
  if (!form || form.instructions.some(isPinnedIntrinsic)) return undefined;
  const maxTripCount = getMaxTripCount(form);
  const body = form.rest;
  const hasStores = body.some(({ kind }) => kind === 'store');
  if (hasStores && !(loop.isGridRange && body.some(({ kind }) => kind === 'load'))) return undefined;
  const unrollFactor = chooseUnrollFactor(body, hasStores);
  if (unrollFactor === 1 || (maxTripCount ?? Infinity) < MIN_TRIP_COUNT) return undefined;
  const builder = new ControlBuilder(loop.location);
  const counter = emitCounter(form, builder);
  if (!counter) return undefined;
  const { index, test, end, step } = counter;
  const sinkingGuards = hasStores ? emitSinkingGuards(builder, form, loop.label.parameters[index]) : [];
  if (!sinkingGuards || (hasStores && !requestLargeLaunch(kernel, { minLength: MIN_LENGTH_TO_SINK_STORES })))
    return undefined;
  const first = loop.args[index];
  const distance = builder.emitOpcode('sub', end, first);
  const emitTripCountTest = (count: number): Value =>
    builder.emitOpcode('ult', builder.emitOpcode('mul', step, count - 1), distance);
  // With dependent loads, overlapping even two iterations helps, as in a short row of a sparse matrix.
  const hasPairs =
    spareDepth > 1 && unrollFactor > 2 && maxTripCount === undefined && hasDependentLoads(body);
  const writer = new LoopWriter(builder, form, counter);
  loop.args = writer.emitBlock((done) => {
    const enters = builder.emitConjunction([
      counter.valid,
      ...sinkingGuards,
      builder.emitOpcode(test, first, end),
      emitTripCountTest(hasPairs ? 2 : unrollFactor),
    ]);
    builder.emitJumpUnless(enters, done, loop.args);
    if (!hasPairs) return writer.emitUnrolledLoop(unrollFactor, loop.args, done, loop.abortSite);
    const remaining = writer.emitBlock((grouped) => {
      builder.emitJumpUnless(emitTripCountTest(unrollFactor), grouped, loop.args);
      writer.emitUnrolledLoop(unrollFactor, loop.args, grouped, loop.abortSite);
    });
    writer.emitUnrolledLoop(2, remaining, done);
  });
  return [...builder.body, loop];
}

/** Emits blocks and loops that have the same parameters as the original loop. */
class LoopWriter {
  readonly #builder: ControlBuilder;
  readonly #form: LoopForm;
  readonly #counter: Counter;

  constructor(builder: ControlBuilder, form: LoopForm, counter: Counter) {
    this.#builder = builder;
    this.#form = form;
    this.#counter = counter;
  }

  emitBlock(fill: (label: Label) => void): Value[] {
    const builder = this.#builder;
    const label = this.#createLabel();
    const body = builder.collectInstructions(() => fill(label));
    builder.body.push({ kind: 'block', label, body, args: [], location: builder.location });
    return label.parameters;
  }

  /** Emits a loop from `args` that runs `count` iterations at a time, and jumps to `exit` once fewer remain. */
  emitUnrolledLoop(count: number, args: Value[], exit: Label, abortSite?: Loop['abortSite']): void {
    const [builder, form, { index, test, end, step }] = [this.#builder, this.#form, this.#counter];
    const limit = builder.emitOpcode('sub', end, builder.emitOpcode('mul', step, count - 1));
    const label = this.#createLabel();
    const body = builder.collectInstructions(() => {
      let carried = label.parameters;
      builder.emitJumpUnless(builder.emitOpcode(test, carried[index], limit), exit, carried);
      const copies: Instruction[] = [];
      for (let copy = 0; copy < count; copy++) carried = appendIteration(copies, form, form.rest, carried);
      const stores = new Set(copies.filter(({ kind }) => kind === 'store'));
      builder.body.push(...new Set(copies).difference(stores), ...stores);
      builder.emitJump(label, carried);
    });
    builder.body.push({
      kind: 'loop',
      label,
      body,
      args,
      abortSite,
      isUnrolled: true,
      location: builder.location,
    });
  }

  #createLabel(): Label {
    return {
      parameters: this.#form.loop.label.parameters.map(({ type, interval }) => createValue(type, interval)),
    };
  }
}
