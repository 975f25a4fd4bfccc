// A kernel with its launch configuration and arguments. baselines/kernels.cu selects its equivalent by
// `name`.
import type { Device } from 'warpstep';
import { createSeededRandom } from '../../examples/random.js';
import type { HostArray } from '../cuda-baselines.js';

type Size2 = readonly [x: number, y: number];
type Size3 = [x: number, y: number, z: number];

/** The subset of `Kernel` that the benchmark uses. */
interface Launchable {
  with(options: { blocks: Size3; threadsPerBlock: Size3; checks: boolean }): Launchable;
  enqueue(...args: unknown[]): void;
}

export interface Workload {
  readonly name: string;
  readonly size: string;
  readonly kernel: Launchable;
  readonly blocks: Size2;
  readonly threadsPerBlock: Size2;
  readonly inputs: readonly (number | HostArray)[];
  /** The kernel's last argument, with its contents before the launch. */
  readonly output: Float32Array | Int32Array;
  /**
   * The maximum difference between two outputs, relative to the largest element. Compilers fuse operations
   * differently.
   */
  readonly tolerance: number;
}

export interface LoadedWorkload extends Disposable {
  enqueue(this: void): void;
  readOutput(): Promise<Workload['output']>;
}

export function loadWorkload(device: Device, workload: Workload, checks: boolean): LoadedWorkload {
  const { kernel, blocks, threadsPerBlock } = workload;
  const configured = kernel.with({
    blocks: [...blocks, 1],
    threadsPerBlock: [...threadsPerBlock, 1],
    checks,
  });
  const output = device.array(workload.output);
  const inputs = workload.inputs.map((input) => (typeof input === 'number' ? input : device.array(input)));
  const args = [...inputs, output];
  return {
    enqueue: () => configured.enqueue(...args),
    readOutput: () => output.read(),
    [Symbol.dispose]() {
      for (const argument of args) if (typeof argument !== 'number') argument.dispose();
    },
  };
}

/**
 * Returns the maximum difference between `expected` and `actual`, relative to the largest expected element,
 * or NaN if an element is NaN.
 */
export function getRelativeDifference(expected: ArrayLike<number>, actual: ArrayLike<number>): number {
  if (expected.length !== actual.length) return Infinity;
  let [difference, maxMagnitude] = [0, Number.MIN_VALUE];
  for (let i = 0; i < expected.length; i++) {
    difference = Math.max(difference, Math.abs(actual[i] - expected[i]));
    maxMagnitude = Math.max(maxMagnitude, Math.abs(expected[i]));
  }
  return difference / maxMagnitude;
}

/**
 * Returns a launch configuration for a grid-stride loop over `elementCount` elements: at most a few waves of
 * blocks on the largest GPUs.
 */
export function getGridStrideConfig(elementCount: number): Pick<Workload, 'blocks' | 'threadsPerBlock'> {
  const [threads, maxBlocks] = [256, 4096];
  return {
    blocks: [Math.min(Math.ceil(elementCount / threads), maxBlocks), 1],
    threadsPerBlock: [threads, 1],
  };
}

export function createRandomFloats(length: number, seed: number): Float32Array {
  const random = createSeededRandom(seed);
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = random();
  return values;
}
