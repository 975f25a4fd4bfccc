// What the branch conditions on the path to a point in a loop say about the loop's varying integers.
import { getIntegerConstant, getValueKey, isInteger, type Jump, type Value } from '../ir/ir.js';
import { getOwnInterval } from './intervals.js';
import type { LoopGuard } from './loop-guard.js';
import { Polynomial } from './polynomial.js';

/** Compares `value` with the loop-invariant `limit`. */
export interface Constraint {
  readonly value: Value;
  /** The result of `getSubjectKey(value)`. */
  readonly subject: string;
  readonly relation: 'atLeast' | 'atMost' | 'differs';
  readonly limit: Polynomial;
}

export function getDivisionKey(op: string, dividendKey: string, divisor: Value): string {
  return `${op}(${dividendKey}, ${getValueKey(divisor)})`;
}

/** Identifies `value` such that the key of its quotient or remainder can be derived without finding that operation. */
export function getSubjectKey(value: Value): string {
  const { op, args } = value.definition ?? {};
  return op === 'div' || op === 'rem'
    ? getDivisionKey(op, getSubjectKey(args![0]), args![1])
    : String(getValueKey(value));
}

/** The values that reach each block parameter, each with the path of its jump. */
export type IncomingValues = Map<Value, [Value, Path][]>;

export class Path {
  readonly #guard: LoopGuard;
  readonly #incoming: IncomingValues;

  /** `unless` is a condition, computed before the loop, under which no iteration takes this path. */
  constructor(
    guard: LoopGuard,
    incoming: IncomingValues,
    readonly constraints: readonly Constraint[] = [],
    readonly unless?: Value,
  ) {
    this.#guard = guard;
    this.#incoming = incoming;
  }

  #extendPath(constraints: readonly Constraint[], unless?: Value): Path {
    const either =
      unless && this.unless ? this.#guard.builder.emitOpcode('or', this.unless, unless) : undefined;
    const all = [...new Set([...this.constraints, ...constraints])];
    return new Path(this.#guard, this.#incoming, all, either ?? unless ?? this.unless);
  }

  /** Records that `jump`, which leaves a block, is reached along this path. */
  addJump({ label, args }: Jump): void {
    label.parameters.forEach((parameter, index) =>
      this.#incoming.getOrInsert(parameter, []).push([args[index], this]),
    );
  }

  getIncomingValues(parameter: Value): [Value, Path][] | undefined {
    return this.#incoming.get(parameter);
  }

  /** Returns the path that continues this one where `condition` has the value `holds`. */
  followBranch(condition: Value, holds: boolean): Path {
    const guard = this.#guard;
    const invariant = guard.hoistInvariant(condition);
    if (invariant)
      return this.#extendPath([], holds ? guard.builder.emitOpcode('not', invariant) : invariant);
    if (!condition.definition) {
      // The result of a short-circuit operator may tell which jump delivered it.
      const sources = this.#incoming.get(condition)?.filter(([{ constant }]) => constant !== !holds);
      if (sources?.length !== 1) return this;
      const [[value, { constraints, unless }]] = sources;
      const path = this.#extendPath(constraints, unless);
      return value.constant === undefined ? path.followBranch(value, holds) : path;
    }
    const { op, args } = condition.definition;
    const [a, b] = args;
    if (op === 'not') return this.followBranch(a, !holds);
    if (op === (holds ? 'and' : 'or')) return this.followBranch(a, holds).followBranch(b, holds);
    if (!isInteger(a.type)) return this;
    if (op === 'lt' || op === 'le')
      return this.#addOrder(holds ? a : b, holds ? b : a, (op === 'lt') === holds ? 1n : 0n);
    if (op === 'eq' || op === 'ne')
      return (op === 'eq') === holds
        ? this.#addOrder(a, b, 0n).#addOrder(b, a, 0n)
        : this.addConstraint(a, 'differs', guard.toPolynomial(b)).addConstraint(
            b,
            'differs',
            guard.toPolynomial(a),
          );
    if (op !== 'ult' || !holds || !this.#assumeNonNegative(b)) return this;
    // No index is below zero, so the clamp in the end of a range does not matter here.
    const isClamped = b.definition?.op === 'max' && b.definition.args[1].constant === 0n;
    const end = isClamped ? b.definition!.args[0] : b;
    return this.addConstraint(a, 'atLeast', Polynomial.fromConstant(0n)).#addOrder(a, end, 1n);
  }

  /** The end of a range has no clamp, and so no interval of its own, after a test such as `if (n > 0)`. */
  #assumeNonNegative(end: Value): boolean {
    if (getOwnInterval(end).min >= 0n) return true;
    const limit = this.#guard.toPolynomial(end);
    return !!limit && this.#guard.assumeInequality([Polynomial.fromConstant(0n), limit]);
  }

  #addOrder(low: Value, high: Value, gap: bigint): Path {
    const [lowLimit, highLimit] = [low, high].map((value) => this.#guard.toPolynomial(value));
    return this.addConstraint(low, 'atMost', highLimit?.subtract(gap)).addConstraint(
      high,
      'atLeast',
      lowLimit?.add(gap),
    );
  }

  /** Returns this path with a further constraint, if `value` varies and there is a `limit`. */
  addConstraint(value: Value, relation: Constraint['relation'], limit: Polynomial | undefined): Path {
    if (!limit || this.#guard.hoistInvariant(value)) return this;
    const constraint = { value, subject: getSubjectKey(value), relation, limit };
    const path = this.#extendPath([constraint]);
    const { op, args, noWrap } = value.definition ?? {};
    const amount = op === 'add' && noWrap ? getIntegerConstant(args![1]) : undefined;
    return amount === undefined ? path : path.addConstraint(args![0], relation, limit.subtract(amount));
  }

  /** Returns the divisors by which a quotient or a remainder of the value `subject` is constrained. */
  findDivisors(subject: string): Set<Value> {
    const divisors = new Set<Value>();
    for (const { value } of this.constraints) {
      let division = value.definition;
      for (; division?.op === 'div' || division?.op === 'rem'; division = division.args[0].definition)
        if (getSubjectKey(division.args[0]) === subject) divisors.add(division.args[1]);
    }
    return divisors;
  }
}
