// Rejects a call that passes a library function more arguments than it reads.
import type { CallExpression, Expression } from 'oxc-parser';
import { getFunctionSource } from '../../../abi/device-function.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue, Scope } from '../values/abstract-values.js';
import { getDeclaredIdentifiers } from '../values/free-variables.js';
import { getHostClosure } from '../values/host-closures.js';
import { omitThisParameter, unwrapExpression } from './nodes.js';

/** Returns `Infinity` for a variadic function, and for the user's own, which may ignore arguments. */
function getMaxArguments(callee: AbstractValue): number {
  if (callee.kind === 'builtin') return callee.maxArguments ?? Infinity;
  const isLibraryFunction =
    callee.kind === 'constant' &&
    typeof callee.value === 'function' &&
    getFunctionSource(callee.value)?.module.library;
  const closure = isLibraryFunction ? getHostClosure(callee.value) : callee;
  if (closure?.kind !== 'closure' || !closure.scope.file.module.library) return Infinity;
  const parameters = omitThisParameter(closure.node.params);
  return parameters.at(-1)?.type === 'RestElement' ? Infinity : parameters.length;
}

/** Whether the call site takes any function, as in `visit(element, index)` or `handlers[op](a, b)`. */
function isCallbackCall(callee: AbstractValue, node: Expression, scope: Scope): boolean {
  if (node.type === 'MemberExpression' && node.computed) return true;
  const identifier = node.type === 'MemberExpression' ? node.property : node;
  if (identifier.type !== 'Identifier') return node.type !== 'CallExpression';
  if (callee.kind === 'builtin' && callee.name !== undefined) return identifier.name !== callee.name;
  if (identifier !== node) return false;
  return scope.file.functions
    .values()
    .some(
      ({ start, end, params }) =>
        start <= node.start &&
        node.end <= end &&
        params.flatMap(getDeclaredIdentifiers).some(({ name }) => name === identifier.name),
    );
}

export function assertNoSurplusArguments(
  context: LoweringContext,
  node: CallExpression,
  scope: Scope,
  callee: AbstractValue,
  argumentCount: number,
): void {
  if (context.callStack.isInLibrary) return;
  const maxArguments = getMaxArguments(callee);
  if (argumentCount <= maxArguments || isCallbackCall(callee, unwrapExpression(node.callee), scope)) return;
  const limit =
    maxArguments === 0 ? 'no arguments' : `at most ${maxArguments} argument${maxArguments === 1 ? '' : 's'}`;
  throw context.createError(
    `${context.callStack.getNodeText(node.callee)} takes ${limit}, but this call passes ${argumentCount}.`,
    'Remove the surplus arguments, which would be ignored.',
    node,
  );
}
