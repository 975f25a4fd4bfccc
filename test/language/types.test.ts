// The scalar types, how they mix, and where integers overflow or wrap.
'use gpu';
import { describe, expect, test } from 'vitest';
import { f32, f64, i32, i64, typeOf, u32, u64 } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

const OVERFLOW = { kind: 'overflow' };

describe('types', () => {
  test('a parameter has the type of its annotation, and a number is f64', async () => {
    const getTypes = (a: i32, b: u32, c: f32, d: number, e: i64, f: u64, g: boolean) =>
      [a, b, c, d, e, f, g].map((value) => typeOf(value));
    expect(await runKernel(getTypes, 1, 1, 1, 1, 1n, 1n, true)).toEqual(
      'i32 u32 f32 f64 i64 u64 boolean'.split(' '),
    );
  });

  test('an alias or an interface gives its types', async () => {
    type Real = f32;
    interface Size {
      width: i32;
      scale?: Real;
    }
    const getTypes = ({ width, scale }: Size) => [typeOf(width), typeOf(scale)];
    expect(await runKernel(getTypes, { width: 2, scale: 2 })).toEqual(['i32', 'f32']);
  });

  test('a literal adapts to the other operand, and an integer with f32 gives f64', async () => {
    const getTypes = (n: i32, x: f32, y: f64) =>
      [n + 1, x * 0.1, n * 0.5, n * x, x + y, n / 2].map((v) => typeOf(v));
    expect(await runKernel(getTypes, 1, 1, 1)).toEqual(['i32', 'f32', 'f64', 'f64', 'f64', 'f64']);
  });

  test('comparisons are exact for every mix', () =>
    expectSameAsHost(
      (x: f32, n: i32, m: u32, big: i64, y: f64) => [
        x === 0.1,
        x > 0.1,
        n < m,
        n < 2 ** 31,
        big > y,
        big <= y,
        y < big,
      ],
      [Math.fround(0.1), -1, 2 ** 32 - 1, 2n ** 53n + 1n, 2 ** 53],
      [0, 2 ** 31 - 1, 0, 2n ** 63n - 1n, 2 ** 63],
      [NaN, 0, 0, 1n, NaN],
      [1, 0, 0, -2n, -1.5],
    ));

  test('i32 and u32 mix without overflow', () =>
    expectSameAsHost(
      (n: i32, m: u32) => [n + m, n - m, -m, Math.min(n, m)],
      [-(2 ** 31), 2 ** 32 - 1],
      [5, 7],
    ));

  test("a helper takes its caller's type, unless it names one", async () => {
    const doubleGenericValue = <T extends number>(value: T) => value * 2;
    const doubleF32 = (value: f32) => value * 2;
    const getTypes = (n: i32, x: f32) =>
      [doubleGenericValue(n), doubleGenericValue(x), doubleF32(n)].map((value) => typeOf(value));
    expect(await runKernel(getTypes, 1, 1)).toEqual(['i32', 'f32', 'f32']);
  });

  test('each assignment has its own type, widened where paths merge', async () => {
    const getTypes = (n: i32) => {
      let value = n;
      const before = typeOf(value);
      if (n > 0) value /= 2;
      return [before, typeOf(value), value];
    };
    expect(await runKernel(getTypes, 3)).toEqual(['i32', 'f64', 1.5]);
  });

  test('an accumulator sums floats in f64, unless it is annotated', async () => {
    const getTypes = (values: Float32Array) => {
      let exact = 0;
      let fast: f32 = 0;
      const pair: f32[] = [0, 0];
      for (const value of values) [exact, fast, pair[1]] = [exact + value, fast + value, pair[1] + value];
      return [typeOf(exact), typeOf(fast), typeOf(pair[1])];
    };
    expect(await runKernel(getTypes, Float32Array.of(1, 2))).toEqual(['f64', 'f32', 'f32']);
  });

  test('an integer annotation checks what it is given', async () => {
    const convertToI32 = (x: f64): i32 => x;
    expect(await runKernel(convertToI32, 3)).toBe(3);
    await expect(runKernel(convertToI32, 3.5)).rejects.toMatchObject(OVERFLOW);
  });

  test('as, satisfies and ! convert nothing', async () => {
    // oxlint-disable-next-line typescript/no-unnecessary-type-assertion -- the needless cast is what is tested
    const getElementType = (x: Float32Array, at?: i32) => typeOf(x[at!] satisfies f32 as i32);
    expect(await runKernel(getElementType, Float32Array.of(1.5), 0)).toBe('f32');
  });

  test('the conversions give what they give on the host', () =>
    expectSameAsHost(
      (x: f64, big: i64) => [
        i32(x),
        u32(x),
        f32(x),
        i64(x),
        i32(big),
        u64(big),
        f64(big),
        Number(x > 0),
        BigInt(i32(x)),
      ],
      [-3.9, -5n],
      [2 ** 40 + 0.5, 2n ** 62n + 3n],
    ));

  test('f32 arithmetic rounds to f32, and fuses a product with a sum in one expression', async () => {
    const computeSums = (x: f32) => {
      const square = x * x;
      return [square - 1, x * x - 1];
    };
    expect(await runKernel(computeSums, 1 + 2 ** -13)).toEqual([2 ** -12, 2 ** -12 + 2 ** -26]);
  });
});

describe('integers', () => {
  const PAIRS = [7, -7, 0, 2 ** 31 - 1].flatMap((a) => [2, -2, 33].map((b) => [a, b]));

  test('division is real, and rounding it divides integers', async () => {
    await expectSameAsHost(
      (a: i32, b: i32) => [a / b, (a / b) | 0, Math.floor(a / b) + 1, Math.ceil(a / b) - 1],
      ...PAIRS,
    );
    expect(await runKernel((a: i32, b: i32) => typeOf(Math.floor(a / b)), 1, 1)).toBe('i32');
  });

  test('a bigint shifted by 64 or more loses all its bits', () =>
    expectSameAsHost(
      (a: i64, b: u64, n: u64) => [i64(i64(4n * a) << 64n), i64(a << n), a >> 64n, a >> n, b >> 64n, b >> n],
      [8n, 2n ** 63n, 63n],
      [-8n, 2n ** 64n - 1n, 64n],
      [1n, 1n, 200n],
    ));

  test('% and shifts follow JavaScript', () =>
    expectSameAsHost((a: i32, b: i32) => [a % b, a << b, a >> b, a >>> b, ~a, a ^ b], ...PAIRS));

  test('there is no negative zero', async () => {
    expect(await runKernel((n: i32) => [n * -1, -n], 0)).toEqual([0, 0]);
  });

  test.each([
    ['a sum', (n: i32) => n + n],
    ['a product', (n: i32) => n * 2],
    ['a u32 below zero', (n: u32) => n - 2 ** 31],
    ['a bigint', (n: i32) => BigInt(n) ** 2n * 8n],
    ['a remainder by zero', (n: i32) => 1 % (n - 2 ** 30)],
  ])('%s overflows', (_, fn) => expect(runKernel(fn, 2 ** 30)).rejects.toMatchObject(OVERFLOW));

  test('wrapping is spelled as in JavaScript', () =>
    expectSameAsHost(
      (n: i32) => [
        (n + n) | 0,
        (n * 1664525 + 1013904223) >>> 0,
        (n * n) & 0xffff,
        Math.imul(n, n),
        i32(n * 3),
      ],
      [2 ** 31 - 1],
      [-123456789],
    ));

  test('a bigint wraps under asIntN, asUintN and any constant mask', () => {
    const masks = { all: 2n ** 64n - 1n };
    const K = 6364136223846793005n;
    return expectSameAsHost(
      (h: u64) => [
        BigInt.asUintN(64, h * K + 1n),
        BigInt.asIntN(32, h << 13n),
        (h * K) & 0xffffffffffffffffn,
        (h * K) & masks.all,
        ((1n << 64n) - 1n) & (h * K),
      ],
      [2n ** 63n + 12345n],
    );
  });

  test('a masked i64 stays signed', () => expectSameAsHost((h: i64) => ((h * 3n) & 0xffn) - 50n, [2n]));

  test('a binary search can step below zero', () =>
    expectSameAsHost(
      (sorted: Int32Array, searchValue: i32) => {
        let [low, high] = [0, sorted.length - 1];
        while (low <= high) {
          const middle = (low + high) >>> 1;
          if (sorted[middle] < searchValue) low = middle + 1;
          else high = middle - 1;
        }
        return [low, high];
      },
      ...[-5, 4, 99].map((searchValue) => [Int32Array.of(1, 3, 4, 8), searchValue]),
    ));
});
