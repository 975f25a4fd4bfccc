// Vector loads and stores at every alignment, compared with the host's typed arrays.
import { expect, test } from 'vitest';
import {
  block,
  grid,
  kernel,
  loadVector,
  local,
  shared,
  storeVector,
  viewVectors,
  type i32,
  type TypedArray,
} from 'warpstep';
import { catchKernelError, createRange, device } from '../helpers.js';

const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

/** Most counts fill 16 bytes and leave a tail of every smaller access size. */
test.each([
  [Int8Array, 31],
  [Uint8Array, 31],
  [Uint8ClampedArray, 7],
  [Int16Array, 15],
  [Uint16Array, 15],
  [Float16Array, 15],
  [Int32Array, 7],
  [Uint32Array, 7],
  [Float32Array, 7],
  [Float64Array, 3],
  [BigInt64Array, 3],
  [BigUint64Array, 3],
  [Int8Array, 1],
  [Uint8Array, 2],
])('%o: vectors of %i elements are loaded and stored at every alignment', async (Type, count) => {
  // The stride is odd, so 16 threads have all 16 alignments, and it leaves a gap that no store may touch.
  const stride = count + 2 - ((count + 1) % 2);
  const toElement = Type.name.startsWith('Big') ? BigInt : Number;
  const divisor = toElement(3);
  const reverseVectors = kernel((input: TypedArray, output: TypedArray) => {
    const index = grid.rank * stride;
    const values = loadVector(input, index, count).toReversed();
    storeVector(
      output,
      index + 1,
      values.map((value) => value / divisor),
    );
  }).with({ blocks: 1, threadsPerBlock: 16 });
  const input = Type.from(createRange(16 * stride), (i) => toElement(((i * 3 * 7919) % 60_000) - 30_000));
  const output = new Type(16 * stride).fill(toElement(5));
  const expected = output.slice();
  for (const index of createRange(16).map((rank) => rank * stride)) {
    const values = [...input.subarray(index, index + count)].toReversed();
    expected.set(
      values.map((value) => value / divisor),
      index + 1,
    );
  }
  await reverseVectors.run(input, output);
  expect(output).toEqual(expected);
});

test('shared, local and captured arrays and subarrays are accessed in order with plain accesses', async () => {
  const table = Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8);
  const copyThroughSpaces = kernel((output: Float32Array, offset: i32) => {
    const [tile, stack] = [shared(Float32Array, 8), local(Float32Array, 8)];
    const values = loadVector(table, offset, 4);
    values[0] += 10;
    storeVector(tile, offset, values);
    block.sync();
    tile[offset + 1] += 20;
    storeVector(stack, offset, loadVector(tile, offset, 4));
    stack[offset + 2] += 30;
    const before = output[offset];
    storeVector(output.subarray(offset), 0, loadVector(stack, offset, 4));
    storeVector(output, 8, [0.5, -1, before, output[offset]]);
  }).with(ONE_THREAD);
  for (const offset of createRange(5)) {
    const [output, expected] = [new Float32Array(12), new Float32Array(12)];
    expected.set(
      [11, 22, 33, 4].map((value) => value + offset),
      offset,
    );
    expected.set([0.5, -1, 0, 11 + offset], 8);
    await copyThroughSpaces.run(output, offset);
    expect(output).toEqual(expected);
  }
});

test('the bounds check covers the whole vector', async () => {
  const loadFour = kernel((data: Int32Array, index: number) => loadVector(data, index, 4)).with(ONE_THREAD);
  const storeFour = kernel((data: Int32Array, index: number) => storeVector(data, index, [1, 2, 3, 4])).with(
    ONE_THREAD,
  );
  const data = new Int32Array(7);
  await storeFour.run(data, 3);
  expect(await loadFour.run(data, 3)).toEqual([1, 2, 3, 4]);
  for (const testKernel of [loadFour, storeFour]) {
    for (const index of [-1, 0.5, 4, 7, 2 ** 31 - 1]) {
      const error = await catchKernelError(testKernel.run(data, index));
      expect(error).toMatchObject({ kind: 'bounds', values: { index, 'data.length': 7 } });
    }
    const { message } = await catchKernelError(testKernel.run(new Int32Array(3), 0));
    expect(message).toContain('A vector of 4 elements extends past the end of data.');
  }
});

test('an aligned vector of 16 bytes is one access', () => {
  const copyVector = kernel((from: Uint8Array, to: Uint8Array) =>
    storeVector(to, 0, loadVector(from, 0, 16)),
  );
  const text = copyVector.with(ONE_THREAD).ptx(new Uint8Array(16), new Uint8Array(16));
  expect(text.match(/(ld|st)\.global\.v4\.b32/g)).toEqual(['ld.global.v4.b32', 'st.global.v4.b32']);
});

const TABLE = Int32Array.of(1, 2);

test.each([
  [(data, n) => loadVector(data, 0, n), 'The length of a vector must be a constant integer from 1 to 64.'],
  [(data) => loadVector(data, 0, 1.5), 'The length of a vector'],
  [(data) => loadVector(data, 0, 65), 'The length of a vector'],
  [(data) => storeVector(data, 0, []), 'The length of a vector'],
  [(data, n) => storeVector(data, 0, n), 'A tuple is expected here'],
  [(data) => storeVector(data, 0, [1n]), 'A number is expected here'],
  [(_, n) => loadVector([n, n], 0, 2), 'A typed array is expected here'],
  [() => storeVector(TABLE, 0, [1, 2]), 'cannot write to an array that it captures'],
])('invalid call %# is a compile error', (accessVector, message) => {
  const testKernel = kernel((data: Int32Array, n: i32) => accessVector(data, n)).with(ONE_THREAD);
  expect(() => testKernel.ptx(new Int32Array(4), 1)).toThrow(message);
});

test('a range of vectors and a range for the tail cover an array', async () => {
  const negate = kernel((data: Float32Array) => {
    for (const i of grid.range(data.length >> 2))
      storeVector(
        data,
        4 * i,
        loadVector(data, 4 * i, 4).map((x) => -x),
      );
    for (const i of grid.range(data.length & ~3, data.length)) data[i] = -data[i];
  }).with({ blocks: 2, threadsPerBlock: 32 });
  const data = Float32Array.from(createRange(1003));
  await negate.run(data);
  expect([...data]).toEqual(createRange(1003).map((i) => -i));
});

test('viewVectors indexes whole vectors of an aligned array, and rejects any other', async () => {
  const reverseVector = kernel((values: Int16Array, index: i32) => {
    const vectors = viewVectors(values, 4);
    vectors.store(index, vectors.load(index).toReversed());
    return vectors.length;
  }).with(ONE_THREAD);
  using values = device.array(Int16Array.from(createRange(14), (index) => -index));
  expect([0, 1, 4].map((start) => values.subarray(start).alignment)).toEqual([256, 2, 8]);
  expect(await reverseVector.run(values.subarray(4), 1)).toBe(2);
  expect([...(await values.read())].slice(7, 13)).toEqual([-7, -11, -10, -9, -8, -12]);
  expect(await catchKernelError(reverseVector.run(values, 3))).toMatchObject({
    kind: 'bounds',
    values: { index: 3 },
  });
  const { message } = await catchKernelError(reverseVector.run(values.fill(0).subarray(1), 0));
  expect(message).toContain('must start at a multiple of 8 bytes');
});
