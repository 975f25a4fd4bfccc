// What `run` and the copies do with host memory that the program, or another run, also uses.
import { describe, expect, test, vi } from 'vitest';
import { grid, kernel, openDevice, type i32, type TypedArray } from 'warpstep';
import { device, isOnGpu, createRange } from '../helpers.js';

const oneThread = { blocks: 1, threadsPerBlock: 1 };
const incrementRange = kernel(
  (data: Exclude<TypedArray, BigInt64Array | BigUint64Array>, start: i32, end: i32) => {
    for (const index of grid.range(end - start)) data[start + index]++;
  },
);
const spinForever = kernel(() => {
  for (;;);
}).with(oneThread);

describe('the copy back', () => {
  const createArrays = (Type, length) => [
    new Type(length),
    new Type(new SharedArrayBuffer(length * Type.BYTES_PER_ELEMENT)),
    device.pinned(Type, length),
  ];

  test.each(
    [Uint8Array, Int16Array, Float32Array, Float64Array].flatMap((Type) =>
      [8, 40_000, 1_200_000].map((length) => [Type, length]),
    ),
  )('changes only what the kernel changed in a %o of %d', async (Type, length) => {
    for (const data of createArrays(Type, length)) {
      const stream = device.stream();
      const pending = incrementRange.with({ stream }).run(data, 1, 3);
      data[0] = data[3] = data[length - 1] = 9;
      await pending;
      expect([...data.subarray(0, 5), data[length - 1]]).toEqual([9, 1, 1, 9, 0, 9]);
    }
  });

  test('keeps host writes in a large array, whose merge worker threads share', async () => {
    const stride = 5003;
    const incrementSparsely = kernel((data: Int32Array) => {
      for (const index of grid.range(Math.floor(data.length / stride))) data[index * stride]++;
    });
    const data = new Int32Array(2_200_003);
    const expected = data.slice();
    for (let round = 1; round <= 12; round++) {
      const pending = incrementSparsely.run(data);
      for (let index = 0; index + stride <= data.length; index += stride) expected[index]++;
      for (const index of [round * 100_000 + 1, round * 20 * stride]) data[index] = expected[index] = -round;
      await pending;
      expect(Buffer.compare(Buffer.from(data.buffer), Buffer.from(expected.buffer))).toBe(0);
    }
  });

  test('treats a 64-bit element as a whole, and tells the zeros apart', async () => {
    const store = kernel((data: Float64Array) => {
      data[0] = 2;
      data[1] = -0;
    }).with(oneThread);
    const data = Float64Array.of(1, 0);
    const pending = store.run(data);
    data[0] = 1 + 2 ** -40;
    await pending;
    expect([...data]).toEqual([1 + 2 ** -40, -0]);
  });
});

describe('runs on overlapping memory', () => {
  test('each see the host as it was at their call, plus the changes of earlier runs', async () => {
    const accumulate = kernel((data: Int32Array) => (data[0] += data[1])).with(oneThread);
    const data = new Int32Array(2);
    const runs = [1, 10, 100].map((addend) => {
      data[1] = addend;
      return accumulate.with({ stream: device.stream() }).run(data);
    });
    expect(await Promise.all(runs)).toEqual([1, 11, 111]);
    expect([...data]).toEqual([111, 100]);
  });

  test('do not overwrite what the program wrote between their calls', async () => {
    const square = kernel((data: Int32Array) => (data[0] *= data[0])).with(oneThread);
    const data = new Int32Array(1);
    expect(await Promise.all([2, 3, 1].map((value) => square.run(data.fill(value))))).toEqual([4, 9, 1]);
    expect(data[0]).toBe(1);
  });

  test('are ordered across devices, element types and handles of shared memory', async () => {
    const buffer = new SharedArrayBuffer(8);
    const [words, bytes] = [new Int32Array(buffer), new Uint8Array(structuredClone(buffer), 1, 4)];
    await Promise.all([
      incrementRange.run(words, 0, 2),
      incrementRange.with({ device: openDevice('sim', {}) }).run(bytes, 0, 4),
      incrementRange.run(words, 0, 2),
    ]);
    expect([...new Uint8Array(buffer)]).toEqual([2, 1, 1, 1, 3, 0, 0, 0]);
  });

  test('add up, however many are pending', async () => {
    const data = new Int32Array(4);
    await Promise.all(createRange(300).map(() => incrementRange.with(oneThread).run(data, 0, 4)));
    expect([...data]).toEqual([300, 300, 300, 300]);
  });

  test('do not hold up runs on other parts of the buffer, or other readers', async () => {
    const copy = kernel((from: Int32Array, to: Int32Array) => void (to[0] = from[0])).with(oneThread);
    const [data, stream] = [Int32Array.of(7, 0, 0), device.stream()];
    const gated = [];
    await stream.gate(async () => {
      gated.push(copy.with({ stream }).run(data.subarray(0, 1), data.subarray(1, 2)));
      await copy.run(data.subarray(0, 1), data.subarray(2));
      expect([...data]).toEqual([7, 0, 7]);
    });
    await Promise.all(gated);
    expect([...data]).toEqual([7, 7, 7]);
  });

  test('two handles of one shared memory alias on the device', async () => {
    const storeAndLoad = kernel((a: Int32Array, b: Int32Array) => ((a[0] = 4), b[0])).with(oneThread);
    const buffer = new SharedArrayBuffer(4);
    expect(await storeAndLoad.run(new Int32Array(buffer), new Int32Array(structuredClone(buffer)))).toBe(4);
  });
});

describe('pinned memory', () => {
  test.each([1, 1_000_000])(
    'device.array copies a pinned array of %d as it is at the call',
    async (length) => {
      const pinned = device.pinned(Int32Array, length).fill(1);
      const copy = device.array(pinned);
      pinned.fill(2);
      expect((await copy.read()).at(-1)).toBe(1);
    },
  );

  test.skipIf(isOnGpu)('a pinned array that changes under a queued write is a race', async () => {
    const [pinned, array] = [device.pinned(Int32Array, 4), device.array(Int32Array, 4)];
    array.write(pinned);
    pinned[2] = 1;
    await expect(array.read()).rejects.toMatchObject({ kind: 'race', values: { index: 2 } });
    await expect(device.sync()).rejects.toThrow('A pinned array changed while its write was queued');
    array.write(pinned);
    await device.sync();
    pinned[2] = 5;
    expect([...(await array.read())]).toEqual([0, 0, 1, 0]);
  });

  test('writes to a busy stream pin a bounded amount', async () => {
    const touch = kernel((data: Uint8Array) => ++data[0]).with(oneThread);
    const [array, source] = [device.array(Uint8Array, 50 * 2 ** 20), new Uint8Array(50 * 2 ** 20)];
    const controller = new AbortController();
    await touch.run(array);
    const blocker = spinForever.with({ signal: controller.signal }).run();
    touch.enqueue(array);
    using allocatePinned = vi.spyOn(device.backend, 'allocatePinnedMemory');
    const reads = [1, 2, 3].map((value) => array.write(source.fill(value)).subarray(-1).read());
    controller.abort();
    await expect(blocker).rejects.toThrow('aborted');
    expect((await Promise.all(reads)).map(([value]) => value)).toEqual([1, 2, 3]);
    expect(allocatePinned.mock.calls.reduce((total, [bytes]) => total + bytes, 0)).toBeLessThan(70 * 2 ** 20);
    array.dispose();
  });
});

describe('object arguments', () => {
  const runInOneThread = (fn, argument) => kernel(fn).with(oneThread).run(argument);

  test('keep their key order and undeclared scalars, and omit missing optional fields', async () => {
    const listValues = (options: { x: number; y: number; z?: number }) => Object.values({ z: 9, ...options });
    expect(await runInOneThread(listValues, { y: 1, extra: 3, x: 2 })).toEqual([9, 1, 3, 2]);
  });

  test('expose the getters of a class, which are not spread', async () => {
    class Options {
      size = 2;
      get inferred() {
        return this.size;
      }
      get double(): number {
        return this.size * 2;
      }
      get copy(): Options {
        return new Options();
      }
      get label(): string {
        return 'text';
      }
      get broken() {
        throw new Error('not needed');
      }
    }
    // oxlint-disable-next-line typescript/no-misused-spread -- the spread must lose the getters
    const readFields = (options: Options) => [options.double, Object.keys({ ...options }).length];
    expect(await runInOneThread(readFields, new Options())).toEqual([4, 1]);
  });

  test('may have fields that cannot be passed, unless the kernel reads them', async () => {
    const argument = { x: 1, label: 'text', table: new Int32Array(1) };
    expect(await runInOneThread((options: { x: number }) => Object.keys(options).length, argument)).toBe(3);
    await expect(runInOneThread((options: { x: number }) => options.table[0], argument)).rejects.toThrow(
      'an undeclared Int32Array',
    );
  });

  test('separate empty arrays are different objects', async () => {
    const areSame = kernel((a: Int32Array, b: Int32Array) => a === b).with(oneThread);
    const empty = new Int32Array(0);
    expect([await areSame.run(empty, new Int32Array(0)), await areSame.run(empty, empty)]).toEqual([
      false,
      true,
    ]);
  });
});
