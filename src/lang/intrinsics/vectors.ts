// Loads and stores of consecutive elements.
import type { TypedArray } from '../../abi/scalars.js';
import { definePrimitive } from './primitives.js';
import type { i32 } from './scalars.js';

/** A tuple of `Length` elements, or an array if `Length` is not a literal type. */
type Vector<Element, Length extends number, Prefix extends Element[] = []> = number extends Length
  ? Element[]
  : Prefix['length'] extends Length
    ? Prefix
    : Vector<Element, Length, [...Prefix, Element]>;

/**
 * Returns the `count` elements of `array` from `index` as a tuple, in the widest loads that their address allows, up to
 * 16 bytes. `count` is a constant from 1 to 64. It fails as `bounds` unless all the elements are inside `array`.
 * @example const [x, y, z, mass] = loadVector(bodies, 4 * i, 4);
 */
export const loadVector =
  definePrimitive<
    <T extends TypedArray, Length extends number>(
      array: T,
      index: i32,
      count: Length,
    ) => Vector<T[number], Length>
  >('loadVector');

/**
 * Writes the tuple `values` to `array` from `index`, in the widest stores that their address allows, up to 16 bytes.
 * Each value is converted as by an assignment. It fails as `bounds`, and writes nothing, unless all of them fit.
 * @example storeVector(pixels, 4 * i, [red, green, blue, 255]);
 */
export const storeVector =
  definePrimitive<<T extends TypedArray>(array: T, index: i32, values: readonly T[number][]) => void>(
    'storeVector',
  );

/** An array as whole vectors. An `index` counts vectors, and fails as `bounds` unless it is below `length`. */
export interface VectorView<Element, Length extends number = number> {
  readonly length: i32;
  readonly load: (index: i32) => Vector<Element, Length>;
  readonly store: (index: i32, values: readonly Element[]) => void;
}

/**
 * Returns `array` as vectors of `count` elements, whose accesses need no branch on their alignment. It fails as `bounds`
 * unless `array` starts at a multiple of the largest power of two, up to 16 bytes, that divides the size of a vector.
 * @example const [x, y, z, mass] = viewVectors(bodies, 4).load(i);
 */
export const viewVectors =
  definePrimitive<
    <T extends TypedArray, Length extends number>(array: T, count: Length) => VectorView<T[number], Length>
  >('viewVectors');
