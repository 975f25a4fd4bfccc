// The CUDA backend, against the fake driver.
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import {
  CudaError,
  gpuCount,
  grid,
  kernel,
  openDevice,
  OutOfMemoryError,
  ptx,
  addressOf,
  type i32,
} from 'warpstep';
import { insertDependencyWait } from '../../src/cuda/early-launch.js';
import { createRange } from '../helpers.js';
import { defineBusyStreamTests } from '../runtime/busy-streams.js';
import { checkAgainstModel, MODEL_SIZES } from '../runtime/sequential-model.js';
import { FakeDriver } from './fake-driver.js';

const MIB = 2 ** 20;
const driver = new FakeDriver([
  {},
  { hasMemoryPools: false },
  { memoryBytes: 32 * MIB },
  { memoryBytes: 32 * MIB, hasMemoryPools: false },
  { computeCapability: 61 },
  { computeCapability: 75 },
  {},
]);
const oneThread = { blocks: 1, threadsPerBlock: 1 };
const add = kernel((data: Int32Array, amount: i32) => {
  for (const index of grid.range(Math.min(data.length, 4))) data[index] += amount;
});
const spinForever = kernel(() => {
  for (;;);
}).with(oneThread);

describe.each([
  ['with memory pools', 0, 2],
  ['without memory pools', 1, 3],
])('a GPU %s', (_, ordinal, smallOrdinal) => {
  const [device, smallDevice] = [openDevice(`cuda:${ordinal}`), openDevice(`cuda:${smallOrdinal}`)];

  test.each(MODEL_SIZES)(
    'runs concurrent calls as if made in sequence (stride $stride)',
    ({ stride, numRuns }) => checkAgainstModel(device, { stride, numRuns: Math.ceil(numRuns / 2) }),
  );

  test('fills 64-bit elements and replays a recording', async () => {
    using doubles = device.array(Float64Array, 10_000).fill(0.1, 1);
    using data = device.array(Int32Array, 1);
    using recording = device.record(() => add.enqueue(data, 2));
    for (const _ of createRange(3)) recording.replay();
    expect(await doubles.read()).toEqual(new Float64Array(10_000).fill(0.1, 1));
    expect(await data.read()).toEqual(Int32Array.of(6));
  });

  test('frees the arrays that a synchronous loop drops', () => {
    const createArray = () => smallDevice.array(Uint8Array, 5 * MIB).length;
    expect(createRange(20).map(createArray)).toEqual(createRange(20).map(() => 5 * MIB));
  });

  test('names the array that does not fit, and recovers once memory is freed', async () => {
    const held = smallDevice.array(Uint8Array, 20 * MIB);
    expect(() => smallDevice.array(Float32Array, 4 * MIB)).toThrow(OutOfMemoryError);
    await expect(add.with({ device: smallDevice }).run(new Int32Array(4 * MIB), 1)).rejects.toThrow(
      `Out of device memory: argument data needs 16 MiB. Fake GPU ${smallOrdinal} has 32 MiB, of which`,
    );
    held.dispose();
    // More than half of the memory, so the baseline of the copy back cannot be on the device.
    const data = new Int32Array(5 * MIB);
    await add.with({ device: smallDevice }).run(data, 1);
    expect([...data.subarray(3, 5)]).toEqual([1, 0]);
    const parts = createRange(6).map(() => new Int32Array(MIB));
    await Promise.all(parts.map((part) => add.with({ device: smallDevice }).run(part, 2)));
    expect(parts.map(([first]) => first)).toEqual([2, 2, 2, 2, 2, 2]);
  });

  test('reuses freed memory beside a kernel that never ends', async () => {
    const controller = new AbortController();
    const stream = smallDevice.stream();
    const blocker = spinForever.with({ stream, signal: controller.signal }).run();
    for (const value of createRange(10)) {
      using array = smallDevice.array(Uint8Array, 8 * MIB).fill(value);
      expect(await array.subarray(-1).read()).toEqual(Uint8Array.of(value));
    }
    controller.abort();
    await expect(blocker).rejects.toThrow('aborted');
  });
});

describe('with every hardware queue busy', () => defineBusyStreamTests(openDevice('cuda:0')));

test('a peek past busy hardware queues leaves no copy that could read the array after it is freed', async () => {
  const device = openDevice('cuda:0');
  const controller = new AbortController();
  const stoppable = spinForever.with({ device, signal: controller.signal });
  const counter = device.array(Int32Array.of(7));
  const { address } = counter.region.allocation;
  await device.sync();
  stoppable.compile();
  const blockers = createRange(24).flatMap(() => {
    const onStream = stoppable.with({ stream: device.stream() });
    return [onStream.run(), onStream.run()];
  });
  expect(counter.peek()).toEqual(Int32Array.of(7));
  using viewBytes = vi.spyOn(driver, 'viewBytes');
  controller.abort();
  await Promise.allSettled(blockers);
  await device.sync();
  expect(viewBytes.mock.calls.map(([accessed]) => accessed)).not.toContain(address);
});

test('control buffers, which an abort writes out of order, never reuse memory whose free is still queued', async () => {
  const device = openDevice('cuda:1');
  const stream = device.stream();
  using allocateOnStream = vi.spyOn(stream.state.commands.backendStream, 'allocateMemory');
  using data = device.array(Int32Array, 1);
  await add.with({ stream }).run(data, 1);
  expect(allocateOnStream).not.toHaveBeenCalled();
});

test('peek says why if it cannot bypass the hardware queues', async () => {
  const device = openDevice('cuda:6');
  const [counter, controller] = [device.array(Int32Array.of(1)), new AbortController()];
  await device.sync();
  const stoppable = spinForever.with({ device, signal: controller.signal });
  const launches = createRange(8).flatMap(() => {
    const onStream = stoppable.with({ stream: device.stream() });
    return [onStream.run(), onStream.run()];
  });
  driver.injectedStatuses.set('cuCtxCreate_v2', 2);
  expect(() => counter.peek()).toThrow('a second CUDA context could not be created');
  expect(counter.peek()).toEqual(Int32Array.of(1));
  controller.abort();
  await Promise.allSettled(launches);
  await device.sync();
});

test('a GPU below sm_70 is rejected, and so is a kernel that needs a newer GPU', async () => {
  expect(gpuCount()).toBe(driver.gpus.length);
  expect(() => openDevice('cuda:4')).toThrow('Warpstep needs sm_70 or later, and Fake GPU 4 is sm_61.');
  const readCluster = kernel(() => ptx('u32', 'none', { version: 7.8, sm: 90 })`mov.u32 $0, %clusterid.x;`);
  await expect(readCluster.with({ ...oneThread, device: 'cuda:5' }).run()).rejects.toThrow(
    'needs sm_90, and Fake GPU 5 is sm_75',
  );
  const data = new Int32Array(1);
  await add.with({ device: 'cuda:5' }).run(data, 3);
  expect(data[0]).toBe(3);
});

test('only a kernel that can wait for the previous one is launched early', async () => {
  const countEarlyLaunches = async (launched, device) => {
    const previousCount = driver.earlyLaunchCount;
    await launched.with({ ...oneThread, device }).run(new Int32Array(1), 1);
    return driver.earlyLaunchCount - previousCount;
  };
  const loadNonCoherently = kernel((data: Int32Array, amount: i32) => {
    data[0] = amount + ptx('i32', 'read')`ld.global.nc.s32 $0, [${addressOf(data, 0)}];`;
  });
  expect(await countEarlyLaunches(add, 'cuda:0')).toBe(1);
  expect(await countEarlyLaunches(add, 'cuda:5')).toBe(0);
  expect(await countEarlyLaunches(loadNonCoherently, 'cuda:0')).toBe(0);
});

test('an early launch does not raise the PTX version past the removal of an inline instruction', () => {
  const synchronizing = kernel((data: Int32Array) => {
    data[0] = ptx('i32', 'volatile')`vote.sync.ballot.b32 $0, ${data[0] > 0}, -1;`;
    data[1] = ptx('i32', 'volatile')`shfl.sync.up.b32 $0, ${data[1]}, 1, 0, -1;`;
  }).ptx(new Int32Array(2));
  expect(insertDependencyWait(synchronizing, 90)).toContain('griddepcontrol.wait');
  for (const opcode of ['vote', 'shfl'])
    expect(insertDependencyWait(synchronizing.replace(`${opcode}.sync`, opcode), 90)).toBeUndefined();
});

test('a status that is not sticky fails only its own call', async () => {
  const device = openDevice('cuda:5');
  driver.injectedStatuses.set('cuMemsetD32Async', 1);
  expect(() => device.array(Int32Array, 1)).toThrow(CudaError);
  await setTimeout(1);
  expect(await device.array(Int32Array.of(4)).read()).toEqual(Int32Array.of(4));
});
