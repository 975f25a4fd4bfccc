// Algebraic rewrite rules. Each returns a simpler value for an operation, or a falsy value if it does not apply.
import { getScalarBytes, type IntegerType, type ScalarType } from '../../abi/scalars.js';
import { getExactLog2, isRepresentable } from '../ir/fold.js';
import {
  FALSE,
  getIntegerConstant,
  isFloat,
  isInteger,
  isSameValue,
  isSigned,
  TRUE,
  type Opcode,
  type Value,
} from '../ir/ir.js';
import { createNumericConstant, type Builder } from '../ir/builder.js';
import { getOperationKey, type Facts } from '../analysis/facts.js';
import { containsInterval, getTypeLimits } from '../analysis/intervals.js';

/** What a rule can ask of the simplifier. Operations that it emits are simplified in turn. */
export interface RewriteContext extends Builder {
  readonly facts: Facts;
  /** Whether a loop encloses the current position, and `value` is the same in all iterations of the innermost one. */
  isLoopInvariant(value: Value): boolean;
}

export interface RewriteCandidate {
  readonly op: Opcode;
  readonly type: ScalarType;
  readonly args: Value[];
  readonly noWrap: boolean;
}

export type RewriteRule = (context: RewriteContext, candidate: RewriteCandidate) => Value | false | undefined;

const decideByIntervals: RewriteRule = (context, { op, args: [a, b] }) => {
  const answer = context.facts.decidePredicate(op, a, b);
  return answer !== undefined && (answer ? TRUE : FALSE);
};

/** If `product` is `factor` times another value, returns that value. */
function getOtherFactor({ definition }: Value, factor: Value): Value | undefined {
  const index = definition?.op === 'mul' ? definition.args.findIndex((arg) => isSameValue(arg, factor)) : -1;
  return index < 0 ? undefined : definition!.args[1 - index];
}

/** Rewrites `a - a % b` as `a / b * b` and the reverse, in which later passes see the quotient or the remainder. */
function simplifyDivisionRest(context: RewriteContext, a: Value, subtrahend: Value): Value | undefined {
  const inner = subtrahend.definition;
  const division = (inner?.op === 'mul' ? inner.args : [subtrahend]).find(
    ({ definition }) => definition?.op === (inner?.op === 'mul' ? 'div' : 'rem') && definition.args[0] === a,
  );
  const divisor = division?.definition!.args[1];
  if (!divisor || !context.facts.isNonNegative(a) || !context.facts.isNonNegative(divisor)) return undefined;
  if (division === subtrahend)
    return context.emitNoWrap('mul', context.emitOpcode('div', a, divisor), divisor);
  return getOtherFactor(subtrahend, divisor) === division ? context.emitOpcode('rem', a, divisor) : undefined;
}

const simplifyDivision: RewriteRule = (context, { op, type, args: [a, b] }) => {
  const quotient = a.definition?.noWrap && context.facts.isNonNegative(b) && getOtherFactor(a, b);
  if (quotient) return op === 'div' ? quotient : createNumericConstant(type, 0);
  if (!context.facts.isNonNegative(a) || !context.facts.isNonNegative(b))
    return b.constant === 1n && op === 'div' && a;
  const power = getExactLog2(getIntegerConstant(b));
  if (power !== undefined)
    return op === 'div'
      ? context.emitShift('shr', a, power)
      : context.emitOpcode('and', a, getIntegerConstant(b)! - 1n);
  if (context.facts.decidePredicate('lt', a, b)) return op === 'rem' ? a : createNumericConstant(type, 0);
  if (type === 'i32') return undefined;
  // Unsigned division takes fewer instructions than signed division, and 32-bit division far fewer than 64-bit.
  const isNarrow = [a, b].every((arg) =>
    containsInterval(getTypeLimits('u32'), context.facts.getInterval(arg)),
  );
  const cheapest = isNarrow ? 'u32' : 'u64';
  return (
    type !== cheapest &&
    context.emitConvert(
      type,
      context.emitOpcode(op as 'div', context.emitConvert(cheapest, a), context.emitConvert(cheapest, b)),
    )
  );
};

/** Compares a widened `u32` with a non-negative `i32` in 32 bits, so that `i >>> 0 < n` proves an index. */
const simplifyOrdering: RewriteRule = (context, candidate) => {
  const decided = decideByIntervals(context, candidate);
  const { op, args } = candidate;
  if (decided || args[0].type !== 'i64') return decided;
  const isWidenedWord = (arg: Value): boolean =>
    arg.definition?.op === 'convert' &&
    ['i32', 'u32'].includes(arg.definition.args[0].type) &&
    context.facts.isNonNegative(arg);
  if (!args.every(isWidenedWord)) return undefined;
  const [a, b] = args.map((arg) => context.emitConvert('i32', arg));
  return op === 'lt'
    ? context.emitOpcode('ult', a, b)
    : context.emitOpcode('not', context.emitOpcode('ult', b, a));
};

/** The index `i >>> 0 < n ? i : 0` is in bounds unless `n` is 0, which is one test for all such indices. */
const simplifyIndexTest: RewriteRule = (context, candidate) => {
  const [index, length] = candidate.args;
  const [condition, chosen, fallback] = index.definition?.op === 'select' ? index.definition.args : [];
  const test = condition?.definition;
  const isGuarded = test?.op === 'ult' && test.args[0] === chosen && test.args[1] === length;
  return isGuarded && fallback.constant === 0n
    ? context.emitOpcode('ult', 0, length)
    : decideByIntervals(context, candidate);
};

const simplifyMinMax: RewriteRule = (context, { op, args: [a, b] }) => {
  const isOrdered = (x: Value, y: Value): boolean =>
    context.facts.decidePredicate('le', x, y) ??
    context.facts.findValue(getOperationKey('le', [x, y])) === TRUE;
  const [low, high] = isOrdered(a, b) ? [a, b] : isOrdered(b, a) ? [b, a] : [];
  return op === 'min' ? low : high;
};

const INTEGER_RULES: Partial<Record<Opcode, RewriteRule>> = {
  add(context, { type, args: [a, b], noWrap }) {
    if (b.constant === 0n) return a;
    const inner = a.definition;
    const [first, second] = [
      inner?.op === 'add' ? getIntegerConstant(inner.args[1]) : undefined,
      getIntegerConstant(b),
    ];
    if (first === undefined || second === undefined) return undefined;
    const isNoWrap = noWrap && inner!.noWrap === true && isRepresentable(type as IntegerType, first + second);
    return context.emitOperation(
      'add',
      type,
      [inner!.args[0], context.emitOpcode('add', inner!.args[1], b)],
      isNoWrap,
    );
  },
  sub(context, { type, args: [a, b], noWrap }) {
    if (b.constant === 0n) return a;
    if (a === b) return createNumericConstant(type, 0);
    const summands = a.definition?.op === 'add' ? a.definition.args : [];
    if (summands.includes(b)) return summands[1 - summands.indexOf(b)];
    const rest = simplifyDivisionRest(context, a, b);
    if (rest) return rest;
    const amount = getIntegerConstant(b);
    const canNegate = amount !== undefined && isSigned(type) && isRepresentable(type as IntegerType, -amount);
    return canNegate && context.emitOperation('add', type, [a, createNumericConstant(type, -amount)], noWrap);
  },
  mul: (_, { args: [a, b] }) => (b.constant === 0n ? b : b.constant === 1n && a),
  div: simplifyDivision,
  rem: simplifyDivision,
  min: simplifyMinMax,
  max: simplifyMinMax,
  abs: (context, { args: [a] }) => context.facts.isNonNegative(a) && a,
  and(context, { args: [a, b] }) {
    const mask = getIntegerConstant(b);
    if (mask === undefined) return undefined;
    if (mask === 0n) return b;
    const keepsAll =
      getExactLog2(mask + 1n) !== undefined &&
      containsInterval({ min: 0n, max: mask }, context.facts.getInterval(a));
    return (mask === -1n || keepsAll) && a;
  },
  or: (_, { args: [a, b] }) => b.constant === 0n && a,
  xor: (_, { args: [a, b] }) => b.constant === 0n && a,
  shl: (_, { args: [a, b] }) => b.constant === 0n && a,
  shr: (_, { args: [a, b] }) => b.constant === 0n && a,
  elementAddress: (_, { args: [base, index] }) => index.constant === 0n && base,
  eq: decideByIntervals,
  ne: decideByIntervals,
  lt: simplifyOrdering,
  le: simplifyOrdering,
  ult: simplifyIndexTest,
  addNoOverflow: decideByIntervals,
  subNoOverflow: decideByIntervals,
  mulNoOverflow: decideByIntervals,
  convert(context, { type, args: [a] }) {
    const inner = a.definition;
    const source = inner?.args[0];
    if (!inner || !isInteger(source!.type)) return undefined;
    const isNoWider = isInteger(type) && getScalarBytes(type) <= getScalarBytes(a.type);
    if (inner.op === 'convert') {
      const isLossless = containsInterval(
        getTypeLimits(a.type as IntegerType),
        context.facts.getInterval(source!),
      );
      return (isNoWider || isLossless) && context.emitConvert(type, source!);
    }
    // The low half of a sum or a product needs only the low halves of its operands.
    const isLowHalf =
      isNoWider && getScalarBytes(type) < getScalarBytes(a.type) && ['add', 'sub', 'mul'].includes(inner.op);
    return (
      isLowHalf &&
      context.emitOpcode(inner.op as 'add', ...inner.args.map((arg) => context.emitConvert(type, arg)))
    );
  },
};

const OPPOSITES: Partial<Record<Opcode, Opcode>> = { eq: 'ne', ne: 'eq', lt: 'le', le: 'lt' };

const BOOLEAN_RULES: Partial<Record<Opcode, RewriteRule>> = {
  not(context, { args: [{ definition: inner }] }) {
    if (inner?.op === 'not') return inner.args[0];
    const opposite = inner && OPPOSITES[inner.op];
    if (!opposite) return undefined;
    if (opposite === 'eq' || opposite === 'ne') return context.emitOpcode(opposite, ...inner.args);
    return (
      isInteger(inner.args[0].type) && context.emitOpcode(opposite as 'lt', inner.args[1], inner.args[0])
    );
  },
  and: (_, { args: [a, b] }) => (b.constant === false ? b : (b.constant === true || a === b) && a),
  or: (_, { args: [a, b] }) => (b.constant === true ? b : (b.constant === false || a === b) && a),
  xor: (context, { args: [a, b] }) =>
    b.constant !== undefined && (b.constant ? context.emitOpcode('not', a) : a),
  select(context, { type, args: [condition, a, b] }) {
    if (condition.constant !== undefined) return condition.constant ? a : b;
    if (isSameValue(a, b)) return a;
    if (type !== 'bool')
      return condition.definition?.op === 'not' && context.emitSelect(condition.definition.args[0], b, a);
    if (a.constant === true) return context.emitOpcode('or', condition, b);
    const otherwise = context.emitOpcode('not', condition);
    if (b.constant === true) return context.emitOpcode('or', otherwise, a);
    return context.emitOpcode(
      'or',
      context.emitOpcode('and', condition, a),
      context.emitOpcode('and', otherwise, b),
    );
  },
};

const FLOAT_RULES: Partial<Record<Opcode, RewriteRule>> = {
  div(context, { type, args: [a, b] }) {
    const exponent = Math.log2(Math.abs(Number(b.constant)));
    const isPowerOfTwo =
      2 ** Math.round(exponent) === Math.abs(Number(b.constant)) && Math.abs(exponent) < 126;
    return isPowerOfTwo && context.emitOpcode('mul', a, createNumericConstant(type, 1 / Number(b.constant)));
  },
  convert(context, { type, args: [a] }) {
    const source = a.definition?.op === 'convert' ? a.definition.args[0] : undefined;
    return a.type === 'f64' && type === 'f32' && source?.type === 'f32' && source;
  },
};

const COMMUTATIVE = new Set<Opcode>([
  'add',
  'mul',
  'and',
  'or',
  'xor',
  'min',
  'max',
  'eq',
  'ne',
  'addNoOverflow',
  'mulNoOverflow',
]);

export function applyRewriteRules(context: RewriteContext, candidate: RewriteCandidate): Value | undefined {
  const { op, args } = candidate;
  if (COMMUTATIVE.has(op) && args[0].constant !== undefined) args.reverse();
  const { type } = args[0];
  const rules = type === 'bool' ? BOOLEAN_RULES : isFloat(type) ? FLOAT_RULES : INTEGER_RULES;
  return rules[op]?.(context, candidate) || undefined;
}
