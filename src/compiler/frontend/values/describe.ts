// Describes abstract values in error messages.
import { getTypeofName, isNullish, type AbstractValue, type CompileTimeValue } from './abstract-values.js';
import { getOwnType } from './number-types.js';

export function prependArticle(noun: string): string {
  return `${/^[aeioI]/.test(noun) ? 'an' : 'a'} ${noun}`;
}

export function describeValue(value: AbstractValue): string {
  if (isNullish(value)) return String((value as CompileTimeValue).value);
  if (value.kind === 'constant' && typeof value.value === 'bigint' && !getOwnType(value)) {
    return 'a bigint that does not fit in 64 bits';
  }
  if (value.kind === 'opaque') return value.description;
  if (value.kind === 'optional') return `${describeValue(value.present)} or ${describeValue(value.absent)}`;
  if (value.kind === 'array') {
    return prependArticle(value.space === 'global' ? value.element : `${value.space} ${value.element}`);
  }
  if (value.kind === 'constant' && Array.isArray(value.value)) return `a tuple of ${value.value.length}`;
  if (value.kind === 'record' && value.isTuple) return `a tuple of ${value.fields.size}`;
  if (value.kind === 'record' && value.instanceType) return `an instance of ${value.instanceType.name}`;
  if (value.kind === 'record') return `an object { ${[...value.fields.keys()].join(', ')} }`;
  return prependArticle(value.kind === 'range' ? 'range' : getTypeofName(value));
}
