// The scalar types and typed arrays that kernels work with.
/// <reference lib="esnext.float16" preserve="true" />

export type Dim3 = readonly [x: number, y: number, z: number];

export type IntegerType = 'i32' | 'u32' | 'i64' | 'u64';
export type ScalarType = IntegerType | 'f32' | 'f64' | 'bool';

export const INTEGER_LIMITS: Readonly<Record<IntegerType, { min: bigint; max: bigint }>> = {
  i32: { min: -(2n ** 31n), max: 2n ** 31n - 1n },
  u32: { min: 0n, max: 2n ** 32n - 1n },
  i64: { min: -(2n ** 63n), max: 2n ** 63n - 1n },
  u64: { min: 0n, max: 2n ** 64n - 1n },
};

/** Lengths, ranks and indices are `i32`, which bounds both arrays and grids. */
export const MAX_LENGTH = 2 ** 31 - 1;
export const WARP_SIZE = 32;
export const MAX_THREADS_PER_BLOCK = 1024;
export const MAX_BLOCK_DIM = [1024, 1024, 64] as const;

/** A boolean travels as a 32-bit 0 or 1. */
export function getScalarBytes(type: ScalarType): 4 | 8 {
  return type === 'i64' || type === 'u64' || type === 'f64' ? 8 : 4;
}

export function alignUp(offset: number, alignment: number): number {
  return Math.ceil(offset / alignment) * alignment;
}

/** `scalar` is the type that an element is read as, and `ptx` is the type of the instructions that access it. */
export const ARRAY_TYPES = {
  Int8Array: { create: Int8Array, scalar: 'i32', ptx: 's8' },
  Uint8Array: { create: Uint8Array, scalar: 'i32', ptx: 'u8' },
  Uint8ClampedArray: { create: Uint8ClampedArray, scalar: 'i32', ptx: 'u8' },
  Int16Array: { create: Int16Array, scalar: 'i32', ptx: 's16' },
  Uint16Array: { create: Uint16Array, scalar: 'i32', ptx: 'u16' },
  Int32Array: { create: Int32Array, scalar: 'i32', ptx: 's32' },
  Uint32Array: { create: Uint32Array, scalar: 'u32', ptx: 'u32' },
  BigInt64Array: { create: BigInt64Array, scalar: 'i64', ptx: 's64' },
  BigUint64Array: { create: BigUint64Array, scalar: 'u64', ptx: 'u64' },
  Float16Array: { create: Float16Array, scalar: 'f32', ptx: 'u16' },
  Float32Array: { create: Float32Array, scalar: 'f32', ptx: 'f32' },
  Float64Array: { create: Float64Array, scalar: 'f64', ptx: 'f64' },
} as const satisfies Record<string, { create: unknown; scalar: ScalarType; ptx: string }>;

export type ArrayType = keyof typeof ARRAY_TYPES;

export type TypedArray =
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float16Array
  | Float32Array
  | Float64Array;

/** Any typed array with the elements of `T`, whatever kind of buffer is behind it. */
export type SameKind<T extends TypedArray> = TypedArray & {
  readonly [Symbol.toStringTag]: T[typeof Symbol.toStringTag];
};

/** `Float32Array` and its like. */
export interface TypedArrayConstructor<T extends TypedArray = TypedArray> {
  readonly name: string;
  readonly prototype: T;
  readonly BYTES_PER_ELEMENT: number;
}

export function isArrayType(name: unknown): name is ArrayType {
  return typeof name === 'string' && Object.hasOwn(ARRAY_TYPES, name);
}

/** Goes by the tag, which holds for subclasses such as `Buffer` and across realms. */
export function getArrayType(value: unknown): ArrayType | undefined {
  if (!ArrayBuffer.isView(value)) return undefined;
  const tag = (value as Uint8Array)[Symbol.toStringTag];
  return isArrayType(tag) ? tag : undefined;
}

export function getElementBytes(type: ArrayType): number {
  return ARRAY_TYPES[type].create.BYTES_PER_ELEMENT;
}
