// Tells the volatile loads of data from those of flags, by what the kernel does with their values.
// `volatile` is a correct way to poll a flag, but it does not order the accesses to the data that the flag guards.
import {
  findDeclaration,
  type Instruction,
  type Operand,
  type Register,
  type Variable,
} from '../../ptx/syntax.js';
import type { LoadPurpose } from '../memory-model/access-site.js';
import { findBranchTarget, listRegisters, listResults, type DataFlow } from './data-flow.js';
import {
  isCompareExchange,
  isControlTransfer,
  isFence,
  isLoad,
  isMemoryWrite,
  isStrongAccess,
} from './instruction-kinds.js';

/** Bounds the forward scans for a failed assertion and for the second read of a sequence lock. */
const MAX_SCAN_LENGTH = 64;

/** A register, or a shared or local variable through which values pass. */
type Storage = Register | Variable;

function isVolatile({ opcode }: Instruction): boolean {
  return opcode.order === 'volatile';
}

function isAssertionFailure({ opcode, operands }: Instruction): boolean {
  const isFailureRoutine = (operand: Operand): boolean =>
    operand.kind === 'name' && operand.name === '__assertfail';
  return opcode.name === 'trap' || (opcode.name === 'call' && operands.some(isFailureRoutine));
}

class VolatileLoadClassifier {
  readonly #instructions: readonly Instruction[];
  readonly #flow: DataFlow;
  readonly #writers = new Map<Storage, Instruction[]>();
  /** By instruction index: the index of the last back edge of the innermost loop that contains it, or -1. */
  readonly #loopEnds: number[];
  /** The storage whose values decide a loop's exit, decide any branch, select or swap, and are written by volatile stores. */
  readonly #loopInputs: Set<Storage>;
  readonly #branchInputs: Set<Storage>;
  readonly #storedValues: Set<Storage>;

  constructor(instructions: readonly Instruction[], flow: DataFlow) {
    this.#instructions = instructions;
    this.#flow = flow;
    const backEdges = new Map<number, number>();
    for (const [index, instruction] of instructions.entries()) {
      const variable = instruction.opcode.name === 'st' ? this.#findVariable(instruction) : undefined;
      for (const storage of variable ? [variable] : listResults(instruction))
        this.#writers.getOrInsert(storage, []).push(instruction);
      const target = findBranchTarget(instruction) ?? Infinity;
      if (target <= index) backEdges.set(target, index);
    }
    const openEnds: number[] = [];
    this.#loopEnds = instructions.map((_, index) => {
      if (backEdges.has(index)) openEnds.push(backEdges.get(index)!);
      while ((openEnds.at(-1) ?? Infinity) < index) openEnds.pop();
      return openEnds.at(-1) ?? -1;
    });
    const decisions = instructions
      .keys()
      .filter((index) => instructions[index].guard && !this.#isAssertion(index))
      .toArray();
    const listGuards = (indices: number[]): Register[] =>
      indices.flatMap((index) => listRegisters(instructions[index], [instructions[index].guard]));
    const listValues = (users: Instruction[], position: number): Register[] =>
      users.flatMap((user) => listRegisters(user, [user.operands[position]]));
    this.#loopInputs = this.#findInputs(listGuards(decisions.filter((index) => this.#isLoopExit(index))));
    this.#branchInputs = this.#findInputs([
      ...listGuards(decisions),
      ...listValues(
        instructions.filter(({ opcode }) => opcode.name === 'selp'),
        3,
      ),
      ...listValues(instructions.filter(isCompareExchange), 2),
    ]);
    this.#storedValues = this.#findInputs(
      listValues(
        instructions.filter((item) => isVolatile(item) && isMemoryWrite(item)),
        1,
      ),
    );
  }

  classifyLoads(): Map<Instruction, LoadPurpose> {
    const instructions = this.#instructions;
    const isPoll = (read: Instruction, index: number): boolean =>
      isStrongAccess(read) && this.#loopEnds[index] >= 0 && hasResultIn(read, this.#loopInputs);
    // A compiler may peel the first iteration off a polling loop, so all loads from a polled address count as polls.
    const polledOffsets = new Map<unknown, Set<number>>();
    for (const [base, offset] of instructions.filter(isPoll).map(getAddress))
      polledOffsets.getOrInsert(base, new Set()).add(offset);
    let lastPoll = -1;
    const purposes = new Map<Instruction, LoadPurpose>();
    for (const [index, load] of instructions.entries()) {
      if (isPoll(load, index)) lastPoll = index;
      if (!isVolatile(load) || !isLoad(load)) continue;
      const [base, offset] = getAddress(load);
      if (polledOffsets.get(base)?.has(offset) || this.#isValidatedLater(index)) continue;
      if (!hasResultIn(load, this.#branchInputs) || hasResultIn(load, this.#storedValues))
        purposes.set(load, 'data');
      else purposes.set(load, this.#followsWait(index, lastPoll) ? 'message' : 'test');
    }
    return purposes;
  }

  /** Returns the shared or local variable that the weak load or store `access` refers to. */
  #findVariable(access: Instruction): Variable | undefined {
    const address = access.operands[isLoad(access) ? 1 : 0];
    if (isStrongAccess(access) || address?.kind !== 'address') return undefined;
    const variable = this.#flow.findVariable(access, address.base);
    return variable?.space === 'shared' || variable?.space === 'local' ? variable : undefined;
  }

  /** Returns `outputs`, and all storage from which they are computed. */
  #findInputs(outputs: readonly Storage[]): Set<Storage> {
    const inputs = new Set(outputs);
    for (const storage of inputs) {
      for (const writer of this.#writers.get(storage) ?? []) {
        for (const register of listRegisters(writer, writer.operands.slice(1))) inputs.add(register);
        const variable = isLoad(writer) ? this.#findVariable(writer) : undefined;
        if (variable) inputs.add(variable);
      }
    }
    return inputs;
  }

  /** Whether the loop of the poll at index `poll` ends before `index`, within the loop that contains `index`, if any. */
  #followsWait(index: number, poll: number): boolean {
    if (poll < 0 || this.#loopEnds[poll] >= index) return false;
    const loopEnd = this.#loopEnds[index];
    return loopEnd < 0 || findBranchTarget(this.#instructions[loopEnd])! <= poll;
  }

  #isLoopExit(index: number): boolean {
    const instruction = this.#instructions[index];
    const target = findBranchTarget(instruction) ?? Infinity;
    const loopEnd = this.#loopEnds[index];
    return isControlTransfer(instruction) && loopEnd >= 0 && (target <= index || target > loopEnd);
  }

  /** Whether one outcome of the guarded instruction at `index` leads straight to a failed assertion. */
  #isAssertion(index: number): boolean {
    const instruction = this.#instructions[index];
    const target = findBranchTarget(instruction);
    if (target === undefined) return isAssertionFailure(instruction);
    return [target, index + 1].some((start) => {
      for (
        let next = start, count = 0;
        count < MAX_SCAN_LENGTH && next < this.#instructions.length;
        count++
      ) {
        const scanned = this.#instructions[next];
        if (scanned.guard) return false;
        if (isAssertionFailure(scanned)) return true;
        next = isControlTransfer(scanned) ? (findBranchTarget(scanned) ?? Infinity) : next + 1;
      }
      return false;
    });
  }

  /** Whether a fence and then a test of a flag follow the load at `index` in its loop, as in the reader of a sequence lock. */
  #isValidatedLater(index: number): boolean {
    let isFenced = false;
    for (const next of this.#instructions.slice(
      index + 1,
      Math.min(index + MAX_SCAN_LENGTH, Math.max(this.#loopEnds[index], 0)),
    )) {
      if (isMemoryWrite(next) && next.opcode.space !== 'local') return false;
      if (isFenced && isStrongAccess(next)) return hasResultIn(next, this.#branchInputs);
      isFenced ||= isFence(next);
    }
    return false;
  }
}

function hasResultIn(instruction: Instruction, storage: ReadonlySet<Storage>): boolean {
  return listResults(instruction).some((register) => storage.has(register));
}

function getAddress(read: Instruction): [base: unknown, offset: number] {
  const [, address] = read.operands;
  return address?.kind === 'address' ? [findDeclaration(read, address.base), address.offset] : [read, 0];
}

/** Returns the purpose of each volatile load of `instructions` that does not poll. */
export function classifyVolatileLoads(
  instructions: readonly Instruction[],
  flow: DataFlow,
): Map<Instruction, LoadPurpose> {
  return instructions.some(isVolatile)
    ? new VolatileLoadClassifier(instructions, flow).classifyLoads()
    : new Map();
}
