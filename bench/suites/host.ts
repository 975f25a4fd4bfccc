// Measures the host's cost of a first call, an enqueue, a graph launch and an awaited run.
import { join } from 'node:path';
import { kernel, type Device, type i32, type Kernel } from 'warpstep';
import { BareDriver } from '../bare-driver.js';
import { BASELINES_DIRECTORY } from '../cuda-baselines.js';
import { createUniqueConstant } from '../generated-kernel.js';
import { parseJsonLines, getProgramOutput } from '../program.js';
import { tryMeasurement, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, takeInterleavedSamples, SAMPLE_COUNT, measureWallMilliseconds } from '../timing.js';

const LAUNCHES_PER_SAMPLE = 10_000;
const LAUNCHES_PER_GRAPH = 1000;
const CUPY_TIMEOUT_SECONDS = 60;

interface CupyTimes {
  readonly version: string;
  readonly firstCallMs: number[];
  readonly launchUs: number[];
}

interface Baseline {
  readonly name: string;
  readonly samples: readonly number[];
}

function createIncrementKernel(step: i32): Kernel<[cell: Int32Array], void> {
  return kernel((counter: Int32Array) => {
    counter[0] += step;
  }).with({ blocks: 1, threadsPerBlock: 1 });
}

function reportCost(cost: string, warpstep: readonly number[], baseline?: Baseline): void {
  const formatRange = (samples: readonly number[]): string =>
    `${Math.min(...samples).toFixed(2)} to ${Math.max(...samples).toFixed(2)}`;
  reportRow(`Host: wall time, median of ${SAMPLE_COUNT}`, {
    cost,
    Warpstep: getMedian(warpstep),
    range: formatRange(warpstep),
    ...(baseline && {
      baseline: baseline.name,
      'baseline time': getMedian(baseline.samples),
      'baseline range': formatRange(baseline.samples),
      'Warpstep / baseline': getMedian(warpstep) / getMedian(baseline.samples),
    }),
  });
}

/** Returns a measurement of microseconds per launch. `work` must make `LAUNCHES_PER_SAMPLE` launches. */
function createLaunchMeasurement(work: () => unknown): () => Promise<number> {
  return async () => ((await measureWallMilliseconds(work)) * 1000) / LAUNCHES_PER_SAMPLE;
}

/** Throws unless `counter` was incremented once per launch of every sample, including the warm-up. */
async function checkLaunchCount(counter: { read(): Promise<Int32Array> }): Promise<void> {
  const [[actual], expected] = [await counter.read(), (SAMPLE_COUNT + 1) * LAUNCHES_PER_SAMPLE];
  if (actual !== expected) throw new Error(`the device counted ${actual} of ${expected} launches`);
}

async function timeCupy(): Promise<CupyTimes> {
  const args = [join(BASELINES_DIRECTORY, 'cupy_host.py'), String(SAMPLE_COUNT), String(LAUNCHES_PER_SAMPLE)];
  return parseJsonLines<CupyTimes>(await getProgramOutput('python3', args, CUPY_TIMEOUT_SECONDS))[0];
}

async function timeFirstCall(device: Device, cupy: CupyTimes | undefined): Promise<void> {
  using counter = device.array(Int32Array, 1);
  const [warpstep] = await takeInterleavedSamples([
    () => measureWallMilliseconds(() => createIncrementKernel(createUniqueConstant()).run(counter)),
  ]);
  reportCost(
    "a new kernel's first call, ms",
    warpstep,
    cupy && { name: `CuPy ${cupy.version}`, samples: cupy.firstCallMs },
  );
}

async function timeEnqueue(device: Device): Promise<void> {
  using counter = device.array(Int32Array, 1);
  const incrementKernel = createIncrementKernel(1);
  const driver = new BareDriver();
  const launchBare = driver.createLauncher(incrementKernel.ptx(counter));
  const [warpstep, bare] = await takeInterleavedSamples([
    createLaunchMeasurement(() => {
      for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) incrementKernel.enqueue(counter);
      return device.sync();
    }),
    createLaunchMeasurement(() => {
      for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) launchBare();
      driver.synchronizeStream();
    }),
  ]);
  await checkLaunchCount(counter);
  reportCost('enqueue, µs', warpstep, { name: 'bare cuLaunchKernel', samples: bare });
}

async function timeReplay(device: Device, cupy: CupyTimes | undefined): Promise<void> {
  using counter = device.array(Int32Array, 1);
  const incrementKernel = createIncrementKernel(1);
  const recording = device.record(() => {
    for (let i = 0; i < LAUNCHES_PER_GRAPH; i++) incrementKernel.enqueue(counter);
  });
  const [warpstep] = await takeInterleavedSamples([
    createLaunchMeasurement(() => {
      for (let i = 0; i < LAUNCHES_PER_SAMPLE; i += LAUNCHES_PER_GRAPH) recording.replay();
      return device.sync();
    }),
  ]);
  recording.dispose();
  await checkLaunchCount(counter);
  reportCost(
    'a replayed launch, µs',
    warpstep,
    cupy && { name: `CuPy ${cupy.version}`, samples: cupy.launchUs },
  );
}

async function timeRun(device: Device): Promise<void> {
  using counter = device.array(Int32Array, 1);
  const incrementKernel = createIncrementKernel(1);
  const [warpstep] = await takeInterleavedSamples([
    createLaunchMeasurement(async () => {
      for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) await incrementKernel.run(counter);
    }),
  ]);
  await checkLaunchCount(counter);
  reportCost('await run on a device array, µs', warpstep);
}

export async function runHostSuite({ device }: SuiteContext): Promise<void> {
  const cupy = await tryMeasurement('CuPy', timeCupy);
  await tryMeasurement('first call', () => timeFirstCall(device, cupy));
  await tryMeasurement('enqueue', () => timeEnqueue(device));
  await tryMeasurement('run', () => timeRun(device));
  await tryMeasurement('replay', () => timeReplay(device, cupy));
}
