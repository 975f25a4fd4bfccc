// Lowers statements, apart from loops and `switch`.
import type {
  BreakStatement,
  ContinueStatement,
  Directive,
  IfStatement,
  Statement,
  VariableDeclaration,
} from 'oxc-parser';
import type { LoweringContext } from '../context.js';
import type { JumpTarget } from '../flow/call-stack.js';
import type { Arm } from '../flow/control-flow.js';
import type { Join } from '../flow/joins.js';
import { UNDEFINED, type AbstractValue, type Scope } from '../values/abstract-values.js';
import { ALLOW_ABSENT, ALLOW_ANY } from '../values/use-context.js';
import { lowerThrow } from './assert.js';
import { emitLineCount, evaluateResult } from './calls.js';
import { lowerDebugger } from './debugger.js';
import { createClosure, evaluateExpression, evaluateNamedExpression } from './expressions.js';
import { evaluateCondition } from './logic.js';
import { lowerForOf, lowerWhile } from './loops.js';
import { bindPattern, declarePattern } from './patterns.js';
import { lowerSwitch } from './switch.js';
import { createUnsupportedError } from './unsupported.js';

type Statements = readonly (Statement | Directive)[];

/** The statement types that execute nothing themselves, and so are not counted in a line trace. */
const UNCOUNTED_STATEMENTS = /^(Block|Labeled|Empty|Function|TS)/;

/** Declares in `scope` the variables and functions of `statements`, as JavaScript does on entering a block. */
export function hoistDeclarations(context: LoweringContext, statements: Statements, scope: Scope): void {
  for (const statement of statements) {
    if (statement.type === 'VariableDeclaration') {
      const { kind, declarations } = statement;
      if (kind !== 'let' && kind !== 'const') throw createUnsupportedError(context, statement, kind);
      for (const { id } of declarations) declarePattern(context, id, scope, kind);
    } else if (statement.type === 'FunctionDeclaration') {
      scope.bindings.set(
        statement.id!.name,
        context.bindings.createBinding('function', createClosure(context, statement, scope), true),
      );
    }
  }
}

export function lowerStatements(context: LoweringContext, statements: Statements, scope: Scope): void {
  hoistDeclarations(context, statements, scope);
  for (const statement of statements) lowerStatement(context, statement, scope);
}

/** Lowers the `statements` of a function, and returns the result of the path that reaches their end. */
export function lowerFunctionBlock(
  context: LoweringContext,
  statements: Statements,
  scope: Scope,
): AbstractValue {
  const last = statements.at(-1);
  const finalReturn = last?.type === 'ReturnStatement' ? last : undefined;
  lowerStatements(context, finalReturn ? statements.slice(0, -1) : statements, scope);
  if (!finalReturn) return UNDEFINED;
  context.setLocation(finalReturn);
  emitLineCount(context, finalReturn);
  return evaluateResult(context, finalReturn.argument, scope);
}

export function lowerStatement(
  context: LoweringContext,
  node: Statement | Directive,
  scope: Scope,
  labels: string[] = [],
): void {
  context.setLocation(node);
  if (!UNCOUNTED_STATEMENTS.test(node.type) && !('directive' in node && node.directive))
    emitLineCount(context, node);
  const { flow } = context;
  switch (node.type) {
    case 'ExpressionStatement':
      evaluateExpression(context, node.expression, scope, ALLOW_ANY);
      return;
    case 'VariableDeclaration':
      return lowerDeclaration(context, node, scope);
    case 'BlockStatement':
      return lowerStatements(context, node.body, scope.createChild());
    case 'IfStatement':
      return lowerIfStatement(context, node, scope);
    case 'ReturnStatement':
      return context.callStack.frame.emitReturn(evaluateResult(context, node.argument, scope));
    case 'ThrowStatement':
      return lowerThrow(context, node, scope);
    case 'ForStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return lowerWhile(context, node, scope, labels);
    case 'ForOfStatement':
      return lowerForOf(context, node, scope, labels);
    case 'SwitchStatement':
      return lowerSwitch(context, node, scope);
    case 'LabeledStatement': {
      const all = [...labels, node.label.name];
      flow.lowerBlock((exit) =>
        withJumpTarget(context, { kind: 'block', labels: all, exit }, () =>
          lowerStatement(context, node.body, scope, all),
        ),
      );
      return;
    }
    case 'BreakStatement':
    case 'ContinueStatement':
      return flow.emitJump(findJumpTarget(context, node));
    case 'DebuggerStatement':
      return lowerDebugger(context, scope);
    case 'FunctionDeclaration':
    case 'EmptyStatement':
    case 'TSTypeAliasDeclaration':
    case 'TSInterfaceDeclaration':
    case 'TSDeclareFunction':
      return;
    default:
      throw createUnsupportedError(context, node);
  }
}

function lowerDeclaration(context: LoweringContext, node: VariableDeclaration, scope: Scope): void {
  if (node.kind === 'var') throw createUnsupportedError(context, node, 'var');
  for (const { id, init } of node.declarations) {
    const name = id.type === 'Identifier' ? id.name : undefined;
    const mayAlias = node.kind === 'const' || !name;
    const value = init
      ? evaluateNamedExpression(context, init, scope, name, { ...ALLOW_ABSENT, mayAlias })
      : UNDEFINED;
    context.setLocation(id);
    bindPattern(context, id, value, scope, true);
  }
}

function lowerIfStatement(context: LoweringContext, node: IfStatement, scope: Scope): void {
  const arms: Arm[] = [];
  let rest: Statement | null = node;
  for (; rest?.type === 'IfStatement'; rest = rest.alternate) {
    const { test, consequent } = rest;
    arms.push([
      () => {
        if (test !== node.test) emitLineCount(context, test);
        return evaluateCondition(context, test, scope);
      },
      () => lowerStatement(context, consequent, scope),
    ]);
  }
  context.flow.lowerBranchChain(arms, () => (rest ? lowerStatement(context, rest, scope) : undefined));
}

export function withJumpTarget<T>(context: LoweringContext, target: JumpTarget, lowerInner: () => T): T {
  const { targets } = context.callStack.frame;
  targets.push(target);
  try {
    return lowerInner();
  } finally {
    targets.pop();
  }
}

function findJumpTarget(context: LoweringContext, { type, label }: BreakStatement | ContinueStatement): Join {
  const isBreak = type === 'BreakStatement';
  const target = context.callStack.frame.targets.findLast(
    ({ kind, labels }) =>
      (label ? labels.includes(label.name) : kind !== 'block') && (isBreak || kind === 'loop'),
  );
  if (!target)
    throw context.createError('This break or continue has no enclosing loop.', 'In a callback, use return.');
  return isBreak ? target.exit : target.next!;
}
