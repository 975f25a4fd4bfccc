// The types that relate a kernel's function to its calls.
import type { TypedArray } from '../../abi/scalars.js';
import type { DeviceArray } from './device-array.js';

// oxlint-disable-next-line typescript/no-explicit-any -- only `any` is assignable both to and from every buffer type
type AnyBuffer = any;

/** The element types of new device arrays, which can be swapped with arrays that were copied from any kind of buffer. */
export interface TypedArraysByName {
  Int8Array: Int8Array<AnyBuffer>;
  Uint8Array: Uint8Array<AnyBuffer>;
  Uint8ClampedArray: Uint8ClampedArray<AnyBuffer>;
  Int16Array: Int16Array<AnyBuffer>;
  Uint16Array: Uint16Array<AnyBuffer>;
  Int32Array: Int32Array<AnyBuffer>;
  Uint32Array: Uint32Array<AnyBuffer>;
  BigInt64Array: BigInt64Array<AnyBuffer>;
  BigUint64Array: BigUint64Array<AnyBuffer>;
  Float16Array: Float16Array<AnyBuffer>;
  Float32Array: Float32Array<AnyBuffer>;
  Float64Array: Float64Array<AnyBuffer>;
}

export type BuiltinArrayConstructor = (typeof globalThis)[keyof TypedArraysByName];

type Opaque = string | symbol | null | Function | PromiseLike<unknown> | DeviceArray;

/** `T` with `never` for each part that cannot be passed to a device. An object may have methods. */
type Portable<T, Leaves> = T extends Leaves
  ? T
  : T extends Opaque | TypedArray
    ? never
    : T extends readonly unknown[]
      ? number extends T['length']
        ? never
        : { [K in keyof T]: Portable<T[K], Leaves> }
      : { [K in keyof T]: T[K] extends Function ? T[K] : Portable<T[K], Leaves> };

type Plain = number | bigint | boolean | undefined;

/** A result may be an array literal, whose length its type does not show. */
type Returnable<T> = T extends Plain | void | string | null
  ? T
  : T extends Opaque | TypedArray
    ? never
    : { [K in keyof T]: Returnable<T[K]> };

/** The function is inferred whole, so that a parameter with a default takes its type from that. */
export type ParametersOf<F> = F extends (...args: infer A) => unknown ? A : never;
export type ResultOf<F> = F extends (...args: never) => infer R ? R : never;

/** Unless these can be a kernel's parameters and result, adds a requirement that no function meets and that names the error. */
export type KernelCheck<A extends unknown[], R> = [A] extends [
  { [K in keyof A]: Portable<A[K], Plain | TypedArray> },
]
  ? [R] extends [Returnable<R>]
    ? unknown
    : { 'a kernel is not async, and returns only numbers, booleans, and objects or tuples of them': never }
  : { 'a kernel takes only numbers, booleans, typed arrays, and objects or tuples of them': never };

/** A list of any length is a struct for an external kernel. Its type is recursive, so it cannot be mapped. */
type IsPassedUnchanged<T> = T extends readonly unknown[]
  ? number extends T['length']
    ? true
    : false
  : T extends Plain
    ? true
    : false;

/** What `run` takes for a parameter of type `T`. */
export type RunArgument<T, Union = T> = T extends TypedArray
  ? T | DeviceArray<T> | DeviceArray<Extract<Union, TypedArray>>
  : IsPassedUnchanged<T> extends true
    ? T
    : { readonly [K in keyof T]: RunArgument<T[K]> };

/** What `enqueue` takes for a parameter of type `T`. */
export type DeviceArgument<T, Union = T> = T extends TypedArray
  ? DeviceArray<T> | DeviceArray<Extract<Union, TypedArray>>
  : IsPassedUnchanged<T> extends true
    ? T
    : { readonly [K in keyof T]: DeviceArgument<T[K]> };

export type RunArguments<A extends unknown[]> = { [K in keyof A]: RunArgument<A[K]> };
export type DeviceArguments<A extends unknown[]> = { [K in keyof A]: DeviceArgument<A[K]> };
