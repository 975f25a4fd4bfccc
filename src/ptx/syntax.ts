// The syntax tree of a PTX module, and the scopes that resolve its names.
import { PtxError } from '../abi/backend.js';
import type { SourcePosition } from '../abi/device-function.js';
import type { SimulatorHint } from '../abi/simulator-hints.js';
import type { Opcode, StateSpace } from './decoder.js';

/** The width of a register in bits. Narrower registers are held in 32 bits, and a predicate has width 1. */
export type Width = 1 | 32 | 64;

export interface Register {
  readonly kind: 'register';
  readonly width: Width;
}

export interface Variable {
  readonly kind: 'variable';
  readonly name: string;
  readonly space: StateSpace;
  readonly alignment: number;
  /** Zero for dynamic shared memory, whose size the launch gives. */
  readonly bytes: number;
  readonly initial: Uint8Array;
  /** The addresses in the initializer. Their bytes are zero in `initial`. */
  readonly pointers: readonly Pointer[];
  /** Whether it is declared `.extern`, to be defined in another file. */
  readonly isExternal: boolean;
  readonly line: number;
}

/** `bytes` bytes at `offset` hold the address of `name`, plus `addend`, shifted right by `shift` bits. */
export interface Pointer {
  readonly offset: number;
  readonly bytes: number;
  readonly name: string;
  readonly addend: number;
  readonly shift: number;
}

export interface Label {
  readonly kind: 'label';
  /** The index of the instruction that follows the label. */
  readonly index: number;
}

/** A `.branchtargets` or `.calltargets` list. */
export interface TargetList {
  readonly kind: 'targets';
  readonly names: readonly string[];
}

export type Declaration = Register | Variable | Label | TargetList | Routine;

export interface NameResolver {
  resolveName(name: string): Declaration | undefined;
}

export type Literal =
  | { readonly kind: 'integer'; readonly bits: bigint }
  | { readonly kind: 'float'; readonly bits: bigint; readonly width: 32 | 64 };

export type Operand =
  | Literal
  | { readonly kind: 'name'; readonly name: string; readonly negated: boolean }
  | { readonly kind: 'address'; readonly base: Operand; readonly offset: number }
  /** A vector is written in braces. A list is written in parentheses, and holds a call's arguments or results. */
  | { readonly kind: 'vector' | 'list'; readonly items: readonly Operand[] };

export interface Instruction {
  readonly opcode: Opcode;
  readonly guard?: Operand;
  readonly operands: readonly Operand[];
  /** The `p` of a destination written `d|p`. */
  readonly secondResult?: Operand;
  readonly scope: NameResolver;
  readonly line: number;
  readonly location?: LocDirective;
  /** Overrides `location`, as the arguments of a failed assertion do. */
  readonly position?: SourcePosition;
  /** The hint register that it uses. Only the simulator's linker sets this, and never in external PTX. */
  readonly hint?: SimulatorHint;
}

/** A `.loc` directive. */
export interface LocDirective {
  readonly file: number;
  readonly line: number;
  readonly column: number;
  /** The location of the call at which this code was inlined. */
  readonly caller?: LocDirective;
  /** The last preceding `.loc` in another file. With `-G`, it is the only evidence of where code was inlined. */
  readonly previous?: LocDirective;
}

/** An `.entry` or a `.func`. */
export interface Routine {
  readonly kind: 'routine';
  readonly name: string;
  /** The value of a function pointer to this routine. */
  readonly address: number;
  results: Variable[];
  parameters: Variable[];
  /** The parameters of a function that takes them all in registers. */
  registerParameters?: Register[];
  /** Undefined if the routine is only declared. */
  body?: Body;
}

export interface Body {
  readonly variables: Variable[];
  /** The offsets of the arguments and results of the calls in this body. Those in sibling braces overlap. */
  readonly callOffsets: Map<Variable, number>;
  readonly instructions: Instruction[];
  maxThreads: number;
  /** The error to throw if the simulator loads this entry. */
  loadError?: PtxError;
}

export interface Module {
  /** The compute capability in its `.target`: 90 for sm_90. */
  computeCapability: number;
  readonly entries: Map<string, Routine>;
  readonly functions: Routine[];
  readonly variables: Variable[];
  readonly scope: NameResolver;
  readonly files: Map<number, string>;
}

const MAX_INDEX_DIGITS = 10;

export class Scope implements NameResolver {
  readonly #names = new Map<string, Declaration>();
  /** Parameterized declarations such as `%r<100>`, by prefix. Their registers are created on first use. */
  readonly #families = new Map<string, { count: number; width: Width }>();

  constructor(readonly parent?: Scope) {}

  declareName(name: string, declaration: Declaration, line: number): void {
    if (this.#names.has(name)) throw createPtxError(line, `${name} is declared twice`);
    this.#names.set(name, declaration);
  }

  declareFamily(prefix: string, count: number, width: Width): void {
    this.#families.set(prefix, { count, width });
  }

  resolveName(name: string): Declaration | undefined {
    return this.#names.get(name) ?? this.#findFamilyMember(name) ?? this.parent?.resolveName(name);
  }

  #findFamilyMember(name: string): Register | undefined {
    if (this.#families.size === 0) return undefined;
    // The prefix may itself end in digits, so every split is tried.
    for (let digits = 1; digits <= MAX_INDEX_DIGITS && digits < name.length; digits++) {
      const [family, index] = [this.#families.get(name.slice(0, -digits)), name.slice(-digits)];
      if (!family || !/^(0|[1-9]\d*)$/.test(index) || Number(index) >= family.count) continue;
      const { width } = family;
      const register: Register = { kind: 'register', width };
      this.#names.set(name, register);
      return register;
    }
    return undefined;
  }
}

export function createPtxError(line: number, problem: string): PtxError {
  return new PtxError(`PTX line ${line}: ${problem}`, line);
}

export class UnsupportedInstructionError extends PtxError {
  constructor(
    readonly instruction: Instruction,
    problem: string,
  ) {
    const { line, opcode } = instruction;
    super(createPtxError(line, `${opcode.text.slice(0, 200)}: ${problem}`).message, line);
  }
}

export function rejectInstruction(
  instruction: Instruction,
  problem = 'the simulator has no such instruction',
): never {
  throw new UnsupportedInstructionError(instruction, problem);
}

export function expectOperands(instruction: Instruction, count: number): readonly Operand[] {
  const { operands } = instruction;
  if (operands.length !== count)
    rejectInstruction(instruction, `expected ${count} operands, found ${operands.length}`);
  return operands;
}

/** Returns the operands of `instruction`, which must number `minimum` or one more. */
export function expectOptionalLastOperand(instruction: Instruction, minimum: number): readonly Operand[] {
  return expectOperands(instruction, instruction.operands.length > minimum ? minimum + 1 : minimum);
}

/** Returns the `count` elements of `operand`. A single element needs no braces. */
export function expectVector(instruction: Instruction, operand: Operand, count: number): readonly Operand[] {
  const elements = operand.kind === 'vector' ? operand.items : [operand];
  return elements.length === count ? elements : rejectInstruction(instruction, `expected ${count} elements`);
}

/** Returns the names and literals that `operand` consists of. */
export function flattenOperand(operand: Operand | undefined): Operand[] {
  if (!operand) return [];
  if (operand.kind === 'address') return flattenOperand(operand.base);
  return 'items' in operand ? operand.items.flatMap(flattenOperand) : [operand];
}

/** Returns every name in the guard and the operands of an instruction. */
export function listNames({ operands, guard, secondResult }: Instruction): string[] {
  const parts = [...operands, guard, secondResult].flatMap(flattenOperand);
  return parts.filter((part) => part.kind === 'name').map(({ name }) => name);
}

/** Returns a variable that has no declaration in the PTX text. */
export function createImplicitVariable(
  name: string,
  space: StateSpace,
  bytes: number,
  line: number,
): Variable {
  const initial = new Uint8Array();
  return {
    kind: 'variable',
    name,
    space,
    alignment: 16,
    bytes,
    initial,
    pointers: [],
    isExternal: false,
    line,
  };
}

export function findDeclaration(instruction: Instruction, operand: Operand): Declaration | undefined {
  return operand.kind === 'name' ? instruction.scope.resolveName(operand.name) : undefined;
}

export function getRegister(instruction: Instruction, operand: Operand, width: Width): Register {
  if (operand.kind !== 'name') rejectInstruction(instruction, 'expected a register');
  const register = instruction.scope.resolveName(operand.name);
  if (register?.kind !== 'register')
    rejectInstruction(instruction, `${operand.name} is not a declared register`);
  if (register.width !== width || (operand.negated && width !== 1)) {
    rejectInstruction(instruction, `${operand.name} has the wrong type`);
  }
  return register;
}
