// The instructions and launch configurations that the compiler selects for common idioms.
'use gpu';
import { expect, test } from 'vitest';
import { grid, kernel, local, type i32 } from 'warpstep';

const SINGLE_THREAD = { blocks: 1, threadsPerBlock: 1 };

test('an f32 is compared with an f64 argument in 32 bits, with the results of JavaScript', async () => {
  const compareElements = (values: Float32Array, results: Int32Array, threshold: number) => {
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      results[i] =
        +(value < threshold) +
        2 * +(value <= threshold) +
        4 * +(value > threshold) +
        8 * +(value >= threshold);
    }
  };
  const comparing = kernel(compareElements).with(SINGLE_THREAD);
  const magnitudes = [
    0,
    1e-60,
    2 ** -149,
    0.1,
    0.5,
    0.7,
    3.4028234663852886e38,
    3.4028235e38,
    1e300,
    Infinity,
  ];
  const thresholds = [NaN, ...magnitudes, ...magnitudes.map((magnitude) => -magnitude)];
  const values = Float32Array.from(thresholds);
  const [actual, expected] = [new Int32Array(values.length), new Int32Array(values.length)];
  expect(comparing.ptx(values, actual, 0.1)).not.toMatch(/setp\.\w+\.f64/);
  for (const threshold of thresholds) {
    compareElements(values, expected, threshold);
    await comparing.run(values, actual, threshold);
    expect(actual, `threshold ${threshold}`).toEqual(expected);
  }
});

test('a loaded index is scaled by one widening multiplication', async () => {
  const readRow = kernel((ids: Int32Array, table: Int32Array, width: number) => table[ids[0] * width]).with(
    SINGLE_THREAD,
  );
  const table = Int32Array.of(0, 1, 2, 3, 4, 5, 6);
  expect(readRow.getSpecializedPtx(Int32Array.of(2), table, 3)).not.toContain('mul.lo.s64');
  expect(await readRow.run(Int32Array.of(2), table, 3)).toBe(6);
  await expect(readRow.run(Int32Array.of(-(2 ** 30)), table, 4)).rejects.toMatchObject({ kind: 'bounds' });
});

test('a local array with constant indices is addressed by immediate offsets, which ptxas keeps in registers', () => {
  const sortPair = kernel((a: Int32Array) => {
    const pair = local(Int32Array, 2);
    if (a[1] > 0) pair[1] = a[1];
    a[0] = pair[1];
  }).with(SINGLE_THREAD);
  expect(sortPair.ptx(new Int32Array(2))).toMatch(/ld\.local\.s32 %r\d+, \[%rd\d+\+4\]/);
});

test('a range that transposes its stores gets one thread for each index', () => {
  const [width, height] = [2048, 2048];
  const countThreads = (copyElements) => {
    const { blocks, threadsPerBlock } = kernel(copyElements).shape(
      new Uint8Array(width * height),
      width,
      height,
    );
    return blocks[0] * threadsPerBlock[0];
  };
  const fillColumns = (output: Uint8Array, width: i32, height: i32) => {
    for (const [y, x] of grid.range([height, width])) output[x * height + y] = grid.rank;
  };
  const fillRotated = (output: Uint8Array, width: number, height: number) => {
    for (const i of grid.range(output.length))
      output[(i % width) * height + Math.floor(i / width)] = grid.rank;
  };
  const fillRows = (output: Uint8Array, width: i32, height: i32) => {
    for (const [y, x] of grid.range([height, width])) output[y * width + x] = grid.rank;
  };
  const hasAllThreads = (fill) => countThreads(fill) === width * height;
  expect([fillColumns, fillRotated, fillRows].map(hasAllThreads)).toEqual([true, true, false]);
});

test('a transposing range of the largest length gets no more threads than a grid can have', () => {
  const fillColumn = kernel((output: Uint8Array, length: i32, width: i32) => {
    for (const i of grid.range(length)) output[(i % width) * width] = grid.rank;
  });
  const { blocks, threadsPerBlock } = fillColumn.shape(new Uint8Array(1), 2 ** 31 - 1, 1);
  expect(blocks[0] * threadsPerBlock[0]).toBe(2 ** 31 - threadsPerBlock[0]);
});
