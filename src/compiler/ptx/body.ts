// Writes a kernel's instructions, and turns structured control flow into branches.
import { ARRAY_TYPES } from '../../abi/scalars.js';
import { createNumericConstant } from '../ir/builder.js';
import { isIntrinsic } from '../ir/effects.js';
import {
  getIntegerConstant,
  type Check,
  type Dispatch,
  type If,
  type Instruction,
  type Jump,
  type Label,
  type Load,
  type Loop,
  type State,
  type Value,
} from '../ir/ir.js';
import { matchLoopForm } from '../analysis/loop-form.js';
import { getOperands, groupJumpsByLabel } from '../ir/walk.js';
import type { AbortPollWriter } from './abort-polls.js';
import type { FailureWriter } from './failures.js';
import type { HostOutputWriter } from './host-output.js';
import { isComparison, writeComparison, writeOperation } from './instructions.js';
import { writeIntrinsic } from './intrinsics.js';
import { writeMoves } from './moves.js';
import { getBitsSuffix, type PtxWriter } from './writer.js';

/**
 * Returns the conditions that only branches use. They are computed at the branch, to keep predicate live ranges short.
 */
function findBranchOnlyConditions(instructions: readonly Instruction[]): Set<Value> {
  const [conditions, others] = [new Set<Value>(), new Set<Value>()];
  for (const instruction of instructions.toReversed()) {
    const { kind } = instruction;
    const isBranch =
      kind === 'if' ||
      kind === 'check' ||
      (kind === 'op' &&
        instruction.op === 'not' &&
        conditions.has(instruction.result) &&
        !others.has(instruction.result));
    getOperands(instruction).forEach((arg, index) =>
      (isBranch && index === 0 ? conditions : others).add(arg),
    );
  }
  const isSimple = ({ definition }: Value): boolean =>
    !!definition && (definition.op === 'not' || isComparison(definition.op));
  return new Set([...conditions].filter((value) => isSimple(value) && !others.has(value)));
}

function isTableAddress({ input, definition }: Value): boolean {
  const isOffset = definition?.op === 'add' || definition?.op === 'scaledAdd';
  return isOffset ? isTableAddress(definition.args[0]) : input?.kind === 'table';
}

function negatePredicate(predicate: string): string {
  return predicate.startsWith('!') ? predicate.slice(1) : `!${predicate}`;
}

/** The writers of the code that communicates with the host. */
interface ReportWriters {
  readonly failures: FailureWriter;
  readonly polls: AbortPollWriter;
  readonly output: HostOutputWriter;
}

interface JumpTarget {
  /** The PTX label to branch to. A target in a dispatch has none. */
  readonly name?: string;
  /** Set if a jump to this target is a back edge of the loop. */
  readonly loop?: Loop;
  /** Set for a target in a dispatch: the instruction that selects it as the lane's next state. */
  readonly stateAssignment?: string;
}

export class BodyWriter {
  readonly #writer: PtxWriter;
  readonly #reports: ReportWriters;
  readonly #targets = new Map<Label, JumpTarget>();
  readonly #deferred: Set<Value>;
  /** Inside a dispatch, the PTX label of the test that follows the current state. */
  #nextStateTest = '';

  /** `instructions` lists the whole kernel, at every depth. */
  constructor(writer: PtxWriter, reports: ReportWriters, instructions: readonly Instruction[]) {
    this.#writer = writer;
    this.#reports = reports;
    this.#deferred = findBranchOnlyConditions(instructions);
  }

  writeBody(body: readonly Instruction[]): void {
    let checks: Check[] = [];
    for (const [index, instruction] of body.entries()) {
      if (instruction.kind === 'op' && this.#deferred.has(instruction.result)) continue;
      if (instruction.kind === 'check' && instruction.args[0].constant === undefined) {
        checks.push(instruction);
        continue;
      }
      if (checks.length > 0) this.#writeChecks(checks);
      checks = [];
      this.#writer.setLocation(instruction.location);
      const next = body[index + 1];
      if (instruction.kind === 'if' && next?.kind === 'jump' && this.#isJoin(next.label, instruction))
        return this.#writeIfBeforeJoin(instruction, next);
      this.#writeInstruction(instruction);
    }
    if (checks.length > 0) this.#writeChecks(checks);
  }

  #writeInstruction(instruction: Instruction): void {
    const [writer, reports] = [this.#writer, this.#reports];
    if (isIntrinsic(instruction)) return writeIntrinsic(writer, instruction);
    const { args } = instruction;
    switch (instruction.kind) {
      case 'op':
        return writeOperation(writer, instruction);
      case 'load':
        return this.#writeLoad(instruction);
      case 'store':
        return writer.writeInstructions(
          `st.${instruction.space}.${ARRAY_TYPES[instruction.element].ptx} ${this.#getMemoryOperand(args[0])}, ${writer.getRegister(args[1])}`,
        );
      case 'check':
        return reports.failures.writeFailure(instruction.site, args.slice(1));
      case 'setReportedBlockIndex':
        return reports.failures.writeReportedBlockIndex(args[0]);
      case 'poll':
        return reports.polls.writePoll(instruction.site);
      case 'log':
        return reports.output.writeLog(instruction);
      case 'result':
        return reports.output.writeResult(instruction);
      case 'if':
        return this.#writeIf(instruction);
      case 'block': {
        const name = writer.createLabel();
        this.#targets.set(instruction.label, { name });
        this.writeBody(instruction.body);
        return writer.writeLabel(name);
      }
      case 'loop':
        return this.#writeLoop(instruction);
      case 'dispatch':
        return this.#writeDispatch(instruction);
      case 'jump':
        return this.#writeJump(instruction);
      default:
    }
  }

  /** ptxas keeps a local array in registers only if each access has its constant offset in its own operand. */
  #getMemoryOperand(address: Value): string {
    const [base, offset] = address.definition?.op === 'add' ? address.definition.args : [];
    return base?.input?.kind === 'local' && offset.constant !== undefined
      ? `[${this.#writer.getRegister(base)}+${BigInt.asIntN(32, getIntegerConstant(offset)!)}]`
      : `[${this.#writer.getRegister(address)}]`;
  }

  #writeLoad({ space, element, result, args, onlyIf = [] }: Load): void {
    const writer = this.#writer;
    // Nothing writes to a table, so ptxas may move a non-coherent load of it above any store.
    const load = `ld.${space}${isTableAddress(args[0]) ? '.nc' : ''}.${ARRAY_TYPES[element].ptx} ${writer.getOperand(result)}, ${this.#getMemoryOperand(args[0])}`;
    if (onlyIf.length === 0) return writer.writeInstructions(load);
    const all = onlyIf
      .map((condition) => writer.getOperand(condition))
      .reduce((a, b) => this.#combinePredicates('and', a, b));
    writer.writeInstructions(
      `mov.${getBitsSuffix(result.type)} ${writer.getOperand(result)}, ${writer.getOperand(createNumericConstant(result.type, 0))}`,
      `@${all} ${load}`,
    );
  }

  /** Returns a predicate operand for `condition`, which may start with `!`. */
  #writePredicate(condition: Value): string {
    const writer = this.#writer;
    if (!this.#deferred.has(condition)) return writer.getOperand(condition);
    const operation = condition.definition!;
    if (operation.op === 'not') return negatePredicate(this.#writePredicate(operation.args[0]));
    const target = writer.createRegister('bool');
    writeComparison(writer, operation, target);
    return target;
  }

  /** Writes one branch for all `checks`. Only a thread that takes it determines which check failed. */
  #writeChecks(checks: readonly Check[]): void {
    const writer = this.#writer;
    writer.setLocation(checks[0].location);
    const parts = [...new Set(checks.map(({ unless }) => unless))].map((unless) => {
      const passes = this.#writeConjunction(checks.filter((check) => check.unless === unless));
      return unless ? this.#combinePredicates('or', passes, writer.getOperand(unless)) : passes;
    });
    const all = parts.reduce((a, b) => this.#combinePredicates('and', a, b));
    const failed = writer.createLabel();
    writer.writeInstructions(`@${negatePredicate(all)} bra ${failed}`);
    writer.redirectOutput(writer.cold, () => {
      writer.writeLabel(failed);
      for (const check of checks) {
        const next = check === checks.at(-1) ? undefined : writer.createLabel();
        if (next && check.unless) writer.writeInstructions(`@${writer.getOperand(check.unless)} bra ${next}`);
        if (next) writer.writeInstructions(`@${this.#writePredicate(check.args[0])} bra ${next}`);
        this.#reports.failures.writeFailure(check.site, check.args.slice(1));
        if (next) writer.writeLabel(next);
      }
    });
  }

  #writeConjunction([first, ...rest]: readonly Check[]): string {
    let all = this.#writePredicate(first.args[0]);
    for (const condition of rest.map(({ args }) => args[0])) {
      if (condition.definition && isComparison(condition.definition.op) && !all.startsWith('!')) {
        const both = this.#writer.createRegister('bool');
        writeComparison(this.#writer, condition.definition, both, all);
        all = both;
      } else all = this.#combinePredicates('and', all, this.#writePredicate(condition));
    }
    return all;
  }

  #combinePredicates(op: 'and' | 'or', a: string, b: string): string {
    const target = this.#writer.createRegister('bool');
    this.#writer.writeInstructions(
      `${op}.pred ${target}, ${this.#materializePredicate(a)}, ${this.#materializePredicate(b)}`,
    );
    return target;
  }

  #materializePredicate(predicate: string): string {
    if (!predicate.startsWith('!')) return predicate;
    const target = this.#writer.createRegister('bool');
    this.#writer.writeInstructions(`not.pred ${target}, ${predicate.slice(1)}`);
    return target;
  }

  #writeIf(branch: If): void {
    const writer = this.#writer;
    const { args, body } = branch;
    const predicate = this.#writePredicate(args[0]);
    const [only] = body;
    const target = only.kind === 'jump' && only.args.length === 0 ? this.#targets.get(only.label) : undefined;
    if (target && !target.loop) return this.#writeBranch(target, `@${predicate} `);
    const skip = writer.createLabel();
    writer.writeInstructions(`@${negatePredicate(predicate)} bra ${skip}`);
    this.writeBody(body);
    writer.writeLabel(skip);
  }

  /** Whether `branch` ends with a jump to `label` that has arguments, and that is the label of a block. */
  #isJoin(label: Label, branch: If): boolean {
    const last = branch.body.at(-1)!;
    const { name, loop } = this.#targets.get(label)!;
    // A state of a dispatch may be a flattened loop, whose parameters are still live.
    const isBlock = name !== undefined && !loop;
    return isBlock && last.kind === 'jump' && last.label === label && last.args.length > 0;
  }

  /**
   * Writes `branch` and the `jump` after it, whose moves come first. If they had a path of their own, ptxas would keep the
   * old and the new value of a conditionally assigned variable in two registers.
   */
  #writeIfBeforeJoin(branch: If, { label, args }: Jump): void {
    writeMoves(this.#writer, label, args);
    this.#writeIf(branch);
    this.#writeBranch(this.#targets.get(label)!);
  }

  #writeJump({ label, args }: Jump): void {
    const target = this.#targets.get(label)!;
    writeMoves(this.#writer, label, args, target.loop);
    if (target.loop) this.#writeBackEdgePoll(target.loop);
    this.#writeBranch(target);
  }

  #writeBackEdgePoll({ abortSite, hasConvergentPoll }: Loop): void {
    if (abortSite && hasConvergentPoll) this.#reports.polls.writeConvergentPoll(abortSite);
    else if (abortSite) this.#reports.polls.writePoll(abortSite);
  }

  /** `guard` is empty, or a predicate prefix such as `@%p0 `. */
  #writeBranch({ name = this.#nextStateTest, stateAssignment }: JumpTarget, guard = ''): void {
    if (stateAssignment) this.#writer.writeInstructions(guard + stateAssignment);
    this.#writer.writeInstructions(`${guard}bra ${name}`);
  }

  /** Each lane holds the index of its next state. The states are tested in order until every lane has left the last. */
  #writeDispatch({ label, body }: Dispatch): void {
    const writer = this.#writer;
    const states = body as State[];
    const labels = [...states.map((state) => state.label), label];
    const tests = labels.map(() => writer.createLabel());
    const nextState = writer.createRegister('u32');
    const writeTest = (index: number, otherwise: string): void => {
      const isOtherState = writer.createRegister('bool');
      writer.writeInstructions(
        `setp.ne.u32 ${isOtherState}, ${nextState}, ${index}`,
        `@${isOtherState} bra ${otherwise}`,
      );
    };
    labels.forEach((target, index) =>
      this.#targets.set(target, { stateAssignment: `mov.u32 ${nextState}, ${index}` }),
    );
    writer.writeInstructions(`mov.u32 ${nextState}, 0`);
    const writtenLabels = new Set<Label>();
    let hasBackEdge = false;
    states.forEach((state, index) => {
      this.#nextStateTest = tests[index + 1];
      writer.writeLabel(tests[index]);
      writeTest(index, this.#nextStateTest);
      this.writeBody(state.body);
      writtenLabels.add(state.label);
      hasBackEdge ||= !writtenLabels.isDisjointFrom(groupJumpsByLabel(state.body));
    });
    writer.writeLabel(tests[states.length]);
    if (hasBackEdge) writeTest(states.length, tests[0]);
  }

  #writeLoop(loop: Loop): void {
    const writer = this.#writer;
    const start = writer.createLabel();
    this.#targets.set(loop.label, { name: start, loop });
    writeMoves(writer, loop.label, loop.args);
    const form = matchLoopForm(loop);
    if (!form) {
      writer.writeLabel(start);
      return this.writeBody(loop.body);
    }
    // Loop rotation: the test is written twice, so that an iteration takes one branch and a single iteration never
    // polls.
    const end = writer.createLabel();
    const writeExitTest = (): string => {
      this.writeBody(form.header);
      return this.#writePredicate(form.exit.args[0]);
    };
    writer.writeInstructions(`@${writeExitTest()} bra ${end}`);
    writer.writeLabel(start);
    this.writeBody(form.rest);
    writer.setLocation(loop.location);
    writeMoves(writer, loop.label, form.backEdge.args, loop);
    if (loop.abortSite) {
      writer.writeInstructions(`@${writeExitTest()} bra ${end}`);
      this.#writeBackEdgePoll(loop);
      writer.writeInstructions(`bra ${start}`);
    } else writer.writeInstructions(`@${negatePredicate(writeExitTest())} bra ${start}`);
    writer.writeLabel(end);
    this.writeBody(form.exit.body);
  }
}
