// Delays, gates and the benchmark helper.
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { benchmark, grid, kernel, type i32 } from 'warpstep';
import { device, isOnGpu } from '../helpers.js';

/** A new kernel each time, which the device has yet to load. */
const createAppender = () =>
  kernel((data: Int32Array, digit: i32) => {
    for (const i of grid.range(data.length)) data[i] = (Math.imul(data[i], 10) + digit) | 0;
  });

describe('delay', () => {
  test('is never short, and holds the first launch of a kernel behind it', async () => {
    const [stream, data] = [device.stream(), device.array(Int32Array, 1)];
    const start = stream.event();
    stream.delay(30);
    createAppender().with({ stream }).enqueue(data, 7);
    expect(await stream.event().millisecondsSince(start)).toBeGreaterThanOrEqual(30);
    expect(await data.read()).toEqual(Int32Array.of(7));
  });

  test.each([-1, NaN, Infinity, '5'])('rejects %o', (milliseconds) => {
    expect(() => device.delay(milliseconds)).toThrow(
      'delay needs a finite, non-negative number of milliseconds',
    );
  });

  test.skipIf(isOnGpu)('of a simulated hour does not stretch one on another stream', async () => {
    const times = [3_600_000, 2].map((milliseconds) => {
      const stream = device.stream();
      const start = stream.event();
      stream.delay(milliseconds);
      return stream.event().millisecondsSince(start);
    });
    expect((await Promise.all(times)).map(Math.round)).toEqual([3_600_000, 2]);
  });
});

describe('gate', () => {
  test('holds its stream and what depends on it, while new kernels run on others', async () => {
    const [stream, other] = [device.stream(), device.stream()];
    const data = device.array(Int32Array, 1);
    const append = createAppender().with({ stream });
    for (const digit of [1, 2, 3]) append.enqueue(data, digit);
    const answer = await stream.gate(async () => {
      append.enqueue(data, 4);
      createAppender().with({ stream }).enqueue(data, 5);
      append.with({ stream: other }).enqueue(data, 6);
      const events = [stream.event(), other.event()];
      await createAppender().run(new Int32Array(1), 1);
      await setTimeout(10);
      return events.map(({ isReached }) => isReached);
    });
    append.enqueue(data, 7);
    expect(answer).toEqual([false, false]);
    expect(await data.read()).toEqual(Int32Array.of(1234567));
  });

  test('opens on an exception', async () => {
    const [stream, data] = [device.stream(), device.array(Int32Array, 1)];
    const gated = stream.gate(() => {
      createAppender().with({ stream }).enqueue(data, 1);
      throw new Error('mistake');
    });
    await expect(gated).rejects.toThrow('mistake');
    expect(await data.read()).toEqual(Int32Array.of(1));
  });

  test('opens early, and an inner gate does not open an outer one', async () => {
    const [stream, data] = [device.stream(), device.array(Int32Array, 1)];
    const append = createAppender().with({ stream });
    await stream.gate(async (open) => {
      await stream.gate(() => {
        for (let launch = 0; launch < 1500; launch++) append.enqueue(data, 0);
      });
      const event = stream.event();
      await setTimeout(10);
      expect(event.isReached).toBe(false);
      open();
      await append.run(data, 9);
    });
    expect(await data.read()).toEqual(Int32Array.of(9));
  });
});

describe('benchmark', () => {
  test('summarizes its samples, resets before each run and labels simulated times', async () => {
    const data = device.array(Int32Array, 1);
    const append = createAppender().with({ stream: device.stream() });
    const options = { warmUp: 1, samples: 5, coldCache: true, reset: () => data.fill(4) };
    const result = await benchmark(() => append.enqueue(data, 2), options);
    const sorted = result.samplesMs.toSorted((a, b) => a - b);
    expect(sorted).toHaveLength(5);
    expect(result).toMatchObject({
      minMs: sorted[0],
      medianMs: sorted[2],
      maxMs: sorted[4],
      spreadMs: sorted[3] - sorted[1],
    });
    expect(result.minMs).toBeGreaterThan(0);
    expect(result.toString().includes('(simulated)')).toBe(!isOnGpu);
    expect(await data.read()).toEqual(Int32Array.of(42));
  });

  test('takes a device by name, and rejects what it does not know', async () => {
    expect((await benchmark(() => {}, { device: 'sim', samples: 1 })).isSimulated).toBe(true);
    await expect(benchmark(() => {}, { sample: 3 })).rejects.toThrow('has no option sample');
    await expect(benchmark(() => {}, null)).rejects.toThrow('takes its options as an object');
    await expect(device.time()).rejects.toThrow('takes a function');
  });

  test('rejects an async function, and counts below one', async () => {
    await expect(benchmark(async () => {})).rejects.toThrow('not async');
    await expect(benchmark(() => {}, { samples: 0 })).rejects.toThrow('samples must be a positive integer');
  });
});
