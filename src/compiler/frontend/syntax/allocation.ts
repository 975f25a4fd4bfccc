// Lowers `new`. An instance of a class is a record, a typed array of constant length is allocated in local memory, and a plain array is a tuple.
import type { CallExpression, Expression, NewExpression } from 'oxc-parser';
import { createArrayFrom, createLocalArray, isArrayConstructor } from '../builtins/arrays.js';
import type { LoweringContext } from '../context.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import { toTupleLength } from '../semantics/records.js';
import {
  createConstant,
  getTypeofName,
  UNDEFINED,
  type AbstractValue,
  type Scope,
} from '../values/abstract-values.js';
import { DeviceClass } from '../values/classes.js';
import { ALLOW_ABSENT } from '../values/use-context.js';
import { constructInstance } from './classes.js';
import { evaluateExpression, evaluateList } from './expressions.js';
import { unwrapExpression } from './nodes.js';
import { createUnconstructibleError } from './unsupported.js';

export function lowerNewExpression(
  context: LoweringContext,
  node: NewExpression,
  scope: Scope,
): AbstractValue {
  const type = evaluateExpression(context, node.callee, scope);
  const deviceClass = type.kind === 'constant' ? DeviceClass.fromValue(type.value) : undefined;
  if (deviceClass) {
    const args = evaluateList(context, node.arguments, scope, ALLOW_ABSENT);
    context.setLocation(node);
    return context.path.withStep(`new ${node.start}`, () => constructInstance(context, deviceClass, args));
  }
  if (!isArrayConstructor(type) || node.arguments.length > 1)
    throw createUnconstructibleError(context, node, type);
  const [source = createConstant(0)] = evaluateList(context, node.arguments, scope);
  context.setLocation(node);
  return context.path.withStep(`new ${node.start}`, () =>
    getTypeofName(source) === 'number'
      ? createLocalArray(context, [type, source])
      : createArrayFrom(context, type, source),
  );
}

/**
 * Returns the arguments of `wrapped`, if it is `Name(...)` or `new Name(...)` for a global whose name `isName`
 * accepts.
 */
export function getConstructorArguments(
  wrapped: Expression,
  scope: Scope,
  isName: (name: string) => boolean,
): NewExpression['arguments'] | undefined {
  const node = unwrapExpression(wrapped);
  if (node.type !== 'NewExpression' && node.type !== 'CallExpression') return undefined;
  if (node.callee.type !== 'Identifier') return undefined;
  const { name } = node.callee;
  const isGlobal = (): boolean =>
    !scope.findBinding(name) && scope.source.capture(name) === Reflect.get(globalThis, name);
  return isName(name) && isGlobal() ? node.arguments : undefined;
}

/**
 * Lowers `node` if it is `new Array(n).fill(x)`. Without the `fill` the array would have holes, which a tuple cannot
 * represent.
 */
export function lowerFilledArray(
  context: LoweringContext,
  node: CallExpression,
  scope: Scope,
): AbstractValue | undefined {
  const { callee } = node;
  if (callee.type !== 'MemberExpression' || callee.computed || callee.property.name !== 'fill')
    return undefined;
  const args = getConstructorArguments(callee.object, scope, (name) => name === 'Array');
  if (args?.length !== 1 || node.arguments.length !== 1) return undefined;
  const [length, value = UNDEFINED] = evaluateList(
    context,
    [...args, ...node.arguments],
    scope,
    ALLOW_ABSENT,
  );
  context.setLocation(node);
  return context.bindings.createTuple(
    Array.from({ length: toTupleLength(context, length) }, () => preventFusion(value)),
  );
}
