// A block's numbered barriers: those for the whole block, and those with a thread count.
import type { FindingRule } from '../../abi/findings.js';
import { countSetBits, findLowestSetBit } from '../semantics/bits.js';
import { ThreadFault } from './fault.js';
import { WARP_SIZE } from './hardware.js';
import type { Launch } from './launch.js';
import type { BlockObserver } from './observer.js';
import type { BarrierSite, Waiter, WarpState } from './sites.js';

/** The part of a block that its barriers use. */
export interface BlockState {
  readonly launch: Launch;
  readonly index: number;
  readonly liveThreadCount: number;
  readonly observer: BlockObserver | undefined;
  readyWarps: number;
}

function releaseWaiters(
  block: BlockState,
  waiters: readonly Waiter<BarrierSite>[],
  arrivedCount: number,
  trueCount: number,
): void {
  for (const { warp, lanes, site } of waiters) {
    site.writeResults?.(warp, lanes, arrivedCount, trueCount);
    warp.jumpToStep(site.next, lanes);
    block.readyWarps |= 1 << warp.index;
  }
}

/** Reports a violation of `rule` by the arrivals `first` and `second`, both of which perform `action`. */
function reportWaiters(
  { launch, index }: BlockState,
  rule: FindingRule,
  message: string,
  action: string,
  first: Waiter,
  second: Waiter,
): void {
  launch.reporter.reportFault(rule, index, [first.site.instruction, second.site.instruction], () => {
    const participants = [first, second].map(({ warp, lanes, site }) => ({
      instruction: site.instruction,
      block: index,
      thread: warp.firstThread + findLowestSetBit(lanes),
      action,
    }));
    return new ThreadFault(rule, message, second.site.instruction, participants[1].thread, { participants });
  });
}

export class BlockBarrier {
  waiters: Waiter<BarrierSite>[] = [];
  readonly #block: BlockState;
  #arrivedCount = 0;
  #trueCount = 0;

  constructor(block: BlockState) {
    this.#block = block;
  }

  addArrival(warp: WarpState, lanes: number, site: BarrierSite): void {
    const waiter = { warp, lanes, site };
    if (this.#arrivedCount > 0 && site !== this.waiters[0].site)
      this.#checkDivergence(this.waiters[0], waiter);
    this.waiters.push(waiter);
    this.#arrivedCount += countSetBits(lanes);
    if (site.readVotes) this.#trueCount += countSetBits(site.readVotes(warp) & lanes);
    this.releaseIfComplete();
  }

  /** Releases the waiters if every thread that has not exited has arrived. */
  releaseIfComplete(): void {
    const block = this.#block;
    if (this.#arrivedCount === 0 || this.#arrivedCount < block.liveThreadCount) return;
    const { launch } = block;
    launch.passedBarrierCount++;
    // Warpstep's own language defines a barrier that some threads have returned from, and CUDA C++ does not.
    if (block.liveThreadCount < launch.threadsPerBlock && launch.kernel.checked && launch.kernel.isExternal)
      this.#reportSkippingThreads();
    block.observer?.synchronizeBlock();
    releaseWaiters(block, this.waiters, this.#arrivedCount, this.#trueCount);
    this.waiters = [];
    this.#arrivedCount = 0;
    this.#trueCount = 0;
  }

  /** `first` and `second` wait at different instructions, which is an error if both are aligned. */
  #checkDivergence(first: Waiter<BarrierSite>, second: Waiter<BarrierSite>): void {
    if (!this.#block.launch.kernel.checked || !(first.site.isAligned && second.site.isAligned)) return;
    const message =
      'Threads of one block wait at different barriers. All that have not returned must come to the same one.';
    reportWaiters(this.#block, 'divergent-barrier', message, 'wait at a block barrier', first, second);
  }

  /** Warns of the threads that have exited, and so never reach the barrier at which all others wait. */
  #reportSkippingThreads(): void {
    const { launch, index, liveThreadCount } = this.#block;
    const [{ warp, lanes, site }] = this.waiters;
    launch.reporter.reportFault('skipped-barrier', index, [site.instruction], () => {
      const hasArrived = (thread: number): boolean =>
        this.waiters.some(
          (waiter) => waiter.warp.index === Math.floor(thread / WARP_SIZE) && waiter.lanes & (1 << thread),
        );
      const exited = Array.from({ length: launch.threadsPerBlock }, (_, thread) => thread).filter(
        (thread) => !hasArrived(thread),
      );
      const range = `${exited[0]} to ${exited.at(-1)}`;
      const isContiguous = exited.at(-1)! - exited[0] < exited.length;
      let subject = isContiguous ? `Threads ${range} skip` : `${exited.length} of the threads ${range} skip`;
      if (exited.length === 1) subject = `Thread ${exited[0]} skips`;
      const message = `${subject} a block barrier that the other ${liveThreadCount} reach. An exited thread counts as arrived, but does none of the work that the barrier waits for. Make all threads of the block reach it.`;
      return new ThreadFault(
        'skipped-barrier',
        message,
        site.instruction,
        warp.firstThread + findLowestSetBit(lanes),
        {},
      );
    });
  }
}

/** A warp counts as 32 threads once all its live lanes have arrived. Lanes at a `bar.arrive` then resume at once. */
export class CountedBarrier {
  readonly #block: BlockState;
  readonly #id: number;
  /** The arrivals from warps that still have other live lanes. */
  #partialArrivals: Waiter<BarrierSite>[] = [];
  #countedWaiters: Waiter<BarrierSite>[] = [];
  /** By warp index: its arrival in the current phase. */
  #arrivalsByWarp: (Waiter<BarrierSite> | undefined)[] = [];
  #arrivedCount = 0;
  #expectedCount = 0;

  constructor(block: BlockState, id: number) {
    this.#block = block;
    this.#id = id;
  }

  get waiters(): Waiter<BarrierSite>[] {
    return [...this.#countedWaiters, ...this.#partialArrivals];
  }

  addArrival(warp: WarpState, lanes: number, site: BarrierSite, expectedCount: number): void {
    this.#partialArrivals.push({ warp, lanes, site });
    this.#expectedCount = expectedCount;
    this.releaseIfComplete();
  }

  /** Releases the waiters if the count is reached, or if the only threads that are missing have exited. */
  releaseIfComplete(): void {
    for (const warp of new Set(this.#partialArrivals.map((waiter) => waiter.warp))) {
      const arrivals = this.#partialArrivals.filter((waiter) => waiter.warp === warp);
      if (arrivals.reduce((mask, { lanes }) => mask | lanes, 0) === warp.liveLanes)
        this.#countWarp(warp, arrivals);
    }
    const waitingCount = this.#countedWaiters.reduce((count, { lanes }) => count + countSetBits(lanes), 0);
    const { liveThreadCount, launch } = this.#block;
    if (waitingCount > 0 && waitingCount === liveThreadCount && liveThreadCount < launch.threadsPerBlock)
      this.#completePhase();
  }

  /** Also called when the block restarts, to discard arrivals that no thread waited for. */
  resetPhase(): void {
    this.#countedWaiters = [];
    this.#arrivalsByWarp = [];
    this.#arrivedCount = 0;
    this.#block.observer?.resetCountedBarrier(this.#id);
  }

  #countWarp(warp: WarpState, arrivals: readonly Waiter<BarrierSite>[]): void {
    const previous = this.#arrivalsByWarp[warp.index];
    if (previous && this.#block.launch.kernel.checked) {
      const message = `Warp ${warp.index} arrives at barrier ${this.#id} again before that barrier has completed, so it is counted in place of another warp. Make it wait, for example at a second barrier, before it arrives again.`;
      reportWaiters(
        this.#block,
        'repeated-arrival',
        message,
        `arrive at barrier ${this.#id}`,
        previous,
        arrivals[0],
      );
    }
    this.#arrivalsByWarp[warp.index] = arrivals[0];
    this.#block.observer?.arriveAtCountedBarrier(this.#id, warp.index, warp.liveLanes);
    const nonBlocking = arrivals.filter(({ site }) => !site.waits);
    this.#partialArrivals = this.#partialArrivals.filter((waiter) => waiter.warp !== warp);
    this.#countedWaiters.push(...arrivals.filter(({ site }) => site.waits));
    releaseWaiters(this.#block, nonBlocking, 0, 0);
    this.#arrivedCount += WARP_SIZE;
    if (this.#arrivedCount >= this.#expectedCount) this.#completePhase();
  }

  #completePhase(): void {
    let [threadCount, trueCount] = [0, 0];
    for (const { warp, lanes, site } of this.#countedWaiters) {
      threadCount += countSetBits(lanes);
      if (site.readVotes) trueCount += countSetBits(site.readVotes(warp) & lanes);
      this.#block.observer?.leaveCountedBarrier(this.#id, warp.index, lanes);
    }
    releaseWaiters(this.#block, this.#countedWaiters, threadCount, trueCount);
    this.resetPhase();
  }
}
