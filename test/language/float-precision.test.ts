// The cases in which arithmetic on an f32 operand is done in f64.
'use gpu';
import { describe, expect, test } from 'vitest';
import { kernel, local, typeOf, type f32, type i32 } from 'warpstep';
import { expectSameAsHost, ONE_THREAD, runKernel } from './harness.js';

describe("a constant outside f32's normal range", () => {
  const PLANCK_SQUARED = 6.626e-34 ** 2;

  test('makes the operation f64', () =>
    expectSameAsHost(
      (x: f32) => [
        x * PLANCK_SQUARED,
        x / 1e40,
        1e-40 * x,
        x + 1e39,
        x % 1e-50,
        1 / Math.min(x, 1e-300),
        Math.max(x, 1e300),
      ],
      [Math.fround(1e30)],
      [3],
    ));

  test('does so in Math functions and powers too', async () => {
    const getTypes = (x: f32) =>
      [Math.hypot(x, 1e-50), Math.atan2(x, 1e50), x ** 1e-50, 1e50 ** x].map((value) => typeOf(value));
    expect(await runKernel(getTypes, 1)).toEqual(['f64', 'f64', 'f64', 'f64']);
  });

  test('does not include the limits of that range, zero or infinity', async () => {
    const getTypes = (x: f32) =>
      [x * 2 ** -126, x * 3.4028234e38, x + 0, Math.min(x, Infinity)].map((value) => typeOf(value));
    expect(await runKernel(getTypes, 1)).toEqual(['f32', 'f32', 'f32', 'f32']);
  });
});

test('an unannotated variable that starts as absent accumulates in f64', () =>
  expectSameAsHost(
    (x: Float32Array) => {
      let [inLoop, overTuple] = [undefined, null];
      let underCondition;
      for (const term of x) inLoop = (inLoop ?? 0) + term;
      for (const term of [x[0], x[1], x[2]]) {
        overTuple = overTuple === null ? term : overTuple + term;
        if (term > 0) underCondition = (underCondition ?? 0) + term;
      }
      return [inLoop, overTuple, underCondition];
    },
    [Float32Array.of(2 ** 24, 1, 1)],
  ));

test('an annotated variable that starts as absent stays f32', async () => {
  const getType = (x: Float32Array) => {
    let sum: f32 | undefined;
    for (const term of x) sum = (sum ?? 0) + term;
    return typeOf(sum!);
  };
  expect(await runKernel(getType, Float32Array.of(1))).toBe('f32');
});

describe('a number annotation', () => {
  test('makes a let f64, for floats and for integers', () =>
    expectSameAsHost(
      (x: Float32Array, count: i32) => {
        let sum: number = x[0];
        for (let i = 1; i < x.length; i++) sum += x[i];
        let late: number | undefined;
        if (count > 0) late = x[0];
        let square: number = count;
        square *= count;
        return [sum, late! + x[1], square];
      },
      [Float32Array.of(2 ** 24, 1, 1), 2 ** 20],
    ));

  test('widens f32 in a const or a field, and keeps integers and parameters', async () => {
    const getParameterType = (value: number) => typeOf(value);
    const getTypes = (x: f32, index: i32) => {
      const scalar: number = x;
      const pair: number[] = [x, index];
      const { value }: { value: number } = { value: x };
      return [typeOf(scalar), typeOf(pair[0]), typeOf(value), typeOf(pair[1]), getParameterType(x)];
    };
    expect(await runKernel(getTypes, 1, 1)).toEqual(['f64', 'f64', 'f64', 'i32', 'f32']);
  });

  test('keeps a constant usable as a length', () =>
    expectSameAsHost(() => {
      let length: number = 2;
      length += 1;
      return [local(Int32Array, length).length, Array.from({ length }, (_, i) => i).slice(length - 1)];
    }, []));
});

describe('an accumulator that starts from a constant is f64', () => {
  const ZERO = { sum: 1 };

  test.each([
    [
      'for...of over a tuple',
      (x: Float32Array) => {
        let sum = 1;
        for (const i of [0, 1, 2]) sum += x[i];
        return sum;
      },
    ],
    [
      'nested unrolled loops',
      (x: Float32Array) => {
        let sum = 1;
        for (const i of [0, 1]) for (const j of [0, 1]) sum += x[i + j];
        return sum;
      },
    ],
    [
      'an unrolled loop that exits early',
      (x: Float32Array) => {
        let sum = 1;
        for (const i of [0, 1, 2]) {
          if (x[i] < 0) return -1;
          sum += x[i];
          if (i === 1) break;
        }
        return sum;
      },
    ],
    [
      'a loop that overwrites it first',
      (x: Float32Array) => {
        let sum = 0;
        for (const i of [0, 1]) sum = i === 0 ? x[0] : sum + x[i];
        return sum;
      },
    ],
    [
      'a loop after a first addition',
      (x: Float32Array) => {
        let sum = 0;
        sum += x[0];
        for (let i = 1; i < 2; i++) sum += x[i];
        return sum;
      },
    ],
    [
      'forEach',
      (x: Float32Array) => {
        let sum = 1;
        [x[0], x[1]].forEach((value) => (sum += value));
        return sum;
      },
    ],
    ['reduce', (x: Float32Array) => [x[0], x[1]].reduce((sum, value) => sum + value, 0.1)],
    [
      'map',
      (x: Float32Array) => {
        let sum = 1;
        return [0, 1].map((i) => (sum += x[i]));
      },
    ],
    [
      'Array.from',
      (x: Float32Array) => {
        let sum = 1;
        return Array.from({ length: 2 }, (_, i) => (sum += x[i]));
      },
    ],
    [
      'a field',
      (x: Float32Array) => {
        const state = { sums: [1, 1] };
        for (const i of [0, 1]) state.sums[i] += x[0];
        return state;
      },
    ],
    [
      'a reduced object',
      (x: Float32Array) => [x[0], x[1]].reduce(({ sum }, value) => ({ sum: sum + value }), { sum: 1 }),
    ],
    [
      'a captured object',
      (x: Float32Array) => [x[0], x[1]].reduce(({ sum }, value) => ({ sum: sum + value }), ZERO),
    ],
  ])('in %s', (_, accumulate) => expectSameAsHost(accumulate, [Float32Array.of(2 ** 24, 1, 1)]));

  test('unless it is annotated, or is a field that is only overwritten', async () => {
    const getTypes = (x: Float32Array) => {
      let sum: f32 = 0;
      const copies = [0, 0];
      for (const i of copies.keys()) sum += copies[i] = x[i];
      return [typeOf(sum), typeOf(copies[0])];
    };
    expect(await runKernel(getTypes, Float32Array.of(1, 2))).toEqual(['f32', 'f32']);
  });
});

test("the library's f32 polynomials stay in f32", () => {
  const app = kernel((x: Float32Array) => void (x[0] = Math.exp(x[0]) + Math.log(x[0])));
  expect(app.with(ONE_THREAD).ptx(new Float32Array(1))).not.toContain('.f64');
});

test('an accumulator is f64 even in a loop that provably runs once', async () => {
  const addOnce = (addend: f32) => {
    let [sum, count] = [0.5, 0];
    do sum += addend;
    while (++count < 1);
    return sum;
  };
  expect(await runKernel(addOnce, 2 ** 24)).toBe(2 ** 24 + 0.5);
});
