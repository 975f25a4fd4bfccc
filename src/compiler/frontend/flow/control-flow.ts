// Builds structured control flow in SSA form. Tracks the value of each binding along the current path, and merges
// the paths at joins.
import type { Builder } from '../../ir/builder.js';
import {
  createValue,
  type FailureSite,
  type Instruction,
  type Jump,
  type Label,
  type Loop,
  type Value,
} from '../../ir/ir.js';
import type { CompileOptions } from '../../options.js';
import { createNestingError, MAX_OPEN_JOINS } from '../nesting.js';
import { UNDEFINED, type AbstractValue, type Binding } from '../values/abstract-values.js';
import type { InliningPath } from './inlining-path.js';
import { isSameAbstractValue, isSameJoinType, type JoinType } from './join-types.js';
import { getSnapshot, type Join } from './joins.js';
import { Merger, type MergeContext } from './merger.js';
import { getScalarJoinType, PASSES_BEFORE_EAGER_WIDENING, widenDependents } from './widening.js';

/** Thrown after the current path has jumped or failed, to skip the unreachable code that follows. */
const PATH_ENDED = new Error('The path has ended.');

/**
 * A short chain of tests is nested, so that it can become `select`s. A longer one shares a single join, because each
 * level that remains a branch takes one of the 12 convergence barriers that ptxas has for a warp.
 */
const MAX_NESTED_ARMS = 5;

/** One test of a chain, and the body that runs if it is the first to hold. */
export type Arm = readonly [test: () => Value, body: () => AbstractValue | void];

export interface Speculation {
  /** The values on entry of the outer bindings that have been written since. */
  readonly initialValues: ReadonlyMap<Binding, AbstractValue | undefined>;
  /** The bindings that have been read before any write to them. */
  readonly liveIn: Set<Binding>;
}

/** The part of the lowering context that control flow depends on. */
export interface FlowContext extends Builder, MergeContext {
  readonly options: CompileOptions;
  readonly path: InliningPath;
  createAbortSite(): FailureSite;
}

export class ControlFlow {
  readonly #context: FlowContext;
  readonly #speculations: Speculation[] = [];
  readonly #openJoins: Join[] = [];
  /**
   * The types that each loop carried when it was last lowered. Without them, nested loops take exponentially many
   * passes.
   */
  readonly #carriedTypeHints = new Map<string, Map<string, JoinType>>();
  /** The loops being lowered, outermost first. */
  readonly loops: Loop[] = [];

  constructor(context: FlowContext) {
    this.#context = context;
  }

  writeBinding(binding: Binding, value: AbstractValue | undefined): void {
    for (let depth = this.#openJoins.length - 1; depth >= 0; depth--) {
      const { creationIndex, entry } = this.#openJoins[depth];
      if (binding.creationIndex >= creationIndex || entry.has(binding)) break;
      entry.set(binding, binding.value);
    }
    binding.value = value;
  }

  emitJump(join: Join, result: AbstractValue = UNDEFINED): never {
    this.#addEdge(join, result);
    throw PATH_ENDED;
  }

  /** Ends the current path, after a check that always fails. */
  endPath(): never {
    throw PATH_ENDED;
  }

  /** Lowers `body`, which may jump to `join`, and returns the merged result of all its paths. */
  lowerBlock(body: (join: Join) => AbstractValue | void): AbstractValue {
    const context = this.#context;
    const { location } = context;
    const join = this.#openJoin();
    const instructions = this.#lowerPath(join, () => body(join));
    this.#openJoins.pop();
    if (join.edges.length === 1 && join.edges[0].body === instructions) return this.#continueFromEdge(join);
    context.body.push({ kind: 'block', label: join.label, body: instructions, args: [], location });
    return this.#mergeEdges(join);
  }

  lowerBranch(
    condition: Value,
    lowerConsequent: () => AbstractValue | void,
    lowerAlternate: () => AbstractValue | void = () => {},
  ): AbstractValue {
    if (condition.constant !== undefined)
      return (condition.constant ? lowerConsequent() : lowerAlternate()) ?? UNDEFINED;
    const context = this.#context;
    const { location } = context;
    const join = this.#openJoin();
    const consequent = this.#lowerPath(join, lowerConsequent);
    this.#restoreBindings(join);
    const alternate = this.#lowerPath(join, lowerAlternate);
    this.#openJoins.pop();
    context.location = location;
    if (join.edges.length === 1) {
      const [exitCondition, exitBody] =
        join.edges[0].body === alternate
          ? [condition, consequent]
          : [context.emitOpcode('not', condition), alternate];
      context.body.push({ kind: 'if', args: [exitCondition], body: exitBody, location });
      return this.#continueFromEdge(join);
    }
    alternate.unshift({ kind: 'if', args: [condition], body: consequent, location });
    context.body.push({ kind: 'block', label: join.label, body: alternate, args: [], location });
    return this.#mergeEdges(join);
  }

  /** Lowers the tests of `arms` as an `if`/`else if` chain, with `lowerFallback` as the final `else`. */
  lowerBranchChain(arms: readonly Arm[], lowerFallback: () => AbstractValue | void): AbstractValue {
    if (arms.length === 0) return lowerFallback() ?? UNDEFINED;
    if (arms.length <= MAX_NESTED_ARMS) {
      const [[test, body], ...rest] = arms;
      return this.lowerBranch(test(), body, () => this.lowerBranchChain(rest, lowerFallback));
    }
    return this.lowerBlock((end) => {
      for (const [test, body] of arms)
        this.lowerBranch(test(), () => this.emitJump(end, body() ?? UNDEFINED));
      return lowerFallback();
    });
  }

  /**
   * Lowers a loop that repeats `lowerIteration` until it jumps out. `name` identifies the loop in its function. The
   * bindings that an iteration changes, and their types, are known only after lowering it, so it is lowered again
   * until the types assumed at the loop header reach a fixed point.
   */
  lowerLoop(name: number, lowerIteration: () => void): void {
    this.#context.path.withStep(`loop ${name}`, () =>
      this.#lowerLoop(() => this.#context.path.restartSteps(lowerIteration)),
    );
  }

  #lowerLoop(lowerIteration: () => void): void {
    const context = this.#context;
    const { location, options } = context;
    const hintKey = String(context.path.id);
    const carried = this.#loadHints(hintKey);
    for (let pass = 0; ; pass++) {
      const outside = this.#openJoin();
      const edgeCounts = this.#openJoins.map((join) => join.edges.length);
      const merger = new Merger(context, outside.creationIndex);
      const label: Label = { parameters: [] };
      const loop: Loop = { kind: 'loop', label, body: [], args: [], location };
      context.location = location;
      if (options.checks || options.stoppable) loop.abortSite = context.createAbortSite();
      const entryValues = [...carried].map(
        ([binding, joinType]) => [joinType, getSnapshot(binding)] as const,
      );
      const setup = context.collectInstructions(() => {
        loop.args = entryValues.flatMap(([joinType, snapshot]) => merger.flattenSnapshot(joinType, snapshot));
      });
      [...carried.keys()].forEach((binding, index) => {
        const [joinType, snapshot] = entryValues[index];
        this.writeBinding(
          binding,
          merger.createMergedValue(joinType, [snapshot], (type) => addParameter(label, createValue(type))),
        );
      });
      const head = this.#openJoin(label);
      this.loops.push(loop);
      loop.body = this.#lowerPath(head, lowerIteration);
      this.loops.pop();
      this.#openJoins.length -= 2;
      context.location = location;
      const widened = this.#widenCarriedTypes(
        carried,
        outside,
        head,
        merger,
        pass >= PASSES_BEFORE_EAGER_WIDENING,
      );
      if (!widened) {
        this.#passArguments(head, merger, [...carried]);
        this.#saveHints(hintKey, carried);
        context.body.push(...setup, loop);
        throw PATH_ENDED;
      }
      this.#restoreBindings(outside);
      this.#openJoins.forEach((join, depth) => (join.edges.length = edgeCounts[depth]));
    }
  }

  /** Lowers `body`, then keeps its instructions and writes if `isAccepted()`, or else discards them. */
  lowerSpeculativeCode(body: (speculation: Speculation) => void, isAccepted: () => boolean): boolean {
    const { body: instructions } = this.#context;
    const instructionCount = instructions.length;
    const edgeCounts = this.#openJoins.map((join) => join.edges.length);
    const join = this.#openJoin();
    const speculation = { initialValues: join.entry, liveIn: new Set<Binding>() };
    this.#speculations.push(speculation);
    const isReachable = isReachableAfter(() => this.#context.path.restartSteps(() => body(speculation)));
    this.#speculations.pop();
    this.#openJoins.pop();
    if (isAccepted()) return isReachable || this.endPath();
    instructions.length = instructionCount;
    this.#restoreBindings(join);
    this.#openJoins.forEach((outer, depth) => (outer.edges.length = edgeCounts[depth]));
    return false;
  }

  recordRead(binding: Binding): void {
    for (const { initialValues, liveIn } of this.#speculations)
      if (!initialValues.has(binding) || initialValues.get(binding) === binding.value) liveIn.add(binding);
  }

  /** Returns the instructions that `body` produces, without appending them or changing any binding. */
  lowerInIsolation(body: () => void): Instruction[] {
    const join = this.#openJoin();
    const instructions = this.#lowerPath(join, body);
    if (join.edges.length > 0) instructions.pop();
    this.#openJoins.pop();
    this.#restoreBindings(join);
    return instructions;
  }

  #openJoin(label: Label = { parameters: [] }): Join {
    if (this.#openJoins.length >= MAX_OPEN_JOINS) throw createNestingError(this.#context.location);
    const join = {
      label,
      creationIndex: this.#context.bindings.takeCreationIndex(),
      entry: new Map(),
      edges: [],
    };
    this.#openJoins.push(join);
    return join;
  }

  #lowerPath(join: Join, body: () => AbstractValue | void): Instruction[] {
    return this.#context.collectInstructions(() => {
      try {
        this.#addEdge(join, body() ?? UNDEFINED);
      } catch (error) {
        if (error !== PATH_ENDED) throw error;
      }
    });
  }

  #addEdge(join: Join, result: AbstractValue): void {
    const bindings = new Map<Binding, AbstractValue | undefined>();
    // An object created inside the join can still change on other paths, so its fields are recorded too.
    const snapshotFields = (value: AbstractValue | undefined): void => {
      if (value?.kind === 'optional') return snapshotFields(value.present);
      if (value?.kind !== 'record' || value.creationIndex < join.creationIndex) return;
      for (const field of value.fields.values()) if (!bindings.has(field)) snapshotBinding(field);
    };
    const snapshotBinding = (binding: Binding): void => {
      bindings.set(binding, binding.value);
      snapshotFields(binding.value);
    };
    for (const binding of join.entry.keys()) snapshotBinding(binding);
    snapshotFields(result);
    const { body, location } = this.#context;
    const jump: Jump = { kind: 'jump', label: join.label, args: [], location };
    body.push(jump);
    join.edges.push({ body, jump, result, bindings });
  }

  #restoreBindings(join: Join): void {
    for (const [binding, value] of join.entry) binding.value = value;
  }

  /** A join with a single edge needs no label: the edge's instructions are appended to the current list. */
  #continueFromEdge(join: Join): AbstractValue {
    const [edge] = join.edges;
    edge.body.pop();
    for (const instruction of edge.body) this.#context.body.push(instruction);
    this.#restoreBindings(join);
    for (const [binding, value] of edge.bindings) binding.value = value;
    return edge.result;
  }

  #mergeEdges(join: Join): AbstractValue {
    if (join.edges.length === 0) throw PATH_ENDED;
    const merger = new Merger(this.#context, join.creationIndex);
    const resultBinding = this.#context.bindings.createBinding('result', UNDEFINED, true);
    for (const edge of join.edges) edge.bindings.set(resultBinding, edge.result);
    const merged: [Binding, JoinType][] = [];
    const values = new Map<Binding, AbstractValue | undefined>();
    for (const binding of [...join.entry.keys(), resultBinding]) {
      const snapshots = join.edges.map((edge) => getSnapshot(binding, join, edge));
      if (snapshots.every((snapshot) => isSameAbstractValue(snapshot.value, join.entry.get(binding))))
        continue;
      const joinType = merger.findJoinType(snapshots, false);
      merged.push([binding, joinType]);
      values.set(
        binding,
        merger.createMergedValue(joinType, snapshots, (type) => addParameter(join.label, createValue(type))),
      );
    }
    this.#passArguments(join, merger, merged);
    this.#restoreBindings(join);
    for (const [binding, value] of values) binding.value = value;
    return resultBinding.value!;
  }

  #passArguments(join: Join, merger: Merger, bindings: readonly (readonly [Binding, JoinType])[]): void {
    for (const edge of join.edges) {
      const conversions = this.#context.collectInstructions(() => {
        edge.jump.args = bindings.flatMap(([binding, joinType]) =>
          merger.flattenSnapshot(joinType, getSnapshot(binding, join, edge)),
        );
      });
      edge.body.splice(-1, 0, ...conversions);
    }
  }

  /** Widens `carried` to include the values on the back edges of `head`, and returns whether it changed. */
  #widenCarriedTypes(
    carried: Map<Binding, JoinType>,
    outside: Join,
    head: Join,
    merger: Merger,
    isEager: boolean,
  ): boolean {
    const widened: Binding[] = [];
    for (const binding of head.entry.keys()) {
      if (binding.creationIndex >= outside.creationIndex) continue;
      // A loop without a back edge carries nothing, but its accumulators get the type that they have in any other.
      if (
        head.edges.length === 0 &&
        !carried.has(binding) &&
        isF32Accumulator(binding, head.entry.get(binding))
      ) {
        carried.set(binding, { kind: 'scalar', type: 'f64' });
        widened.push(binding);
        continue;
      }
      const snapshots = head.edges.map((edge) => getSnapshot(binding, head, edge));
      const before =
        carried.get(binding) ?? (isEager ? getScalarJoinType(head.entry.get(binding)) : undefined);
      const isUnchanged = snapshots.every((snapshot) =>
        isSameAbstractValue(snapshot.value, head.entry.get(binding)),
      );
      if (isUnchanged && before === carried.get(binding)) continue;
      let joinType = merger.findJoinType([getSnapshot(binding, outside), ...snapshots], true, before);
      if (binding.startsFromConstant) joinType = widenF32(joinType);
      merger.markCopies(joinType, snapshots);
      if (carried.has(binding) && isSameJoinType(before!, joinType)) continue;
      carried.set(binding, joinType);
      widened.push(binding);
    }
    if (isEager) widenDependents(carried, widened, head);
    return widened.length > 0;
  }

  #loadHints(hintKey: string): Map<Binding, JoinType> {
    const carried = new Map<Binding, JoinType>();
    const merger = new Merger(this.#context, this.#context.bindings.takeCreationIndex());
    for (const [key, hint] of this.#carriedTypeHints.get(hintKey) ?? []) {
      const binding = this.#context.bindings.findLatestBinding(key);
      const joinType = binding?.value && merger.findJoinType([getSnapshot(binding)], true, hint);
      if (joinType?.kind === hint.kind) carried.set(binding!, joinType);
    }
    return carried;
  }

  #saveHints(hintKey: string, carried: Map<Binding, JoinType>): void {
    // If a newer binding has taken the key, the hint would be applied to the wrong binding.
    const hinted = [...carried].filter(
      ([binding, joinType]) =>
        (joinType.kind === 'scalar' || joinType.kind === 'array') &&
        this.#context.bindings.findLatestBinding(binding.key) === binding,
    );
    this.#carriedTypeHints.set(
      hintKey,
      new Map(hinted.map(([binding, joinType]) => [binding.key, joinType])),
    );
  }
}

function widenF32(joinType: JoinType): JoinType {
  if (joinType.kind === 'optional') return { ...joinType, present: widenF32(joinType.present) };
  return joinType.kind === 'scalar' && joinType.type === 'f32' ? { kind: 'scalar', type: 'f64' } : joinType;
}

/** Whether `binding`, which held the constant `initial` or started from one, has become an `f32` without an annotation. */
function isF32Accumulator(
  { value, annotation, startsFromConstant }: Binding,
  initial: AbstractValue | undefined,
): boolean {
  const wasConstant =
    initial?.kind === 'constant'
      ? typeof initial.value === 'number'
      : startsFromConstant === true && initial?.kind === 'scalar';
  return wasConstant && annotation?.kind !== 'scalar' && value?.kind === 'scalar' && value.type === 'f32';
}

/** Runs `lower`, and returns whether the current path continues after it. */
function isReachableAfter(lower: () => void): boolean {
  try {
    lower();
    return true;
  } catch (error) {
    if (error !== PATH_ENDED) throw error;
    return false;
  }
}

function addParameter(label: Label, value: Value): Value {
  label.parameters.push(value);
  return value;
}
