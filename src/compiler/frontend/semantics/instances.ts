// The members that an instance gets from its class: methods, accessors and private members.
import type { LoweringContext } from '../context.js';
import type { Arm } from '../flow/control-flow.js';
import {
  createConstant,
  type AbstractValue,
  type Alias,
  type Binding,
  type Builtin,
  type Closure,
  type RecordValue,
} from '../values/abstract-values.js';
import { DeviceClass } from '../values/classes.js';
import { describeValue } from '../values/describe.js';
import { getDisplayName, isPrivateKey } from '../values/key-order.js';
import { ALLOW_ABSENT } from '../values/use-context.js';
import { findPropertyDescriptor, readHostPrivateField, readHostProperty } from './captures.js';
import { forEachAliasTarget, forEachCase } from './cases.js';
import { requireNoConflict } from './reads.js';

function inheritsFrom(object: AbstractValue, prototype: object): boolean {
  if (object.kind === 'constant')
    return Object.prototype.isPrototypeOf.call(prototype, object.value as object);
  const own = object.kind === 'record' ? object.instanceType?.prototype : undefined;
  return own !== undefined && (own === prototype || Object.prototype.isPrototypeOf.call(prototype, own));
}

function callAccessor(
  context: LoweringContext,
  accessor: AbstractValue,
  receiver: AbstractValue,
  key: string,
  args: AbstractValue[] = [],
): AbstractValue {
  const spelling = `The accessor ${getDisplayName(key)}`;
  const result = context.path.withStep('accessor', () =>
    context.callValue(accessor, args, receiver, spelling),
  );
  return args.length > 0 ? result : requireNoConflict(context, result, spelling);
}

/** Reads the property `key` of the host object `prototype`. A getter is inlined with `receiver` as its `this`. */
export function readInheritedMember(
  context: LoweringContext,
  prototype: object,
  key: string,
  receiver: AbstractValue,
): AbstractValue {
  const getter = findPropertyDescriptor(prototype, key)?.get;
  return getter
    ? callAccessor(context, createConstant(getter), receiver, key)
    : readHostProperty(context, prototype, key);
}

/** Returns the private method or accessor `key` of `object`. */
function findPrivateMethod(
  context: LoweringContext,
  object: AbstractValue,
  key: string,
  kind: 'method' | 'get' | 'set',
): Closure | undefined {
  const owner = context.captures.privateKeyOwners.get(key)!;
  const { prototype, source } = owner;
  const method = owner.findPrivateMethod(key, kind);
  const isStatic = method?.scope.source.homeObject === source.hostClass;
  const hasMethod = isStatic
    ? object.kind === 'constant' && object.value === source.hostClass
    : inheritsFrom(object, prototype);
  return hasMethod ? method : undefined;
}

/** Reads the private member `key` of `object`, unless it is a field of a record. */
export function readPrivateMember(
  context: LoweringContext,
  object: AbstractValue,
  key: string,
): AbstractValue {
  const getter = findPrivateMethod(context, object, key, 'get');
  if (getter) return callAccessor(context, getter, object, key);
  const owner = context.captures.privateKeyOwners.get(key)!;
  const value =
    findPrivateMethod(context, object, key, 'method') ??
    (object.kind === 'constant'
      ? readHostPrivateField(context, owner, object.value as object, key)
      : undefined);
  if (value) return value;
  throw context.createError(
    `A kernel cannot read ${getDisplayName(key)} of ${describeValue(object)}.`,
    `Use an instance of ${owner.name} that the kernel creates or captures. An argument has no private fields.`,
  );
}

/** Assigns `value` to `instance[key]` if that is an accessor, and returns whether it is. */
export function writeAccessor(
  context: LoweringContext,
  instance: RecordValue,
  key: string,
  value: AbstractValue,
): boolean {
  if (!instance.instanceType || instance.fields.has(key)) return false;
  const descriptor = findPropertyDescriptor(instance.instanceType.prototype, key);
  const setter = isPrivateKey(key)
    ? findPrivateMethod(context, instance, key, 'set')
    : descriptor?.set && createConstant(descriptor.set);
  if (setter) callAccessor(context, setter, instance, key, [value]);
  else if (isPrivateKey(key) || descriptor?.get) {
    throw context.createError(
      `${instance.instanceType.name} has no field or setter ${getDisplayName(key)}.`,
      'Declare a setter, or assign the field that the getter reads.',
    );
  }
  return setter !== undefined;
}

/**
 * Returns the binding of the field `key` of `instance`, which is under construction. A new binding counts as created
 * with the instance, so that a branch that assigns it on only some paths leaves a conflict.
 */
export function declareField(context: LoweringContext, instance: RecordValue, key: string): Binding {
  const fields = instance.fields as Map<string, Binding>;
  const binding = fields.getOrInsertComputed(key, () =>
    context.bindings.createField(key, undefined, instance.instanceType, instance.creationIndex),
  );
  const bindings = [...fields.values()];
  if (binding.value || !bindings.slice(bindings.indexOf(binding)).some(({ value }) => value)) return binding;
  throw context.createError(
    `The constructor adds the field ${getDisplayName(key)} in a different order on different paths.`,
    'Assign the fields in the same order on every path.',
  );
}

/**
 * Returns a function that calls the method `key` on the target of `alias`, if the targets are instances of several
 * classes. Each method is lowered only for the instances of one class, since the others lack its fields.
 */
export function findMethodDispatcher(
  context: LoweringContext,
  alias: Alias,
  key: string,
): Builtin | undefined {
  const groups = Map.groupBy(alias.targets, ([, { instanceType }]) => instanceType);
  const hasMethod = ({ instanceType, fields }: RecordValue): boolean =>
    !fields.has(key) &&
    typeof findPropertyDescriptor(instanceType?.prototype ?? null, key)?.value === 'function';
  if (groups.size === 1 || key === 'constructor' || !alias.targets.every(([, record]) => hasMethod(record)))
    return undefined;
  const call = (args: AbstractValue[]): AbstractValue => {
    const arms = [...groups].map(([instanceType, targets], index): Arm => [
      () => targets.map(([when]) => when).reduce((any, when) => context.emitOpcode('or', any, when)),
      () =>
        context.path.withStep(index, () =>
          context.callValue(
            readHostProperty(context, instanceType!.prototype, key),
            args,
            { kind: 'alias', targets },
            key,
          ),
        ),
    ]);
    const [, last] = arms.pop()!;
    return context.flow.lowerBranchChain(arms, last);
  };
  return { kind: 'builtin', use: ALLOW_ABSENT, call };
}

/** Lowers `value instanceof type`. */
export function lowerInstanceof(
  context: LoweringContext,
  value: AbstractValue,
  type: AbstractValue,
): AbstractValue {
  const deviceClass = type.kind === 'constant' ? DeviceClass.fromValue(type.value) : undefined;
  if (
    !deviceClass ||
    Reflect.get(deviceClass.source.hostClass, Symbol.hasInstance) !== Function.prototype[Symbol.hasInstance]
  ) {
    throw context.createError(
      'A kernel can use instanceof only with a device class that has no Symbol.hasInstance.',
      'Pass a flag, or write a kernel for each type with a factory function.',
    );
  }
  const testObject = (object: AbstractValue): AbstractValue => {
    // A copy may be that of an argument.
    if (
      object.kind === 'record' &&
      !object.instanceType &&
      !object.isTuple &&
      (object.isArgument || object.isCopied)
    ) {
      throw context.createError(
        'A kernel cannot use instanceof on an argument of no device class, or on a plain object that was chosen at run time.',
        'Test one of its fields instead.',
      );
    }
    return createConstant(inheritsFrom(object, deviceClass.prototype));
  };
  return forEachCase(context, value, (each) => forEachAliasTarget(context, each, testObject));
}
