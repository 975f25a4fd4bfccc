// Measures compile time against kernel length, both to PTX and through the driver.
import { generateKernel } from '../generated-kernel.js';
import { reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, measureWallMilliseconds } from '../timing.js';

const KERNEL_LINES = [500, 1000, 2000, 5000];

export async function runCompilationSuite({ device }: SuiteContext): Promise<void> {
  using input = device.array(Float32Array, 2048);
  using output = device.array(Float32Array, 1024);
  const timeCompilation = async (lines: number, step: 'ptx' | 'compile'): Promise<number> => {
    const generated = await generateKernel(lines);
    return measureWallMilliseconds(() => generated[step](input, output));
  };
  // Warms up the compiler's own code, which would otherwise inflate the time of the shortest kernel.
  await timeCompilation(KERNEL_LINES[1], 'ptx');
  for (const lines of KERNEL_LINES) {
    const toPtx = getMedian([
      await timeCompilation(lines, 'ptx'),
      await timeCompilation(lines, 'ptx'),
      await timeCompilation(lines, 'ptx'),
    ]);
    const withDriver = await timeCompilation(lines, 'compile');
    reportRow('Host: compiling a generated kernel', {
      lines,
      'to PTX, ms': toPtx,
      'to PTX, µs per line': (toPtx * 1000) / lines,
      'with the driver, ms': withDriver,
      'with the driver, µs per line': (withDriver * 1000) / lines,
    });
  }
}
