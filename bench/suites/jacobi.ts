// Compares the Jacobi example with CUDA C++ and with the simulator.
import { openDevice, type Device, type Kernel } from 'warpstep';
import { solveJacobi } from '../../examples/jacobi-kernel.js';
import { createSeededRandom } from '../../examples/random.js';
import { runBaseline } from '../cuda-baselines.js';
import { checkSameAnswer, formatLaunchConfig, reportLoop, type LoopResult } from '../loop-comparison.js';
import { tryMeasurement, reportRow } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { measureDeviceMicroseconds } from '../timing.js';

export interface Problem {
  readonly n: number;
  readonly tolerance: number;
}

// The tolerances give over 300 rounds up to n = 1024: enough to amortize the launch, and few enough to
// simulate.
const PROBLEMS: readonly Problem[] = [
  { n: 32, tolerance: 1e-4 },
  { n: 64, tolerance: 0.01 },
  { n: 100, tolerance: 0.015 },
  { n: 128, tolerance: 0.035 },
  { n: 256, tolerance: 0.04 },
  { n: 500, tolerance: 0.04 },
  { n: 512, tolerance: 0.045 },
  { n: 1024, tolerance: 0.05 },
  { n: 4096, tolerance: 0.15 },
];
const DEFAULT_MAX_SIMULATED_N = 128;
const MAX_SIMULATED_N = 512;

/**
 * Returns a random field of side `n` + 2. Every cell changes in every round, so a skipped cell changes the
 * result.
 */
export function createInitialField(n: number): Float32Array {
  return new Float32Array((n + 2) ** 2).map(createSeededRandom(n));
}

/** Times `solver` on two copies of the field `start`, followed by `parameters`. It must return its round count. */
export async function timeJacobiKernel<Scalars extends number[]>(
  device: Device,
  solver: Kernel<[Float32Array, Float32Array, ...Scalars], number>,
  start: Float32Array,
  parameters: [...Scalars],
): Promise<LoopResult> {
  using even = device.array(start);
  using odd = device.array(start);
  const args = [even, odd, ...parameters] as Parameters<typeof solver.enqueue>;
  const rounds = await solver.run(...args);
  const resetInputs = (): void => {
    even.write(start);
    odd.write(start);
  };
  const microseconds = await measureDeviceMicroseconds(device, () => solver.enqueue(...args), resetInputs);
  const output = await (rounds % 2 === 0 ? even : odd).read();
  return {
    name: 'Warpstep',
    microseconds,
    rounds,
    output,
    tuning: formatLaunchConfig(solver.shape(...args)),
  };
}

async function compareWithSimulator({ n, tolerance }: Problem, onGpu: LoopResult): Promise<void> {
  const [even, odd] = [createInitialField(n), createInitialField(n)];
  const start = performance.now();
  const rounds = await solveJacobi.with({ device: openDevice('sim') }).run(even, odd, n, tolerance);
  const seconds = (performance.now() - start) / 1000;
  const simulated = { name: 'the simulator', rounds, output: rounds % 2 === 0 ? even : odd };
  const answer = checkSameAnswer(`Jacobi, n = ${n}`, onGpu, simulated) ? 'same round and bits' : 'DIFFERS';
  reportRow('Jacobi: the simulator compared with the GPU', { input: `n = ${n}`, rounds, seconds, answer });
}

export async function runJacobiSuite({ device, simulate }: SuiteContext): Promise<void> {
  const maxSimulatedN = simulate ? MAX_SIMULATED_N : DEFAULT_MAX_SIMULATED_N;
  const toSimulate = new Map<Problem, LoopResult>();
  for (const problem of PROBLEMS) {
    const { n, tolerance } = problem;
    const label = `Jacobi, n = ${n}`;
    const start = createInitialField(n);
    const warpstep = await tryMeasurement(label, () =>
      timeJacobiKernel(device, solveJacobi, start, [n, tolerance]),
    );
    reportLoop('Jacobi', `n = ${n}`, warpstep, await runBaseline('jacobi', label, [start, n, tolerance]));
    if (warpstep && n <= maxSimulatedN) toSimulate.set(problem, warpstep);
  }
  // Simulation runs last, because a slow host may reach the suite's timeout here.
  for (const [problem, onGpu] of toSimulate) {
    await tryMeasurement(`Jacobi, n = ${problem.n}, simulator`, () => compareWithSimulator(problem, onGpu));
  }
}
