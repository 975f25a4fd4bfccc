// The literals and input values of generated programs: mostly small, and sometimes at the boundary of a type.
import { ARRAY_TYPES, type ArrayType, type TypedArray } from '../../src/abi/scalars.js';
import type { Choices } from './choices.js';

/** `integer` is any integer `number`. `number` is any `number` that is not an `f32`. */
export type Type = 'integer' | 'number' | 'f32' | 'bigint' | 'boolean';

export const ALL_ARRAY_TYPES = Object.keys(ARRAY_TYPES) as ArrayType[];

const getValuesNearPowers = (powers: number[]): bigint[] =>
  powers.flatMap((power) =>
    [-2n, -1n, 0n, 1n].flatMap((step) => [1n, -1n].map((sign) => sign * 2n ** BigInt(power) + step)),
  );

const INTEGER_EDGES = [
  ...getValuesNearPowers([5, 7, 8, 15, 16, 24, 30, 31, 31, 31, 32]).map(Number),
  46340,
  46341,
  1e9,
];
const FLOAT_EDGES = [
  [NaN, 0, Infinity, 0.1, 0.5, 0.49999999999999994, 1.5, 2.5, 254.5, 255.5],
  [5e-324, 1e-45, 1e-38, 1e21, 3.4028235e38, 1e39, Number.MAX_VALUE],
  [2 ** 31 - 0.5, 2 ** 32 - 0.5, 2 ** 52 + 1, 2 ** 53, 2 ** 63, 2 ** 64],
].flatMap((values) => values.flatMap((value) => [value, -value]));
const BIGINT_EDGES = getValuesNearPowers([6, 31, 32, 53, 62, 63, 63, 64]).filter(
  (value) => value >= -(2n ** 63n) && value < 2n ** 64n,
);

export function generateInteger(choose: Choices, edgeProbability: number): number {
  if (!choose.drawBoolean(edgeProbability))
    return choose.drawBoolean(0.8) ? choose.drawInteger(0, 9) : choose.drawInteger(-9, 40);
  return choose.drawBoolean(0.7)
    ? choose.pickElement(INTEGER_EDGES)
    : Math.imul(choose.drawInteger(0, 2 ** 24), 2654435761);
}

export function generateFloat(choose: Choices, edgeProbability: number): number {
  if (choose.drawBoolean(edgeProbability))
    return choose.pickElement(choose.pickElement([FLOAT_EDGES, FLOAT_EDGES, INTEGER_EDGES]));
  return choose.drawInteger(-40, 90) / choose.pickElement([1, 2, 4, 7, 10]);
}

export function generateBigint(choose: Choices, edgeProbability: number): bigint {
  return choose.drawBoolean(edgeProbability)
    ? choose.pickElement(BIGINT_EDGES)
    : BigInt(generateInteger(choose, edgeProbability));
}

export function toLiteral(value: number | bigint): string {
  const text = Object.is(value, -0) ? '-0' : `${value}${typeof value === 'bigint' ? 'n' : ''}`;
  return text.startsWith('-') ? `(${text})` : text;
}

export function getElementType(array: ArrayType): Type {
  const { scalar } = ARRAY_TYPES[array];
  return (
    { i32: 'integer', u32: 'integer', i64: 'bigint', u64: 'bigint', f32: 'f32', f64: 'number' } as const
  )[scalar];
}

export function generateArray(
  choose: Choices,
  type: ArrayType,
  length: number,
  getEdgeProbabilityAt: (index: number) => number,
): TypedArray {
  const element = getElementType(type);
  const generateValue =
    element === 'integer' ? generateInteger : element === 'bigint' ? generateBigint : generateFloat;
  const values = Array.from({ length }, (_, index) => {
    const edgeProbability = getEdgeProbabilityAt(index);
    const value = generateValue(choose, edgeProbability);
    // A small negative value would wrap to the top of an unsigned type.
    return type.includes('Uint') && value < 0 && edgeProbability === 0 ? -value : value;
  });
  return Reflect.construct(ARRAY_TYPES[type].create, [values]) as TypedArray;
}
