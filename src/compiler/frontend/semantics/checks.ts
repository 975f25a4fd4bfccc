// Emits the run-time checks that fail a thread.
import type { SiteKind } from '../../../abi/manifest.js';
import type { FailureSite, Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue } from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { SlotWriter } from './slots.js';

export type NamedValues = readonly (readonly [string, AbstractValue])[];

/** Fails the thread unless `condition` holds, and reports `message` and `values` to the host. */
export function emitCheck(
  context: LoweringContext,
  condition: Value,
  kind: SiteKind,
  message: AbstractValue | string,
  values: NamedValues = [],
): void {
  if (condition.constant === true) return;
  const isChecked = context.options.checks && !context.callStack.omitsChecks;
  if (!isChecked && (kind === 'bounds' || kind === 'overflow')) return;
  const slots = new SlotWriter(context);
  const { location } = context;
  const site: FailureSite = {
    kind,
    message: typeof message === 'string' ? { kind: 'constant', value: message } : slots.addValue(message),
    values: [...values, ...context.failureValues].map(([label, value]) => [label, slots.addValue(value)]),
    location,
  };
  context.body.push({ kind: 'check', site, args: [condition, ...slots.values], location });
}

/**
 * Returns the present case of `value`. A thread in which it is absent fails, as most uses would throw in JavaScript.
 */
export function requirePresentValue(
  context: LoweringContext,
  value: AbstractValue,
  name: string,
): AbstractValue {
  if (value.kind !== 'optional') return value;
  emitCheck(context, value.isPresent, 'assert', `${name} is ${describeValue(value.absent)}.`);
  return value.present;
}
