// Follows values through a kernel's registers, for the checks that depend on a value's origin or uses.
// Inlined copies of a function share its registers, so no query may visit all the uses of a register for each load.
import {
  findDeclaration,
  flattenOperand,
  type Instruction,
  type Operand,
  type Register,
  type Variable,
} from '../../ptx/syntax.js';
import { isBarrier, isCompareExchange, isLoad } from './instruction-kinds.js';

const ADDRESS_PRESERVING_NAMES = new Set(['mov', 'cvta', 'cvt', 'add']);
/** Undefined is the generic space. */
const SWAPPABLE_SPACES = new Set(['global', 'shared', undefined]);
/** The instructions by which a field is masked out of a word and another is merged in. */
const FIELD_MERGE_NAMES = new Set(['mov', 'cvt', 'and', 'or', 'bfi']);
/** Bounds the search of `isFieldStore`, whose loops have about a dozen such instructions. */
const MAX_FIELD_MERGE_LENGTH = 64;
/** The origin of a register that is derived from addresses, but does not point into one known variable. */
const MIXED = 'mixed';
type Origin = Variable | typeof MIXED | undefined;

/** Returns the registers that occur in `operands`, which belong to `instruction`. */
export function listRegisters(
  instruction: Instruction,
  operands: readonly (Operand | undefined)[],
): Register[] {
  const registers: Register[] = [];
  for (const operand of operands) {
    for (const part of flattenOperand(operand)) {
      const declaration = findDeclaration(instruction, part);
      if (declaration?.kind === 'register') registers.push(declaration);
    }
  }
  return registers;
}

/** Returns the registers that `instruction` writes. */
export function listResults(instruction: Instruction): Register[] {
  const { opcode, operands, secondResult } = instruction;
  const hasNoResult =
    operands[0]?.kind === 'address' ||
    opcode.name === 'nanosleep' ||
    opcode.name === 'brx' ||
    (isBarrier(instruction) && !opcode.modifiers.includes('red'));
  return hasNoResult ? [] : listRegisters(instruction, [operands[0], secondResult]);
}

/** Returns the index of the instruction that `instruction` branches to, if it is a `bra` to a label. */
export function findBranchTarget(instruction: Instruction): number | undefined {
  const { opcode, operands } = instruction;
  const label = opcode.name === 'bra' && operands[0] ? findDeclaration(instruction, operands[0]) : undefined;
  return label?.kind === 'label' ? label.index : undefined;
}

export class DataFlow {
  /** The instructions that read or write each register. */
  readonly #references = new Map<Register, Instruction[]>();
  readonly #writers = new Map<Register, Instruction[]>();
  readonly #indices = new Map<Instruction, number>();
  readonly #origins = new Map<Register, Origin>();
  readonly #speculativeReads = new Set<Instruction>();

  constructor(instructions: readonly Instruction[]) {
    for (const [index, instruction] of instructions.entries()) {
      this.#indices.set(instruction, index);
      for (const register of listRegisters(instruction, [instruction.guard, ...instruction.operands])) {
        const references = this.#references.getOrInsert(register, []);
        if (references.at(-1) !== instruction) references.push(instruction);
      }
      for (const register of listResults(instruction))
        this.#writers.getOrInsert(register, []).push(instruction);
    }
    // A loop's pointer is derived from itself, so a write of a non-address counts only once all origins are known.
    this.#propagateOrigins(new Set(instructions), false);
    this.#propagateOrigins(new Set(instructions), true);
    this.#findSpeculativeReads(instructions.filter(isCompareExchange));
  }

  /** Returns the variable from whose address `operand` is derived, if there is exactly one. */
  findVariable(instruction: Instruction, operand: Operand): Variable | undefined {
    const origin = this.#getOrigin(instruction, operand);
    return origin === MIXED ? undefined : origin;
  }

  /** Whether nothing uses `element` of the vector `load`. A compiler may widen a load past what the source reads. */
  isDropped(load: Instruction, element: Operand): boolean {
    return listRegisters(load, [element]).every((register) => this.#references.get(register)!.length === 1);
  }

  /**
   * A compiler may turn `condition ? array[i] : 0` into an unconditional `load` and a `selp`. Returns that condition,
   * and the value of it that selects the loaded operand, since only those threads read the element in the source.
   */
  findSelectCondition(load: Instruction): { predicate: Register; selectsWhenTrue: boolean } | undefined {
    const results = listResults(load);
    const [use, secondUse] = results.length === 1 ? this.#iterateUses(load) : [];
    if (use?.opcode.name !== 'selp' || secondUse) return undefined;
    const [, whenTrue, whenFalse, predicate] = use.operands;
    const [selectsWhenTrue, selectsWhenFalse] = [whenTrue, whenFalse].map((operand) =>
      listRegisters(use, [operand]).includes(results[0]),
    );
    if (predicate?.kind !== 'name' || predicate.negated) return undefined;
    const [condition] = listRegisters(use, [predicate]);
    const writers = this.#writers.get(condition) ?? [];
    const isKnownAtLoad = writers.length === 1 && this.#indices.get(writers[0])! < this.#indices.get(load)!;
    return isKnownAtLoad && selectsWhenTrue !== selectsWhenFalse
      ? { predicate: condition, selectsWhenTrue }
      : undefined;
  }

  /** A compiler may also issue `load` before it computes that condition, or load a word only to set a bit field. */
  canDiscardValue(load: Instruction): boolean {
    if (this.findSelectCondition(load) || this.#iterateUses(load).next().done) return false;
    const isFieldMask = (use: Instruction): boolean =>
      use.opcode.name === 'and' &&
      use.operands[2]?.kind === 'integer' &&
      this.#iterateUses(use).every(({ opcode }) => opcode.name === 'or');
    return this.#iterateUses(load).every(
      (use) => use.opcode.name === 'selp' || use.opcode.name === 'bfi' || isFieldMask(use),
    );
  }

  /** Whether `load` is the first read of a compare-and-swap loop, which the swap validates. */
  isSpeculativeRead(load: Instruction): boolean {
    return this.#speculativeReads.has(load);
  }

  /**
   * Whether `load` starts a compare-and-swap loop that replaces a field of the word and makes no other use of its value.
   * That is how an 8- or 16-bit atomic store is implemented, and it does not need the word to be initialized.
   */
  isFieldStore(load: Instruction): boolean {
    const derived = new Set([load]);
    for (const source of derived) {
      for (const use of this.#iterateUses(source)) {
        if (FIELD_MERGE_NAMES.has(use.opcode.name) || isCompareExchange(use)) derived.add(use);
        else if (use.opcode.name !== 'setp' && use !== load) return false;
        if (derived.size > MAX_FIELD_MERGE_LENGTH) return false;
      }
    }
    const isFieldMask = ({ opcode }: Instruction): boolean => opcode.name === 'and' || opcode.name === 'bfi';
    return derived.values().some(isCompareExchange) && derived.values().some(isFieldMask);
  }

  /**
   * Follows the expected value of each of `swaps` back through copies, to its loads. Their addresses are not compared,
   * since nvcc often computes the same one in two ways.
   */
  #findSpeculativeReads(swaps: readonly Instruction[]): void {
    const registers = new Set(swaps.flatMap((swap) => listRegisters(swap, [swap.operands[2]])));
    for (const register of registers) {
      for (const writer of this.#writers.get(register) ?? []) {
        if (isLoad(writer) && SWAPPABLE_SPACES.has(writer.opcode.space)) this.#speculativeReads.add(writer);
        else if (writer.opcode.name === 'mov')
          for (const source of listRegisters(writer, [writer.operands[1]])) registers.add(source);
      }
    }
  }

  /** Yields the other instructions that refer to a result of `source`. */
  *#iterateUses(source: Instruction): Generator<Instruction, undefined> {
    for (const register of listResults(source))
      for (const use of this.#references.get(register) ?? []) if (use !== source) yield use;
  }

  #getOrigin(instruction: Instruction, operand: Operand): Origin {
    if (operand.kind === 'vector')
      return operand.items.some((item) => this.#getOrigin(instruction, item)) ? MIXED : undefined;
    const declaration = findDeclaration(instruction, operand);
    if (declaration?.kind === 'variable') return declaration;
    return declaration?.kind === 'register' ? this.#origins.get(declaration) : undefined;
  }

  #deriveOrigin(instruction: Instruction): Origin {
    const { opcode, operands } = instruction;
    const sources = operands.slice(1).map((operand) => this.#getOrigin(instruction, operand));
    const origins = sources.filter((origin) => origin !== undefined);
    if (origins.length === 0) return undefined;
    const isPreserved =
      ADDRESS_PRESERVING_NAMES.has(opcode.name) ||
      (opcode.name === 'mad' && sources[2]) ||
      (opcode.name === 'sub' && sources[0]);
    return origins.length === 1 && isPreserved && operands[0].kind === 'name' ? origins[0] : MIXED;
  }

  #propagateOrigins(pending: Set<Instruction>, isFinal: boolean): void {
    for (const instruction of pending) {
      pending.delete(instruction);
      const derived = this.#deriveOrigin(instruction);
      if (derived === undefined && !isFinal) continue;
      for (const register of listResults(instruction)) {
        const previous = this.#origins.get(register);
        if (previous === derived || previous === MIXED) continue;
        this.#origins.set(register, previous === undefined ? derived : MIXED);
        for (const use of this.#references.get(register) ?? []) pending.add(use);
      }
    }
  }
}
