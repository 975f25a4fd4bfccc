// The state that all blocks of one launch share. Generated code reads these fields.
import type { BackendLaunchConfig, Dim3, FaultObserver } from '../../abi/backend.js';
import { ArrayNames } from './array-names.js';
import type { Clock } from './clock.js';
import type { FaultReporter } from './fault.js';
import type { GpuModel } from './hardware.js';
import type { DeviceHeap } from './heap.js';
import type { KernelInfo } from './kernel-info.js';
import type { Memory } from './memory.js';

/** The state that all launches on one simulator share. */
export interface Device {
  readonly model: GpuModel;
  readonly memory: Memory;
  readonly heap: DeviceHeap;
  readonly clock: Clock;
  /** By multiprocessor: how many cycles its `%clock64` is ahead of virtual time. All are 0 without a seed. */
  readonly clockOffsets: readonly number[];
  /** Returns a seeded pseudorandom integer below `count`. Without a seed it always returns 0. */
  readonly getRandomInteger: (count: number) => number;
  readonly isSeeded: boolean;
  /** The launches that are running and not proved to be deadlocked. */
  readonly activeLaunches: Set<Launch>;
  /** How many times the host has written a word with `poke`, as it does to set an abort flag. */
  pokeCount: number;
}

export function computeVolume([x, y, z]: Dim3): number {
  return x * y * z;
}

export class Launch {
  readonly threadsPerBlock: number;
  readonly blockCount: number;
  /** `%tid.x`, `%tid.y` and `%tid.z`, each by linear thread index. */
  readonly threadIds: readonly Int32Array[];
  /** Set if checks are on. */
  readonly arrayNames: ArrayNames | undefined;
  finishedBlockCount = 0;
  passedBarrierCount = 0;
  /** The value that the `abortClock` hint register receives. */
  abortClock = 0;

  constructor(
    readonly device: Device,
    readonly kernel: KernelInfo,
    readonly config: BackendLaunchConfig,
    readonly parameters: DataView,
    readonly host: FaultObserver,
    readonly reporter: FaultReporter,
    /** The scheduler's decision, after a strong access, whether the lanes that made it must yield. */
    readonly shouldPreempt: () => boolean,
  ) {
    const [width, height] = config.threadsPerBlock;
    this.threadsPerBlock = computeVolume(config.threadsPerBlock);
    this.blockCount = computeVolume(config.blocks);
    const [x, y, z] = [0, 1, 2].map(() => new Int32Array(this.threadsPerBlock));
    for (let thread = 0; thread < this.threadsPerBlock; thread++) {
      x[thread] = thread % width;
      y[thread] = Math.floor(thread / width) % height;
      z[thread] = Math.floor(thread / width / height);
    }
    this.threadIds = [x, y, z];
    const { checked, variables, staticSharedBytes } = kernel;
    this.arrayNames =
      checked &&
      new ArrayNames(
        checked,
        parameters,
        variables,
        staticSharedBytes,
        (address) => device.heap.findName(address) ?? host.findAllocation?.(address)?.name,
      );
  }
}
