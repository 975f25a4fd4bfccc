// Lowers constructors, field initializers, `super` and private names.
import type { MemberExpression, Node, PrivateIdentifier } from 'oxc-parser';
import type { LoweringContext } from '../context.js';
import { assignBinding } from '../semantics/assignment.js';
import { declareField, readInheritedMember } from '../semantics/instances.js';
import { getFieldName, setMember } from '../semantics/members.js';
import { readBinding } from '../semantics/reads.js';
import {
  createConstant,
  isUndefined,
  UNDEFINED,
  type AbstractValue,
  type Binding,
  type RecordValue,
  type Scope,
} from '../values/abstract-values.js';
import { DeviceClass } from '../values/classes.js';
import { isPrivateKey } from '../values/key-order.js';
import { inlineClosure } from './calls.js';
import { evaluateKey } from './chains.js';
import { evaluateNamedExpression } from './expressions.js';
import { bindParameters } from './patterns.js';
import { lowerStatements } from './statements.js';
import { createUnsupportedError } from './unsupported.js';

/** Lowers `new deviceClass(...args)`. */
export function constructInstance(
  context: LoweringContext,
  deviceClass: DeviceClass,
  args: AbstractValue[],
): RecordValue {
  const [base] = deviceClass.lineage;
  if (base.node.superClass) {
    throw context.createError(
      `${base.name} extends a class that is not a device class.`,
      "Extend a class of your own that has no decorators. If it is in another module, start that module with 'use gpu'.",
    );
  }
  const instance = context.bindings.createRecord([], false, deviceClass);
  instance.isUnderConstruction = true;
  inlineConstructor(context, deviceClass, instance, args);
  instance.isUnderConstruction = false;
  // A field without a value was added only on paths that have failed.
  for (const [key, { value }] of instance.fields)
    if (!value) (instance.fields as Map<string, Binding>).delete(key);
  return instance;
}

function inlineConstructor(
  context: LoweringContext,
  deviceClass: DeviceClass,
  instance: RecordValue,
  args: AbstractValue[],
): void {
  const { parent, constructorClosure: closure } = deviceClass;
  let hasInitializedFields = false;
  const result = inlineClosure(context, closure, args, instance, () => {
    const scope = closure.scope.createChild();
    const receiver = context.bindings.createBinding('this', parent ? undefined : instance, true);
    scope.bindings.set('this', receiver);
    const initializeFields = (): void => {
      lowerFieldInitializers(context, deviceClass, instance);
      hasInitializedFields = true;
    };
    // With define semantics, the initializers run before the parameter properties are assigned.
    const { definesFields } = deviceClass.source;
    const finishInitialization = (): void => {
      for (const [name] of deviceClass.parameterProperties)
        assignField(context, instance, name, readBinding(context, scope.findBinding(name)!, name));
      if (!definesFields) initializeFields();
    };
    const callSuper = (superArguments: AbstractValue[]): AbstractValue => {
      if (receiver.value) throw createSuperCallError(context, deviceClass);
      inlineConstructor(context, parent!, instance, superArguments);
      context.flow.writeBinding(receiver, instance);
      if (definesFields) initializeFields();
      finishInitialization();
      return instance;
    };
    scope.bindings.set(
      'super',
      context.bindings.createBinding(
        'super',
        { kind: 'builtin', use: { mayBeAbsent: true }, call: callSuper },
        true,
      ),
    );
    if (!parent && definesFields) initializeFields();
    const parameters = closure.node.params.map((each) =>
      each.type === 'TSParameterProperty' ? each.parameter : each,
    );
    bindParameters(context, parameters, args, scope);
    if (!parent) finishInitialization();
    else if (!deviceClass.declaresConstructor) callSuper(args);
    const { body } = closure.node.body as Node & { type: 'BlockStatement' };
    lowerStatements(context, body, scope.createChild());
    if (receiver.value !== instance) throw createSuperCallError(context, deviceClass);
  });
  if (!hasInitializedFields) throw createSuperCallError(context, deviceClass);
  if (isUndefined(result) || result === instance) return;
  throw context.createError(
    `The constructor of ${deviceClass.name} returns a value.`,
    'Return it from a static method instead.',
  );
}

function createSuperCallError(context: LoweringContext, { name }: DeviceClass): Error {
  return context.createError(
    `The constructor of ${name} must call super exactly once on every path.`,
    'Call super in its first statement.',
  );
}

function assignField(
  context: LoweringContext,
  instance: RecordValue,
  key: string,
  value: AbstractValue,
): void {
  setMember(context, instance, createConstant(key), value, { array: 'this', index: key });
}

/** Adds the fields that `deviceClass` itself declares to `instance`. */
function lowerFieldInitializers(
  context: LoweringContext,
  deviceClass: DeviceClass,
  instance: RecordValue,
): void {
  const { definesFields } = deviceClass.source;
  const scope = deviceClass.constructorClosure.scope.createChild();
  // The binding counts as created with the instance, so an arrow in a field survives the joins of the constructor.
  scope.bindings.set('this', context.bindings.createBinding('this', instance, true, instance.creationIndex));
  const accessor = deviceClass.node.body.body.find(
    (member) => member.type === 'AccessorProperty' && !member.static,
  );
  if (accessor) throw createUnsupportedError(context, accessor);
  const defineField = (key: string, value: AbstractValue): void => {
    if (instance.isCopied) {
      throw context.createError(
        `An instance of ${deviceClass.name} is chosen at run time before it has all its fields.`,
        'Choose among instances after their constructors have returned.',
      );
    }
    const binding = declareField(context, instance, key);
    // As with `let x: f32;`, the annotation does not apply to the initial `undefined`.
    if (isUndefined(value)) context.flow.writeBinding(binding, value);
    else assignBinding(context, binding, value);
  };
  if (definesFields) for (const [name] of deviceClass.parameterProperties) defineField(name, UNDEFINED);
  for (const field of deviceClass.fields) {
    if (field.declare || field.type !== 'PropertyDefinition') continue;
    const key = deviceClass.getFieldKey(field);
    if (key === undefined) throw createUnsupportedError(context, field, 'computedField');
    const name = field.key.type === 'Identifier' ? field.key.name : undefined;
    const value = field.value ? evaluateNamedExpression(context, field.value, scope, name) : UNDEFINED;
    context.setLocation(field);
    if (definesFields || isPrivateKey(key)) defineField(key, value);
    else if (field.value) assignField(context, instance, key, value);
  }
}

/** Returns the key of the private name `node`, which belongs to the class around `scope`. */
export function evaluatePrivateKey(
  context: LoweringContext,
  node: PrivateIdentifier,
  scope: Scope,
): AbstractValue {
  const owner = DeviceClass.fromValue(scope.source.hostClass);
  if (!owner?.declaresPrivateName(node.name)) throw createUnsupportedError(context, node);
  const key = owner.getPrivateKey(node.name);
  context.captures.privateKeyOwners.set(key, owner);
  return createConstant(key);
}

/** Returns the value of `super.name`, and `this`. */
export function evaluateSuperMember(
  context: LoweringContext,
  node: MemberExpression,
  scope: Scope,
): [AbstractValue, AbstractValue] {
  let functionScope: Scope | undefined = scope;
  while (functionScope && !functionScope.bindings.has('this')) functionScope = functionScope.parent;
  // A function with its own `this` that is nested in a class member is a method of an object literal.
  const homeObject = functionScope?.parent?.parent ? undefined : scope.source.homeObject;
  if (!homeObject || !functionScope) throw createUnsupportedError(context, node.object);
  const receiver = readBinding(context, functionScope.bindings.get('this')!, 'this');
  const key = getFieldName(context, evaluateKey(context, node, scope));
  context.setLocation(node);
  return [readInheritedMember(context, Object.getPrototypeOf(homeObject) as object, key, receiver), receiver];
}
