import { afterEach, describe, expect, test } from 'vitest';
import {
  grid,
  kernel,
  openDevice,
  OutOfMemoryError,
  type f32,
  type i32,
  type i64,
  type u32,
  type u64,
} from 'warpstep';
import { device, isOnGpu, createRange } from '../helpers.js';

const oneThread = { blocks: 1, threadsPerBlock: 1 };
const scale = kernel((data: Float32Array, factor: i32) => {
  for (const i of grid.range(data.length)) data[i] *= factor;
});

afterEach(async () => {
  const data = Float32Array.of(1, 2);
  await scale.run(data, 3);
  expect([...data], 'the device is still usable').toEqual([3, 6]);
});

describe('values', () => {
  test('scalars arrive and return whole', async () => {
    const echo = kernel((a: i32, b: boolean, c: u64, d: f32, e: number, f: u32, g: i64) => ({
      a,
      rest: [b, c, d, e, f, g],
    }));
    const result = await echo
      .with(oneThread)
      .run(-(2 ** 31), true, 2n ** 64n - 1n, 0.1, 0.1, 2 ** 32 - 1, -(2n ** 63n));
    expect(result).toEqual({
      a: -(2 ** 31),
      rest: [true, 2n ** 64n - 1n, Math.fround(0.1), 0.1, 2 ** 32 - 1, -(2n ** 63n)],
    });
  });

  test('objects, tuples, optional and default parameters', async () => {
    interface Job {
      out: Float64Array;
      at: [i32, i32];
      bias?: number;
    }
    const put = kernel(({ out, at: [row, column], bias }: Job, value = 7) => {
      out[row * 2 + column] = value + (bias ?? 0);
    }).with(oneThread);
    const out = new Float64Array(4);
    await put.run({ out, at: [0, 1], label: 'not read' });
    await put.run({ out, at: [1, 1], bias: 0.5 }, 2);
    expect([...out]).toEqual([0, 7, 0, 2.5]);
  });

  test('views that overlap on the host overlap on the device', async () => {
    const poke = kernel((bytes: Uint8Array, words: Float64Array, other: Uint8Array) => {
      words[0] = 1;
      other[0] = 9;
      return bytes[12];
    });
    const buffer = new ArrayBuffer(32);
    expect(
      await poke
        .with(oneThread)
        .run(new Uint8Array(buffer, 3, 14), new Float64Array(buffer, 8, 1), new Uint8Array(buffer, 25)),
    ).toBe(0x3f);
    expect([new Float64Array(buffer)[1], new Uint8Array(buffer)[25]]).toEqual([1, 9]);
  });

  test('an array that the kernel only reads is not copied back', async () => {
    const copy = kernel((from: Int32Array, to: Int32Array) => void (to[0] = from[0])).with(oneThread);
    const [from, to] = [Int32Array.of(1), Int32Array.of(0)];
    const launch = copy.run(from, to);
    from[0] = 2;
    await launch;
    expect([from[0], to[0]]).toEqual([2, 1]);
  });

  test('empty arrays work', async () => {
    await scale.run(new Float32Array(0), 2);
    const empty = device.array(Float32Array, 0).fill(1);
    scale.enqueue(empty, 2);
    expect(await empty.read()).toEqual(new Float32Array(0));
  });

  test('a large array goes there and back', async () => {
    const data = new Float32Array(isOnGpu ? 30_000_001 : 2_000_001).map((_, i) => i % 1000);
    await scale.run(data, 2);
    expect(data.findIndex((value, i) => value !== 2 * (i % 1000))).toBe(-1);
  });
});

describe('a wrong call names the parameter or the limit', () => {
  const data = new Float32Array(4);
  const disposed = device.array(data);
  disposed.dispose();
  const elsewhere = openDevice('sim', { seed: 1 }).array(data);
  const unconfigured = kernel((out: Float32Array) => void (out[grid.rank] = 1));

  test.each([
    [() => scale.run(data), 'Kernel scale takes 2 arguments (data, factor), but got 1.'],
    [() => scale.run(data, 1, 2), 'but got 3'],
    [
      () => scale.run([1, 2], 1),
      'Argument data of kernel scale must be an array of type Float32Array, not a plain array of 2.',
    ],
    [() => scale.run(new Float16Array(1), 1), 'not a typed array of type Float16Array'],
    [() => scale.run(new Float64Array(1), 1), 'not a typed array of type Float64Array'],
    [
      () => scale.run(data, 1.5),
      'Argument factor of kernel scale must be an i32: an integer from -2147483648 to 2147483647, not 1.5.',
    ],
    [() => scale.run(data, 2 ** 31), 'must be an i32'],
    [() => scale.run(data, '2'), "not '2'"],
    [() => scale.run(disposed, 1), 'Argument data of kernel scale has been disposed.'],
    [() => scale.with({ device }).run(elsewhere, 1), 'Argument data of kernel scale is on another device'],
    [() => scale.enqueue(data, 1), 'Argument data of kernel scale must be a device array for enqueue.'],
    [() => scale.with({ threadsPerBlock: 1025 }).run(data, 1), 'totals 1025, and the limit is 1024'],
    [() => scale.with({ threadsPerBlock: [1, 1, 65] }).run(data, 1), 'the limits are [1024, 1024, 64]'],
    [() => scale.with({ blocks: [1, 65536] }).run(data, 1), 'the limits are [2147483647, 65535, 65535]'],
    [() => scale.with({ blocks: 2 ** 22, threadsPerBlock: 512 }).run(data, 1), 'and the limit is 2147483647'],
    [() => scale.with({ blocks: 0 }), 'blocks must be a positive integer'],
    [() => scale.with({ threads: 32 }), 'A kernel has no option threads.'],
    [() => unconfigured.run(data), 'Kernel unconfigured needs a launch configuration.'],
    [() => unconfigured.with({ blocks: 1 }).run(data), 'Kernel unconfigured needs a launch configuration.'],
    [() => device.array(Uint8Array, 2 ** 31), 'from 0 to 2147483647, not 2147483648'],
    [() => device.array([1, 2]), 'Expected a typed array'],
    [
      () => device.array(data).write(new Float32Array(5)),
      '5 elements at offset 0 do not fit in an array of 4.',
    ],
    [() => device.array(data).fill(1n), 'fill needs a number, not 1n.'],
    [() => disposed.read(), 'This device array has been disposed.'],
    [() => openDevice('gpu'), "There is no device 'gpu'."],
    [() => openDevice('cuda:99'), /no cuda:99|No NVIDIA GPU/],
    [() => kernel(Math.abs).run(), 'npx warpstep run app.ts'],
    [() => grid.sync(), 'runs only inside a kernel'],
  ])('%#: %s', async (call, message) => {
    await expect((async () => call())()).rejects.toThrow(message);
  });

  test('no memory left', async () => {
    const held = [];
    const exhaustMemory = () =>
      createRange(20).forEach(() => held.push(device.array(Float64Array, 2 ** 31 - 1)));
    expect(exhaustMemory).toThrow(OutOfMemoryError);
    expect(exhaustMemory).toThrow(
      /Out of device memory: a Float64Array of length 2147483647 needs 16384 MiB/,
    );
    for (const array of held) array.dispose();
    await device.sync();
  });
});
