// Generates the instructions that compute a value from registers.
import { decodeOpcode, deriveOpcode, type Opcode } from '../../ptx/decoder.js';
import { getTypeBytes } from '../../ptx/literals.js';
import { createOpcodeSet } from '../../ptx/opcode-table.js';
import { expectOperands, rejectInstruction, type Operand, type Register } from '../../ptx/syntax.js';
import { LOCAL_WINDOW, SHARED_WINDOW } from '../machine/memory.js';
import type { Semantics } from '../semantics/definition.js';
import { getCarrySemantics, findSemantics } from '../semantics/table.js';
import { applySemantics } from './apply.js';
import type { Operands } from './operands.js';
import { toBits, toValue, type Value } from './values.js';

function getSemantics({ instruction }: Operands, opcode: Opcode): Semantics {
  return findSemantics(opcode) ?? rejectInstruction(instruction);
}

/** Applies the instruction `text`, such as `not.pred`, to `values`. */
function applyOpcode(operands: Operands, text: string, values: readonly Value[]): Value {
  return applySemantics(operands.code, getSemantics(operands, decodeOpcode(text)), values);
}

/** Applies `opcode` to the source operands of the instruction, except the last `extra`, which the caller handles. */
function applyToSources(operands: Operands, opcode: Opcode, extra = 0): Value {
  const semantics = getSemantics(operands, opcode);
  const [, ...sources] = expectOperands(operands.instruction, 1 + semantics.operands.length + extra);
  const values = semantics.operands.map((operandType, index) =>
    operands.readValue(sources[index], operandType),
  );
  return applySemantics(operands.code, semantics, values);
}

export function emitDefinedInstruction(operands: Operands): void {
  const { instruction } = operands;
  operands.writeValue(instruction.operands[0], applyToSources(operands, instruction.opcode));
}

/** Either register of a `cvt` may be wider than its integer type. */
export function emitConversion(operands: Operands): void {
  const { instruction, code } = operands;
  const semantics = getSemantics(operands, instruction.opcode);
  const [to, ...sources] = expectOperands(instruction, 1 + semantics.operands.length);
  const values = semantics.operands.map((operandType, index) =>
    operandType === 'word' && operands.getRegisterWidth(sources[index]) === 64
      ? toValue(operands.readBits(sources[index], 'pair')[0])
      : operands.readValue(sources[index], operandType),
  );
  const value = applySemantics(code, semantics, values);
  if (semantics.result !== 'word') operands.writeValue(to, value);
  else operands.writeExtendedValue(to, value, instruction.opcode.types[0].startsWith('s'));
}

const CARRY: Register = { kind: 'register', width: 1 };
const CARRYING_OPCODES = createOpcodeSet(
  '{add,addc,sub,subc}{,.cc}.{s32,u32,s64,u64}',
  '{mad,madc}.{lo,hi}{,.cc}.{s32,u32,s64,u64}',
);

/** Emits extended-precision arithmetic, such as `add.cc`, `subc` and `madc.hi.cc`. */
export function emitCarrying(operands: Operands): void {
  const { instruction, code } = operands;
  const { opcode } = instruction;
  if (!CARRYING_OPCODES.has(opcode)) rejectInstruction(instruction);
  const name = opcode.name.slice(0, 3);
  const takesCarry = opcode.name !== name;
  const modifiers = opcode.modifiers.filter((modifier) => modifier !== 'cc');
  const bits = opcode.types[0].slice(1);
  const operandType = bits === '64' ? 'pair' : 'word';
  const [to, ...sources] = expectOperands(instruction, name === 'mad' ? 4 : 3);
  const neutral: Value = { width: 1, bits: [String(name === 'sub')] };
  const values = [
    name === 'mad'
      ? applyToSources(operands, deriveOpcode(opcode, { name: 'mul', modifiers }), 1)
      : operands.readValue(sources[0], operandType),
    operands.readValue(sources.at(-1)!, operandType),
    takesCarry ? code.readValue(CARRY) : neutral,
  ];
  const definitionName = `${name === 'sub' ? 'sub' : 'add'}.${bits}`;
  operands.writeValue(to, applySemantics(code, getCarrySemantics(definitionName), values));
  if (opcode.modifiers.includes('cc'))
    code.writeValue(CARRY, applySemantics(code, getCarrySemantics(`${definitionName}.cc`), values));
}

/** Emits an integer `mad` as a `mul` and an `add`. */
export function emitMultiplyAdd(operands: Operands): void {
  const { instruction } = operands;
  const { opcode } = instruction;
  if (!['lo', 'hi', 'wide'].some((part) => opcode.modifiers.includes(part)))
    return emitDefinedInstruction(operands);
  const product = applyToSources(
    operands,
    deriveOpcode(opcode, { name: opcode.name.replace('mad', 'mul') }),
    1,
  );
  const addend = operands.readValue(instruction.operands[3], product.width === 64 ? 'pair' : 'word');
  operands.writeValue(
    instruction.operands[0],
    applyOpcode(operands, `add.s${product.width}`, [product, addend]),
  );
}

export function emitCompare(operands: Operands): void {
  const { instruction } = operands;
  const { modifiers } = instruction.opcode;
  const logic = ['and', 'or', 'xor'].find((name) => modifiers.includes(name));
  const opcode = logic
    ? deriveOpcode(instruction.opcode, { modifiers: modifiers.toSpliced(modifiers.indexOf(logic), 1) })
    : instruction.opcode;
  const test = applyToSources(operands, opcode, logic ? 1 : 0);
  const other = logic && operands.readValue(instruction.operands[3], 'pred');
  const combinePredicates = (value: Value): Value =>
    other ? applyOpcode(operands, `${logic}.pred`, [value, other]) : value;

  operands.writeValue(instruction.operands[0], combinePredicates(test));
  if (instruction.secondResult) {
    operands.writeValue(
      instruction.secondResult,
      combinePredicates(applyOpcode(operands, 'not.pred', [test])),
    );
  }
}

const MOVES = createOpcodeSet('mov.{b,s,u}{8,16,32,64}', 'mov.{pred,f16,bf16,f16x2,bf16x2,f32,f64}');

export function emitMove(operands: Operands): void {
  const { instruction, code } = operands;
  if (!MOVES.has(instruction.opcode)) rejectInstruction(instruction);
  const bytes = getTypeBytes(instruction.opcode.types[0]) ?? 0;
  const operandType = bytes === 0 ? 'pred' : bytes === 8 ? 'pair' : 'word';
  const [to, from] = expectOperands(instruction, 2);
  const getElementBits = (items: readonly Operand[]): number =>
    [2, 4].includes(items.length) && items.length <= bytes
      ? (8 * bytes) / items.length
      : rejectInstruction(instruction, 'only two or four parts can be packed or unpacked');

  if (from.kind === 'vector') {
    const size = getElementBits(from.items);
    const parts = from.items.map((item) => operands.readBits(item, 'word')[0]);
    const words: string[][] = bytes === 8 ? [[], []] : [[]];
    parts.forEach((part, index) =>
      words[(index * size) >> 5].push(`(${part} & ${2 ** size - 1}) << ${(index * size) & 31}`),
    );
    operands.writeValue(
      to,
      toValue(...(size === 32 ? parts : words.map((word) => code.defineValue(word.join(' | '))))),
    );
  } else if (to.kind === 'vector') {
    const size = getElementBits(to.items);
    const words = toBits(code, operands.readValue(from, operandType));
    to.items.forEach((item, index) => {
      const [word, shift] = [words[(index * size) >> 5], (index * size) & 31];
      operands.writeValue(item, toValue(shift === 0 ? word : code.defineValue(`${word} >>> ${shift}`)));
    });
  } else {
    operands.writeValue(to, operands.readValue(from, operandType));
  }
}

const ADDRESS_CONVERSIONS = createOpcodeSet('cvta{,.to}.{global,const,param,shared,local}.u64');

/** Emits `cvta`. Global, constant and kernel parameter addresses are already generic. */
export function emitAddressConversion(operands: Operands): void {
  const { instruction } = operands;
  if (!ADDRESS_CONVERSIONS.has(instruction.opcode)) rejectInstruction(instruction);
  const { space, modifiers } = instruction.opcode;
  const [to, from] = expectOperands(instruction, 2);
  const [low, high] = operands.readBits(from, 'pair');
  const window = space === 'shared' ? SHARED_WINDOW : space === 'local' ? LOCAL_WINDOW : 0;
  operands.writeValue(
    to,
    toValue(low, operands.code.defineValue(`${high} ${modifiers.includes('to') ? '-' : '+'} ${window} | 0`)),
  );
}

const SPACE_TESTS = createOpcodeSet('isspacep.{global,shared,shared::cluster,local}');

/** Emits `isspacep`. A simulated cluster is one block, so `.shared::cluster` is the block's shared memory. */
export function emitSpaceTest(operands: Operands): void {
  const { instruction, code } = operands;
  if (!SPACE_TESTS.has(instruction.opcode)) rejectInstruction(instruction);
  const { space = 'shared' } = instruction.opcode;
  const [to, from] = expectOperands(instruction, 2);
  const [, high] = operands.readBits(from, 'pair');
  const [isShared, isLocal] = [SHARED_WINDOW, LOCAL_WINDOW].map((window) => `${high} === ${window}`);
  const test = space === 'global' ? `!(${isShared} || ${isLocal})` : space === 'shared' ? isShared : isLocal;
  operands.writeValue(to, { width: 1, bits: [code.defineValue(test)] });
}
