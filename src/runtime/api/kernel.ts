// `kernel`, and the calls that launch one.
import type { Dim3 } from '../../abi/backend.js';
import type { Manifest } from '../../abi/manifest.js';
import type { Signature } from '../../compiler/index.js';
import { describeValue } from '../describe-value.js';
import { getVolume } from '../kernels/range-lengths.js';
import { getSpecializationCache } from '../kernels/specialization-cache.js';
import type { Launch } from '../launch/launch.js';
import { Launcher, selectConfigNow, type KernelDefinition } from '../launch/launcher.js';
import type { DeviceState } from '../memory/device-state.js';
import type { DeviceArguments, KernelCheck, ParametersOf, ResultOf, RunArguments } from './kernel-types.js';
import { openDevice } from './open-device.js';
import { mergeOptions, toSettings, type KernelOptions } from './options.js';

/** A launch configuration: the extents of the grid and of each block. */
export interface Shape {
  readonly blocks: Dim3;
  readonly threadsPerBlock: Dim3;
}

/** What a kernel takes of a device, in one launch configuration. */
export interface ResourceUsage {
  /** Zero on the simulator, which allocates no hardware registers. */
  readonly registersPerThread: number;
  /** Local arrays that are not kept in registers, and spilled registers. */
  readonly localBytesPerThread: number;
  /** Static and dynamic shared memory together. */
  readonly sharedBytesPerBlock: number;
  /** How many blocks one multiprocessor can hold at once. */
  readonly blocksPerMultiprocessor: number;
  /** How many blocks the whole device can hold at once. */
  readonly residentBlocks: number;
}

/** @internal Where a kernel's code comes from. */
export interface KernelSource extends Pick<KernelDefinition, 'getCache'> {
  /** Converts a call's arguments to those of the compiled code, if they differ. */
  encodeArguments?(args: readonly unknown[]): readonly unknown[];
}

/**
 * A function that runs on a device, with its options.
 * @example const timed = saxpy.with({ timeoutMs: 500 });
 */
export class Kernel<A extends unknown[], R> {
  readonly #source: KernelSource;
  readonly #options: KernelOptions;
  readonly #launcher: Launcher;

  /** @internal */
  constructor(source: KernelSource, options: KernelOptions) {
    this.#source = source;
    this.#options = options;
    const definition = { getCache: source.getCache, getDefaultDevice };
    this.#launcher = new Launcher(definition, toSettings(options));
  }

  /** @internal */
  get signature(): Signature {
    return this.#launcher.signature;
  }

  /**
   * Returns the same kernel with `options` on top of its own.
   * @example await saxpy.with({ blocks: 64, threadsPerBlock: 256 }).run(2, x, y);
   */
  with(options: KernelOptions): Kernel<A, R> {
    return new Kernel(this.#source, mergeOptions(this.#options, options));
  }

  /**
   * Launches the kernel with `args`, and resolves to what thread 0 returns. A typed array is copied in, and the
   * elements that the kernel changed are copied back. A device array stays where it is, and determines the device.
   * @example const total = await sum.run(Float32Array.of(1, 2, 3));
   */
  async run(...args: RunArguments<A>): Promise<R> {
    return (await this.#launcher.runKernel(this.#encodeArguments(args))) as R;
  }

  /**
   * Queues a launch with `args`, whose arrays are device arrays, and returns at once. A failure rejects the next `sync`.
   * @example saxpy.enqueue(2, x, y);
   */
  enqueue(...args: DeviceArguments<A>): void {
    this.#launcher.enqueueKernel(this.#encodeArguments(args));
  }

  /**
   * Compiles the kernel for `args` now rather than on first use, and loads it as soon as the device is idle.
   * @example saxpy.compile(2, x, y);
   */
  compile(...args: RunArguments<A>): void {
    this.#launcher.preloadKernel(this.#encodeArguments(args));
  }

  /**
   * Returns the launch configuration that a call with `args` would get.
   * @example const { blocks, threadsPerBlock } = saxpy.shape(2, x, y);
   */
  shape(...args: RunArguments<A>): Shape {
    const { blocks, threadsPerBlock } = selectConfigNow(
      this.#launcher.planLaunch(this.#encodeArguments(args)),
    );
    return { blocks: [...blocks], threadsPerBlock: [...threadsPerBlock] };
  }

  /**
   * Returns the PTX for any arguments of the types of `args`. No device is needed.
   * @example console.log(saxpy.ptx(2, x, y));
   */
  ptx(...args: RunArguments<A>): string {
    return this.#launcher.getSpecialization(this.#encodeArguments(args), true).compiled.ptx;
  }

  /**
   * Returns the PTX that a launch with `args` runs, for inspection. Unlike that of `ptx`, it may rely on their values.
   * @example console.log(blur.getSpecializedPtx(input, output, 640, 480));
   */
  getSpecializedPtx(...args: RunArguments<A>): string {
    return this.#launcher.getSpecialization(this.#encodeArguments(args), false).compiled.ptx;
  }

  /**
   * Returns what another program needs in order to launch the PTX for `args`.
   * @example const { entry, parameters } = saxpy.manifest(2, x, y);
   */
  manifest(...args: RunArguments<A>): Manifest {
    return structuredClone(this.#launcher.getSpecialization(this.#encodeArguments(args), true).manifest);
  }

  /**
   * Loads the kernel for `args`, and returns its resource usage in the launch configuration that they would get.
   * @example const { registersPerThread, blocksPerMultiprocessor } = saxpy.getResourceUsage(2, x, y);
   */
  getResourceUsage(...args: RunArguments<A>): ResourceUsage {
    const plan = this.#launcher.planLaunch(this.#encodeArguments(args));
    const { threadsPerBlock, dynamicSharedBytes } = selectConfigNow(plan);
    const { kernel: loadedKernel, device } = plan.loaded;
    const residentBlocks = loadedKernel.getResidentBlockCount(getVolume(threadsPerBlock), dynamicSharedBytes);
    return {
      registersPerThread: loadedKernel.registersPerThread,
      localBytesPerThread: loadedKernel.localBytesPerThread,
      sharedBytesPerBlock: loadedKernel.staticSharedBytes + dynamicSharedBytes,
      blocksPerMultiprocessor: Math.ceil(residentBlocks / device.backend.limits.multiprocessors),
      residentBlocks,
    };
  }

  /** @internal Queues a launch on the device arrays in `args`, which the caller waits for. `options` are valid. */
  queueLaunch(options: KernelOptions, args: readonly unknown[]): Launch {
    const definition = { getCache: this.#source.getCache, getDefaultDevice };
    const launcher = new Launcher(definition, toSettings({ ...this.#options, ...options }));
    return launcher.queueAwaitedLaunch(this.#encodeArguments(args));
  }

  #encodeArguments(args: readonly unknown[]): readonly unknown[] {
    return this.#source.encodeArguments?.(args) ?? args;
  }
}

function getDefaultDevice(): DeviceState {
  return openDevice().state;
}

/**
 * Makes a kernel of `fn`, which every thread of a launch runs. It is compiled on first use.
 * @example
 * const saxpy = kernel((a: f32, x: Float32Array, y: Float32Array) => {
 *   for (const i of grid.range(y.length)) y[i] += a * x[i];
 * });
 * await saxpy.run(2, x, y);
 */
export function kernel<F extends Function>(
  fn: F & KernelCheck<ParametersOf<F>, ResultOf<F>>,
): Kernel<ParametersOf<F>, ResultOf<F>> {
  if (typeof fn !== 'function') throw new TypeError(`kernel needs a function, not ${describeValue(fn)}.`);
  return new Kernel({ getCache: (settings) => getSpecializationCache(fn, settings) }, {});
}
