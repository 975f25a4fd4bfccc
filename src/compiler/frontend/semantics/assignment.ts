// Writes variables and fields, and applies their type annotations.
import type { Annotation } from '../../../abi/manifest.js';
import { getFieldAnnotation } from '../annotations.js';
import type { LoweringContext } from '../context.js';
import {
  getTypeofName,
  isNullish,
  type AbstractValue,
  type Binding,
  type NumberConversion,
} from '../values/abstract-values.js';
import { getOwnType, isBigint } from '../values/number-types.js';
import { requirePresentValue } from './checks.js';
import { convertValueExactly } from './numbers/conversions.js';
import { preventFusion, requireType } from './numbers/scalars.js';

/**
 * Converts `operand` to the type that `annotation` declares. `numberConversion` says what a plain `number` converts.
 */
export function applyAnnotation(
  context: LoweringContext,
  value: AbstractValue,
  annotation: Annotation | undefined,
  numberConversion?: NumberConversion,
): AbstractValue {
  if (annotation?.kind === 'optional')
    return isNullish(value)
      ? value
      : value.kind === 'optional'
        ? { ...value, present: applyAnnotation(context, value.present, annotation, numberConversion) }
        : applyAnnotation(context, value, annotation.type, numberConversion);
  if (annotation?.kind === 'unknown' && annotation.createError) {
    // The unresolved type may be a scalar type, which would change the width of a number.
    const typeofName = getTypeofName(value.kind === 'optional' ? value.present : value);
    if (typeofName === 'number' || typeofName === 'bigint') throw annotation.createError();
  }
  if (annotation?.kind === 'number' && numberConversion) {
    if (value.kind === 'optional')
      return {
        ...value,
        present: applyAnnotation(context, value.present, annotation, numberConversion),
      };
    const isConverted =
      numberConversion === 'always' ? getTypeofName(value) === 'number' : getOwnType(value) === 'f32';
    return isConverted ? convertValueExactly(context, value, 'f64') : value;
  }
  if (annotation?.kind === 'scalar' && annotation.type !== 'bool') {
    const present = requirePresentValue(context, value, 'The value');
    requireType(context, present, isBigint(annotation.type) ? 'bigint' : 'number');
    return convertValueExactly(context, present, annotation.type);
  }
  // The class of an instance declares the types of its fields.
  if (value.kind === 'record' && !value.isBound && !value.instanceType && annotation) {
    for (const [name, binding] of value.fields) {
      if (binding.annotation || binding.value?.kind === 'conflict') continue;
      binding.annotation = getFieldAnnotation(annotation, name);
      if (!binding.annotation) continue;
      binding.numberConversion = numberConversion && 'f32';
      context.flow.writeBinding(
        binding,
        applyAnnotation(context, binding.value!, binding.annotation, binding.numberConversion),
      );
    }
  }
  return value;
}

/** Converts `operand` to the declared type of `binding`, and writes it. */
export function assignBinding(context: LoweringContext, binding: Binding, value: AbstractValue): void {
  const markBound = (reachable: AbstractValue | undefined): void => {
    if (reachable?.kind === 'optional') return markBound(reachable.present);
    if (reachable?.kind !== 'record' || reachable.isBound) return;
    reachable.isBound = true;
    for (const field of reachable.fields.values()) markBound(field.value);
  };
  const stored = preventFusion(applyAnnotation(context, value, binding.annotation, binding.numberConversion));
  markBound(stored);
  context.flow.writeBinding(binding, stored);
}
