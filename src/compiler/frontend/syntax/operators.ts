// Evaluates the unary, binary and assignment operators.
import type {
  AssignmentExpression,
  BinaryExpression,
  Expression,
  LogicalOperator,
  Node,
  UnaryExpression,
  UpdateExpression,
} from 'oxc-parser';
import type { LoweringContext } from '../context.js';
import { forEachCase } from '../semantics/cases.js';
import { requirePresentValue } from '../semantics/checks.js';
import { isComparison, lowerComparison } from '../semantics/comparison.js';
import { lowerInstanceof } from '../semantics/instances.js';
import {
  isArithmetic,
  lowerArithmetic,
  lowerUnaryArithmetic,
  type ArithmeticOperator,
  type Spelling,
} from '../semantics/numbers/arithmetic.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  UNDEFINED,
  type AbstractValue,
  type Scope,
} from '../values/abstract-values.js';
import { ALLOW_ABSENT, ALLOW_ANY, type UseContext } from '../values/use-context.js';
import { evaluateExpression } from './expressions.js';
import { evaluateCondition, lowerShortCircuit } from './logic.js';
import { collectLeftChain, unwrapExpression } from './nodes.js';
import { bindPattern, evaluateReference } from './patterns.js';
import { createUnsupportedError } from './unsupported.js';
import { getOperandUses, isBigintMask } from './wrapping.js';

function createSpellingGetter(
  context: LoweringContext,
  expression: Node,
  left?: Node,
  right?: Node,
): () => Spelling {
  const getText = (node: Node | undefined): string =>
    node ? context.callStack.getNodeText(unwrapExpression(node as Expression)) : '';
  return () => ({ expression: getText(expression), left: getText(left), right: getText(right) });
}

export function evaluateUnary(
  context: LoweringContext,
  node: UnaryExpression,
  scope: Scope,
  use: UseContext,
): AbstractValue {
  const { operator, argument } = node;
  if (operator === 'delete') throw createUnsupportedError(context, node, 'delete');
  if (operator === '!') {
    const negation = context.emitOpcode('not', evaluateCondition(context, argument, scope));
    return negation.constant === undefined ? createScalar(negation) : createConstant(negation.constant);
  }
  const wrapping = { numbers: use.numbers === true || operator === '~', bigints: use.bigints };
  const value = evaluateExpression(
    context,
    argument,
    scope,
    operator === 'void' ? ALLOW_ANY : operator === 'typeof' ? ALLOW_ABSENT : wrapping,
  );
  if (operator === 'void') return UNDEFINED;
  if (operator === 'typeof')
    return forEachCase(context, value, (each) => createConstant(getTypeofName(each)));
  context.setLocation(node);
  return lowerUnaryArithmetic(
    context,
    operator,
    value,
    wrapping,
    createSpellingGetter(context, node, undefined, argument),
  );
}

export function evaluateBinary(
  context: LoweringContext,
  last: BinaryExpression,
  scope: Scope,
  lastUse: UseContext,
): AbstractValue {
  let leftUse = lastUse;
  const chain = collectLeftChain(last).map((node) => {
    const { operator } = node;
    if (!isArithmetic(operator) && !isComparison(operator) && operator !== 'instanceof')
      throw createUnsupportedError(context, node, operator);
    const use = leftUse;
    const uses = getOperandUses(operator, isBigintMask(context, node, scope) ? { bigints: true } : use);
    leftUse = uses[0];
    return { node, use, rightUse: uses[1] };
  });
  return chain.reduceRight(
    (left, { node, use, rightUse }) => {
      const { operator } = node;
      const right = evaluateExpression(context, node.right, scope, rightUse);
      context.setLocation(node);
      if (operator === 'instanceof') return lowerInstanceof(context, left, right);
      if (!isArithmetic(operator)) return lowerComparison(context, operator, left, right);
      const getSpelling = createSpellingGetter(context, node, node.left, node.right);
      return lowerArithmetic(context, { operator, left, right, wrapping: use, getSpelling });
    },
    evaluateExpression(context, chain.at(-1)!.node.left, scope, leftUse),
  );
}

export function evaluateAssignment(
  context: LoweringContext,
  node: AssignmentExpression,
  scope: Scope,
): AbstractValue {
  if (node.left.type === 'ArrayPattern' || node.left.type === 'ObjectPattern') {
    const value = evaluateExpression(context, node.right, scope);
    bindPattern(context, node.left, value, scope, false);
    return value;
  }
  const target = evaluateReference(context, node.left, scope);
  const operator = node.operator.slice(0, -1);
  const storeResult = (value: AbstractValue): AbstractValue => {
    context.setLocation(node);
    target.writeValue(value);
    return preventFusion(value);
  };
  if (operator === '') return storeResult(evaluateExpression(context, node.right, scope, ALLOW_ABSENT));
  const left = target.readValue();
  if (!isArithmetic(operator)) {
    return lowerShortCircuit(context, operator as LogicalOperator, left, () =>
      storeResult(evaluateExpression(context, node.right, scope, ALLOW_ABSENT)),
    );
  }
  const right = evaluateExpression(context, node.right, scope, getOperandUses(operator, {})[1]);
  context.setLocation(node);
  const present = requirePresentValue(context, left, context.callStack.getNodeText(node.left));
  return storeResult(
    lowerCompoundOperation(
      context,
      operator,
      present,
      right,
      createSpellingGetter(context, node, node.left, node.right),
    ),
  );
}

function lowerCompoundOperation(
  context: LoweringContext,
  operator: ArithmeticOperator,
  left: AbstractValue,
  right: AbstractValue,
  getSpelling: () => Spelling,
): AbstractValue {
  return lowerArithmetic(context, { operator, left, right, wrapping: {}, getSpelling });
}

export function evaluateUpdate(
  context: LoweringContext,
  node: UpdateExpression,
  scope: Scope,
): AbstractValue {
  const target = evaluateReference(context, node.argument, scope);
  const before = requirePresentValue(
    context,
    target.readValue(),
    context.callStack.getNodeText(node.argument),
  );
  const one = createConstant(getTypeofName(before) === 'bigint' ? 1n : 1);
  context.setLocation(node);
  const after = lowerCompoundOperation(
    context,
    node.operator === '++' ? '+' : '-',
    before,
    one,
    createSpellingGetter(context, node, node.argument),
  );
  target.writeValue(after);
  return node.prefix ? after : before;
}
