// The values that a kernel captures from enclosing scopes, and recompilation when they change.
import { describe, expect, onTestFinished, test } from 'vitest';
import * as gpu from 'warpstep';
import { kernel, kernel as makeKernel, typeOf, type f32 as Real, type i32 } from 'warpstep';
import * as geometry from './geometry.js';
import { GRAVITY, computeLengthSquared as norm } from './geometry.js';
import { expectSameAsHost, ONE_THREAD, runKernel } from './harness.js';

declare const WARPSTEP_TEST_GAIN: number;

enum Mode {
  Copy,
  Negate,
}

describe('a kernel captures', () => {
  test('constants, which adapt like literals', async () => {
    const settings = { gain: 0.5, taps: { count: 3 } };
    const applyGain = (x: Real) => [x * settings.gain * settings.taps.count, typeOf(x * settings.gain)];
    expect(await runKernel(applyGain, 4)).toEqual([6, 'f32']);
  });

  test('enums', () =>
    expectSameAsHost(
      (mode: Mode, n: i32) => (mode === Mode.Negate ? -n : n),
      [Mode.Copy, 2],
      [Mode.Negate, 2],
    ));

  test('tables, which it indexes with bounds checks', async () => {
    const [primes, weights] = [[2, 3, 5], Float64Array.of(0.25, 0.5, 0.25)];
    const getWeightedPrime = (i: i32) => primes[i] * weights[i];
    await expectSameAsHost(getWeightedPrime, [0], [2]);
    await expect(runKernel(getWeightedPrime, 3)).rejects.toMatchObject({ kind: 'bounds' });
  });

  test('tables of tuples and of objects', () => {
    const steps = [
      [0, 1],
      [1, 0],
      [-1, 0.5],
    ];
    const materials = [
      { density: 1, isSolid: false },
      { density: 7.9, isSolid: true },
    ];
    return expectSameAsHost(
      (i: i32, j: i32) => [steps[i], steps[i][j], materials[j]],
      [0, 1],
      [2, 0],
      [2, 1],
    );
  });

  test('an object that a variable starts from', () => {
    const origin = { x: 0, y: 0 };
    return expectSameAsHost(
      (n: i32) => {
        let at = origin;
        for (let i = 0; i < n; i++) at = { x: at.x + 1, y: at.y - 0.5 };
        return at;
      },
      [0],
      [3],
    );
  });

  test("a factory's arguments, functions and strings among them", async () => {
    const createReduction = (combine: (a: number, b: number) => number, start: 'first' | 'zero') =>
      kernel((values: Int32Array) =>
        values.reduce((a, b) => combine(a, b), start === 'first' ? values[0] : 0),
      ).with(ONE_THREAD);
    const values = Int32Array.of(4, 2, 6);
    expect(await createReduction((a, b) => a + b, 'zero').run(values)).toBe(12);
    expect(await createReduction(Math.min, 'first').run(values)).toBe(2);
  });

  test("'use gpu' helpers of another module, which stay callable on the host", () =>
    expectSameAsHost(
      (x: number) => norm(x, GRAVITY) + geometry.computeLengthSquared(x, geometry.GRAVITY),
      [3],
    ));

  test('Warpstep itself under other names', async () => {
    const renamed = makeKernel((x: gpu.f32) => gpu.typeOf(x));
    const spread = gpu.kernel((out: Int32Array) => {
      for (const i of gpu.grid.range(out.length)) out[i] = gpu.i32(i / 2);
    });
    const out = new Int32Array(4);
    await spread.run(out);
    expect([await renamed.with(ONE_THREAD).run(1), ...out]).toEqual(['f32', 0, 0, 1, 1]);
  });
});

describe('the next launch uses the new value of', () => {
  async function runBeforeAndAfter(fn: (i: i32) => unknown, applyChange: () => unknown) {
    const before = await runKernel(fn, 1);
    applyChange();
    return [before, await runKernel(fn, 1)];
  }

  test('a field', async () => {
    const settings = { inner: { gain: 2 } };
    expect(
      await runBeforeAndAfter(
        (i: i32) => i * settings.inner.gain,
        () => (settings.inner = { gain: 0.5 }),
      ),
    ).toEqual([2, 0.5]);
  });

  test('a field that was missing', async () => {
    const settings: { gain?: number } = {};
    expect(
      await runBeforeAndAfter(
        (i: i32) => i * (settings.gain ?? 1),
        () => (settings.gain = 3),
      ),
    ).toEqual([1, 3]);
  });

  test.each([[[1, 2]], [Int32Array.of(1, 2)]])('an element of the table %o', async (table) => {
    expect(
      await runBeforeAndAfter(
        (i: i32) => table[i],
        () => (table[1] = 7),
      ),
    ).toEqual([2, 7]);
  });

  test('the length of a list', async () => {
    const list = [1, 2];
    expect(
      await runBeforeAndAfter(
        (i: i32) => list.reduce((a, b) => a + b, i),
        () => list.push(3),
      ),
    ).toEqual([4, 7]);
  });

  test('a row of a nested table', async () => {
    const rows = [{ value: 1 }, { value: 2 }];
    expect(
      await runBeforeAndAfter(
        (i: i32) => rows[i].value,
        () => (rows[1].value = 9),
      ),
    ).toEqual([2, 9]);
  });

  test('a function in an object', async () => {
    const hooks = { apply: (n: number) => n + 1 };
    const multiplyByTen = (n: number) => n * 10;
    expect(
      await runBeforeAndAfter(
        (i: i32) => hooks.apply(i),
        () => (hooks.apply = multiplyByTen),
      ),
    ).toEqual([2, 10]);
  });
});

describe('a global variable', () => {
  const globals = globalThis as { WARPSTEP_TEST_GAIN?: number };

  test.each([
    ['by name', (x: number) => x * WARPSTEP_TEST_GAIN],
    ['through globalThis', (x: number) => x * globals.WARPSTEP_TEST_GAIN!],
  ])('that is read %s is current at each launch', async (_, scale) => {
    onTestFinished(() => {
      delete globals.WARPSTEP_TEST_GAIN;
    });
    for (const gain of [2, 3]) {
      globals.WARPSTEP_TEST_GAIN = gain;
      expect(await runKernel(scale, 1)).toBe(gain);
    }
  });
});

test('a host getter that changes on each read is rejected', async () => {
  class Counter {
    #count = 0;
    get next() {
      return this.#count++;
    }
  }
  const counter = new Counter();
  await expect(runKernel(() => counter.next - counter.next)).rejects.toThrow(
    'returns a different value on each read',
  );
});

describe('a captured array with a hole', () => {
  const sparse = Object.assign([1], { 2: 3 });

  test('gives undefined there in for...of and in a spread', () =>
    expectSameAsHost(() => {
      let count = 0;
      for (const value of sparse) count += value ?? 10;
      return [count, [...sparse]];
    }, []));

  test.each([
    ['forEach', () => sparse.forEach(() => {})],
    ['indexOf', () => sparse.indexOf(3)],
    ['flat', () => [sparse].flat()],
    ['a result', () => sparse],
  ])('is rejected in %s', (_, fn) => expect(runKernel(fn)).rejects.toThrow('has a hole at index 1'));
});

test.each([
  ['Map', new Map([[1, 2]])],
  ['Date', new Date(0)],
  ['array with named properties', Object.assign([1], { extra: 2 })],
])('a captured %s is rejected as a result', (name, object) =>
  expect(runKernel(() => object)).rejects.toThrow(`cannot return or print a captured ${name}`),
);

test("a captured array's own property takes precedence over a method", () => {
  const list = Object.assign([1, 2], { indexOf: (value: number) => value + 7 });
  return expectSameAsHost(() => list.indexOf(1), []);
});

test('a captured object with inherited fields is not copied without them', async () => {
  const child = Object.create(Object.assign(Object.create(null), { size: 5 }));
  await expect(runKernel((n: i32) => (n > 0 ? child : {}).size, 1)).rejects.toThrow('on one path');
});
