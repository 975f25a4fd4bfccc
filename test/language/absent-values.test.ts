// Values that are `undefined` or `null` on some paths.
// oxlint-disable eqeqeq
'use gpu';
import { expect, test } from 'vitest';
import { assert, grid, relaxed, typeOf, type f32, type i32 } from 'warpstep';
import { catchKernelError } from '../helpers.js';
import { expectSameAsHost, runKernel } from './harness.js';

const INPUTS = [[-1], [0], [1], [5]];
const dropNegativeValue = (x: number) => (x < 0 ? undefined : x);
const findPoint = (x: number) => (x < 0 ? null : { x, next: x > 1 ? { y: x / 2 } : undefined });

test('comparisons and truthiness of an absent value match JavaScript', () =>
  expectSameAsHost(
    (x: i32) => {
      const [value, point] = [dropNegativeValue(x), findPoint(x)];
      const comparisons = [value === undefined, value == null, value === null, value === 0, 1 !== value];
      const pairs = [value === dropNegativeValue(x - 1), value === point?.x, value == findPoint(-1)];
      return [
        comparisons,
        pairs,
        !value,
        Boolean(point),
        value ?? 7,
        value || 7,
        value && 7,
        point && point.x,
      ];
    },
    ...INPUTS,
  ));

test('absent values are stored in fields, chained, defaulted, switched on and returned', () =>
  expectSameAsHost(
    (x: i32) => {
      const addOne = (a = 10) => a + 1;
      const box = { value: dropNegativeValue(x), twice: x > 0 ? addOne : undefined };
      const { value = -5 } = box;
      let kept = box.value;
      kept ??= 3;
      kept++;
      switch (box.value) {
        case undefined:
          return;
        case 1:
          kept *= 100;
      }
      return [
        box.value,
        value,
        kept,
        addOne(box.value),
        box.twice?.(2),
        findPoint(x)?.next?.y,
        findPoint(x - 1),
      ];
    },
    ...INPUTS,
  ));

test('loops carry absent values', () =>
  expectSameAsHost(
    (a: Int32Array) => {
      let best: { index: number; score: number } | undefined;
      let previous: number | null = null;
      let part: Int32Array | undefined;
      let rises = 0;
      for (const [index, item] of a.entries()) {
        if (!best || item / 2 > best.score) best = { index, score: item / 2 };
        else best.index += 100;
        if (previous !== null && item > previous) rises++;
        previous = item === 4 ? null : item;
        if (item === 5) part = a.subarray(index);
      }
      let count = 0;
      for (let left = dropNegativeValue(a.length); left !== undefined; left = dropNegativeValue(left - 2))
        count++;
      return [best, previous, rises, count, part?.[1]];
    },
    [Int32Array.of(3, 1, 4, 1, 5, 9, 2)],
    [Int32Array.of(4)],
    [new Int32Array(0)],
  ));

test('an optional outer object keeps its identity', () =>
  expectSameAsHost(
    (x: i32) => {
      const counter = { hits: 0 };
      const chosen = x > 0 ? counter : undefined;
      if (chosen) chosen.hits++;
      return [counter.hits, chosen === counter];
    },
    ...INPUTS,
  ));

test('an annotation converts the present value', async () => {
  const computeThird = (x: i32): f32 | undefined => (x < 0 ? undefined : x / 3);
  expect(
    await runKernel((x: i32) => [computeThird(x), computeThird(-x), typeOf(computeThird(x))], 1),
  ).toEqual([Math.fround(1 / 3), undefined, 'f32']);
});

test.each([
  [(x: i32) => dropNegativeValue(x)! + 1, 'dropNegativeValue(x) is undefined.'],
  [(x: i32) => findPoint(x)!.x, 'findPoint(x) is null.'],
  [(x: i32) => Math.sqrt(dropNegativeValue(x)!), 'dropNegativeValue(x) is undefined.'],
  [(x: i32) => assert(findPoint(x)), 'Assertion failed: findPoint(x)'],
])('a use of an absent value fails (%#)', async (useTestedValue, message) => {
  await runKernel(useTestedValue, 1);
  const error = await catchKernelError(runKernel(useTestedValue, -1));
  expect([error.kind, error.message.split('\n')[0]]).toEqual(['assert', message]);
});

test('typeof detects an absent value, and the library accepts a value that has been tested', async () => {
  const useTestedValue = (a: Int32Array, x: i32) => {
    const item = a.at(x);
    if (item === undefined) return typeof item;
    return [typeof item, relaxed.sub(a, 0, item), grid.argMin(item, 0).value];
  };
  expect(await runKernel(useTestedValue, Int32Array.of(5, 7), 1)).toEqual(['number', 5, 7]);
  expect(await runKernel(useTestedValue, Int32Array.of(5, 7), 2)).toBe('undefined');
});
