// Interval arithmetic on the host, for one launch's arguments. It runs before launches, so it allocates nothing.
import type { ScalarType } from '../../abi/scalars.js';

/** Below this magnitude, `f64` arithmetic on integers is exact, and a quotient never rounds to the next integer. */
const MAX_MAGNITUDE = 2 ** 52;
/** A loop parameter that grows is first assumed to reach this magnitude, which leaves room for one more step. */
const WIDENED_MAGNITUDE = 2 ** 33;
/** Each of these passes tightens the bounds of one more level of nested loops. */
const NARROWING_PASS_COUNT = 2;

/**
 * `opaque` is any value within the node's limits. `quotient` is `(a - a % b) / b`. `hull` and `loop` are any of their
 * operands. `below`, `atMost`, `above` and `atLeast` are their first operand, where it compares so with the second.
 * `indexBelow` is any non-negative integer below its operand.
 */
export type RangeOperator =
  | ('opaque' | 'argument' | 'hull' | 'loop' | 'indexBelow' | 'below' | 'atMost' | 'above' | 'atLeast')
  | ('add' | 'sub' | 'mul' | 'div' | 'rem' | 'quotient' | 'min' | 'max' | 'and' | 'shr')
  | ('neg' | 'abs' | 'floor' | 'ceil' | 'trunc' | 'sqrt' | 'convert' | 'toInt32');

export interface Limits {
  readonly min: number;
  readonly max: number;
}

/** One step of a computation, with the set of values that it can have. If it may be NaN, both bounds are infinite. */
export class RangeNode {
  min = -Infinity;
  max = Infinity;
  isInteger = false;
  mayBeNegativeZero = true;
  readonly #hasIntegerType: boolean;

  constructor(
    readonly op: RangeOperator,
    readonly type: ScalarType,
    readonly operands: RangeNode[],
    /** What is known without the operands: a constant's value, or an integer's static interval. */
    readonly limits: Limits,
    /** The operation has an integer type, and does not wrap. */
    readonly noWrap = false,
  ) {
    this.#hasIntegerType = type[0] !== 'f';
    this.setToLimits();
  }

  get isBounded(): boolean {
    return this.max !== Infinity;
  }

  setToLimits(): void {
    const { min, max } = this.limits;
    this.#assignRange(min, max, this.#hasIntegerType, !this.#hasIntegerType && Object.is(min, -0));
  }

  setToValue(value: number): void {
    this.setRange(value, value, false, Object.is(value, -0));
  }

  /** Takes the exact result of an operation, and wraps or rounds it as the node's type does. */
  setRange(min: number, max: number, isInteger: boolean, mayBeNegativeZero: boolean): void {
    const { limits } = this;
    if (this.type === 'f32')
      this.#assignRange(Math.fround(min), Math.fround(max), isInteger, mayBeNegativeZero || min < 0);
    else if (this.type === 'f64') this.#assignRange(min, max, isInteger, mayBeNegativeZero);
    else if (min >= limits.min && max <= limits.max) this.#assignRange(min, max, true, false);
    else if (this.noWrap && min <= limits.max && max >= limits.min)
      this.#assignRange(Math.max(min, limits.min), Math.min(max, limits.max), true, false);
    else this.setToLimits();
  }

  #assignRange(min: number, max: number, isInteger: boolean, mayBeNegativeZero: boolean): void {
    const isBounded = min >= -MAX_MAGNITUDE && max <= MAX_MAGNITUDE;
    this.min = isBounded ? min : -Infinity;
    this.max = isBounded ? max : Infinity;
    this.isInteger = isBounded && (isInteger || (min === max && Number.isInteger(min)));
    this.mayBeNegativeZero = !isBounded || (mayBeNegativeZero && min <= 0 && max >= 0);
  }
}

/** Sets `node` to the union of its first `count` operands. */
function evaluateHull(node: RangeNode, count: number): void {
  let { min, max, isInteger, mayBeNegativeZero } = node.operands[0];
  for (let index = 1; index < count; index++) {
    const operand = node.operands[index];
    min = Math.min(min, operand.min);
    max = Math.max(max, operand.max);
    isInteger &&= operand.isInteger;
    mayBeNegativeZero ||= operand.mayBeNegativeZero;
  }
  node.setRange(min, max, isInteger, mayBeNegativeZero);
}

/** A comparison that no value satisfies makes the code unreachable, where any range is valid. */
function evaluateComparison(node: RangeNode, value: RangeNode, limit: RangeNode): void {
  const { op } = node;
  const { isInteger, mayBeNegativeZero } = value;
  let { min, max } = value;
  if (value.isBounded && (op === 'below' || op === 'atMost')) {
    const highest = !isInteger
      ? limit.max
      : op === 'below'
        ? Math.ceil(limit.max) - 1
        : Math.floor(limit.max);
    max = Math.max(min, Math.min(max, highest));
  } else if (value.isBounded) {
    const lowest = !isInteger ? limit.min : op === 'above' ? Math.floor(limit.min) + 1 : Math.ceil(limit.min);
    min = Math.min(max, Math.max(min, lowest));
  }
  node.setRange(min, max, isInteger, mayBeNegativeZero);
}

function evaluateDivision(node: RangeNode, a: RangeNode, b: RangeNode, mayBeNegativeZero: boolean): void {
  const isIntegerDivision = node.type[0] !== 'f';
  const areIntegers = a.isInteger && b.isInteger;
  // An integer division by zero has failed a check, or has an unspecified result.
  const lowestDivisor = isIntegerDivision && b.min === 0 && b.max > 0 ? 1 : b.min;
  if ((lowestDivisor <= 0 && b.max >= 0) || (node.op === 'quotient' && !areIntegers))
    return node.setToLimits();
  if (node.op === 'rem') {
    const bound = Math.max(-b.min, b.max) - (areIntegers ? 1 : 0);
    const isSingleValue = a.min === a.max && b.min === b.max;
    const min = isSingleValue ? a.min % b.min : Math.max(Math.min(a.min, 0), -bound);
    const max = isSingleValue ? min : Math.min(Math.max(a.max, 0), bound);
    return node.setRange(min, max, areIntegers, mayBeNegativeZero);
  }
  const min = Math.min(a.min / lowestDivisor, a.min / b.max, a.max / lowestDivisor, a.max / b.max);
  const max = Math.max(a.min / lowestDivisor, a.min / b.max, a.max / lowestDivisor, a.max / b.max);
  if (isIntegerDivision || node.op === 'quotient')
    node.setRange(Math.trunc(min), Math.trunc(max), true, mayBeNegativeZero);
  else node.setRange(min, max, false, mayBeNegativeZero);
}

/** Evaluates an operation on the bounded operands `a` and `b`. For a unary operation they are the same. */
function evaluateArithmetic(node: RangeNode, a: RangeNode, b: RangeNode): void {
  const areIntegers = a.isInteger && b.isInteger;
  const hasNegativeZero = a.mayBeNegativeZero || b.mayBeNegativeZero;
  const hasMinusSign = hasNegativeZero || a.min < 0 || b.min < 0;
  switch (node.op) {
    case 'add':
      return node.setRange(
        a.min + b.min,
        a.max + b.max,
        areIntegers,
        a.mayBeNegativeZero && b.mayBeNegativeZero,
      );
    case 'sub':
      return node.setRange(a.min - b.max, a.max - b.min, areIntegers, a.mayBeNegativeZero);
    case 'mul': {
      const min = Math.min(a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max);
      const max = Math.max(a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max);
      return node.setRange(min, max, areIntegers, hasMinusSign);
    }
    case 'div':
    case 'rem':
    case 'quotient':
      return evaluateDivision(node, a, b, hasMinusSign);
    case 'min':
      return node.setRange(Math.min(a.min, b.min), Math.min(a.max, b.max), areIntegers, hasNegativeZero);
    case 'max':
      return node.setRange(Math.max(a.min, b.min), Math.max(a.max, b.max), areIntegers, hasNegativeZero);
    case 'and':
      return node.setRange(
        0,
        Math.min(a.min < 0 ? Infinity : a.max, b.min < 0 ? Infinity : b.max),
        true,
        false,
      );
    case 'shr':
      if (b.min !== b.max || b.min < 0)
        return node.setRange(Math.min(a.min, 0), Math.max(a.max, 0), true, false);
      return node.setRange(Math.floor(a.min / 2 ** b.min), Math.floor(a.max / 2 ** b.min), true, false);
    case 'neg':
      return node.setRange(-a.max, -a.min, areIntegers, true);
    case 'abs':
      return node.setRange(Math.max(0, a.min, -a.max), Math.max(-a.min, a.max), areIntegers, false);
    case 'floor':
      return node.setRange(Math.floor(a.min), Math.floor(a.max), true, hasNegativeZero);
    case 'ceil':
      return node.setRange(Math.ceil(a.min), Math.ceil(a.max), true, hasMinusSign);
    case 'sqrt':
      return node.setRange(Math.sqrt(a.min), Math.sqrt(a.max), false, hasNegativeZero);
    case 'indexBelow':
      return a.min < 0 ? node.setToLimits() : node.setRange(0, Math.max(a.max - 1, 0), true, false);
    default:
      if (node.op === 'convert' && node.type[0] === 'f')
        return node.setRange(a.min, a.max, areIntegers, hasNegativeZero);
      return node.setRange(Math.trunc(a.min), Math.trunc(a.max), true, hasMinusSign);
  }
}

function evaluateOperation(node: RangeNode): void {
  const { op, operands } = node;
  if (op === 'opaque' || op === 'argument') return;
  if (op === 'hull' || op === 'loop') return evaluateHull(node, operands.length);
  const a = operands[0];
  const b = operands[operands.length - 1];
  if (op === 'below' || op === 'atMost' || op === 'above' || op === 'atLeast') evaluateComparison(node, a, b);
  else if (a.isBounded && b.isBounded) evaluateArithmetic(node, a, b);
  else node.setToLimits();
}

/** Makes the `loop` node include all its operands, by a large step if it must grow. Returns whether it changed. */
function widenLoopParameter(node: RangeNode): boolean {
  const { min, max, isInteger, mayBeNegativeZero, limits } = node;
  evaluateHull(node, node.operands.length);
  const widenedMin = node.min < -WIDENED_MAGNITUDE ? -Infinity : -WIDENED_MAGNITUDE;
  const widenedMax = node.max > WIDENED_MAGNITUDE ? Infinity : WIDENED_MAGNITUDE;
  node.setRange(
    node.min < min ? Math.max(widenedMin, limits.min) : min,
    node.max > max ? Math.min(widenedMax, limits.max) : max,
    isInteger && node.isInteger,
    mayBeNegativeZero || node.mayBeNegativeZero,
  );
  return (
    node.min !== min ||
    node.max !== max ||
    node.isInteger !== isInteger ||
    node.mayBeNegativeZero !== mayBeNegativeZero
  );
}

/**
 * Computes the range of each of `nodes` from those of the `argument` nodes. Each node follows its operands, apart from
 * the back edges of a `loop`.
 */
export function evaluateRanges(nodes: readonly RangeNode[]): void {
  let hasLoops = false;
  for (const node of nodes) {
    if (node.op === 'loop') evaluateHull(node, 1);
    else evaluateOperation(node);
    hasLoops ||= node.op === 'loop';
  }
  if (!hasLoops) return;
  for (let hasChanged = true; hasChanged;) {
    hasChanged = false;
    for (const node of nodes) {
      if (node.op !== 'loop') evaluateOperation(node);
      else if (widenLoopParameter(node)) hasChanged = true;
    }
  }
  for (let pass = 0; pass < NARROWING_PASS_COUNT; pass++) for (const node of nodes) evaluateOperation(node);
}
