// The guard of a versioned loop: inequalities between polynomials in the loop's invariants. Those that hold by the
// invariants' intervals, or that follow from others, are never tested.
import { getScalarBytes, INTEGER_LIMITS } from '../../abi/scalars.js';
import { createNumericConstant, type Builder } from '../ir/builder.js';
import { isRepresentable } from '../ir/fold.js';
import {
  FALSE,
  getIntegerConstant,
  isInteger,
  TRUE,
  type Arithmetic,
  type Loop,
  type Value,
} from '../ir/ir.js';
import type { Facts } from './facts.js';
import { InvariantHoister } from './invariants.js';
import { Polynomial, type Term } from './polynomial.js';

/** A larger invariant becomes one variable. */
const MAX_TERMS = 12;
const MAX_DEGREE = 4;
/** How far above its minimum an extent may be assumed to be. */
const MAX_ASSUMED_GROWTH = 2n;

/** A builder that simplifies the operations that it emits, using `facts`. */
export type SimplifyingBuilder = Builder & { readonly facts: Facts };

/** States that the first polynomial is at most the second. */
export type Inequality = readonly [Polynomial, Polynomial];

interface Requirement {
  readonly inequality: Inequality;
  readonly slack: Polynomial;
  readonly unless: Value | undefined;
}

export function isManageable({ terms, degree }: Polynomial): boolean {
  return terms.length <= MAX_TERMS && degree <= MAX_DEGREE;
}

export class LoopGuard {
  /** The guard is the conjunction of these. The code of each is correct only if the earlier ones hold. */
  readonly #conditions: Value[] = [];
  readonly #builder: SimplifyingBuilder;
  readonly #hoister: InvariantHoister;
  readonly #polynomials = new Map<Value, Polynomial | undefined>();
  /** By the key of a polynomial, an `i32` that already holds its value before the loop. */
  readonly #values = new Map<string, Value>();
  /** Polynomials that are assumed not to be negative, where intervals cannot express that. */
  readonly #premises: Polynomial[] = [];
  #requirements: Requirement[] = [];

  /** `builder` emits before `loop`. */
  constructor(builder: SimplifyingBuilder, loop: Loop) {
    this.#builder = builder;
    this.#hoister = new InvariantHoister(builder, loop);
  }

  get builder(): Builder {
    return this.#builder;
  }

  /** Returns `value` as computed before the loop, or undefined if it is not loop-invariant. */
  hoistInvariant(value: Value): Value | undefined {
    return this.#hoister.hoistInvariant(value);
  }

  /** Returns the integer `value` as a polynomial, or undefined if it is not loop-invariant. */
  toPolynomial(value: Value): Polynomial | undefined {
    return this.#polynomials.getOrInsertComputed(value, () => {
      const hoisted = isInteger(value.type) ? this.hoistInvariant(value) : undefined;
      if (!hoisted) return undefined;
      const polynomial = this.#expandInvariant(value) ?? toVariable(hoisted);
      if (polynomial && hoisted === value && value.type === 'i32') this.#values.set(polynomial.key, value);
      return polynomial;
    });
  }

  #expandInvariant({ definition, type }: Value): Polynomial | undefined {
    const isWidening =
      definition?.op === 'convert' && type === 'i64' && getScalarBytes(definition.args[0].type) === 4;
    if (!definition || !(definition.noWrap || isWidening || definition.op === 'max')) return undefined;
    const [a, b] = definition.args.map((arg) => this.toPolynomial(arg));
    if (isWidening || !a || !b) return isWidening ? a : undefined;
    if (definition.op === 'max') return this.isAtMost(b, a) ? a : undefined;
    const result =
      definition.op === 'add' ? a.add(b) : definition.op === 'sub' ? a.subtract(b) : a.multiply(b);
    return isManageable(result) ? result : undefined;
  }

  /** Whether `a` is at most `b` for all values of the invariants that are assumed so far. */
  isAtMost(a: Polynomial, b: Polynomial): boolean {
    return this.#isNonNegative(b.subtract(a));
  }

  #isNonNegative(polynomial: Polynomial): boolean {
    const holds = (slack: Polynomial): boolean =>
      slack.computeMinimum((variable) => this.#builder.facts.getInterval(variable)) >= 0n;
    return holds(polynomial) || this.#premises.some((premise) => holds(polynomial.subtract(premise)));
  }

  /** Whether `inequality` may well hold. One such as `n <= 1` holds only for degenerate inputs. */
  #isPlausible([a, b]: Inequality): boolean {
    const slack = b.subtract(a);
    if (this.#isNonNegative(slack)) return true;
    const isDegenerate = slack.constant <= 1n && slack.terms.every(({ coefficient }) => coefficient < 0n);
    return !isDegenerate && !this.isAtMost(b.add(1n), a);
  }

  /**
   * Adds `inequalities` to the guard and returns true, or adds none if one is implausible. They need not hold if the
   * invariant condition `unless` does.
   */
  requireInequalities(inequalities: readonly Inequality[], unless?: Value): boolean {
    if (!inequalities.every((inequality) => this.#isPlausible(inequality))) return false;
    for (const inequality of inequalities) {
      const added = { inequality, slack: inequality[1].subtract(inequality[0]), unless };
      if (
        this.#isNonNegative(added.slack) ||
        this.#requirements.some((other) => this.#doesImply(other, added))
      )
        continue;
      this.#requirements = [...this.#requirements.filter((other) => !this.#doesImply(added, other)), added];
    }
    return true;
  }

  #doesImply(premise: Requirement, conclusion: Requirement): boolean {
    return (
      (!premise.unless || premise.unless === conclusion.unless) &&
      this.isAtMost(premise.slack, conclusion.slack)
    );
  }

  /** As `requireInequalities`, but tests `inequality` at once, so that later reasoning can use it. */
  assumeInequality(inequality: Inequality): boolean {
    if (!this.#isPlausible(inequality)) return false;
    if (this.isAtMost(...inequality)) return true;
    this.assumeCondition(this.#emitTest(inequality));
    if (!this.isAtMost(...inequality)) this.#premises.push(inequality[1].subtract(inequality[0]));
    return true;
  }

  /** Adds `condition`, which is computed before the loop, to the guard. It need not hold if `unless` does. */
  assumeCondition(condition: Value, unless?: Value): void {
    const required = unless ? this.#builder.emitOpcode('or', unless, condition) : condition;
    if (this.#builder.facts.resolveCondition(required).constant === true) return;
    this.#conditions.push(required);
    this.#builder.facts.assumeCondition(required, true);
  }

  /** Emits the remaining tests, and returns the conditions whose conjunction is the guard. */
  emitConditions(): Value[] {
    // A later assumption may have made one requirement follow from another.
    for (const { inequality, unless } of this.#requirements.splice(0))
      if (!this.requireInequalities([inequality], unless))
        this.assumeCondition(this.#emitTest(inequality), unless);
    for (const { inequality, unless } of this.#requirements)
      this.assumeCondition(this.#emitTest(inequality), unless);
    return this.#conditions;
  }

  #emitTest([a, b]: Inequality): Value {
    const { min, max } = INTEGER_LIMITS.i32;
    const gap = a.constant - b.constant;
    const emitTerms = (side: Polynomial): Value => this.emitPolynomial(side.subtract(side.constant));
    const builder = this.#builder;
    if (b.isConstant && -gap >= min) return builder.emitOpcode('le', emitTerms(a), -gap < max ? -gap : max);
    if (a.isConstant && gap <= max) return builder.emitOpcode('le', gap > min ? gap : min, emitTerms(b));
    if (gap === 0n) return builder.emitOpcode('le', emitTerms(a), emitTerms(b));
    return builder.emitOpcode('lt', this.emitPolynomial(a.subtract(b.constant + 1n)), emitTerms(b));
  }

  /** Computes `polynomial` as an `i32`. The guard fails if any step overflows. */
  emitPolynomial(polynomial: Polynomial): Value {
    return this.#values.getOrInsertComputed(polynomial.key, () => {
      const { terms, constant } = polynomial;
      if (polynomial.isConstant) return this.#emitConstant(constant);
      if (constant !== 0n)
        return this.#emitExact(
          'add',
          this.emitPolynomial(new Polynomial(terms)),
          this.#emitConstant(constant),
        );
      const last = terms.at(-1)!;
      if (terms.length === 1) return this.#emitTerm(last);
      const isNegative = last.coefficient < 0n;
      const [rest, magnitude] = [
        new Polynomial(terms.slice(0, -1)),
        new Polynomial([last]).multiply(isNegative ? -1n : 1n),
      ];
      return this.#emitExact(
        isNegative ? 'sub' : 'add',
        this.emitPolynomial(rest),
        this.emitPolynomial(magnitude),
      );
    });
  }

  #emitTerm({ coefficient, factors }: Term): Value {
    const emitProduct = (part: readonly Value[]): Value =>
      this.emitPolynomial(new Polynomial([{ coefficient: 1n, factors: part }]));
    if (coefficient !== 1n)
      return this.#emitExact('mul', emitProduct(factors), this.#emitConstant(coefficient));
    if (factors.length > 1)
      return this.#emitExact('mul', emitProduct(factors.slice(0, -1)), emitProduct(factors.slice(-1)));
    this.assumeCondition(this.#builder.emitOpcode('le', factors[0], INTEGER_LIMITS.i32.max));
    return this.#builder.emitConvert('i32', factors[0]);
  }

  #emitConstant(constant: bigint): Value {
    const fits = isRepresentable('i32', constant);
    this.assumeCondition(fits ? TRUE : FALSE);
    return createNumericConstant('i32', fits ? constant : 0);
  }

  #emitExact(op: Arithmetic, a: Value, b: Value): Value {
    this.assumeCondition(this.#builder.emitOpcode(`${op}NoOverflow`, a, b));
    return this.#builder.emitNoWrap(op, a, b);
  }

  /** As `emitExtremum`, for upper bounds. Those derive from extents, whereas a lower bound is often 0. */
  emitUpperExtremum(op: 'min' | 'max', a: Polynomial, b: Polynomial): Polynomial {
    for (const [small, large] of [
      [a, b],
      [b, a],
    ]) {
      // A new variable would hide all relations, so an extent such as the n of max(n - 2, 0) is assumed not to be tiny.
      const isExtent =
        small.isConstant && !large.isConstant && large.terms.every(({ coefficient }) => coefficient > 0n);
      if (isExtent && this.isAtMost(small, large.add(MAX_ASSUMED_GROWTH)))
        this.assumeInequality([small, large]);
    }
    return this.emitExtremum(op, a, b);
  }

  /** Returns the smaller or the larger of `a` and `b`, as a new variable if that depends on the invariants. */
  emitExtremum(op: 'min' | 'max', a: Polynomial, b: Polynomial): Polynomial {
    if (this.isAtMost(a, b)) return op === 'min' ? a : b;
    if (this.isAtMost(b, a)) return op === 'min' ? b : a;
    return toVariable(this.#builder.emitOpcode(op, this.emitPolynomial(a), this.emitPolynomial(b)))!;
  }

  /** Returns `bound` moved by `step` if it equals `excluded`, and otherwise `bound`. */
  emitExclusion(bound: Polynomial, excluded: Polynomial, step: bigint): Polynomial {
    const difference = bound.subtract(excluded);
    if (difference.isConstant) return difference.constant === 0n ? bound.add(step) : bound;
    const isEqual = this.#builder.emitOpcode('eq', this.emitPolynomial(bound), this.emitPolynomial(excluded));
    const count = this.#builder.emitSelect(isEqual, createNumericConstant('i32', 1), 0);
    return bound.add(toVariable(count)!.multiply(step));
  }

  /** Returns `dividend` / `divisor` rounded down, or its remainder, provided that `dividend` >= 0 and `divisor` > 0. */
  emitDivision(op: 'div' | 'rem', dividend: Polynomial, divisor: Polynomial): Polynomial {
    const [leading = { coefficient: divisor.constant, factors: [] }] = divisor.terms;
    const estimate = dividend.divideTerms(leading);
    for (const quotient of [estimate, estimate.add(-1n)]) {
      const remainder = dividend.subtract(quotient.multiply(divisor));
      if (this.#isNonNegative(remainder) && this.isAtMost(remainder.add(1n), divisor))
        return op === 'div' ? quotient : remainder;
    }
    const builder = this.#builder;
    const [a, b] = [
      builder.emitOpcode('max', this.emitPolynomial(dividend), 0),
      this.emitPolynomial(divisor),
    ];
    this.assumeCondition(builder.emitOpcode('lt', 0, b));
    return toVariable(builder.emitOpcode(op, a, b))!;
  }
}

/** Returns the polynomial that is `value` alone, or undefined if that has 64 bits and is not a constant. */
function toVariable(value: Value): Polynomial | undefined {
  const constant = getIntegerConstant(value);
  if (constant !== undefined) return Polynomial.fromConstant(constant);
  return getScalarBytes(value.type) === 4 ? Polynomial.fromVariable(value) : undefined;
}
