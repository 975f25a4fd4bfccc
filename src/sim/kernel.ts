// A kernel that is loaded on the simulator, and the launch configurations that it supports.
import type { Dim3, EntryPoint, BackendLaunchConfig, LoadedKernel } from '../abi/backend.js';
import { countResidentBlocks, WARP_SIZE, type GpuModel } from './machine/hardware.js';
import { computeVolume } from './machine/launch.js';
import type { Program } from './scheduler/program.js';

/** The host memory that the registers and local memory of a launch's resident threads may take. */
const MAX_THREAD_STATE_BYTES = 2 ** 30;

function isWithin(size: Dim3, limit: Dim3): boolean {
  return size.every((length, axis) => Number.isInteger(length) && length >= 1 && length <= limit[axis]);
}

export class SimulatedKernel implements LoadedKernel {
  readonly name: string;
  readonly parameters: DataView;
  readonly maxThreadsPerBlock: number;
  readonly registersPerThread = 0;
  readonly localBytesPerThread: number;
  readonly staticSharedBytes: number;
  /** Whether a launch's effects depend only on its arguments, on memory and on the schedule. */
  readonly isRepeatable: boolean;
  readonly #model: GpuModel;
  readonly #residencyCap: number;

  constructor(
    readonly program: Program,
    { name, parameterBytes }: EntryPoint,
    model: GpuModel,
    residencyCap: number,
  ) {
    this.#model = model;
    this.isRepeatable = program.isRepeatable;
    this.#residencyCap = residencyCap;
    this.name = name;
    this.parameters = new DataView(new ArrayBuffer(parameterBytes));
    this.maxThreadsPerBlock = program.maxThreadsPerBlock;
    this.localBytesPerThread = program.localBytes;
    this.staticSharedBytes = program.staticSharedBytes;
  }

  getResidentBlockCount(threadsPerBlock: number, dynamicSharedBytes: number): number {
    if (threadsPerBlock > this.maxThreadsPerBlock) return 0;
    const sharedBytes = this.program.staticSharedBytes + dynamicSharedBytes;
    const warpBytes = WARP_SIZE * this.program.localBytes + 4 * this.program.registerWords;
    const byMemory = Math.ceil(MAX_THREAD_STATE_BYTES / (warpBytes * Math.ceil(threadsPerBlock / WARP_SIZE)));
    return Math.min(
      countResidentBlocks(this.#model, threadsPerBlock, sharedBytes),
      byMemory,
      this.#residencyCap,
    );
  }

  /** Returns how many blocks of a launch are resident at once. Throws for a configuration that a GPU would reject. */
  validateConfig({ blocks, threadsPerBlock, dynamicSharedBytes, cooperative }: BackendLaunchConfig): number {
    const { maxGridDim, maxBlockDim } = this.#model.limits;
    const isLegal = isWithin(blocks, maxGridDim) && isWithin(threadsPerBlock, maxBlockDim);
    const resident = isLegal
      ? this.getResidentBlockCount(computeVolume(threadsPerBlock), dynamicSharedBytes)
      : 0;
    if (resident >= (cooperative && isLegal ? computeVolume(blocks) : 1)) return resident;
    throw new RangeError(
      `The simulator cannot launch ${blocks.join(' x ')} blocks of ${threadsPerBlock.join(' x ')} threads ` +
        `with ${dynamicSharedBytes} dynamic shared bytes: ${resident} fit at once.`,
    );
  }
}
