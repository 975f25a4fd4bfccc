// Finds the operands that may wrap, because the enclosing operator keeps only their low bits.
import type { BinaryExpression, Expression } from 'oxc-parser';
import type { LoweringContext } from '../context.js';
import { getComparisonUse } from '../semantics/comparison.js';
import type { Scope } from '../values/abstract-values.js';
import { canRepresent } from '../values/number-types.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import { evaluateExpression } from './expressions.js';
import { unwrapExpression } from './nodes.js';

/** Returns how `operator` uses its two operands, given how its own result is used. */
export function getOperandUses(operator: string, { numbers, bigints }: UseContext): [UseContext, UseContext] {
  const duplicateUse = (use: UseContext): [UseContext, UseContext] => [use, use];
  if (operator === '+' || operator === '-' || operator === '*') return duplicateUse({ numbers, bigints });
  if (operator === '&' || operator === '|' || operator === '^')
    return duplicateUse({ numbers: true, bigints });
  if (operator === 'instanceof') return [{ ...ALLOW_ABSENT, mayAlias: true }, {}];
  if (operator === '<<') return [{ numbers: true, bigints }, { numbers: true }];
  return duplicateUse(
    operator === '>>' || operator === '>>>' ? { numbers: true } : getComparisonUse(operator),
  );
}

/** Whether `wrapped` has the syntax of a mask: `0xffn`, `MASK`, `masks.low` or `(1n << 64n) - 1n`. */
function isMaskSyntax(wrapped: Expression, depth = 0): boolean {
  const node = unwrapExpression(wrapped);
  if (node.type === 'Literal' || node.type === 'Identifier') return true;
  if (depth >= 2) return false;
  if (node.type === 'MemberExpression') return !node.computed && isMaskSyntax(node.object, depth + 1);
  if (node.type !== 'BinaryExpression' || !['-', '<<', '**'].includes(node.operator)) return false;
  return [node.left as Expression, node.right].every((side) => isMaskSyntax(side, depth + 1));
}

/** Whether `node` is `&` with a bigint constant that keeps at most the low 64 bits. */
export function isBigintMask(context: LoweringContext, node: BinaryExpression, scope: Scope): boolean {
  if (node.operator !== '&') return false;
  let isMask = false;
  for (const side of [node.left, node.right].filter((each) => isMaskSyntax(each))) {
    context.flow.lowerInIsolation(() => {
      const value = evaluateExpression(context, side, scope, ALLOW_ABSENT);
      isMask ||= value.kind === 'constant' && canRepresent('u64', value.value);
    });
  }
  return isMask;
}
