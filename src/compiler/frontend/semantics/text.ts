// Strings, which exist only at compile time and in the messages that the host formats.
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  getConstantNumber,
  isPrimitive,
  type AbstractValue,
  type InstanceType,
} from '../values/abstract-values.js';
import { DeviceClass } from '../values/classes.js';
import { isSafeInteger } from '../values/number-types.js';

function findInstanceType(value: AbstractValue): InstanceType | undefined {
  if (value.kind === 'record') return value.instanceType;
  const isHostObject = value.kind === 'constant' && Object(value.value) === value.value;
  return isHostObject ? DeviceClass.fromInstance(value.value as object) : undefined;
}

function hasCustomConversion(prototype: object): boolean {
  return ['toString', 'valueOf', Symbol.toPrimitive].some(
    (key) => Reflect.get(prototype, key) !== Reflect.get({}, key),
  );
}

/** Copies a tuple, because the text is formatted later and must not show writes that are made until then. */
export function toTextPart(
  context: LoweringContext,
  value: AbstractValue,
  ancestors: readonly AbstractValue[] = [],
): AbstractValue {
  if (value.kind === 'optional') return { ...value, present: toTextPart(context, value.present, ancestors) };
  const instanceType = findInstanceType(value);
  if (instanceType && hasCustomConversion(instanceType.prototype)) {
    throw context.createError(
      `A kernel cannot convert an instance of ${instanceType.name} to a string implicitly.`,
      'Call its toString method, or put its fields in the text.',
    );
  }
  if (value.kind !== 'record' || !value.isTuple || ancestors.includes(value)) return value;
  return context.bindings.createTuple(
    [...value.fields.values()].map((field) => toTextPart(context, field.value!, [...ancestors, value])),
  );
}

export function concatenateText(values: readonly AbstractValue[]): AbstractValue {
  const parts = values.flatMap((value) =>
    value.kind === 'text' && value.digits === undefined ? value.parts : [value],
  );
  if (!parts.every(isPrimitive)) return { kind: 'text', parts };
  return createConstant(parts.map((part) => String(part.value)).join(''));
}

export function lowerToFixed(
  context: LoweringContext,
  number: AbstractValue,
  count: AbstractValue,
): AbstractValue {
  const digits = getConstantNumber(count);
  if (!isSafeInteger(digits) || digits < 0 || digits > 100)
    throw context.createError('toFixed needs a constant from 0 to 100.', 'Write x.toFixed(3).');
  if (number.kind === 'constant') return createConstant((number.value as number).toFixed(digits));
  return { kind: 'text', parts: [number], digits };
}
