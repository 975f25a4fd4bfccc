// Compares the simulator, with and without race checks, with plain TypeScript, and measures how baseline time
// scales.
import { openDevice, type Kernel } from 'warpstep';
import type { Graph } from '../../examples/graph.js';
import { searchGraph } from '../../examples/search-kernel.js';
import { searchGraphOnHost } from '../../examples/graph-reference.js';
import { forEachGraph } from '../graphs.js';
import { createMatrixProductWorkload } from '../kernels/matrix-product.js';
import { countUnderLock, propagateCounts, saxpy, sumByLastBlock } from '../kernels/simulated.js';
import { createComparison, reportFailure, reportRow } from '../report.js';
import { getMedian, takeInterleavedSamples, measureWallMilliseconds } from '../timing.js';

const MILLION = 1_000_000;
const THREADS_PER_BLOCK = 256;
const device = openDevice('sim');

function computeSaxpyOnHost(a: number, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < x.length; i++) y[i] = a * x[i] + y[i];
}

async function measureMedians(...works: (() => unknown)[]): Promise<number[]> {
  return (await takeInterleavedSamples(works.map((work) => () => measureWallMilliseconds(work)))).map(
    getMedian,
  );
}

function configureThreads<Args extends unknown[], Result>(
  kernel: Kernel<Args, Result>,
  threads: number,
): Kernel<Args, Result> {
  return kernel.with({
    device,
    blocks: Math.ceil(threads / THREADS_PER_BLOCK),
    threadsPerBlock: THREADS_PER_BLOCK,
  });
}

function expectEqual(label: string, actual: unknown, expected: unknown): void {
  if (actual !== expected)
    reportFailure(`Simulator, ${label}`, `expected ${String(expected)}, got ${String(actual)}`);
}

/**
 * Returns the peak growth of resident memory during `work`. The race detector frees its memory when the
 * launch ends, so it is sampled while the launch runs.
 */
async function measurePeakBytes(work: () => Promise<unknown>): Promise<number> {
  const getResidentBytes = (): number => process.memoryUsage.rss();
  const before = getResidentBytes();
  let peak = before;
  const timer = setInterval(() => (peak = Math.max(peak, getResidentBytes())), 5);
  await work();
  clearInterval(timer);
  return peak - before;
}

async function timeSaxpy(): Promise<void> {
  for (const length of [10 * MILLION, MILLION]) {
    const [x, y] = [1.1, 0.5].map((value) => new Float32Array(length).fill(value));
    using xs = device.array(x);
    using ys = device.array(y);
    const checked = configureThreads(saxpy, length);
    const unchecked = checked.with({ checks: false });
    await unchecked.run(2.3, xs, ys);
    // Only the first checked launch of a process allocates all of its memory.
    const bytes = length > MILLION ? await measurePeakBytes(() => checked.run(2.3, xs, ys)) : undefined;
    const [plain, without, withChecks] = await measureMedians(
      () => computeSaxpyOnHost(2.3, x, y),
      () => unchecked.run(2.3, xs, ys),
      () => checked.run(2.3, xs, ys),
    );
    reportRow('Simulator: saxpy with one thread per element, ms (ratio to the previous column)', {
      elements: length,
      'plain TypeScript': plain,
      'checks: false': createComparison(without, plain),
      'race checks': createComparison(withChecks, without),
      'bytes per accessed element': bytes && bytes / (2 * length),
    });
  }
}

async function timeTiledProduct(): Promise<void> {
  const { name, size, kernel, blocks, threadsPerBlock, inputs, output } = createMatrixProductWorkload(256);
  const runProduct = async (checks: boolean, product: typeof output): Promise<void> => {
    const config = {
      device,
      blocks: [...blocks, 1],
      threadsPerBlock: [...threadsPerBlock, 1],
      checks,
    } as const;
    await (kernel as Kernel<unknown[], void>).with(config).run(...inputs, product);
  };
  const uncheckedOutput = output.slice();
  const [without, withChecks] = await measureMedians(
    () => runProduct(false, uncheckedOutput),
    () => runProduct(true, output),
  );
  expectEqual(name, output.join(), uncheckedOutput.join());
  reportRow('Simulator: a matrix product through shared tiles, ms (ratio to the previous column)', {
    size,
    'checks: false': without,
    'race checks': createComparison(withChecks, without),
  });
}

const SCALING_WORKLOADS: Record<string, [largest: number, run: (size: number) => Promise<void>]> = {
  'grid barriers, 8 blocks': [
    10_000,
    async (rounds) => {
      const cells = new Int32Array(2 * 8 * 64);
      await propagateCounts.with({ device, blocks: 8, threadsPerBlock: 64 }).run(cells, rounds);
      expectEqual('grid barriers', cells[0], rounds);
    },
  ],
  'last-block reduction, threads': [
    2_560_000,
    async (threads) => {
      const [values, partials] = [
        new Int32Array(threads).fill(1),
        new Int32Array(threads / THREADS_PER_BLOCK),
      ];
      const totals = new Int32Array(2);
      await configureThreads(sumByLastBlock, threads).run(values, partials, totals);
      expectEqual('last-block reduction', totals[1], threads);
    },
  ],
  'one lock, threads': [
    100_000,
    async (threads) => {
      const count = new Int32Array(1);
      await configureThreads(countUnderLock, threads).run(new BigUint64Array(1), count, threads);
      expectEqual('lock', count[0], threads);
    },
  ],
};

async function timeScaling(): Promise<void> {
  for (const [label, [maxSize, runKernel]] of Object.entries(SCALING_WORKLOADS)) {
    await runKernel(maxSize / 10);
    const tenth = await measureWallMilliseconds(() => runKernel(maxSize / 10));
    const full = await measureWallMilliseconds(() => runKernel(maxSize));
    reportRow('Simulator: race checks as the work grows, ms (ratio to a tenth of the work)', {
      work: label,
      size: maxSize,
      'a tenth': tenth,
      'full size': createComparison(full, tenth),
    });
  }
}

async function timeSearch(input: string, graph: Graph): Promise<void> {
  const { rows, offsets, columnIndices } = graph;
  const distance = new Int32Array(rows);
  const runKernel = (): Promise<number> =>
    searchGraph.with({ device }).run(offsets, columnIndices, 0, distance);
  const [plain, simulated] = await measureMedians(() => searchGraphOnHost(graph, 0), runKernel);
  expectEqual(`search, ${input}`, distance.join(), searchGraphOnHost(graph, 0).distance.join());
  reportRow('Simulator: search with race checks, ms (ratio to plain TypeScript)', {
    input,
    'plain TypeScript': plain,
    simulator: createComparison(simulated, plain),
  });
}

export async function runSimulatorSuite(): Promise<void> {
  await timeSaxpy();
  await timeTiledProduct();
  await timeScaling();
  await forEachGraph('Simulator', timeSearch);
}
