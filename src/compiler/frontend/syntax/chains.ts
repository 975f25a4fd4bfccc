// Lowers member expressions and optional chains.
import type { ChainExpression, Expression, MemberExpression } from 'oxc-parser';
import type { LoweringContext } from '../context.js';
import { findAlias } from '../semantics/aliases.js';
import { applyFallback } from '../semantics/cases.js';
import { requirePresentValue } from '../semantics/checks.js';
import { getMember } from '../semantics/members.js';
import { describeLibraryAccess, type AccessLabels } from '../semantics/memory.js';
import { createConstant, type AbstractValue, type Scope } from '../values/abstract-values.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import { evaluatePrivateKey, evaluateSuperMember } from './classes.js';
import { evaluateExpression } from './expressions.js';
import { unwrapExpression } from './nodes.js';
import { withJumpTarget } from './statements.js';

export function evaluateKey(context: LoweringContext, node: MemberExpression, scope: Scope): AbstractValue {
  if (node.property.type === 'PrivateIdentifier') return evaluatePrivateKey(context, node.property, scope);
  return node.computed
    ? evaluateExpression(context, node.property, scope)
    : createConstant((node.property as { name: string }).name);
}

export function describeAccess(
  context: LoweringContext,
  node: MemberExpression,
  object: AbstractValue,
): AccessLabels {
  if (context.callStack.isInLibrary) return describeLibraryAccess(object);
  const index = node.property.type === 'Literal' ? 'index' : context.callStack.getNodeText(node.property);
  return { array: context.callStack.getNodeText(node.object), index };
}

/** Returns the value of the member expression `node`, and the object that has the member. */
export function evaluateMember(
  context: LoweringContext,
  node: MemberExpression,
  scope: Scope,
  use: UseContext = {},
): [AbstractValue, AbstractValue] {
  if (node.object.type === 'Super') return evaluateSuperMember(context, node, scope);
  const owner = evaluateExpression(context, node.object, scope, { ...ALLOW_ABSENT, mayAlias: true });
  const object = lowerChainLink(context, owner, node.optional, node.object);
  const key = evaluateKey(context, node, scope);
  context.setLocation(node);
  const access = describeAccess(context, node, object);
  const receiver = object.kind === 'array' && !node.computed ? { ...object, name: access.array } : object;
  const alias = use.mayAlias ? findAlias(context, object, key, access) : undefined;
  return [alias ?? getMember(context, receiver, key, access), object];
}

/** Returns the function that the callee expression `wrapped` refers to, and its `this`. */
export function evaluateCallee(
  context: LoweringContext,
  wrapped: Expression,
  scope: Scope,
): [AbstractValue, AbstractValue?] {
  const node = unwrapExpression(wrapped);
  if (node.type === 'Super') return [scope.findBinding('super')!.value!];
  return node.type === 'MemberExpression'
    ? evaluateMember(context, node, scope)
    : [evaluateExpression(context, node, scope, ALLOW_ABSENT)];
}

export function evaluateChain(
  context: LoweringContext,
  node: ChainExpression,
  scope: Scope,
  use: UseContext,
): AbstractValue {
  return context.flow.lowerBlock((exit) =>
    withJumpTarget(context, { kind: 'optional chain', labels: [], exit }, () =>
      evaluateExpression(context, node.expression, scope, use),
    ),
  );
}

/**
 * Checks `value`, the left operand of `.`, `[` or `(`. Where it is absent, the chain ends if `isOptional`, and
 * otherwise the thread fails.
 */
export function lowerChainLink(
  context: LoweringContext,
  value: AbstractValue,
  isOptional: boolean,
  node: Expression,
): AbstractValue {
  if (!isOptional)
    return value.kind === 'optional'
      ? requirePresentValue(context, value, context.callStack.getNodeText(unwrapExpression(node)))
      : value;
  return applyFallback(context, value, () =>
    context.flow.emitJump(context.callStack.frame.targets.at(-1)!.exit),
  );
}
