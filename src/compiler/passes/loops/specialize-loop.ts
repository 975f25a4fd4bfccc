// Copies a loop without the checks, signed divisions, wraps and clamps that one guard before it makes unnecessary.
import { INTEGER_LIMITS } from '../../../abi/scalars.js';
import { Builder, createCopy } from '../../ir/builder.js';
import {
  isInteger,
  isSigned,
  TRUE,
  type Instruction,
  type Loop,
  type Operation,
  type Value,
} from '../../ir/ir.js';
import { flattenInstructions, rewriteBodies } from '../../ir/walk.js';
import { requireAlignment } from '../../analysis/alignment.js';
import { matchBisection } from '../../analysis/bisection.js';
import { requireBelow, requireCondition } from '../../analysis/check-guards.js';
import { collectDependencies, findReachable } from '../../analysis/dependencies.js';
import { Recurrences } from '../../analysis/recurrences.js';
import { matchLoopForm } from '../../analysis/loop-form.js';
import { getOwnInterval } from '../../analysis/intervals.js';
import { InvariantHoister } from '../../analysis/invariants.js';
import { LoopGuard } from '../../analysis/loop-guard.js';
import { Path } from '../../analysis/path-constraints.js';
import type { Polynomial } from '../../analysis/polynomial.js';
import { SymbolicBounds } from '../../analysis/symbolic-bounds.js';
import { EXPANSIONS } from '../expand.js';
import { Simplifier } from '../simplify.js';

/** The multiples of the divisor below a wrapped dividend, and the multiples that it spans, from the cheapest. */
const WRAP_SHAPES = [
  [0n, 1n],
  [1n, 1n],
  [0n, 2n],
  [1n, 2n],
] as const;
const MAX_WRAP_OFFSET = 4n;

export interface SpecializedLoop {
  /** Computes `guard` from the loop's invariants. */
  readonly preheader: Instruction[];
  readonly guard: Value;
  /** Equivalent to the original loop if `guard` holds. In a range, that is so for any first index and step. */
  readonly loop: Loop;
}

/** Returns a copy of `original` and its guard, or undefined if a guard would remove nothing. */
export function specializeLoop(original: Loop): SpecializedLoop | undefined {
  const simplifier = new Simplifier(original.location);
  const divisorTests = assumePositiveDivisors(simplifier, original);
  const preheader = simplifier.body.splice(0);
  simplifier.appendSimplified([original]);
  const [loop] = simplifier.body;
  if (loop.kind !== 'loop') return undefined;

  const builder = new Simplifier(original.location, EXPANSIONS);
  const guard = new LoopGuard(builder, loop);
  for (const test of divisorTests) guard.assumeCondition(test);
  const hasChanged = new LoopSpecializer(guard, loop).rewriteLoop();
  const conditions = guard.emitConditions();
  if (!(hasChanged || divisorTests.length > 0) || conditions.some(({ constant }) => constant === false))
    return undefined;

  // Each test was simplified on the premise that the earlier ones hold, but all of them now run unconditionally.
  const conjunction = new Builder(original.location);
  conjunction.body = [...preheader, ...builder.body];
  for (const operation of conjunction.body) Object.assign(operation, { noWrap: false });
  const condition = conditions.reduce((a, b) => conjunction.emitOpcode('and', a, b), TRUE);
  return { preheader: conjunction.body, guard: condition, loop };
}

/** Emits and assumes a test for each invariant divisor of `loop` that may be negative, and returns the tests. */
function assumePositiveDivisors(simplifier: Simplifier, loop: Loop): Value[] {
  const hoister = new InvariantHoister(simplifier, loop);
  const tests: Value[] = [];
  for (const each of flattenInstructions(loop.body)) {
    if (each.kind !== 'op' || (each.op !== 'div' && each.op !== 'rem') || !isSigned(each.result.type))
      continue;
    // A remainder selects 1 in place of the divisor -1.
    const { definition } = each.args[1];
    const isGuarded = definition?.op === 'select' && definition.args[2].constant === 1n;
    const divisor = hoister.hoistInvariant(isGuarded ? definition.args[1] : each.args[1]);
    if (!divisor || hoister.hoistInvariant(each.result) || simplifier.facts.isNonNegative(divisor)) continue;
    const test = simplifier.emitOpcode('lt', 0, divisor);
    if (test.constant !== undefined) continue;
    tests.push(test);
    simplifier.facts.assumeCondition(test, true);
  }
  return tests;
}

class LoopSpecializer {
  readonly #guard: LoopGuard;
  readonly #loop: Loop;
  readonly #bounds: SymbolicBounds;
  /** The loops that the guard shows to be too short to need a poll. */
  readonly #shortLoops: Loop[] = [];
  /** The analysis reads the definitions of values, so they are replaced only after it. */
  readonly #replacements = new Map<Instruction, () => Instruction[]>();
  readonly #loads: [Instruction, Path][] = [];
  /** The conditions of the checks that stay in the loop. */
  readonly #keptConditions: Value[] = [];

  constructor(guard: LoopGuard, loop: Loop) {
    this.#guard = guard;
    this.#loop = loop;
    this.#bounds = new SymbolicBounds(guard, new Recurrences(loop));
  }

  /** Rewrites the loop in place, and returns whether it removed anything. */
  rewriteLoop(): boolean {
    this.#visitBody([this.#loop], new Path(this.#guard, new Map()));
    if (this.#replacements.size === 0) return false;
    for (const loop of this.#shortLoops) loop.abortSite = undefined;
    if (this.#keptConditions.length > 0) this.#markProvenLoads();
    this.#loop.body = rewriteBodies(this.#loop.body, (list) =>
      list.flatMap((instruction) => this.#replacements.get(instruction)?.() ?? instruction),
    );
    return true;
  }

  #visitBody(body: readonly Instruction[], start: Path): void {
    let path = start;
    for (const instruction of body) {
      const [first] = instruction.args;
      switch (instruction.kind) {
        case 'op':
          this.#visitOperation(instruction, path);
          break;
        case 'check':
          if (requireCondition(this.#bounds, first, path)) this.#replacements.set(instruction, () => []);
          else this.#keptConditions.push(first);
          break;
        case 'load':
          this.#loads.push([instruction, path]);
          break;
        case 'if':
          this.#visitBody(instruction.body, path.followBranch(first, true));
          path = path.followBranch(first, false);
          break;
        case 'block':
          this.#visitBody(instruction.body, path);
          break;
        case 'loop':
          this.#visitLoop(instruction, path);
          break;
        case 'jump':
          if (this.#bounds.recurrences.blockJumps.has(instruction.label)) path.addJump(instruction);
          break;
        default:
      }
    }
  }

  #visitLoop(loop: Loop, path: Path): void {
    const form = matchLoopForm(loop);
    const search = form && matchBisection(form, this.#bounds.recurrences.blockJumps);
    const searching = search && this.#bounds.addBisection(search, path);
    if (!searching) return this.#visitBody(loop.body, path);
    this.#visitBody([...form.header, form.exit], path);
    this.#visitBody(form.rest, searching);
    if (loop.abortSite && !form.instructions.some(({ kind }) => kind === 'loop')) this.#shortLoops.push(loop);
  }

  /**
   * A load whose address is in bounds under the guard may start before the remaining checks. Its index must not depend
   * on an operand of one of them, whose interval holds only after that check.
   */
  #markProvenLoads(): void {
    const checked = findReachable(this.#keptConditions, ({ type, definition }) =>
      type === 'bool' ? definition?.args : undefined,
    );
    const dependencies = collectDependencies(flattenInstructions([this.#loop]));
    for (const [load, path] of this.#loads) {
      const address = load.args[0].definition;
      if (address?.op !== 'elementAddress' || !this.#guard.hoistInvariant(address.args[0])) continue;
      const [, index, length] = address.args;
      const sources = findReachable([index], (value) => dependencies.get(value));
      const isChecked = sources.values().some((value) => value.constant === undefined && checked.has(value));
      if (!isChecked && requireBelow(this.#bounds, index, length, path))
        this.#replacements.set(load, () => [{ ...load, proven: true } as Instruction]);
    }
  }

  #visitOperation(operation: Operation, path: Path): void {
    const { op, args, result } = operation;
    if (!isInteger(args[0].type) || this.#guard.hoistInvariant(result)) return;
    if (op === 'eq' && requireAlignment(this.#bounds, operation, path))
      this.#replaceOperation(operation, () => TRUE);
    else if (op === 'min' || op === 'max') this.#visitExtremum(operation, path);
    else if ((op === 'div' || op === 'rem') && result.type === 'i32') this.#visitDivision(operation, path);
  }

  /** Removes the side of a clamp that the other operand never passes. */
  #visitExtremum(operation: Operation, path: Path): void {
    const { op, args } = operation;
    const bounds = args.map((arg) => this.#bounds.getBounds(arg, path));
    const smaller = [0, 1].find((index) => {
      const [{ high }, { low }] = [bounds[index], bounds[1 - index]];
      return high && low && this.#guard.isAtMost(high, low);
    });
    if (smaller !== undefined)
      this.#replaceOperation(operation, () => args[op === 'min' ? smaller : 1 - smaller]);
  }

  #visitDivision(operation: Operation, path: Path): void {
    const {
      op,
      args: [dividend, divisor],
    } = operation;
    const modulus = this.#bounds.assumePositiveDivisor(divisor);
    if (!modulus || (op === 'rem' && this.#replaceWrap(operation, modulus, path))) return;
    if (getOwnInterval(dividend).min >= 0n || !this.#bounds.requireNonNegative(dividend, path)) return;
    this.#replaceOperation(operation, (builder) =>
      builder.emitOpcode(op as 'div', builder.emitOpcode('and', dividend, INTEGER_LIMITS.i32.max), divisor),
    );
  }

  /** Replaces a remainder whose dividend stays within one or two multiples of `modulus` by subtractions. */
  #replaceWrap(operation: Operation, modulus: Polynomial, path: Path): boolean {
    const [dividend, divisor] = operation.args;
    const { low, high } = this.#bounds.getBounds(dividend, path);
    if (!low || !high) return false;
    for (const [skipped, spanned] of WRAP_SHAPES) {
      const inequalities = [
        [modulus.multiply(skipped), low],
        [high.add(1n), modulus.multiply(skipped + spanned)],
      ] as const;
      // An offset such as the 2 of `(x + n - 2) % n` needs a modulus of at least that size.
      const holdsIfLarge = inequalities.every(([a, b]) =>
        this.#guard.isAtMost(a, b.add(b.subtract(a).isConstant ? 0n : MAX_WRAP_OFFSET)),
      );
      if (!holdsIfLarge || !this.#guard.requireInequalities(inequalities, path.unless)) continue;
      this.#replaceOperation(operation, (builder) => {
        const rest = skipped === 0n ? dividend : builder.emitNoWrap('sub', dividend, divisor);
        if (spanned === 1n) return rest;
        // Below the divisor, the difference is negative, and so the larger as an unsigned value.
        const choices = [rest, builder.emitOpcode('sub', rest, divisor)].map((each) =>
          builder.emitConvert('u32', each),
        );
        return builder.emitOpcode(
          'assumeBelow',
          builder.emitConvert('i32', builder.emitOpcode('min', ...choices)),
          divisor,
        );
      });
      return true;
    }
    return false;
  }

  /** Makes `operation` a copy of the value that `emitValue` returns. */
  #replaceOperation(operation: Operation, emitValue: (builder: Builder) => Value): void {
    this.#replacements.set(operation, () => {
      const builder = new Builder(operation.location);
      const copy = createCopy(operation.result, emitValue(builder), operation.location);
      return [...builder.body, copy];
    });
  }
}
