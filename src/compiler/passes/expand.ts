// Expands overflow tests, range tests, element addresses and divisions into the cheapest operations that their
// intervals allow.
import { getScalarBytes, type IntegerType } from '../../abi/scalars.js';
import { createNumericConstant } from '../ir/builder.js';
import { getIntegerConstant, isSigned, type Opcode, type Value } from '../ir/ir.js';
import { expandDivision } from './expand-division.js';
import { getTypeLimits } from '../analysis/intervals.js';
import type { RewriteContext, RewriteRule } from './rewrite-rules.js';

/** The largest part of an index that is folded into the immediate offset of an access. */
const MAX_OFFSET = 2n ** 19n;
const MAX_SPLIT_DEPTH = 6;

function emitRangeTest(context: RewriteContext, value: Value, lowerBound: bigint, upperBound: bigint): Value {
  const { min, max } = context.facts.getInterval(value);
  if (min >= lowerBound) return context.emitOpcode('le', value, upperBound);
  if (max <= upperBound) return context.emitOpcode('le', lowerBound, value);
  return context.emitOpcode(
    'and',
    context.emitOpcode('le', lowerBound, value),
    context.emitOpcode('le', value, upperBound),
  );
}

/** Splits `index` into a variable part and a constant, so that neighbouring accesses share one base address. */
function splitIndex(context: RewriteContext, index: Value, depth: number): [Value, bigint] {
  const { op, args } = index.definition ?? { args: [] };
  if (index.constant !== undefined) return [createNumericConstant('i32', 0), getIntegerConstant(index)!];
  if (depth > MAX_SPLIT_DEPTH || (op !== 'add' && op !== 'sub' && op !== 'mul')) return [index, 0n];
  const [[a, first], [b, second]] = args.map((arg) => splitIndex(context, arg, depth + 1));
  const offset = {
    add: first + second,
    sub: first - second,
    mul: args[1].constant === undefined ? 0n : first * second,
  }[op];
  // Constants that cancel, as in `(column + 1) - 1`, still leave the base of the neighbouring accesses.
  const isSplit = op === 'mul' ? offset !== 0n : first !== 0n || second !== 0n;
  if (!isSplit || offset < -MAX_OFFSET || offset > MAX_OFFSET) return [index, 0n];
  return [context.emitOpcode(op, a, op === 'mul' ? args[1] : b), offset];
}

/** Emits `base + index * size`. A constant factor of `index`, such as the length of a vector, becomes part of `size`. */
function emitScaledAdd(context: RewriteContext, base: Value, index: Value, size: Value): Value {
  const { op, args, noWrap } = index.definition ?? { args: [] };
  const factor = op === 'mul' && noWrap ? getIntegerConstant(args[1]) : undefined;
  if (factor === undefined || factor <= 0n || factor > MAX_OFFSET)
    return context.emitOpcode('scaledAdd', base, index, size);
  return context.emitOpcode(
    'scaledAdd',
    base,
    args[0],
    createNumericConstant('i32', Number(factor * getIntegerConstant(size)!)),
  );
}

export const EXPANSIONS: Partial<Record<Opcode, RewriteRule>> = {
  assumeBelow: (_, { args: [value] }) => value,
  // `0 <= x && x < n` is one unsigned comparison.
  and(context, { args }) {
    const [lower, upper] = args.map(({ definition }) => definition);
    if (lower?.op !== 'le' || upper?.op !== 'lt' || lower.args[0].constant !== 0n) return undefined;
    const isRangeTest = lower.args[1] === upper.args[0] && context.facts.isNonNegative(upper.args[1]);
    return isRangeTest ? context.emitOpcode('ult', ...upper.args) : undefined;
  },
  div: expandDivision,
  rem: expandDivision,
  addNoOverflow(context, { args: [a, b] }) {
    const { min, max } = getTypeLimits(a.type as IntegerType);
    const amount = getIntegerConstant(b);
    if (amount !== undefined)
      return amount > 0n
        ? context.emitOpcode('le', a, max - amount)
        : context.emitOpcode('le', min - amount, a);
    const sum = context.emitOpcode('add', a, b);
    if (context.facts.isNonNegative(b)) return context.emitOpcode('le', a, sum);
    if (context.facts.isNonNegative(a)) return context.emitOpcode('le', b, sum);
    return context.emitOpcode(
      'le',
      0,
      context.emitOpcode('and', context.emitOpcode('xor', a, sum), context.emitOpcode('xor', b, sum)),
    );
  },
  subNoOverflow(context, { args: [a, b] }) {
    if (!isSigned(a.type)) return context.emitOpcode('le', b, a);
    const amount = getIntegerConstant(b);
    if (amount !== undefined && amount > 0n)
      return context.emitOpcode('le', getTypeLimits(a.type as IntegerType).min + amount, a);
    const difference = context.emitOpcode('sub', a, b);
    if (context.facts.isNonNegative(b)) return context.emitOpcode('le', difference, a);
    return context.emitOpcode(
      'le',
      0,
      context.emitOpcode('and', context.emitOpcode('xor', a, b), context.emitOpcode('xor', a, difference)),
    );
  },
  mulNoOverflow(context, { args: [a, b] }) {
    const { min, max } = getTypeLimits(a.type as IntegerType);
    const factor = getIntegerConstant(b);
    if (factor !== undefined && factor > 0n) return emitRangeTest(context, a, min / factor, max / factor);
    const signBits = isSigned(a.type)
      ? context.emitShift('shr', context.emitOpcode('mul', a, b), getScalarBytes(a.type) * 8 - 1)
      : 0;
    return context.emitOpcode('eq', context.emitOpcode('mulHigh', a, b), signBits);
  },
  elementAddress(context, { args: [base, index, , size] }) {
    const [variable, offset] = splitIndex(context, index, 0);
    // The full index is in [0, 2^31). With a negative offset the variable part may exceed that range, so it is
    // unsigned.
    const widened =
      offset < 0n && !context.facts.isNonNegative(variable) ? context.emitConvert('u32', variable) : variable;
    const start = variable.constant === 0n ? base : emitScaledAdd(context, base, widened, size);
    return context.emitOpcode(
      'add',
      start,
      BigInt.asUintN(getScalarBytes(base.type) * 8, offset * getIntegerConstant(size)!),
    );
  },
};
