// Runs the warps of one resident block in round-robin order, one time slice at a time.
import { alignUp } from '../../abi/scalars.js';
import { createDeadlockFault, type Wait } from '../detectors/deadlock.js';
import type { Watchdog } from '../detectors/watchdog.js';
import { Block } from '../machine/block.js';
import { WARP_SIZE } from '../machine/hardware.js';
import type { Launch } from '../machine/launch.js';
import type { BlockObserver } from '../machine/observer.js';
import type { Waiter } from '../machine/sites.js';
import { Warp, type KernelCode } from '../machine/warp.js';
import { createLowMask, findLowestSetBit } from '../semantics/bits.js';

/** Both are in warp instructions. A block's time slice must be short compared with one of the event loop. */
const TIME_SLICE_LENGTH = 6000;
const WARP_QUANTUM = 1024;

function toWait({ warp, lanes, site }: Waiter, kind: Wait['kind']): Wait {
  return { warp, lanes, instruction: site.instruction, kind };
}

export class BlockScheduler {
  readonly block: Block;
  readonly warps: Warp[] = [];
  /** Whether the last time slice changed no memory. */
  isIdle = false;
  readonly #watchdog: Watchdog;
  #nextWarp = 0;
  /** How many more times the current time slice may be extended. */
  #remainingExtensions = 0;

  constructor(launch: Launch, code: KernelCode, watchdog: Watchdog, observer: BlockObserver | undefined) {
    const { kernel, threadsPerBlock, config } = launch;
    const warpCount = Math.ceil(threadsPerBlock / WARP_SIZE);
    const warpBytes = alignUp(4 * (kernel.registerWords + kernel.predicateCount), 8);
    const sharedBytes = kernel.staticSharedBytes + config.dynamicSharedBytes;
    const storage = new ArrayBuffer(warpCount * warpBytes + sharedBytes);
    this.#watchdog = watchdog;
    this.block = new Block(launch, new Uint8Array(storage, warpCount * warpBytes, sharedBytes), observer);
    for (let index = 0; index < warpCount; index++)
      this.warps.push(new Warp(this.block, index, code, storage, index * warpBytes));
  }

  /** Starts the block with the linear grid index `index`. A finished block is restarted to reuse its storage. */
  startBlock(index: number, multiprocessor: number): void {
    const { block, warps } = this;
    this.isIdle = false;
    block.startBlock(index, multiprocessor);
    for (const warp of warps) warp.startLanes();
    block.readyWarps = createLowMask(warps.length);
    this.#nextWarp = block.launch.device.getRandomInteger(warps.length);
  }

  /** Wakes the lanes whose deadline is at or before `now`, and returns whether the block has any lanes to run. */
  wakeWarps(now: number): boolean {
    const { block } = this;
    for (let rest = block.sleepingWarps; rest !== 0; rest &= rest - 1)
      this.warps[findLowestSetBit(rest)].wakeLanes(now);
    return (block.readyWarps | block.parkedWarps) !== 0;
  }

  /** Lets virtual time skip past the deadlines of this block, when its launch has ended or is deadlocked. */
  cancelWakeTimes(): void {
    for (const warp of this.warps) warp.launch.device.clock.sleepers.delete(warp);
  }

  restoreWakeTimes(): void {
    for (const warp of this.warps) if (warp.wakeTime < Infinity) warp.launch.device.clock.sleepers.add(warp);
  }

  beginTimeSlice(): void {
    const { block } = this;
    for (let rest = block.parkedWarps; rest !== 0; rest &= rest - 1)
      this.warps[findLowestSetBit(rest)].unparkLanes();
    block.readyWarps |= block.parkedWarps;
    block.parkedWarps = 0;
    this.#remainingExtensions = this.warps.length;
  }

  /** Returns whether the time slice should be extended, as it is while a lock passes from warp to warp. */
  runTimeSlice(): boolean {
    const { block } = this;
    const { getRandomInteger, memory } = block.launch.device;
    const memoryVersion = memory.getVersion();
    const quantum = WARP_QUANTUM - getRandomInteger(WARP_QUANTUM);
    let hasRetried = false;
    for (let executedCount = 0; block.readyWarps !== 0 && executedCount < TIME_SLICE_LENGTH;) {
      const index = findLowestSetBit(block.readyWarps & ~createLowMask(this.#nextWarp) || block.readyWarps);
      const warp = this.warps[index];
      executedCount += warp.runQuantum(quantum, this.#watchdog.attachProbe(warp));
      hasRetried ||= warp.hasRetried;
      block.readyWarps &= ~(1 << index);
      this.#nextWarp = index + 1;
    }
    this.isIdle = memory.getVersion() === memoryVersion;
    // Only the threads of this block could complete its barriers.
    if (block.liveThreadCount > 0 && (block.readyWarps | block.parkedWarps | block.sleepingWarps) === 0) {
      const cause = 'every live thread of a block waits for others of that block.';
      throw createDeadlockFault(cause, this.listWaits(), block.launch.threadsPerBlock);
    }
    return hasRetried && block.readyWarps !== 0 && this.#remainingExtensions-- > 0;
  }

  /** Lists the lanes that are blocked at a warp collective or a barrier. */
  listWaits(): Wait[] {
    const collectiveWaiters = this.warps.flatMap(({ collectives }) => collectives.waiters);
    return [
      ...collectiveWaiters.map((waiter) => toWait(waiter, 'wait for other lanes')),
      ...this.block.listBarrierWaiters().map((waiter) => toWait(waiter, 'wait at a block barrier')),
    ];
  }
}
