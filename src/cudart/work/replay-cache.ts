// Benchmarks repeat a launch on the same input. An unchecked launch whose arguments and memory equal those of an
// earlier one is not simulated again: it gets that launch's result, which is one that it could have produced.
import { getVolume } from '../../internal.js';
import type { Context } from '../context.js';
import type { Allocation } from '../memory/allocation.js';
import type { Operation } from './executor.js';
import type { KernelLaunch } from './launches.js';

const MAX_CACHED_BYTES = 2 ** 31;
const MAX_RESULTS = 256;
/** Memory is compared only if that is cheap beside the launch: at most this many bytes for each of its threads. */
const MAX_BYTES_PER_THREAD = 2 ** 14;
/** How many of an allocation's contents are remembered. */
const MAX_VERSIONS = 8;

/** The contents of each live allocation. Equal contents of one allocation are the same object. */
type Snapshot = ReadonlyMap<Allocation, Buffer>;

interface Result {
  readonly launch: KernelLaunch;
  readonly before: Snapshot;
  readonly after: Snapshot;
  readonly duration: number;
}

function areSameLaunch(first: KernelLaunch, second: KernelLaunch): boolean {
  return (
    first.kernelFunction === second.kernelFunction &&
    first.parameters.equals(second.parameters) &&
    JSON.stringify(first.config) === JSON.stringify(second.config)
  );
}

export class ReplayCache {
  readonly #context: Context;
  #results: Result[] = [];
  /** The latest first. */
  #versions = new WeakMap<Allocation, Buffer[]>();
  #cachedBytes = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Replays `launch` or calls `simulateLaunch`, and returns the simulated duration. */
  async runLaunch(
    launch: KernelLaunch,
    operation: Operation,
    simulateLaunch: () => Promise<number>,
  ): Promise<number> {
    const { memory, simulator } = this.#context;
    const { blocks, threadsPerBlock } = launch.config;
    const usedBytes = simulator.limits.memoryBytes - memory.freeBytes;
    const isCheap =
      usedBytes <=
      Math.min(MAX_BYTES_PER_THREAD * getVolume(blocks) * getVolume(threadsPerBlock), MAX_CACHED_BYTES / 2);
    // A snapshot omits what kernels have allocated with `malloc`.
    if (
      !isCheap ||
      simulator.heap.usedBytes > 0 ||
      !launch.kernelFunction.getKernel(false).isRepeatable ||
      operation.isInterleaved
    )
      return simulateLaunch();

    if (this.#cachedBytes > MAX_CACHED_BYTES)
      [this.#results, this.#versions, this.#cachedBytes] = [[], new WeakMap(), 0];
    const before = this.#takeSnapshot();
    const result = this.#results.find(
      (each) =>
        areSameLaunch(each.launch, launch) &&
        each.before.size === before.size &&
        before.entries().every(([allocation, contents]) => each.before.get(allocation) === contents),
    );
    if (result) {
      for (const [allocation, contents] of result.after) {
        if (contents !== before.get(allocation)) allocation.data.set(contents);
        allocation.currentCopy = contents;
      }
      return result.duration;
    }
    const duration = await simulateLaunch();
    const after = this.#takeSnapshot();
    // The host may have written shared memory or allocated more during the launch, which a replay must not repeat.
    const isReplayable =
      !operation.isInterleaved &&
      after.size === before.size &&
      after
        .entries()
        .every(
          ([allocation, contents]) =>
            contents === before.get(allocation) || (before.has(allocation) && !allocation.isHostAccessible),
        );
    if (isReplayable)
      this.#results = [{ launch, before, after, duration }, ...this.#results.slice(0, MAX_RESULTS - 1)];
    return duration;
  }

  #takeSnapshot(): Snapshot {
    return new Map(
      this.#context.memory.liveAllocations
        .values()
        .map((allocation) => [allocation, this.#findVersion(allocation)]),
    );
  }

  #findVersion(allocation: Allocation): Buffer {
    if (allocation.currentCopy && !allocation.isHostAccessible) return allocation.currentCopy;
    const versions = this.#versions.get(allocation) ?? [];
    let version = versions.find((each) => each.equals(allocation.data));
    if (!version) {
      version = Buffer.copyBytesFrom(allocation.data);
      this.#cachedBytes += version.length;
    }
    this.#versions.set(allocation, [...new Set([version, ...versions])].slice(0, MAX_VERSIONS));
    return (allocation.currentCopy = version);
  }
}
