// Expands `wmma.load` and `wmma.store` into each lane's accesses of its own elements.
import type { OpcodeTableEntry } from '../../ptx/opcode-table.js';
import {
  expectOptionalLastOperand,
  expectVector,
  findDeclaration,
  rejectInstruction,
  type Instruction,
  type Operand,
  type Register,
} from '../../ptx/syntax.js';
import {
  emitWarpSync,
  getSpaceModifier,
  LANE_ID,
  SCRATCH_WORDS,
  type Expansion,
  type InstructionList,
} from '../linker/instruction-list.js';
import { Fragment, LANES_PER_LINE } from './fragment.js';
import { WMMA_SHAPES } from './multiply-step.js';

const [PART, MAJOR, MINOR, INDEX] = SCRATCH_WORDS;
const [BASE, ADDRESS] = Array.from({ length: 2 }, (): Register => ({ kind: 'register', width: 64 }));

/** Emits the accesses of one `wmma.load` or `wmma.store`. Memory has a major axis, whose step is the stride. */
class FragmentAccess {
  readonly fragment: Fragment;
  /** How many elements of a register are consecutive in memory, and so take one access. */
  readonly elementsPerAccess: number;
  readonly #code: InstructionList;
  readonly #instruction: Instruction;
  /** Whether the lines of the fragment are consecutive in memory. */
  readonly #isLineMajor: boolean;
  readonly #stride: Operand | number;
  readonly #displacement: number;

  /** Emits the code that sets `BASE`, and the lane's first indices on the two axes. */
  constructor(
    code: InstructionList,
    instruction: Instruction,
    address: Operand,
    stride: Operand | undefined,
  ) {
    const { opcode } = instruction;
    const role = (['a', 'b'] as const).find((name) => opcode.modifiers.includes(name)) ?? 'accumulator';
    const fragment = (this.fragment = new Fragment(opcode, role, opcode.types[0]));
    this.#code = code;
    this.#instruction = instruction;
    this.#isLineMajor = opcode.modifiers.includes(role === 'b' ? 'col' : 'row');
    this.#stride = stride ?? (this.#isLineMajor ? fragment.lineLength : fragment.lineCount);
    this.elementsPerAccess = this.#isLineMajor ? fragment.elementsPerRegister : 1;
    if (address.kind !== 'address') rejectInstruction(instruction, 'expected an address in brackets');
    this.#displacement = address.offset;
    const base = findDeclaration(instruction, address.base);
    const isNarrow = base?.kind === 'register' && base.width === 32;
    const [line, position] = this.#isLineMajor ? [MAJOR, MINOR] : [MINOR, MAJOR];
    code.emitInstruction(instruction, isNarrow ? 'cvt.u64.u32' : 'mov.u64', [BASE, address.base]);
    code.emitInstruction(instruction, 'shr.u32', [line, LANE_ID, Math.log2(LANES_PER_LINE)]);
    code.emitInstruction(instruction, 'and.b32', [position, LANE_ID, LANES_PER_LINE - 1]);
    code.emitInstruction(instruction, 'mul.lo.u32', [position, position, fragment.runLength]);
  }

  get accessBits(): number {
    return this.elementsPerAccess * this.fragment.elementBits;
  }

  /** Emits the `ld` or `st` of `data` that starts at the lane's element with number `element`. */
  emitAccess(name: 'ld' | 'st', element: number, data: Operand | Register): void {
    const [code, instruction] = [this.#code, this.#instruction];
    const { elementBits } = this.fragment;
    const { line, position } = this.fragment.locateElement(0, element);
    const [major, minor] = this.#isLineMajor ? [line, position] : [position, line];
    code.emitInstruction(instruction, 'add.u32', [INDEX, MAJOR, major]);
    code.emitInstruction(instruction, 'mad.lo.u32', [INDEX, INDEX, this.#stride, MINOR]);
    if (elementBits < 8)
      code.emitInstruction(instruction, 'shr.u32', [INDEX, INDEX, Math.log2(8 / elementBits)]);
    code.emitInstruction(instruction, 'mad.wide.u32', [ADDRESS, INDEX, Math.ceil(elementBits / 8), BASE]);
    const address = [ADDRESS, this.#displacement + (minor * elementBits) / 8] as const;
    const opcode = `${name}${getSpaceModifier(instruction)}.b${this.accessBits}`;
    code.emitInstruction(instruction, opcode, name === 'ld' ? [data, address] : [address, data]);
  }
}

const expandFragmentLoad: Expansion = (code, instruction) => {
  const [result, address, stride] = expectOptionalLastOperand(instruction, 2);
  emitWarpSync(code, instruction);
  const access = new FragmentAccess(code, instruction, address, stride);
  const { registerCount, elementCount, elementsPerRegister, elementBits } = access.fragment;
  const registers = expectVector(instruction, result, registerCount);
  registers.forEach((register, index) => {
    const first = index * elementsPerRegister;
    if (first >= elementCount)
      return code.emitInstruction(instruction, 'mov.b32', [
        register,
        registers[index - elementCount / elementsPerRegister],
      ]);
    access.emitAccess('ld', first, register);
    for (let part = access.elementsPerAccess; part < elementsPerRegister; part++) {
      access.emitAccess('ld', first + part, PART);
      code.emitInstruction(instruction, 'bfi.b32', [
        register,
        PART,
        register,
        part * elementBits,
        elementBits,
      ]);
    }
  });
  emitWarpSync(code, instruction);
};

const expandFragmentStore: Expansion = (code, instruction) => {
  const [address, source, stride] = expectOptionalLastOperand(instruction, 2);
  emitWarpSync(code, instruction);
  const access = new FragmentAccess(code, instruction, address, stride);
  const { registerCount, elementsPerRegister, elementBits } = access.fragment;
  expectVector(instruction, source, registerCount).forEach((register, index) => {
    access.emitAccess('st', index * elementsPerRegister, register);
    for (let part = access.elementsPerAccess; part < elementsPerRegister; part++) {
      code.emitInstruction(instruction, 'shr.b32', [PART, register, part * elementBits]);
      access.emitAccess('st', index * elementsPerRegister + part, PART);
    }
  });
  emitWarpSync(code, instruction);
};

const ACCESS = 'sync.aligned{,.global,.shared}';
const ACCUMULATORS = [`${WMMA_SHAPES}.{f16,f32,s32}`, '{m16n16k8.f32,m8n8k4.f64,m8n8k32.s32,m8n8k128.s32}'];

export const FRAGMENT_ACCESS_EXPANSIONS: OpcodeTableEntry<Expansion>[] = [
  [`wmma.load.{a,b}.${ACCESS}.{row,col}.${WMMA_SHAPES}.{f16,bf16,s8,u8}`, expandFragmentLoad],
  [`wmma.load.{a,b}.${ACCESS}.{row,col}.{m16n16k8.tf32,m8n8k4.f64}`, expandFragmentLoad],
  [`wmma.load.{a.row,b.col}.${ACCESS}.{m8n8k32.s4,m8n8k32.u4,m8n8k128.b1}`, expandFragmentLoad],
  ...ACCUMULATORS.flatMap((accumulator): OpcodeTableEntry<Expansion>[] => [
    [`wmma.load.c.${ACCESS}.{row,col}.${accumulator}`, expandFragmentLoad],
    [`wmma.store.d.${ACCESS}.{row,col}.${accumulator}`, expandFragmentStore],
  ]),
];
