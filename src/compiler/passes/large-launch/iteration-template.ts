// Scalar replacement: turns one iteration of an elementwise loop into a function from the old elements of its streams
// to their new ones.
//
//   if (x[i] < 0) x[i] = 0;    becomes    [value, isWritten] = old < 0 ? [0, true] : [old, false];
import { ARRAY_TYPES } from '../../../abi/scalars.js';
import { Builder, createNumericConstant } from '../../ir/builder.js';
import {
  createValue,
  FALSE,
  TRUE,
  type Block,
  type Check,
  type Instruction,
  type Jump,
  type Label,
  type Value,
} from '../../ir/ir.js';
import { emitExtraction } from '../../ir/vector-access.js';
import { cloneBody } from '../../ir/walk.js';
import type { ElementwiseKernel } from './elementwise-kernel.js';
import { createExpressionKey, type Stream } from './streams.js';

/** One of the elements of a stream that an iteration owns. */
interface Field {
  readonly stream: Stream;
  readonly index: number;
  /** Stands for the element's value before the iteration. */
  readonly placeholder: Value;
}

/** A field at some point of an iteration. */
export interface FieldState {
  readonly value: Value;
  readonly isWritten: Value;
}

type States = Map<Field, FieldState>;

export class IterationTemplate {
  /** The streams whose old elements the iteration may read or keep. */
  readonly loadedStreams = new Set<Stream>();
  readonly #builder: Builder;
  readonly #counter: Value;
  readonly #fieldByAccess = new Map<Instruction, Field>();
  /** The keys of the streams' bounds tests, which the caller's guard replaces. */
  readonly #guardedTests = new Set<string>();
  readonly #finalStates: States = new Map();
  readonly #replacements = new Map<Value, Value>();
  readonly #incomingEdges = new Map<Label, { jump: Jump; states: States }[]>();

  constructor({ form: { loop, header, rest }, streams }: ElementwiseKernel) {
    this.#builder = new Builder(loop.location);
    this.#counter = loop.label.parameters[0];
    for (const stream of streams) {
      const type = ARRAY_TYPES[stream.element].scalar;
      const fields = Array.from({ length: stream.stride }, (_, index) => ({
        stream,
        index,
        placeholder: createValue(type),
      }));
      for (const field of fields)
        this.#finalStates.set(field, { value: field.placeholder, isWritten: FALSE });
      for (const [access, index] of stream.accesses) {
        this.#fieldByAccess.set(access, fields[index]);
        this.#guardedTests.add(createBoundsKey(access.args[0].definition!.args.slice(1, 3)));
      }
    }
    this.#rewriteBody([...header, ...rest], this.#finalStates);
    for (const [{ stream }, { isWritten }] of this.#finalStates)
      if (isWritten !== TRUE) this.loadedStreams.add(stream);
  }

  /** Whether every iteration writes to `stream`. */
  isAlwaysWritten(stream: Stream): boolean {
    return this.#finalStates
      .entries()
      .some(([field, { isWritten }]) => field.stream === stream && isWritten === TRUE);
  }

  /**
   * Returns the instructions of the iteration at `position`, and each stream's fields after them. `getOldElement` returns
   * a field of a loaded stream.
   */
  instantiateIteration(
    position: Value,
    getOldElement: (stream: Stream, field: number) => Value,
  ): [Instruction[], Map<Stream, FieldState[]>] {
    const renamed = new Map([[this.#counter, position]]);
    for (const { stream, index, placeholder } of this.#finalStates.keys())
      renamed.set(
        placeholder,
        this.loadedStreams.has(stream)
          ? getOldElement(stream, index)
          : createNumericConstant(placeholder.type, 0),
      );
    const body = cloneBody(this.#builder.body, renamed);
    const renameValue = (value: Value): Value => renamed.get(value) ?? value;
    const states = new Map<Stream, FieldState[]>();
    for (const [{ stream }, { value, isWritten }] of this.#finalStates)
      states.getOrInsert(stream, []).push({ value: renameValue(value), isWritten: renameValue(isWritten) });
    return [body, states];
  }

  /** Emits `body` without its stream accesses, and applies those to `states`. */
  #rewriteBody(body: readonly Instruction[], states: States): void {
    const builder = this.#builder;
    for (const instruction of body) {
      const args = instruction.args.map((arg) => this.#replacements.get(arg) ?? arg);
      const field = this.#fieldByAccess.get(instruction);
      if (field && instruction.kind === 'load') {
        const { value, isWritten } = states.get(field)!;
        if (isWritten !== TRUE) this.loadedStreams.add(field.stream);
        this.#replacements.set(
          instruction.result,
          isWritten === FALSE ? value : emitExtraction(builder, field.stream.element, value, 0),
        );
      } else if (field) states.set(field, { value: args[1], isWritten: TRUE });
      else if (instruction.kind === 'block') this.#rewriteBlock(instruction, states);
      else if (instruction.kind === 'if') {
        const inner = builder.collectInstructions(() => this.#rewriteBody(instruction.body, new Map(states)));
        builder.body.push({ ...instruction, args, body: inner });
      } else if (instruction.kind === 'jump') {
        const jump = { ...instruction, args };
        this.#incomingEdges.getOrInsert(jump.label, []).push({ jump, states: new Map(states) });
        builder.body.push(jump);
      } else if (instruction.kind !== 'check' || !this.#isGuarded(instruction))
        builder.body.push({ ...instruction, args });
    }
  }

  /** Emits `block` with a further result for each part of `states` in which its incoming edges differ. */
  #rewriteBlock(block: Block, states: States): void {
    const body = this.#builder.collectInstructions(() => this.#rewriteBody(block.body, new Map(states)));
    const edges = this.#incomingEdges.get(block.label)!;
    const label = { parameters: [...block.label.parameters] };
    for (const { jump } of edges) Object.assign(jump, { label });
    const mergePart = (field: Field, part: keyof FieldState): Value => {
      const values = edges.map((edge) => edge.states.get(field)![part]);
      if (values.every((value) => value === values[0])) return values[0];
      edges.forEach(({ jump }, index) => jump.args.push(values[index]));
      label.parameters.push(createValue(values[0].type));
      return label.parameters.at(-1)!;
    };
    for (const field of states.keys())
      states.set(field, { value: mergePart(field, 'value'), isWritten: mergePart(field, 'isWritten') });
    this.#builder.body.push({ ...block, label, body });
  }

  #isGuarded({ args: [{ definition }] }: Check): boolean {
    return definition?.op === 'ult' && this.#guardedTests.has(createBoundsKey(definition.args));
  }
}

function createBoundsKey(indexAndLength: readonly Value[]): string {
  return indexAndLength.map((value) => createExpressionKey(value)).join(' ');
}
