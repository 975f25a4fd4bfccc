// Prints IR as text. Values and labels are numbered in order of appearance, so equal IR gives equal text.
import { INTEGER_LIMITS } from '../../abi/scalars.js';
import { fillTemplate } from './inline-asm.js';
import {
  isInteger,
  type Input,
  type Instruction,
  type KernelIr,
  type Label,
  type LaunchAnnotation,
  type Value,
} from './ir.js';
import { getResults } from './walk.js';

function formatAnnotation({ about }: LaunchAnnotation): string {
  if ('unit' in about) return `annotation.range.${about.unit}`;
  return 'list' in about ? `annotation.${about.list}` : 'annotation.pollsAbortFlag';
}

/** Returns the instruction's name with its compile-time attributes, as in `atomic.add.relaxed.gpu.global.u32`. */
function formatMnemonic(instruction: Instruction): string {
  switch (instruction.kind) {
    case 'op':
      return instruction.noWrap ? `${instruction.op}.noWrap` : instruction.op;
    case 'load':
      return `load.${instruction.space}.${instruction.element}${instruction.proven ? '.proven' : ''}`;
    case 'store':
      return `store.${instruction.space}.${instruction.element}`;
    case 'atomic': {
      const { operation, order, scope, space, type } = instruction;
      return `atomic.${operation}.${order}.${scope}.${space}.${type}`;
    }
    case 'fence':
      return `fence.${instruction.order}.${instruction.scope}`;
    case 'barrier':
      return `barrier.${instruction.mode}${instruction.isWorkaround ? '.workaround' : ''}`;
    case 'shuffle':
      return `shuffle.${instruction.mode}`;
    case 'inlineAsm':
      return `inlineAsm.${instruction.effect}`;
    case 'check':
      return `check.${instruction.site.kind}${instruction.isIsolated ? '.isolated' : ''}`;
    case 'annotation':
      return formatAnnotation(instruction);
    case 'loop':
      return `loop${instruction.isFallback ? '.fallback' : ''}${instruction.abortSite ? '.polling' : ''}${instruction.hasConvergentPoll ? '.convergent' : ''}`;
    default:
      return instruction.kind;
  }
}

/** Formats the instructions of one kernel, and remembers the names that it has assigned. */
export class IrPrinter {
  readonly #kernel: KernelIr;
  readonly #valueIndices = new Map<Value, number>();
  readonly #arrayIndices = new Map<Input, number>();
  readonly #labelIndices = new Map<Label, number>();

  constructor(kernel: KernelIr) {
    this.#kernel = kernel;
  }

  formatKernel(): string {
    const { name, parameters, body } = this.#kernel;
    const declarations = parameters.map(({ value }) => `${this.formatValue(value)}: ${value.type}`);
    return [`kernel ${name}(${declarations.join(', ')}) {`, ...this.#formatBody(body, '  '), '}'].join('\n');
  }

  formatValue(value: Value): string {
    const { constant, input } = value;
    if (constant !== undefined) return Object.is(constant, -0) ? '-0' : String(constant);
    if (!input) return `%${this.#valueIndices.getOrInsert(value, this.#valueIndices.size)}`;
    if (input.kind === 'parameter') return `%${this.#kernel.parameters[input.index].name}`;
    if (input.kind === 'launch') return `%${input.register}.${'xyz'[input.axis]}`;
    return `@${input.kind}${this.#arrayIndices.getOrInsert(input, this.#arrayIndices.size)}`;
  }

  /** Returns one line for `instruction`, without its body. */
  formatInstruction(instruction: Instruction): string {
    const mnemonic = formatMnemonic(instruction);
    const definitions = getResults(instruction).map((result) => this.#formatDefinition(result));
    if (!('label' in instruction)) {
      const text = `${mnemonic} ${this.#formatOperands(instruction)}`.trimEnd();
      return definitions.length > 0 ? `${definitions.join(', ')} = ${text}` : text;
    }
    const args = instruction.args.map((arg) => this.formatValue(arg));
    const list =
      instruction.kind === 'jump'
        ? args
        : definitions.map((definition, index) =>
            index < args.length ? `${definition} = ${args[index]}` : definition,
          );
    const labelIndex = this.#labelIndices.getOrInsert(instruction.label, this.#labelIndices.size);
    return `${mnemonic} L${labelIndex}${list.length > 0 ? `(${list.join(', ')})` : ''}`;
  }

  #formatBody(body: readonly Instruction[], indent: string): string[] {
    return body.flatMap((instruction) => {
      const line = indent + this.formatInstruction(instruction);
      if (!('body' in instruction)) return line;
      return [`${line} {`, ...this.#formatBody(instruction.body, `${indent}  `), `${indent}}`];
    });
  }

  /** Gives the type, and the interval where that is narrower. `..` has no number on a side that is the type's limit. */
  #formatDefinition(value: Value): string {
    const { type, interval } = value;
    const declaration = `${this.formatValue(value)}: ${type}`;
    if (!interval || !isInteger(type)) return declaration;
    const [min, max] = (['min', 'max'] as const).map((end) =>
      interval[end] === INTEGER_LIMITS[type][end] ? '' : String(interval[end]),
    );
    return min || max ? `${declaration}[${min}..${max}]` : declaration;
  }

  #formatOperands(instruction: Instruction): string {
    if (instruction.kind === 'inlineAsm')
      return JSON.stringify(fillTemplate(instruction, (value) => this.formatValue(value)));
    const formatList = (values: readonly Value[]): string =>
      values.map((value) => this.formatValue(value)).join(', ');
    const { args } = instruction;
    if (instruction.kind === 'load' && instruction.onlyIf?.length)
      return `${formatList(args)} if ${formatList(instruction.onlyIf)}`;
    if (instruction.kind !== 'check') return formatList(args);
    const unless = instruction.unless ? ` unless ${this.formatValue(instruction.unless)}` : '';
    return `${this.formatValue(args[0])}${unless}${args.length > 1 ? ` reporting ${formatList(args.slice(1))}` : ''}`;
  }
}

export function printKernel(kernel: KernelIr): string {
  return new IrPrinter(kernel).formatKernel();
}
