// Measures memory use over many launches, allocations and compilations, on either device.
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { kernel, type Device, type i32, type Kernel } from 'warpstep';
import { BareDriver } from '../bare-driver.js';
import { reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';

const READING_COUNT = 4;
const STEPS_PER_SYNC = 1000;
const MIB = 2 ** 20;

type Workload = readonly [what: string, count: number, step: (index: number) => unknown];

function createIncrementKernel(device: Device, step: i32): Kernel<[cells: Int32Array], void> {
  return kernel((counters: Int32Array) => {
    counters[0] += step & 1;
  }).with({ device, blocks: 1, threadsPerBlock: 1 });
}

function createWorkloads(device: Device): Workload[] {
  const counters = device.array(Int32Array, 1);
  const incrementKernel = createIncrementKernel(device, 1);
  const getArrayLength = (index: number): number => 1 + ((index * 7919) % 5003);
  return [
    ['enqueue', 1_000_000, () => incrementKernel.enqueue(counters)],
    ['run on a host array', 100_000, (index) => incrementKernel.run(new Int32Array(getArrayLength(index)))],
    ['arrays, disposed', 100_000, (index) => device.array(Int32Array, getArrayLength(index)).dispose()],
    ['arrays, dropped', 100_000, (index) => device.array(Int32Array, getArrayLength(index))],
    ['new kernels', 1000, (index) => createIncrementKernel(device, index).run(counters)],
  ];
}

/**
 * Returns the live heap and array buffer bytes. It collects several times, because finalizers free some
 * memory.
 */
async function measureLiveHostBytes(): Promise<number> {
  setFlagsFromString('--expose-gc');
  for (let round = 0; round < 3; round++) {
    (runInNewContext('gc') as () => void)();
    await setImmediate();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export async function runMemorySuite({ device }: SuiteContext): Promise<void> {
  const driver = device.kind === 'cuda' ? new BareDriver() : undefined;
  for (const [label, count, step] of createWorkloads(device)) {
    const readings: number[][] = [];
    const start = performance.now();
    for (let index = 1; index <= count; index++) {
      await step(index);
      if (index % STEPS_PER_SYNC === 0) await device.sync();
      if (index % (count / READING_COUNT) !== 0) continue;
      readings.push([
        process.memoryUsage.rss(),
        driver?.getUsedDeviceBytes() ?? 0,
        await measureLiveHostBytes(),
      ]);
    }
    const formatColumn = (columnIndex: number, digits: number): string =>
      readings.map((reading) => (reading[columnIndex] / MIB).toFixed(digits)).join(' / ');
    reportRow(`Memory on the ${driver ? 'GPU' : 'simulator'}: MiB after each quarter of the work`, {
      workload: label,
      count,
      seconds: (performance.now() - start) / 1000,
      'live on the host': formatColumn(2, 1),
      resident: formatColumn(0, 0),
      'on the GPU': device.kind === 'cuda' ? formatColumn(1, 0) : undefined,
    });
  }
}
