// Validates an object of options, for callers that the type checker does not reach.
import { describeValue } from '../describe-value.js';

export type Rule = readonly [isValid: (value: unknown) => boolean, expected: string];
export type Rules<Options> = Record<keyof Options, Rule>;

export const BOOLEAN_RULE: Rule = [(value) => typeof value === 'boolean', 'true or false'];
export const FUNCTION_RULE: Rule = [(value) => typeof value === 'function', 'a function'];
export const SIGNAL_RULE: Rule = [(value) => value instanceof AbortSignal, 'an AbortSignal'];

/** Throws unless `options` follows `rules`. `owner` names what takes them in the error. */
export function checkOptions(owner: string, options: unknown, rules: Record<string, Rule>): void {
  if (typeof options !== 'object' || options === null)
    throw new TypeError(`${owner} takes its options as an object, not ${describeValue(options)}.`);
  for (const name of Object.keys(options)) {
    const value: unknown = Reflect.get(options, name);
    if (!Object.hasOwn(rules, name))
      throw new TypeError(
        `${owner} has no option ${name}. Its options are ${Object.keys(rules).join(', ')}.`,
      );
    const { 0: isValid, 1: expected } = rules[name];
    if (value !== undefined && !isValid(value))
      throw new TypeError(`${name} must be ${expected}, not ${describeValue(value)}.`);
  }
}
