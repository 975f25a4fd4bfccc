import { inspect } from 'node:util';
import { getArrayType } from '../abi/scalars.js';

/** Describes, for an error message, a `value` that was passed by mistake. */
export function describeValue(value: unknown): string {
  if (Object.prototype.toString.call(value) === '[object DeviceArray]')
    return `a device array of type ${(value as { type: string }).type}`;
  if (Array.isArray(value)) return `a plain array of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  const type = getArrayType(value);
  return type
    ? `a typed array of type ${type}`
    : inspect(value, { depth: 0, maxStringLength: 40, breakLength: Infinity });
}
