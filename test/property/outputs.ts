// Generates the stores through which the test observes a program's values.
import type { Context, Variable } from './context.js';
import type { Type } from './values.js';

/** The length of each row's part of the output arrays. */
export const SLOT_COUNT = 32;

function toNumeric(value: string, type: Type): string {
  if (type === 'bigint') return `Number(${value})`;
  return type === 'boolean' ? `${value} ? 1 : 0` : value;
}

/** Returns a statement that stores `value` in output `slot`, where the test compares it. */
export function generateOutput(value: string, type: Type, slot: number): string {
  const index = `[row * ${SLOT_COUNT} + ${slot % SLOT_COUNT}]`;
  return `${type === 'bigint' ? `bigints${index} = ${value}; ` : ''}numbers${index} = ${toNumeric(value, type)};`;
}

/**
 * Adds `variables` to the scope of `context`, and returns statements that store their current values. Without
 * these stores, a value in a nested block would seldom reach an output.
 */
export function declareAndObserve(context: Context, ...variables: Variable[]): string[] {
  context.variables.push(...variables);
  if (!context.isInKernel) return [];
  const firstSlot = context.choose.drawInteger(0, SLOT_COUNT - 1);
  return variables.map(
    ({ name, type }, index) =>
      `observed[row * ${SLOT_COUNT} + ${(firstSlot + index) % SLOT_COUNT}] = ${toNumeric(name, type)};`,
  );
}
