// The own keys of an object in order, which are a run-time value after paths that differ in them merge.
// An order is a string constant that holds the keys as JSON, or a choice among such constants.
import { createConstant, getConstantValue, type AbstractValue, type RecordValue } from './abstract-values.js';

/** Separates a private name from the number of its class, since a subclass can declare the same name. */
const PRIVATE_SEPARATOR = '\0private ';

/** Returns the key under which a record holds `#name` of the class numbered `classId`. It is not an own key. */
export function createPrivateKey(name: string, classId: number): string {
  return `#${name}${PRIVATE_SEPARATOR}${classId}`;
}

export function isPrivateKey(key: string): boolean {
  return key.includes(PRIVATE_SEPARATOR);
}

/** Returns `key` as the source spells it. */
export function getDisplayName(key: string): string {
  return key.split(PRIVATE_SEPARATOR)[0];
}

/** Drops repeated `keys` and puts the integer keys first, as a JavaScript object does. */
export function createKeyOrder(keys: Iterable<string>): AbstractValue {
  return createConstant(JSON.stringify(Object.keys(Object.fromEntries([...keys].map((key) => [key, true])))));
}

export function getKeyOrder(record: RecordValue): AbstractValue {
  return record.keyOrder ?? createKeyOrder(getOwnKeys(record));
}

export function decodeKeyOrder(constant: AbstractValue): string[] {
  return JSON.parse(getConstantValue(constant)) as string[];
}

function decodeKeyOrders(order: AbstractValue): string[][] {
  return (order.kind === 'choice' ? order.options : [order]).map(decodeKeyOrder);
}

/** Returns the keys that `record` has as its own on at least one path. */
export function getOwnKeys({ keyOrder, fields, instanceType }: RecordValue): string[] {
  if (instanceType && !keyOrder) return [...fields.keys()].filter((key) => !isPrivateKey(key));
  return [...(keyOrder ? new Set(decodeKeyOrders(keyOrder).flat()) : fields.keys())];
}

/** Whether `record` has `key` as its own on every path. */
export function hasKeyOnEveryPath({ keyOrder, fields }: RecordValue, key: string): boolean {
  return keyOrder && !isPrivateKey(key)
    ? decodeKeyOrders(keyOrder).every((keys) => keys.includes(key))
    : fields.has(key);
}
