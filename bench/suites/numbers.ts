// Compares kernels that compute their indices in plain `number`s with the same kernels in `i32`.
import { grid, kernel, warp, type Device, type DeviceArray, type f32, type i32 } from 'warpstep';
import { createRandomFloats } from '../corpus/inputs.js';
import { createComparison, reportFailure, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, takeInterleavedSamples } from '../timing.js';

const TABLE = 'Index arithmetic in number and in i32, µs (ratio to i32; the target is 1.1)';
const DIMENSIONS = 64;
const LAUNCH_COUNT = 10;

type Floats = DeviceArray<Float32Array>;

function scorePairs(
  documents: Float32Array,
  queries: Float32Array,
  scores: Float32Array,
  documentCount: number,
): void {
  for (const pair of grid.warpRange(scores.length)) {
    const documentStart = (pair % documentCount) * DIMENSIONS;
    const queryStart = Math.floor(pair / documentCount) * DIMENSIONS;
    let sum: f32 = 0;
    for (const axis of warp.range(DIMENSIONS))
      sum += documents[documentStart + axis] * queries[queryStart + axis];
    const score = warp.sum(sum);
    if (warp.rank === 0) scores[pair] = score;
  }
}

function smoothInterior(input: Float32Array, output: Float32Array, n: number): void {
  const pitch = n + 2;
  for (const cell of grid.range(n * n)) {
    const i = (Math.floor(cell / n) + 1) * pitch + (cell % n) + 1;
    output[i] = 0.25 * (input[i - 1] + input[i + 1] + input[i - pitch] + input[i + pitch]);
  }
}

const scoreByQuotient = kernel((documents: Float32Array, queries: Float32Array, scores: Float32Array) =>
  scorePairs(documents, queries, scores, documents.length / DIMENSIONS),
);
const scoreByFloor = kernel((documents: Float32Array, queries: Float32Array, scores: Float32Array) =>
  scorePairs(documents, queries, scores, Math.floor(documents.length / DIMENSIONS)),
);
const smoothWithNumber = kernel((input: Float32Array, output: Float32Array, n: number) =>
  smoothInterior(input, output, n),
);
const smoothWithInteger = kernel((input: Float32Array, output: Float32Array, n: i32) =>
  smoothInterior(input, output, n),
);

/** Times `launches`, the `number` form and the `i32` form, each of which writes `outputLength` elements. */
async function compareForms(
  device: Device,
  work: string,
  outputLength: number,
  launches: readonly ((output: Floats) => void)[],
): Promise<void> {
  using stack = new DisposableStack();
  const outputs = launches.map(() => stack.use(device.array(Float32Array, outputLength)));
  const samples = await takeInterleavedSamples(
    launches.map(
      (enqueueLaunch, form) => () =>
        device.time(() => {
          for (let launch = 0; launch < LAUNCH_COUNT; launch++) enqueueLaunch(outputs[form]);
        }),
    ),
  );
  const [numberTime, integerTime] = samples.map((times) => (getMedian(times) * 1000) / LAUNCH_COUNT);
  reportRow(TABLE, { work, number: createComparison(numberTime, integerTime), i32: integerTime });
  const [actual, expected] = await Promise.all(outputs.map((output) => output.read()));
  const index = expected.findIndex((value, i) => value !== actual[i]);
  if (index >= 0)
    reportFailure(work, `element ${index} is ${actual[index]} in number and ${expected[index]} in i32`);
}

export async function runNumbersSuite({ device }: SuiteContext): Promise<void> {
  const [documentCount, queryCount] = [10_000, 32];
  using documents = device.array(createRandomFloats(documentCount * DIMENSIONS, 1));
  using queries = device.array(createRandomFloats(queryCount * DIMENSIONS, 2));
  await compareForms(
    device,
    'dot products, with length / 64 rows',
    documentCount * queryCount,
    [scoreByQuotient, scoreByFloor].map((form) => (scores) => form.enqueue(documents, queries, scores)),
  );
  for (const n of [1024, 4096]) {
    using input = device.array(createRandomFloats((n + 2) ** 2, 3));
    await compareForms(
      device,
      `five-point stencil, n = ${n}`,
      input.length,
      [smoothWithNumber, smoothWithInteger].map((form) => (output) => form.enqueue(input, output, n)),
    );
  }
}
