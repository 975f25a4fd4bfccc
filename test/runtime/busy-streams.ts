// Tests of a device whose streams are all busy. They run on this run's device and on the fake driver.
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { assert, kernel, relaxed, type i32 } from 'warpstep';
import { catchKernelError, createRange } from '../helpers.js';

const oneThread = { blocks: 1, threadsPerBlock: 1 };
const spinUntilSet = kernel((flag: Int32Array) => {
  while (relaxed.load(flag, 0) === 0);
}).with(oneThread);
const spinForever = kernel(() => {
  for (;;);
}).with(oneThread);
const increment = kernel((data: Int32Array) => ++data[0]).with(oneThread);
const STREAM_COUNT = 24;

export function defineBusyStreamTests(device) {
  /** Queues two endless launches and a copy on each of `streamCount` streams. Returns a function that aborts them. */
  async function occupyStreams(streamCount) {
    const controller = new AbortController();
    const stoppable = spinUntilSet.with({ device, signal: controller.signal });
    const flags = createRange(streamCount).map(() => device.array(Int32Array, 1));
    await device.sync();
    stoppable.compile(flags[0]);
    const errors = flags.flatMap((flag) => {
      const onStream = stoppable.with({ stream: device.stream() });
      const launches = [catchKernelError(onStream.run(flag)), catchKernelError(onStream.run(flag))];
      flag.read().catch(() => {});
      return launches;
    });
    return async () => {
      controller.abort();
      expect(new Set((await Promise.all(errors)).map(({ kind }) => kind))).toEqual(new Set(['aborted']));
      await device.sync();
    };
  }

  test('every timeout fires with two launches on each of many streams', async () => {
    const timed = spinForever.with({ device, timeoutMs: 50 });
    timed.compile();
    // The streams are created while the earlier ones are busy, and outnumber the handles that are kept ready.
    const launches = createRange(100).flatMap(() => {
      const onStream = timed.with({ stream: device.stream() });
      return [onStream.run(), onStream.run()];
    });
    const errors = await Promise.all(launches.map(catchKernelError));
    expect(errors.map(({ kind }) => kind)).toEqual(launches.map(() => 'timeout'));
    await device.sync();
  });

  test('peek, large copies and allocations return while every stream is busy', async () => {
    const [counter, large] = [device.array(Int32Array.of(7, 8)), new Int32Array(1_000_000).fill(3)];
    const abortAll = await occupyStreams(STREAM_COUNT);
    expect(counter.peek()).toEqual(Int32Array.of(7, 8));
    const copy = device.array(large).read();
    counter.dispose();
    await abortAll();
    expect((await copy).at(-1)).toBe(3);
  });

  test('a launch that depends on a failed one is stopped while every stream is busy', async () => {
    const failWhenSet = kernel((flag: Int32Array, mustFail: i32) => {
      assert(mustFail === 0);
      while (relaxed.add(flag, 0, 0) === 0);
    }).with({ ...oneThread, device });
    const flag = device.array(Int32Array, 1);
    failWhenSet.compile(flag, 0);
    spinUntilSet.with({ device, timeoutMs: 1 }).compile(flag);
    await device.sync();
    const dependent = [1, 0].map((mustFail) => catchKernelError(failWhenSet.run(flag, mustFail)));
    // Queued before any wait, so that the host has not yet seen the failure.
    const controller = new AbortController();
    const others = createRange(STREAM_COUNT).flatMap(() => {
      const stoppable = spinUntilSet.with({ device, signal: controller.signal, stream: device.stream() });
      return createRange(2).map(() => catchKernelError(stoppable.run(new Int32Array(1))));
    });
    await setTimeout(100);
    controller.abort();
    expect((await Promise.all(dependent)).map(({ kind }) => kind)).toEqual(['assert', 'assert']);
    await Promise.all(others);
    await device.sync();
  });

  test('a timeout fires with more launches behind it than a hardware queue holds', async () => {
    const [data, stream] = [device.array(Int32Array, 1), device.stream()];
    const onStream = increment.with({ stream });
    onStream.compile(data);
    const timed = spinForever.with({ stream, timeoutMs: 50 });
    timed.compile();
    const error = catchKernelError(timed.run());
    for (let count = 0; count < 1500; count++) onStream.enqueue(data);
    expect((await error).kind).toBe('timeout');
    expect(await data.read()).toEqual(Int32Array.of(1500));
  });

  test('other work continues beside a stream that is blocked with many launches and fills', async () => {
    const [doubles, status] = [device.array(Float64Array, 65_536), device.array(Int32Array, 1)];
    const [controller, stream] = [new AbortController(), device.stream()];
    const blockOn = kernel((data: Float64Array) => {
      while (relaxed.add(data, 0, 0) === 0);
    }).with({ ...oneThread, stream, signal: controller.signal });
    const blocker = catchKernelError(blockOn.run(doubles));
    for (let count = 1; count <= 300; count++) {
      doubles.fill(0.1);
      status.fill(count);
    }
    const statusRead = status.read();
    // Streams may share a hardware queue, and then the read has to wait for the abort.
    await Promise.race([statusRead, setTimeout(500)]);
    expect(device.defaultStream.state.commands.isDeferring).toBe(false);
    controller.abort();
    await blocker;
    expect([(await statusRead)[0], (await doubles.read())[65_535]]).toEqual([300, 0.1]);
  });

  test('a gate holds neither the dependents of earlier work nor unrelated copies', async () => {
    const [data, stream] = [device.array(Int32Array, 2), device.stream()];
    increment.with({ stream }).enqueue(data);
    await stream.gate(async () => {
      expect(await increment.with({ stream: device.stream() }).run(data)).toBe(2);
      increment.with({ stream }).enqueue(data.subarray(0, 1));
      void data.fill(3, 1).read();
      expect(await device.array(Int32Array.of(4)).read()).toEqual(Int32Array.of(4));
    });
    expect(await data.read()).toEqual(Int32Array.of(3, 3));
  });

  test('a launch that times out behind other work rejects first, and changes nothing', async () => {
    const [data, host] = [device.array(Int32Array.of(5)), Int32Array.of(5)];
    const [controller, stream] = [new AbortController(), device.stream()];
    const timed = increment.with({ stream, timeoutMs: 20 });
    timed.compile(data);
    const blocker = catchKernelError(spinForever.with({ stream, signal: controller.signal }).run());
    const errors = await Promise.all([data, host].map((array) => catchKernelError(timed.run(array))));
    expect(errors.map(({ kind }) => kind)).toEqual(['timeout', 'timeout']);
    controller.abort();
    await blocker;
    expect([await data.read(), host]).toEqual([Int32Array.of(5), Int32Array.of(5)]);
  });

  test('a launch that times out behind a gate rejects, and so does what was queued to use its output', async () => {
    const [data, stream] = [device.array(Int32Array.of(5)), device.stream()];
    let earlyRead: Promise<unknown>;
    const error = await stream.gate(() => {
      const launch = increment.with({ stream, timeoutMs: 10 }).run(data);
      earlyRead = data.read().catch((caught) => caught);
      return catchKernelError(launch);
    });
    expect(error.kind).toBe('timeout');
    expect(await earlyRead).toBe(error);
    expect(await data.read()).toEqual(Int32Array.of(5));
  });

  test('an enqueued launch that was canceled poisons its output until a sync has reported it', async () => {
    const [data, stream] = [device.array(Int32Array.of(5)), device.stream()];
    await stream.gate(() => {
      increment.with({ stream, timeoutMs: 1 }).enqueue(data);
      return setTimeout(10);
    });
    const copy = kernel((from: Int32Array, to: Int32Array) => void (to[0] = from[0])).with(oneThread);
    const output = device.array(Int32Array, 1);
    copy.with({ stream }).enqueue(data, output);
    expect((await catchKernelError(stream.sync())).kind).toBe('timeout');
    await expect(output.read()).rejects.toThrow('stopped after 1 ms');
    expect(await data.read()).toEqual(Int32Array.of(5));
  });
}
