// Interval arithmetic: the minimum and maximum result of each integer operation.
import { getScalarBytes, INTEGER_LIMITS, type IntegerType } from '../../abi/scalars.js';
import { getIntegerConstant, type Interval, type Opcode, type Value } from '../ir/ir.js';

const getMinBigint = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const getMaxBigint = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export function computeHull(a: Interval, b: Interval): Interval {
  return { min: getMinBigint(a.min, b.min), max: getMaxBigint(a.max, b.max) };
}

/**
 * Returns `a` restricted to `b`. If that is empty, the code is unreachable and any interval is valid, so it returns
 * `a`.
 */
export function intersectIntervals(a: Interval, b: Partial<Interval>): Interval {
  const [min, max] = [getMaxBigint(a.min, b.min ?? a.min), getMinBigint(a.max, b.max ?? a.max)];
  return min <= max ? { min, max } : a;
}

export function containsInterval(outer: Interval, inner: Interval): boolean {
  return outer.min <= inner.min && inner.max <= outer.max;
}

function applyToCorners(a: Interval, b: Interval, apply: (a: bigint, b: bigint) => bigint): Interval {
  const values = [apply(a.min, b.min), apply(a.min, b.max), apply(a.max, b.min), apply(a.max, b.max)];
  return { min: values.reduce(getMinBigint), max: values.reduce(getMaxBigint) };
}

function getMaxMagnitude({ min, max }: Interval): bigint {
  return getMaxBigint(-min, max);
}

function getBitwiseInterval(a: Interval, b: Interval): Interval | undefined {
  if (a.min < 0n || b.min < 0n) return undefined;
  return { min: 0n, max: (1n << BigInt(getMaxBigint(a.max, b.max).toString(2).length)) - 1n };
}

type Rule = (a: Interval, b: Interval, type: IntegerType) => Interval | undefined;

const isShiftCount = (count: Interval, type: IntegerType): boolean =>
  count.min >= 0n && count.max <= getScalarBytes(type) * 8;

const RULES: Partial<Record<Opcode, Rule>> = {
  add: (a, b) => ({ min: a.min + b.min, max: a.max + b.max }),
  sub: (a, b) => ({ min: a.min - b.max, max: a.max - b.min }),
  mul: (a, b) => applyToCorners(a, b, (x, y) => x * y),
  // A division by zero has already failed a check, or has an unspecified result.
  div: (a, b) =>
    b.min >= 0n && b.max > 0n
      ? applyToCorners(a, { min: getMaxBigint(b.min, 1n), max: b.max }, (x, y) => x / y)
      : { min: -getMaxMagnitude(a), max: getMaxMagnitude(a) },
  rem(a, b) {
    const bound = getMaxBigint(getMaxMagnitude(b) - 1n, 0n);
    return {
      min: a.min < 0n ? getMaxBigint(a.min, -bound) : 0n,
      max: a.max > 0n ? getMinBigint(a.max, bound) : 0n,
    };
  },
  abs: (a) => ({ min: getMaxBigint(0n, getMaxBigint(a.min, -a.max)), max: getMaxMagnitude(a) }),
  min: (a, b) => applyToCorners(a, b, getMinBigint),
  max: (a, b) => applyToCorners(a, b, getMaxBigint),
  and(a, b) {
    const masks = [a, b].filter(({ min }) => min >= 0n).map(({ max }) => max);
    return masks.length > 0 ? { min: 0n, max: masks.reduce(getMinBigint) } : undefined;
  },
  or: getBitwiseInterval,
  xor: getBitwiseInterval,
  not: (a) => ({ min: ~a.max, max: ~a.min }),
  shl: (a, b, type) => (isShiftCount(b, type) ? applyToCorners(a, b, (x, y) => x << y) : undefined),
  shr: (a, b, type) => (isShiftCount(b, type) ? applyToCorners(a, b, (x, y) => x >> y) : undefined),
  assumeBelow: (_, b) => ({ min: 0n, max: getMaxBigint(b.max - 1n, 0n) }),
  select: computeHull,
  convert: (a) => a,
};

/**
 * Returns the interval of `op` on `a` and `b` before wrapping, if it is bounded. For `select`, they are the two
 * choices.
 */
export function getUnwrappedInterval(
  op: Opcode,
  type: IntegerType,
  a: Interval,
  b = a,
): Interval | undefined {
  return RULES[op]?.(a, b, type);
}

export function getTypeLimits(type: IntegerType): Interval {
  return INTEGER_LIMITS[type];
}

/** Returns the interval that holds for the integer `value` at every use. */
export function getOwnInterval(value: Value): Interval {
  const constant = getIntegerConstant(value);
  return constant === undefined
    ? (value.interval ?? getTypeLimits(value.type as IntegerType))
    : { min: constant, max: constant };
}
