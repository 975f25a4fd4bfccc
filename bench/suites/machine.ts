// Reports the hardware and versions. It includes the SM clock, which can differ severalfold between GPUs of
// one model.
import { cpus } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { grid, kernel, type Device } from 'warpstep';
import { getProgramOutput } from '../program.js';
import { reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';

const QUERY = ['--query-gpu=name,driver_version,clocks.sm,clocks.max.sm', '--format=csv,noheader,nounits'];
const QUERY_TIMEOUT_SECONDS = 20;
const WARM_UP_MS = 500;

const generateLoad = kernel((values: Float32Array) => {
  for (const i of grid.range(values.length)) {
    for (let step = 0; step < 1000; step++) values[i] = 0.5 * values[i] + 1;
  }
});

/** Calls `runQuery` while `device` is kept busy, because an idle GPU lowers its clock. */
async function queryClockUnderLoad(device: Device, runQuery: () => Promise<string>): Promise<string> {
  using values = device.array(Float32Array, 2 ** 24);
  await generateLoad.run(values);
  for (const start = performance.now(); performance.now() - start < WARM_UP_MS;)
    await generateLoad.run(values);

  const queryController = new AbortController();
  const keepDeviceBusy = async (): Promise<void> => {
    // A short run may resolve without an event loop iteration, which the query needs in order to complete.
    while (!queryController.signal.aborted) await Promise.all([generateLoad.run(values), setImmediate()]);
  };
  const [output] = await Promise.all([runQuery().finally(() => queryController.abort()), keepDeviceBusy()]);
  return output;
}

export async function runMachineSuite({ device }: SuiteContext): Promise<void> {
  const output = await queryClockUnderLoad(device, () =>
    getProgramOutput('nvidia-smi', QUERY, QUERY_TIMEOUT_SECONDS),
  );
  // nvidia-smi and CUDA number GPUs differently. Among those with the device's name, the busy one has the
  // highest clock.
  const gpus = output
    .trim()
    .split('\n')
    .map((line) => line.trim().split(', '));
  const matchingGpus = gpus.filter(([name]) => name === device.name);
  const [, driver, clock, maxClock] =
    matchingGpus.toSorted((a, b) => Number(b[2]) - Number(a[2]))[0] ?? gpus[0];
  reportRow('Machine', {
    GPU: device.name,
    driver,
    'SM MHz under load': clock,
    'SM MHz at most': maxClock,
    nvcc: /V([\d.]+)/.exec(await getProgramOutput('nvcc', ['--version'], QUERY_TIMEOUT_SECONDS))?.[1],
    Node: process.versions.node,
    CPU: cpus()[0]?.model,
  });
}
