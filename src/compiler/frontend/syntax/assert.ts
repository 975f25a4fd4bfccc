// Lowers `assert`, which reports both operands of a failed comparison, and `throw`.
import type { CallExpression, Expression, Node, ThrowStatement } from 'oxc-parser';
import { FALSE } from '../../ir/ir.js';
import { createIndirectAssertError } from '../builtins/primitives.js';
import type { LoweringContext } from '../context.js';
import { emitCheck, type NamedValues } from '../semantics/checks.js';
import { getComparisonUse, isComparison, lowerComparison } from '../semantics/comparison.js';
import { isTruthy } from '../semantics/numbers/coercions.js';
import {
  createConstant,
  getTypeofName,
  UNDEFINED,
  type AbstractValue,
  type Scope,
} from '../values/abstract-values.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import { getConstructorArguments } from './allocation.js';
import { evaluateExpression, evaluateList } from './expressions.js';
import { unwrapExpression } from './nodes.js';
import { createUnsupportedError } from './unsupported.js';

/** Evaluates the condition `wrapped`. On the path where it is false, calls `lowerFailure` with its numeric operands. */
function lowerAssertedCondition(
  context: LoweringContext,
  wrapped: Expression,
  scope: Scope,
  lowerFailure: (values: NamedValues) => void,
): void {
  const node = unwrapExpression(wrapped);
  if (node.type === 'LogicalExpression' && node.operator === '&&') {
    lowerAssertedCondition(context, node.left, scope, lowerFailure);
    return lowerAssertedCondition(context, node.right, scope, lowerFailure);
  }
  if (node.type === 'LogicalExpression' && node.operator === '||') {
    return lowerAssertedCondition(context, node.left, scope, (left) =>
      lowerAssertedCondition(context, node.right, scope, (right) => lowerFailure([...left, ...right])),
    );
  }
  const values: [string, AbstractValue][] = [];
  const evaluateOperand = (operand: Expression, use: UseContext): AbstractValue => {
    const value = evaluateExpression(context, operand, scope, use);
    const text = context.callStack.getNodeText(unwrapExpression(operand));
    const isNumeric = getTypeofName(value) === 'number' || getTypeofName(value) === 'bigint';
    const isLiteral = /^-?[\d.][\w.]*$/.test(text);
    if (isNumeric && !isLiteral) values.push([text, value]);
    return value;
  };
  const result =
    node.type === 'BinaryExpression' && isComparison(node.operator)
      ? lowerComparison(
          context,
          node.operator,
          evaluateOperand(node.left as Expression, getComparisonUse(node.operator)),
          evaluateOperand(node.right, getComparisonUse(node.operator)),
        )
      : evaluateOperand(node, ALLOW_ABSENT);
  context.flow.lowerBranch(
    isTruthy(context, result),
    () => {},
    () => lowerFailure(values),
  );
}

/** Lowers the call `node` of `assert`. Its message is evaluated only on the path that fails. */
export function lowerAssert(context: LoweringContext, node: CallExpression, scope: Scope): AbstractValue {
  const [condition, message] = node.arguments;
  if (!condition || condition.type === 'SpreadElement' || message?.type === 'SpreadElement')
    throw createIndirectAssertError(context);
  if (!context.options.asserts) return UNDEFINED;
  lowerAssertedCondition(context, condition, scope, (values) => {
    const text = message
      ? evaluateExpression(context, message, scope)
      : `Assertion failed: ${context.callStack.getNodeText(condition)}`;
    emitAssertionFailure(context, node, text, values);
  });
  return UNDEFINED;
}

/** Lowers the `throw` statement `node` as a failed assert, even with `asserts: false`. */
export function lowerThrow(context: LoweringContext, node: ThrowStatement, scope: Scope): never {
  const args = getConstructorArguments(node.argument, scope, (name) => /^(Range|Type)?Error$/.test(name));
  if (!args) throw createUnsupportedError(context, node);
  const [message = createConstant('An error was thrown.')] = evaluateList(
    context,
    args.slice(0, 1),
    scope,
    ALLOW_ABSENT,
  );
  return emitAssertionFailure(context, node, message);
}

function emitAssertionFailure(
  context: LoweringContext,
  node: Node,
  message: AbstractValue | string,
  values?: NamedValues,
): never {
  context.setLocation(node);
  emitCheck(context, FALSE, 'assert', message, values);
  return context.flow.endPath();
}
