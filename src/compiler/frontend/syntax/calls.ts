// Lowers calls, all of which are inlined.
import type { Argument, CallExpression, Expression, Node, TaggedTemplateExpression } from 'oxc-parser';
import { createCompileError } from '../../source.js';
import { getAnnotation } from '../annotations.js';
import type { LoweringContext } from '../context.js';
import type { InlineFrame } from '../flow/call-stack.js';
import { applyAnnotation } from '../semantics/assignment.js';
import { forEachOption } from '../semantics/cases.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import { requireNoConflict } from '../semantics/reads.js';
import { assertNotKernel, createNotCallableError } from '../semantics/type-errors.js';
import {
  createConstant,
  UNDEFINED,
  type AbstractValue,
  type Closure,
  type Scope,
} from '../values/abstract-values.js';
import { getHostClosure } from '../values/host-closures.js';
import { ALLOW_ABSENT, ALLOW_ANY, type UseContext } from '../values/use-context.js';
import { lowerFilledArray } from './allocation.js';
import { assertNoSurplusArguments } from './arity.js';
import { lowerAssert } from './assert.js';
import { evaluateCallee, lowerChainLink } from './chains.js';
import { evaluateExpression, evaluateList } from './expressions.js';
import { bindParameters } from './patterns.js';
import { lowerFunctionBlock } from './statements.js';
import { createUncallableError } from './unsupported.js';

/** The number of frames of one function, as with nested callbacks, beyond which it is reported as recursive. */
const MAX_NESTING = 12;
const MAX_INLINED_CALLS = 200_000;

export function lowerCall(context: LoweringContext, node: CallExpression, scope: Scope): AbstractValue {
  const list = lowerFilledArray(context, node, scope);
  if (list) return list;
  const [member, receiver] = evaluateCallee(context, node.callee, scope);
  const callee = lowerChainLink(context, member, node.optional, node.callee);
  const builtin = callee.kind === 'builtin' ? callee : undefined;
  const isAssert = builtin?.specialForm === 'assert';
  const args = isAssert
    ? []
    : evaluateArguments(context, node.arguments, scope, builtin ? builtin.use : ALLOW_ABSENT);
  context.setLocation(node);
  context.callStack.frame.currentCall = node;
  assertNoSurplusArguments(context, node, scope, callee, isAssert ? node.arguments.length : args.length);
  return context.path.withStep(node.end, () =>
    isAssert
      ? lowerAssert(context, node, scope)
      : callValue(context, callee, args, receiver, context.callStack.getNodeText(node.callee)),
  );
}

function evaluateArguments(
  context: LoweringContext,
  nodes: Argument[],
  scope: Scope,
  use?: UseContext,
): AbstractValue[] {
  const args = evaluateList(context, nodes, scope, use);
  if (context.callStack.isInLibrary || args.length !== nodes.length) return args;
  return args.map((arg, index) =>
    arg.kind === 'array' ? { ...arg, name: context.callStack.getNodeText(nodes[index]) } : arg,
  );
}

export function lowerTaggedTemplate(
  context: LoweringContext,
  node: TaggedTemplateExpression,
  scope: Scope,
): AbstractValue {
  const tag = evaluateExpression(context, node.tag, scope);
  const strings = createConstant(Object.freeze(node.quasi.quasis.map(({ value }) => value.cooked)));
  const args = evaluateList(context, node.quasi.expressions, scope);
  context.setLocation(node);
  return context.path.withStep(node.end, () =>
    callValue(context, tag, [strings, ...args], undefined, context.callStack.getNodeText(node.tag)),
  );
}

/** Counts the lanes that reach `node`, if it is user code and the trace level is `'lines'`. */
export function emitLineCount(context: LoweringContext, node: Node): void {
  if (!context.tracing || context.options.trace !== 'lines' || context.callStack.isInLibrary) return;
  context.setLocation(node);
  context.callHostFunction(context.options.prelude.countLine, []);
}

export function callValue(
  context: LoweringContext,
  callee: AbstractValue,
  args: AbstractValue[],
  receiver?: AbstractValue,
  spelling = 'This',
): AbstractValue {
  if (callee.kind === 'builtin') return callee.call(args);
  if (callee.kind === 'choice')
    return forEachOption(context, callee, (option) => callValue(context, option, args, receiver, spelling));
  if (callee.kind === 'closure') return inlineClosure(context, callee, args, receiver);
  assertNotKernel(context, receiver);
  assertNotKernel(context, callee);
  if (callee.kind !== 'constant' || typeof callee.value !== 'function')
    throw createNotCallableError(context, callee, spelling);
  const closure = getHostClosure(callee.value);
  if (closure) return inlineClosure(context, closure, args, receiver);
  throw createUncallableError(context, callee.value, spelling);
}

function assertInliningLimits(context: LoweringContext, closure: Closure): void {
  const nested: InlineFrame[] = [];
  for (let frame: InlineFrame | undefined = context.callStack.frame; frame; frame = frame.caller) {
    if (frame.node === closure.node) nested.push(frame);
  }
  if (nested.length >= MAX_NESTING) {
    throw createCompileError(
      nested.at(-2)!.calledAt!,
      `${closure.name} is recursive, and a kernel inlines every call.`,
      'Write it as a loop, with a local(...) array for a stack if it needs one.',
    );
  }
  if (++context.callStack.inlinedCallCount > MAX_INLINED_CALLS) {
    throw context.createError(
      `The kernel grows past ${MAX_INLINED_CALLS} inlined calls.`,
      'Repeat work with loops instead.',
    );
  }
}

/** Inlines a call of `closure`, whose frame `lowerFrame` fills. */
export function inlineClosure(
  context: LoweringContext,
  closure: Closure,
  args: AbstractValue[],
  receiver: AbstractValue | undefined,
  lowerFrame: (...args: Parameters<typeof lowerBody>) => AbstractValue | void = lowerBody,
): AbstractValue {
  assertInliningLimits(context, closure);
  const { location: calledAt, flow } = context;
  const caller = context.callStack.frame;
  const { name, node, scope } = closure;
  try {
    const result = flow.lowerBlock((end) => {
      const emitReturn = (value: AbstractValue): never => flow.emitJump(end, value);
      context.callStack.frame = { name, node, file: scope.file, caller, calledAt, targets: [], emitReturn };
      return lowerFrame(context, closure, args, receiver);
    });
    context.location = calledAt;
    return result.kind === 'conflict' ? { ...result, subject: `The result of ${name}` } : result;
  } finally {
    context.callStack.frame = caller;
  }
}

/**
 * Binds `args` and `receiver`, and lowers the body of `closure` in the current frame. Returns the result of the path that
 * reaches its end. Only earlier returns are jumps, since each jump throws, which is slow.
 */
export function lowerBody(
  context: LoweringContext,
  closure: Closure,
  args: AbstractValue[],
  receiver?: AbstractValue,
): AbstractValue {
  const { node } = closure;
  if (node.async || node.generator) {
    throw context.createError(
      `A device function cannot be ${node.async ? 'async' : 'a generator'}.`,
      'Make it a plain function, and await the launch on the host.',
      node,
    );
  }
  const scope = closure.scope.createChild();
  if (node.type !== 'ArrowFunctionExpression')
    scope.bindings.set('this', context.bindings.createBinding('this', receiver ?? UNDEFINED, true));
  if (node.type === 'FunctionExpression' && node.id)
    scope.bindings.set(node.id.name, context.bindings.createBinding('self', closure, true));
  bindParameters(context, node.params, args, scope);
  const body = node.body!;
  if (body.type === 'BlockStatement') return lowerFunctionBlock(context, body.body, scope.createChild());
  emitLineCount(context, body);
  return evaluateResult(context, body, scope);
}

/** Returns the value of `expression`, or `undefined` without one, converted to the current function's return type. */
export function evaluateResult(
  context: LoweringContext,
  expression: Expression | null,
  scope: Scope,
): AbstractValue {
  const value = expression ? evaluateExpression(context, expression, scope, ALLOW_ANY) : UNDEFINED;
  const { file, node } = context.callStack.frame;
  const annotation = getAnnotation(file, node.returnType?.typeAnnotation);
  const result = annotation?.kind === 'scalar' ? requireNoConflict(context, value, 'The result') : value;
  return preventFusion(applyAnnotation(context, result, annotation));
}
