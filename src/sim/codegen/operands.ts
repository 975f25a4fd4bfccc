// Reads and writes the operands of one instruction in generated code.
import {
  findDeclaration,
  rejectInstruction,
  getRegister,
  type Instruction,
  type Operand,
  type Variable,
  type Width,
} from '../../ptx/syntax.js';
import { isLocal } from '../linker/frames.js';
import type { OperandType } from '../semantics/definition.js';
import type { LaneCode } from './lane-code.js';
import { SPECIAL_REGISTERS } from './special-registers.js';
import { toBits, isFloat, toValue, toLiteralValue, getWidth, type Value } from './values.js';

function toAddressValue(address: number, width: Width): Value {
  return toLiteralValue({ kind: 'integer', bits: BigInt(address) }, width);
}

export class Operands {
  constructor(
    readonly code: LaneCode,
    readonly instruction: Instruction,
    /** The index of the instruction in the linked entry. */
    readonly position: number,
  ) {}

  /** The expression by which generated code refers to the instruction. */
  get reference(): string {
    return `instructions[${this.position}]`;
  }

  /** Returns the width of `operand` if it is a register. */
  getRegisterWidth(operand: Operand): Width | undefined {
    const declaration = findDeclaration(this.instruction, operand);
    return declaration?.kind === 'register' ? declaration.width : undefined;
  }

  readValue(operand: Operand, operandType: OperandType): Value {
    const { code, instruction } = this;
    const width = getWidth(operandType);
    if (operand.kind === 'integer' && isFloat(operandType))
      rejectInstruction(instruction, 'expected a float, found an integer');
    if (operand.kind === 'integer' || operand.kind === 'float') return toLiteralValue(operand, width);
    if (operand.kind !== 'name') rejectInstruction(instruction, 'expected a register or a number');

    const declaration = findDeclaration(instruction, operand);
    if (declaration?.kind === 'routine') return toAddressValue(declaration.address, width);
    if (declaration?.kind === 'variable' && width > 1) return this.#getAddress(declaration, width);
    const special = declaration ? undefined : SPECIAL_REGISTERS.get(operand.name)?.(code, this.position);
    if (special)
      return special.width === width
        ? special
        : rejectInstruction(instruction, `${operand.name} has the wrong type`);

    const value = code.readValue(getRegister(instruction, operand, width), isFloat(operandType));
    return operand.negated ? { width, bits: [code.defineValue(`!${toBits(code, value)[0]}`)] } : value;
  }

  /** Returns the address of `variable` in its own state space. That of a kernel parameter is also generic. */
  #getAddress(variable: Variable, width: Width): Value {
    const { code } = this;
    const { layout } = code;
    if (isLocal(variable)) {
      if (!layout.stack) return toAddressValue(variable.offset, width);
      const low = code.defineValue(
        `${toBits(code, code.readValue(layout.stack))[0]} + ${variable.offset} | 0`,
      );
      return width === 64 ? toValue(low, '0') : toValue(low);
    }
    const address = layout.getAddress(variable);
    if (variable.space !== 'shared' && width !== 64)
      rejectInstruction(this.instruction, `the address of ${variable.name} has 64 bits`);
    if (variable.space !== 'param') return toAddressValue(address, width);
    return toValue(`${address}`, code.hoistExpression('launchMemory.parameters(warp.launch)'));
  }

  readBits(operand: Operand, operandType: 'pred' | 'word' | 'pair'): readonly string[] {
    return toBits(this.code, this.readValue(operand, operandType));
  }

  /** Writes `value` to `operand`, extending a 32-bit value if the register has 64 bits. */
  writeExtendedValue(operand: Operand, value: Value, isSigned: boolean): void {
    if (value.width === 64 || this.getRegisterWidth(operand) !== 64) return this.writeValue(operand, value);
    const [low] = toBits(this.code, value);
    this.writeValue(operand, toValue(low, isSigned ? this.code.defineValue(`${low} >> 31`) : '0'));
  }

  writeValue(operand: Operand, value: Value): void {
    if (operand.kind === 'name' && operand.negated)
      rejectInstruction(this.instruction, 'a result cannot be negated');
    if (operand.kind === 'name' && operand.name === '_') return;
    this.code.writeValue(getRegister(this.instruction, operand, value.width), value);
  }
}
