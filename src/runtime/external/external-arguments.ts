// Converts the arguments of an external kernel to the slots, of up to 8 bytes, that a launch can pass.
import type { Annotation } from '../../abi/manifest.js';
import { alignUp, getArrayType, type ScalarType, type TypedArray } from '../../abi/scalars.js';
import type { AlignedParameter } from '../../ptx/index.js';
import type { DeviceArray } from '../api/device-array.js';
import { describeValue } from '../describe-value.js';
import { DeviceView } from '../memory/device-view.js';

const SCALAR_NAMES = ['i8', 'u8', 'i16', 'u16', 'i32', 'u32', 'i64', 'u64', 'f16', 'f32', 'f64'] as const;
type ScalarName = (typeof SCALAR_NAMES)[number];

/** A pointer, a scalar such as `{ i32: 5 }`, or a nested struct or array. */
export type StructField =
  | TypedArray
  | DeviceArray
  | { readonly [Name in ScalarName]?: number | bigint }
  | readonly StructField[];

export interface Slot {
  readonly name: string;
  readonly annotation: Annotation;
  readonly type: ScalarType;
  readonly offset: number;
}

const SLOT_BYTES = 8;
const MAX_DEPTH = 16;

interface StructMember {
  readonly offset: number;
  readonly value: Uint8Array | { pointer: unknown };
}

interface StructLayout {
  readonly members: readonly StructMember[];
  readonly bytes: number;
  readonly alignment: number;
}

function isPointer(value: unknown): boolean {
  return value instanceof DeviceView || getArrayType(value) !== undefined;
}

/** The first slot of each parameter comes first, so that a device finds parameter `i` at the offset of slot `i`. */
export class ExternalArgumentEncoder {
  readonly slots: readonly Slot[];
  readonly bytes: number;
  readonly #kernelName: string;
  readonly #parameters: readonly AlignedParameter[];

  constructor(kernelName: string, parameters: readonly AlignedParameter[], names: readonly string[]) {
    this.#kernelName = kernelName;
    this.#parameters = parameters;
    const [first, rest]: Slot[][] = [[], []];
    let end = 0;
    parameters.forEach(({ kind, bytes }, index) => {
      const is64Bit = kind === 'struct' || (kind === 'integer' && bytes === SLOT_BYTES);
      const type = is64Bit ? 'u64' : kind === 'integer' ? 'i32' : bytes === 4 ? 'f32' : 'f64';
      const annotation: Annotation = is64Bit ? { kind: 'unknown' } : { kind: 'scalar', type };
      for (let start = 0; start < bytes; start += SLOT_BYTES, end += SLOT_BYTES) {
        const name = `${names[index] || index + 1}${kind === 'struct' ? ` (at byte ${start})` : ''}`;
        (start === 0 ? first : rest).push({ name, annotation, type, offset: end });
      }
    });
    this.slots = [...first, ...rest];
    this.bytes = end;
  }

  encodeArguments(args: readonly unknown[]): unknown[] {
    const [parameters, kernelName] = [this.#parameters, this.#kernelName];
    const count = parameters.length;
    if (args.length !== count) {
      throw new TypeError(
        `Kernel ${kernelName} takes ${count} argument${count === 1 ? '' : 's'}, but got ${args.length}.`,
      );
    }
    const values = [...args];
    for (let index = 0; index < count; index++) {
      const { kind, bytes } = parameters[index];
      if (kind === 'integer') values[index] = this.#encodeInteger(args[index], bytes, index + 1);
      if (kind !== 'struct') continue;
      const [first, ...rest] = this.#encodeStruct(args[index], parameters[index], String(index + 1));
      values[index] = first;
      values.push(...rest);
    }
    return values;
  }

  #throwTypeMismatch(name: string | number, expected: string, value: unknown): never {
    throw new TypeError(
      `Argument ${name} of kernel ${this.#kernelName} must be ${expected}, not ${describeValue(value)}.`,
    );
  }

  /** PTX does not say whether it is signed, so both ranges are accepted. */
  #encodeInteger(value: unknown, bytes: number, name: number): unknown {
    const valueCount = 2 ** (8 * bytes);
    const integer = typeof value === 'boolean' && bytes === 1 ? Number(value) : value;
    if (bytes < SLOT_BYTES) {
      if (isIntegerInRange(integer, -valueCount / 2, valueCount)) return Number(integer) | 0;
      this.#throwTypeMismatch(name, `an integer from ${-valueCount / 2} to ${valueCount - 1}`, value);
    }
    if (isPointer(value)) return value;
    if (isIntegerInRange(value, -valueCount / 2, valueCount)) return BigInt.asIntN(64, BigInt(value));
    return this.#throwTypeMismatch(name, 'an array, a 64-bit bigint or a safe integer', value);
  }

  #encodeStruct(value: unknown, parameter: AlignedParameter, name: string): unknown[] {
    if (!Array.isArray(value))
      this.#throwTypeMismatch(name, "a list of the struct's fields, such as [data, { i32: 5 }]", value);
    const { members, bytes } = this.#layOutField(value, name, 0);
    const padded = alignUp(bytes, parameter.alignment);
    if (padded !== parameter.bytes) {
      throw new TypeError(
        `Argument ${name} of kernel ${this.#kernelName} is a struct of ${parameter.bytes} bytes, but the given fields take ${padded}.`,
      );
    }
    const words = new BigInt64Array(Math.ceil(padded / SLOT_BYTES));
    for (const { offset, value: member } of members)
      if (member instanceof Uint8Array) new Uint8Array(words.buffer).set(member, offset);
    const slots: unknown[] = [...words];
    for (const { offset, value: member } of members)
      if ('pointer' in member) slots[offset / SLOT_BYTES] = member.pointer;
    return slots;
  }

  /** Follows C: each field at a multiple of its alignment, and the whole padded to the largest of those. */
  #layOutField(field: unknown, name: string, depth: number): StructLayout {
    if (!Array.isArray(field) || depth === MAX_DEPTH) {
      const value = isPointer(field) ? { pointer: field } : this.#encodeScalar(field, name);
      const bytes = 'pointer' in value ? SLOT_BYTES : value.length;
      return { members: [{ offset: 0, value }], bytes, alignment: bytes };
    }
    const members: StructMember[] = [];
    let [end, alignment] = [0, 1];
    for (const [index, item] of field.entries()) {
      const layout = this.#layOutField(item, `${name}[${index}]`, depth + 1);
      const start = alignUp(end, layout.alignment);
      for (const { offset, value } of layout.members) members.push({ offset: start + offset, value });
      end = start + layout.bytes;
      alignment = Math.max(alignment, layout.alignment);
    }
    return { members, bytes: alignUp(end, alignment), alignment };
  }

  #encodeScalar(field: unknown, name: string): Uint8Array {
    const entries = typeof field === 'object' && field !== null ? Object.entries(field) : [];
    const [type, value] = entries.length === 1 ? entries[0] : [];
    if (!type || !SCALAR_NAMES.includes(type as ScalarName))
      this.#throwTypeMismatch(
        name,
        `an array, or a scalar such as { i32: 5 } (${SCALAR_NAMES.join(', ')})`,
        field,
      );
    const bits = Number(type.slice(1));
    if (type.startsWith('f')) {
      if (typeof value !== 'number') this.#throwTypeMismatch(name, 'a number', value);
      return new Uint8Array(
        (bits === 16 ? Float16Array : bits === 32 ? Float32Array : Float64Array).from([value]).buffer,
      );
    }
    const min = type.startsWith('i') ? -(2 ** (bits - 1)) : 0;
    const end = min + 2 ** bits;
    if (!isIntegerInRange(value, min, end))
      this.#throwTypeMismatch(name, `an integer from ${BigInt(min)} to ${BigInt(end) - 1n}`, value);
    return new Uint8Array(BigInt64Array.of(BigInt(value)).buffer, 0, bits / 8);
  }
}

function isIntegerInRange(value: unknown, min: number, end: number): value is number | bigint {
  const isInteger = typeof value === 'bigint' || Number.isSafeInteger(value);
  return isInteger && (value as number) >= min && (value as number) < end;
}
