// Compares `multiplyMatrices` with PyTorch's `mm`, on square matrices of uniform values in [0, 1).
import { join } from 'node:path';
import type { Device } from 'warpstep';
import { multiplyMatrices } from 'warpstep/cublas';
import { createSeededRandom } from '../../examples/random.js';
import { BASELINES_DIRECTORY } from '../cuda-baselines.js';
import { getProgramOutput, parseJsonLines } from '../program.js';
import { createComparison, reportFailure, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { getMedian, SAMPLE_COUNT, takeInterleavedSamples } from '../timing.js';

const SIDES = [128, 2048];
const PRODUCTS_PER_SAMPLE = 50;
const WARM_UP_CALLS = 3000;
const TORCH_TIMEOUT_SECONDS = 60;
/** Each type, and the relative error that is allowed in it. */
const TYPES = [
  [Float16Array, 1e-3],
  [Float32Array, 1e-5],
  [Float64Array, 1e-12],
] as const;

/** Lets V8 optimize the host's side of a call, which until then takes longer than a product of f16 matrices. */
async function warmUpHostCode(device: Device): Promise<void> {
  for (const [Type] of TYPES) {
    using input = device.array(new Type(1));
    using output = device.array(input);
    for (let i = 0; i < WARM_UP_CALLS; i++)
      await multiplyMatrices(input, input, output, { m: 1, n: 1, k: 1 });
  }
}

export async function runMatrixSuite({ device }: SuiteContext): Promise<void> {
  const args = [
    join(BASELINES_DIRECTORY, 'torch_matmul.py'),
    SAMPLE_COUNT,
    PRODUCTS_PER_SAMPLE,
    ...SIDES,
  ].map(String);
  const [torchTimes] = parseJsonLines<Record<string, number[]>>(
    await getProgramOutput('python3', args, TORCH_TIMEOUT_SECONDS),
  );
  await warmUpHostCode(device);
  for (const [Type, tolerance] of TYPES) {
    for (const side of SIDES) {
      const [left, right] = [1, 2].map(
        (seed) => new Type(new Float64Array(side ** 2).map(createSeededRandom(seed))),
      );
      using a = device.array(left);
      using b = device.array(right);
      using c = device.array(left);
      const queueProducts = (): void => {
        for (let i = 0; i < PRODUCTS_PER_SAMPLE; i++)
          void multiplyMatrices(a, b, c, { m: side, n: side, k: side });
      };
      const [samples] = await takeInterleavedSamples([() => device.time(queueProducts)]);
      const name = `${Type.name} ${side}`;
      let expected = 0;
      for (let inner = 0; inner < side; inner++) expected += left[inner] * right[inner * side + 1];
      const [actual] = await c.subarray(1, 2).read();
      if (!(Math.abs(actual / expected - 1) <= tolerance))
        reportFailure(name, `c[1] is ${actual}, not ${expected}`);
      const torch = getMedian(torchTimes[name]);
      reportRow('Matrix products: device µs (ratio to PyTorch)', {
        type: Type.name,
        side,
        PyTorch: torch,
        multiplyMatrices: createComparison((getMedian(samples) * 1000) / PRODUCTS_PER_SAMPLE, torch),
      });
    }
  }
}
