// Rebuilds a kernel in one forward traversal, with constant folding, common subexpression elimination and interval
// analysis. It removes the checks and branches whose conditions it can decide.
import type { ScalarType } from '../../abi/scalars.js';
import { Builder } from '../ir/builder.js';
import { foldConstants } from '../ir/fold.js';
import {
  createConstantValue,
  isInteger,
  isSameValue,
  createValue,
  type Intrinsic,
  type Block,
  type Check,
  type If,
  type Instruction,
  type Interval,
  type Jump,
  type Label,
  type Load,
  type Loop,
  type Opcode,
  type Value,
} from '../ir/ir.js';
import { clobbersMemory, isIntrinsic } from '../ir/effects.js';
import { flattenInstructions, groupJumpsByLabel } from '../ir/walk.js';
import type { SourceLocation } from '../source.js';
import { findReachable } from '../analysis/dependencies.js';
import { Facts, getOperationKey } from '../analysis/facts.js';
import { findChangingParameters, getInductionInterval } from '../analysis/induction.js';
import {
  containsInterval,
  computeHull,
  intersectIntervals,
  getTypeLimits,
  getUnwrappedInterval,
} from '../analysis/intervals.js';
import { applyRewriteRules, type RewriteContext, type RewriteRule } from './rewrite-rules.js';

/** A branch with at most this many operations is replaced by a `select`. */
const MAX_SPECULATED = 8;
/** A division is too slow to speculate, and an assumption holds only inside its branch. */
const UNSPECULATED_OPCODES = new Set<Opcode>(['div', 'rem', 'assumeBelow']);

export function isSpeculatable(instruction: Instruction): boolean {
  return instruction.kind === 'op' && !UNSPECULATED_OPCODES.has(instruction.op);
}

interface Target {
  readonly label: Label;
  /** The indices of the old label's parameters that the new label keeps. */
  readonly kept: readonly number[];
  readonly incomingEdges: { jump: Jump; intervals: (Interval | undefined)[] }[];
}

type Expansions = Partial<Record<Opcode, RewriteRule>>;

/** Returns a simplified copy of `body`. `expansions` replace the operations that no rewrite rule removes. */
export function simplifyInstructions(body: readonly Instruction[], expansions?: Expansions): Instruction[] {
  const simplifier = new Simplifier(body[0]?.location, expansions);
  simplifier.appendSimplified(body);
  return simplifier.body;
}

/** A builder that simplifies each operation that it emits, under the facts that are assumed so far. */
export class Simplifier extends Builder implements RewriteContext {
  readonly facts = new Facts();
  readonly #expansions: Expansions | undefined;
  readonly #renamed = new Map<Value, Value>();
  readonly #targets = new Map<Label, Target>();
  #oldJumps = new Map<Label, Jump[]>();
  /** Increases whenever memory may have changed. */
  #memoryVersion = 0;
  /** The results of loads, and the values that are computed from them. */
  readonly #loaded = new Set<Value>();
  /** Inside a loop, the id of the first value that the innermost loop defines. */
  #firstLoopId: number | undefined;

  constructor(location: SourceLocation, expansions?: Expansions) {
    super(location);
    this.#expansions = expansions;
  }

  /** Appends a simplified copy of `body`, which may use values and labels from outside it. */
  appendSimplified(body: readonly Instruction[]): void {
    this.#oldJumps = groupJumpsByLabel(body);
    this.#simplifyBody(body);
  }

  isLoopInvariant(value: Value): boolean {
    const firstId = this.#firstLoopId;
    if (firstId === undefined) return false;
    const isFixed = ({ id, constant }: Value): boolean => id < firstId || constant !== undefined;
    const sources = findReachable([value], (each) => (isFixed(each) ? undefined : each.definition?.args));
    return sources.values().every((each) => isFixed(each) || each.definition);
  }

  override emitOperation(op: Opcode, type: ScalarType, args: Value[], noWrap: boolean): Value {
    const folded = foldConstants(op, type, args);
    if (folded !== undefined) return createConstantValue(type, folded);
    const candidate = { op, type, args, noWrap };
    const rewritten = applyRewriteRules(this, candidate);
    if (rewritten) return rewritten;
    const [ownInterval, isNoWrap] = this.#computeInterval(op, type, args, noWrap);
    // The guard of a loop tests a wrapping copy of an invariant operation, which has the same value.
    const twin = isNoWrap ? this.facts.findValue(getOperationKey(op, args)) : undefined;
    const interval =
      twin && ownInterval ? intersectIntervals(ownInterval, this.facts.getInterval(twin)) : ownInterval;
    if (interval && interval.min === interval.max) return createConstantValue(type, interval.min);
    // No pass after the expansion needs `noWrap`, so there an operation with the flag may merge with one without it.
    const key = getOperationKey(
      op === 'convert' ? type : isNoWrap && !this.#expansions ? `exact ${op}` : op,
      args,
    );
    let result = this.facts.findValue(key);
    if (result && interval) this.facts.narrowInterval(result, interval);
    if (result) return result;
    result =
      this.#expansions?.[op]?.(this, candidate) ||
      Object.assign(super.emitOperation(op, type, args, isNoWrap), { interval });
    if (interval) this.facts.narrowInterval(result, interval);
    if (args.some((arg) => this.#loaded.has(arg))) this.#loaded.add(result);
    this.facts.recordValue(key, result);
    return result;
  }

  #computeInterval(
    op: Opcode,
    type: ScalarType,
    args: Value[],
    noWrap: boolean,
  ): [Interval | undefined, boolean] {
    const [a, b] = op === 'select' ? args.slice(1) : args;
    if (!isInteger(type) || !isInteger(a.type)) return [undefined, false];
    const unwrapped = getUnwrappedInterval(
      op,
      type,
      this.facts.getInterval(a),
      b && this.facts.getInterval(b),
    );
    if (unwrapped && containsInterval(getTypeLimits(type), unwrapped))
      return [unwrapped, op === 'add' || op === 'sub' || op === 'mul'];
    return [unwrapped && noWrap ? intersectIntervals(getTypeLimits(type), unwrapped) : undefined, noWrap];
  }

  #resolveValue(old: Value): Value {
    const value = this.#renamed.get(old) ?? old;
    if (value.constant !== undefined) return value;
    if (!isInteger(value.type)) return this.facts.resolveCondition(value);
    const { min, max } = this.facts.getInterval(value);
    return min === max ? createConstantValue(value.type, min) : value;
  }

  /** Returns whether control can reach the end of `body`. */
  #simplifyBody(body: readonly Instruction[]): boolean {
    return body.every((instruction) => this.#simplifyInstruction(instruction));
  }

  #simplifyInstruction(instruction: Instruction): boolean {
    const args = instruction.args.map((arg) => this.#resolveValue(arg));
    this.location = instruction.location;
    if (clobbersMemory(instruction)) this.#memoryVersion++;
    if (isIntrinsic(instruction)) {
      this.#copyIntrinsic(instruction, args);
      return true;
    }
    switch (instruction.kind) {
      case 'op': {
        const { op, result, noWrap = false } = instruction;
        this.#renamed.set(result, this.emitOperation(op, result.type, args, noWrap));
        return true;
      }
      case 'load':
        this.#copyLoad(instruction, args);
        return true;
      case 'check':
        return this.#simplifyCheck({ ...instruction, args });
      case 'if':
        return this.#simplifyIf(instruction, args[0]);
      case 'block':
        return this.#simplifyBlock(instruction);
      case 'loop':
        return this.#simplifyLoop(instruction, args);
      case 'jump':
        return this.#simplifyJump(instruction, args);
      default:
        this.body.push({ ...instruction, args });
        return true;
    }
  }

  /** Copies `load`, unless an earlier load of the same address saw the same version of memory. */
  #copyLoad(load: Load, args: Value[]): void {
    const key = getOperationKey(`load ${load.element} ${this.#memoryVersion}`, args);
    let result = this.facts.findValue(key);
    if (!result) {
      result = createValue(load.result.type, load.result.interval);
      this.body.push({ ...load, args, result });
      this.facts.recordValue(key, result);
    }
    this.#renamed.set(load.result, result);
    this.#loaded.add(result);
  }

  /** Copies `intrinsic`, unless it is inline PTX without side effects that was already run on the same `args`. */
  #copyIntrinsic(intrinsic: Intrinsic, args: Value[]): void {
    const signature =
      intrinsic.kind === 'inlineAsm' && intrinsic.effect === 'none'
        ? getOperationKey(JSON.stringify([intrinsic.text, intrinsic.results.map(({ type }) => type)]), args)
        : undefined;
    const keys = signature ? intrinsic.results.map((_, index) => `${index} ${signature}`) : [];
    let results = keys.flatMap((key) => this.facts.findValue(key) ?? []);
    if (results.length === 0) {
      results = intrinsic.results.map(({ type, interval }) => createValue(type, interval));
      this.body.push({ ...intrinsic, args, results });
      keys.forEach((key, index) => this.facts.recordValue(key, results[index]));
    }
    intrinsic.results.forEach((old, index) => this.#renamed.set(old, results[index]));
  }

  #simplifyCheck(check: Check): boolean {
    const [condition] = check.args;
    // An assert on loaded data must wait for its load. Assuming its condition would make later loads wait for it too.
    const isIsolated = check.isIsolated ?? (check.site.kind === 'assert' && this.#loaded.has(condition));
    if (condition.constant !== true) this.body.push({ ...check, isIsolated });
    if (!isIsolated) this.facts.assumeCondition(condition, true);
    return condition.constant !== false;
  }

  #simplifyIf(instruction: If, condition: Value): boolean {
    if (condition.constant !== undefined)
      return condition.constant === false || this.#simplifyBody(instruction.body);
    const checkpoint = this.facts.getCheckpoint();
    const versionBefore = this.#memoryVersion;
    this.facts.assumeCondition(condition, true);
    const body = this.collectInstructions(() => void this.#simplifyBody(instruction.body));
    this.facts.rollBackFacts(checkpoint);
    this.location = instruction.location;
    const [only] = body;
    if (body.length === 1 && only.kind === 'check') {
      this.#memoryVersion = versionBefore;
      // If an earlier simplification kept this as a branch, it has already assumed the condition.
      const isNew = instruction.body.some((each) => each.kind === 'check' && each.isIsolated === undefined);
      return this.#simplifyCheck({
        ...only,
        isIsolated: isNew ? undefined : false,
        args: [this.emitOpcode('not', condition), ...only.args.slice(1)],
      });
    }
    this.body.push({ ...instruction, args: [condition], body });
    this.facts.assumeCondition(condition, false);
    return true;
  }

  #simplifyJump(old: Jump, args: Value[]): false {
    const outside: Target = { label: old.label, kept: [...args.keys()], incomingEdges: [] };
    const { label, kept, incomingEdges } = this.#targets.get(old.label) ?? outside;
    const jump = { ...old, label, args: kept.map((index) => args[index]) };
    const intervals = jump.args.map((arg) => (isInteger(arg.type) ? this.facts.getInterval(arg) : undefined));
    incomingEdges.push({ jump, intervals });
    this.body.push(jump);
    return false;
  }

  #simplifyBlock(block: Block): boolean {
    const { parameters } = block.label;
    const { label, incomingEdges } = this.#addTarget(block.label, [...parameters.keys()]);
    // The instructions before the first exit always run, so they move before the block and their facts outlive it.
    let [start, checkpoint, firstId] = [0, 0, 0];
    for (const instruction of block.body) {
      if (incomingEdges.length === 0)
        [start, checkpoint, firstId] = [this.body.length, this.facts.getCheckpoint(), createValue('bool').id];
      if (!this.#simplifyInstruction(instruction)) break;
    }
    if (incomingEdges.length === 0) return false;
    if (incomingEdges.length === 1 && this.body.at(-1) === incomingEdges[0].jump) {
      this.body.pop()!.args.forEach((arg, index) => this.#renamed.set(parameters[index], arg));
      return true;
    }
    this.facts.rollBackFacts(checkpoint);
    const body = this.body.splice(start);
    this.location = block.location;
    if (this.#tryConvertToSelect(body, label, parameters)) return true;
    label.parameters = parameters.map((old, index) => {
      const [first, ...rest] = incomingEdges.map(({ jump }) => jump.args[index]);
      const parameter = createValue(old.type);
      if (isInteger(old.type)) {
        parameter.interval = intersectIntervals(
          incomingEdges.map(({ intervals }) => intervals[index]!).reduce(computeHull),
          old.interval ?? {},
        );
      }
      const isUniform =
        rest.every((arg) => isSameValue(arg, first)) && (first.constant !== undefined || first.id < firstId);
      this.#renamed.set(old, isUniform ? first : parameter);
      return parameter;
    });
    this.body.push({ ...block, label, body });
    return true;
  }

  /**
   * Replaces `body` by `select` operations if it is a small two-way branch without side effects, and returns whether it
   * did.
   */
  #tryConvertToSelect(body: Instruction[], label: Label, parameters: Value[]): boolean {
    const [branch, ...otherwise] = body;
    if (branch.kind !== 'if' || body.length + branch.body.length - 3 > MAX_SPECULATED) return false;
    const arms = [branch.body, otherwise];
    const isSpeculatableInstruction = (
      instruction: Instruction,
      index: number,
      arm: Instruction[],
    ): boolean =>
      index === arm.length - 1
        ? instruction.kind === 'jump' && instruction.label === label
        : isSpeculatable(instruction);
    if (!arms.every((arm) => arm.every(isSpeculatableInstruction))) return false;
    // A speculated operation may wrap outside its branch.
    for (const arm of arms)
      this.#simplifyBody(arm.slice(0, -1).map((instruction) => ({ ...instruction, noWrap: false })));
    parameters.forEach((old, index) => {
      const [a, b] = arms.map((arm) => this.#resolveValue(arm.at(-1)!.args[index]));
      this.#renamed.set(old, this.emitSelect(branch.args[0], a, b));
    });
    return true;
  }

  #simplifyLoop(loop: Loop, args: Value[]): false {
    const backEdges = this.#oldJumps.get(loop.label) ?? [];
    const { parameters } = loop.label;
    const kept = findChangingParameters(loop, backEdges);
    parameters.forEach((old, index) => this.#renamed.set(old, args[index]));
    const { label } = this.#addTarget(loop.label, kept);
    if (backEdges.length === 0) return this.#simplifyBody(loop.body) as false;
    const outerFirstId = this.#firstLoopId;
    this.#firstLoopId = createValue('bool').id;
    label.parameters = kept.map((index) => {
      const old = parameters[index];
      const parameter = createValue(old.type, old.interval);
      if (isInteger(old.type)) {
        const nextValues = backEdges.map((edge) => edge.args[index]);
        const interval = getInductionInterval(old, this.facts.getInterval(args[index]), nextValues);
        parameter.interval = intersectIntervals(interval, old.interval ?? {});
      }
      this.#renamed.set(old, parameter);
      return parameter;
    });
    if (flattenInstructions(loop.body).some(clobbersMemory)) this.#memoryVersion++;
    const body = this.collectInstructions(() => void this.#simplifyBody(loop.body));
    this.#firstLoopId = outerFirstId;
    this.body.push({ ...loop, label, args: kept.map((index) => args[index]), body });
    return false;
  }

  #addTarget(old: Label, kept: number[]): Target {
    const target = { label: { parameters: [] }, kept, incomingEdges: [] };
    this.#targets.set(old, target);
    return target;
  }
}
