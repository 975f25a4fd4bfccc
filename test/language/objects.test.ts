// Key order, methods of objects that merge, and objects as arguments.
'use gpu';
import { describe, expect, test } from 'vitest';
import type { i32 } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

describe('key order follows the path taken', () => {
  const createObject = (n: i32) => (n > 0 ? { a: 1, b: n } : { b: 3, a: 4 });

  test.each([
    ['Object.values', (n: i32) => Object.values(createObject(n))],
    ['Object.entries', (n: i32) => Object.entries(createObject(n))],
    ['a spread', (n: i32) => Object.keys({ c: 0, ...createObject(n), 1: 0, ...createObject(-n) })],
    [
      'a rest element',
      (n: i32) => {
        const { c, ...rest } = { ...createObject(n), c: 0 };
        return [c, Object.keys(rest)];
      },
    ],
    [
      'a loop',
      (n: i32) => {
        let point = { x: 0, y: 1 };
        for (let i = 0; i < n; i++) point = i === 1 ? { ...point } : { y: point.x, x: i };
        return Object.entries(point);
      },
    ],
    [
      'an index',
      (n: i32) =>
        Object.keys({
          ...[
            { a: 1, b: 2 },
            { b: 3, a: 4 },
          ][n & 1],
        }),
    ],
    [
      'an optional object',
      (n: i32) => Object.keys((n === 1 ? undefined : createObject(n)) ?? { b: 0, a: 0 }),
    ],
  ])('in %s', (_, fn) => expectSameAsHost(fn, [0], [1], [2]));

  test('in the result', async () => {
    const results = [await runKernel(createObject, 0), await runKernel(createObject, 1)];
    expect(JSON.stringify(results)).toBe('[{"b":3,"a":4},{"a":1,"b":1}]');
  });
});

describe('an object with methods', () => {
  interface Vector {
    x: number;
    y: number;
    add(other: Vector): Vector;
  }
  const createVector = (x: number, y: number): Vector => ({
    x,
    y,
    add(other) {
      return createVector(this.x + other.x, this.y + other.y);
    },
  });

  test('is carried through loops and branches', () =>
    expectSameAsHost(
      (values: Float64Array) => {
        let sum = createVector(0, 0);
        for (let i = 0; i < values.length; i += 2)
          if (values[i] > 1) sum = sum.add(createVector(values[i], values[i + 1]));
        return [sum.x, sum.y];
      },
      [Float64Array.of(1, 2, 3, 4, 5, 6)],
    ));

  test('is rejected if a method uses a variable of one path', async () => {
    const createCounter = (count: number) => ({ getCount: () => count });
    const countUp = (n: i32) => {
      let counter = createCounter(0);
      for (let i = 0; i < n; i++) counter = createCounter(counter.getCount() + 1);
      return counter.getCount();
    };
    await expect(runKernel(countUp, 2)).rejects.toThrow('can use this and its parameters');
  });

  test('has methods with no identity after a branch', async () => {
    const compareMethods = (n: i32) => {
      const first = createVector(0, 0);
      return (n > 0 ? first : createVector(1, 1)).add === first.add;
    };
    await expect(runKernel(compareMethods, 1)).rejects.toThrow('no identity to compare');
  });
});

describe('an argument', () => {
  test.each([
    ['a field', (state: { total: number }) => void (state.total = 5), { total: 0 }],
    ['a nested field', (state: { inner: { total: number } }) => state.inner.total++, { inner: { total: 0 } }],
    ['an element', (pair: [i32, i32]) => void (pair[pair[0]] = 1), [0, 0]],
    ['its elements through a method', (pair: [i32, i32]) => pair.reverse(), [0, 1]],
  ])('cannot have %s assigned', (_, fn, argument) =>
    expect(runKernel(fn, argument)).rejects.toThrow('the host would not see a write'),
  );

  test('can be copied and then changed', () =>
    expectSameAsHost(
      (state: { total: number }) => {
        const copy = { ...state };
        copy.total += 5;
        return copy;
      },
      [{ total: 1 }],
    ));
});

describe('arguments that differ in their fields', () => {
  type Options = { scale: number; offset?: number };
  const ARGUMENT_LISTS = [0, 1, 2].map((n) => [n, { scale: 2 }, { offset: 5, scale: 3 }]);

  test.each([
    ['read', (n: i32, first: Options, second: Options) => (n > 0 ? first : second).offset ?? -1],
    ['returned', (n: i32, first: Options, second: Options) => [first, second, { scale: 4, offset: 6 }][n]],
    ['spread', (n: i32, first: Options, second: Options) => ({ offset: 1, ...(n > 0 ? first : second) })],
    [
      'carried by a loop',
      (n: i32, first: Options, second: Options) => {
        let options = first;
        for (let i = 0; i < n; i++) options = i === 0 ? second : { ...options, scale: i };
        return options;
      },
    ],
  ])('can be chosen and then %s', (_, fn) => expectSameAsHost(fn, ...ARGUMENT_LISTS));
});

describe("an argument's keys", () => {
  test('keep their order, undeclared ones included', () =>
    expectSameAsHost((point: { x: number; y: number }) => Object.entries(point), [{ y: 1, z: 3, x: 2 }]));

  test('omit a missing optional field, which keeps its default in a spread', () =>
    expectSameAsHost(
      (options: { clamp?: boolean }) => [{ clamp: true, ...options }, Object.keys(options)],
      [{}],
      [{ clamp: false }],
      [{ clamp: undefined }],
    ));

  test('omit an inherited getter, which can still be read', async () => {
    class Options {
      size = 1;
      get isFast() {
        return true;
      }
    }
    const readOptions = (options: Options) => [options.isFast, Object.keys(options), options];
    expect(await runKernel(readOptions, new Options())).toEqual([true, ['size'], { size: 1 }]);
  });

  test('include a field that cannot be passed, which is rejected only when it is read', async () => {
    const argument = { x: 1, label: 'first' };
    expect(await runKernel((point: { x: number }) => Object.keys({ ...point }), argument)).toEqual([
      'x',
      'label',
    ]);
    await expect(runKernel((point: { x: number }) => Object.values(point), argument)).rejects.toThrow(
      'cannot read point.label, which is a string',
    );
  });
});
