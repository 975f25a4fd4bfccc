// Typed arrays: their elements, their views, their methods, and a thread's own arrays.
'use gpu';
import { expect, test } from 'vitest';
import { local, type i32, type TypedArray } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

const createDigits = () => Int32Array.of(3, 1, 4, 1, 5, 9, 2, 6);

test.each([
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
])('a store into $name converts as in JavaScript', (Type) => {
  const values = Float64Array.of(-1, 0.5, 1.5, 2.5, -129.9, 300, 70000, 2 ** 32 + 5, 1e21, NaN, -Infinity);
  const copyElements = (to: TypedArray, from: Float64Array) => {
    for (let i = 0; i < from.length; i++) to[i] = from[i];
    return to[0];
  };
  return expectSameAsHost(copyElements, [new Type(values.length), values]);
});

test('a store into a bigint array wraps', () =>
  expectSameAsHost(
    (signed: BigInt64Array, unsigned: BigUint64Array) => {
      [signed[0], unsigned[0]] = [unsigned[0], signed[0]];
    },
    [BigInt64Array.of(-1n), BigUint64Array.of(2n ** 63n)],
  ));

test.each([-1, 8, 0.5, NaN, 2 ** 32])('the index %d fails as bounds', async (index) => {
  const failure = { kind: 'bounds', values: { i: index, 'a.length': 8 } };
  await expect(runKernel((a: Int32Array, i: number) => a[i], createDigits(), index)).rejects.toMatchObject(
    failure,
  );
  await expect(
    runKernel((a: Int32Array, i: number) => (a[i] = 0), createDigits(), index),
  ).rejects.toMatchObject(failure);
});

test('a subarray clamps its ends, shares its elements and has its own bounds', async () => {
  const clearRange = (a: Int32Array, begin: number, end: number) => a.subarray(begin, end).fill(0).length;
  const ends = [-99, -2, 1.9, 5, 99, NaN];
  await expectSameAsHost(
    clearRange,
    ...ends.flatMap((begin) => ends.map((end) => [createDigits(), begin, end])),
  );
  await expect(runKernel((a: Int32Array) => a.subarray(0, 2)[2], createDigits())).rejects.toMatchObject({
    kind: 'bounds',
  });
});

test('variables that hold arrays can be swapped', () =>
  expectSameAsHost(
    (from: Int32Array, to: Int32Array, rounds: i32) => {
      for (let round = 0; round < rounds; round++) {
        for (let i = 1; i < to.length; i++) to[i] = from[i - 1] + from[i];
        [from, to] = [to, from];
      }
    },
    [createDigits(), new Int32Array(8), 3],
  ));

test('for...of takes elements, keys, values and entries', () =>
  expectSameAsHost(
    (a: Int32Array) => {
      let sum = 0;
      for (const value of a) sum += value;
      for (const index of a.keys()) sum += index;
      for (const value of a.values()) sum += value;
      for (const [index, value] of a.entries()) sum += index * value;
      return sum;
    },
    [createDigits()],
  ));

test('the methods that need no allocation', () =>
  expectSameAsHost(
    (a: Int32Array, searchValue: i32) => {
      const [first, second] = a;
      a.forEach((value, index) => (a[index] = value + first - second));
      return {
        sum: a.reduce((sum, value) => sum + value, 0),
        largest: a.reduce((maximum, value) => Math.max(maximum, value)),
        tests: [
          a.some((value) => value > searchValue),
          a.every((value) => value > searchValue),
          a.includes(searchValue),
        ],
        places: [
          a.indexOf(searchValue),
          a.indexOf(searchValue, 2),
          a.findIndex((value) => value > searchValue),
          a.at(-2),
        ],
      };
    },
    [createDigits(), 3],
    [createDigits(), 20],
  ));

test('a local array is zeroed on each allocation', () =>
  expectSameAsHost(
    (a: Int32Array, rounds: i32) => {
      let maximum = 0;
      for (let round = 0; round < rounds; round++) {
        const counts = local(Uint8Array, 10);
        for (const digit of a) maximum = Math.max(maximum, ++counts[digit]);
      }
      return maximum;
    },
    [createDigits(), 3],
  ));

test('each call of a helper has its own local array', () => {
  const createFilledArray = (value: number) => local(Float64Array, 2).fill(value);
  return expectSameAsHost(
    (x: number) => {
      const [one, other] = [createFilledArray(x), createFilledArray(-x)];
      return [one[1], other[1]];
    },
    [1.5],
  );
});

test('set copies as if through a buffer, however the arrays overlap', () =>
  expectSameAsHost(
    (a: Int32Array, b: Float32Array, from: i32, to: i32) => {
      a.set(a.subarray(from, from + 4), to);
      b.set(a.subarray(5));
      b.set([0.1, from], 4);
      a.copyWithin(from, to, -1);
    },
    ...[
      [0, 2],
      [2, 0],
      [1, 1],
      [0, 4],
      [3, 4],
    ].map((indices) => [createDigits(), new Float32Array(6), ...indices]),
  ));

test('set fails past the end, and between overlapping elements of two sizes', async () => {
  const copyElements = (to: Int32Array, from: Uint8Array, offset: i32) => to.set(from, offset);
  await expect(runKernel(copyElements, createDigits(), new Uint8Array(2), 7)).rejects.toMatchObject({
    kind: 'bounds',
  });
  await expect(runKernel(copyElements, createDigits(), new Uint8Array(2), -1)).rejects.toMatchObject({
    kind: 'bounds',
  });
  const words = createDigits();
  await expect(runKernel(copyElements, words, new Uint8Array(words.buffer, 4, 4), 0)).rejects.toThrow(
    'overlapping',
  );
});

test('arrays and tuples are sorted, reversed, filled and searched', () =>
  expectSameAsHost(
    (a: Int32Array, floats: Float64Array, x: i32) => {
      const tuple = [x, 7, -2, 4];
      const sorted = tuple.slice().sort((p, q) => p - q);
      const found = [
        a.find((element) => element > x),
        a.findLastIndex((element) => element < x),
        tuple.find((element) => element > 7),
      ];
      floats.sort();
      a.sort((p, q) => (p % 2) - (q % 2)).reverse();
      return [sorted, found, tuple.fill(0, x, -1).reverse()];
    },
    ...[-3, 1, 9].map((x) => [createDigits(), Float64Array.of(NaN, 0, 2, -0, -Infinity, 0.5), x]),
  ));

test('new allocates an array of constant length in each iteration', () =>
  expectSameAsHost(
    (a: Int32Array) => {
      const weights = Uint8Array.of(1, 2, 300);
      const totals = new Array<number>(3).fill(1);
      for (const element of a) {
        const [marks, copy] = [new Int32Array(3), new Float32Array(weights)];
        marks[element % 3] += copy[element % 3]++;
        marks.forEach((mark, i) => (totals[i] += mark));
      }
      return [totals, Array.from(new Int16Array([a[0], 70000]))];
    },
    [createDigits()],
  ));

test('at gives undefined outside the array, and takes any number', () =>
  expectSameAsHost(
    (a: Int32Array, position: number) => [a.at(position), [1, 2, 3].at(position) ?? -1],
    ...[-9, -8, -1, -0.5, 2.5, 7, 8, NaN, Infinity].map((position) => [createDigits(), position]),
  ));

test('sort puts undefined last, and includes finds it', () =>
  expectSameAsHost(
    (x: i32) => {
      const elements = [3, x > 1 ? undefined : 1, x];
      return [elements.includes(elements[1]), elements.sort((p, q) => (q ?? 9) - (p ?? 9))];
    },
    [0],
    [2],
  ));

test('set checks its offset even with nothing to copy', async () => {
  const copyElements = (to: Int32Array, from: Int32Array, offset: number) => to.set(from, offset);
  await expectSameAsHost(
    copyElements,
    [createDigits(), new Int32Array(0), 8],
    [createDigits(), new Int32Array(1), NaN],
  );
  await expect(runKernel(copyElements, createDigits(), new Int32Array(0), 9)).rejects.toThrow(
    'outside the array',
  );
});

test('arrays are searched from the end', () =>
  expectSameAsHost(
    (a: Int32Array, x: number) => [
      a.lastIndexOf(x),
      a.lastIndexOf(1, x),
      a.findLast((element) => element < x),
    ],
    ...[1, 2.5, -6, -9, 7, NaN].map((x) => [createDigits(), x]),
  ));

test('tuples are joined, flattened and copied', () =>
  expectSameAsHost(
    (x: i32) => {
      const [list, nested] = [
        [3, x, 1],
        [[1, [x]], [2]],
      ];
      const copies = [list.toSorted((p, q) => p - q), list.toReversed(), list.concat([4], x)];
      return [copies, list, nested.flat(), nested.flat(2), list.flatMap((element) => [element, x])];
    },
    [0],
    [2],
  ));

test('a typed array of constant length is created by from, and can be spread', () =>
  expectSameAsHost(
    (x: i32) => {
      const bytes = Uint8Array.from({ length: 3 }, (_, i) => i * x);
      const [first, ...rest] = Float32Array.from(bytes);
      return [Math.max(...bytes), first, rest];
    },
    [200],
  ));

test.each([2, 16, 17])('a tuple of %d objects is sorted stably', (length) =>
  expectSameAsHost(
    (a: Int32Array) =>
      Array.from({ length }, (_, at) => ({ key: a[at % 8] % 4, at })).sort((p, q) => p.key - q.key),
    [createDigits()],
  ),
);
