// The arrays that a kernel allocates itself, and the conversion of a value to an array's element type.
import type { TypedArray, TypedArrayConstructor } from '../../abi/scalars.js';
import { definePrimitive } from './primitives.js';

type ArrayAllocator = <T extends TypedArray>(type: TypedArrayConstructor<T>, length: number) => T;

/**
 * Returns an uninitialized array of `type` that the threads of a block share. `length` must be a constant, or depend
 * only on the kernel's arguments and `blockDim`.
 * @example const tile = shared(Float32Array, blockDim.x);
 */
export const shared = definePrimitive<ArrayAllocator>('shared');

/**
 * Returns an array of `type` in device memory that all threads share. It is zeroed when the launch starts, and freed
 * when it ends. Each call site is one array, however often it runs. `length` may depend only on the kernel's arguments,
 * `blockDim` and `gridDim`.
 * @example const partials = scratch(Float32Array, gridDim.x);
 */
export const scratch = definePrimitive<ArrayAllocator>('scratch');

/**
 * Returns a zeroed array of `type` that is private to this thread. `length` must be a constant.
 * @example const stack = local(Int32Array, 32);
 */
export const local = definePrimitive<ArrayAllocator>('local', (type, length) =>
  Reflect.construct(type as never, [length]),
);

/**
 * Returns the element that storing `value` in `array` would produce. It does not access `array`.
 * @example const wrapped = convertToElement(bytes, sum);
 */
export const convertToElement = definePrimitive<
  <T extends TypedArray>(array: T, value: T[number]) => T[number]
>('convertToElement', (array, value) => (Reflect.construct(array.constructor, [[value]]) as TypedArray)[0]);
