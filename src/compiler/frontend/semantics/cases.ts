// Lowers an operation once for each case of a value that is chosen at run time, and merges the results.
import type { LoweringContext } from '../context.js';
import type { Arm } from '../flow/control-flow.js';
import { isNullish, UNDEFINED, type AbstractValue, type Choice } from '../values/abstract-values.js';

/** Calls `lowerCase` for the present and the absent case of `value`. */
export function forEachCase(
  context: LoweringContext,
  value: AbstractValue,
  lowerCase: (value: AbstractValue) => AbstractValue | void,
): AbstractValue {
  if (value.kind !== 'optional') return lowerCase(value) ?? UNDEFINED;
  return context.flow.lowerBranch(
    value.isPresent,
    () => lowerCase(value.present),
    () => lowerCase(value.absent),
  );
}

/** Lowers `value ?? lowerFallback()`, where `isMissing` identifies the values that are replaced. */
export function applyFallback(
  context: LoweringContext,
  value: AbstractValue,
  lowerFallback: () => AbstractValue,
  isMissing = isNullish,
): AbstractValue {
  return forEachCase(context, value, (each) => (isMissing(each) ? lowerFallback() : each));
}

/** Calls `lowerOption` for each option of `choice`. */
export function forEachOption(
  context: LoweringContext,
  choice: Choice,
  lowerOption: (option: AbstractValue) => AbstractValue | void,
): AbstractValue {
  const arms = choice.options.map((option): Arm => [
    () => context.tags.isOption(choice, option),
    () =>
      context.path.withStep(
        `option ${context.tags.getTag(option).constant}`,
        () => lowerOption(option) ?? UNDEFINED,
      ),
  ]);
  const [, last] = arms.pop()!;
  return context.flow.lowerBranchChain(arms, last);
}

/** Calls `lowerTarget` for each object that `value` may refer to. */
export function forEachAliasTarget(
  context: LoweringContext,
  value: AbstractValue,
  lowerTarget: (object: AbstractValue) => AbstractValue | void,
): AbstractValue {
  if (value.kind !== 'alias') return lowerTarget(value) ?? UNDEFINED;
  const arms = value.targets.map(([when, record]): Arm => [() => when, () => lowerTarget(record)]);
  const [, last] = arms.pop()!;
  return context.flow.lowerBranchChain(arms, last);
}
