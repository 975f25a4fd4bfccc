// Lowers declarations, parameters, destructuring and assignment targets.
import type { Expression, Node, ParamPattern, PropertyKey } from 'oxc-parser';
import { getAnnotation, getTypeNode } from '../annotations.js';
import type { LoweringContext } from '../context.js';
import { snapshotAliasTarget } from '../semantics/aliases.js';
import { applyAnnotation, assignBinding } from '../semantics/assignment.js';
import { applyFallback, forEachAliasTarget } from '../semantics/cases.js';
import { requirePresentValue } from '../semantics/checks.js';
import { getElements, getFieldName, getMember, readField, setMember } from '../semantics/members.js';
import { describeLibraryAccess } from '../semantics/memory.js';
import { toScalar } from '../semantics/numbers/scalars.js';
import { createObject } from '../semantics/objects.js';
import { readBinding, requireNoConflict } from '../semantics/reads.js';
import { getConstantLength, getEntries } from '../semantics/records.js';
import {
  createConstant,
  getTypeofName,
  isNullish,
  isUndefined,
  UNDEFINED,
  type AbstractValue,
  type Binding,
  type Scope,
} from '../values/abstract-values.js';
import { getDeclaredIdentifiers } from '../values/free-variables.js';
import { ALLOW_ABSENT } from '../values/use-context.js';
import { describeAccess, evaluateKey } from './chains.js';
import { evaluateExpression } from './expressions.js';
import { omitThisParameter, unwrapExpression } from './nodes.js';

/** Creates the bindings of `pattern` in `scope`. They are uninitialized until `bindPattern` writes them. */
export function declarePattern(
  context: LoweringContext,
  pattern: Node,
  scope: Scope,
  kind: 'let' | 'const' | 'parameter',
): void {
  for (const { name, start } of getDeclaredIdentifiers(pattern)) {
    const binding = context.bindings.createBinding(String(start), undefined, kind === 'const');
    if (kind !== 'parameter') binding.numberConversion = kind === 'let' ? 'always' : 'f32';
    scope.bindings.set(name, binding);
  }
}

export function bindParameters(
  context: LoweringContext,
  parameters: ParamPattern[],
  args: AbstractValue[],
  scope: Scope,
): void {
  for (const parameter of parameters)
    if (omitThisParameter([parameter]).length) declarePattern(context, parameter, scope, 'parameter');
  omitThisParameter(parameters).forEach((parameter, index) => {
    if (parameter.type !== 'RestElement')
      return bindPattern(context, parameter, args[index] ?? UNDEFINED, scope, true);
    bindPattern(context, parameter.argument, context.bindings.createTuple(args.slice(index)), scope, true);
  });
}

/**
 * Destructures `value` into `pattern`. This initializes its bindings if `isDeclaration`, and otherwise assigns its
 * targets.
 */
export function bindPattern(
  context: LoweringContext,
  pattern: Node,
  value: AbstractValue,
  scope: Scope,
  isDeclaration: boolean,
): void {
  // As in JavaScript, an assignment target is evaluated first, then the element, then its default.
  const bindPart = (part: Node, getPart: () => AbstractValue): void => {
    const target = part.type === 'AssignmentPattern' ? part.left : part;
    const isReference = !isDeclaration && target.type !== 'ArrayPattern' && target.type !== 'ObjectPattern';
    const reference = isReference ? evaluateReference(context, target, scope) : undefined;
    const value =
      part.type === 'AssignmentPattern'
        ? applyFallback(
            context,
            getPart(),
            () => evaluateExpression(context, part.right, scope, ALLOW_ABSENT),
            isUndefined,
          )
        : getPart();
    if (reference) reference.writeValue(value);
    else bindPattern(context, target, value, scope, isDeclaration);
  };
  if (pattern.type === 'AssignmentPattern') return bindPart(pattern, () => value);
  const annotation = isDeclaration ? getAnnotation(scope.file, getTypeNode(pattern)) : undefined;
  const getAnnotatedValue = (): AbstractValue => {
    const [first] = annotation ? getDeclaredIdentifiers(pattern) : [];
    const numberConversion = first && scope.findBinding(first.name)!.numberConversion;
    return applyAnnotation(
      context,
      requirePresentValue(context, value, 'The value'),
      annotation,
      numberConversion,
    );
  };
  if (pattern.type === 'Identifier' && isDeclaration) {
    const binding = scope.findBinding(pattern.name)!;
    // `let x: f32;` and an optional parameter start as `undefined`, so the annotation applies only to later values.
    if (!isUndefined(value)) binding.annotation = annotation;
    assignBinding(context, binding, value);
    binding.annotation = annotation;
    binding.startsFromConstant =
      binding.numberConversion === 'always' &&
      binding.value!.kind === 'constant' &&
      (getTypeofName(value) === 'number' || (isNullish(value) && !annotation));
  } else if (pattern.type === 'ArrayPattern') {
    const list = getAnnotatedValue();
    const getElement = (index: number): AbstractValue => {
      if (list.kind === 'array')
        return getMember(context, list, createConstant(index), describeLibraryAccess(list));
      const element = forEachAliasTarget(context, list, (tuple) =>
        index < getConstantLength(context, tuple) ? readField(context, tuple, String(index)) : UNDEFINED,
      );
      return requireNoConflict(context, element, 'This');
    };
    pattern.elements.forEach((element, index) => {
      if (element?.type === 'RestElement') {
        bindPart(element.argument, () =>
          context.bindings.createTuple(getElements(context, snapshotAliasTarget(context, list)).slice(index)),
        );
      } else if (element) bindPart(element, () => getElement(index));
    });
  } else if (pattern.type === 'ObjectPattern') {
    const object = getAnnotatedValue();
    const boundKeys = new Set<string>();
    for (const property of pattern.properties) {
      if (property.type === 'RestElement') {
        bindPart(property.argument, () => {
          const source = snapshotAliasTarget(context, object);
          return createObject(context, [
            { source, entries: getEntries(context, source).filter(([name]) => !boundKeys.has(name)) },
          ]);
        });
        continue;
      }
      const name = evaluatePropertyName(context, property, scope);
      boundKeys.add(name);
      bindPart(property.value, () =>
        getMember(context, object, createConstant(name), describeLibraryAccess(object)),
      );
    }
  } else evaluateReference(context, pattern, scope).writeValue(value);
}

export function evaluatePropertyName(
  context: LoweringContext,
  property: { key: PropertyKey; computed: boolean },
  scope: Scope,
): string {
  const { key, computed } = property;
  if (key.type === 'Identifier' && !computed) return key.name;
  return getFieldName(context, evaluateExpression(context, key as Expression, scope));
}

/** An assignment's target, with its object and key already evaluated. */
export interface Reference {
  readValue(): AbstractValue;
  writeValue(value: AbstractValue): void;
}

export function evaluateReference(context: LoweringContext, target: Node, scope: Scope): Reference {
  const node = unwrapExpression(target as Expression);
  if (node.type === 'Identifier') {
    const binding = getAssignableBinding(context, node, scope);
    return {
      readValue: () => readBinding(context, binding, node.name),
      writeValue: (value) => assignBinding(context, binding, value),
    };
  }
  if (node.type !== 'MemberExpression') {
    throw context.createError(
      'A kernel cannot assign to this.',
      'Assign to a variable, a field or an element.',
      node,
    );
  }
  const object = evaluateExpression(context, node.object, scope, { mayAlias: true });
  const key = evaluateKey(context, node, scope);
  const access = describeAccess(context, node, object);
  return {
    readValue() {
      context.setLocation(node);
      return getMember(context, object, key, access);
    },
    writeValue(value) {
      context.setLocation(node);
      if (object.kind === 'array' && value.kind !== 'constant' && value.kind !== 'optional')
        toScalar(context, value);
      setMember(context, object, key, value, access);
    },
  };
}

function getAssignableBinding(
  context: LoweringContext,
  node: Node & { name: string },
  scope: Scope,
): Binding {
  const binding = scope.findBinding(node.name);
  if (binding && !binding.isConstant) return binding;
  if (binding) throw context.createError(`${node.name} is a const.`, 'Declare it with let.', node);
  throw context.createError(
    `A kernel cannot assign to ${node.name}, which is declared outside it.`,
    'Declare it inside the kernel, or write to an array argument.',
    node,
  );
}
