// Collects lines of PTX, and allocates their registers and labels.
import type { ScalarType } from '../../abi/scalars.js';
import type { Value } from '../ir/ir.js';
import type { SourceLocation, SourceFile } from '../source.js';

const REGISTER_CLASSES = {
  bool: ['%p', 'pred'],
  i32: ['%r', 'b32'],
  u32: ['%r', 'b32'],
  i64: ['%rd', 'b64'],
  u64: ['%rd', 'b64'],
  f32: ['%f', 'f32'],
  f64: ['%fd', 'f64'],
} as const;

/** Returns the PTX type for arithmetic on `type`, such as `s32`. */
export function getTypeSuffix(type: ScalarType): string {
  return type === 'bool' ? 'pred' : type.replace('i', 's');
}

/** Returns the PTX type for moving a value of `type`, such as `b32`. */
export function getBitsSuffix(type: ScalarType): string {
  return REGISTER_CLASSES[type][1];
}

function formatFloatLiteral(type: ScalarType, value: number): string {
  const bytes = Buffer.alloc(type === 'f32' ? 4 : 8);
  if (type === 'f32') bytes.writeFloatBE(value);
  else bytes.writeDoubleBE(value);
  return `${type === 'f32' ? '0f' : '0d'}${bytes.toString('hex').toUpperCase()}`;
}

export class PtxWriter {
  /** The main path. `cold` follows it in the module, and holds the code that only a failing thread runs. */
  readonly hot: string[] = [];
  readonly cold: string[] = [];
  readonly files = new Map<SourceFile, number>();
  /** The kernel inputs that have been used, in order of first use. */
  readonly inputs: Value[] = [];
  #lines = this.hot;
  #lastLocation: SourceLocation | undefined;
  readonly #registers = new Map<Value, string>();
  readonly #counts = new Map<string, number>();
  #labels = 0;

  writeInstructions(...instructions: string[]): void {
    for (const instruction of instructions) this.#lines.push(`  ${instruction};`);
  }

  writeRaw(text: string): void {
    this.#lines.push(text);
  }

  createLabel(): string {
    return `$L${this.#labels++}`;
  }

  writeLabel(name: string): void {
    this.#lines.push(`${name}:`);
  }

  /** Appends whatever `write` writes to `lines`, instead of to the current list. */
  redirectOutput(lines: string[], write: () => void): void {
    const outer = [this.#lines, this.#lastLocation] as const;
    [this.#lines, this.#lastLocation] = [lines, undefined];
    write();
    [this.#lines, this.#lastLocation] = outer;
  }

  setLocation(location: SourceLocation): void {
    if (location.file === this.#lastLocation?.file && location.offset === this.#lastLocation.offset) return;
    this.#lastLocation = location;
    if (!this.files.has(location.file)) this.files.set(location.file, this.files.size + 1);
    const position = location.file.getPosition(location.offset);
    if (this.#lines.at(-1)?.startsWith('  .loc ')) this.#lines.pop();
    this.#lines.push(`  .loc ${this.files.get(location.file)} ${position.line} ${position.column}`);
  }

  createRegister(type: ScalarType): string {
    const declaration = `.${getBitsSuffix(type)} ${REGISTER_CLASSES[type][0]}`;
    const index = this.#counts.get(declaration) ?? 0;
    this.#counts.set(declaration, index + 1);
    return `${REGISTER_CLASSES[type][0]}${index}`;
  }

  aliasValue(value: Value, text: string): void {
    this.#registers.set(value, text);
  }

  /** Returns the register or the immediate for `value`. */
  getOperand(value: Value): string {
    const { type, constant } = value;
    if (typeof constant === 'bigint')
      return constant < -(2n ** 62n) || constant >= 2n ** 62n
        ? `0x${BigInt.asUintN(64, constant).toString(16)}`
        : String(constant);
    if (typeof constant === 'number') return formatFloatLiteral(type, constant);
    if (typeof constant === 'boolean') return this.#loadImmediate(type, constant ? '1' : '0');
    let getRegister = this.#registers.get(value);
    if (getRegister === undefined) {
      this.#registers.set(value, (getRegister = this.createRegister(type)));
      if (value.input) this.inputs.push(value);
    }
    return getRegister;
  }

  /** Returns a register that holds `value`, for operands that cannot be immediates. */
  getRegister(value: Value): string {
    const text = this.getOperand(value);
    return text.startsWith('%') ? text : this.#loadImmediate(value.type, text);
  }

  #loadImmediate(type: ScalarType, immediate: string): string {
    const getRegister = this.createRegister(type);
    this.writeInstructions(`mov.${getBitsSuffix(type)} ${getRegister}, ${immediate}`);
    return getRegister;
  }

  getDeclarations(): string[] {
    return [...this.#counts].map(([declaration, count]) => `  .reg ${declaration}<${count}>;`);
  }
}
