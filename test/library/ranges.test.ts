// Ranges with a start and with several axes, compared with plain JavaScript loops.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { block, grid, kernel, relaxed, warp, type i32 } from 'warpstep';
import { printStages } from '../compiler/stages.js';
import { device, isOnGpu, catchKernelError, computeSum, createRange } from '../helpers.js';

const [MIN_I32, MAX_I32] = [-(2 ** 31), 2 ** 31 - 1];
const ONE_WARP = { blocks: 1, threadsPerBlock: 32 };

/** Returns the index tuples from `start` to `end` in row-major order. */
function listIndices([start, ...starts], [end, ...ends]) {
  if (start === undefined) return [[]];
  return createRange(Math.max(end - start, 0)).flatMap((offset) =>
    listIndices(starts, ends).map((rest) => [start + offset, ...rest]),
  );
}

/** Returns a kernel that logs the indices of its `iteration`-th visit in row `iteration * size + rank` of `log`. */
function createLoggingKernel(axisCount) {
  return kernel((start: [i32, i32, i32], end: [i32, i32, i32], log: Int32Array, total: Int32Array) => {
    const [from, to] = [start.slice(0, axisCount), end.slice(0, axisCount)];
    let row = grid.rank;
    for (const index of axisCount === 1 ? grid.range(start[0], end[0]) : grid.range(from, to)) {
      (axisCount === 1 ? [index] : index).forEach((value, axis) => (log[row * axisCount + axis] = value));
      relaxed.add(total, 0, 1);
      row += grid.size;
    }
  });
}

test.each([1, 2, 3])('%i axes are visited once, in row-major order across the threads', async (axisCount) => {
  const logIndices = createLoggingKernel(axisCount);
  const axis = fc.tuple(
    fc.oneof(fc.integer({ min: -5, max: 5 }), fc.constantFrom(MIN_I32 + 1, MAX_I32 - 200)),
    fc.integer({ min: -1, max: [200, 24, 8][axisCount - 1] }),
  );
  const property = fc.asyncProperty(
    fc.tuple(axis, axis, axis),
    fc.integer({ min: 1, max: 9 }),
    async (axes, blocks) => {
      const [start, end] = [axes.map(([first]) => first), axes.map(([first, extent]) => first + extent)];
      const expected = listIndices(start.slice(0, axisCount), end);
      const [log, total] = [new Int32Array(expected.length * axisCount), new Int32Array(1)];
      await logIndices.with({ blocks, threadsPerBlock: 7 }).run(start, end, log, total);
      expect([total[0], ...log]).toEqual([expected.length, ...expected.flat()]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('every kind of range takes a start and axes', async () => {
  const visitCells = kernel((counts: Int32Array, height: number, width: number) => {
    for (const y of grid.warpRange(1, height))
      for (const x of warp.range(2, width)) relaxed.add(counts, y * width + x, 1);
    for (const [y] of grid.blockRange([1], [height]))
      for (const x of block.range(2, width)) relaxed.add(counts, y * width + x, 10);
    for (const [top, left] of grid.blockRange([2, 2]))
      for (const [y, x] of block.range([top * 3, left * 20], [top * 3 + 3, left * 20 + 20]))
        relaxed.add(counts, y * width + x, 100);
    for (const [y, half] of grid.warpRange([height, 2]))
      for (const [x, parity] of warp.range([10, 2]))
        relaxed.add(counts, y * width + half * 20 + x * 2 + parity, 1000);
  });
  const expected = listIndices([0, 0], [6, 40]).map(([y, x]) => (y >= 1 && x >= 2 ? 1111 : 1100));
  for (const launchConfig of [{}, { blocks: 3, threadsPerBlock: 40 }]) {
    const counts = new Int32Array(240);
    await visitCells.with(launchConfig).run(counts, 6, 40);
    expect([...counts]).toEqual(expected);
  }
});

test('break and continue act on the whole range, and the index tuple may be changed', async () => {
  function hashIndices(indices, lastRow) {
    let hash = 0;
    for (const index of indices) {
      if (index[0] > lastRow) break;
      if (index[1] % 3 === 0) continue;
      index[1] += 100;
      hash = (Math.imul(hash, 31) + index[0] * index[1]) | 0;
    }
    return hash;
  }
  const hashShares = kernel((hashes: Int32Array, width: i32, lastRow: i32) => {
    hashes[grid.rank] = hashIndices(grid.range([20, width]), lastRow);
  });
  const hashes = new Int32Array(32);
  await hashShares.with(ONE_WARP).run(hashes, 13, 15);
  const listShare = (rank) => listIndices([0, 0], [20, 13]).filter((_, position) => position % 32 === rank);
  expect([...hashes]).toEqual(createRange(32).map((rank) => hashIndices(listShare(rank), 15)));
});

describe('extreme bounds', () => {
  const getFirstIndex = kernel((start: [i32, i32, i32], end: [i32, i32, i32]) => {
    for (const [z, y, x] of grid.range(start, end)) return [z, y, x];
    return undefined;
  }).with(ONE_WARP);

  test.each([
    { start: [0, 0, 0], end: [-2, -3, 4] },
    { start: [0, 0, 0], end: [2 ** 20, 2 ** 20, 0] },
    { start: [MAX_I32, 0, 0], end: [MIN_I32, 1, 1] },
    { start: [MIN_I32, 5, 0], end: [MAX_I32, 5, 1] },
  ])('$start to $end is empty', async ({ start, end }) => {
    expect(await getFirstIndex.run(start, end)).toBeUndefined();
  });

  test.each([
    { start: [0, 0, 0], end: [1, 2 ** 16, 2 ** 15] },
    { start: [0, 0, 0], end: [2 ** 16, 2 ** 16, 1] },
    { start: [0, 0, -1], end: [1, 1, MAX_I32] },
    { start: [MIN_I32, MIN_I32, 0], end: [MAX_I32, MAX_I32, 1] },
  ])('$start to $end fails as overflow', async ({ start, end }) => {
    const error = await catchKernelError(getFirstIndex.run(start, end));
    expect(error).toMatchObject({ kind: 'overflow', values: { start, end } });
    expect(error.message).toContain('A range has more than 2^31 - 1 indices.');
    expect(error.source).toMatch(/^grid\.range/);
  });

  test('2^31 - 1 indices are allowed', async () => {
    expect(await getFirstIndex.run([3, 4, -1], [4, 5, MAX_I32 - 1])).toEqual([3, 4, -1]);
  });
});

describe('checks', () => {
  const blurLine = kernel((input: Int32Array, output: Int32Array, n: i32) => {
    for (const i of grid.range(1, n - 1)) output[i] = input[i - 1] + input[i + 1];
  }).with(ONE_WARP);
  const blurImage = kernel((input: Float32Array, output: Float32Array, height: i32, width: i32) => {
    for (const [y, x] of grid.range([1, 1], [height - 1, width - 1]))
      output[y * width + x] = input[(y - 1) * width + x] + input[(y + 1) * width + x + 1];
  }).with(ONE_WARP);
  const createImage = (length) => Float32Array.from(createRange(length));

  /** Returns the text of each loop in the final IR of `testKernel` that contains no other loop. */
  function listInnermostLoops(testKernel, args) {
    const text = [...printStages(testKernel, args).values()].at(-1);
    const loops = text.matchAll(/^( +)loop.*\n(?=([^]*?)^\1\})/gm).map(([, , body]) => body);
    return loops.filter((body) => !body.includes('loop')).toArray();
  }

  test.each([
    ['a start', blurLine, [new Int32Array(1), new Int32Array(1), 1]],
    ['two axes', blurImage, [createImage(1), createImage(1), 1, 1]],
  ])('a loop with %s has a copy without bounds checks, and no division', (_, testKernel, args) => {
    const loops = listInnermostLoops(testKernel, args);
    expect(loops.map((body) => body.includes('check.bounds'))).toEqual([false, true]);
    expect(loops.join('')).not.toMatch(/= (div|rem) /);
  });

  test('the copy without checks computes the same values', async () => {
    const output = new Float32Array(30 * 23);
    await blurImage.run(createImage(30 * 23), output, 30, 23);
    const isInterior = (y, x) => y >= 1 && y < 29 && x >= 1 && x < 22;
    expect([...output]).toEqual(
      listIndices([0, 0], [30, 23]).map(([y, x]) => (isInterior(y, x) ? 2 * (y * 23 + x) + 1 : 0)),
    );
  });

  test.each([true, false])('unrolled loops visit the same indices with checks: %s', async (checks) => {
    const sumCells = kernel((cells: Float32Array, height: i32, width: i32) => {
      let [interior, corner] = [0, 0];
      for (const [y, x] of grid.range([1, 2], [height, width])) interior += cells[y * width + x];
      for (const [y, x] of grid.range([3, 2])) corner += cells[y * width + x];
      return [interior, corner];
    }).with({ blocks: 1, threadsPerBlock: 1, checks });
    const sumIndices = (start, end) => computeSum(listIndices(start, end).map(([y, x]) => y * 23 + x));
    expect(await sumCells.run(createImage(30 * 23), 30, 23)).toEqual([
      sumIndices([1, 2], [30, 23]),
      sumIndices([0, 0], [3, 2]),
    ]);
  });

  test('a failure names the iteration that fails', async () => {
    const inLine = await catchKernelError(blurLine.run(new Int32Array(499), new Int32Array(500), 500));
    expect(inLine).toMatchObject({ kind: 'bounds', values: { 'i + 1': 499 } });
    const inImage = await catchKernelError(blurImage.run(createImage(689), createImage(690), 30, 23));
    expect(inImage).toMatchObject({ kind: 'bounds', values: { '(y + 1) * width + x + 1': 689 } });
  });
});

test.each([
  [(n: i32) => grid.range([n, n, n, n]), 'A range has 1 to 3 axes, but this one has 4.'],
  [() => grid.range([]), 'A range has 1 to 3 axes, but this one has 0.'],
  [(n: i32) => grid.range([1], [n, n]), 'must both be numbers, or tuples of the same length.'],
  [(n: i32) => grid.range(1, [n]), 'must both be numbers, or tuples of the same length.'],
  [(n: i32) => grid.range([n, 'n']), 'A number is expected here'],
])('invalid bounds %# are a compile error', (createInvalidRange, message) => {
  expect(() => kernel((n: i32) => void createInvalidRange(n)).ptx(1)).toThrow(message);
});

describe('the launch is sized', () => {
  const visitIndices = kernel((a: Int32Array, n: i32) => {
    for (const i of grid.range(n)) a[i] = 1;
  });
  const array = new Int32Array(1);

  test('from end - start', () => {
    const visitSpan = kernel((a: Int32Array, start: i32, end: i32) => {
      for (const i of grid.range(start, end)) a[i] = 1;
    });
    expect(visitSpan.shape(array, 9000, 10_000)).toEqual(visitIndices.shape(array, 1000));
    expect(visitSpan.shape(array, -9000, 10_000)).toEqual(visitIndices.shape(array, 19_000));
  });

  test('from the product of the extents', () => {
    const visitInterior = kernel((a: Int32Array, n: number) => {
      for (const [z, y, x] of grid.range([1, 1, 1], [n - 1, n - 1, n - 1])) a[z + y + x] = 1;
    });
    expect(visitInterior.shape(array, 22)).toEqual(visitIndices.shape(array, 8000));
    expect(visitInterior.shape(array, -20)).toEqual(visitIndices.shape(array, 0));
  });

  test.each([
    [3000, 700],
    [700, 3000],
  ])('from the longer of two swapped arrays, of %i and %i elements', (...lengths) => {
    const swapArrays = kernel((a: Int32Array, b: Int32Array, rounds: i32) => {
      let [from, to] = [a, b];
      for (let round = 0; round < rounds; round++) {
        for (const i of grid.range(1, from.length - 1)) from[i] = round;
        if (round % 3 === 0) [from, to] = [to, from];
      }
    });
    const alternateArrays = kernel((a: Int32Array, b: Int32Array, rounds: i32) => {
      for (let round = 0; round < rounds; round++) {
        const target = round % 2 === 0 ? a : b;
        for (const i of grid.range(target.length - 2)) target[i] = round;
      }
    });
    const [a, b] = lengths.map((length) => new Int32Array(length));
    expect(swapArrays.shape(a, b, 5)).toEqual(visitIndices.shape(array, 2998));
    expect(alternateArrays.shape(a, b, 5)).toEqual(visitIndices.shape(array, 2998));
  });

  test('from a masked length, or one that depends on an equality', () => {
    const visitMasked = kernel((a: Int32Array, n: i32) => {
      for (const i of grid.range(n === 0 ? 64 : Math.abs(n) & ~15)) a[i] = 1;
    });
    expect(visitMasked.shape(array, -5000)).toEqual(visitIndices.shape(array, 4992));
  });

  test('with fewer threads for a frontier than for a length that is loaded once', () => {
    const visitLoaded = kernel((a: Int32Array) => {
      const length = a[0];
      for (let round = 0; grid.any(round < 3); round++) for (const i of grid.range(length)) a[i + 1] = round;
    });
    const visitFrontier = kernel((a: Int32Array) => {
      for (let round = 0; grid.any(round < 3); round++) for (const i of grid.range(a[0])) a[i + 1] = round;
    });
    const large = new Int32Array(2 ** 20);
    const kernels = [visitLoaded, visitFrontier];
    expect(kernels.map((each) => each.manifest(array).spreads[0].repetition)).toEqual(['fixed', 'frontier']);
    if (!isOnGpu) return;
    const [loaded, frontier] = kernels
      .map((each) => each.shape(large))
      .map(({ blocks, threadsPerBlock }) => blocks[0] * threadsPerBlock[0]);
    expect(loaded).toBeGreaterThanOrEqual(2 * frontier);
  });

  test('with more blocks for a gather between barriers than for direct accesses', () => {
    const visitDirectly = kernel((a: Int32Array, n: i32) => {
      for (let round = 0; grid.any(round < 3); round++)
        for (const i of grid.range(n)) relaxed.add(a, i, a[i]);
    });
    const visitIndirectly = kernel((a: Int32Array, n: i32) => {
      for (let round = 0; grid.any(round < 3); round++)
        for (const i of grid.range(n)) relaxed.add(a, a[i], i);
    });
    const { multiprocessors } = device.limits;
    const blockCounts = [visitDirectly, visitIndirectly].map(
      (each) => each.shape(array, 3 * multiprocessors * 1024).blocks[0],
    );
    expect(blockCounts).toEqual([multiprocessors, Math.ceil(1.5 * multiprocessors)]);
  });

  test('for a kernel with grid.rank, a grid collective and no range', async () => {
    const sumRanks = kernel(() => [grid.sum(grid.rank % 2), grid.size]);
    const [oddCount, size] = await sumRanks.run();
    expect(sumRanks.shape().blocks[0]).toBeGreaterThan(1);
    expect(oddCount).toBe(size / 2);
    await expect(kernel(() => grid.sum(1)).run()).rejects.toThrow('needs a launch configuration');
    await expect(kernel(() => grid.rank).run()).rejects.toThrow('needs a launch configuration');
  });

  test('for unknown work if a candidate length is loaded or grows', () => {
    const visitLoaded = kernel((a: Int32Array) => {
      for (const i of grid.range(a[0])) a[i] = 1;
    });
    const visitFrontier = kernel((a: Int32Array) => {
      for (let length = 1; length > 0; length = a[0]) for (const i of grid.range(length)) a[i] = 1;
    });
    const visitDoubling = kernel((a: Int32Array) => {
      for (let length = 1; length < a[0]; length *= 2) for (const i of grid.range(length)) a[i] = 1;
    });
    const visitWarps = kernel((a: Int32Array) => {
      for (const i of grid.range(grid.size & ~31)) a[i] = 1;
    });
    expect(visitWarps.shape(array)).toEqual(visitLoaded.shape(array));
    expect(visitFrontier.shape(array)).toEqual(visitLoaded.shape(array));
    expect(visitDoubling.shape(array)).toEqual(visitLoaded.shape(array));
  });
});

test('a range may be inside one of another group, or inside one with an index for each thread', async () => {
  const countVisits = kernel((counts: Int32Array) => {
    for (const _worker of grid.range(grid.size))
      for (const i of grid.range(counts.length)) relaxed.add(counts, i, 1);
    for (const _thread of block.range(block.size))
      for (const i of block.range(counts.length)) relaxed.add(counts, i, 1);
    for (const x of block.range(5)) for (const y of grid.blockRange(3)) relaxed.add(counts, y * 5 + x, 1);
  });
  const counts = new Int32Array(15);
  await countVisits.with({ blocks: 2 }).run(counts);
  expect(counts).toEqual(new Int32Array(15).fill(4));
});

test.each([
  kernel((a: Int32Array, n: i32) => {
    for (const y of grid.range(n)) for (const x of grid.range(n)) a[x] = y;
  }),
  kernel((a: Int32Array, n: i32) => {
    for (const y of grid.blockRange(4)) for (const x of grid.range(n)) a[x] = y;
  }),
  kernel((a: Int32Array, n: i32) => {
    for (const [y] of block.range([a.length / 2])) for (const x of block.range(n)) a[x] = y;
  }),
])('a range inside another of its group is rejected: %#', (nested) => {
  expect(() => nested.ptx(new Int32Array(4), 2)).toThrow('one range with several axes');
});
