// Evaluates expressions to abstract values.
import type { ArrayExpressionElement, BinaryExpression, Expression, ObjectExpression } from 'oxc-parser';
import type { FunctionNode } from '../../source.js';
import type { LoweringContext } from '../context.js';
import type { Arm } from '../flow/control-flow.js';
import { copyAliasTarget, snapshotAliasTarget } from '../semantics/aliases.js';
import { captureVariable } from '../semantics/captures.js';
import { requirePresentValue } from '../semantics/checks.js';
import { getElements } from '../semantics/members.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import { createObject, type ObjectPart } from '../semantics/objects.js';
import { readBinding, requireNoConflict } from '../semantics/reads.js';
import { getEntries } from '../semantics/records.js';
import { concatenateText, toTextPart } from '../semantics/text.js';
import {
  createConstant,
  isNullish,
  type AbstractValue,
  type Closure,
  type Scope,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { ALLOW_ABSENT, ALLOW_ANY, type UseContext } from '../values/use-context.js';
import { lowerNewExpression } from './allocation.js';
import { lowerCall, lowerTaggedTemplate } from './calls.js';
import { evaluateChain, evaluateMember } from './chains.js';
import { evaluateCondition, evaluateLogical } from './logic.js';
import { unwrapExpression } from './nodes.js';
import { evaluateAssignment, evaluateBinary, evaluateUnary, evaluateUpdate } from './operators.js';
import { evaluatePropertyName } from './patterns.js';
import { createUnsupportedError } from './unsupported.js';

export function evaluateExpression(
  context: LoweringContext,
  wrapped: Expression,
  scope: Scope,
  use: UseContext = {},
): AbstractValue {
  const node = unwrapExpression(wrapped);
  context.setLocation(node);
  const value = evaluateNode(context, node, scope, use);
  const { kind } = value;
  if (
    kind === 'conflict'
      ? use.mayConflict
      : kind === 'optional'
        ? use.mayBeAbsent
        : kind !== 'alias' || use.mayAlias
  )
    return value;
  context.setLocation(node);
  const text = context.callStack.getNodeText(node);
  return requirePresentValue(
    context,
    copyAliasTarget(context, requireNoConflict(context, value, 'This'), text),
    text,
  );
}

function evaluateNode(
  context: LoweringContext,
  node: Expression,
  scope: Scope,
  use: UseContext,
): AbstractValue {
  const operandUse: UseContext = { ...ALLOW_ABSENT, mayConflict: use.mayConflict };
  switch (node.type) {
    case 'Literal':
      if ('regex' in node) throw createUnsupportedError(context, node, 'RegExpLiteral');
      return createConstant(node.value);
    case 'Identifier': {
      const binding = scope.findBinding(node.name);
      if (!binding && node.name === 'arguments') throw createUnsupportedError(context, node, 'arguments');
      return binding ? readBinding(context, binding, node.name) : captureVariable(context, scope, node.name);
    }
    case 'ThisExpression': {
      const receiver = scope.findBinding('this')?.value;
      if (!receiver || isNullish(receiver)) throw createUnsupportedError(context, node);
      return receiver;
    }
    case 'TemplateLiteral': {
      const values = node.expressions.map((part) =>
        toTextPart(context, evaluateExpression(context, part, scope, ALLOW_ABSENT)),
      );
      return concatenateText(
        node.quasis.flatMap(({ value }, i) => [createConstant(value.cooked), ...values.slice(i, i + 1)]),
      );
    }
    case 'TaggedTemplateExpression':
      return lowerTaggedTemplate(context, node, scope);
    case 'ArrayExpression': {
      const values = evaluateList(context, node.elements, scope, ALLOW_ABSENT).map(preventFusion);
      context.setLocation(node);
      return context.bindings.createTuple(values);
    }
    case 'ObjectExpression':
      return evaluateObject(context, node, scope);
    case 'ArrowFunctionExpression':
    case 'FunctionExpression':
      return createClosure(context, node, scope);
    case 'MemberExpression':
      return evaluateMember(context, node, scope, use)[0];
    case 'CallExpression':
      return lowerCall(context, node, scope);
    case 'NewExpression':
      return lowerNewExpression(context, node, scope);
    case 'ChainExpression':
      return evaluateChain(context, node, scope, operandUse);
    case 'UnaryExpression':
      return evaluateUnary(context, node, scope, use);
    case 'BinaryExpression':
      return evaluateBinary(context, node as BinaryExpression, scope, use);
    case 'LogicalExpression':
      return evaluateLogical(context, node, scope, operandUse);
    case 'ConditionalExpression':
      return evaluateConditional(context, node, scope, operandUse);
    case 'AssignmentExpression':
      return evaluateAssignment(context, node, scope);
    case 'UpdateExpression':
      return evaluateUpdate(context, node, scope);
    case 'SequenceExpression':
      for (const expression of node.expressions.slice(0, -1))
        evaluateExpression(context, expression, scope, ALLOW_ANY);
      return evaluateExpression(context, node.expressions.at(-1)!, scope, operandUse);
    default:
      throw createUnsupportedError(context, node);
  }
}

function evaluateConditional(
  context: LoweringContext,
  node: Expression,
  scope: Scope,
  use: UseContext,
): AbstractValue {
  const createArmBody = (expression: Expression) => (): AbstractValue =>
    preventFusion(evaluateExpression(context, expression, scope, use));
  const arms: Arm[] = [];
  let rest = node;
  for (; rest.type === 'ConditionalExpression'; rest = unwrapExpression(rest.alternate)) {
    const { test, consequent } = rest;
    arms.push([() => evaluateCondition(context, test, scope), createArmBody(consequent)]);
  }
  return context.flow.lowerBranchChain(arms, createArmBody(rest));
}

function evaluateSpread(context: LoweringContext, node: Expression, scope: Scope): AbstractValue {
  const value = evaluateExpression(context, node, scope, { ...ALLOW_ABSENT, mayAlias: true });
  if (value.kind !== 'optional') return snapshotAliasTarget(context, value);
  throw context.createError(
    `A kernel cannot spread ${describeValue(value)}.`,
    'Give it a default with ??.',
    node,
  );
}

export function evaluateList(
  context: LoweringContext,
  nodes: readonly ArrayExpressionElement[],
  scope: Scope,
  use?: UseContext,
): AbstractValue[] {
  return nodes.flatMap((node) => {
    if (node === null)
      throw context.createError('A tuple cannot have a hole.', 'Write undefined for the missing element.');
    if (node.type === 'SpreadElement')
      return getElements(context, evaluateSpread(context, node.argument, scope));
    return [evaluateExpression(context, node, scope, use)];
  });
}

export function createClosure(
  context: LoweringContext,
  node: FunctionNode,
  scope: Scope,
  name = 'a callback',
): Closure {
  return {
    kind: 'closure',
    creationIndex: context.bindings.takeCreationIndex(),
    name: node.id?.name ?? name,
    node,
    scope,
  };
}

/** Evaluates the initializer `node`. A function or an array that it creates takes `name`. */
export function evaluateNamedExpression(
  context: LoweringContext,
  node: Expression,
  scope: Scope,
  name?: string,
  use = ALLOW_ABSENT,
): AbstractValue {
  const isFunction = node.type === 'ArrowFunctionExpression' || node.type === 'FunctionExpression';
  if (isFunction) return createClosure(context, node, scope, name);
  return context.inputs.withVariableName(name, () => evaluateExpression(context, node, scope, use));
}

function evaluateObject(context: LoweringContext, node: ObjectExpression, scope: Scope): AbstractValue {
  const parts = node.properties.map((property): ObjectPart => {
    if (property.type === 'SpreadElement') {
      const source = evaluateSpread(context, property.argument, scope);
      return { source, entries: isNullish(source) ? [] : getEntries(context, source) };
    }
    if (property.kind !== 'init') throw createUnsupportedError(context, property, 'accessor');
    const name = evaluatePropertyName(context, property, scope);
    if (name === '__proto__' && !property.computed && !property.shorthand)
      throw createUnsupportedError(context, property, 'prototype');
    return {
      entries: [[name, preventFusion(evaluateNamedExpression(context, property.value, scope, name))]],
    };
  });
  context.setLocation(node);
  return createObject(context, parts);
}
