// Launches a kernel with one block for each tile of its input.
import type { Kernel, KernelOptions, Sequence } from 'warpstep';

export class TiledKernel {
  /** The number of elements that a block processes at a time. */
  readonly tileLength: number;
  readonly #maxBlocks: number;
  /** The kernel with the grid of its previous launch, which had `#blocks`. */
  #kernel: Kernel<unknown[], unknown>;
  #blocks = 0;

  /** If there are more tiles than `maxBlocks`, each block of `kernel` must process several. */
  constructor(
    kernel: { with(options: KernelOptions): unknown },
    threadsPerBlock: number,
    tileLength: number,
    maxBlocks = Infinity,
  ) {
    this.#kernel = kernel.with({ threadsPerBlock }) as Kernel<unknown[], unknown>;
    this.tileLength = tileLength;
    this.#maxBlocks = maxBlocks;
  }

  /**
   * Queues the kernel with `args` in `sequence`, for an input of `length` elements. With `hasHostResult`, returns the
   * promise of what it passes to `setResult`.
   */
  queueLaunch(
    sequence: Sequence,
    length: number,
    args: unknown[],
    hasHostResult = false,
  ): Promise<unknown> | undefined {
    const blocks = Math.min(Math.max(1, Math.ceil(length / this.tileLength)), this.#maxBlocks);
    if (blocks !== this.#blocks) [this.#kernel, this.#blocks] = [this.#kernel.with({ blocks }), blocks];
    if (hasHostResult) return sequence.run(this.#kernel, ...(args as never[]));
    sequence.enqueue(this.#kernel, ...(args as never[]));
    return undefined;
  }
}
