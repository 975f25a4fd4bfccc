// Maps an array element to the 32- or 64-bit word on which atomic instructions operate.
import type { AtomicAccess, AtomicOrder, AtomicScope } from '../../abi/primitives.js';
import type { TypedArray } from '../../abi/scalars.js';
import { fromWord, is64BitType, toWord } from '../intrinsics/bits.js';
import { addressOf, throwCompileError, spaceOf, typeOf } from '../intrinsics/primitives.js';
import { f32, f64, i32, i64, u32, u64, type Numeric } from '../intrinsics/scalars.js';

/** The threads among which an operation is atomic and orders memory. */
export type Scope = 'block' | 'device' | 'system';

export type AtomicArray = Exclude<TypedArray, Uint8ClampedArray | Float16Array>;

const PTX_SCOPES: Readonly<Record<string, AtomicScope | undefined>> = Object.freeze({
  block: 'cta',
  device: 'gpu',
  system: 'sys',
});

/** The width and signedness of the element types that are narrower than a 32-bit word. */
const NARROW_TYPES: Readonly<Record<string, { bits: number; isSigned: boolean } | undefined>> = Object.freeze(
  {
    Int8Array: Object.freeze({ bits: 8, isSigned: true }),
    Uint8Array: Object.freeze({ bits: 8, isSigned: false }),
    Int16Array: Object.freeze({ bits: 16, isSigned: true }),
    Uint16Array: Object.freeze({ bits: 16, isSigned: false }),
  },
);

export function toPtxScope(scope: Scope): AtomicScope {
  'use gpu';
  return (
    PTX_SCOPES[scope] ??
    throwCompileError(`There is no scope ${scope}.`, "Use 'block', 'device' or 'system'.")
  );
}

/**
 * The PTX memory model makes two accesses atomic with respect to each other only if they cover the same bytes and each
 * one's scope includes the other's thread. There is no 8-bit read-modify-write, so every atomic access to a narrow
 * element, loads and stores included, is an access to the aligned 32-bit word that contains it.
 */
export interface AtomicElement {
  /** The result of `typeOf` for the array. */
  readonly type: string;
  readonly isFloat: boolean;
  /** Whether the word at `address` also holds neighbouring elements. */
  readonly isNarrow: boolean;
  readonly space: AtomicAccess['space'];
  readonly address: Numeric;
  readonly wordType: 'u32' | 'u64';
  /** Returns the attributes of an instruction on the word. */
  describeAccess(
    operation: AtomicAccess['operation'],
    order: AtomicOrder,
    type: AtomicAccess['type'],
  ): AtomicAccess;
  /** Converts `value` as a store to the array would. */
  convertValue(value: Numeric): Numeric;
  /** Returns the element's value in `word`. */
  extractValue(word: u64): Numeric;
  /** Returns `word` with the element replaced by `value`. */
  insertValue(word: u64, value: Numeric): u64;
}

/** Describes `array[index]`, after a bounds check. */
export function locateElement(array: AtomicArray, index: i32, scope: Scope): AtomicElement {
  'use gpu';
  const [space, type] = [spaceOf(array), typeOf(array)];
  if (space === 'local' || type === 'Uint8ClampedArray') {
    return throwCompileError(
      'There are no atomics on a local array or a Uint8ClampedArray.',
      'Use a plain access, or another kind of array.',
    );
  }
  if (type === 'Float16Array') {
    return throwCompileError(
      'There are no atomics on a Float16Array.',
      'Accumulate in a Float32Array, and convert it afterwards.',
    );
  }
  const narrow = NARROW_TYPES[type];
  const unusedBits = 32 - (narrow?.bits ?? 32);
  const elementAddress = addressOf(array, index);
  const wordAddress = typeof elementAddress === 'bigint' ? elementAddress & ~3n : u32(elementAddress & ~3);
  const shift = narrow ? (i32(elementAddress) & 3) * 8 : 0;
  const isFloat = type === 'f32' || type === 'f64';
  // Another block may own a neighbouring element of the word, so block scope would not include all of its users.
  const ptxScope = toPtxScope(narrow && space === 'global' && scope === 'block' ? 'device' : scope);
  return {
    type,
    isFloat,
    isNarrow: narrow !== undefined,
    space,
    address: narrow ? wordAddress : elementAddress,
    wordType: is64BitType(type) ? 'u64' : 'u32',
    describeAccess: (operation, order, accessType) => ({
      operation,
      order,
      scope: ptxScope,
      space,
      type: accessType,
    }),
    convertValue(value: Numeric): Numeric {
      if ((typeof value === 'bigint') !== (type === 'i64' || type === 'u64')) {
        throwCompileError(
          `This array cannot hold a value of type ${typeof value}.`,
          typeof value === 'number'
            ? 'Convert the value with BigInt(...).'
            : typeof value === 'bigint'
              ? 'Convert the value with Number(...).'
              : 'Pass the array, the index and a bigint.',
        );
      }
      if (isFloat) return type === 'f32' ? f32(value) : f64(value);
      if (narrow) {
        const shifted = i32(value) << unusedBits;
        return narrow.isSigned ? shifted >> unusedBits : i32(shifted >>> unusedBits);
      }
      if (type === 'i64') return i64(value);
      if (type === 'u64') return u64(value);
      return type === 'u32' ? u32(value) : i32(value);
    },
    extractValue(word: u64): Numeric {
      return narrow ? this.convertValue(u32(word) >>> shift) : fromWord(word, type);
    },
    insertValue(word: u64, value: Numeric): u64 {
      if (!narrow) return toWord(value);
      const mask = (-1 >>> unusedBits) << shift;
      return toWord((u32(word) & ~mask) | ((i32(value) << shift) & mask));
    },
  };
}
