// When elements are read, and when an expression that allocates gives a new array.
'use gpu';
import { describe, expect, test } from 'vitest';
import type { i32 } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

describe('a write is seen by later reads of', () => {
  test.each([
    [
      'map',
      (n: i32) => {
        const list = [1, n, 3];
        return list.map((value, i) => {
          if (i < 2) list[i + 1] += value;
          return value;
        });
      },
    ],
    [
      'flatMap',
      (n: i32) => {
        const list = [1, n, 3];
        return list.flatMap((value) => {
          list[2] = 9;
          return [value];
        });
      },
    ],
    [
      'Array.from on a typed array',
      (n: i32) => {
        const array = Int32Array.of(1, n, 3);
        return Array.from(array, (value) => {
          array[2] = 9;
          return value;
        });
      },
    ],
    [
      'Array.from on a tuple',
      (n: i32) => {
        const list = [1, n, 3];
        return Array.from(list, (value) => {
          list[2] = 9;
          return value;
        });
      },
    ],
    [
      'destructuring',
      (n: i32) => {
        const list = [1, n];
        [list[1], list[0]] = list;
        return list;
      },
    ],
    [
      'destructuring after a default',
      (n: i32) => {
        const list = [undefined, n];
        const [first = (list[1] = 7), second] = list;
        return [first, second];
      },
    ],
    [
      'destructuring after its target',
      (n: i32) => {
        const [list, output] = [
          [0, n],
          [0, 0],
        ];
        [output[list[0]++]] = list;
        return output;
      },
    ],
    [
      'object destructuring after its target',
      (n: i32) => {
        const [source, output] = [{ x: 0 }, [n, n]];
        ({ x: output[source.x++] } = source);
        return output;
      },
    ],
  ])('%s', (_, fn) => expectSameAsHost(fn, [2]));
});

describe('a later write is not seen by', () => {
  test.each([
    [
      'the results of flatMap',
      (n: i32) => {
        const result = [0];
        return [1, n].flatMap((value) => {
          result[0] = value;
          return result;
        });
      },
    ],
    [
      "a typed array's from",
      (n: i32) => {
        const list = [1, n, 3];
        return [
          ...Int32Array.from(list, (value) => {
            list[2] = 9;
            return value;
          }),
        ];
      },
    ],
    [
      'a template literal',
      (n: i32) => {
        const list = [1, n];
        const text = `${list as unknown as string} ${(list[0] = 5)}`;
        list[1] = 6;
        return text;
      },
    ],
  ])('%s', (_, fn) => expectSameAsHost(fn, [2]));
});

describe('each evaluation allocates its own array in', () => {
  const vectors = {
    get zero() {
      return new Float64Array(3);
    },
  };
  const createZero = (_strings: TemplateStringsArray) => new Float64Array(3);

  test.each([
    [
      'a getter',
      (n: i32) => {
        const first = vectors.zero;
        first[0] = n;
        const second = vectors.zero;
        return [first[0], second[0]];
      },
    ],
    [
      'a destructured getter',
      (n: i32) => {
        const { zero: first, zero: second } = vectors;
        first[0] = n;
        return [first[0], second[0]];
      },
    ],
    [
      'a getter in a loop',
      (n: i32) => {
        let sum = 0;
        for (let i = 0; i < n; i++) {
          const [first, second] = [vectors.zero, vectors.zero];
          first[0] = i;
          sum += first[0] + second[0];
        }
        return sum;
      },
    ],
    [
      'a template tag',
      (n: i32) => {
        const [first, second] = [createZero``, createZero``];
        first[0] = n;
        return [first[0], second[0]];
      },
    ],
  ])('%s', (_, fn) => expectSameAsHost(fn, [6]));

  test('a constructor of length 0', async () => {
    const compareEmptyArrays = (n: i32) => {
      const [first, second] = [new Int32Array(0), new Int32Array(0)];
      return [first === second, (n > 0 ? first : second) === second];
    };
    expect(await runKernel(compareEmptyArrays, 1)).toEqual([false, false]);
  });
});

test('array callbacks receive their this argument', () =>
  expectSameAsHost(
    (n: i32) => {
      function scaleValue(this: { factor: number }, value: number) {
        return this.factor * value;
      }
      return [
        [1, 2].map(scaleValue, { factor: n }),
        Array.from([1, 2], scaleValue, { factor: n }),
        Int32Array.of(0, 1).findIndex(scaleValue, { factor: n }),
      ];
    },
    [3],
  ));

describe('a comparator that reads the array being sorted', () => {
  test('sees the original elements of a tuple', () =>
    expectSameAsHost(
      (n: i32) => {
        const list = [n, 0, 1];
        return list.sort((a, b) => list[a] - list[b]);
      },
      [2],
    ));

  test('is rejected for a typed array, but may read another view', async () => {
    const sortByFirstElement = (array: Int32Array) =>
      void array.sort((a, b) => Math.abs(a - array[0]) - Math.abs(b - array[0]));
    await expect(runKernel(sortByFirstElement, Int32Array.of(2, 0, 1))).rejects.toThrow(
      'being sorted in place',
    );
    await expectSameAsHost(
      (array: Int32Array) => void array.subarray(0, 2).sort((a, b) => array[2 + a] - array[2 + b]),
      [Int32Array.of(0, 1, 9, 8)],
    );
  });
});

test("a closure in a for loop's declaration keeps the initial value", () =>
  expectSameAsHost(
    (n: i32) => {
      let sum = 0;
      for (let i = 1, getStart = () => i; i < n; i++) sum += getStart();
      return sum;
    },
    [4],
  ));
