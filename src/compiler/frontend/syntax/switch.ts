// Lowers `switch`.
import type { SwitchStatement } from 'oxc-parser';
import { TRUE, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import type { Arm } from '../flow/control-flow.js';
import type { Join } from '../flow/joins.js';
import { lowerComparison } from '../semantics/comparison.js';
import { isTruthy } from '../semantics/numbers/coercions.js';
import { createConstant, type AbstractValue, type Scope } from '../values/abstract-values.js';
import { ALLOW_ABSENT } from '../values/use-context.js';
import { evaluateExpression } from './expressions.js';
import { hoistDeclarations, lowerStatement, withJumpTarget } from './statements.js';

/** Jumping directly to a case nests one block per case, so a longer `switch` guards each case with a test. */
const MAX_NESTED_CASES = 64;

interface Case {
  /** Undefined for `default`. */
  readonly test: (() => Value) | undefined;
  readonly lowerCaseBody: () => void;
}

/** Calls `enterCase` with the index of the matching case, or else of `default`, or else with `cases.length`. */
function dispatchToCase(
  context: LoweringContext,
  cases: readonly Case[],
  enterCase: (index: number) => AbstractValue,
): AbstractValue {
  const arms = cases.flatMap(({ test }, index): Arm[] => (test ? [[test, () => enterCase(index)]] : []));
  const fallback = cases.findIndex(({ test }) => !test);
  return context.flow.lowerBranchChain(arms, () => enterCase(fallback < 0 ? cases.length : fallback));
}

/** Each case follows a block that contains all the earlier `cases`, so fall-through needs no jump. */
function lowerNestedCases(context: LoweringContext, cases: readonly Case[], exit: Join): void {
  const { flow } = context;
  const starts: Join[] = [];
  const lowerCasesUpTo = (index: number): void => {
    if (index < 0)
      return void dispatchToCase(context, cases, (entered) => flow.emitJump(starts[entered] ?? exit));
    flow.lowerBlock((start) => {
      starts[index] = start;
      lowerCasesUpTo(index - 1);
    });
    cases[index].lowerCaseBody();
  };
  lowerCasesUpTo(cases.length - 1);
}

/** Each of the `cases` runs if the `switch` was entered at or before it, and has not been exited since. */
function lowerFlatCases(context: LoweringContext, cases: readonly Case[]): void {
  const entered = dispatchToCase(context, cases, createConstant);
  const hasDefault = cases.some(({ test }) => !test);
  cases.forEach(({ lowerCaseBody }, index) => {
    const isCertain = hasDefault && index === cases.length - 1;
    const isReached = isCertain
      ? TRUE
      : isTruthy(context, lowerComparison(context, '<=', entered, createConstant(index)));
    context.flow.lowerBranch(isReached, lowerCaseBody);
  });
}

export function lowerSwitch(context: LoweringContext, node: SwitchStatement, outer: Scope): void {
  const discriminant = evaluateExpression(context, node.discriminant, outer, ALLOW_ABSENT);
  const scope = outer.createChild();
  const cases = node.cases.map(({ test, consequent }): Case => ({
    test: test
      ? () =>
          isTruthy(
            context,
            lowerComparison(
              context,
              '===',
              discriminant,
              evaluateExpression(context, test, scope, ALLOW_ABSENT),
            ),
          )
      : undefined,
    lowerCaseBody: () => consequent.forEach((statement) => lowerStatement(context, statement, scope)),
  }));
  const statements = node.cases.flatMap(({ consequent }) => consequent);
  context.flow.lowerBlock((exit) => {
    hoistDeclarations(context, statements, scope);
    withJumpTarget(context, { kind: 'switch', labels: [], exit }, () =>
      cases.length <= MAX_NESTED_CASES
        ? lowerNestedCases(context, cases, exit)
        : lowerFlatCases(context, cases),
    );
  });
}
