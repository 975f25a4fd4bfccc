// Polynomials with integer coefficients, whose variables are IR values. Their arithmetic is exact and never wraps.
import type { Interval, Value } from '../ir/ir.js';

export interface Term {
  readonly coefficient: bigint;
  /** In ascending order of `id`. The constant term has none. */
  readonly factors: readonly Value[];
}

export class Polynomial {
  /** The terms with at least one factor, in a canonical order. */
  readonly terms: readonly Term[];
  readonly constant: bigint;

  constructor(terms: readonly Term[]) {
    const sums = new Map<string, Term>();
    for (const { coefficient, factors } of terms) {
      const key = getMonomialKey(factors);
      sums.set(key, { coefficient: coefficient + (sums.get(key)?.coefficient ?? 0n), factors });
    }
    this.constant = sums.get('')?.coefficient ?? 0n;
    sums.delete('');
    this.terms = [...sums.values()].filter(({ coefficient }) => coefficient !== 0n).sort(compareTerms);
  }

  static fromConstant(coefficient: bigint): Polynomial {
    return new Polynomial([{ coefficient, factors: [] }]);
  }

  static fromVariable(variable: Value): Polynomial {
    return new Polynomial([{ coefficient: 1n, factors: [variable] }]);
  }

  get isConstant(): boolean {
    return this.terms.length === 0;
  }

  get degree(): number {
    return this.terms[0]?.factors.length ?? 0;
  }

  /** Equal for two polynomials exactly if they are equal. */
  get key(): string {
    return this.#allTerms
      .map(({ coefficient, factors }) => `${coefficient}*${getMonomialKey(factors)}`)
      .join();
  }

  get #allTerms(): Term[] {
    return [...this.terms, { coefficient: this.constant, factors: [] }];
  }

  add(other: Polynomial | bigint): Polynomial {
    return new Polynomial([...this.#allTerms, ...toPolynomial(other).#allTerms]);
  }

  subtract(other: Polynomial | bigint): Polynomial {
    return this.add(toPolynomial(other).multiply(-1n));
  }

  multiply(other: Polynomial | bigint): Polynomial {
    const otherTerms = toPolynomial(other).#allTerms;
    return new Polynomial(
      this.#allTerms.flatMap((left) =>
        otherTerms.map((right) => ({
          coefficient: left.coefficient * right.coefficient,
          factors: [...left.factors, ...right.factors].sort((a, b) => a.id - b.id),
        })),
      ),
    );
  }

  /** Returns the sum of the terms that `divisor` divides exactly, each divided by it. */
  divideTerms(divisor: Term): Polynomial {
    return new Polynomial(
      this.#allTerms.flatMap((term) => {
        const factors = [...term.factors];
        const isDivisible =
          term.coefficient % divisor.coefficient === 0n &&
          divisor.factors.every(
            (factor) => factors.includes(factor) && factors.splice(factors.indexOf(factor), 1),
          );
        return isDivisible ? { coefficient: term.coefficient / divisor.coefficient, factors } : [];
      }),
    );
  }

  /** Returns a lower bound of the polynomial, given the interval of each variable from `getInterval`. */
  computeMinimum(getInterval: (variable: Value) => Interval): bigint {
    // Measuring each variable from its minimum lets terms cancel: with n >= 1, n * n - n becomes t * t + t.
    const shifted = this.terms.reduce(
      (sum, { coefficient, factors }) =>
        sum.add(
          factors.reduce(
            (product, factor) =>
              product.multiply(Polynomial.fromVariable(factor).add(getInterval(factor).min)),
            Polynomial.fromConstant(coefficient),
          ),
        ),
      Polynomial.fromConstant(this.constant),
    );
    return shifted.terms.reduce((sum, { coefficient, factors }) => {
      const widths = factors.map(getInterval).map(({ min, max }) => max - min);
      return coefficient > 0n ? sum : sum + widths.reduce((product, width) => product * width, coefficient);
    }, shifted.constant);
  }
}

function toPolynomial(operand: Polynomial | bigint): Polynomial {
  return typeof operand === 'bigint' ? Polynomial.fromConstant(operand) : operand;
}

function getMonomialKey(factors: readonly Value[]): string {
  return factors.map(({ id }) => id).join('*');
}

/** Orders terms by descending degree, then by their variables. */
function compareTerms({ factors: left }: Term, { factors: right }: Term): number {
  if (left.length !== right.length) return right.length - left.length;
  const index = left.findIndex((factor, i) => factor !== right[i]);
  return left[index].id - right[index].id;
}
