// The state of a resident block: its position in the grid, its shared memory and its barriers.
import { BlockBarrier, CountedBarrier, type BlockState } from './barrier.js';
import type { Launch } from './launch.js';
import { Segment, UNINITIALIZED_BYTE } from './memory.js';
import type { BlockObserver } from './observer.js';
import type { Waiter } from './sites.js';

export class Block implements BlockState {
  /** The linear index in the grid. */
  index = 0;
  x = 0;
  y = 0;
  z = 0;
  multiprocessor = 0;
  /** How many cycles the clock of its multiprocessor is ahead of virtual time. */
  clockOffset = 0;
  liveThreadCount = 0;
  /** The mask of warps that have lanes to run in the current time slice. */
  readyWarps = 0;
  /** The mask of warps that have lanes to run in the next time slice. */
  parkedWarps = 0;
  /** The mask of warps that have lanes asleep until a deadline. */
  sleepingWarps = 0;
  readonly shared: Segment;

  readonly #sharedBytes: Uint8Array;
  readonly #blockBarriers: BlockBarrier[] = [];
  readonly #countedBarriers: CountedBarrier[] = [];

  /** `sharedBytes` is the storage for the block's static and dynamic shared memory. */
  constructor(
    readonly launch: Launch,
    sharedBytes: Uint8Array,
    public observer: BlockObserver | undefined,
  ) {
    this.#sharedBytes = sharedBytes;
    this.shared = new Segment(sharedBytes.buffer, sharedBytes.byteOffset, sharedBytes.length);
  }

  /** Resets the state for the block with the linear grid index `index`. */
  startBlock(index: number, multiprocessor: number): void {
    const [width, height] = this.launch.config.blocks;
    this.index = index;
    this.x = index % width;
    this.y = Math.floor(index / width) % height;
    this.z = Math.floor(index / width / height);
    this.multiprocessor = multiprocessor;
    this.clockOffset = this.launch.device.clockOffsets[multiprocessor];
    this.liveThreadCount = this.launch.threadsPerBlock;
    this.#sharedBytes.fill(UNINITIALIZED_BYTE);
    this.observer?.startBlock(index);
    for (const barrier of this.#countedBarriers) barrier.resetPhase();
  }

  getBlockBarrier(id: number): BlockBarrier {
    const barriers = this.#blockBarriers;
    while (barriers.length <= id) barriers.push(new BlockBarrier(this));
    return barriers[id];
  }

  getCountedBarrier(id: number): CountedBarrier {
    const barriers = this.#countedBarriers;
    while (barriers.length <= id) barriers.push(new CountedBarrier(this, barriers.length));
    return barriers[id];
  }

  /** `threadCount` threads have exited, and from now on count as arrived at every barrier. */
  retireThreads(threadCount: number): void {
    this.liveThreadCount -= threadCount;
    for (const barrier of this.#blockBarriers) barrier.releaseIfComplete();
    for (const barrier of this.#countedBarriers) barrier.releaseIfComplete();
    if (this.liveThreadCount === 0) this.observer?.finishBlock();
  }

  listBarrierWaiters(): Waiter[] {
    return [...this.#blockBarriers, ...this.#countedBarriers].flatMap(({ waiters }) => waiters);
  }
}
