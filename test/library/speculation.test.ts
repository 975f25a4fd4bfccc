// `speculate`, `withFailureValues`, `convertToElement`, and the globals with which a kernel copies an argument.
import { expect, test } from 'vitest';
import {
  assert,
  convertToElement,
  grid,
  i32,
  kernel,
  shared,
  speculate,
  typeOf,
  withFailureValues,
  type f32,
  type TypedArray,
} from 'warpstep';
import { catchKernelError } from '../helpers.js';

const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

test('a speculated function reports each kind of failure as invalid, and loads nothing out of bounds', async () => {
  const evaluateAll = kernel((table: Int32Array, inputs: Int32Array, outputs: Int32Array) => {
    const lookup = speculate(
      ([input]) => {
        assert(input !== 2, `input is ${input * 0.5}`);
        let sum = table[input];
        for (let step = 0; step < 2; step++) sum += step;
        if (sum < 0) sum = table[-sum] + table[-sum - 1];
        return [sum];
      },
      [i32(0)],
    );
    for (const index of grid.range(inputs.length)) {
      const { results, isValid } = lookup.evaluate([inputs[index]]);
      outputs[index] = isValid ? results[0] : -1;
    }
    return [lookup.canFail, lookup.loadCount];
  });
  const table = Int32Array.of(10, 20, 30, 2 ** 31 - 1, -2, -1e9);
  const inputs = Int32Array.of(0, 1, 2, 3, 4, 5, 6, -1e9);
  const outputs = new Int32Array(inputs.length);
  expect(await evaluateAll.run(table, inputs, outputs)).toEqual([true, 3]);
  expect([...outputs]).toEqual([11, 21, -1, -1, 30, -1, -1, -1]);
});

test('an input is used if it reaches a result, a branch or a check', async () => {
  const listUses = kernel((table: Int32Array) => {
    const { isInputUsed } = speculate(
      ([returned, discarded, tested, index]) => {
        assert(table[index] > 0);
        return [returned, [discarded ^ 1, tested > 0 ? table[0] : 0][1]];
      },
      [i32(0), i32(0), i32(0), i32(0), i32(0)],
    );
    return isInputUsed;
  });
  expect(await listUses.with(ONE_THREAD).run(new Int32Array(1))).toEqual([true, false, true, true, false]);
});

test('integer sums share their common terms, and wrap as they did', async () => {
  const addWindows = kernel((values: Int32Array) => {
    const sums = speculate(
      ([a, b, c, d, e]) => [(a + b + c + d) | 0, (b + e + c + d) | 0, (e + a + e + b) | 0],
      [i32(0), i32(0), i32(0), i32(0), i32(0)],
    );
    return sums.evaluate([values[0], values[1], values[2], values[3], values[4]]).results;
  }).with(ONE_THREAD);
  const values = Int32Array.of(2 ** 31 - 1, 2, 30, 400, 5000);
  const results = await addWindows.run(values);
  expect(results).toEqual([(2 ** 31 + 431) | 0, 5432, (2 ** 31 + 10_001) | 0]);
  // The first two sums take four additions instead of six. The third repeats a term, and keeps its three.
  expect(addWindows.ptx(values).match(/add\.s32/g)).toHaveLength(7);
});

test('a function with a side effect, an open loop or a certain failure is not speculated', async () => {
  const trySpeculating = kernel((values: Float32Array) => {
    const tile = shared(Float32Array, 1);
    let callCount = 0;
    const functions = [
      ([x]) => [x + 1],
      ([x]) => [(values[0] = x)],
      ([x]) => [x + callCount++],
      ([x]) => [x + tile[0]],
      ([x]) => (console.log(x), [x]),
      ([x]) => {
        while (x > 1) x /= 2;
        return [x];
      },
      () => {
        throw new Error('Always fails.');
      },
    ];
    return functions.map((fn) => speculate(fn, [values[0]])?.canFail ?? 'rejected');
  }).with(ONE_THREAD);
  expect(await trySpeculating.run(new Float32Array(1))).toEqual([false, ...Array(6).fill('rejected')]);
});

test('withFailureValues adds its values to the failures inside it, and to no others', async () => {
  const readTwice = kernel((values: Float32Array, first: i32, second: i32) => {
    const value = withFailureValues({ cell: [first, 7] }, () => values[first]);
    return value + values[second];
  }).with(ONE_THREAD);
  const values = new Float32Array(2);
  expect((await catchKernelError(readTwice.run(values, 3, 0))).values).toEqual({
    first: 3,
    'values.length': 2,
    cell: [3, 7],
  });
  expect((await catchKernelError(readTwice.run(values, 0, 4))).values).toEqual({
    second: 4,
    'values.length': 2,
  });
});

test('convertToElement gives what a store and a load give', async () => {
  const arrays = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint32Array, Float16Array].map(
    (Type) => new Type(0),
  );
  const convertAll = kernel((targets: unknown, value: number) =>
    (targets as TypedArray[]).map((array) => convertToElement(array, value)),
  ).with(ONE_THREAD);
  for (const value of [-129.7, 200.5, 40_001.3]) {
    const expected = arrays.map((array) => array.constructor.of(value)[0]);
    expect(await convertAll.run(arrays, value)).toEqual(expected);
    expect(arrays.map((array) => convertToElement(array, value))).toEqual(expected);
  }
});

test('Object.fromEntries creates a new object, whose fields an annotation converts', async () => {
  const getRateType = ({ rate }: { rate: f32 }) => typeOf(rate);
  const inspectCopy = kernel((options: { rate: number; values: Float32Array }) => [
    getRateType(Object.fromEntries(Object.entries(options).map(([key, value]) => [key, value]))),
    Object.keys(
      Object.fromEntries([
        ['b', 1],
        [2, 2],
        ['b', 3],
      ]),
    ),
    Object.values(options).map((value) => ArrayBuffer.isView(value)),
  ]).with(ONE_THREAD);
  expect(await inspectCopy.run({ rate: 0.1, values: new Float32Array(1) })).toEqual([
    'f32',
    ['2', 'b'],
    [false, true],
  ]);
});
