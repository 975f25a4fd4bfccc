// Statements, functions, and objects and tuples as values.
'use gpu';
import { describe, expect, test } from 'vitest';
import { kernel, type f32, type i32 } from 'warpstep';
import { catchKernelError } from '../helpers.js';
import { expectSameAsHost, runKernel } from './harness.js';

const SMALL = [[0], [1], [2], [3], [7]];

describe('statements', () => {
  test('labelled loops', () =>
    expectSameAsHost(
      (n: i32) => {
        let visits = 0;
        rows: for (let row = 0; row < 9; row++) {
          let column = 0;
          do {
            if (column > row) continue rows;
            if (row * column > n) break rows;
            visits++;
          } while (++column < 5);
        }
        return visits;
      },
      ...SMALL,
    ));

  test('switch, with fall-through and a default in the middle', () =>
    expectSameAsHost(
      (n: i32) => {
        let path = 0;
        switch (n) {
          case 0:
            return -1;
          default:
            path += 1;
          // falls through
          case 1:
            path += 10;
            break;
          case 2:
          case 3:
            path += 100;
        }
        return path;
      },
      ...SMALL,
    ));

  test('a variable may get its first value in branches', () =>
    expectSameAsHost(
      (n: i32) => {
        let size: number;
        if (n < 1) size = 0;
        else if (n < 3) size = 0.5;
        else size = n;
        return size;
      },
      ...SMALL,
    ));

  test('short circuits and ternaries skip what JavaScript skips', () =>
    expectSameAsHost(
      (a: Int32Array, i: i32) => [
        i < a.length && a[i] > 0,
        i >= a.length || a[i]++ > 0,
        i < a.length ? a[i] : -1,
        i || 9,
      ],
      ...SMALL.map(([i]) => [Int32Array.of(0, 5), i]),
    ));

  test('operands are evaluated from left to right', () =>
    expectSameAsHost(
      (a: Int32Array, i: i32) => {
        a[i++] = i++ * 10 + i;
        a[i] += i--;
        return i;
      },
      [new Int32Array(4), 0],
    ));
});

describe('functions', () => {
  test('default, optional and rest parameters', () => {
    const scaleValue = (value: number, factor = 2, offset?: number) => value * factor + (offset ?? 0);
    const sumValues = (...values: number[]) => values.reduce((sum, value) => sum + value, 0);
    return expectSameAsHost(
      (n: i32, m: i32 = 4) => sumValues(scaleValue(n), scaleValue(n, m), scaleValue(n, undefined, 1)),
      [3],
      [3, 5],
    );
  });

  test('a helper returns early from inside a loop', () => {
    function findFirstFactor(n: number): number {
      for (let factor = 2; factor * factor <= n; factor++) if (n % factor === 0) return factor;
      return n;
    }
    return expectSameAsHost((n: i32) => findFirstFactor(n), [2], [91], [97]);
  });

  test('a callback changes what it closes over', () => {
    const repeatAction = (times: number, action: (index: number) => void) => {
      for (let index = 0; index < times; index++) action(index);
    };
    return expectSameAsHost(
      (n: i32) => {
        let sum = 0;
        repeatAction(n, (i) => repeatAction(i, (j) => void (sum += i * j)));
        return sum;
      },
      ...SMALL,
    );
  });

  test('a closure or an object with methods keeps state', () => {
    const createRandom = (state: number) => () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0);
    return expectSameAsHost(
      (n: i32) => {
        const random = createRandom(n);
        const tally = {
          odd: 0,
          addValue(value: number) {
            this.odd += (value >>> 16) & 1;
          },
        };
        for (let i = 0; i < n; i++) tally.addValue(random());
        return [tally.odd, random()];
      },
      ...SMALL,
    );
  });

  test('a generic helper serves every type', () => {
    const swapElements = <T>(elements: { [index: number]: T }, i: number, j: number) => {
      [elements[i], elements[j]] = [elements[j], elements[i]];
    };
    return expectSameAsHost(
      (bytes: Uint8Array, longs: BigInt64Array) => {
        swapElements(bytes, 0, 1);
        swapElements(longs, 1, 0);
      },
      [Uint8Array.of(1, 2), BigInt64Array.of(3n, 4n)],
    );
  });
});

describe('objects and tuples', () => {
  interface Point {
    x: number;
    y: number;
  }
  const addPoints = (a: Point, b: Point): Point => ({ x: a.x + b.x, y: a.y + b.y });

  test('are parameters, variables that a loop carries, and results', () =>
    expectSameAsHost(
      (step: Point, [count, flip]: [i32, boolean]) => {
        let at = { x: 0, y: 0 };
        for (let i = 0; i < count; i++) at = addPoints(at, step);
        return { at: flip ? { ...at, x: -at.x } : at, parts: [count, flip] };
      },
      [{ x: 1, y: 0.5 }, [3, true]],
      [{ x: 1, y: 0.5 }, [0, false]],
    ));

  test('may hold arrays', () =>
    expectSameAsHost(
      (matrix: { values: Float64Array; width: i32 }) => {
        matrix.values[matrix.width] = 7;
      },
      [{ values: new Float64Array(4), width: 2 }],
    ));

  test('are destructured with defaults, elisions and rest elements', () =>
    expectSameAsHost(
      (n: i32) => {
        const [first, , third = 9, ...others] = [n, 2, undefined, 4, 5];
        const {
          x: renamed,
          inner: { y },
          ...rest
        } = { x: n, inner: { y: 2 }, z: 3 };
        return [first, third, others, renamed, y, rest];
      },
      [1],
    ));

  test('are shared, not copied, by two names', () =>
    expectSameAsHost(
      (n: i32) => {
        const point = { x: 0, y: 0 };
        const movePoint = (target: Point) => (target.x += 2);
        for (let i = 0; i < n; i++) movePoint(point);
        return point;
      },
      ...SMALL,
    ));

  test('a tuple takes an index that is known only at run time', async () => {
    const countByIndex = (n: i32) => {
      const counts = [0, 0, 0];
      for (let i = 0; i < n; i++) counts[i % 3]++;
      return [counts, counts[n]];
    };
    await expectSameAsHost(countByIndex, [0], [2]);
    await expect(runKernel(countByIndex, 3)).rejects.toMatchObject({ kind: 'bounds' });
  });

  test('tuples have the methods that need no allocation', () =>
    expectSameAsHost(
      (n: i32) => {
        const squares = Array.from({ length: 4 }, (_, i) => (n + i) ** 2);
        const found = [
          squares.some((v) => v > 20),
          squares.indexOf(9),
          squares.at(-1),
          Array.isArray(squares),
        ];
        return [squares.slice(1).map((v, i) => v - i), Math.max(...squares), found];
      },
      ...SMALL,
    ));

  test('a Math function is a callback like any other', () =>
    expectSameAsHost((n: i32) => [n, -2.5].map(Math.abs), [-3]));

  test('Object.keys, values and entries list the fields', () =>
    expectSameAsHost(
      (n: i32) => {
        const point = { x: n, y: 2 };
        for (const key of Object.keys(point)) point[key] *= 3;
        return [Object.values(point), Object.entries(point)];
      },
      [5],
    ));

  test('an annotation gives a new object its field types', async () => {
    const roundFields = (x: number) => {
      const point: { x: f32 } = { x };
      return point.x;
    };
    expect(await runKernel(roundFields, 0.1)).toBe(Math.fround(0.1));
  });
});

test('throw fails as an assert does, even with asserts off', async () => {
  const halveEvenValue = (x: i32) => {
    if (x % 2 !== 0) throw new RangeError(`${x} is odd, and half of it is ${(x / 2).toFixed(2)}.`);
    return x >> 1;
  };
  const launch = kernel(halveEvenValue).with({ blocks: 1, threadsPerBlock: 1, asserts: false });
  expect(await launch.run(8)).toBe(4);
  const error = await catchKernelError(launch.run(7));
  expect(error).toMatchObject({ kind: 'assert', source: expect.stringMatching(/^throw new/) });
  expect(error.message).toContain('7 is odd, and half of it is 3.50.');
});

test('variables that swap around an inner loop can also be copied', () =>
  expectSameAsHost(
    (a: Int32Array, b: Int32Array, rounds: i32) => {
      let [from, to, last] = [a, b, a.subarray(1)];
      let [p, q, kept] = [a[0], b[0], 0];
      for (let round = 0; round < rounds; round++) {
        for (const i of last.keys()) last[i] += kept + from[0];
        [last, from, to] = [from, to, from];
        [kept, p, q] = [p, q, p];
      }
      return [p, q, kept, last[0]];
    },
    ...[1, 2, 5].map((rounds) => [Int32Array.of(1, 2, 3), Int32Array.of(10, 20), rounds]),
  ));
