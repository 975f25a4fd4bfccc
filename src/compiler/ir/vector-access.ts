// Emits loads and stores of several consecutive elements, as inline PTX. Elements of 8 or 16 bits are packed into words.
import { ARRAY_TYPES, getElementBytes, type ArrayType, type ScalarType } from '../../abi/scalars.js';
import { createNumericConstant, type Builder } from './builder.js';
import { createInlineAsm } from './inline-asm.js';
import { createValue, type Interval, type Space, type Value } from './ir.js';

/** The sizes of the hardware's accesses, widest first. */
export const ACCESS_BYTES = [16, 8, 4, 2, 1];
export const WORD_BYTES = 4;

/** One `ld` or `st` of `elementCount` elements, from element `first` of the vector. */
export interface VectorAccess {
  readonly element: ArrayType;
  readonly first: number;
  readonly elementCount: number;
  /** The opcode's modifiers, such as `global.v4.f32`. */
  readonly modifiers: string;
  readonly byteOffset: number;
  readonly registerType: ScalarType;
  /** More than 1 if 8- or 16-bit elements are packed into words. */
  readonly elementsPerRegister: number;
}

/** Splits `length` elements into accesses of decreasing size, of which none exceeds `alignment` bytes. */
export function planAccesses(
  space: Space,
  element: ArrayType,
  length: number,
  alignment: number,
): VectorAccess[] {
  const elementBytes = getElementBytes(element);
  const { scalar, ptx } = ARRAY_TYPES[element];
  const accesses: VectorAccess[] = [];
  for (let first = 0; first < length; first += accesses.at(-1)!.elementCount) {
    const bytes = ACCESS_BYTES.find((size) => size <= Math.min(alignment, (length - first) * elementBytes))!;
    const registerBytes = Math.max(elementBytes, Math.min(bytes, WORD_BYTES));
    const vector = bytes > registerBytes ? `.v${bytes / registerBytes}` : '';
    accesses.push({
      element,
      first,
      elementCount: bytes / elementBytes,
      modifiers: `${space}${vector}.${registerBytes > elementBytes ? `b${registerBytes * 8}` : ptx}`,
      byteOffset: first * elementBytes,
      registerType: scalar,
      elementsPerRegister: registerBytes / elementBytes,
    });
  }
  return accesses;
}

/** Emits the load `access` of the vector at `address`, and returns its registers. */
export function emitVectorLoad(builder: Builder, address: Value, access: VectorAccess): Value[] {
  const { elementCount, elementsPerRegister, modifiers, byteOffset, registerType } = access;
  const results = Array.from({ length: elementCount / elementsPerRegister }, () => createValue(registerType));
  const names = results.map((_, index) => `$${index}`).join(', ');
  const text = [`ld.${modifiers} ${results.length > 1 ? `{${names}}` : names}, [`, `+${byteOffset}];`];
  const { location } = builder;
  builder.body.push(
    createInlineAsm({ text, args: [address], results, effect: 'read', isPlainAccess: true, location }),
  );
  return results;
}

/** Returns a word of four bytes from `low` and `high`. Each hexadecimal digit of `selector` picks one, as in `prmt`. */
export function emitBytePermutation(
  builder: Builder,
  [low, high]: readonly Value[],
  selector: Value | number,
  interval?: Interval,
): Value {
  const results = [createValue('i32', interval)];
  const args = [low, high, typeof selector === 'number' ? createNumericConstant('i32', selector) : selector];
  const text = ['prmt.b32 $0, ', ', ', ', ', ';'];
  builder.body.push(createInlineAsm({ text, args, results, effect: 'none', location: builder.location }));
  return results[0];
}

/** Returns element `index` of `register`, extended as a load from an array of type `element` extends it. */
export function emitExtraction(builder: Builder, element: ArrayType, register: Value, index: number): Value {
  const bytes = getElementBytes(element);
  if (bytes >= WORD_BYTES) return register;
  const isSigned = ARRAY_TYPES[element].ptx.startsWith('s');
  // Digit 4 picks a zero, and a digit's top bit replicates the sign of its byte.
  const extension = isSigned ? 8 + (index + 1) * bytes - 1 : 4;
  const selector = [3, 2, 1, 0].reduce(
    (digits, byte) => 16 * digits + (byte < bytes ? index * bytes + byte : extension),
    0,
  );
  const valueCount = 1n << BigInt(8 * bytes);
  const min = isSigned ? -valueCount / 2n : 0n;
  return emitBytePermutation(builder, [register, createNumericConstant('i32', 0)], selector, {
    min,
    max: min + valueCount - 1n,
  });
}

/** Packs the low `bytes` bytes of each of `elements`, of which there are 1, 2 or 4, into one register. */
function packElements(builder: Builder, elements: readonly Value[], bytes: number): Value {
  if (elements.length === 1) return elements[0];
  const half = elements.length / 2;
  const halves = [elements.slice(0, half), elements.slice(half)].map((part) =>
    packElements(builder, part, bytes),
  );
  return emitBytePermutation(builder, halves, half * bytes === 1 ? 0x40 : 0x5410);
}

/** Returns the elements in the `registers` of `access`. An unpacked one is extended too, which gives it an interval. */
export function unpackRegisters(
  builder: Builder,
  access: VectorAccess,
  registers: readonly Value[],
): Value[] {
  return registers.flatMap((register) =>
    Array.from({ length: access.elementsPerRegister }, (_, index) =>
      emitExtraction(builder, access.element, register, index),
    ),
  );
}

/** Emits the store `access` of the vector at `address`. `vector` holds the elements of all the accesses. */
export function emitVectorStore(
  builder: Builder,
  address: Value,
  access: VectorAccess,
  vector: readonly Value[],
): void {
  const { element, first, elementCount, elementsPerRegister, modifiers, byteOffset } = access;
  const registers = Array.from({ length: elementCount / elementsPerRegister }, (_, index) => {
    const start = first + index * elementsPerRegister;
    return packElements(builder, vector.slice(start, start + elementsPerRegister), getElementBytes(element));
  });
  const [open, close] = registers.length > 1 ? '{}' : ['', ''];
  const separators = registers.slice(1).map(() => ', ');
  const text = [`st.${modifiers} [`, `+${byteOffset}], ${open}`, ...separators, `${close};`];
  const { location } = builder;
  builder.body.push(
    createInlineAsm({
      text,
      args: [address, ...registers],
      results: [],
      effect: 'write',
      isPlainAccess: true,
      location,
    }),
  );
}
