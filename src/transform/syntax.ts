// Parses a file, and provides queries on its nodes.
import { parseSync } from 'oxc-parser';
import type { ArrowFunctionExpression, Class, Function, Node, ParseResult, Program } from 'oxc-parser';
import { walk as walkTree } from 'oxc-walker';
import { getSourcePosition } from '../abi/code-frame.js';
import { isStackOverflow } from '../abi/stack-overflow.js';
import { createSyntaxError, TransformError } from './errors.js';
import { findExcessiveNesting } from './syntax-depth.js';

export type FunctionNode = Function | ArrowFunctionExpression;

const filesByProgram = new WeakMap<Program, string>();

function createNestingError(file: string, where = ''): TransformError {
  return new TransformError(
    `${file} has an expression that is too long or nested too deeply${where}. Split it into statements.`,
  );
}

/** Parses `text`, the content of `file`. Throws a TransformError for a syntax error or excessive nesting. */
export function parseFile(file: string, text: string): ParseResult {
  const nestingOffset = findExcessiveNesting(text);
  if (nestingOffset !== undefined)
    throw createNestingError(file, ` at line ${getSourcePosition(file, text, nestingOffset).line}`);
  const result = parseSync(file, text, { preserveParens: false });
  filesByProgram.set(result.program, file);
  const [error] = result.errors;
  if (!error) return result;
  throw createSyntaxError(error.message, getSourcePosition(file, text, error.labels[0]?.start ?? 0), text);
}

/** Walks `program`. The walk is recursive, so a stack overflow in it is reported as excessive nesting. */
export function walkProgram(program: Program, options: Parameters<typeof walkTree>[1]): void {
  try {
    walkTree(program, options);
  } catch (error) {
    if (!isStackOverflow(error)) throw error;
    throw createNestingError(filesByProgram.get(program)!);
  }
}

export function isFunction(node: Node): node is FunctionNode {
  return (
    node.type === 'FunctionDeclaration' ||
    node.type === 'FunctionExpression' ||
    node.type === 'ArrowFunctionExpression'
  );
}

export function isClass(node: Node): node is Class {
  return node.type === 'ClassDeclaration' || node.type === 'ClassExpression';
}

export function isLoop(node: Node): boolean {
  return /^(?:For|ForIn|ForOf|While|DoWhile)Statement$/.test(node.type);
}

/** Returns the expression inside `node`, without any `as`, `satisfies`, `!` or type arguments. */
export function unwrapTypeSyntax(node: Node): Node {
  switch (node.type) {
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
    case 'TSInstantiationExpression':
      return unwrapTypeSyntax(node.expression);
    default:
      return node;
  }
}

/** Returns the property name that `key` denotes, or undefined if it is known only at run time. */
export function getKeyName(key: Node, computed: boolean): string | undefined {
  if (key.type === 'Literal') return String(key.value);
  if (key.type === 'PrivateIdentifier') return `#${key.name}`;
  return key.type === 'Identifier' && !computed ? key.name : undefined;
}

export function hasGpuDirective(body: Node | null): boolean {
  if (body?.type !== 'BlockStatement' && body?.type !== 'Program') return false;
  return body.body.some((statement) => 'directive' in statement && statement.directive === 'use gpu');
}
