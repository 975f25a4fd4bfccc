// Finds the streams of a loop: the arrays of which each iteration accesses the next few elements.
import type { ArrayType } from '../../../abi/scalars.js';
import {
  getIntegerConstant,
  getValueKey,
  isInteger,
  type Instruction,
  type Load,
  type Loop,
  type Store,
  type Value,
} from '../../ir/ir.js';
import { findVaryingValues } from '../../analysis/loop-form.js';
import { Polynomial } from '../../analysis/polynomial.js';

const MAX_STRIDE = 4n;
const MAX_EXPRESSION_DEPTH = 6;

/** The accesses to the elements `stride * counter + offset + field` of one array, for each `field` below `stride`. */
export interface Stream {
  readonly element: ArrayType;
  readonly stride: number;
  /** Maps each access, in program order, to its field. */
  readonly accesses: Map<Load | Store, number>;
}

/** Returns a key that is equal for two values that the same operations compute, even in different branches. */
export function createExpressionKey(value: Value, depth = MAX_EXPRESSION_DEPTH): string {
  const { definition } = value;
  if (!definition || depth === 0) return String(getValueKey(value));
  return `${definition.op}.${value.type}(${definition.args.map((arg) => createExpressionKey(arg, depth - 1)).join()})`;
}

export function isWritten({ accesses }: Stream): boolean {
  return accesses.keys().some(({ kind }) => kind === 'store');
}

/** The position of an access in its stream. `key` identifies the stream. */
interface StreamPosition {
  readonly key: string;
  readonly stride: number;
  readonly field: number;
}

export class StrideAnalysis {
  readonly #counter: Value;
  readonly #varying: ReadonlySet<Value>;

  constructor(loop: Loop, counter: Value) {
    this.#counter = counter;
    this.#varying = findVaryingValues(loop);
  }

  /** Returns the position of the element at `address`, if it belongs to a stream. */
  findPosition({ definition }: Value): StreamPosition | undefined {
    if (definition?.op !== 'elementAddress') return undefined;
    const [base, index, length] = definition.args;
    const { terms, constant } = this.#toPolynomial(index, MAX_EXPRESSION_DEPTH);
    const [term, ...others] = terms.filter(({ factors }) =>
      factors.some((factor) => this.#varying.has(factor)),
    );
    const isLinear = others.length === 0 && term?.factors.length === 1 && term.factors[0] === this.#counter;
    if (!isLinear || this.#varying.has(base) || this.#varying.has(length)) return undefined;
    const stride = term.coefficient;
    if (stride < 1n || stride > MAX_STRIDE) return undefined;
    const field = ((constant % stride) + stride) % stride;
    const offset = new Polynomial(terms).add(constant - field);
    return {
      key: `${createExpressionKey(base)} ${createExpressionKey(length)} ${offset.key}`,
      stride: Number(stride),
      field: Number(field),
    };
  }

  /** Groups the loads and stores among `instructions` that belong to streams. */
  groupStreams(instructions: readonly Instruction[]): Stream[] {
    const streams = new Map<string, Stream>();
    for (const access of instructions) {
      if (access.kind !== 'load' && access.kind !== 'store') continue;
      const position = this.findPosition(access.args[0]);
      if (!position) continue;
      const { key, stride, field } = position;
      streams
        .getOrInsert(key, { element: access.element, stride, accesses: new Map() })
        .accesses.set(access, field);
    }
    return [...streams.values()];
  }

  /** The result equals `value` modulo 2^32. */
  #toPolynomial(value: Value, depth: number): Polynomial {
    const constant = getIntegerConstant(value);
    if (constant !== undefined) return Polynomial.fromConstant(constant);
    const { op, args = [] } = value.definition ?? {};
    if (depth === 0 || !args.every(({ type }) => isInteger(type))) return Polynomial.fromVariable(value);
    const expand = (index: number): Polynomial => this.#toPolynomial(args[index], depth - 1);
    if (op === 'convert' || op === 'assumeBelow') return expand(0);
    if (op === 'add') return expand(0).add(expand(1));
    if (op === 'sub') return expand(0).subtract(expand(1));
    if (op === 'mul') return expand(0).multiply(expand(1));
    const shift = op === 'shl' ? getIntegerConstant(args[1]) : undefined;
    return shift !== undefined && shift >= 0n && shift < 32n
      ? expand(0).multiply(1n << shift)
      : Polynomial.fromVariable(value);
  }
}
