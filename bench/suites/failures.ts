// Measures the cost of asserts and aborts, and checks that the device still works after many failed launches.
import { setTimeout } from 'node:timers/promises';
import { assert, grid, kernel, KernelError, type Device, type f32, type i32 } from 'warpstep';
import { createSeededRandom } from '../../examples/random.js';
import { getProgramOutput } from '../program.js';
import { tryMeasurement, reportFailure, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, takeInterleavedSamples } from '../timing.js';

const LAUNCH_COUNT = 10_000;
const CHECKPOINTS = [2500, 5000, 7500, LAUNCH_COUNT];
const THREAD_COUNT = 4096;
const STREAMING_LENGTH = 2 ** 26;
const LAUNCHES_PER_SAMPLE = 10;
const QUERY_TIMEOUT_SECONDS = 20;
const ABORT_DELAY_MS = 30;
const BUSY_STREAM_COUNT = 100;

/**
 * The thread at `failingIndex` fails just before a grid barrier, with the kind of error that `site` selects.
 */
const failAtSite = kernel((data: Int32Array, site: i32, failingIndex: i32) => {
  for (const i of grid.range(data.length)) {
    data[i] = i + site;
    if (i !== failingIndex) continue;
    assert(site !== 0 || i < 0);
    if (site === 1) data[i + data.length] = 0;
    if (site === 2) data[i] = (i + 2) * 2 ** 30;
    if (site === 3) data[i] = i % (site - 3);
  }
  grid.sync();
  return data[data.length - 1];
});

const EXPECTED_ERRORS: readonly ((failingIndex: number) => [kind: string, values: Record<string, number>])[] =
  [
    (i) => ['assert', { site: 0, i }],
    (i) => ['bounds', { 'i + data.length': i + THREAD_COUNT, 'data.length': THREAD_COUNT }],
    (i) => ['overflow', { 'i + 2': i + 2 }],
    (i) => ['overflow', { dividend: i, divisor: 0 }],
  ];

async function runFailureStressTest(): Promise<void> {
  const random = createSeededRandom(LAUNCH_COUNT);
  const data = new Int32Array(THREAD_COUNT);
  const [threadsPerBlock] = failAtSite.shape(data, 0, 0).threadsPerBlock;
  let [correctErrors, correctResults] = [0, 0];
  for (let launch = 1; launch <= LAUNCH_COUNT; launch++) {
    const [site, failingIndex] = [EXPECTED_ERRORS.length, THREAD_COUNT].map((count) =>
      Math.floor(random() * count),
    );
    const error: unknown = await failAtSite.run(data, site, failingIndex).catch((caught: unknown) => caught);
    const actual = error instanceof KernelError && [
      error.block * threadsPerBlock + error.thread,
      error.kind,
      error.values,
    ];
    if (JSON.stringify(actual) === JSON.stringify([failingIndex, ...EXPECTED_ERRORS[site](failingIndex)]))
      correctErrors++;
    const last = await failAtSite.run(data, launch, -1);
    if (last === THREAD_COUNT - 1 + launch && data.every((value, i) => value === i + launch))
      correctResults++;
    if (!CHECKPOINTS.includes(launch)) continue;
    const used = await getProgramOutput(
      'nvidia-smi',
      ['--query-gpu=memory.used', '--format=csv,noheader,nounits'],
      QUERY_TIMEOUT_SECONDS,
    );
    reportRow('Failures: launches that fail at random sites, each followed by a successful one', {
      launches: launch,
      'correct errors': correctErrors,
      'correct results': correctResults,
      'host MiB': process.memoryUsage.rss() / 2 ** 20,
      'device MiB': Math.max(...used.trim().split('\n').map(Number)),
    });
  }
  if (correctErrors !== LAUNCH_COUNT || correctResults !== LAUNCH_COUNT)
    reportFailure(
      'failing launches',
      `${correctErrors} errors and ${correctResults} results of ${LAUNCH_COUNT} were correct`,
    );
}

const checkedSaxpy = kernel((a: f32, x: Float32Array, y: Float32Array, n: i32) => {
  for (const i of grid.range(n)) {
    assert(x[i] >= 0);
    y[i] += a * x[i];
  }
});

async function timeAssert(device: Device): Promise<void> {
  using x = device.array(Float32Array, STREAMING_LENGTH).fill(0.3);
  using y = device.array(Float32Array, STREAMING_LENGTH).fill(0.7);
  const samples = await takeInterleavedSamples(
    [true, false].map((asserts) => {
      const variant = checkedSaxpy.with({ asserts });
      return () =>
        device.time(() => {
          for (let i = 0; i < LAUNCHES_PER_SAMPLE; i++) variant.enqueue(1.5, x, y, STREAMING_LENGTH);
        });
    }),
  );
  const [withAssert, without] = samples.map((times) => (getMedian(times) * 1000) / LAUNCHES_PER_SAMPLE);
  reportRow('Failures: a passing assert in saxpy, device µs per launch', {
    floats: STREAMING_LENGTH,
    'with it': withAssert,
    'asserts: false': without,
    'cost, %': (withAssert / without - 1) * 100,
  });
}

const spinForever = kernel((flag: i32) => {
  while (flag !== 0);
});

const voteForever = kernel((flag: i32) => {
  while (grid.any(flag !== 0));
});

/** Reports the time from an abort until every launch that `startLaunches` made with its signal has rejected. */
async function timeAbort(
  label: string,
  startLaunches: (signal: AbortSignal) => Promise<void>[],
): Promise<void> {
  const [samples] = await takeInterleavedSamples([
    async () => {
      const controller = new AbortController();
      const settled = Promise.allSettled(startLaunches(controller.signal));
      await setTimeout(ABORT_DELAY_MS);
      const start = performance.now();
      controller.abort();
      const results = await settled;
      const milliseconds = performance.now() - start;
      for (const result of results) {
        if (result.status === 'fulfilled')
          throw new Error(`${label}: a launch finished without being aborted`);
        if (!(result.reason instanceof KernelError) || result.reason.kind !== 'aborted') throw result.reason;
      }
      return milliseconds;
    },
  ]);
  reportRow('Failures: from an abort to the rejection, ms', {
    kernel: label,
    median: getMedian(samples),
    maximum: Math.max(...samples),
  });
}

async function timeAborts(device: Device): Promise<void> {
  const maxResidentBlocks = 2 * device.limits.multiprocessors;
  const cases = [
    ['a full GPU in while (true)', spinForever, maxResidentBlocks],
    ['the same, with 100,000 blocks still to start', spinForever, maxResidentBlocks + 100_000],
    ['a full GPU at grid barriers', voteForever, maxResidentBlocks],
  ] as const;
  for (const [label, infiniteKernel, blocks] of cases) {
    await timeAbort(label, (signal) => [
      infiniteKernel.with({ blocks, threadsPerBlock: 1024, signal }).run(1),
    ]);
  }
  const streams = Array.from({ length: BUSY_STREAM_COUNT }, () => device.stream());
  await timeAbort(`${BUSY_STREAM_COUNT} busy streams, two launches on each`, (signal) =>
    streams.flatMap((stream) => {
      const configured = spinForever.with({ blocks: 1, threadsPerBlock: 32, stream, signal });
      return [configured.run(1), configured.run(1)];
    }),
  );
}

export async function runFailuresSuite({ device }: SuiteContext): Promise<void> {
  await tryMeasurement('failing launches', runFailureStressTest);
  await tryMeasurement('assert', () => timeAssert(device));
  await tryMeasurement('abort', () => timeAborts(device));
}
