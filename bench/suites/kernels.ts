// Compares common kernels, with and without checks, with the same code compiled by nvcc -O3.
import type { Device } from 'warpstep';
import { runBaseline } from '../cuda-baselines.js';
import { createCsrProductWorkload } from '../kernels/csr-product.js';
import { createHistogramWorkload } from '../kernels/histogram.js';
import { createMatrixProductWorkload } from '../kernels/matrix-product.js';
import { createNBodyWorkload } from '../kernels/n-body.js';
import { createReductionWorkload } from '../kernels/reduction.js';
import { createSaxpyWorkload } from '../kernels/saxpy.js';
import { createTransposeWorkload } from '../kernels/transpose.js';
import { loadWorkload, getRelativeDifference, type Workload } from '../kernels/workload.js';
import { tryMeasurement, createComparison, reportFailure, reportRow, type Row } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { LAUNCHES_PER_SAMPLE, measureLaunchMicroseconds, getGeometricMean } from '../timing.js';

const TABLE = 'Kernels: device µs per launch (ratio to nvcc)';

// Each workload occupies a whole H100, and the memory-bound ones exceed its 50 MB cache. They are created one
// at a time to limit host memory.
const WORKLOADS: readonly (() => Workload)[] = [
  () => createSaxpyWorkload(2 ** 25),
  () => createReductionWorkload(2 ** 26),
  () => createHistogramWorkload(2 ** 27),
  () => createTransposeWorkload(6000),
  () => createMatrixProductWorkload(2048),
  () => createCsrProductWorkload(400_000),
  () => createNBodyWorkload(98_304),
];

interface Measurement {
  readonly microseconds: number;
  /** The output after the first launch. Later launches may accumulate into it. */
  readonly output: Workload['output'];
}

async function timeWarpstep(device: Device, workload: Workload, checks: boolean): Promise<Measurement> {
  using loaded = loadWorkload(device, workload, checks);
  loaded.enqueue();
  const output = await loaded.readOutput();
  return { microseconds: await measureLaunchMicroseconds(device, () => loaded.enqueue()), output };
}

async function timeNvcc(workload: Workload): Promise<Measurement | undefined> {
  const { name, blocks, threadsPerBlock, inputs, output } = workload;
  const args = [LAUNCHES_PER_SAMPLE, name, ...blocks, ...threadsPerBlock, ...inputs, output];
  const [result] = await runBaseline('kernels', name, args);
  if (!result) return undefined;
  const answer = output.slice();
  new Uint8Array(answer.buffer).set(result.output);
  return { microseconds: result.microseconds / result.rounds, output: answer };
}

export async function runKernelsSuite({ device }: SuiteContext): Promise<void> {
  const modes = [
    { column: 'checks: false', checks: false, ratios: [] as number[] },
    { column: 'checks on', checks: true, ratios: [] as number[] },
  ];
  for (const createWorkload of WORKLOADS) {
    const workload = createWorkload();
    const nvcc = await timeNvcc(workload);
    const row: Row = { kernel: workload.name, size: workload.size, nvcc: nvcc?.microseconds };
    const differences: number[] = [];
    for (const { column, checks, ratios } of modes) {
      const label = `${workload.name}, ${column}`;
      const warpstep = await tryMeasurement(label, () => timeWarpstep(device, workload, checks));
      row[column] = createComparison(warpstep?.microseconds, nvcc?.microseconds);
      if (!warpstep || !nvcc) continue;
      ratios.push(warpstep.microseconds / nvcc.microseconds);
      const difference = getRelativeDifference(nvcc.output, warpstep.output);
      differences.push(difference);
      if (!(difference <= workload.tolerance)) {
        reportFailure(label, `the answer differs from nvcc's by ${difference}, over ${workload.tolerance}`);
      }
    }
    if (differences.length > 0) row['answers differ by'] = Math.max(...differences).toPrecision(1);
    reportRow(TABLE, row);
  }
  for (const { column, ratios } of modes) {
    if (ratios.length === 0) continue;
    reportRow('Kernels: ratio to nvcc over all kernels', {
      mode: column,
      kernels: ratios.length,
      'geometric mean': getGeometricMean(ratios),
      worst: Math.max(...ratios),
    });
  }
}
