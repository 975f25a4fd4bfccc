// Measures the SM clock cycles that `trace.mark` costs the calling warp.
import { captureTrace, clock, grid, kernel, trace } from 'warpstep';
import { reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';

const ITERATION_COUNT = 64;
const MARKS_PER_ITERATION = 4;

const writeMarks = kernel((cycles: Float64Array) => {
  const start = clock();
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    trace.mark('a');
    trace.mark('b');
    trace.mark('c');
    trace.mark('d');
  }
  cycles[grid.rank] = Number(clock() - start);
});

export async function runTraceSuite({ device }: SuiteContext): Promise<void> {
  const { multiprocessors } = device.limits;
  for (const [blocks, threadsPerBlock] of [
    [1, 32],
    [multiprocessors, 128],
    [multiprocessors, 256],
    [multiprocessors, 512],
    [multiprocessors, 1024],
  ]) {
    const launch = writeMarks.with({ device, blocks, threadsPerBlock });
    const cycles = new Float64Array(blocks * threadsPerBlock);
    const measureCyclesPerMark = async (): Promise<number> => {
      // The first launch loads the code.
      await launch.run(cycles);
      await launch.run(cycles);
      return cycles.toSorted()[cycles.length / 2] / (ITERATION_COUNT * MARKS_PER_ITERATION);
    };
    const untraced = await measureCyclesPerMark();
    let traced = NaN;
    await captureTrace(async () => (traced = await measureCyclesPerMark()));
    reportRow('Cycles per mark, the median over warps', {
      launch: `${blocks} x ${threadsPerBlock}`,
      untraced,
      traced,
    });
  }
}
