// Reads variables and fields, and rejects those whose paths disagree on a type.
import type { LoweringContext } from '../context.js';
import type { AbstractValue, Binding } from '../values/abstract-values.js';

/** Reads `binding`, which errors refer to as `name`. */
export function readBinding(context: LoweringContext, binding: Binding, name: string): AbstractValue {
  const { value } = binding;
  context.flow.recordRead(binding);
  if (!value)
    throw context.createError(`${name} is used before its declaration.`, 'Move the declaration up.');
  return requireNoConflict(context, value, name);
}

export function requireNoConflict(
  context: LoweringContext,
  value: AbstractValue,
  name: string,
): AbstractValue {
  if (value.kind !== 'conflict') return value;
  const [one, other] = value.between;
  throw context.createError(
    `${value.subject ?? name} is ${one} on one path and ${other} on another.`,
    value.between.includes('undefined') && value.between.includes('null')
      ? 'Use the same one of them on every path.'
      : one.endsWith('function') && other.endsWith('function')
        ? 'Declare the functions before the branch or loop that chooses among them. A method of an object that is created there can use this and its parameters, but no variable that is declared there.'
        : 'What is chosen at run time must have one type: a number, a boolean, a constant string, one kind of array, or an object or tuple of those with the same keys. Branch around the use instead.',
  );
}
