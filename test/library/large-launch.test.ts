// The version of a kernel for large launches: when it is used, and that a program cannot tell it from the plain one.
// test/property/ranges compares its results with JavaScript's.
'use gpu';
import { describe, expect, test } from 'vitest';
import { assert, atomic, block, grid, kernel, relaxed, threadIdx, type f32, type i32 } from 'warpstep';
import { catchKernelError, device, isOnGpu } from '../helpers.js';

const LAUNCH_CONFIG = { blocks: 3, threadsPerBlock: 32 };
const LENGTH = 1000;

const increment = kernel((input: Int32Array, output: Int32Array) => {
  for (const i of grid.range(output.length)) output[i] = input[i] + 1;
});

function getTraits(runThread) {
  const array = new Int32Array(LENGTH);
  return kernel(runThread).with(LAUNCH_CONFIG).manifest(array, array).largeLaunch ?? {};
}

test('only a large launch gets the vectorized version, with a thread for each vector', () => {
  const [small, large] = [2 ** 17, 2 ** 18].map((length) => new Int32Array(length));
  expect(increment.ptx(small, small)).not.toContain('.v4');
  expect(increment.ptx(large, large)).toContain('st.global.v4');
  const { blocks, threadsPerBlock } = increment.shape(large, large);
  expect(4 * blocks[0] * threadsPerBlock[0]).toBeLessThanOrEqual(large.length);
  expect(increment.with({ blocks: 1024, threadsPerBlock: 256 }).ptx(large, large)).not.toContain('.v4');
});

describe('a vectorized loop', () => {
  test.each([0, 517, LENGTH - 1])(
    'reports a failure at index %i in the thread that the range gives it',
    async (index) => {
      const input = new Int32Array(LENGTH).with(index, 2 ** 31 - 1);
      const error = await catchKernelError(increment.with(LAUNCH_CONFIG).run(input, new Int32Array(LENGTH)));
      expect(error).toMatchObject({
        kind: 'overflow',
        block: Math.floor((index % 96) / 32),
        thread: index % 32,
      });
    },
  );

  test('reports the values of the failing iteration', async () => {
    const checkElements = kernel((values: Uint8Array) => {
      for (const i of grid.range(values.length)) assert(values[i] === 0, `element ${i} is ${values[i]}`);
    }).with(LAUNCH_CONFIG);
    const values = new Uint8Array(LENGTH).with(613, 7);
    expect(checkElements.ptx(values)).toContain('ld.global.v4');
    await expect(checkElements.run(values)).rejects.toThrow('element 613 is 7');
  });

  test('is made of a range with three axes whose indices form the position', async () => {
    const invertVolume = kernel((voxels: Uint8Array, depth: number, height: number, width: number) => {
      for (const [z, y, x] of grid.range([depth, height, width])) voxels[(z * height + y) * width + x] ^= 255;
    }).with(LAUNCH_CONFIG);
    const voxels = new Uint8Array(LENGTH);
    expect(invertVolume.getSpecializedPtx(voxels, 7, 9, 13)).toContain('st.global.v4');
    await invertVolume.run(voxels, 7, 9, 13);
    expect(voxels).toEqual(new Uint8Array(LENGTH).fill(255, 0, 7 * 9 * 13));
  });

  test.skipIf(isOnGpu)('hides no race between overlapping arrays', async () => {
    using array = device.array(Int32Array, LENGTH + 1);
    const launch = increment.with(LAUNCH_CONFIG).run(array.subarray(1), array.subarray(0, LENGTH));
    expect(await catchKernelError(launch)).toMatchObject({ kind: 'race' });
  });

  test.each(
    Object.entries({
      'reads its thread index': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) b[i] = a[i] + threadIdx.x;
      },
      'is skipped by some threads': (a: Int32Array, b: Int32Array) => {
        if (grid.rank === 5) return;
        for (const i of grid.range(a.length)) b[i] = a[i];
      },
      'carries a value': (a: Int32Array, b: Int32Array) => {
        let total = 0;
        for (const i of grid.range(a.length)) b[i] = total += a[i];
      },
      'can end early': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) if ((b[i] = a[i]) < 0) break;
      },
      'is read back by its thread': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) b[i] = 1;
        return b[grid.rank];
      },
      'leaves an axis out of its position': (a: Int32Array, b: Int32Array) => {
        for (const [, y, x] of grid.range([2, 5, a.length])) relaxed.add(b, a[y * a.length + x], 1);
      },
      'reads several neighbours in branches': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length))
          b[i] = (i > 0 ? a[i - 1] : 0) ^ (i > 1 ? a[i - 2] : 0) ^ (i > 2 ? a[i - 3] : 0);
      },
      'clamps an extent': (a: Int32Array, b: Int32Array) => {
        for (const [y, x] of grid.range([5, Math.max(a.length, 1)])) b[y * a.length + x] = 1;
      },
      'divides its indices within each block': (a: Int32Array, b: Int32Array) => {
        for (const i of block.range(a.length)) b[i] = a[i];
      },
    }),
  )('is not made of one that %s', (_, runThread) => {
    expect(getTraits(runThread).vectorLength).toBeUndefined();
  });
});

test('sinking stores keeps the order of a float sum', async () => {
  const copyAndSum = kernel((input: Float32Array, output: Float32Array) => {
    let total: f32 = 0;
    for (const i of grid.range(input.length)) total += output[i] = input[i];
    return total;
  }).with(LAUNCH_CONFIG);
  const input = Float32Array.from({ length: LENGTH }, (_, i) => 1 / (i + 1));
  const expected = input.reduce((total, value, i) => (i % 96 === 0 ? Math.fround(total + value) : total), 0);
  expect(copyAndSum.manifest(input, input).largeLaunch).toBeDefined();
  expect(await copyAndSum.run(input, new Float32Array(LENGTH))).toBe(expected);
});

describe('atomics', () => {
  test('are aggregated with the default launch configuration, also into a view and after an early return', async () => {
    const countKeys = kernel((keys: Int32Array, counts: Int32Array, first: i32) => {
      if (keys[0] < 0) return;
      for (const i of grid.range(keys.length)) relaxed.add(counts.subarray(first), keys[i], 1);
    });
    const keys = Int32Array.from({ length: isOnGpu ? 2 ** 22 : 2 ** 15 }, (_, i) =>
      i % 3 ? 4096 * (i % 5) : i % 20_000,
    );
    const [counts, expected] = [new Int32Array(20_002), new Int32Array(20_002)];
    for (const key of keys) expected[key + 2]++;
    expect(countKeys.manifest(keys, counts, 2).largeLaunch).toMatchObject({ aggregatesAtomics: true });
    await countKeys.run(keys, counts, 2);
    expect(counts).toEqual(expected);
  });

  test.each(
    Object.entries({
      'whose results are used': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) a[i] = relaxed.add(b, a[i], 1);
      },
      'that order memory': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) atomic.add(b, a[i], 1);
      },
      'on an array that the kernel reads': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) relaxed.add(b, a[i], 1);
        return relaxed.load(b, 0);
      },
      'that do not commute': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) (a[i] & 1 ? relaxed.add : relaxed.max)(b, a[i], 2);
      },
      'on consecutive elements': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) relaxed.add(b, i, a[i]);
      },
      'that count the progress of long iterations': (a: Int32Array, b: Int32Array) => {
        for (const i of grid.range(a.length)) {
          while (a[i] > 1) a[i]--;
          relaxed.add(b, 0, 1);
        }
      },
    }),
  )('%s are not aggregated', (_, runThread) => {
    expect(getTraits(runThread).aggregatesAtomics).toBeUndefined();
  });
});
