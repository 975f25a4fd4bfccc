// Adapts the user's `update` and `until` to tuples with one element for each field, which the kernels work with.
import {
  convertToElement,
  ptx,
  speculate,
  typeOf,
  type i32,
  type shared,
  type Speculation,
  type TypedArray,
} from 'warpstep';
import type { StencilBoundary } from './types.js';

export type Element = number | bigint;
export type ArrayType = Parameters<typeof shared>[0];

/** The part of a stencil that is compiled into its kernels. */
export interface Rule {
  readonly radius: number;
  readonly boundary: StencilBoundary;
  readonly update: (at: (...offsets: number[]) => unknown, parameters: unknown, index: i32) => unknown;
  readonly until: ((next: unknown, previous: unknown, parameters: unknown) => unknown) | undefined;
  readonly axisCount: number;
  /** Whether the user's cells are tuples. */
  readonly hasTupleCells: boolean;
  readonly arrayTypes: readonly ArrayType[];
}

/** The rule of one launch. It reads `fields` only for their element types. */
export interface BoundRule extends Rule {
  readonly fields: readonly TypedArray[];
  readonly parameters: unknown;
}

/** The rule in a form that can run on the scratch values of a halo. */
export interface SpeculativeRule {
  /** Takes the row-major neighbourhood of a cell in each field, then its index. Returns its next elements. */
  readonly update: Speculation<Element, Element>;
  /** Takes the next and then the previous elements of a cell. */
  readonly until: Speculation<Element, boolean> | undefined;
  /** Whether there are three axes, and `update` reads other planes only at offsets of the form `(z, 0, 0)`. */
  readonly canStream: boolean;
}

const NARROW_INTEGER_TYPES: Partial<Record<string, 'i8' | 'u8' | 'i16' | 'u16'>> = Object.freeze({
  Int8Array: 'i8',
  Uint8Array: 'u8',
  Uint8ClampedArray: 'u8',
  Int16Array: 'i16',
  Uint16Array: 'u16',
});

/** Returns a new copy of `value`, so that the annotation of the parameter that receives it converts its fields. */
function copyParameters(value: unknown): unknown {
  'use gpu';
  if (typeof value !== 'object' || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return value.map((each) => copyParameters(each));
  return Object.fromEntries(Object.entries(value!).map(([key, each]) => [key, copyParameters(each)]));
}

/** Returns the next elements of the cell at `index`. `readElements` gets offsets that are within the radius. */
export function applyUpdate(
  rule: BoundRule,
  index: i32,
  readElements: (offsets: number[]) => Element[],
): Element[] {
  'use gpu';
  const { radius, axisCount, hasTupleCells, fields } = rule;
  const readCell = (...offsets: number[]): unknown => {
    if (offsets.length !== axisCount)
      throw new TypeError(
        `at takes one offset for each axis of shape, which has ${axisCount}, but got ${offsets.length}.`,
      );
    for (const offset of offsets) {
      if (!(offset >= -radius && offset <= radius && Number.isInteger(offset)))
        throw new RangeError(`An offset of at is ${offset}, but must be an integer within radius ${radius}.`);
    }
    const elements = readElements(offsets);
    return hasTupleCells ? elements : elements[0];
  };
  const next = rule.update(readCell, copyParameters(rule.parameters), index);
  if (hasTupleCells && !(Array.isArray(next) && next.length === fields.length))
    throw new TypeError(`update must return a tuple with one value for each of the ${fields.length} fields.`);
  return fields.map((field, position) =>
    convertToElement(field, (hasTupleCells ? (next as Element[])[position] : next) as Element),
  );
}

export function applyUntil(rule: BoundRule, next: Element[], previous: Element[]): boolean {
  'use gpu';
  const toCell = (elements: Element[]): unknown => (rule.hasTupleCells ? [...elements] : elements[0]);
  return Boolean(rule.until!(toCell(next), toCell(previous), copyParameters(rule.parameters)));
}

/** Returns the zero of the element type of `field`. */
export function getZeroElement(field: TypedArray): Element {
  'use gpu';
  return convertToElement(field, typeOf(field) === 'i64' || typeOf(field) === 'u64' ? 0n : 0);
}

/** Returns `element`, which an array of `type` can hold, with the range of that type, which removes overflow checks. */
function assumeElement(type: ArrayType, element: Element): Element {
  'use gpu';
  const narrowType = NARROW_INTEGER_TYPES[type.name];
  return narrowType ? ptx(narrowType, 'none')`mov.b32 $0, ${element};` : element;
}

/** Splits `elements` into `partCount` parts of equal length. */
export function splitElements(elements: Element[], partCount: number): Element[][] {
  'use gpu';
  const length = elements.length / partCount;
  return Array.from({ length: partCount }, (_, part) => elements.slice(part * length, (part + 1) * length));
}

/** Splits the row-major `elements` into tuples of length `side`, nested `axisCount` deep. */
function nestElements(elements: Element[], side: number, axisCount: number): unknown {
  'use gpu';
  return axisCount === 1
    ? elements
    : splitElements(elements, side).map((part) => nestElements(part, side, axisCount - 1));
}

/** Returns `rule` for use on halos, or `undefined` at compile time if it cannot be speculated. */
export function speculateRule(rule: BoundRule): SpeculativeRule | undefined {
  'use gpu';
  const { radius, axisCount, fields } = rule;
  const side = 2 * radius + 1;
  const volume = side ** axisCount;
  const zeros = fields.map((field) => getZeroElement(field));
  const update = speculate(
    (inputs) => {
      const neighbourhoods = fields.map((_, position) =>
        nestElements(
          inputs
            .slice(position * volume, (position + 1) * volume)
            .map((each) => assumeElement(rule.arrayTypes[position], each)),
          side,
          axisCount,
        ),
      );
      return applyUpdate(rule, inputs[inputs.length - 1] as i32, (offsets) =>
        neighbourhoods.map(
          (cells) => offsets.reduce((part, offset) => (part as unknown[])[offset + radius], cells) as Element,
        ),
      );
    },
    [...zeros.flatMap((zero) => Array.from({ length: volume }, () => zero)), fields[0].length],
  );
  if (!update) return undefined;
  const area = side * side;
  const canStream =
    axisCount === 3 &&
    radius > 0 &&
    update.isInputUsed
      .slice(0, -1)
      .map(
        (isUsed, input) =>
          !isUsed || input % area === area >> 1 || Math.floor(input / area) % side === radius,
      )
      .reduce((a, b) => a && b);
  if (!rule.until) return { update, until: undefined, canStream };
  const until = speculate(
    (inputs) => {
      const getElements = (first: number): Element[] =>
        rule.arrayTypes.map((type, position) => assumeElement(type, inputs[first + position]));
      return [applyUntil(rule, getElements(0), getElements(fields.length))];
    },
    [...zeros, ...zeros],
  );
  return until && { update, until, canStream };
}
