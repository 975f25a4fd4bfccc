// Lowers a `debugger` statement to hints that pass the thread's variables to the simulator.
import type { VariableReader } from '../../../abi/breakpoint.js';
import { HINT_REGISTERS } from '../../../abi/simulator-hints.js';
import { ARRAY_TYPES, getElementBytes } from '../../../abi/scalars.js';
import { createInlineAsm } from '../../ir/inline-asm.js';
import { createConstantValue, type Value } from '../../ir/ir.js';
import { getTypeSuffix } from '../../ptx/writer.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue, ArrayValue, Binding, RecordValue, Scope } from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { listFreeNames } from '../values/free-variables.js';
import { getDisplayName } from '../values/key-order.js';

/** Builds the readers of one breakpoint's variables, and collects the IR values that they need. */
class ReaderBuilder {
  readonly values: Value[] = [];
  readonly #context: LoweringContext;
  /** The objects that are being visited, since one may contain itself. */
  readonly #openRecords = new Set<RecordValue>();

  constructor(context: LoweringContext) {
    this.#context = context;
  }

  createBindingReader(binding: Binding): VariableReader {
    this.#context.flow.recordRead(binding);
    return binding.value ? this.#createReader(binding.value) : () => undefined;
  }

  #createReader(value: AbstractValue): VariableReader {
    switch (value.kind) {
      case 'constant':
        return () => value.value;
      case 'scalar': {
        const readValue = this.#addValue(value.value);
        return value.type === 'wide' ? (thread) => Number(readValue(thread)) : readValue;
      }
      case 'array':
        return this.#createArrayReader(value);
      case 'record':
        return this.#openRecords.has(value) ? () => '<circular>' : this.#createRecordReader(value);
      case 'optional':
        return this.#createSelectionReader([[value.isPresent, value.present]], value.absent);
      case 'alias':
        return this.#createSelectionReader(value.targets, value.targets[0][1]);
      case 'choice':
        return this.#createSelectionReader(
          value.options.map((option) => [this.#context.tags.isOption(value, option), option]),
          value.options[0],
        );
      case 'conflict':
        return () => `<${value.between.join(' or ')}>`;
      default:
        return () => `<${describeValue(value)}>`;
    }
  }

  #addValue(value: Value): VariableReader {
    const index = this.values.push(value) - 1;
    return ({ values }) => values[index];
  }

  #createArrayReader({ space, element, base, length }: ArrayValue): VariableReader {
    const [readBase, readLength] = [this.#addValue(base), this.#addValue(length)];
    return (thread) => {
      const { buffer, byteOffset, byteLength } = thread.viewMemory(space, Number(readBase(thread)));
      // Without checks, a subarray may extend past its allocation.
      const count = Math.min(Number(readLength(thread)), Math.floor(byteLength / getElementBytes(element)));
      return new ARRAY_TYPES[element].create(buffer as ArrayBuffer, byteOffset, count);
    };
  }

  #createRecordReader(record: RecordValue): VariableReader {
    this.#openRecords.add(record);
    const fields = [...record.fields].map(
      ([key, binding]) => [getDisplayName(key), this.createBindingReader(binding)] as const,
    );
    this.#openRecords.delete(record);
    return (thread) =>
      record.isTuple
        ? fields.map(([, readField]) => readField(thread))
        : Object.fromEntries(fields.map(([key, readField]) => [key, readField(thread)]));
  }

  /** Returns a reader of the first of `cases` whose condition holds, or else of `fallback`. */
  #createSelectionReader(
    cases: readonly (readonly [condition: Value, value: AbstractValue])[],
    fallback: AbstractValue,
  ): VariableReader {
    const readers = cases.map(([condition, value]) => [this.#addValue(condition), this.#createReader(value)]);
    const readFallback = this.#createReader(fallback);
    return (thread) =>
      (readers.find(([readCondition]) => readCondition(thread))?.[1] ?? readFallback)(thread);
  }
}

/** Returns the bindings of `scope` and of its ancestors, in which an inner one follows any that it shadows. */
function listBindings(scope: Scope | undefined): [string, Binding][] {
  return scope ? [...listBindings(scope.parent), ...scope.bindings] : [];
}

/** Returns readers of the data that the function of `scope` captures, apart from globals. */
function listCaptures({ source }: Scope): [string, VariableReader][] {
  return listFreeNames(source).flatMap((name): [string, VariableReader][] => {
    try {
      const value = name in globalThis ? undefined : source.capture(name);
      return value === undefined || typeof value === 'function' ? [] : [[name, () => value]];
    } catch {
      return []; // The name is that of a type, or of a variable that is not initialized yet.
    }
  });
}

function emitHint(context: LoweringContext, register: string, value: Value): void {
  const type = getTypeSuffix(value.type);
  context.body.push(
    createInlineAsm({
      text: [`{ .reg .${type} ${register}; mov.${type} ${register}, `, '; }'],
      args: [value],
      results: [],
      effect: 'read',
      location: context.location,
    }),
  );
}

/** Emits nothing unless the kernel is compiled with `hasBreakpoints`. */
export function lowerDebugger(context: LoweringContext, scope: Scope): void {
  if (context.callStack.isInLibrary) return;
  const breakpoints = (context.breakpoints ??= []);
  if (!context.options.hasBreakpoints) return;
  const indices = context.callHostFunction(context.options.prelude.getThreadIndices, []) as RecordValue;
  const builder = new ReaderBuilder(context);
  const variables = new Map(listCaptures(scope));
  for (const [name, binding] of new Map([...indices.fields, ...listBindings(scope)]))
    variables.set(name, builder.createBindingReader(binding));
  for (const value of builder.values) emitHint(context, HINT_REGISTERS.breakpointValue, value);
  emitHint(context, HINT_REGISTERS.breakpoint, createConstantValue('i32', BigInt(breakpoints.length)));
  const { file, offset, function: functionName } = context.location;
  breakpoints.push({
    functionName,
    position: file.getPosition(offset),
    sourceText: file.module.text,
    variables,
  });
}
