// Lays out the streams of an elementwise kernel as aligned vectors, and emits their loads and stores.
import { getElementBytes } from '../../../abi/scalars.js';
import { createNumericConstant, type Builder } from '../../ir/builder.js';
import type { Value } from '../../ir/ir.js';
import {
  ACCESS_BYTES,
  emitBytePermutation,
  emitVectorLoad,
  emitVectorStore,
  planAccesses,
  unpackRegisters,
  WORD_BYTES,
  type VectorAccess,
} from '../../ir/vector-access.js';
import { isWritten, type Stream } from './streams.js';

export const CACHE_LINE_BYTES = 128;
/** The inverse of 3 modulo `CACHE_LINE_BYTES`. */
const INVERSE_OF_THREE = 43;

/** Returns the largest power of two that divides the bytes of `stream` in one iteration. */
export function getUnitBytes({ element, stride }: Stream): number {
  return getElementBytes(element) * (stride & -stride);
}

/**
 * Returns the first position at which `stream`, whose position 0 is at `start`, begins a cache line. If there is none,
 * it is misaligned at every position.
 */
export function emitAlignedPosition(builder: Builder, stream: Stream, start: Value): Value {
  const gap = builder.emitOpcode(
    'mul',
    builder.emitConvert('i32', start),
    stream.stride === 3 ? -INVERSE_OF_THREE : -1,
  );
  return builder.emitOpcode(
    'div',
    builder.emitOpcode('and', gap, CACHE_LINE_BYTES - 1),
    getUnitBytes(stream),
  );
}

interface LayoutOptions {
  readonly vectorLength: number;
  /** The address of position 0. */
  readonly start: Value;
  /** Vectors start at this position, plus multiples of `vectorLength`. */
  readonly alignedPosition: Value;
  /** Whether `alignedPosition` was computed from this stream. */
  readonly isAnchor: boolean;
}

export class StreamLayout {
  readonly start: Value;
  /** The distance of each vector from the aligned address before it. Only a stream that is not written may have one. */
  readonly misalignment: Value;
  /** Whether loads must correct for `misalignment`. */
  readonly isShifted: boolean;
  readonly #builder: Builder;
  readonly #positionBytes: number;
  readonly #vectorBytes: number;
  /** All of `#accesses` have this size. */
  readonly #accessBytes: number;
  readonly #accesses: readonly VectorAccess[];

  constructor(
    builder: Builder,
    stream: Stream,
    { vectorLength, start, alignedPosition, isAnchor }: LayoutOptions,
  ) {
    const { element, stride } = stream;
    const elementBytes = getElementBytes(element);
    const widestBytes = Math.min(ACCESS_BYTES[0], vectorLength * getUnitBytes(stream));
    this.#builder = builder;
    this.#positionBytes = stride * elementBytes;
    this.#vectorBytes = vectorLength * this.#positionBytes;
    this.#accessBytes = widestBytes < WORD_BYTES ? elementBytes : widestBytes;
    this.#accesses = planAccesses('global', element, vectorLength * stride, this.#accessBytes);
    this.start = start;
    const isAligned = this.#accessBytes === elementBytes || (isAnchor && stride % 2 === 1);
    const lowBits = builder.emitConvert('i32', this.#emitAddress(start, alignedPosition));
    this.misalignment = isAligned
      ? createNumericConstant('i32', 0)
      : builder.emitOpcode('and', lowBits, this.#accessBytes - 1);
    this.isShifted = !isAligned && !isWritten(stream);
  }

  /** Returns the registers of the aligned memory in which the vector at `position` starts. */
  emitLoad(position: Value): Value[] {
    const address = this.#emitAlignedAddress(position);
    return this.#accesses.flatMap((access) => emitVectorLoad(this.#builder, address, access));
  }

  /** Returns the registers of the end of the vector at `position`, which `emitLoad` misses if it is misaligned. */
  emitOverhangLoad(position: Value): Value[] {
    const builder = this.#builder;
    // An aligned stream may be the same memory as a written one, whose next vector belongs to another thread.
    const distance = builder.emitSelect(
      builder.emitOpcode('eq', this.misalignment, 0),
      0,
      createNumericConstant('u64', this.#vectorBytes),
    );
    return emitVectorLoad(
      builder,
      builder.emitOpcode('add', this.#emitAlignedAddress(position), distance),
      this.#accesses[0],
    );
  }

  /** Returns the registers of the vector that starts `misalignment` bytes into `registers`, followed by `overhang`. */
  emitRealignment(registers: readonly Value[], overhang: readonly Value[]): Value[] {
    const [builder, { misalignment }] = [this.#builder, this];
    const isPacked = this.#accesses[0].elementsPerRegister > 1;
    let window = [...registers, ...overhang];
    /** Replaces each register by the bytes that start `byteOffset` into it and the one at `distance` after it. */
    const shiftWindow = (distance: number, byteOffset: Value): void => {
      window = window.slice(distance).map((next, index) => {
        if (!isPacked)
          return builder.emitSelect(builder.emitOpcode('eq', byteOffset, 0), window[index], next);
        const selector = builder.emitOpcode('add', builder.emitOpcode('mul', byteOffset, 0x1111), 0x3210);
        return emitBytePermutation(builder, [window[index], next], selector);
      });
    };
    const registerBytes = this.#accessBytes / overhang.length;
    for (let distance = overhang.length >> 1; distance > 0; distance >>= 1)
      shiftWindow(
        distance,
        builder.emitOpcode('and', builder.emitOpcode('div', misalignment, distance), registerBytes),
      );
    if (isPacked) shiftWindow(1, builder.emitOpcode('and', misalignment, WORD_BYTES - 1));
    return window.slice(0, registers.length);
  }

  unpackElements(registers: readonly Value[]): Value[] {
    return unpackRegisters(this.#builder, this.#accesses[0], registers);
  }

  emitStore(position: Value, elements: readonly Value[]): void {
    const address = this.#emitAlignedAddress(position);
    for (const access of this.#accesses) emitVectorStore(this.#builder, address, access, elements);
  }

  #emitAddress(start: Value, position: Value): Value {
    return this.#builder.emitOpcode(
      'scaledAdd',
      start,
      position,
      createNumericConstant('i32', this.#positionBytes),
    );
  }

  #emitAlignedAddress(position: Value): Value {
    const builder = this.#builder;
    const start = this.isShifted
      ? builder.emitOpcode('sub', this.start, builder.emitConvert('u64', this.misalignment))
      : this.start;
    return this.#emitAddress(start, position);
  }
}
