// Float16Array, compared with the host's.
'use gpu';
import { expect, test } from 'vitest';
import { block, grid, kernel, local, openDevice, shared, typeOf, type i32 } from 'warpstep';
import { expectSameAsHost, getCompileError, runKernel } from './harness.js';

test('every bit pattern is read as the host reads it', async () => {
  const halves = new Float16Array(Uint16Array.from({ length: 2 ** 16 }, (_, bits) => bits).buffer);
  const floats = new Float32Array(halves.length);
  const widenElements = kernel((input: Float16Array, output: Float32Array) => {
    for (const i of grid.range(input.length)) output[i] = input[i];
    return typeOf(input[0]);
  });
  expect(await widenElements.run(halves, floats)).toBe('f32');
  expect(floats.findIndex((value, index) => !Object.is(value, halves[index]))).toBe(-1);
});

test('a store rounds once, from every number type', () => {
  // Rounding one of these to f32 first gives a tie, which then rounds in the wrong direction.
  const nearTies = [
    1 + 2 ** -11 + 2 ** -40,
    1 + 3 * 2 ** -11 - 2 ** -40,
    2 ** -25 + 2 ** -60,
    65520 - 2 ** -20,
  ];
  const doubles = [...nearTies, 1 + 2 ** -11, 65520, -0, -1e-9, 0.1, NaN, -Infinity];
  const integers = [2049, 2051, -4098, 65519, 65520, -(2 ** 31)];
  const storeElements = (output: Float16Array, double: number, integer: i32) => {
    output[0] = double;
    output[1] = Math.fround(double);
    output[2] = integer;
    output[3] = integer >>> 0;
    output[4] = integer / 3;
    output[5] = 1 + 2 ** -11 + 2 ** -40;
    return [(output[6] = double), Math.f16round(double), Math.f16round(integer)];
  };
  return expectSameAsHost(
    storeElements,
    ...doubles.map((double, index) => [new Float16Array(7), double, integers[index % integers.length]]),
  );
});

test('the methods, and captured and new arrays', () => {
  const table = Float16Array.of(0.1, -2.5, 1e-7);
  return expectSameAsHost(
    (values: Float16Array, doubles: Float64Array, index: i32) => {
      const own = Float16Array.of(doubles[0], table[index], 3);
      values.sort().set(own, 5);
      values.subarray(8).fill(0.3);
      values[1] += 1;
      doubles.set(new Float16Array(2).fill(1 / 3));
      return [values.includes(0.1), values.indexOf(3), values.BYTES_PER_ELEMENT, ...own];
    },
    [Float16Array.of(NaN, 0, -0, 5, -1, 2, 7, 8, 9, 10), Float64Array.of(0.7, 0), 2],
  );
});

test('shared, local, device and pinned arrays', async () => {
  const reverseBlock = kernel((input: Float16Array, output: Float16Array) => {
    const [tile, stack] = [shared(Float16Array, 3), local(Float16Array, 3)];
    stack[block.rank] = input[block.rank] * 1.5;
    tile[2 - block.rank] = stack[block.rank];
    block.sync();
    output[block.rank] = tile[block.rank];
  }).with({ blocks: 1, threadsPerBlock: 3 });
  const input = Float16Array.of(0.1, 1001, 50_000);
  const output = openDevice().pinned(Float16Array, 3);
  using deviceInput = openDevice().array(input);
  await reverseBlock.run(deviceInput, output);
  expect([...output]).toEqual([...input.map((value) => value * 1.5).reverse()]);
});

test('an index outside the array fails as bounds', () =>
  expect(runKernel((values: Float16Array) => values[2], new Float16Array(2))).rejects.toMatchObject({
    kind: 'bounds',
  }));

test('atomics are a CompileError', () => {
  expect(getCompileError('atomic.add(shared(Float16Array, 1), 0, 1);')).toMatch(
    /^There are no atomics on a Float16Array\./,
  );
});
