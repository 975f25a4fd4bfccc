// Lowers the loop statements.
import type {
  CallExpression,
  DoWhileStatement,
  Expression,
  ForOfStatement,
  ForStatement,
  Statement,
  VariableDeclaration,
  WhileStatement,
} from 'oxc-parser';
import { createConstantValue, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import type { Join } from '../flow/joins.js';
import { lowerUnrolledLoop } from '../semantics/accumulators.js';
import { importListAsTable } from '../semantics/captures.js';
import { readField } from '../semantics/members.js';
import { describeLibraryAccess, loadElement } from '../semantics/memory.js';
import { assertNotNested, createIndexCursor } from '../semantics/ranges.js';
import { getConstantLength, isTupleLike } from '../semantics/records.js';
import { suggestFix } from '../semantics/type-errors.js';
import {
  createConstant,
  createScalar,
  type AbstractValue,
  type Scalar,
  type Scope,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { ALLOW_ANY } from '../values/use-context.js';
import { evaluateExpression } from './expressions.js';
import { evaluateCondition } from './logic.js';
import { unwrapExpression } from './nodes.js';
import { bindPattern } from './patterns.js';
import { hoistDeclarations, lowerStatement, lowerStatements, withJumpTarget } from './statements.js';

/** A longer captured array of numbers is iterated by a run-time loop, and is not unrolled. */
const MAX_UNROLLED_LENGTH = 32;

function lowerLoopBody(
  context: LoweringContext,
  body: Statement,
  scope: Scope,
  labels: string[],
  exit: Join,
): void {
  context.flow.lowerBlock((next) =>
    withJumpTarget(context, { kind: 'loop', labels, exit, next }, () => lowerStatement(context, body, scope)),
  );
}

function exitLoopUnless(context: LoweringContext, condition: Value, exit: Join): void {
  context.flow.lowerBranch(
    condition,
    () => {},
    () => context.flow.emitJump(exit),
  );
}

/** Declares the variables of a `for` loop in `scope`. A closure in `node` keeps their initial values, as in JavaScript. */
function lowerLoopDeclaration(context: LoweringContext, node: VariableDeclaration, scope: Scope): void {
  const initializerScope = scope.createChild();
  lowerStatements(context, [node], initializerScope);
  for (const [name, binding] of initializerScope.bindings) {
    scope.bindings.set(name, binding);
    initializerScope.bindings.set(name, { ...binding });
  }
}

export function lowerWhile(
  context: LoweringContext,
  node: ForStatement | WhileStatement | DoWhileStatement,
  outer: Scope,
  labels: string[],
): void {
  const { flow } = context;
  const scope = outer.createChild();
  const evaluateForEffect = (expression: Expression | null): unknown =>
    expression && evaluateExpression(context, expression, scope, ALLOW_ANY);
  flow.lowerBlock((exit) => {
    if (node.type === 'ForStatement') {
      if (node.init?.type === 'VariableDeclaration') lowerLoopDeclaration(context, node.init, scope);
      else evaluateForEffect(node.init);
    }
    const lowerTest = (): unknown =>
      node.test && exitLoopUnless(context, evaluateCondition(context, node.test, scope), exit);
    context.setLocation(node);
    flow.lowerLoop(node.start, () => {
      if (node.type !== 'DoWhileStatement') lowerTest();
      lowerLoopBody(context, node.body, scope, labels, exit);
      if (node.type === 'ForStatement') evaluateForEffect(node.update);
      if (node.type === 'DoWhileStatement') lowerTest();
    });
  });
}

/**
 * Evaluates the iterable `wrapped`. For a call of `entries()`, `keys()` or `values()`, returns the receiver and that
 * name.
 */
function evaluateIterable(
  context: LoweringContext,
  wrapped: Expression,
  scope: Scope,
): [AbstractValue, string?] {
  const node = unwrapExpression(wrapped);
  const callee =
    node.type === 'CallExpression' && node.callee.type === 'MemberExpression' ? node.callee : undefined;
  const iteratorName = callee && !callee.computed && callee.property.name;
  const isIterator = iteratorName === 'entries' || iteratorName === 'keys' || iteratorName === 'values';
  // `Object.keys(x)` has the same form, but takes an argument.
  if (isIterator && (node as CallExpression).arguments.length === 0)
    return [evaluateExpression(context, callee!.object, scope), iteratorName];
  return [evaluateExpression(context, node, scope)];
}

export function lowerForOf(
  context: LoweringContext,
  node: ForOfStatement,
  outer: Scope,
  labels: string[],
): void {
  const { flow } = context;
  const [source, iteratorName] = evaluateIterable(context, node.right, outer);
  const isLong =
    source.kind === 'constant' && Array.isArray(source.value) && source.value.length > MAX_UNROLLED_LENGTH;
  const iterable = (isLong && importListAsTable(context, source.value as unknown[])) || source;
  flow.lowerBlock((exit) => {
    const lowerIteration = (index: AbstractValue, value: AbstractValue): void => {
      const scope = outer.createChild();
      const each =
        iteratorName === 'entries'
          ? context.bindings.createTuple([index, value])
          : iteratorName === 'keys'
            ? index
            : value;
      if (node.left.type === 'VariableDeclaration') {
        hoistDeclarations(context, [node.left], scope);
        bindPattern(context, node.left.declarations[0].id, each, scope, true);
      } else bindPattern(context, node.left, each, scope, false);
      lowerLoopBody(context, node.body, scope, labels, exit);
    };
    context.setLocation(node);
    if (isTupleLike(iterable)) {
      context.path.withStep(`unrolled ${node.start}`, () =>
        lowerUnrolledLoop(context, getConstantLength(context, iterable), (index) =>
          lowerIteration(
            createConstant(index),
            iteratorName === 'keys' ? createConstant(index) : readField(context, iterable, String(index)),
          ),
        ),
      );
    } else if (iterable.kind === 'array') {
      const bounds = {
        start: createConstantValue('i32', 0n),
        end: iterable.length,
        step: createConstantValue('i32', 1n),
      };
      const loadElementAt = (index: AbstractValue): AbstractValue =>
        iteratorName === 'keys'
          ? index
          : loadElement(context, iterable, index, describeLibraryAccess(iterable));
      lowerCountedLoop(context, node, bounds, exit, (index) => lowerIteration(index, loadElementAt(index)));
    } else if (iterable.kind === 'range') {
      assertNotNested(context, iterable);
      context.collectives.ranges.push(iterable);
      try {
        const cursor = createIndexCursor(context, iterable, node.start);
        lowerCountedLoop(context, node, iterable, exit, (position) => {
          flow.loops.at(-1)!.isGridRange = iterable.isGridRange;
          const index = cursor.emitIndex(position);
          lowerIteration(index, index);
          context.setLocation(node);
          cursor.emitAdvance?.();
        });
      } finally {
        context.collectives.ranges.pop();
      }
    } else {
      throw context.createError(
        `A kernel cannot loop over ${describeValue(iterable)}.`,
        suggestFix(context, iterable, 'Loop over a range such as grid.range(n), an array or a tuple.'),
        node.right,
      );
    }
  });
}

/** The index is compared as unsigned, so a final step past 2^31 ends the loop and needs no overflow check. */
function lowerCountedLoop(
  context: LoweringContext,
  node: ForOfStatement,
  { start, end, step }: Record<'start' | 'end' | 'step', Value>,
  exit: Join,
  lowerIteration: (index: Scalar) => void,
): void {
  const { flow } = context;
  const counter = context.bindings.createBinding(`${node.start} counter`, createScalar(start));
  flow.lowerLoop(node.start, () => {
    const index = counter.value as Scalar;
    exitLoopUnless(context, context.emitOpcode('ult', index.value, end), exit);
    lowerIteration(index);
    context.setLocation(node);
    flow.writeBinding(counter, createScalar(context.emitOpcode('add', index.value, step)));
  });
}
