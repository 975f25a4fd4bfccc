// Appends instructions to a list, and folds operations on constants.
import type { ScalarType } from '../../abi/scalars.js';
import type { SourceLocation } from '../source.js';
import { foldConstants } from './fold.js';
import {
  createConstantValue,
  isInteger,
  createValue,
  TRUE,
  type Instruction,
  type Intrinsic,
  type Opcode,
  type Operation,
  type Value,
} from './ir.js';

const PREDICATES = new Set<Opcode>([
  'eq',
  'ne',
  'lt',
  'le',
  'ult',
  'addNoOverflow',
  'subNoOverflow',
  'mulNoOverflow',
]);

/** A number or a bigint denotes a constant of the other operand's type. */
export type Operand = Value | number | bigint;

type Attributes<T> = T extends unknown ? Omit<T, 'args' | 'results' | 'location'> : never;
export type IntrinsicAttributes = Attributes<Intrinsic>;

export function createNumericConstant(type: ScalarType, value: number | bigint): Value {
  return createConstantValue(type, isInteger(type) ? BigInt(value) : Number(value));
}

/** Redefines `result` as a copy of `value`, and returns that operation. The next simplification removes it. */
export function createCopy(result: Value, value: Value, location: SourceLocation): Operation {
  return (result.definition = { kind: 'op', op: 'select', args: [TRUE, value, value], result, location });
}

export class Builder {
  body: Instruction[] = [];

  constructor(public location: SourceLocation) {}

  emitOpcode(op: Exclude<Opcode, 'convert' | 'select'>, ...operands: Operand[]): Value {
    const args = toValues(operands);
    return this.emitOperation(op, PREDICATES.has(op) ? 'bool' : args[0].type, args, false);
  }

  /** Emits `op` with the `noWrap` flag: the caller guarantees that it does not overflow. */
  emitNoWrap(op: 'add' | 'sub' | 'mul', ...operands: Operand[]): Value {
    const args = toValues(operands);
    return this.emitOperation(op, args[0].type, args, true);
  }

  /** Shifts `value` by `count`, which is 32 bits wide whatever the type of `value`. */
  emitShift(op: 'shl' | 'shr', value: Value, count: Operand): Value {
    return this.emitOpcode(
      op,
      value,
      typeof count === 'object' ? count : createNumericConstant('i32', count),
    );
  }

  emitSelect(condition: Value, ...operands: [Operand, Operand]): Value {
    const [a, b] = toValues(operands);
    if (condition.constant !== undefined) return condition.constant ? a : b;
    return this.emitOperation('select', a.type, [condition, a, b], false);
  }

  emitConvert(type: ScalarType, value: Value): Value {
    return value.type === type ? value : this.emitOperation('convert', type, [value], false);
  }

  emitOperation(op: Opcode, type: ScalarType, args: Value[], noWrap: boolean): Value {
    const folded = foldConstants(op, type, args);
    if (folded !== undefined) return createConstantValue(type, folded);
    const result = createValue(type);
    this.body.push((result.definition = { kind: 'op', op, args, result, noWrap, location: this.location }));
    return result;
  }

  /** Appends an intrinsic with the given attributes, and returns its result if it has a `resultType`. */
  emitIntrinsic(attributes: IntrinsicAttributes, args: Value[], resultType?: ScalarType): Value | undefined {
    const results = resultType ? [createValue(resultType)] : [];
    this.body.push({ ...attributes, args, results, location: this.location });
    return results[0];
  }

  /** Returns the instructions that `fill` emits, instead of appending them to the current list. */
  collectInstructions(fill: () => void): Instruction[] {
    const outer = this.body;
    const inner = (this.body = []);
    try {
      fill();
    } finally {
      this.body = outer;
    }
    return inner;
  }
}

function toValues(operands: Operand[]): Value[] {
  const { type } = operands.find((operand) => typeof operand === 'object')!;
  return operands.map((operand) =>
    typeof operand === 'object' ? operand : createNumericConstant(type, operand),
  );
}
