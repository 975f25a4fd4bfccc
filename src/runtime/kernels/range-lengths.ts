// Evaluates the lengths in a manifest for one call, and so measures how much work the launch has.
import type { Dim3 } from '../../abi/backend.js';
import {
  HOST_OPERATORS,
  type GridStrideRange,
  type HostExpression,
  type Manifest,
} from '../../abi/manifest.js';
import { WARP_SIZE } from '../../abi/scalars.js';
import type { FlatArgument } from './arguments.js';
import type { KernelSettings } from './settings.js';

export const DEFAULT_THREADS_PER_BLOCK = 256;
/** In a grid of a given size, the version for large launches is faster from about this many iterations per thread. */
const MIN_ITERATIONS_PER_THREAD = 4;

/** The launch's scalar parameters by index, and the extents that are known so far. */
export interface Environment {
  readonly values: Float64Array;
  readonly blockDim?: Dim3;
  readonly gridDim?: Dim3;
}

export function evaluateExpression(expression: HostExpression, environment: Environment): number {
  if (typeof expression === 'number') return expression;
  if ('parameter' in expression) return environment.values[expression.parameter];
  if ('register' in expression) return environment[expression.register]?.[expression.axis] ?? NaN;
  const operator: (...args: number[]) => number = HOST_OPERATORS[expression.op];
  return operator(...expression.args.map((arg) => evaluateExpression(arg, environment)));
}

export function readsLaunchRegister(expression: HostExpression): boolean {
  if (typeof expression === 'number' || 'parameter' in expression) return false;
  return 'register' in expression || expression.args.some((arg) => readsLaunchRegister(arg));
}

export function getVolume(extent: Dim3): number {
  return extent[0] * extent[1] * extent[2];
}

/** The most threads that any range could keep busy. A range that only the kernel can measure counts as `unknownWork`. */
export function countUsefulThreads(
  spreads: readonly GridStrideRange[],
  values: Float64Array,
  threadsPerBlock: number,
  unknownWork = Infinity,
): number {
  let maxThreads = 1;
  for (const { unit, length } of spreads) {
    const iterations =
      length === undefined || readsLaunchRegister(length) ? NaN : evaluateExpression(length, { values });
    const threadsPerIteration = unit === 'thread' ? 1 : unit === 'warp' ? WARP_SIZE : threadsPerBlock;
    if (Number.isNaN(iterations)) maxThreads = Math.max(maxThreads, unknownWork);
    else if (iterations > 0) maxThreads = Math.max(maxThreads, iterations * threadsPerIteration);
  }
  return maxThreads;
}

export function getLongestArrayLength({ parameters }: Manifest, values: Float64Array): number {
  return Math.max(0, ...values.filter((_, index) => parameters[index - 1]?.role === 'address'));
}

/** Whether the kernel of `manifest` has a version for large launches, and a call with `args` should use it. */
export function isLargeLaunch(
  manifest: Manifest,
  { blocks, threadsPerBlock }: KernelSettings,
  args: readonly FlatArgument[],
): boolean {
  if (!manifest.largeLaunch) return false;
  const values = Float64Array.from(
    args.flatMap((arg) => (typeof arg === 'object' ? [0, arg.length] : Number(arg))),
  );
  const threads = threadsPerBlock ? getVolume(threadsPerBlock) : DEFAULT_THREADS_PER_BLOCK;
  const work = countUsefulThreads(manifest.spreads, values, threads, getLongestArrayLength(manifest, values));
  return (
    work >=
    (blocks ? MIN_ITERATIONS_PER_THREAD * getVolume(blocks) * threads : manifest.largeLaunch.minLength)
  );
}
