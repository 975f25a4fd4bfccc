import { expect, test } from 'vitest';
import { blockIdx, grid, gridDim, kernel, openDevice, relaxed, scratch, sleepNs, type i32 } from 'warpstep';
import { device, isOnGpu, createRange } from '../helpers.js';

const smallDevice = isOnGpu ? device : openDevice('sim', { residentBlocks: 20, seed: 3 });

/** Each member reads what its neighbour wrote, so it only works if all are co-resident. */
const countMembers = kernel((seen: Int32Array) => {
  const ranks = scratch(Int32Array, gridDim.x);
  if (grid.rank % 64 === 0) ranks[blockIdx.x] = blockIdx.x + 1;
  grid.sync();
  relaxed.add(seen, ranks[(blockIdx.x + 1) % gridDim.x] - 1, 1);
  return gridDim.x;
}).with({ threadsPerBlock: 64, residency: 'discover', device: smallDevice });

test.each([1, 7, 20_000, [50, 2, 3]])(
  'the blocks that join out of %j form a complete grid, in repeated launches',
  async (blocks) => {
    const launched = [blocks].flat().reduce((a, b) => a * b);
    for (let launch = 0; launch < 3; launch++) {
      const seen = new Int32Array(launched);
      const members = await countMembers.with({ blocks }).run(seen);
      expect([...seen]).toEqual(createRange(launched).map((rank) => (rank < members ? 64 : 0)));
      expect(members).toBeGreaterThanOrEqual(Math.min(launched, 20));
    }
  },
);

const reverseArray = kernel((data: Int32Array, temporary: Int32Array) => {
  for (const i of grid.range(data.length)) temporary[i] = data[i];
  grid.sync();
  for (const i of grid.range(data.length)) data[i] = temporary[data.length - 1 - i];
});

test('is chosen automatically on a device with no cooperative launch', async () => {
  const noncooperativeDevice = openDevice('sim', {});
  noncooperativeDevice.backend.limits = { ...noncooperativeDevice.limits, cooperativeLaunch: false };
  const data = Int32Array.from(createRange(9000));
  await reverseArray.with({ device: noncooperativeDevice }).run(data, data.slice());
  expect([...data]).toEqual(createRange(9000).reverse());
  await expect(
    reverseArray.with({ device: noncooperativeDevice, blocks: 2 }).run(data, data.slice()),
  ).rejects.toThrow("Use residency: 'discover'.");
});

test('finishes while another stream occupies most of the device', async () => {
  const busyBlockCount = isOnGpu ? 2 * device.limits.multiprocessors - 3 : 17;
  const occupyDevice = kernel((nanoseconds: i32) => {
    for (;;) sleepNs(nanoseconds);
  });
  const abort = new AbortController();
  const discovering = reverseArray.with({
    device: smallDevice,
    residency: 'discover',
    stream: smallDevice.stream(),
  });
  const data = Int32Array.from(createRange(isOnGpu ? 300_000 : 30_000));
  discovering.compile(data, data);
  const busyLaunch = occupyDevice
    .with({
      device: smallDevice,
      blocks: busyBlockCount,
      threadsPerBlock: isOnGpu ? 1024 : 1,
      signal: abort.signal,
    })
    .run(1e6)
    .catch((error) => error);
  await discovering.run(data, data.slice());
  abort.abort();
  expect((await busyLaunch).kind).toBe('aborted');
  expect(data.findIndex((value, i) => value !== data.length - 1 - i)).toBe(-1);
});

test('scratch arrays are zeroed for each launch, on two streams at once and in replays', async () => {
  const countInScratch = kernel((out: Int32Array, n: i32) => {
    const [counts, other] = [scratch(Int32Array, n), scratch(Float64Array, 3)];
    for (const i of grid.range(3 * n)) relaxed.add(counts, i % n, 1);
    other[2] = 0.5;
    grid.sync();
    if (grid.rank === 0) out[0] += counts[n - 1] * counts.length;
  });
  const [a, b] = [device.array(Int32Array, 1), device.array(Int32Array, 1)];
  const [left, right] = [a, b].map(() => countInScratch.with({ stream: device.stream() }));
  using recording = device.record(() => countInScratch.enqueue(a, 1000));
  for (let i = 0; i < 4; i++) {
    left.enqueue(a, 1000);
    right.enqueue(b, 40_000);
    recording.replay();
  }
  expect([await a.read(), await b.read()]).toEqual([Int32Array.of(24_000), Int32Array.of(480_000)]);
});
