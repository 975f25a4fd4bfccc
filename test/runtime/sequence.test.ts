import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { grid, kernel, memoizeKernels, runSequence, scratch, type i32 } from 'warpstep';
import { device } from '../helpers.js';

const addReversed = kernel((from: Int32Array, to: Int32Array, addend: i32) => {
  for (const i of grid.range(to.length)) to[i] = from[to.length - 1 - i] + addend;
});
const readFirst = kernel((values: Int32Array) => values[0]).with({ blocks: 1, threadsPerBlock: 1 });

/** Adds `first` and then `second` to each element of `values`, in two launches. */
function addTwice(values, first, second, options?) {
  return runSequence({ name: 'addTwice', writes: { values }, options }, (sequence, arrays) => {
    const temporary = sequence.allocate(Int32Array, values.length);
    sequence.enqueue(addReversed, arrays.values, temporary, first);
    sequence.enqueue(addReversed, temporary, arrays.values, second);
  });
}

const MAX_INT = 2 ** 31 - 1;

describe('runSequence', () => {
  test('orders calls on one typed array, and copies its changes back', async () => {
    const values = Int32Array.of(1, 2, 3);
    void addTwice(values, 1, 10);
    void addTwice(values.subarray(1), 100, 0, { stream: device.stream() });
    await addTwice(values, 0, 1000);
    expect([...values]).toEqual([1012, 1113, 1114]);
  });

  test('maps nested arrays, and resolves to results and reads', async () => {
    const reads = { input: { pair: [Int32Array.of(5, 6), 7] } };
    const result = await runSequence({ name: 'read', reads }, (sequence, { input: { pair } }) => {
      const temporary = sequence.allocate('Int32Array', 2);
      sequence.enqueue(addReversed, pair[0], temporary, pair[1]);
      return Promise.all([sequence.run(readFirst, temporary), temporary.read()]);
    });
    expect(result).toEqual([13, Int32Array.of(13, 12)]);
  });

  test('leaves a typed array untouched if a launch fails', async () => {
    const values = Int32Array.of(0, 1);
    await expect(addTwice(values, 0, MAX_INT)).rejects.toMatchObject({ kind: 'overflow' });
    expect([...values]).toEqual([0, 1]);
  });

  test('passes the failure of an unawaited call to the next step and to sync', async () => {
    using values = device.array(Int32Array.of(0, 1));
    void addTwice(values, MAX_INT, 0);
    await expect(addTwice(values, 0, 0)).rejects.toMatchObject({ kind: 'overflow' });
    await setTimeout(1);
    await expect(device.sync()).rejects.toMatchObject({ kind: 'overflow' });
  });

  test('poisons its outputs if queueing throws after a launch', async () => {
    using values = device.array(Int32Array.of(0, 1));
    await expect(addTwice(values, 0, 0.5)).rejects.toThrow('must be an i32');
    await expect(values.read()).rejects.toThrow('must be an i32');
  });

  test('times out behind a gate and changes nothing', async () => {
    using values = device.array(Int32Array.of(0, 1));
    const stream = device.stream();
    await stream.gate(() =>
      expect(addTwice(values, 1, 1, { stream, timeoutMs: 5 })).rejects.toMatchObject({ kind: 'timeout' }),
    );
    expect([...(await values.read())]).toEqual([0, 1]);
  });

  test('resolves before later work that only the host can end', async () => {
    using values = device.array(Int32Array.of(0, 1));
    using other = device.array(Int32Array, 1);
    const spinForever = kernel((cell: Int32Array) => {
      for (;;) cell[0] = 1;
    }).with({ blocks: 1, threadsPerBlock: 1 });
    const spinInSequence = (options) =>
      runSequence({ name: 'spin', writes: { other }, options }, (sequence) =>
        sequence.enqueue(spinForever, other),
      );
    const stream = device.stream();
    const blockers = [
      (signal) => spinForever.with({ signal }).run(other),
      (signal) => spinInSequence({ signal }),
      (signal) => Promise.all([spinInSequence({ signal, stream }), addTwice(other, 0, 0)]),
      (signal) =>
        device.defaultStream.gate(() => {
          void addTwice(values, 0, 0);
          return once(signal, 'abort');
        }),
    ];
    for (const startBlocker of blockers) {
      const controller = new AbortController();
      other.fill(0);
      const earlier = addTwice(values, 1, 0);
      const blocker = Promise.allSettled([startBlocker(controller.signal)]);
      await earlier;
      controller.abort();
      await blocker;
    }
    expect([...(await values.read())]).toEqual([4, 5]);
  });

  test('is recorded with its temporary arrays', async () => {
    using values = device.array(Int32Array.of(0, 1));
    using step = device.record(() => void addTwice(values, 1, 10));
    for (let round = 0; round < 3; round++) step.replay();
    expect([...(await values.read())]).toEqual([33, 34]);
    expect(() => device.record(() => void addTwice(new Int32Array(1), 0, 0))).toThrow('cannot be recorded');
  });

  test('rejects bad options and arrays, and late launches', async () => {
    const values = device.array(Int32Array, 1);
    await expect(addTwice(values, 0, 0, { blocks: 1 })).rejects.toThrow('addTwice has no option blocks');
    const late = runSequence({ name: 'late', reads: { values } }, async (sequence) => {
      await sequence.run(readFirst, values);
      sequence.enqueue(readFirst, values);
    });
    await expect(late).rejects.toThrow('late queued work after its function had returned');
    values.dispose();
    await expect(addTwice(values, 0, 0)).rejects.toThrow('Argument values of addTwice has been disposed');
  });
});

test('memoizeKernels compares functions by source and captures', () => {
  const getBox = memoizeKernels((fn) => ({ fn }));
  const createAdder = (addend) => {
    const add = (x) => x + addend;
    return (x) => add(x);
  };
  expect(getBox(createAdder(1))).toBe(getBox(createAdder(1)));
  expect(getBox(createAdder(2)).fn(0)).toBe(2);
  expect(getBox(createAdder(0))).not.toBe(getBox(createAdder(-0)));
  expect(getBox((x) => x)).not.toBe(getBox((x) => x));
});

test('reinterpret and overlaps see the same bytes', async () => {
  using floats = device.array(Float32Array.of(1, 2, 3));
  const bits = floats.subarray(1).reinterpret(Uint32Array);
  expect([...(await bits.read())]).toEqual([0x40000000, 0x40400000]);
  expect([floats, floats.subarray(0, 1), floats.subarray(2, 2)].map((other) => bits.overlaps(other))).toEqual(
    [true, false, false],
  );
  expect(() => bits.reinterpret(Float64Array)).toThrow(
    '8 bytes at offset 4 cannot be viewed as Float64Array',
  );
});

test('scratch memory beyond 64 MiB is zeroed for each launch', async () => {
  const incrementLast = kernel((length: i32) => ++scratch(Int32Array, length)[length - 1]).with({
    blocks: 1,
    threadsPerBlock: 1,
  });
  expect([await incrementLast.run(17e6), await incrementLast.run(17e6)]).toEqual([1, 1]);
});

describe('a failure in a sequence', () => {
  const writeOutOfBounds = kernel((values: Int32Array) => {
    values[values.length] = 1;
  }).with({ blocks: 1, threadsPerBlock: 1 });
  const queueKernel = (launched, options?) => {
    const values = device.array(Int32Array, 4);
    return runSequence({ name: 'queueKernel', writes: { values }, options }, (sequence) =>
      sequence.enqueue(launched, values),
    );
  };

  test.each([{}, { timeoutMs: 60_000 }])(
    'that is not awaited rejects the next sync, and no other (%o)',
    async (options) => {
      for (const owner of [device.defaultStream, device]) {
        void queueKernel(writeOutOfBounds, options);
        await expect(owner.sync()).rejects.toMatchObject({ kind: 'bounds' });
        await setTimeout(5);
        await owner.sync();
      }
    },
  );

  test('that is awaited late does not reject a sync too', async () => {
    const pending = queueKernel(writeOutOfBounds);
    await device.defaultStream.event().reached();
    await setTimeout(20);
    await expect(pending).rejects.toMatchObject({ kind: 'bounds' });
    await device.sync();
  });

  test('poisons an output that the failed launch did not write', async () => {
    const [first, second] = [device.array(Int32Array, 4), device.array(Int32Array, 4)];
    const pending = runSequence({ name: 'writeBoth', writes: { first, second } }, (sequence) =>
      sequence.enqueue(writeOutOfBounds, first),
    );
    await expect(pending).rejects.toMatchObject({ kind: 'bounds' });
    await expect(second.read()).rejects.toMatchObject({ kind: 'bounds' });
  });

  test("can come from a kernel's own signal", async () => {
    await expect(queueKernel(readFirst.with({ signal: AbortSignal.abort() }))).rejects.toMatchObject({
      kind: 'aborted',
    });
  });
});
