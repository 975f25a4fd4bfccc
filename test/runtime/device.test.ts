import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { assert, grid, iterate, kernel, openDevice, relaxed, type i32 } from 'warpstep';
import { device, catchKernelError, isOnGpu, createRange } from '../helpers.js';

const add = kernel((data: Int32Array, amount: i32) => {
  for (const i of grid.range(data.length)) data[i] += amount;
});

/** Takes a while, so that work which should wait for it would overtake it. */
const addSlowly = kernel((data: Int32Array, times: i32) => {
  for (let time = 0; time < times; time++) relaxed.add(data, 0, relaxed.load(data, 1));
}).with({ blocks: 1, threadsPerBlock: 1 });
const SLOW = 20_000;

const spinForever = kernel(() => {
  for (;;);
}).with({ blocks: 1, threadsPerBlock: 1 });

describe('devices', () => {
  test('one name gives one object, and options a new one', () => {
    expect(openDevice('sim')).toBe(openDevice('sim'));
    expect(openDevice('sim', { seed: 1 })).not.toBe(openDevice('sim', { seed: 1 }));
    expect(openDevice(isOnGpu ? 'cuda:0' : 'sim')).toBe(device);
  });

  test('classes keep their names, which Node prints', () => {
    const objects = [device, device.array(new Int32Array(1)), device.stream(), device.stream().event(), add];
    expect(objects.map((object) => object.constructor.name)).toEqual([
      'Device',
      'DeviceArray',
      'Stream',
      'DeviceEvent',
      'Kernel',
    ]);
  });

  test('a device array decides the device', async () => {
    const data = openDevice('sim', { seed: 2 }).array(Int32Array.of(1));
    await add.run(data, 2);
    expect(await data.read()).toEqual(Int32Array.of(3));
  });
});

describe('arrays', () => {
  test.each([
    [Uint8Array, 201],
    [Int16Array, -3],
    [Float16Array, 0.1],
    [Float32Array, 0.5],
    [Float64Array, 0.1],
    [BigInt64Array, -1n],
    [BigUint64Array, 2n ** 40n + 1n],
  ])('start zeroed, and fill, write and subarray as typed arrays do (%#)', async (Type, value) => {
    const [array, model] = [device.array(Type, 1001), new Type(1001)];
    for (const each of [array, model])
      each.subarray(3, -5).fill(value, 1).subarray(-9).fill(new Type(1)[0], 2, 4);
    array.write(Type.of(value), 1000);
    model[1000] = value;
    expect(await array.read()).toEqual(model);
  });

  test.each([1, 4095, 4096, 4097, 100_003])(
    '%d 64-bit elements are filled, at once or in a replay',
    async (count) => {
      const [array, model] = [device.array(Float64Array, count + 2), new Float64Array(count + 2)];
      expect(await array.fill(0.1, 1, -1).read()).toEqual(model.fill(0.1, 1, -1));
      using recording = device.record(() => void array.fill(-0.3, 1, -1));
      recording.replay();
      expect(await array.read()).toEqual(model.fill(-0.3, 1, -1));
    },
  );

  test('can be created from a device array, or from the name of its type', async () => {
    const source = device.array(Int32Array.of(1, 2, 3));
    add.with({ stream: device.stream() }).enqueue(source, 10);
    const [copy, zeros] = [device.array(source.subarray(1)), device.array(source.type, 2)];
    source.fill(0).dispose();
    expect([await copy.read(), await zeros.read()]).toEqual([Int32Array.of(12, 13), new Int32Array(2)]);
    expect(() => device.array(source)).toThrow('has been disposed');
    expect(() => copy.write(device.array(Float32Array, 1))).toThrow(
      'not a device array of type Float32Array',
    );
    expect(() => openDevice('sim', {}).array(copy)).toThrow('The source is on another device');
  });

  test('recycled memory is zeroed', async () => {
    device.array(Int32Array, 5000).fill(7).dispose();
    expect(new Set(await device.array(Int32Array, 5000).read())).toEqual(new Set([0]));
  });

  test('a read sees the array as it was at the call, however large', async () => {
    const array = device.array(Int32Array, 3_000_000).fill(1);
    const before = array.read();
    const after = array.fill(2).read();
    array.dispose();
    expect([(await before).findIndex((x) => x !== 1), (await after).findIndex((x) => x !== 2)]).toEqual([
      -1, -1,
    ]);
  });

  test('a large read sees the array as it was at the call, whenever a write comes', async () => {
    const source = Int32Array.from({ length: 9_000_001 }, (_, i) => i);
    for (const turns of [0, 1, 2]) {
      using array = device.array(source);
      const before = array.read();
      for (let turn = 0; turn < turns; turn++) await setImmediate();
      array.fill(-1);
      expect(Buffer.from((await before).buffer).equals(Buffer.from(source.buffer))).toBe(true);
    }
  });

  test('a large array in shared memory, at an unaligned offset, travels both ways', async () => {
    const data = new Int32Array(new SharedArrayBuffer(4_000_012), 4).fill(5);
    await add.run(data, 2);
    expect([data[0], data.at(-1)]).toEqual([7, 7]);
  });

  test.each([10, 100_000, 1_000_000])(
    'a failed run leaves a pinned or an ordinary array of %d as it was',
    async (length) => {
      const writeThenFail = kernel((data: Int32Array) => {
        data[0] = 1;
        assert(data.length === 0);
      }).with({ blocks: 1, threadsPerBlock: 1 });
      for (const data of [device.pinned(Int32Array, length), new Int32Array(length)]) {
        await catchKernelError(writeThenFail.run(data));
        expect(data[0]).toBe(0);
      }
    },
  );

  test('pinned arrays work wherever typed arrays do', async () => {
    const pinned = device.pinned(Int32Array, 1000).fill(4);
    await add.run(pinned.subarray(1), 1);
    const array = device.array(pinned);
    add.enqueue(array, 10);
    expect(await array.read(pinned)).toBe(pinned);
    expect([pinned[0], pinned[999]]).toEqual([14, 15]);
  });

  test('a pinned array cannot be transferred away from the memory that it keeps alive', async () => {
    const pinned = device.pinned(Int32Array, 4);
    expect(() => pinned.buffer.transfer()).toThrow(TypeError);
    expect(() => structuredClone(pinned, { transfer: [pinned.buffer] })).toThrow('Cannot transfer');
    await add.run(pinned, 3);
    expect([...structuredClone(pinned)]).toEqual([3, 3, 3, 3]);
  });

  test.each([10, 300_000, 5_000_000])(
    'a run or read rejects if its array of %d is transferred or shrunk meanwhile',
    async (length) => {
      using array = device.array(Int32Array, length).fill(7);
      for (const start of [(data) => add.run(data, 1), (data) => array.read(data)])
        for (const take of [(buffer) => buffer.transfer(), (buffer) => buffer.resize(4)]) {
          const data = new Int32Array(new ArrayBuffer(length * 4, { maxByteLength: length * 4 }));
          const pending = start(data);
          take(data.buffer);
          await expect(pending).rejects.toThrow('transferred or shrunk');
        }
      expect((await array.read()).at(-1)).toBe(7);
    },
  );

  test('using frees an array, and its subarrays with it', () => {
    let view;
    {
      using array = device.array(Int32Array, 4);
      view = array.subarray(1);
      array.subarray(2).dispose();
      expect(view.isDisposed).toBe(false);
    }
    expect(view.isDisposed).toBe(true);
  });

  test.runIf(isOnGpu)('arrays that nothing refers to free memory for new ones', async () => {
    const length = 2 ** 28;
    for (let bytes = 0; bytes < 2 * device.limits.memoryBytes; bytes += length * 8) {
      expect(device.array(Float64Array, length).length).toBe(length);
      await setImmediate();
    }
  });
});

describe('streams', () => {
  test('work on the same data is ordered across streams', async () => {
    const data = device.array(Int32Array.of(0, 1));
    addSlowly.with({ stream: device.stream() }).enqueue(data, SLOW);
    add.with({ stream: device.stream() }).enqueue(data, 5);
    expect(await data.read()).toEqual(Int32Array.of(SLOW + 5, 6));
  });

  test('so is work on subarrays that overlap in any way', async () => {
    const mix = kernel((part: Int32Array, salt: i32) => {
      for (const i of grid.range(part.length)) part[i] = (part[i] * 3 + salt) % 1009;
    });
    const step = fc.tuple(fc.nat(2), fc.nat(63), fc.oneof(fc.nat(3), fc.nat(64)));
    const streams = createRange(3).map(() => device.stream());
    const property = fc.property(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
      const expected = new Int32Array(64);
      using data = device.array(expected);
      // Whatever is not ordered behind the first stream overtakes it.
      await streams[0].gate(async () => {
        for (const [salt, [stream, start, length]] of steps.entries()) {
          mix.with({ stream: streams[stream] }).enqueue(data.subarray(start, start + length), salt);
          expected.set(
            expected.slice(start, start + length).map((value) => (value * 3 + salt) % 1009),
            start,
          );
        }
        await setTimeout(2);
      });
      expect(await data.read()).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  test('other work goes on beside a kernel that never ends, on the same allocation too', async () => {
    const [abort, data] = [new AbortController(), device.array(Int32Array, 4)];
    const spin = kernel((flag: Int32Array) => {
      while (relaxed.add(flag, 0, 0) === 0);
    }).with({ blocks: 1, threadsPerBlock: 1, stream: device.stream(), signal: abort.signal });
    add.compile(data, 1);
    const stuck = catchKernelError(spin.run(data.subarray(0, 2)));
    await add.run(data.subarray(2), 3);
    expect(await device.array(Int32Array.of(8)).read()).toEqual(Int32Array.of(8));
    expect(await data.subarray(2).read()).toEqual(Int32Array.of(3, 3));
    const large = new Int32Array(3_000_001).fill(7);
    expect((await device.array(large).read()).at(-1)).toBe(7);
    abort.abort();
    expect((await stuck).kind).toBe('aborted');
  });

  test('large copies behind a kernel that never ends leave the event loop free to stop it', async () => {
    const abort = new AbortController();
    const data = new Int32Array(1_000_001).fill(1);
    add.compile(data, 2);
    const stuck = catchKernelError(spinForever.with({ signal: abort.signal }).run());
    const added = add.run(data, 2);
    await setTimeout(20);
    abort.abort();
    await Promise.all([stuck, added]);
    expect([data[0], data.at(-1)]).toEqual([3, 3]);
  });

  test('events order streams and time them', async () => {
    const [first, second] = [device.stream(), device.stream()];
    const start = first.event();
    addSlowly.with({ stream: first }).enqueue(device.array(Int32Array, 2), SLOW);
    const end = first.event();
    second.waitFor(end);
    await second.event().reached();
    expect(end.isReached).toBe(true);
    expect(await end.millisecondsSince(start)).toBeGreaterThan(0);
  });

  test('device.time grows with the work', async () => {
    const data = device.array(Int32Array, 2);
    const short = await device.time(() => addSlowly.enqueue(data, 1));
    const long = await device.time(() => addSlowly.with({ stream: device.stream() }).enqueue(data, 5 * SLOW));
    expect(long).toBeGreaterThan(short);
    expect(await device.time(() => {})).toBe(0);
  });

  test('one wait gets through 100,000 queued allocations', async () => {
    const arrays = createRange(100_000).map(() => device.array(Int32Array, 1));
    await device.sync();
    expect([...(await arrays.at(-1).read())]).toEqual([0]);
    for (const array of arrays) array.dispose();
  });

  test('each launch of a chain over many streams waits only for the one before it', async () => {
    const [data, streams] = [device.array(Int32Array, 1), createRange(300).map(() => device.stream())];
    const waits = streams.map(({ state }) => vi.spyOn(state.commands.backendStream, 'waitForEvent'));
    for (const stream of streams) add.with({ stream, blocks: 1, threadsPerBlock: 1 }).enqueue(data, 1);
    expect(await data.read()).toEqual(Int32Array.of(streams.length));
    // The other wait is for the allocation of the stream's control buffers.
    expect(Math.max(...waits.map(({ mock }) => mock.calls.length))).toBe(2);
  });

  test('thousands of queued launches all run', async () => {
    const data = device.array(Int32Array, 3);
    const addInOneBlock = add.with({ blocks: 1, threadsPerBlock: 3 });
    for (let round = 0; round < 3; round++) {
      for (let i = 0; i < 2500; i++) addInOneBlock.enqueue(data, 1);
      await device.sync();
    }
    expect(await data.read()).toEqual(Int32Array.of(7500, 7500, 7500));
  });

  test('a repeated call still notices each change in its arguments and captures', async () => {
    const scale = { by: 1 };
    const mark = kernel((data: Int32Array, n: i32, value: i32) => {
      for (const i of grid.range(n)) data[i] = value * scale.by + data.length;
    });
    const [a, b, longer] = [4000, 4000, 4001].map((length) => device.array(Int32Array, length));
    const runAfterRepeats = (...args) => {
      for (let i = 0; i < 3; i++) mark.enqueue(a, 1, i);
      return mark.run(...args);
    };
    const readLastElement = async (array) => (await array.read())[3999];
    await runAfterRepeats(b, 4000, 5);
    await runAfterRepeats(longer, 4000, 5);
    expect([await readLastElement(b), await readLastElement(longer), (await a.read())[0]]).toEqual([
      4005, 4006, 4002,
    ]);
    await expect(runAfterRepeats(a, 1, 0.5)).rejects.toThrow('must be an i32');
    await runAfterRepeats(b, 1, 7);
    mark.with({}).enqueue(longer, 9, 9);
    await mark.run(b, 1, 8);
    scale.by = 10;
    await mark.run(a, 1, 8);
    expect([(await b.read())[0], (await a.read())[0]]).toEqual([4008, 4080]);
    b.dispose();
    await expect(runAfterRepeats(b, 1, 1)).rejects.toThrow('has been disposed');
  });

  test('concurrent runs keep their own results', async () => {
    const square = kernel((x: i32, out: Int32Array) => (out[0] = x * x)).with({
      blocks: 1,
      threadsPerBlock: 1,
    });
    const outs = createRange(1500).map(() => new Int32Array(1));
    const results = await Promise.all(outs.map((out, i) => square.run(i, out)));
    expect(results).toEqual(createRange(1500).map((i) => i * i));
    expect(outs.map(([value]) => value)).toEqual(results);
  });

  test('the event loop keeps turning during a wait, and during a run of short waits', async () => {
    const abort = new AbortController();
    const running = catchKernelError(spinForever.with({ signal: abort.signal }).run());
    const turns = monitorEventLoopDelay({ resolution: 1 });
    turns.enable();
    await setTimeout(50);
    abort.abort();
    await running;
    turns.disable();
    expect(turns.count).toBeGreaterThan(1);

    const data = device.array(Int32Array, 1);
    const timer = { hasFired: false };
    void setTimeout(5).then(() => (timer.hasFired = true));
    while (!timer.hasFired) await add.run(data, 1);
  });
});

describe('recordings', () => {
  const double = kernel((data: Int32Array) =>
    iterate({
      steps: [
        () => {
          for (const i of grid.range(data.length)) data[i] *= 2;
        },
      ],
      until: (round) => round === 2,
    }),
  );

  test('replay launches and fills, grid barriers included, and run nothing before', async () => {
    const [data, scratch] = [device.array(Int32Array, 9000), device.array(Int32Array, 1)];
    using recording = device.record(() => {
      add.enqueue(scratch.fill(5), 1);
      add.enqueue(data, 1);
      double.enqueue(data);
    });
    expect((await data.read())[0]).toBe(0);
    recording.replay();
    recording.replay(device.stream());
    recording.replay();
    expect(new Set(await data.read())).toEqual(new Set([84]));
    expect(await scratch.read()).toEqual(Int32Array.of(6));
  });

  test('a failure in a replay is reported, and the next replay works', async () => {
    const positive = kernel((data: Int32Array) => assert(data[0] > 0)).with({
      blocks: 1,
      threadsPerBlock: 1,
    });
    const data = device.array(Int32Array, 1);
    using recording = device.record(() => positive.enqueue(data));
    recording.replay();
    recording.replay();
    expect((await catchKernelError(device.sync())).values).toEqual({ 'data[0]': 0 });
    data.fill(1);
    recording.replay();
    await device.sync();
  });

  test('reject what cannot be replayed', () => {
    const data = device.array(Int32Array, 1);
    expect(() => device.record(() => data.write(Int32Array.of(1)))).toThrow('write cannot be recorded');
    const recording = device.record(() => add.enqueue(data, 1));
    data.dispose();
    expect(() => recording.replay()).toThrow('An array in this recording has been disposed.');
    recording.dispose();
    expect(() => recording.replay()).toThrow('This recording has been disposed.');
  });
});
