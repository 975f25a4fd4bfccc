// Replaces integer division by a constant or a loop-invariant divisor with multiplication.
import { getOperationKey } from '../analysis/facts.js';
import { getIntegerConstant, type Value } from '../ir/ir.js';
import type { RewriteCandidate, RewriteContext, RewriteRule } from './rewrite-rules.js';

const WORD_MODULUS = 2n ** 32n;

/**
 * Multiplies by the reciprocal rounded up, if the rounding error cannot change the quotient for any possible
 * `dividend`.
 */
function divideByConstant(context: RewriteContext, dividend: Value, divisor: bigint): Value | undefined {
  const { max } = context.facts.getInterval(dividend);
  for (let shift = 0n; shift < 32n; shift++) {
    const scale = WORD_MODULUS << shift;
    const multiplier = (scale + divisor - 1n) / divisor;
    if (multiplier < WORD_MODULUS && (multiplier * divisor - scale) * max < scale) {
      return context.emitShift('shr', context.emitOpcode('mulHigh', dividend, multiplier), shift);
    }
  }
  return undefined;
}

/**
 * Returns the result of `candidate`, given an `estimate` of its quotient that is exact or too small by one, and the
 * `rest` of the dividend that the estimate leaves.
 */
function correctEstimate(
  context: RewriteContext,
  { op, args: [, divisor] }: RewriteCandidate,
  estimate: Value,
  rest: Value,
): Value {
  // If `rest` is below the divisor, the difference wraps to a larger value.
  if (op === 'rem') return context.emitOpcode('min', rest, context.emitOpcode('sub', rest, divisor));
  const isOneTooSmall = context.emitOpcode('le', divisor, rest);
  return context.emitSelect(isOneTooSmall, context.emitOpcode('add', estimate, 1), estimate);
}

/** Returns `dividend` - 1, if that cannot wrap and its division by `divisor` has already been expanded. */
function findPreviousDividend(context: RewriteContext, [dividend, divisor]: Value[]): Value | undefined {
  const sum = dividend.definition?.op === 'convert' ? dividend.definition.args[0] : undefined;
  if (sum?.type !== 'i32' || sum.definition?.op !== 'add' || context.facts.getInterval(sum).min < 1n)
    return undefined;
  const [base, offset] = sum.definition.args;
  const amount = getIntegerConstant(offset);
  if (amount === undefined || amount < 1n) return undefined;
  const previous = context.emitConvert('u32', context.emitOpcode('add', base, amount - 1n));
  const isExpanded = ['div', 'rem'].some((op) =>
    context.facts.findValue(getOperationKey(op, [previous, divisor])),
  );
  return isExpanded ? previous : undefined;
}

function emitRemainder(context: RewriteContext, [dividend, divisor]: Value[], quotient: Value): Value {
  return context.emitOpcode('sub', dividend, context.emitOpcode('mul', quotient, divisor));
}

const expandUnsignedDivision: RewriteRule = (context, candidate) => {
  const [dividend, divisor] = candidate.args;
  const constantDivisor = getIntegerConstant(divisor);
  if (constantDivisor === 0n) return undefined;
  const quotient = constantDivisor && divideByConstant(context, dividend, constantDivisor);
  if (quotient) return candidate.op === 'div' ? quotient : emitRemainder(context, candidate.args, quotient);
  // `hoist-loop-invariants` moves the reciprocal of a variable out of the loop.
  const hasReciprocal =
    constantDivisor || (context.isLoopInvariant(divisor) && !context.isLoopInvariant(dividend));
  if (!hasReciprocal) return undefined;
  const previous = findPreviousDividend(context, candidate.args);
  // Consecutive dividends, as in the lanes of a vector, need only one multiplication.
  if (previous) {
    const rest = context.emitOpcode('add', context.emitOpcode('rem', previous, divisor), 1);
    return correctEstimate(context, candidate, context.emitOpcode('div', previous, divisor), rest);
  }
  // The reciprocal is rounded down, so the estimate is exact or too small by one.
  const reciprocal = context.emitOpcode('div', WORD_MODULUS - 1n, divisor);
  const estimate = context.emitOpcode('mulHigh', dividend, reciprocal);
  return correctEstimate(context, candidate, estimate, emitRemainder(context, candidate.args, estimate));
};

const expandSignedDivision: RewriteRule = (context, { op, args: [dividend, divisor] }) => {
  if (!context.facts.isNonNegative(divisor)) return undefined;
  const operands = [context.emitOpcode('abs', dividend), divisor].map((each) =>
    context.emitConvert('u32', each),
  );
  const magnitude = context.emitConvert('i32', context.emitOpcode(op as 'div', ...operands));
  if (context.facts.isNonNegative(dividend)) return magnitude;
  const isNegative = context.emitOpcode('lt', dividend, 0);
  return context.emitSelect(isNegative, context.emitOpcode('sub', 0, magnitude), magnitude);
};

export const expandDivision: RewriteRule = (context, candidate) =>
  candidate.type === 'u32'
    ? expandUnsignedDivision(context, candidate)
    : candidate.type === 'i32' && expandSignedDivision(context, candidate);
