// A GPU cannot load a kernel while another runs. Here the simulator is made to say the same.
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { grid, kernel, openDevice, type i32 } from 'warpstep';

const createAdder = (times) =>
  kernel((data: Int32Array, amount: i32) => {
    for (const i of grid.range(data.length)) data[i] += times * amount;
  });

function createBusyDevice() {
  const device = openDevice('sim', {});
  const known = createAdder(1).with({ device });
  known.compile(new Int32Array(1), 1);
  device.backend.canLoadWithoutBlocking = () => false;
  return { device, known, setIdle: () => (device.backend.canLoadWithoutBlocking = () => true) };
}

test('a new kernel waits for the device, with all that is ordered behind it, while other streams go on', async () => {
  const { device, known, setIdle } = createBusyDevice();
  const [data, unrelated] = [device.array(Int32Array, 2), device.array(Int32Array, 1)];
  createAdder(10).enqueue(data, 1);
  for (let i = 0; i < 3000; i++) known.enqueue(data, 1);
  known.with({ stream: device.stream() }).enqueue(data.fill(7, 1), 100);
  const order = [];
  const held = data.read().finally(() => order.push('held'));
  await known.with({ stream: device.stream() }).run(unrelated, 5);
  order.push('unrelated');
  setIdle();
  expect(await held).toEqual(Int32Array.of(3110, 107));
  expect(order).toEqual(['unrelated', 'held']);
});

test('streams that would keep the device busy for ever are held too, in the end', async () => {
  const { device, known, setIdle } = createBusyDevice();
  const held = createAdder(2).with({ device }).run(new Int32Array(1), 1);
  const [stream, data] = [device.stream(), device.array(Int32Array, 1)];
  while (
    await Promise.race([
      known
        .with({ stream })
        .run(data, 1)
        .then(() => true),
      setTimeout(300, false),
    ])
  );
  setIdle();
  await expect(held).resolves.toBeUndefined();
});

test('a held launch that turns out to be impossible rejects, and poisons what it would have written', async () => {
  const { device, setIdle } = createBusyDevice();
  const data = device.array(Int32Array, 1);
  const held = createAdder(3)
    .with({ blocks: [1, 70_000] })
    .run(data, 1);
  setIdle();
  await expect(held).rejects.toThrow('blocks of kernel');
  await expect(data.read()).rejects.toThrow('blocks of kernel');
});

test('a load that no launch waits for holds no stream', async () => {
  const { device, known, setIdle } = createBusyDevice();
  createAdder(5).with({ device }).compile(new Int32Array(1), 1);
  await setTimeout(150);
  const data = new Int32Array(1);
  await known.run(data, 2);
  setIdle();
  expect(data[0]).toBe(2);
});

test('device.time covers held work', async () => {
  const { device, setIdle } = createBusyDevice();
  const timing = device.time(() => createAdder(4).enqueue(device.array(Int32Array, 1), 1));
  setIdle();
  expect(await timing).toBeGreaterThan(0);
});
