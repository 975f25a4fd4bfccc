// Integer narrowing: which code loses its f64 operations, and how often a kernel is compiled for it.
'use gpu';
import { expect, onTestFinished, test, vi } from 'vitest';
import { grid, kernel, loadPtx, shared, type i32 } from 'warpstep';
import { stageChannel } from '../../dist/internal.js';
import { catchKernelError, device } from '../helpers.js';
import { expectSameAsHost, ONE_THREAD, runKernel } from '../language/harness.js';

const WIDE_ARITHMETIC = /^\s*(?!\.reg).*\.(f64|s64)\b/m;

/** Returns a function that counts the kernels compiled since this call. */
function countCompilations() {
  let count = 0;
  const listener = ({ stage }) => (count += Number(stage === 'lower'));
  stageChannel.subscribe(listener);
  onTestFinished(() => stageChannel.unsubscribe(listener));
  return () => count;
}

test.each([
  [
    'a row and a column',
    (a: Int32Array, n: number) => {
      for (const i of grid.range(n * n)) a[(i % n) * n + Math.floor(i / n)] = i;
    },
  ],
  [
    'an exact quotient of a length',
    (a: Int32Array) => {
      const rowCount = a.length / 4;
      for (const i of grid.range(a.length)) a[i] = (i % rowCount) + ((i / rowCount) | 0);
    },
  ],
  [
    'a quotient without its remainder',
    (a: Int32Array, n: number) => {
      for (const i of grid.range(a.length)) a[i] = a[Math.min((i - (i % n)) / n + 1, n - 1) * n];
    },
  ],
  [
    'a wrapped negative index',
    (a: Int32Array, n: number) => {
      for (const i of grid.range(a.length)) a[i] = a[(((i - 5) % n) + n) % n];
    },
  ],
  [
    'a rank under a guard',
    (a: Int32Array, n: number) => {
      const i = grid.rank;
      if (i >= n || a[0] < 0) return;
      for (let j = 0; j < n && a[j] > 0; j++) a[i * n + j * 2] = 0;
    },
  ],
  [
    'an index that a loop steps',
    (a: Int32Array, n: number) => {
      let index = n - 1;
      for (let row = 0; row < a[0]; row++, index += n) a[index] = row;
    },
  ],
  [
    'a binary search',
    (a: Int32Array, n: number) => {
      let [low, high] = [0, n];
      while (low < high) {
        const middle = Math.floor((low + high) / 2);
        if (a[middle] < 5) low = middle + 1;
        else high = middle;
      }
      a[0] = low;
    },
  ],
])('%s is computed in 32-bit integers', (_, runThread) => {
  const compiled = kernel(runThread).with({ blocks: 2, threadsPerBlock: 32 });
  const args = [new Int32Array(64), 8].slice(0, runThread.length);
  expect(compiled.getSpecializedPtx(...args)).not.toMatch(WIDE_ARITHMETIC);
  expect(compiled.ptx(...args)).toMatch(WIDE_ARITHMETIC);
});

test('the square root of a square length is an integer', () => {
  const storeColumns = kernel((a: Int32Array) => {
    const side = Math.sqrt(a.length);
    for (const i of grid.range(a.length)) a[i] = i % side;
  });
  const hasFloatDivision = (length) =>
    storeColumns.getSpecializedPtx(new Int32Array(length)).includes('div.rn.f64');
  expect([64, 65].map(hasFloatDivision)).toEqual([false, true]);
});

test('overflow, fractions, NaN and negative zero keep their results', () =>
  expectSameAsHost(
    (a: number, b: number) => [(a * b) % 7, (a * b) | 0, a % b, Math.ceil(a / b) % 2, (a - (a % b)) / b],
    [6, 4],
    [7, 3],
    [65_536, 65_537],
    [-4, 4],
    [-1, 4],
    [0, -3],
    [-0, 2],
    [-(2 ** 31), -1],
    [1.5, 1],
    [3, 0],
    [NaN, 1],
    [2 ** 40, 2 ** 40],
  ));

test('a failure reports the index that JavaScript computes', async () => {
  const readElement = (a: Int32Array, n: number) => a[n * n - 1];
  for (const n of [3, 65_536, 0.5]) {
    const { kind, values } = await catchKernelError(runKernel(readElement, new Int32Array(4), n));
    expect({ kind, values }).toEqual({ kind: 'bounds', values: { 'n * n - 1': n * n - 1, 'a.length': 4 } });
  }
});

test('new values reuse the code, in repeated launches and in recordings', async () => {
  const addRemainder = kernel((sums: Float64Array, n: number) => {
    for (const i of grid.range(sums.length)) sums[i] += (i + 100) % n;
  });
  const getCount = countCompilations();
  using sums = device.array(Float64Array, 1);
  const integers = [7, 7, 7, 8, 9, 1000, 2 ** 31 - 1];
  for (const n of integers) addRemainder.enqueue(sums, n);
  expect(getCount()).toBe(1);
  using recording = device.record(() => [7.5, 6].forEach((n) => addRemainder.enqueue(sums, n)));
  const mixed = [7, 7, 7, 7.5, 7, 0.75, 0.75, 3];
  for (const n of mixed) addRemainder.enqueue(sums, n);
  recording.replay();
  expect(getCount()).toBe(2);
  expect((await sums.read())[0]).toBe([...integers, ...mixed, 7.5, 6].reduce((sum, n) => sum + (100 % n), 0));
});

test('a verdict for a range of arguments does not extend to values for which the code is wrong', () =>
  expectSameAsHost(
    (a: number, b: number) => [(a * a) % 7, 1 / (a % 5), ((100 / b) * a) % 3],
    ...[1, 9, 5, 2, 0, 3, -0, 4, 2.5, 20_000, 30_000, 46_340, 46_341, 6, -5, -2, -10, NaN, 7].map((a) => [
      a,
      2,
    ]),
    ...[2, 4, 3, 5, 10, 0].map((b) => [7, b]),
  ));

test('a kernel is compiled for at most four profiles, and then for all values', () => {
  const sumRemainders = kernel((a: number, b: number, c: number) => (a % 2) + (b % 2) + (c % 2));
  const getCount = countCompilations();
  const values = [1, 0.5, 2 ** 40];
  for (const a of values)
    for (const b of values) for (const c of values) sumRemainders.getSpecializedPtx(a, b, c);
  expect(getCount()).toBe(5);
});

test('a number that is used only as a float causes no specialization', () => {
  const scale = kernel((a: Float32Array, rate: number, count: i32) => {
    if (rate > 0) for (const i of grid.range(count)) a[i] = a[i] * rate + Math.exp(i * rate);
  });
  const getCount = countCompilations();
  for (const rate of [1, 0.5, -0, NaN]) scale.getSpecializedPtx(new Float32Array(1), rate, 1);
  scale.ptx(new Float32Array(1), 1, 1);
  expect(getCount()).toBe(1);
});

test('after compile, a launch with a new profile does not wait for the device to become idle', async () => {
  const getRemainder = kernel((n: number) => 10 % n).with(ONE_THREAD);
  getRemainder.compile(3);
  await device.sync();
  using _ = vi.spyOn(device.backend, 'canLoadWithoutBlocking').mockReturnValue(false);
  expect(await getRemainder.run(0.75)).toBe(0.25);
});

test('ptx and manifest describe code for all values, whatever was launched before', async () => {
  const storeRemainder = kernel((output: Float64Array, n: number) => void (output[0] = 10 % n)).with(
    ONE_THREAD,
  );
  const output = new Float64Array(1);
  await storeRemainder.run(output, 3);
  const { entry, parameters, controlBytes, reportBytes } = storeRemainder.manifest(output, 3);
  expect(parameters[2]).toMatchObject({ name: 'n', type: 'f64' });
  const buffers = [controlBytes, reportBytes].map((bytes) => new Uint8Array(bytes));
  await loadPtx(storeRemainder.ptx(output, 3))
    .kernel(entry)
    .with(ONE_THREAD)
    .run(output, 1, 0.75, ...buffers);
  expect(output[0]).toBe(0.25);
});

test.each([9, 1, 0.5])('the host computes a shared length from the narrowed argument %d', async (n) => {
  const getLength = (size: number) =>
    shared(Int32Array, Math.ceil((size - 2) / 4) + Math.floor((size - 3) / 2) + 2).length;
  expect(await runKernel(getLength, n)).toBe(Math.ceil((n - 2) / 4) + Math.floor((n - 3) / 2) + 2);
});
