// Decides which fields of an object argument go to the device, so that the kernel sees what JavaScript would.
import type { Annotation } from '../../abi/manifest.js';
import { getArrayType } from '../../abi/scalars.js';

export type CompositeAnnotation = Annotation & { kind: 'tuple' | 'object' };

interface Field {
  readonly key: string;
  readonly value: unknown;
  /** Undefined if the type does not mention the field. */
  readonly annotation: Annotation | undefined;
}

export interface ObjectFields {
  /** `Object.keys` of the argument. */
  readonly keys: readonly string[];
  /** The declared fields in the order of the type, and then the others. */
  readonly passed: readonly Field[];
  /** The fields that exist but stay on the host, each with a description for the error if the kernel reads it. */
  readonly opaque: readonly (readonly [key: string, description: string])[];
}

function isScalarValue(value: unknown): boolean {
  return (
    value === undefined ||
    typeof value === 'number' ||
    typeof value === 'boolean' ||
    typeof value === 'bigint'
  );
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null;
}

function describeOpaqueValue(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value !== 'object') return `a ${typeof value}`;
  return `an undeclared ${getArrayType(value) ?? (Array.isArray(value) ? 'array' : 'object')}`;
}

/** Lists the inherited and non-enumerable keys of `object`, such as the getters and methods of its class. */
function listHiddenKeys(object: object, ownKeys: readonly string[]): string[] {
  const isPlain = Object.getPrototypeOf(object) === Object.prototype;
  if (isPlain && Object.getOwnPropertyNames(object).length === ownKeys.length) return [];
  const keys = new Set<string>();
  // The last object of the chain is `Object.prototype`, of whichever realm.
  for (let holder = object; holder === object || Object.getPrototypeOf(holder);) {
    for (const key of Object.getOwnPropertyNames(holder)) keys.add(key);
    holder = Object.getPrototypeOf(holder) as object;
    if (!holder) break;
  }
  keys.delete('constructor');
  for (const key of ownKeys) keys.delete(key);
  return [...keys];
}

/** Whether `value`, which `object` inherits, is passed. Most kernels never read a getter, so none may fail a call. */
function isInheritedValuePassed(value: unknown, object: object, isDeclared: boolean): boolean {
  if (isScalarValue(value)) return true;
  // A getter such as `normalized`, which returns another instance, would nest without end.
  return isDeclared && isObject(value) && Object.getPrototypeOf(value) !== Object.getPrototypeOf(object);
}

export function listObjectFields(
  { fields, isOpen, each }: CompositeAnnotation,
  object: object,
): ObjectFields {
  const keys = Object.keys(object);
  const hiddenKeys = listHiddenKeys(object, keys);
  const passed: Field[] = [];
  const opaque: [string, string][] = [];
  const undeclaredKeys = keys.concat(hiddenKeys).filter((key) => !Object.hasOwn(fields, key));
  for (const key of Object.keys(fields).concat(undeclaredKeys)) {
    const isDeclared = Object.hasOwn(fields, key);
    const annotation = isDeclared ? fields[key] : each;
    if (!hiddenKeys.includes(key)) {
      if (annotation?.kind === 'optional' && !(key in object)) continue;
      const value: unknown = Reflect.get(object, key);
      // An undeclared array could be large or on another device, and most kernels never read it.
      if (isDeclared || isScalarValue(value) || (isOpen && isObject(value)))
        passed.push({ key, value, annotation });
      else opaque.push([key, describeOpaqueValue(value)]);
    } else if (!isDeclared && !isOpen) {
      // A closed type says that the kernel does not need the getter, which may be costly or have effects.
      opaque.push([key, 'an undeclared, inherited member']);
    } else if (annotation?.kind === 'unknown' && annotation.createError) {
      opaque.push([key, 'a getter whose type cannot be resolved']);
    } else {
      try {
        const value: unknown = Reflect.get(object, key);
        if (isInheritedValuePassed(value, object, isDeclared)) passed.push({ key, value, annotation });
        else opaque.push([key, describeOpaqueValue(value)]);
      } catch {
        opaque.push([key, 'a getter that throws']);
      }
    }
  }
  return { keys, passed, opaque };
}
