// The facts that hold at one program point: available expressions, known conditions and integer intervals.
import type { IntegerType } from '../../abi/scalars.js';
import { FALSE, isInteger, getValueKey, TRUE, type Interval, type Opcode, type Value } from '../ir/ir.js';
import {
  containsInterval,
  intersectIntervals,
  getTypeLimits,
  getOwnInterval,
  getUnwrappedInterval,
} from './intervals.js';

export function getOperationKey(op: string, args: readonly Value[]): string {
  let key = op;
  for (const arg of args) key += ` ${getValueKey(arg)}`;
  return key;
}

/** Whether `value` is `Math.min(index, length - 1)`, in either order, for the `length` that is not negative. */
function isClampedBelow({ definition }: Value, length: Value): boolean {
  const isLastIndex = ({ definition: last }: Value): boolean =>
    (last?.op === 'add' || last?.op === 'sub') &&
    last.args[0] === length &&
    last.args[1].constant === (last.op === 'add' ? -1n : 1n);
  return definition?.op === 'min' && definition.args.some(isLastIndex);
}

export class Facts {
  readonly #computed = new Map<string, Value | undefined>();
  readonly #conditions = new Map<Value, Value | undefined>();
  readonly #intervals = new Map<Value, Interval | undefined>();
  readonly #undoLog: (() => void)[] = [];

  getCheckpoint(): number {
    return this.#undoLog.length;
  }

  rollBackFacts(checkpoint: number): void {
    while (this.#undoLog.length > checkpoint) this.#undoLog.pop()!();
  }

  #setEntry<K, V>(map: Map<K, V | undefined>, key: K, value: V): void {
    const before = map.get(key);
    // V8 keeps deleted entries in their hash chain, so repeatedly deleting and adding one key would take quadratic time.
    this.#undoLog.push(() => map.set(key, before));
    map.set(key, value);
  }

  findValue(key: string): Value | undefined {
    const value = this.#computed.get(key);
    return value && this.resolveCondition(value);
  }

  recordValue(key: string, value: Value): void {
    this.#setEntry(this.#computed, key, value);
  }

  /** Returns `TRUE` or `FALSE` if `value` is a known condition, and otherwise `value`. */
  resolveCondition(value: Value): Value {
    return this.#conditions.get(value) ?? value;
  }

  getInterval(value: Value): Interval {
    return this.#intervals.get(value) ?? getOwnInterval(value);
  }

  isNonNegative(value: Value): boolean {
    return this.getInterval(value).min >= 0n;
  }

  narrowInterval(value: Value, bounds: Partial<Interval>): void {
    if (value.constant === undefined)
      this.#setEntry(this.#intervals, value, intersectIntervals(this.getInterval(value), bounds));
  }

  /** Returns the result of the integer predicate `op` on `x` and `y`, if their intervals determine it. */
  decidePredicate(op: Opcode, x: Value, y: Value): boolean | undefined {
    const [a, b] = [this.getInterval(x), this.getInterval(y)];
    switch (op) {
      case 'ult':
        if (this.#selectsIndicesBelow(x, y)) return true;
        if (b.min >= 0n && (a.max < 0n || b.max === 0n)) return false;
        if (a.min < 0n || b.min < 0n) return undefined;
        if (isClampedBelow(x, y)) return true;
        return (
          this.decidePredicate('lt', x, y) ??
          (this.findValue(getOperationKey('lt', [x, y]))?.constant as boolean | undefined)
        );
      case 'lt':
        return a.max < b.min ? true : a.min >= b.max || x === y ? false : undefined;
      case 'le':
        return a.max <= b.min || x === y ? true : a.min > b.max ? false : undefined;
      case 'eq':
      case 'ne':
        return x === y ? op === 'eq' : a.max < b.min || b.max < a.min ? op === 'ne' : undefined;
      default: {
        const type = x.type as IntegerType;
        return (
          containsInterval(
            getTypeLimits(type),
            getUnwrappedInterval(op.slice(0, 3) as Opcode, type, a, b)!,
          ) || undefined
        );
      }
    }
  }

  /** Whether `value` selects between two values that are both known to be in `0..end-1`. */
  #selectsIndicesBelow({ definition }: Value, end: Value): boolean {
    const isBelow = (index: Value): boolean => this.findValue(getOperationKey('ult', [index, end])) === TRUE;
    return definition?.op === 'select' && definition.args.slice(1).every(isBelow);
  }

  assumeCondition(condition: Value, holds: boolean): void {
    if (condition.constant !== undefined) return;
    this.#setEntry(this.#conditions, condition, holds ? TRUE : FALSE);
    if (!condition.definition) return;
    const { op, args } = condition.definition;
    const [a, b] = args;
    if (op === 'not') this.assumeCondition(a, !holds);
    else if (op === (holds ? 'and' : 'or')) args.forEach((arg) => this.assumeCondition(arg, holds));
    else if (!isInteger(a.type)) return;
    else if (op === 'lt' || op === 'le')
      this.#assumeOrder(holds ? a : b, holds ? b : a, (op === 'lt') === holds);
    else if (op === 'eq' || op === 'ne') this.#assumeEquality(a, b, (op === 'eq') === holds);
    else if (holds && op === 'ult' && this.isNonNegative(b)) {
      this.narrowInterval(a, { min: 0n });
      this.#assumeOrder(a, b, true);
    } else if (holds && op.endsWith('NoOverflow')) this.#assumeNoOverflow(op, a, b);
  }

  #assumeOrder(low: Value, high: Value, isStrict: boolean): void {
    const gap = isStrict ? 1n : 0n;
    this.narrowInterval(low, { max: this.getInterval(high).max - gap });
    this.narrowInterval(high, { min: this.getInterval(low).min + gap });
    this.recordValue(getOperationKey('le', [low, high]), TRUE);
    this.recordValue(getOperationKey('lt', [high, low]), FALSE);
    if (!isStrict) return;
    this.recordValue(getOperationKey('lt', [low, high]), TRUE);
    this.recordValue(getOperationKey('le', [high, low]), FALSE);
  }

  #assumeEquality(a: Value, b: Value, areEqual: boolean): void {
    if (areEqual) {
      this.#assumeOrder(a, b, false);
      return this.#assumeOrder(b, a, false);
    }
    const { min, max } = this.getInterval(a);
    if (b.constant === min) this.narrowInterval(a, { min: min + 1n });
    else if (b.constant === max) this.narrowInterval(a, { max: max - 1n });
  }

  #assumeNoOverflow(op: Opcode, a: Value, b: Value): void {
    const { min, max } = getTypeLimits(a.type as IntegerType);
    const [left, right] = [this.getInterval(a), this.getInterval(b)];
    if (op === 'addNoOverflow') this.narrowInterval(a, { min: min - right.max, max: max - right.min });
    if (op === 'mulNoOverflow' && right.min > 0n)
      this.narrowInterval(a, { min: min / right.min, max: max / right.min });
    if (op !== 'subNoOverflow') return;
    this.narrowInterval(a, { min: min + right.min, max: max + right.max });
    this.narrowInterval(b, { min: left.min - max, max: left.max - min });
  }
}
