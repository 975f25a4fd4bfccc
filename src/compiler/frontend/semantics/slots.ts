// Serializes values into the 8-byte slots in which a thread sends them to the host.
import type { Layout } from '../../../abi/manifest.js';
import type { Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import { createScalar, isNullish, type AbstractValue, type Choice } from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { decodeKeyOrder } from '../values/key-order.js';
import { toScalar } from './numbers/scalars.js';
import { requireNoConflict } from './reads.js';
import { assertNoHoles, getEntries, isPlainData, isTupleLike } from './records.js';

const MAX_SLOTS = 256;
const MAX_DEPTH = 16;

/** Rejects `value` if it is a captured object, such as a `Map`, that its elements or fields do not fully describe. */
function assertSerializable(context: LoweringContext, value: AbstractValue): void {
  if (value.kind !== 'constant') return;
  assertNoHoles(context, value);
  const object = value.value as object;
  const tag = Object.prototype.toString.call(object).slice('[object '.length, -1);
  if (Array.isArray(object) ? Object.keys(object).length === object.length : tag === 'Object') return;
  throw context.createError(
    `A kernel cannot return or print a captured ${tag === 'Array' ? 'array with named properties' : tag}.`,
    'Use numbers, booleans, and objects or tuples of them.',
  );
}

export class SlotWriter {
  readonly #context: LoweringContext;
  readonly values: Value[] = [];

  constructor(context: LoweringContext) {
    this.#context = context;
  }

  #addChoice(choice: Choice, addOption: (option: AbstractValue) => Layout): Layout {
    const [last, ...others] = choice.options;
    return others.reduce<Layout>(
      (whenFalse, option) => ({
        kind: 'choice',
        test: this.addValue(createScalar(this.#context.tags.isOption(choice, option))),
        whenTrue: addOption(option),
        whenFalse,
      }),
      addOption(last),
    );
  }

  addValue(value: AbstractValue, depth = 0): Layout {
    const context = this.#context;
    if (this.values.length >= MAX_SLOTS || depth > MAX_DEPTH) {
      throw context.createError(
        `A thread can send the host at most ${MAX_SLOTS} numbers at once, nested ${MAX_DEPTH} deep.`,
        'Write them to an array parameter instead.',
      );
    }
    if (value.kind === 'constant' && (isNullish(value) || typeof value.value === 'string')) {
      return { kind: 'constant', value: value.value as string | null | undefined };
    }
    if (value.kind === 'optional') {
      const [test, whenTrue, whenFalse] = [createScalar(value.isPresent), value.present, value.absent].map(
        (part) => this.addValue(part, depth),
      );
      return { kind: 'choice', test, whenTrue, whenFalse };
    }
    if (value.kind === 'choice') return this.#addChoice(value, (option) => this.addValue(option, depth));
    if (value.kind === 'text' && value.digits !== undefined)
      return { kind: 'fixed', number: this.addValue(value.parts[0], depth), digits: value.digits };
    if (value.kind === 'text')
      return { kind: 'text', items: value.parts.map((part) => this.addValue(part, depth + 1)) };
    if (isPlainData(value)) {
      assertSerializable(context, value);
      const fields = getEntries(context, value).map(
        ([name, field]) => [name, this.addValue(field, depth + 1)] as const,
      );
      if (isTupleLike(value)) return { kind: 'tuple', items: fields.map(([, layout]) => layout) };
      if (value.kind !== 'record' || !value.keyOrder) return { kind: 'object', fields };
      const layouts = new Map(fields);
      const orderFields = (order: AbstractValue): Layout => ({
        kind: 'object',
        fields: decodeKeyOrder(order).map((key) => [key, layouts.get(key)!]),
      });
      return value.keyOrder.kind === 'choice'
        ? this.#addChoice(value.keyOrder, orderFields)
        : orderFields(value.keyOrder);
    }
    if (value.kind !== 'scalar' && (value.kind !== 'constant' || Object(value.value) === value.value)) {
      throw context.createError(
        `A kernel cannot return or print ${describeValue(value)}.`,
        'Use numbers, booleans, and objects or tuples of them. To return many values, write them to an array argument, which run copies back.',
      );
    }
    const { type, value: irValue } = toScalar(context, value);
    const slot = this.values.push(irValue) - 1;
    return { kind: 'slot', slot, type: irValue.type, ...(type === 'wide' && { asNumber: true }) };
  }
}

/** Writes `value` to the result buffer, as the result of the launch. */
export function emitResult(context: LoweringContext, value: AbstractValue): void {
  const slots = new SlotWriter(context);
  const layout = slots.addValue(requireNoConflict(context, value, 'The result'));
  context.body.push({ kind: 'result', layout, args: slots.values, location: context.location });
}
