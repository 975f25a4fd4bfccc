// Replaces the alignment test of a vector access in a loop by tests of the loop's invariants.
import { getIntegerConstant, type Operation, type Value } from '../ir/ir.js';
import type { Path } from './path-constraints.js';
import type { SymbolicBounds } from './symbolic-bounds.js';

const MAX_ALIGNMENT = 16n;

/** States that a loop-invariant value is a multiple of a power of two. */
type Multiple = readonly [invariant: Value, modulus: bigint];

/** Returns what must hold for `value` to be a multiple of `modulus` in every iteration, or undefined if nothing does. */
function findMultiples(bounds: SymbolicBounds, value: Value, modulus: bigint): Multiple[] | undefined {
  const constant = getIntegerConstant(value);
  if (modulus === 1n || constant !== undefined) return (constant ?? 0n) % modulus === 0n ? [] : undefined;
  const findForAll = (...operands: Multiple[]): Multiple[] | undefined => {
    const parts = operands.map((operand) => findMultiples(bounds, ...operand));
    return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
  };
  /** Returns the modulus that is left for the other factor of a product with `factor`. */
  const reduceModulus = (factor: bigint): bigint => {
    const power = factor & -factor;
    return power === 0n || power >= modulus ? 1n : modulus / power;
  };
  const invariant = bounds.guard.hoistInvariant(value);
  if (invariant) return [[invariant, modulus]];
  const recurrence = bounds.recurrences.findRecurrence(value);
  if (recurrence)
    return findForAll(
      [recurrence.first, modulus],
      ...recurrence.steps.map(({ args }): Multiple => [args[1], modulus]),
    );
  if (!value.definition) return undefined;
  const { op, args } = value.definition;
  const [a, b] = args;
  const amount = b && getIntegerConstant(b);
  if (op === 'add' || op === 'sub') return findForAll([a, modulus], [b, modulus]);
  if (op === 'elementAddress')
    return findForAll([a, modulus], [b, reduceModulus(getIntegerConstant(args[3])!)]);
  if (amount !== undefined && (op === 'mul' || (op === 'shl' && amount >= 0n && amount < 32n)))
    return findForAll([a, reduceModulus(op === 'mul' ? amount : 1n << amount)]);
  return op === 'mul' ? (findForAll([b, modulus]) ?? findForAll([a, modulus])) : undefined;
}

/**
 * If `test` compares the low bits of an element's address with zero, extends the guard of `bounds` so that it holds on `path` in every
 * iteration. Returns whether it did.
 */
export function requireAlignment(bounds: SymbolicBounds, test: Operation, path: Path): boolean {
  const masked = test.args[1].constant === 0n ? test.args[0].definition : undefined;
  const modulus = masked?.op === 'and' ? (getIntegerConstant(masked.args[1]) ?? 0n) + 1n : 1n;
  if (modulus <= 1n || MAX_ALIGNMENT % modulus !== 0n) return false;
  const [low] = masked!.args;
  const address = low.definition?.op === 'convert' ? low.definition.args[0] : low;
  const isAddress = address.definition?.op === 'elementAddress';
  const multiples = isAddress ? findMultiples(bounds, address, modulus) : undefined;
  const { guard } = bounds;
  const { builder } = guard;
  for (const [invariant, power] of multiples ?? []) {
    const bits = builder.emitOpcode('and', builder.emitConvert('u32', invariant), power - 1n);
    guard.assumeCondition(builder.emitOpcode('eq', bits, 0), path.unless);
  }
  return multiples !== undefined;
}
