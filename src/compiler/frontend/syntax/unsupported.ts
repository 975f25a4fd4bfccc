// The errors for syntax and host functions that cannot run on a device.
import type { NewExpression, Node } from 'oxc-parser';
import { findLibraryCallee } from '../semantics/type-errors.js';
import { getClassSource } from '../../../abi/device-function.js';
import type { CompileError } from '../../../abi/errors.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue } from '../values/abstract-values.js';

const ALLOCATE =
  'Create an object or a tuple, or write new Float32Array(n) or new Array(n).fill(x) with a constant n.';
const DO_ON_HOST = 'Do this on the host, and pass the result as an argument.';
const CLASS = ['declare a class', 'Declare it outside the kernel.'] as const;

const FIX_HINTS: Partial<Record<string, readonly [what: string, fix: string]>> = {
  NewExpression: ['make this with new', ALLOCATE],
  TryStatement: [
    'use try',
    'Test the condition first. A failure ends the launch, and the host can catch it.',
  ],
  ThrowStatement: ['throw this', 'Write throw new Error(message), which fails the launch as an assert does.'],
  ForInStatement: ['use for...in', 'Use for...of over an array, a tuple or a range.'],
  ClassDeclaration: CLASS,
  ClassExpression: CLASS,
  TSEnumDeclaration: ['declare an enum', 'Declare it outside the kernel.'],
  ThisExpression: ['use this here', 'Copy what the kernel needs into a const, or pass it as an argument.'],
  PrivateIdentifier: [
    'use a private name here',
    'Use it in a method of its class, or copy it into a const outside the kernel.',
  ],
  Super: ['use super here', 'Use it in a method of a class, to call or read a member of the superclass.'],
  AccessorProperty: ['create an instance with an auto-accessor', 'Declare a plain field.'],
  computedField: ['create an instance with a computed field name', 'Write the name out.'],
  RegExpLiteral: ['use a regular expression', 'Work on the bytes, in a Uint8Array.'],
  accessor: ['declare a getter or a setter', 'Use a method, or a class that is declared outside the kernel.'],
  prototype: ['set the prototype of an object', 'Copy the fields with a spread.'],
  arguments: ['use arguments', 'Name the parameters, or use a rest parameter.'],
  delete: ['delete a field', 'Create a new object without it.'],
  in: ['use the in operator', 'Compare the field with undefined.'],
  var: ['use var', 'Use let or const.'],
  using: ['use using', 'Use const. Nothing in a kernel needs disposing.'],
};

export function createUnsupportedError(
  context: LoweringContext,
  node: Node,
  topic: string = node.type,
): CompileError {
  const [action, fix] = FIX_HINTS[topic] ?? ['use this syntax', DO_ON_HOST];
  return context.createError(`A kernel cannot ${action}.`, fix, node);
}

function isNative(hostFunction: object): boolean {
  return Function.prototype.toString.call(hostFunction).endsWith('{ [native code] }');
}

/** Creates the error for `node`, whose callee has the value `type`. */
export function createUnconstructibleError(
  context: LoweringContext,
  node: NewExpression,
  type: AbstractValue,
): CompileError {
  const spelling = context.callStack.getNodeText(node.callee);
  if (type.kind === 'choice')
    return context.createError(
      `The class ${spelling} is chosen at run time.`,
      'Write a branch with a new expression for each class.',
      node,
    );
  if (type.kind !== 'constant' || typeof type.value !== 'function' || isNative(type.value))
    return createUnsupportedError(context, node);
  return context.createError(
    `${spelling} is not a device class.`,
    "Declare it with class and without decorators. If it is in another module, start that module with 'use gpu'.",
    node,
  );
}

function findReplacementHint(hostFunction: object): string | undefined {
  const isMemberOf = (namespace: object): boolean =>
    Object.getOwnPropertyNames(namespace).some((name) => Reflect.get(namespace, name) === hostFunction);
  if (hostFunction === Math.random) return 'Write const random = seededRandom(seed, stream), and call that.';
  if (hostFunction === Reflect.get(performance, 'now')) return "Use Warpstep's nowNs() or clock().";
  if (hostFunction === Array) return ALLOCATE;
  if (isMemberOf(Atomics)) return "Use Warpstep's atomic or relaxed, which take the same arguments.";
  if (hostFunction === console.assert) return "Use Warpstep's assert.";
  if (isMemberOf(console)) return 'Use console.log.';
  if (getClassSource(hostFunction)) return 'Create an instance with new.';
  return isNative(hostFunction) ? DO_ON_HOST : undefined;
}

export function createUncallableError(
  context: LoweringContext,
  hostFunction: object,
  spelling: string,
): CompileError {
  // Every function that launches library kernels does so through `runSequence`.
  if ((hostFunction as { name?: string }).name === 'runSequence')
    return context.createError(
      `A kernel cannot call ${findLibraryCallee(context) ?? spelling}, which launches kernels from the host.`,
      'Call it before or after this kernel, or use a collective such as block.sort or grid.sum.',
    );
  const replacement = findReplacementHint(hostFunction);
  if (replacement) return context.createError(`A kernel cannot call ${spelling}.`, replacement);
  return context.createError(
    `${spelling} is not a device function.`,
    "A function from another module must start with 'use gpu'. Decorated classes, methods with computed names and host APIs cannot run on a device.",
  );
}
