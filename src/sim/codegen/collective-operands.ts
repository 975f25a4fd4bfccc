// Readers and writers for the operands of a collective instruction, which are always in the warp's register file.
import { decodeFloatBits, toLiteralBits } from '../../ptx/literals.js';
import { getRegister, type Instruction, type Operand, type Register } from '../../ptx/syntax.js';
import type { Layout } from '../linker/layout.js';
import type { MaskSource, WarpState, WordSource } from '../machine/sites.js';
import type { Step } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';

/** Writes `value` to each of `lanes`. For a predicate, `value` is itself a lane mask. */
export type Sink = (warp: WarpState, lanes: number, value: number) => void;

export type CollectiveBuilder = (operands: CollectiveOperands) => Step;

function isSink(operand: Operand): boolean {
  return operand.kind === 'name' && operand.name === '_';
}

export class CollectiveOperands {
  readonly inputs = new Set<Register>();
  readonly written = new Set<Register>();
  readonly #layout: Layout;

  constructor(
    readonly instruction: Instruction,
    /** The index of the step after the instruction. */
    readonly next: number,
    layout: Layout,
  ) {
    this.#layout = layout;
  }

  createWordReader(operand: Operand): WordSource {
    if (operand.kind === 'integer' || operand.kind === 'float') {
      const constant = Number(toLiteralBits(operand, 32)) | 0;
      return () => constant;
    }
    const slot = this.#getSlot(operand, 32, this.inputs);
    return (warp, lane) => warp.words[slot + lane];
  }

  /** Returns a reader of `operand` as an unsigned 64-bit integer, rounded to the nearest double. */
  createUint64Reader(operand: Operand): WordSource {
    if (operand.kind === 'integer') return () => Number(operand.bits);
    const slot = this.#getSlot(operand, 64, this.inputs);
    return ({ words }, lane) => (words[slot + 2 * lane] >>> 0) + (words[slot + 2 * lane + 1] >>> 0) * 2 ** 32;
  }

  createBigIntReader(operand: Operand): (warp: WarpState, lane: number) => bigint {
    if (operand.kind === 'integer') return () => BigInt.asIntN(64, operand.bits);
    const slot = this.#getSlot(operand, 64, this.inputs);
    return ({ words }, lane) =>
      BigInt(words[slot + 2 * lane] >>> 0) + (BigInt(words[slot + 2 * lane + 1]) << 32n);
  }

  createDoubleReader(operand: Operand): WordSource {
    if (operand.kind === 'integer' || operand.kind === 'float') {
      const constant = decodeFloatBits(toLiteralBits(operand, 64), 64);
      return () => constant;
    }
    const slot = this.#getSlot(operand, 64, this.inputs);
    return (warp, lane) => warp.doubles[slot / 2 + lane];
  }

  createMaskReader(operand: Operand): MaskSource {
    if (operand.kind === 'integer') return () => (operand.bits === 0n ? 0 : -1);
    const slot = this.#getSlot(operand, 1, this.inputs);
    const inversion = operand.kind === 'name' && operand.negated ? -1 : 0;
    return (warp) => warp.predicates[slot] ^ inversion;
  }

  createWordWriter(operand: Operand): Sink {
    if (isSink(operand)) return () => {};
    const slot = this.#getSlot(operand, 32, this.written);
    return ({ words }, lanes, value) => {
      for (let rest = lanes; rest !== 0; rest &= rest - 1)
        words[slot + 31 - Math.clz32(rest & -rest)] = value;
    };
  }

  createDoubleWriter(operand: Operand): Sink {
    const slot = this.#getSlot(operand, 64, this.written);
    return ({ doubles }, lanes, value) => {
      for (let rest = lanes; rest !== 0; rest &= rest - 1) doubles[slot / 2 + findLowestSetBit(rest)] = value;
    };
  }

  createMaskWriter(operand: Operand): Sink {
    if (isSink(operand)) return () => {};
    const slot = this.#getSlot(operand, 1, this.written);
    return ({ predicates }, lanes, value) => {
      predicates[slot] = (predicates[slot] & ~lanes) | (value & lanes);
    };
  }

  #getSlot(operand: Operand, width: 1 | 32 | 64, role: Set<Register>): number {
    const register = getRegister(this.instruction, operand, width);
    role.add(register);
    return this.#layout.getSlot(register);
  }
}
