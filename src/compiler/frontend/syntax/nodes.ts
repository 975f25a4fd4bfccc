// Helpers that inspect the syntax tree and lower nothing.
import type { BinaryExpression, Expression, LogicalExpression, ParamPattern } from 'oxc-parser';

/** Returns `node` without its parentheses and type-only syntax. */
export function unwrapExpression(node: Expression): Expression {
  switch (node.type) {
    case 'ParenthesizedExpression':
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
    case 'TSInstantiationExpression':
      return unwrapExpression(node.expression);
    default:
      return node;
  }
}

export function omitThisParameter(parameters: readonly ParamPattern[]): ParamPattern[] {
  return parameters.filter((parameter) => parameter.type !== 'Identifier' || parameter.name !== 'this');
}

/**
 * Returns the operations of a left-associative chain such as `a + b + c`, from `last` to the first, while
 * `isChainLink` holds. Generated code has chains that are too long to traverse recursively.
 */
export function collectLeftChain<T extends BinaryExpression | LogicalExpression>(
  last: T,
  isChainLink: (link: T) => boolean = () => true,
): T[] {
  const chain = [last];
  for (;;) {
    const left = unwrapExpression(chain.at(-1)!.left);
    if (left.type !== last.type || !isChainLink(left as T)) return chain;
    chain.push(left as T);
  }
}
