// Gives each `f64` value that is an integer an equal `i32` or `i64`, its twin, and makes its uses take that instead.
// The `f64` operations stay wherever a negative zero could be observed, and are otherwise left as dead code.
import type { Layout } from '../../abi/manifest.js';
import { Builder, createNumericConstant } from '../ir/builder.js';
import { emitRoundedQuotient, emitRemainder } from '../ir/integer-division.js';
import {
  createValue,
  isInteger,
  type Check,
  type Instruction,
  type KernelIr,
  type Label,
  type Operation,
  type Value,
} from '../ir/ir.js';
import { getResults } from '../ir/walk.js';
import type { NumberHints } from './hints.js';
import { FLAGS } from './profile.js';
import type { Computation } from './range-graph.js';

type TwinType = 'i32' | 'i64';

const NON_NEGATIVE = { min: 0n, max: 2n ** 31n - 1n };
const COMPARISONS = new Set(['eq', 'ne', 'lt', 'le']);
const ROUNDINGS = new Set(['floor', 'ceil', 'trunc']);

function getWidestType(values: readonly Value[], narrowest: TwinType = 'i32'): TwinType {
  return values.every(({ type }) => type === 'i32') ? narrowest : 'i64';
}

export class IntegerRewriter extends Builder {
  readonly #hints: NumberHints;
  readonly #flags: ReadonlyMap<Value, number>;
  readonly #computations: ReadonlyMap<Value, Computation>;
  readonly #twins = new Map<Value, Value>();
  readonly #replacements = new Map<Value, Value>();
  /** For each label, the original parameters whose twins are appended to its parameters. */
  readonly #twinnedIndices = new Map<Label, number[]>();
  /** The code of each `%` that becomes an integer operation. It has a loop, so it would not be removed as dead. */
  readonly #removed: ReadonlySet<Instruction>;

  /** `flags` has the `FLAGS` of each candidate value of `kernel`. */
  constructor(
    kernel: KernelIr,
    hints: NumberHints,
    computations: ReadonlyMap<Value, Computation>,
    flags: ReadonlyMap<Value, number>,
  ) {
    super(kernel.body[0].location);
    this.#hints = hints;
    this.#flags = flags;
    this.#computations = computations;
    const isNarrowed = (value: Value): boolean => !!(this.#getTwinType(value) ?? this.#findTwin(value));
    this.#removed = new Set(
      hints.idioms
        .entries()
        .filter(([result, { op, args }]) => op === 'rem' && [result, ...args].every(isNarrowed))
        .flatMap(([, { instructions }]) => instructions),
    );
  }

  rewriteKernel(kernel: KernelIr): void {
    kernel.parameters = kernel.parameters.map((parameter) => ({
      ...parameter,
      value: this.#narrowParameter(parameter.value),
    }));
    for (const instruction of kernel.body) this.#rewriteInstruction(instruction);
    kernel.body = this.body;
  }

  #hasFlag(value: Value, flag: number): boolean {
    return ((this.#flags.get(value) ?? flag) & flag) !== 0;
  }

  #getTwinType(value: Value): TwinType | undefined {
    if (this.#hasFlag(value, FLAGS.fractional)) return undefined;
    return this.#hasFlag(value, FLAGS.wide) ? 'i64' : 'i32';
  }

  #resolveValue(value: Value): Value {
    return this.#replacements.get(value) ?? value;
  }

  /** Returns an integer that equals `value`, if there is one. */
  #findTwin(value: Value): Value | undefined {
    const { type, constant } = value;
    if (isInteger(type)) return this.#resolveValue(value);
    if (type !== 'f64' || !Number.isSafeInteger(constant)) return this.#twins.get(value);
    return createNumericConstant(((constant as number) | 0) === constant ? 'i32' : 'i64', constant as number);
  }

  #findTwins(values: readonly Value[]): Value[] | undefined {
    const twins = values.map((value) => this.#findTwin(value));
    return twins.every((twin) => twin !== undefined) ? twins : undefined;
  }

  /** Converts `value`, whose integer part fits `type` at this position. */
  #emitInteger(type: TwinType, value: Value): Value {
    return this.emitConvert(type, this.#findTwin(value) ?? this.#resolveValue(value));
  }

  #setTwin(value: Value, twin: Value): void {
    this.#twins.set(value, twin);
    if (!this.#hasFlag(value, FLAGS.negativeZero))
      this.#replacements.set(value, this.emitConvert('f64', twin));
  }

  /** Returns the kernel parameter that takes the place of `parameter`. */
  #narrowParameter(parameter: Value): Value {
    const type = this.#getTwinType(parameter);
    if (type === 'i32' && !this.#hasFlag(parameter, FLAGS.negativeZero)) {
      const interval = this.#hasFlag(parameter, FLAGS.negative) ? undefined : NON_NEGATIVE;
      this.#setTwin(parameter, createValue('i32', interval, parameter.input));
      return this.#twins.get(parameter)!;
    }
    if (type) this.#twins.set(parameter, this.emitConvert(type, parameter));
    return parameter;
  }

  #rewriteInstruction(instruction: Instruction): void {
    this.location = instruction.location;
    const { args } = instruction;
    if (this.#removed.has(instruction)) {
      for (const result of getResults(instruction)) if (this.#flags.has(result)) this.#narrowResult(result);
      return;
    }
    const original = instruction.kind === 'check' ? this.#reportTwins(instruction) : instruction;
    original.args = original.args.map((arg) => this.#resolveValue(arg));
    if (original.kind === 'block' || original.kind === 'loop') this.#appendTwinParameters(original.label);
    if (original.kind === 'jump' || original.kind === 'loop') {
      for (const index of this.#twinnedIndices.get(original.label)!)
        original.args.push(
          this.#emitInteger(this.#getTwinType(original.label.parameters[index])!, args[index]),
        );
    }
    if ('body' in original) {
      original.body = this.collectInstructions(() => {
        if (original.kind === 'loop') this.#narrowLabelParameters(original.label);
        for (const inner of original.body) this.#rewriteInstruction(inner);
      });
      this.location = original.location;
    }
    this.body.push(original);
    if (original.kind === 'block') this.#narrowLabelParameters(original.label);
    if (original.kind === 'loop') return;
    for (const result of getResults(original)) if (this.#computations.has(result)) this.#narrowResult(result);
    if (original.kind === 'op' && !this.#twins.has(original.result)) this.#narrowUse(original, args);
  }

  #appendTwinParameters(label: Label): void {
    const indices = [...label.parameters.keys()].filter((index) => {
      const parameter = label.parameters[index];
      return this.#getTwinType(parameter) && !this.#computations.has(parameter);
    });
    this.#twinnedIndices.set(label, indices);
    label.parameters.push(
      ...indices.map((index) => createValue(this.#getTwinType(label.parameters[index])!)),
    );
  }

  #narrowLabelParameters(label: Label): void {
    const indices = this.#twinnedIndices.get(label)!;
    indices.forEach((index, position) =>
      this.#setTwin(label.parameters[index], label.parameters.at(position - indices.length)!),
    );
  }

  /** Makes a failed bounds or overflow check report twins, so that no `f64` is computed for the report alone. */
  #reportTwins(check: Check): Check {
    if (check.site.kind !== 'bounds' && check.site.kind !== 'overflow') return check;
    const args = [...check.args];
    const values = check.site.values.map(([label, layout]): [string, Layout] => {
      const twin = layout.kind === 'slot' ? this.#twins.get(args[layout.slot + 1]) : undefined;
      if (layout.kind !== 'slot' || !twin) return [label, layout];
      args[layout.slot + 1] = twin;
      return [label, { ...layout, type: twin.type, ...(twin.type === 'i64' && { asNumber: true }) }];
    });
    return { ...check, args, site: { ...check.site, values } };
  }

  #narrowResult(result: Value): void {
    const { op, args } = this.#computations.get(result) ?? {};
    if (op === 'toInt32' && !this.#hasFlag(args![0], FLAGS.unbounded)) {
      const [operand] = args!;
      const type = this.#hasFlag(operand, FLAGS.wide) ? 'i64' : 'i32';
      const truncated = this.#emitRounding('trunc', operand, type) ?? this.#emitInteger(type, operand);
      this.#replacements.set(result, this.emitConvert('i32', truncated));
    }
    const type = this.#getTwinType(result);
    if (!type || !op) return;
    const computed = this.#emitIntegerOperation({ op, args: args! }, type);
    if (!computed) return void this.#twins.set(result, this.emitConvert(type, result));
    const twin = this.emitConvert(type, computed);
    this.#setTwin(result, twin);
    if (op !== 'rem' || this.#replacements.has(result)) return;
    // A remainder of zero has the sign of the dividend.
    const zero = this.emitOpcode('mul', this.#resolveValue(args![0]), 0);
    const float = this.emitSelect(this.emitOpcode('eq', twin, 0), zero, this.emitConvert('f64', twin));
    this.#replacements.set(result, float);
  }

  /** Rounds `operand` with integer operations, if it is an integer or a quotient of two. The result fits `type`. */
  #emitRounding(rounding: 'floor' | 'ceil' | 'trunc', operand: Value, type: TwinType): Value | undefined {
    const { op, args = [] } = this.#computations.get(operand) ?? {};
    const twin = this.#findTwin(operand);
    const twins = op === 'div' && !twin ? this.#findTwins(args) : undefined;
    // A 64-bit division is slower than one in `f64`.
    if (!twins || getWidestType(twins, type) !== 'i32') return twin;
    return emitRoundedQuotient(this, twins[0], twins[1], this.emitOpcode('div', ...twins), rounding);
  }

  /** Emits `op` on the twins of `args`, if they all have one. The result fits `type`, and may have a wider one. */
  #emitIntegerOperation({ op, args }: Computation, type: TwinType): Value | undefined {
    if (op === 'floor' || op === 'ceil' || op === 'trunc') return this.#emitRounding(op, args[0], type);
    const twins = this.#findTwins(op === 'select' ? args.slice(1) : args);
    if (!twins) return undefined;
    const widest = getWidestType(twins, type);
    const convertTwins = (to: TwinType): Value[] => twins.map((twin) => this.emitConvert(to, twin));
    switch (op) {
      case 'convert':
        return twins[0];
      case 'select':
        return this.emitSelect(this.#resolveValue(args[0]), ...(convertTwins(type) as [Value, Value]));
      case 'add':
      case 'sub':
      case 'mul':
        // The low bits of the result depend only on those of the operands, but with those alone it may wrap.
        return this.emitOperation(op, type, convertTwins(type), widest === type);
      case 'neg':
        return this.emitNoWrap('sub', 0, ...convertTwins(widest));
      case 'rem':
        return emitRemainder(this, ...(convertTwins(widest) as [Value, Value]));
      case 'div':
      case 'quotient':
        return this.emitOpcode('div', ...convertTwins(widest));
      case 'min':
      case 'max':
      case 'abs':
        return this.emitOpcode(op, ...convertTwins(widest));
      default:
        return undefined;
    }
  }

  /** Rewrites `operation`, whose result is no candidate, if the twins of its original `args` decide its result. */
  #narrowUse({ op, result }: Operation, args: readonly Value[]): void {
    const test = this.#hints.indexTests.get(result);
    const index = test && this.#findTwin(test.index);
    if (index) {
      const length = this.emitConvert(index.type, this.#resolveValue(test.length));
      return void this.#replacements.set(result, this.emitOpcode('ult', index, length));
    }
    const twins = args[0].type === 'f64' ? this.#findTwins(args) : undefined;
    if (op === 'convert' && result.type === 'f64' && args[0].type === 'i32')
      this.#twins.set(result, this.#resolveValue(args[0]));
    if (!twins || this.#replacements.has(result)) return;
    if (ROUNDINGS.has(op)) this.#twins.set(result, twins[0]);
    else if (COMPARISONS.has(op)) {
      const operands = twins.map((twin) => this.emitConvert(getWidestType(twins), twin));
      this.#replacements.set(result, this.emitOpcode(op as 'eq', ...operands));
    } else if (op === 'convert' && (isInteger(result.type) || !this.#hasFlag(args[0], FLAGS.negativeZero)))
      this.#replacements.set(result, this.emitConvert(result.type, twins[0]));
  }
}
