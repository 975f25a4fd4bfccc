// Collects the JavaScript that one lane executes for a superblock.
import type { EntryPoint } from '../../abi/backend.js';
import type { Register } from '../../ptx/syntax.js';
import type { SiteLists } from '../analysis/access-sites.js';
import type { Layout } from '../linker/layout.js';
import type { ParameterRegisters } from './parameter-registers.js';
import { toBits, type Value } from './values.js';

/** An exit from the superblock. It saves to the register file only the registers that are live at its target. */
export interface Exit {
  /** The index of a step, or undefined if the thread exits. */
  readonly target: number | undefined;
  /** A boolean expression for one lane, or undefined for an unconditional exit. */
  readonly condition?: string;
  readonly written: ReadonlyMap<Register, Value>;
}

/** An exit that precedes all per-lane code, and so splits the lane mask without a loop. */
export interface MaskExit extends Exit {
  readonly mask: string;
}

/**
 * No text from the PTX enters the generated code: registers are numbered, literals are printed from parsed numbers,
 * and opcodes only select definitions. The code may use `warp`, `lane` and the scope that `render.ts` provides.
 */
export class LaneCode {
  /** The statements that are uniform across lanes, and run once before the lane loop. */
  readonly prologue: string[] = [];
  readonly maskExits: MaskExit[] = [];
  readonly body: (string | Exit)[] = [];
  /** A statement that runs after each lane, by whichever exit it leaves. It may also run before the first. */
  laneEpilogue = '';
  /** The registers whose values come from earlier steps. */
  readonly inputs = new Set<Register>();

  #written = new Map<Register, Value>();
  #defined = new Map<string, string>();
  readonly #hoisted = new Map<string, string>();
  #localCount = 0;
  readonly #parameters: ParameterRegisters;

  constructor(
    readonly layout: Layout,
    /** Set if accesses are instrumented. */
    readonly sites: SiteLists | undefined,
    readonly hostFunctions: EntryPoint['hostFunctions'],
    parameters: ParameterRegisters,
  ) {
    this.#parameters = parameters;
  }

  get exits(): Exit[] {
    return [...this.maskExits, ...this.body.filter((part) => typeof part !== 'string')];
  }

  hoistExpression(expression: string): string {
    const name = this.#hoisted.get(expression) ?? this.#bindConstant(expression, this.prologue);
    this.#hoisted.set(expression, name);
    return name;
  }

  defineValue(expression: string): string {
    const name = this.#defined.get(expression) ?? this.evaluateExpression(expression);
    this.#defined.set(expression, name);
    return name;
  }

  /** Binds `expression` to a new local, with no reuse of an earlier result. It suits a load, whose value may change. */
  evaluateExpression(expression: string): string {
    return this.#bindConstant(expression, this.body);
  }

  emitStatement(text: string): void {
    this.body.push(text);
  }

  /** Tells the scheduler that a loop around this code may be a spin wait. */
  markPoll(): void {
    this.hoistExpression('warp.hasPolled = true');
  }

  readValue(register: Register, asFloat = false): Value {
    const writtenValue = this.#written.get(register);
    if (writtenValue) return writtenValue;
    const parameter = this.#parameters.readParameter(this, register);
    if (parameter) return parameter;
    const { width } = register;
    if (width === 1)
      return { width, bits: [this.defineValue(`(${this.#getPredicateMask(register)} & bit) !== 0`)] };
    this.inputs.add(register);
    if (asFloat) return { width, float: this.defineValue(this.getFloatSlot(register)) };
    return { width, bits: this.getWordSlots(register).map((cell) => this.defineValue(cell)) };
  }

  writeValue(register: Register, value: Value): void {
    this.#written.set(register, value);
  }

  getWordSlots(register: Register): string[] {
    const words = this.hoistExpression('warp.words');
    const slot = this.layout.getSlot(register);
    if (register.width === 32) return [`${words}[${slot} + lane]`];
    return [slot, slot + 1].map((start) => `${words}[${start} + 2 * lane]`);
  }

  getFloatSlot(register: Register): string {
    const slot = this.layout.getSlot(register);
    if (register.width === 32) return `${this.hoistExpression('warp.singles')}[${slot} + lane]`;
    return `${this.hoistExpression('warp.doubles')}[${slot / 2} + lane]`;
  }

  /** Calls `emit` to generate code for the lanes in which `condition` holds. The other lanes keep their registers. */
  emitGuardedCode(condition: string, emitBody: () => void): void {
    const written = this.#written;
    const defined = this.#defined;
    const declarationAt = this.body.push('', `if (${condition}) {`) - 2;
    this.#written = new Map(written);
    this.#defined = new Map(defined);
    emitBody();
    const changed = [...this.#written].filter(([register, value]) => written.get(register) !== value);
    const merged = changed.map(([{ width }]) =>
      Array.from({ length: Math.ceil(width / 32) }, () => this.#createName()),
    );
    const assignMergedValue = (): void => {
      changed.forEach(([register], index) => {
        const bits = toBits(this, this.readValue(register));
        merged[index].forEach((name, half) => this.emitStatement(`${name} = ${bits[half]};`));
      });
    };
    assignMergedValue();
    this.emitStatement('} else {');
    this.#written = written;
    this.#defined = new Map(defined);
    assignMergedValue();
    this.emitStatement('}');

    this.#defined = defined;
    if (merged.length > 0) this.body[declarationAt] = `let ${merged.flat().join(', ')};`;
    changed.forEach(([register], index) =>
      this.writeValue(register, { width: register.width, bits: merged[index] }),
    );
  }

  /** Binds a function of `parameter` to a new local. `emit` generates the body, and returns the result expression. */
  emitClosure(parameter: string, emitBody: () => string): string {
    const defined = this.#defined;
    const name = this.#createName();
    this.#defined = new Map(defined);
    this.emitStatement(`const ${name} = (${parameter}) => {`);
    this.emitStatement(`return ${emitBody()}; };`);
    this.#defined = defined;
    return name;
  }

  addExit(target: number | undefined): void {
    this.body.push({ target, written: new Map(this.#written) });
  }

  addConditionalExit(predicate: Register, negated: boolean, target: number | undefined): void {
    const written = new Map(this.#written);
    if (this.body.length === 0 && written.size === 0) {
      this.maskExits.push({
        target,
        written,
        mask: `${negated ? '~' : ''}${this.#getPredicateMask(predicate)}`,
      });
    } else {
      const [condition] = toBits(this, this.readValue(predicate));
      this.body.push({ target, written, condition: `${negated ? '!' : ''}${condition}` });
    }
  }

  #getPredicateMask(register: Register): string {
    this.inputs.add(register);
    return this.hoistExpression(`warp.predicates[${this.layout.getSlot(register)}]`);
  }

  #bindConstant(expression: string, section: (string | Exit)[]): string {
    const name = this.#createName();
    section.push(`const ${name} = ${expression};`);
    return name;
  }

  #createName(): string {
    return `v${this.#localCount++}`;
  }
}
