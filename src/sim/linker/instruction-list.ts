// The instruction list of a linked kernel, with methods for the instructions that the linker synthesizes.
import { decodeOpcode, type Opcode } from '../../ptx/decoder.js';
import {
  rejectInstruction,
  type Declaration,
  type Instruction,
  type Operand,
  type Register,
} from '../../ptx/syntax.js';
import type { MutableLabel } from './frames.js';

/** Inlining can grow a small text without bound. */
const MAX_INSTRUCTIONS = 300_000;

/** An operand of the original instruction, a declaration, an integer, an address or a vector of registers. */
type Part =
  | Operand
  | Declaration
  | number
  | readonly [base: Declaration, offset: number]
  | { vector: Register[] };

/** Appends to `code` the instructions that replace `instruction`. */
export type Expansion = (code: InstructionList, instruction: Instruction) => void;

/** Registers that hold values only within one expansion. */
export const SCRATCH_WORDS = Array.from({ length: 4 }, (): Register => ({ kind: 'register', width: 32 }));
export const SCRATCH_PREDICATE: Register = { kind: 'register', width: 1 };
export const LANE_ID: Operand = { kind: 'name', name: '%laneid', negated: false };

const BRANCH_PREDICATE: Register = { kind: 'register', width: 1 };

export class InstructionList {
  readonly instructions: Instruction[] = [];
  readonly #opcodes = new Map<string, Opcode>();

  appendInstruction(instruction: Instruction): void {
    if (this.instructions.push(instruction) > MAX_INSTRUCTIONS)
      rejectInstruction(
        instruction,
        `with its calls inlined, the kernel has more than ${MAX_INSTRUCTIONS} instructions`,
      );
  }

  bindLabel(label: MutableLabel): void {
    label.index = this.instructions.length;
  }

  /** Appends an instruction with the scope and the source location of `origin`. */
  emitInstruction(origin: Instruction, opcode: string, parts: readonly Part[], guard?: Part): void {
    const declared = new Map<string, Declaration>();
    const toOperand = (part: Part): Operand => {
      if (typeof part === 'number') return { kind: 'integer', bits: BigInt(part) };
      if ('vector' in part) return { kind: 'vector', items: part.vector.map(toOperand) };
      if (!('kind' in part)) return { kind: 'address', base: toOperand(part[0]), offset: part[1] };
      if (!isDeclaration(part)) return part;
      // No PTX identifier can start with `#`.
      const name = `#${declared.size}`;
      declared.set(name, part);
      return { kind: 'name', name, negated: false };
    };
    const { line, location, scope } = origin;
    this.appendInstruction({
      opcode: this.#opcodes.getOrInsertComputed(opcode, decodeOpcode),
      operands: parts.map(toOperand),
      guard: guard === undefined ? undefined : toOperand(guard),
      scope: { resolveName: (name) => declared.get(name) ?? scope.resolveName(name) },
      line,
      location,
    });
  }

  /** Emits a branch to `target` if `left` and `right` satisfy `test`, a comparison and a type such as `eq.u32`. */
  emitBranchIf(origin: Instruction, test: string, left: Part, right: number, target: Part): void {
    this.emitInstruction(origin, `setp.${test}`, [BRANCH_PREDICATE, left, right]);
    this.emitInstruction(origin, 'bra', [target], BRANCH_PREDICATE);
  }
}

/** Returns the state space of an instruction as an opcode modifier, which is empty for a generic address. */
export function getSpaceModifier({ opcode }: Instruction): string {
  return opcode.space ? `.${opcode.space}` : '';
}

/** A matrix access is made by the warp as a whole, so it is ordered with each lane's own accesses on either side. */
export function emitWarpSync(code: InstructionList, origin: Instruction): void {
  code.emitInstruction(origin, 'bar.warp.sync', [-1]);
}

function isDeclaration(part: Operand | Declaration): part is Declaration {
  return ['register', 'variable', 'label', 'targets', 'routine'].includes(part.kind);
}
