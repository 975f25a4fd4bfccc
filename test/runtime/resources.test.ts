// What a kernel takes of a device, and when a stream gives its resources back.
import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { block, grid, kernel, local, shared, type i32 } from 'warpstep';
import { device, isOnGpu } from '../helpers.js';

const increment = kernel((data: Int32Array, count: i32) => {
  for (const i of grid.range(count)) data[i]++;
});

test('getResourceUsage reports memory, and the occupancy that follows from it', () => {
  const gather = kernel((data: Int32Array, tileLength: i32) => {
    const [fixed, tile, stack] = [
      shared(Int32Array, 64),
      shared(Int32Array, tileLength),
      local(Int32Array, 100),
    ];
    stack[data[0]] = fixed[block.rank] = tile[block.rank] = data[1];
    block.sync();
    data[2] = stack[data[3]] + fixed[data[4]] + tile[data[5]];
  }).with({ blocks: 1, threadsPerBlock: 64 });
  const [small, large] = [64, 10_000].map((length) => gather.getResourceUsage(new Int32Array(6), length));
  expect([small.sharedBytesPerBlock, large.sharedBytesPerBlock]).toEqual([512, 40_256]);
  expect(small.localBytesPerThread).toBeGreaterThanOrEqual(400);
  expect(small.registersPerThread > 0).toBe(isOnGpu);
  expect(large.blocksPerMultiprocessor).toBeLessThan(small.blocksPerMultiprocessor);
  expect(large.residentBlocks).toBe(large.blocksPerMultiprocessor * device.limits.multiprocessors);
});

test('a disposed stream completes its queued work, and is released only then', async () => {
  using data = device.array(Int32Array, 2);
  const hostData = new Int32Array(20_000);
  const stream = device.stream();
  const release = vi.spyOn(stream.state.commands.backendStream, 'dispose');
  const runs: Promise<void>[] = [];
  await stream.gate(async () => {
    using _ = stream;
    increment.with({ stream }).enqueue(data, 2);
    runs.push(increment.with({ stream }).run(hostData, 1));
    stream.dispose();
    await setImmediate();
    expect(release).not.toHaveBeenCalled();
  });
  expect([...(await data.read())]).toEqual([1, 1]);
  await Promise.all(runs);
  expect(hostData[0]).toBe(1);
  await vi.waitFor(() => expect(release).toHaveBeenCalledOnce());
});

test('a disposed stream rejects new work, and still reports its failure', async () => {
  using data = device.array(Int32Array, 2);
  using recording = device.record(() => increment.enqueue(data, 2));
  const stream = device.stream();
  const onStream = increment.with({ stream });
  // The third launch takes the cached plan.
  for (let round = 0; round < 3; round++) onStream.enqueue(data, 3);
  stream.dispose();
  for (const queueWork of [
    () => onStream.enqueue(data, 3),
    () => recording.replay(stream),
    () => stream.delay(1),
    () => stream.event(),
  ])
    expect(queueWork).toThrow('The stream has been disposed.');
  await expect(onStream.run(new Int32Array(1), 1)).rejects.toThrow('The stream has been disposed.');
  await expect(stream.sync()).rejects.toMatchObject({ kind: 'bounds' });
  expect(() => device.defaultStream.dispose()).toThrow('The default stream cannot be disposed.');
});
