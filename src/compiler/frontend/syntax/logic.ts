// Lowers conditions and the short-circuit operators.
import type { Expression, LogicalExpression, LogicalOperator } from 'oxc-parser';
import type { Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import { applyFallback } from '../semantics/cases.js';
import { isTruthy } from '../semantics/numbers/coercions.js';
import { requireNoConflict } from '../semantics/reads.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  type AbstractValue,
  type Scope,
} from '../values/abstract-values.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import { evaluateExpression } from './expressions.js';
import { collectLeftChain, unwrapExpression } from './nodes.js';

/** Evaluates the truthiness of `wrapped`. The operands of `&&` and `||` may therefore have different types. */
export function evaluateCondition(context: LoweringContext, wrapped: Expression, scope: Scope): Value {
  const node = unwrapExpression(wrapped);
  if (node.type !== 'LogicalExpression' || node.operator === '??')
    return isTruthy(context, evaluateExpression(context, node, scope, ALLOW_ABSENT));
  const evaluateTruthiness = (side: Expression): AbstractValue =>
    createScalar(evaluateCondition(context, side, scope));
  const chain = collectLeftChain(node, ({ operator }) => operator !== '??');
  const result = chain.reduceRight(
    (left, { operator, right }) =>
      lowerShortCircuit(context, operator, left, () => evaluateTruthiness(right)),
    evaluateTruthiness(chain.at(-1)!.left),
  );
  return isTruthy(context, result);
}

export function lowerShortCircuit(
  context: LoweringContext,
  operator: LogicalOperator,
  left: AbstractValue,
  lowerRight: () => AbstractValue,
): AbstractValue {
  if (operator === '??') return applyFallback(context, left, lowerRight);
  const truth = isTruthy(context, left);
  const getLeftResult = (): AbstractValue => {
    if (left.kind !== 'optional')
      return getTypeofName(left) === 'boolean' ? createConstant(operator === '||') : left;
    return operator === '||' ? left.present : truth === left.isPresent ? left.absent : left;
  };
  return operator === '&&'
    ? context.flow.lowerBranch(truth, lowerRight, getLeftResult)
    : context.flow.lowerBranch(truth, getLeftResult, lowerRight);
}

export function evaluateLogical(
  context: LoweringContext,
  node: LogicalExpression,
  scope: Scope,
  use: UseContext,
): AbstractValue {
  const chain = collectLeftChain(node);
  return chain.reduceRight(
    (left, link) =>
      lowerShortCircuit(context, link.operator, requireNoConflict(context, left, 'This'), () =>
        evaluateExpression(context, link.right, scope, use),
      ),
    evaluateExpression(context, chain.at(-1)!.left, scope, ALLOW_ABSENT),
  );
}
