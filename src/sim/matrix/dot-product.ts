// The arithmetic of a tensor core: one element of D, from a line of A, a line of B and an element of C.
import type { Opcode } from '../../ptx/decoder.js';
import { asF64, asWords } from '../semantics/bits.js';
import { computeFma64 } from '../semantics/fma.js';
import { roundToHalf } from '../semantics/halves.js';
import { clampToRange, roundToF32 } from '../semantics/rounding.js';
import type { Fragment } from './fragment.js';

/** The terms of a sum keep this many bits below the largest exponent among them, and the rest are truncated. */
const ALIGNMENT_SCALE = 2 ** 25;
const MIN_NORMAL_F16 = 2 ** -14;
const MIN_NORMAL_F32 = 2 ** -126;
/** Terms are never aligned to an exponent below that of this value. */
const MIN_ALIGNED_MAGNITUDE = 2 ** -133;
/** `wmma` adds tf32 products in groups of this many. */
const WMMA_TF32_GROUP_LENGTH = 4;

/** The decoded elements of a matrix, line by line. */
export class MatrixValues {
  readonly values: Float64Array;
  /** For each element, 2 to the power of its exponent field, or 0 for a zero. Set only for the narrow float types. */
  readonly magnitudes: Float64Array;
  readonly #minNormal: number;

  constructor({ lineCount, lineLength, type }: Fragment) {
    this.values = new Float64Array(lineCount * lineLength);
    this.magnitudes = new Float64Array(lineCount * lineLength);
    // An H100 converts 8-bit floats to f16 before it multiplies them.
    this.#minNormal = ['bf16', 'tf32'].includes(type) ? MIN_NORMAL_F32 : MIN_NORMAL_F16;
  }

  setElement(index: number, value: number): void {
    this.values[index] = value;
    this.magnitudes[index] = getMagnitude(value, this.#minNormal);
  }
}

/** Returns `addend` plus the dot product of the lines that start at the indices `startA` and `startB`. */
export type DotProduct = (startA: number, startB: number, addend: number) => number;

function getMagnitude(value: number, minNormal: number): number {
  if (value === 0 || !Number.isFinite(value)) return 0;
  asF64[0] = value;
  asWords[0] = 0;
  asWords[1] &= 0x7ff0_0000;
  return Math.max(asF64[0], minNormal);
}

function truncateToF32(sum: number): number {
  return Math.abs(sum) >= 2 ** 128 ? sum * Infinity : roundToF32(sum, 'rz') + 0;
}

/** Adds the exact products at `positions` in one step, as an H100 does. The result is exact in a double. */
function createFusedSum(
  a: MatrixValues,
  b: MatrixValues,
  positions: Int32Array,
  minNormal: number,
): DotProduct {
  return (startA, startB, addend) => {
    let magnitude = Math.max(getMagnitude(addend, minNormal), MIN_ALIGNED_MAGNITUDE);
    for (let index = 0; index < positions.length; index++) {
      const product = a.magnitudes[startA + positions[index]] * b.magnitudes[startB + positions[index]];
      if (product > magnitude) magnitude = product;
    }
    const scale = ALIGNMENT_SCALE / magnitude;
    let sum = Math.trunc(addend * scale) + 0;
    for (let index = 0; index < positions.length; index++)
      sum += Math.trunc(a.values[startA + positions[index]] * b.values[startB + positions[index]] * scale);
    return sum / scale;
  };
}

function createFloatDotProduct(
  { name }: Opcode,
  { type, lineLength, elementBits }: Fragment,
  a: MatrixValues,
  b: MatrixValues,
  isHalfAccumulator: boolean,
): DotProduct {
  const positions = Int32Array.from({ length: lineLength }, (_, position) => position);
  if (isHalfAccumulator) {
    const computeSum = createFusedSum(a, b, positions, MIN_NORMAL_F16);
    // A sum that underflows becomes +0, whatever its sign.
    return (startA, startB, addend) => roundToHalf(computeSum(startA, startB, addend), 'f16', 'rn') + 0;
  }
  const createSum = (isIncluded: (position: number) => boolean): DotProduct => {
    const computeSum = createFusedSum(a, b, positions.filter(isIncluded), MIN_NORMAL_F32);
    return (startA, startB, addend) => truncateToF32(computeSum(startA, startB, addend));
  };
  const chainSums = (isInFirst: (position: number) => boolean): DotProduct => {
    const [addFirst, addSecond] = [createSum(isInFirst), createSum((position) => !isInFirst(position))];
    return (startA, startB, addend) => addSecond(startA, startB, addFirst(startA, startB, addend));
  };
  if (name === 'wmma' && type === 'tf32') return chainSums((position) => position < WMMA_TF32_GROUP_LENGTH);
  if (elementBits !== 8) return createSum(() => true);
  // The low halves of the registers are multiplied first, then the high halves, and C is added last.
  const addProducts = chainSums((position) => position % 4 < 2);
  return (startA, startB, addend) => addProducts(startA, startB, 0) + addend;
}

/**
 * Returns the dot product of `opcode` over the values `a` and `b`, where `fragment` describes A. Its result still has
 * to be rounded to nearest, or wrapped, to the type of D. `isHalfAccumulator` is true if both C and D are f16.
 */
export function createDotProduct(
  opcode: Opcode,
  fragment: Fragment,
  a: MatrixValues,
  b: MatrixValues,
  isHalfAccumulator: boolean,
): DotProduct {
  const { type, lineLength } = fragment;
  const createChain =
    (addTerm: (left: number, right: number, sum: number) => number): DotProduct =>
    (startA, startB, addend) => {
      let sum = addend;
      for (let position = 0; position < lineLength; position++)
        sum = addTerm(a.values[startA + position], b.values[startB + position], sum);
      return sum;
    };
  if (type === 'f64') return createChain(computeFma64);
  if (opcode.modifiers.includes('xor')) return createChain((left, right, sum) => sum + (left ^ right));
  if (!/^[bsu]\d/.test(type)) return createFloatDotProduct(opcode, fragment, a, b, isHalfAccumulator);
  const computeSum = createChain((left, right, sum) => sum + left * right);
  if (!opcode.modifiers.includes('satfinite')) return computeSum;
  return (startA, startB, addend) =>
    clampToRange(computeSum(startA, startB, addend), -(2 ** 31), 2 ** 31 - 1);
}
