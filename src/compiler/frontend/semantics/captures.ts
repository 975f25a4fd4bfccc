// Imports host values into a kernel, with guards that detect when they change.
import { getFunctionSource } from '../../../abi/device-function.js';
import { getStorage, type Storage } from '../../../abi/primitives.js';
import {
  ARRAY_TYPES,
  getArrayType,
  getElementBytes,
  isArrayType,
  type ArrayType,
  type TypedArray,
} from '../../../abi/scalars.js';
import { createConstantValue, createValue } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  type AbstractValue,
  type ArrayValue,
  type Binding,
  type Scope,
} from '../values/abstract-values.js';
import { DeviceClass } from '../values/classes.js';
import { getDisplayName, isPrivateKey } from '../values/key-order.js';
import { canRepresent } from '../values/number-types.js';

/** A table is embedded in the kernel's PTX, and is compared with the host's array before each launch. */
const MAX_TABLE_BYTES = 64 * 1024;

/** Each field of an object that is chosen at run time takes a register. */
const MAX_CHOSEN_FIELDS = 64;

const TABLE_TYPES: readonly ArrayType[] = [
  'Int32Array',
  'Uint32Array',
  'Float64Array',
  'BigInt64Array',
  'BigUint64Array',
];

/** Whether `value` is the standard global object or function called `name`, which needs no guard. */
function isStandardBuiltin(context: LoweringContext, name: string, value: unknown): boolean {
  if (typeof value === 'function')
    return (
      value === console.log ||
      (value.name === name && (isArrayType(name) || context.builtins.findFunction(value)?.isGlobal === true))
    );
  if (['undefined', 'NaN', 'Infinity'].includes(name)) return String(value) === name;
  return (name === 'Math' && value === Math) || (name === 'console' && value === console);
}

/** Returns how to pass a value instead of capturing it. The user cannot add a parameter to a library's kernel. */
function suggestPassing({ callStack }: LoweringContext): string {
  let { frame } = callStack;
  while (frame.caller) frame = frame.caller;
  return frame.file.module.library ? 'Pass it in the option parameters' : 'Pass it as an argument';
}

export function captureVariable(context: LoweringContext, { source }: Scope, name: string): AbstractValue {
  if (source.reassigned?.includes(name)) {
    throw context.createError(
      `${name} is reassigned outside the kernel, which would keep an old value.`,
      `${suggestPassing(context)}, or make it a const.`,
    );
  }
  let value: unknown;
  try {
    value = source.capture(name);
  } catch {
    throw context.createError(
      `${name} is not defined when the kernel is compiled.`,
      'Check its spelling, and import or declare it before the first launch.',
    );
  }
  const isUnchanged = (): boolean => {
    try {
      return Object.is(source.capture(name), value);
    } catch {
      return false; // The global variable has been deleted.
    }
  };
  if (!isStandardBuiltin(context, name, value)) addGuard(context, source.capture, name, isUnchanged);
  return importHostValue(context, value);
}

function addGuard(context: LoweringContext, owner: object, key: string, isUnchanged: () => boolean): void {
  if (context.callStack.isInLibrary && typeof owner === 'function') return;
  context.captures.addGuard(owner, key, isUnchanged);
}

/** A getter that is not a device function runs on the host at compile time, so `value` must be the same on each read. */
function assertStableGetter(context: LoweringContext, object: object, key: string, value: unknown): void {
  const firstValue = context.captures.hostReads
    .getOrInsertComputed(object, () => new Map())
    .getOrInsert(key, value);
  if (Object(value) === value || Object.is(firstValue, value)) return;
  throw context.createError(
    `The getter ${key} runs on the host, and returns a different value on each read.`,
    'Read it on the host, and pass the value as an argument.',
  );
}

/** Returns the descriptor of the property `key` that `object` has or inherits. */
export function findPropertyDescriptor(
  object: object | null,
  key: string,
): { value?: unknown; get?: object; set?: object } | undefined {
  if (!object) return undefined;
  return (
    Object.getOwnPropertyDescriptor(object, key) ??
    findPropertyDescriptor(Object.getPrototypeOf(object) as object | null, key)
  );
}

/**
 * Reads `object[key]` on the host. Returns undefined if that runs a class's getter that must be inlined instead: one
 * that throws, as device-only code does, or that creates an instance, which the kernel may then change.
 */
function readOnHost(object: object, key: string): { value: unknown } | undefined {
  const getter = findPropertyDescriptor(object, key)?.get;
  if (!getter || !getFunctionSource(getter)?.hostClass) return { value: Reflect.get(object, key) };
  try {
    const value: unknown = Reflect.get(object, key);
    const isInstance = Object(value) === value && DeviceClass.fromInstance(value as object);
    return isInstance && value !== Reflect.get(object, key) ? undefined : { value };
  } catch {
    return undefined;
  }
}

/** Reads the private field `key` that `owner` declares. Returns undefined if `object` does not have it. */
export function readHostPrivateField(
  context: LoweringContext,
  owner: DeviceClass,
  object: object,
  key: string,
): AbstractValue | undefined {
  const readValue = (): unknown => owner.source.readPrivateField(object, getDisplayName(key));
  let value: unknown;
  try {
    value = readValue();
  } catch {
    return undefined;
  }
  addGuard(context, object, key, () => Object.is(readValue(), value));
  return importHostValue(context, value);
}

export function readHostProperty(context: LoweringContext, object: object, key: string): AbstractValue {
  const descriptor = Object.getOwnPropertyDescriptor(object, key) as
    | { get?: object; writable?: boolean; configurable?: boolean }
    | undefined;
  const getterSource = descriptor?.get && getFunctionSource(descriptor.get);
  const result = getterSource && !getterSource.hostClass ? undefined : readOnHost(object, key);
  if (!result)
    return context.callHostFunction(findPropertyDescriptor(object, key)!.get!, [], createConstant(object));
  const { value } = result;
  if (!descriptor || descriptor.get) assertStableGetter(context, object, key, value);
  const isFixed =
    (descriptor?.writable === false && !descriptor.configurable) ||
    ([Math, Number, BigInt, console].includes(object as Math) && isStandardBuiltin(context, key, value));
  if (!isFixed) addGuard(context, object, key, () => Object.is(Reflect.get(object, key), value));
  return importHostValue(context, value);
}

export function readHostKeys(context: LoweringContext, object: object): string[] {
  const keys = Object.keys(object);
  if (!Object.isFrozen(object))
    addGuard(context, object, 'own keys', () => JSON.stringify(Object.keys(object)) === JSON.stringify(keys));
  return keys;
}

/** Converts `value`, if it is a captured object or array, to a read-only record that can be merged at a join. */
export function toRecord(
  context: LoweringContext,
  value: AbstractValue | undefined,
): AbstractValue | undefined {
  if (value?.kind !== 'constant' || typeof value.value !== 'object' || value.value === null) return value;
  const object = value.value;
  return context.captures.records.getOrInsertComputed(
    object,
    () => createHostRecord(context, object) ?? value,
  );
}

function createHostRecord(context: LoweringContext, object: object): AbstractValue | undefined {
  const isTuple = Array.isArray(object);
  const prototype: unknown = Object.getPrototypeOf(object);
  const isPlain =
    isTuple ||
    prototype === null ||
    (Object.getPrototypeOf(prototype) === null && Object.keys(prototype as object).length === 0);
  const hasOnlyData = (key: string): boolean => 'value' in Object.getOwnPropertyDescriptor(object, key)!;
  const keys = Object.keys(object);
  // A record has neither holes nor non-enumerable fields.
  const hasAllKeys = keys.length === (isTuple ? object.length : Object.getOwnPropertyNames(object).length);
  const deviceClass = isPlain ? undefined : DeviceClass.fromInstance(object);
  if (!(isPlain || deviceClass) || !hasAllKeys || keys.length > MAX_CHOSEN_FIELDS || !keys.every(hasOnlyData))
    return undefined;
  const entries = readHostKeys(context, object).map((key): [string, AbstractValue | undefined] => [
    key,
    readHostProperty(context, object, key),
  ]);
  for (const owner of deviceClass?.lineage ?? []) {
    for (const key of owner.fields.map((field) => owner.getFieldKey(field) ?? '').filter(isPrivateKey))
      entries.push([key, readHostPrivateField(context, owner, object, key)]);
  }
  if (entries.some(([, value]) => !value)) return undefined;
  const fields = entries.map(([key, value]): [string, Binding] => {
    // A constant would make a loop accumulate an `f32` field in `f64`.
    const annotation = deviceClass?.fieldAnnotations.get(key);
    const isExact =
      annotation?.kind === 'scalar' &&
      annotation.type !== 'bool' &&
      value!.kind === 'constant' &&
      canRepresent(annotation.type, value.value);
    return [
      key,
      context.bindings.createBinding(
        key,
        isExact ? context.convertValueExactly(value, annotation.type) : value,
        true,
        -1,
      ),
    ];
  });
  return {
    kind: 'record',
    creationIndex: -1,
    isTuple,
    isBound: true,
    isCopied: true,
    instanceType: deviceClass,
    fields: new Map(fields),
  };
}

function importHostValue(context: LoweringContext, value: unknown): AbstractValue {
  if (typeof value === 'function') return context.builtins.findFunction(value) ?? createConstant(value);
  if (typeof value !== 'object' || value === null) return createConstant(value);
  if (Reflect.get(value, Symbol.toStringTag) === 'DeviceArray') {
    throw context.createError('A kernel cannot capture a device array.', `${suggestPassing(context)}.`);
  }
  const storage = getStorage(value);
  if (!storage && !getArrayType(value)) return createConstant(value);
  if (!context.captures.importedValues.has(value)) {
    context.captures.importedValues.set(
      value,
      storage ? createStorageValue(context, storage) : importTypedArray(context, value as TypedArray),
    );
  }
  return context.captures.importedValues.get(value)!;
}

function createStorageValue(context: LoweringContext, storage: Storage): AbstractValue {
  if (storage.scope === 'thread') {
    // A creation index of -1 precedes every join, so the fields persist through all branches and loops.
    const name = `thread state ${context.captures.importedValues.size}`;
    const fields = Object.entries(storage.initial).map(([field, value]): [string, Binding] => [
      field,
      context.bindings.createBinding(`${name}.${field}`, createConstant(value), false, -1),
    ]);
    return { kind: 'record', creationIndex: -1, isTuple: false, isBound: true, fields: new Map(fields) };
  }
  const bytes = storage.length * getElementBytes(storage.type);
  const isShared = storage.scope === 'block';
  return {
    kind: 'array',
    space: isShared ? 'shared' : 'global',
    element: storage.type,
    base: createValue(isShared ? 'u32' : 'u64', undefined, { kind: isShared ? 'shared' : 'scratch', bytes }),
    length: createConstantValue('i32', BigInt(storage.length)),
  };
}

function assertTableSize(context: LoweringContext, bytes: number): void {
  if (bytes <= MAX_TABLE_BYTES) return;
  throw context.createError(
    `This captured array has ${bytes} bytes, and a kernel can capture at most ${MAX_TABLE_BYTES}.`,
    `${suggestPassing(context)}.`,
  );
}

function createTable(data: TypedArray): ArrayValue {
  const base = createValue('u64', undefined, { kind: 'table', data });
  const length = createConstantValue('i32', BigInt(data.length));
  return { kind: 'array', space: 'global', element: getArrayType(data)!, base, length, readonly: true };
}

function importTypedArray(context: LoweringContext, original: TypedArray): ArrayValue {
  assertTableSize(context, original.byteLength);
  const getBytes = (): Buffer => Buffer.from(original.buffer, original.byteOffset, original.byteLength);
  const copy = new Uint8Array(getBytes());
  addGuard(
    context,
    original,
    'elements',
    () => original.byteLength === copy.length && getBytes().equals(copy),
  );
  return createTable(new ARRAY_TYPES[getArrayType(original)!].create(copy.buffer));
}

/**
 * Imports `list` as a table for run-time indexing. Returns undefined unless one element type represents all its
 * elements.
 */
export function importListAsTable(
  context: LoweringContext,
  list: readonly unknown[],
): ArrayValue | undefined {
  if (!context.captures.importedValues.has(list)) {
    assertTableSize(context, list.length * 4);
    const copy = [...list];
    const type = TABLE_TYPES.find((name) =>
      copy.every((value) => canRepresent(ARRAY_TYPES[name].scalar, value)),
    );
    if (!type) return undefined;
    const isUnchanged = (): boolean =>
      list.length === copy.length && copy.every((value, i) => Object.is(value, list[i]));
    if (!Object.isFrozen(list)) addGuard(context, list, 'elements', isUnchanged);
    context.captures.importedValues.set(
      list,
      createTable(Reflect.construct(ARRAY_TYPES[type].create, [copy]) as TypedArray),
    );
  }
  return context.captures.importedValues.get(list) as ArrayValue;
}
