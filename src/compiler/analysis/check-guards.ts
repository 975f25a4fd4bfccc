// Turns the condition of a check in a loop into inequalities of the loop's guard.
import type { IntegerType } from '../../abi/scalars.js';
import { isSigned, type Arithmetic, type Value } from '../ir/ir.js';
import { containsInterval, getOwnInterval } from './intervals.js';
import type { Path } from './path-constraints.js';
import { Polynomial } from './polynomial.js';
import { combineBounds, type Bounds, type SymbolicBounds } from './symbolic-bounds.js';

/** Extends the guard of `bounds` so that `condition` holds on `path` in every iteration, and returns whether it could. */
export function requireCondition(bounds: SymbolicBounds, condition: Value, path: Path): boolean {
  const { guard } = bounds;
  const invariant = guard.hoistInvariant(condition);
  if (invariant?.constant === false) return false;
  if (invariant) guard.assumeCondition(invariant, path.unless);
  if (invariant || !condition.definition) return invariant !== undefined;
  const { op, args } = condition.definition;
  if (op === 'and') return args.every((arg) => requireCondition(bounds, arg, path));
  if (op === 'ult') return requireBelow(bounds, args[0], args[1], path);
  if (op === 'lt' || op === 'le') {
    const [{ high }, { low }] = args.map((arg) => bounds.getBounds(arg, path));
    return (
      !!high && !!low && guard.requireInequalities([[high.add(op === 'lt' ? 1n : 0n), low]], path.unless)
    );
  }
  if (!op.endsWith('NoOverflow')) return false;
  const arithmetic = op.slice(0, 3) as Arithmetic;
  const worstCase = arithmetic === 'mul' ? {} : boundCountSum(bounds, arithmetic, args, path);
  return (
    bounds.requireFit(worstCase, args[0].type as IntegerType, path) ||
    bounds.requireNoOverflow(arithmetic, args, path)
  );
}

/** As `requireCondition`, for 0 <= `index` < `length`. */
export function requireBelow(bounds: SymbolicBounds, index: Value, length: Value, path: Path): boolean {
  const limit = bounds.guard.toPolynomial(length);
  const { low, high } = limit ? bounds.getBounds(index, path) : {};
  if (!limit || !low || !high) return false;
  return bounds.guard.requireInequalities(
    [
      [Polynomial.fromConstant(0n), low],
      [high.add(1n), limit],
    ],
    path.unless,
  );
}

function isUnitStep(value: Value): boolean {
  return containsInterval({ min: -1n, max: 1n }, getOwnInterval(value));
}

/**
 * Bounds `op` on `args`, which are counts, steps from -1 to 1, or sums of those. The bounds are the worst case, which is
 * too large for an index: a loop that appends a few of many elements to an array needs only a short array.
 */
function boundCountSum(
  bounds: SymbolicBounds,
  op: 'add' | 'sub',
  args: readonly Value[],
  path: Path,
): Bounds {
  const [a, b] = args.map((arg): Bounds => {
    const { min, max } = getOwnInterval(arg);
    if (isUnitStep(arg)) return { low: Polynomial.fromConstant(min), high: Polynomial.fromConstant(max) };
    const { definition } = arg;
    const isStep = definition?.noWrap && definition.op !== 'mul' && isUnitStep(definition.args[1]);
    return isStep
      ? boundCountSum(bounds, definition.op as 'add' | 'sub', definition.args, path)
      : boundCount(bounds, arg, path);
  });
  return combineBounds(op, a, b);
}

/** Bounds `count` by the number of earlier iterations, if it is a loop parameter that each changes by at most 1. */
function boundCount(bounds: SymbolicBounds, count: Value, path: Path): Bounds {
  const recurrence = bounds.recurrences.findRecurrence(count);
  if (!recurrence?.steps.every(({ args }) => isUnitStep(args[1]))) return {};
  const changes = recurrence.steps.flatMap(({ op, args }) =>
    Object.values(getOwnInterval(args[1])).map((amount) => (op === 'add' ? amount : -amount)),
  );
  // The worst case of an unsigned count that decreases is negative, so its guard would usually fail.
  if (changes.includes(-1n) && !isSigned(count.type)) return {};
  for (const { parameter, first } of bounds.recurrences.findFasterCursors(count)) {
    const start = getOwnInterval(first).min >= 0n ? 0n : bounds.getBounds(first, path).low;
    const { high } = bounds.getBounds(parameter, path);
    if (start === undefined || !high) continue;
    const [low, rise] = [-1n, 1n].map((sign) =>
      high.subtract(start).multiply(changes.includes(sign) ? sign : 0n),
    );
    return combineBounds('add', bounds.getBounds(recurrence.first, path), { low, high: rise });
  }
  return {};
}
