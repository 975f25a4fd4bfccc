// A register that only ever holds a kernel parameter is read from the parameter buffer, once for all lanes of a step.
// It then needs no slot in the register file.
import { OpcodeTable } from '../../ptx/opcode-table.js';
import { findDeclaration, type Instruction, type Register, type Variable } from '../../ptx/syntax.js';
import { listResults } from '../analysis/data-flow.js';
import type { LaneCode } from './lane-code.js';
import type { Value } from './values.js';

const LOAD_WIDTHS = new OpcodeTable([32, 64].map((width) => [`ld.param.{b,s,u,f}${width}`, width]));

interface Source {
  readonly parameter: Variable;
  readonly offset: number;
}

function findSource(instruction: Instruction, register: Register): Source | undefined {
  const { opcode, guard, operands } = instruction;
  const address = operands[1];
  if (guard || LOAD_WIDTHS.get(opcode) !== register.width || address?.kind !== 'address') return undefined;
  const parameter = findDeclaration(instruction, address.base);
  if (parameter?.kind !== 'variable' || parameter.space !== 'param') return undefined;
  return { parameter, offset: address.offset };
}

export class ParameterRegisters {
  readonly #sources = new Map<Register, Source | undefined>();

  constructor(instructions: readonly Instruction[]) {
    for (const instruction of instructions)
      for (const register of listResults(instruction))
        this.#sources.set(
          register,
          this.#sources.has(register) ? undefined : findSource(instruction, register),
        );
  }

  readParameter(code: LaneCode, register: Register): Value | undefined {
    const source = this.#sources.get(register);
    if (!source) return undefined;
    const { width } = register;
    const start = code.layout.getAddress(source.parameter) + source.offset;
    const emitGetter = (kind: string, skip = 0): string =>
      code.hoistExpression(
        `${code.hoistExpression('warp.launch.parameters')}.get${kind}(${start + skip}, true)`,
      );
    return {
      width,
      bits: width === 32 ? [emitGetter('Int32')] : [emitGetter('Int32'), emitGetter('Int32', 4)],
      float: emitGetter(`Float${width}`),
    };
  }
}
