// Checks a call's arguments against the kernel's annotations, and flattens them for the launch.
import { getClassSource } from '../../abi/device-function.js';
import type { Annotation, ArgumentType } from '../../abi/manifest.js';
import {
  getArrayType,
  INTEGER_LIMITS,
  isArrayType,
  MAX_LENGTH,
  type ScalarType,
  type TypedArray,
} from '../../abi/scalars.js';
import type { Signature } from '../../compiler/index.js';
import { describeValue } from '../describe-value.js';
import type { DeviceState } from '../memory/device-state.js';
import { DeviceView } from '../memory/device-view.js';
import { listObjectFields, type CompositeAnnotation } from './object-fields.js';

export type FlatArgument = number | bigint | boolean | TypedArray | DeviceView;
/** The argument types in prefix order, which select the specialization. */
export type TypeKey = readonly TypeKeyItem[];
/** An object is the prototype of an instance. */
type TypeKeyItem = string | number | object | undefined;

const MAX_FIELDS = 256;
const MAX_DEPTH = 8;
const UNKNOWN: Annotation = { kind: 'unknown' };

export function isScalarOfType(type: ScalarType, value: unknown): boolean {
  switch (type) {
    case 'i32':
      return typeof value === 'number' && (value | 0) === value;
    case 'u32':
      return typeof value === 'number' && value >>> 0 === value;
    case 'i64':
    case 'u64':
      return (
        typeof value === 'bigint' && value >= INTEGER_LIMITS[type].min && value <= INTEGER_LIMITS[type].max
      );
    default:
      return typeof value === (type === 'bool' ? 'boolean' : 'number');
  }
}

function describeScalarType(type: ScalarType): string {
  if (type === 'bool') return 'a boolean';
  if (type === 'f32' || type === 'f64') return 'a number';
  const { min, max } = INTEGER_LIMITS[type];
  return `${type[0] === 'u' ? 'a' : 'an'} ${type}: ${type.endsWith('32') ? 'an integer' : 'a bigint'} from ${min} to ${max}`;
}

export class FlattenedArguments {
  /** The scalars and arrays, in the order of the kernel's parameters. */
  readonly values: FlatArgument[];
  readonly typeKey: TypeKeyItem[];
  /** The device that was requested, or else that of the device arrays, if there are any. */
  device: DeviceState | undefined;
  hasHostArrays = false;
  readonly #signature: Signature;
  #valueCount = 0;
  #keyLength = 0;

  constructor(signature: Signature, args: readonly unknown[], device: DeviceState | undefined) {
    this.#signature = signature;
    this.device = device;
    const { parameters } = signature;
    // Preallocated, since growing them is most of the cost here. Every parameter adds at least one item to the key.
    this.typeKey = new Array<TypeKeyItem>(parameters.length);
    this.values = new Array<FlatArgument>(parameters.length);
    if (args.length > parameters.length) this.#throwCountError(args.length);
    for (let index = 0; index < parameters.length; index++) {
      const { annotation, name } = parameters[index];
      if (index >= args.length && annotation.kind !== 'optional') this.#throwCountError(args.length);
      this.#addValue(annotation, args[index], name, 0);
    }
    if (this.#valueCount < parameters.length) this.values.length = this.#valueCount;
  }

  /** Decodes `typeKey` into the type of each argument. */
  decodeTypes(): ArgumentType[] {
    let position = 0;
    const readItem = (): string => this.typeKey[position++] as string;
    const readList = <T>(readElement: () => T): T[] =>
      Array.from({ length: Number(readItem()) }, readElement);
    const readType = (): ArgumentType => {
      const kind = readItem();
      if (kind === 'absent') return { kind };
      if (isArrayType(kind)) return { kind: 'array', type: kind };
      if (kind !== 'tuple' && kind !== 'object') return { kind: 'scalar', type: kind as ScalarType };
      const fields = Object.fromEntries(readList(() => [readItem(), readType()] as const));
      if (kind === 'tuple') return { kind, fields };
      const keys = readList(readItem);
      return {
        kind,
        fields,
        keys,
        opaqueFields: Object.fromEntries(readList(() => [readItem(), readItem()] as const)),
        prototype: this.typeKey[position++] as object | undefined,
      };
    };
    return this.#signature.parameters.map(readType);
  }

  #appendToKey(item: TypeKeyItem): void {
    this.typeKey[this.#keyLength++] = item;
  }

  #throwCountError(count: number): never {
    const { name, parameters } = this.#signature;
    const names = parameters.map((parameter) => parameter.name).join(', ');
    const fix =
      count > parameters.length ? ' Options go before the call, as in .with(options).run(...).' : '';
    throw new TypeError(
      `Kernel ${name} takes ${parameters.length} argument${parameters.length === 1 ? '' : 's'} (${names}), but got ${count}.${fix}`,
    );
  }

  #throwArgumentError(
    name: string,
    problem: string,
    ErrorType: new (message: string) => Error = TypeError,
  ): never {
    throw new ErrorType(`Argument ${name} of kernel ${this.#signature.name} ${problem}.`);
  }

  #throwTypeMismatch(name: string, expected: string, value: unknown): never {
    return this.#throwArgumentError(name, `must be ${expected}, not ${describeValue(value)}`);
  }

  #addValue(annotation: Annotation, value: unknown, name: string, depth: number): void {
    switch (annotation.kind) {
      case 'array':
        return this.#addArray(annotation.type, value, name);
      case 'scalar':
        return this.#addScalar(annotation.type, value, name);
      case 'number':
        return this.#addScalar('f64', value, name);
      case 'word':
        return this.#addScalar(typeof value === 'number' && value > 0 ? 'u32' : 'i32', value, name);
      case 'bigint':
        return this.#addScalar(
          isScalarOfType('u64', value) && !isScalarOfType('i64', value) ? 'u64' : 'i64',
          value,
          name,
        );
      case 'optional':
        return value === undefined
          ? this.#appendToKey('absent')
          : this.#addValue(annotation.type, value, name, depth);
      case 'unknown':
        return this.#addValue(this.#inferAnnotation(annotation, value, name), value, name, depth);
      case 'tuple':
        return this.#addTuple(annotation, value, name, depth);
      default:
        return this.#addObject(annotation, value, name, depth);
    }
  }

  #inferAnnotation(
    { each, createError }: Annotation & { kind: 'unknown' },
    value: unknown,
    name: string,
  ): Annotation {
    const type = value instanceof DeviceView ? value.type : getArrayType(value);
    if (type) return { kind: 'array', type };
    if (typeof value === 'number' || typeof value === 'bigint') {
      if (createError) throw createError();
      return { kind: typeof value as 'number' };
    }
    if (typeof value === 'boolean') return { kind: 'scalar', type: 'bool' };
    if (value === undefined) return { kind: 'optional', type: UNKNOWN };
    if (Array.isArray(value)) return { kind: 'tuple', fields: {}, isOpen: true, each };
    if (Object.prototype.toString.call(value) === '[object Object]')
      return { kind: 'object', fields: {}, isOpen: true, each };
    return this.#throwTypeMismatch(
      name,
      'a number, a bigint, a boolean, a typed array, or an object or tuple of those',
      value,
    );
  }

  #addScalar(type: ScalarType, value: unknown, name: string): void {
    if (!isScalarOfType(type, value)) this.#throwTypeMismatch(name, describeScalarType(type), value);
    this.#appendToKey(type);
    this.values[this.#valueCount++] = value as FlatArgument;
  }

  #addArray(type: string, value: unknown, name: string): void {
    const isOnDevice = value instanceof DeviceView;
    if ((isOnDevice ? value.type : getArrayType(value)) !== type)
      this.#throwTypeMismatch(name, `an array of type ${type}`, value);
    if (isOnDevice) {
      if (value.isDisposed) this.#throwArgumentError(name, 'has been disposed', Error);
      if (value.deviceState !== (this.device ??= value.deviceState)) {
        const [own, other] = [value.deviceState, this.device].map(({ backend }) => backend.name);
        this.#throwArgumentError(name, `is on another device (${own}) than the launch (${other})`);
      }
    } else {
      const { length } = value as TypedArray;
      if (length > MAX_LENGTH)
        this.#throwArgumentError(name, `has ${length} elements, and the limit is ${MAX_LENGTH}`, RangeError);
      this.hasHostArrays = true;
    }
    this.#appendToKey(type);
    this.values[this.#valueCount++] = value as FlatArgument;
  }

  #addTuple(
    { fields, isOpen, each }: CompositeAnnotation,
    value: unknown,
    name: string,
    depth: number,
  ): void {
    const declaredCount = Object.keys(fields).length;
    if (!Array.isArray(value) || !(isOpen || value.length === declaredCount))
      return this.#throwTypeMismatch(name, `a tuple of ${declaredCount}`, value);
    const length = Math.max(value.length, declaredCount);
    this.#checkSize(name, length, depth);
    this.#appendToKey('tuple');
    const countPosition = this.#keyLength++;
    let count = 0;
    for (let index = 0; index < length; index++) {
      const annotation = fields[index] ?? each ?? UNKNOWN;
      if (index < value.length && !(index in value))
        this.#throwArgumentError(name, `has a hole at index ${index}`);
      // A missing optional element does not count towards the length.
      if (index >= value.length && annotation.kind === 'optional') continue;
      this.#appendToKey(index);
      this.#addValue(annotation, value[index], `${name}.${index}`, depth + 1);
      count++;
    }
    this.typeKey[countPosition] = count;
  }

  #addObject(annotation: CompositeAnnotation, value: unknown, name: string, depth: number): void {
    if (typeof value !== 'object' || value === null)
      return this.#throwTypeMismatch(
        name,
        `an object with ${Object.keys(annotation.fields).join(', ')}`,
        value,
      );
    // An array can satisfy a type such as `{ length: number }`, and its elements are not fields.
    const isArray = Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof DeviceView;
    const object = isArray
      ? Object.fromEntries(Object.keys(annotation.fields).map((key) => [key, Reflect.get(value, key)]))
      : value;
    const { keys, passed, opaque } = listObjectFields(annotation, object);
    this.#checkSize(name, passed.length, depth);
    this.#appendToKey('object');
    this.#appendToKey(passed.length);
    for (const field of passed) {
      this.#appendToKey(field.key);
      this.#addValue(field.annotation ?? UNKNOWN, field.value, `${name}.${field.key}`, depth + 1);
    }
    this.#appendToKey(keys.length);
    for (const key of keys) this.#appendToKey(key);
    this.#appendToKey(opaque.length);
    for (const [key, description] of opaque) {
      this.#appendToKey(key);
      this.#appendToKey(description);
    }
    const prototype = Object.getPrototypeOf(object) as object | null;
    this.#appendToKey(getClassSource(prototype?.constructor) && prototype!);
  }

  #checkSize(name: string, fieldCount: number, depth: number): void {
    if (fieldCount <= MAX_FIELDS && depth <= MAX_DEPTH) return;
    const problem = `may have at most ${MAX_FIELDS} fields, nested ${MAX_DEPTH} deep. Use a typed array`;
    this.#throwArgumentError(name, problem, RangeError);
  }
}
