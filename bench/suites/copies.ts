// Compares awaited copies between host and device with direct driver copies of the same typed array.
import { grid, kernel, type Device, type DeviceArray, type i32 } from 'warpstep';
import { BareDriver } from '../bare-driver.js';
import { hasSameBits } from '../loop-comparison.js';
import { createComparison, reportFailure, reportRow, type Row } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, takeInterleavedSamples, measureWallMilliseconds } from '../timing.js';

const LENGTHS = [1251, 75_001, 750_001, 7_500_001, 75_000_001];
const BYTES_PER_SAMPLE = 1e8;
const MAX_COPIES_PER_SAMPLE = 2000;
/** Column name to the stride of the changed elements. The cost of the copy-back depends on which elements changed. */
const CHANGE_STRIDES = { 'run, 1 in 1,000 changed': 1000, 'run, all changed': 1 };

/** Does negligible work, so that the time of `run` is that of its two copies. */
const storeOneElement = kernel((data: Int32Array) => {
  data[0] = 0;
}).with({ blocks: 1, threadsPerBlock: 1 });

/** Changes every `stride`-th element of `data` on each launch. */
const invertElements = kernel((data: Int32Array, stride: i32) => {
  for (const i of grid.range(Math.ceil(data.length / stride))) data[i * stride] = ~data[i * stride];
});

/**
 * Returns the median microseconds of each of `operations`, which copy `bytes`. Synchronous ones are not
 * awaited.
 */
async function timeOperations(
  bytes: number,
  ...operations: (() => Promise<unknown> | void)[]
): Promise<number[]> {
  const copies = Math.min(MAX_COPIES_PER_SAMPLE, Math.ceil(BYTES_PER_SAMPLE / bytes));
  const repeatOperation = async (operation: (typeof operations)[number]): Promise<void> => {
    for (let i = 0; i < copies; i++) {
      const pending = operation();
      if (pending) await pending;
    }
  };
  const samples = await takeInterleavedSamples(
    operations.map((operation) => () => measureWallMilliseconds(() => repeatOperation(operation))),
  );
  return samples.map((times) => (getMedian(times) * 1000) / copies);
}

async function timeCopies(
  device: Device,
  driver: BareDriver,
  memory: string,
  data: Int32Array,
): Promise<void> {
  for (let i = 0; i < data.length; i++) data[i] = i;
  using array = device.array(data);
  const address = driver.allocateMemory(data.byteLength);
  const launch = driver.createLauncher(storeOneElement.ptx(data));
  const bareRunSteps = [
    () => driver.copyToDevice(address, data),
    launch,
    () => driver.copyToHost(data, address),
  ];
  const runBareSteps = (steps: readonly (() => void)[]): void => {
    for (const step of steps) step();
    driver.synchronizeStream();
  };
  const operations: Record<string, [warpstep: () => Promise<unknown>, ...bare: (() => void)[]]> = {
    write: [() => (array.write(data), device.sync()), () => driver.copyToDevice(address, data)],
    read: [() => array.read(data), () => driver.copyToHost(data, address)],
    run: [() => storeOneElement.run(data), ...bareRunSteps],
  };
  const row: Row = { memory, bytes: data.byteLength };
  for (const [operation, [warpstep, ...steps]] of Object.entries(operations)) {
    const [time, bare] = await timeOperations(data.byteLength, warpstep, () => runBareSteps(steps));
    row[`driver's ${operation}`] = bare;
    row[operation] = createComparison(time, bare);
  }
  for (const [column, stride] of Object.entries(CHANGE_STRIDES)) {
    const [time, bare] = await timeOperations(
      data.byteLength,
      () => invertElements.run(data, stride),
      () => runBareSteps(bareRunSteps),
    );
    row[column] = createComparison(time, bare);
    const expected = data.map((value, i) => (i % stride === 0 ? ~value : value));
    await invertElements.run(data, stride);
    if (!hasSameBits(data, expected)) reportFailure(`${column}, ${memory} memory`, 'the result is incorrect');
  }
  reportRow('Copies: wall µs (ratio to the driver)', row);
  await array.read(data.fill(-1));
  await storeOneElement.run(data);
  if (data.some((value, i) => value !== i)) reportFailure(`copies of ${memory} memory`, 'the data changed');
}

/** Times fills of equal byte size. The driver has a 32-bit fill and no 64-bit fill. */
async function timeFills(device: Device, length: number): Promise<void> {
  using words = device.array(Float32Array, 2 * length);
  using doubles = device.array(Float64Array, length);
  const createFillOperation = (array: DeviceArray<Float32Array | Float64Array>) => () => (
    array.fill(0.1),
    device.sync()
  );
  const [f32Time, f64Time] = await timeOperations(
    words.byteLength,
    createFillOperation(words),
    createFillOperation(doubles),
  );
  reportRow('Fills with 0.1: wall µs', {
    bytes: words.byteLength,
    Float32Array: f32Time,
    Float64Array: createComparison(f64Time, f32Time),
  });
}

export async function runCopiesSuite({ device }: SuiteContext): Promise<void> {
  const driver = new BareDriver();
  for (const length of LENGTHS) await timeCopies(device, driver, 'ordinary', new Int32Array(length));
  for (const length of LENGTHS) await timeCopies(device, driver, 'pinned', device.pinned(Int32Array, length));
  for (const length of LENGTHS) await timeFills(device, length);
}
