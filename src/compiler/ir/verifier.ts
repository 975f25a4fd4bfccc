// Checks the invariants on which passes rely: each value is defined once and dominates its uses, operands have the
// right types, jumps go to enclosing labels, and no nested body runs off its end.
import type { Instruction, Jump, KernelIr, Label, Value } from './ir.js';
import { IrPrinter } from './printer.js';
import { isWellTyped } from './type-rules.js';
import { getOperands, getResults } from './walk.js';

/** A node of the dominator tree: a run of instructions without a branch. */
interface DominatorNode {
  readonly parent: DominatorNode | undefined;
  /** Whether it dominates the instruction that is being verified. */
  isActive: boolean;
}

function findActiveAncestor(node: DominatorNode): DominatorNode {
  let ancestor = node;
  while (!ancestor.isActive) ancestor = ancestor.parent!;
  return ancestor;
}

class Verifier {
  readonly #kernel: KernelIr;
  readonly #stage: string;
  readonly #definitions = new Map<Value, DominatorNode>();
  /** The labels in scope, each with the common dominator of the jumps to it so far. */
  readonly #labels = new Map<Label, DominatorNode | undefined>();
  #current: DominatorNode = { parent: undefined, isActive: true };

  constructor(kernel: KernelIr, stage: string) {
    this.#kernel = kernel;
    this.#stage = stage;
  }

  /** Returns whether control can reach the end of `body`. */
  verifyBody(body: readonly Instruction[]): boolean {
    let isReachable = true;
    for (const instruction of body) {
      if (!isReachable) this.#throwError(instruction, 'it is unreachable');
      isReachable = this.#verifyInstruction(instruction);
    }
    const last = body.at(-1);
    return isReachable && !(last?.kind === 'check' && last.args[0].constant === false);
  }

  /** Returns whether control can continue after `instruction`. */
  #verifyInstruction(instruction: Instruction): boolean {
    for (const operand of getOperands(instruction)) {
      if (operand.constant === undefined && !operand.input && !this.#definitions.get(operand)?.isActive)
        this.#throwError(instruction, 'an operand has no definition that dominates this use');
    }
    if (!isWellTyped(instruction))
      this.#throwError(instruction, 'its operands or results have the wrong types');
    switch (instruction.kind) {
      case 'jump':
        this.#recordJump(instruction);
        return false;
      case 'if': {
        const before = this.#current;
        this.#enterChild(before);
        this.#verifyTerminatedBody(instruction);
        this.#enterChild(before);
        return true;
      }
      case 'loop':
        this.#defineResults(instruction);
        this.#labels.set(instruction.label, undefined);
        this.#verifyTerminatedBody(instruction);
        this.#labels.delete(instruction.label);
        return false;
      case 'block':
      case 'dispatch': {
        this.#labels.set(instruction.label, undefined);
        if (instruction.kind === 'block') this.#verifyTerminatedBody(instruction);
        else this.#verifyStates(instruction.body);
        const isReached = this.#enterLabel(instruction);
        this.#labels.delete(instruction.label);
        return isReached;
      }
      case 'state':
        return this.#throwError(instruction, 'it is outside a dispatch');
      default:
        if (instruction.kind === 'op' && instruction.result.definition !== instruction)
          this.#throwError(instruction, "its result's `definition` is another operation");
        this.#defineResults(instruction);
        return true;
    }
  }

  /** A backward jump must go to a state that dominates it, so the forward jumps determine each state's dominator. */
  #verifyStates(body: readonly Instruction[]): void {
    const states = body.map((state) =>
      state.kind === 'state' ? state : this.#throwError(state, 'a dispatch may contain only states'),
    );
    states.forEach(({ label }, index) => this.#labels.set(label, index === 0 ? this.#current : undefined));
    for (const state of states) {
      if (!this.#enterLabel(state)) this.#throwError(state, 'no earlier state jumps to it');
      this.#verifyTerminatedBody(state);
    }
    for (const { label } of states) this.#labels.delete(label);
  }

  #verifyTerminatedBody(construct: Instruction & { body: Instruction[] }): void {
    if (this.verifyBody(construct.body)) this.#throwError(construct, 'control runs off the end of its body');
  }

  #recordJump(jump: Jump): void {
    if (!this.#labels.has(jump.label)) this.#throwError(jump, 'its label is not in scope');
    this.#labels.set(jump.label, findActiveAncestor(this.#labels.get(jump.label) ?? this.#current));
  }

  /** Continues at the label of `construct`, or returns false if nothing jumps to it. */
  #enterLabel(construct: Instruction & { label: Label }): boolean {
    const dominator = this.#labels.get(construct.label);
    if (!dominator) return false;
    this.#enterChild(dominator);
    this.#defineResults(construct);
    return true;
  }

  /** Starts a new node below `parent`, and leaves exactly that node and its ancestors active. */
  #enterChild(parent: DominatorNode): void {
    const common = findActiveAncestor(parent);
    for (let node = this.#current; node !== common; node = node.parent!) node.isActive = false;
    for (let node = parent; node !== common; node = node.parent!) node.isActive = true;
    this.#current = { parent, isActive: true };
  }

  #defineResults(instruction: Instruction): void {
    for (const result of getResults(instruction)) {
      if (this.#definitions.has(result)) this.#throwError(instruction, 'a result is already defined');
      this.#definitions.set(result, this.#current);
    }
  }

  #throwError(instruction: Instruction, problem: string): never {
    const printer = new IrPrinter(this.#kernel);
    const text = printer.formatKernel();
    throw new Error(
      `Internal compiler error: after ${this.#stage}, \`${printer.formatInstruction(instruction)}\` is invalid: ${problem}.\n${text}`,
    );
  }
}

/** Throws if `kernel` is malformed. The message blames `stage`, and shows the instruction and the whole kernel. */
export function verifyKernel(kernel: KernelIr, stage: string): void {
  new Verifier(kernel, stage).verifyBody(kernel.body);
}
