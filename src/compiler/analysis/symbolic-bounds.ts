// Bounds each integer of a loop, over all iterations, by polynomials in the loop's invariants. The bounds hold under
// the loop's guard, to which this adds what it must speculate, such as that a stride is not negative.
import { INTEGER_LIMITS, type IntegerType } from '../../abi/scalars.js';
import { getIntegerConstant, isInteger, type Arithmetic, type Operation, type Value } from '../ir/ir.js';
import type { Bisection } from './bisection.js';
import { containsInterval, getOwnInterval } from './intervals.js';
import { isManageable, type Inequality, type LoopGuard } from './loop-guard.js';
import { getDivisionKey, getSubjectKey, type Path } from './path-constraints.js';
import { Polynomial } from './polynomial.js';
import type { Recurrences } from './recurrences.js';

/** An operation that may wrap is taken for a hash, and not for an index, if it scales a bound by more than this. */
const MAX_WRAPPING_SCALE = 256n;
const ZERO = Polynomial.fromConstant(0n);

/** A side is undefined if nothing but the type limits it. */
export interface Bounds {
  readonly low?: Polynomial | undefined;
  readonly high?: Polynomial | undefined;
}

function mapBoth(
  a: Polynomial | undefined,
  b: Polynomial | undefined,
  combine: (a: Polynomial, b: Polynomial) => Polynomial,
): Polynomial | undefined {
  const result = a && b && combine(a, b);
  return result && isManageable(result) ? result : undefined;
}

export function combineBounds(op: 'add' | 'sub', a: Bounds, b: Bounds): Bounds {
  return op === 'add'
    ? { low: mapBoth(a.low, b.low, (x, y) => x.add(y)), high: mapBoth(a.high, b.high, (x, y) => x.add(y)) }
    : {
        low: mapBoth(a.low, b.high, (x, y) => x.subtract(y)),
        high: mapBoth(a.high, b.low, (x, y) => x.subtract(y)),
      };
}

function getGreatestCommonDivisor(a: bigint, b: bigint): bigint {
  return b === 0n ? (a < 0n ? -a : a) : getGreatestCommonDivisor(b, a % b);
}

export class SymbolicBounds {
  readonly #cache = new Map<Path, Map<Value, Bounds>>();
  /** The bounds that follow from a relation between varying values, and so cannot be derived from operands. */
  readonly #known = new Map<Value, Bounds>();

  constructor(
    readonly guard: LoopGuard,
    readonly recurrences: Recurrences,
  ) {}

  /** Bounds the values of `search`. Returns the path that follows its exit test, which is on `path`, or undefined. */
  addBisection(search: Bisection, path: Path): Path | undefined {
    const [{ low }, { high }] = [search.firstLow, search.firstHigh].map((first) =>
      this.getBounds(first, path),
    );
    if (!low || !high) return undefined;
    const sumFits: Inequality = [high.multiply(2n), ZERO.add(INTEGER_LIMITS.i32.max)];
    if (!this.guard.requireInequalities([[ZERO, low], sumFits], path.unless)) return undefined;
    this.#known.set(search.middle, { low, high: high.subtract(search.gap) });
    for (const difference of search.differences) this.#known.set(difference, { low: ZERO, high });
    return [search.low, search.high].reduce(
      (bounded, end) => bounded.addConstraint(end, 'atLeast', low).addConstraint(end, 'atMost', high),
      path,
    );
  }

  /** Extends the guard so that `op` on `args` does not overflow on `path`, and returns whether it could. */
  requireNoOverflow(op: Arithmetic, args: readonly Value[], path: Path): boolean {
    return this.requireFit(this.#deriveArithmetic(op, args, path), args[0].type as IntegerType, path);
  }

  /** Extends the guard so that the bounds are within the limits of `type` on `path`, and returns whether it could. */
  requireFit({ low, high }: Bounds, type: IntegerType, path: Path): boolean {
    const [min, max] = [INTEGER_LIMITS[type].min, INTEGER_LIMITS[type].max].map((limit) => ZERO.add(limit));
    return (
      !!low &&
      !!high &&
      this.guard.requireInequalities(
        [
          [min, low],
          [high, max],
        ],
        path.unless,
      )
    );
  }

  /** Extends the guard so that `value` is not negative on `path`, if that is likely, and returns whether it holds. */
  requireNonNegative(value: Value, path: Path): boolean {
    if (getOwnInterval(value).min >= 0n) return true;
    const { low } = this.getBounds(value, path);
    return !!low && this.guard.requireInequalities([[ZERO, low]], path.unless);
  }

  /** Returns `divisor` as a polynomial if it is loop-invariant, and extends the guard so that it is positive. */
  assumePositiveDivisor(divisor: Value): Polynomial | undefined {
    const polynomial = this.guard.toPolynomial(divisor);
    return polynomial && this.guard.assumeInequality([ZERO.add(1n), polynomial]) ? polynomial : undefined;
  }

  getBounds(value: Value, path: Path): Bounds {
    if (!isInteger(value.type)) return {};
    const invariant = this.guard.toPolynomial(value);
    if (invariant) return { low: invariant, high: invariant };
    return this.#cache
      .getOrInsertComputed(path, () => new Map())
      .getOrInsertComputed(value, () => {
        const derived =
          this.#known.get(value) ??
          (value.definition
            ? this.#deriveOperation(value.definition, path)
            : this.#deriveParameter(value, path));
        return this.#alignToStride(value, this.#applyConstraints(getSubjectKey(value), derived, path));
      });
  }

  #deriveParameter(value: Value, path: Path): Bounds {
    const incoming = path.getIncomingValues(value);
    if (incoming) return this.#computeHull(incoming);
    const recurrence = this.recurrences.findRecurrence(value);
    const signs = new Set(recurrence?.steps.map((step) => this.#assumeDirection(step)));
    if (!recurrence || signs.size > 1 || signs.has(undefined))
      return { low: getOwnInterval(value).min >= 0n ? ZERO : undefined };
    const { low, high } = this.getBounds(recurrence.first, path);
    return signs.has('up') ? { low } : { high };
  }

  #assumeDirection({ op, args: [, amount] }: Operation): 'up' | 'down' | undefined {
    const { min, max } = getOwnInterval(amount);
    if (max <= 0n) return op === 'add' ? 'down' : 'up';
    const invariant = this.guard.toPolynomial(amount);
    const isNonNegative = min >= 0n || (invariant && this.guard.assumeInequality([ZERO, invariant]));
    return isNonNegative ? (op === 'add' ? 'up' : 'down') : undefined;
  }

  /** Lowers the upper bound of a counter to the last value that its stride reaches. */
  #alignToStride(value: Value, bounds: Bounds): Bounds {
    const recurrence = this.recurrences.findRecurrence(value);
    if (!bounds.high || recurrence?.steps.length !== 1 || this.#assumeDirection(recurrence.steps[0]) !== 'up')
      return bounds;
    const [first, step] = [recurrence.first, recurrence.steps[0].args[1]].map((each) =>
      this.guard.toPolynomial(each),
    );
    if (!first || !step || recurrence.steps[0].op !== 'add') return bounds;
    // A division by a variable step is slow, and gains nothing if other threads start from the values in between.
    const content = step.terms
      .map(({ coefficient }) => coefficient)
      .reduce(getGreatestCommonDivisor, step.constant);
    const stride = first.isConstant ? step : Polynomial.fromConstant(content);
    if (stride.isConstant && stride.constant <= 1n) return bounds;
    if (!this.guard.assumeInequality([ZERO.add(1n), stride])) return bounds;
    const overshoot = this.guard.emitDivision('rem', bounds.high.subtract(first), stride);
    return { low: bounds.low, high: bounds.high.subtract(overshoot) };
  }

  #computeHull(choices: readonly [Value, Path][]): Bounds {
    const { guard } = this;
    return choices
      .map(([value, path]) => this.getBounds(value, path))
      .reduce((a, b) => ({
        low: mapBoth(a.low, b.low, (x, y) => guard.emitExtremum('min', x, y)),
        high: mapBoth(a.high, b.high, (x, y) => guard.emitUpperExtremum('max', x, y)),
      }));
  }

  /** Narrows the `bounds` of the value `subject` by what `path` says about it, its quotients and its remainders. */
  #applyConstraints(subject: string, bounds: Bounds, path: Path): Bounds {
    const { guard } = this;
    let { low, high } = bounds;
    for (const { relation, limit } of path.constraints.filter((each) => each.subject === subject)) {
      if (relation === 'atLeast') low = low ? guard.emitExtremum('max', low, limit) : limit;
      else if (relation === 'atMost') high = high ? guard.emitUpperExtremum('min', high, limit) : limit;
      else if (low?.subtract(limit).isConstant && !high?.subtract(limit).isConstant)
        low = guard.emitExclusion(low, limit, 1n);
      else if (low?.key === limit.key) low = low.add(1n);
      else high &&= guard.emitExclusion(high, limit, -1n);
    }
    for (const value of path.findDivisors(subject)) {
      const divisor = low && guard.isAtMost(ZERO, low) ? this.assumePositiveDivisor(value) : undefined;
      if (!divisor) continue;
      const plain = [this.#divideBounds({ low, high }, divisor), { low: ZERO, high: divisor.add(-1n) }];
      const [quotient, remainder] = ['div', 'rem'].map((op, index) =>
        this.#applyConstraints(getDivisionKey(op, subject, value), plain[index], path),
      );
      const recombine = (side: keyof Bounds): Polynomial | undefined =>
        quotient[side] === plain[0][side] && remainder[side] === plain[1][side]
          ? undefined
          : mapBoth(quotient[side], remainder[side], (q, r) => q.multiply(divisor).add(r));
      low = mapBoth(low, recombine('low'), (x, y) => guard.emitExtremum('max', x, y)) ?? low;
      const narrowed = recombine('high');
      if (narrowed && !(high && guard.isAtMost(high, narrowed))) high = narrowed;
    }
    return { low, high };
  }

  /** `bounds` are those of a value that is not negative, and `divisor` is positive. */
  #divideBounds({ low, high }: Bounds, divisor: Polynomial): Bounds {
    const { guard } = this;
    const isLowSmall = !low || low.degree < divisor.degree || (low.isConstant && low.constant <= 0n);
    return {
      low: isLowSmall ? ZERO : guard.emitDivision('div', low, divisor),
      high: high && guard.emitDivision('div', high, divisor),
    };
  }

  #deriveOperation({ op, args, result, noWrap }: Operation, path: Path): Bounds {
    const { guard } = this;
    const type = result.type as IntegerType;
    const [a, b] = args;
    const shiftCount = op === 'shl' || op === 'shr' ? (getIntegerConstant(b) ?? -1n) : -1n;
    const power =
      shiftCount >= 0n && shiftCount < 31n ? Polynomial.fromConstant(1n << shiftCount) : undefined;
    switch (op) {
      case 'add':
      case 'sub':
      case 'mul':
        if (noWrap) return this.#deriveArithmetic(op, args, path);
        return op === 'mul' && b.constant === undefined
          ? {}
          : this.#speculateNoWrap(this.#deriveArithmetic(op, args, path), type, path);
      case 'shl':
        return power
          ? this.#speculateNoWrap(this.#scaleBounds(this.getBounds(a, path), power), type, path)
          : {};
      case 'convert':
        if (!isInteger(a.type)) return {};
        return containsInterval(INTEGER_LIMITS[type], getOwnInterval(a))
          ? this.getBounds(a, path)
          : this.#speculateNoWrap(this.getBounds(a, path), type, path);
      case 'shr':
      case 'div': {
        const divisor = op === 'shr' ? power : this.assumePositiveDivisor(b);
        const bounds = divisor ? this.getBounds(a, path) : {};
        return bounds.low && this.requireNonNegative(a, path) ? this.#divideBounds(bounds, divisor!) : {};
      }
      case 'rem': {
        const divisor = this.assumePositiveDivisor(b);
        return divisor && this.requireNonNegative(a, path) ? { low: ZERO, high: divisor.add(-1n) } : {};
      }
      case 'assumeBelow':
        return { low: ZERO, high: guard.toPolynomial(b)?.add(-1n) };
      case 'and':
        return this.#deriveMask(args, path);
      case 'min':
      case 'max':
        return this.#deriveExtremum(op, args, path);
      case 'select':
        return this.#computeHull([
          [b, path.followBranch(a, true)],
          [args[2], path.followBranch(a, false)],
        ]);
      default:
        return {};
    }
  }

  #speculateNoWrap(bounds: Bounds, type: IntegerType, path: Path): Bounds {
    const isIndexLike = [bounds.low, bounds.high].every((side) =>
      side?.terms.every(
        ({ coefficient }) => coefficient <= MAX_WRAPPING_SCALE && coefficient >= -MAX_WRAPPING_SCALE,
      ),
    );
    return isIndexLike && this.requireFit(bounds, type, path) ? bounds : {};
  }

  #deriveMask(args: Value[], path: Path): Bounds {
    const maskIndex = args.findLastIndex((arg) => this.guard.toPolynomial(arg));
    if (maskIndex < 0) return {};
    const mask = this.guard.toPolynomial(args[maskIndex])!;
    const { low, high } = this.getBounds(args[1 - maskIndex], path);
    const operandHigh = low && this.guard.isAtMost(ZERO, low) ? high : undefined;
    if (!this.guard.assumeInequality([ZERO, mask]))
      return operandHigh ? { low: ZERO, high: operandHigh } : {};
    const isSignMask = mask.isConstant && mask.constant >= INTEGER_LIMITS.i32.max;
    return { low: ZERO, high: isSignMask ? operandHigh : mask };
  }

  #deriveExtremum(op: 'min' | 'max', args: Value[], path: Path): Bounds {
    const { guard } = this;
    const [a, b] = args.map((arg) => this.getBounds(arg, path));
    // The upper limit of a clamp is rarely negative, and knowing that makes the lower bound a constant.
    const limit = args.map((arg) => guard.toPolynomial(arg)).find(Boolean);
    if (op === 'min' && limit && [a, b].some(({ low }) => low?.key === ZERO.key))
      guard.assumeInequality([ZERO, limit]);
    const low = mapBoth(a.low, b.low, (x, y) => guard.emitExtremum(op, x, y));
    const high = mapBoth(a.high, b.high, (x, y) => guard.emitUpperExtremum(op, x, y));
    return op === 'min' ? { low, high: high ?? a.high ?? b.high } : { low: low ?? a.low ?? b.low, high };
  }

  #deriveArithmetic(op: Arithmetic, args: readonly Value[], path: Path): Bounds {
    const [a, b] = args.map((arg) => this.getBounds(arg, path));
    if (op !== 'mul') return combineBounds(op, a, b);
    const [left, right] = args.map((arg) => this.guard.toPolynomial(arg));
    if (left || right) return right ? this.#scaleBounds(a, right) : this.#scaleBounds(b, left!);
    if (![a, b].every(({ low }) => low && this.guard.isAtMost(ZERO, low))) return {};
    return {
      low: mapBoth(a.low, b.low, (x, y) => x.multiply(y)),
      high: mapBoth(a.high, b.high, (x, y) => x.multiply(y)),
    };
  }

  #scaleBounds({ low, high }: Bounds, factor: Polynomial): Bounds {
    const [first, last] = [low, high].map((side) => mapBoth(side, factor, (x, y) => x.multiply(y)));
    if (this.guard.isAtMost(factor, ZERO)) return { low: last, high: first };
    // With one side unbounded the product is data, whose factor may well be negative.
    const isNonNegative =
      first && last ? this.guard.assumeInequality([ZERO, factor]) : this.guard.isAtMost(ZERO, factor);
    return isNonNegative ? { low: first, high: last } : {};
  }
}
