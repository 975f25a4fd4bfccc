// Maintains the happens-before order of a launch across barriers, warp syncs, fences, releases and acquires.
import { WARP_SIZE } from '../machine/hardware.js';
import { findLowestSetBit } from '../semantics/bits.js';
import type { FenceSite, Ordering } from './access-site.js';
import { VectorClocks, EMPTY_CLOCK, type VectorClock } from './vector-clock.js';

/** A thread tracks clocks for this many distinct addresses. Further ones are merged into an entry for any address. */
const MAX_TRACKED_ADDRESSES = 8;
const ANY_ADDRESS = -1;
const MAX_RECENT_FENCES = 64;

/** The clocks that a write carries. Any acquire gets `blockScope`, and only a device-scope one gets `deviceScope`. */
export interface ReleasedClocks {
  readonly blockScope: VectorClock;
  readonly deviceScope: VectorClock;
}

const EMPTY_RELEASE: ReleasedClocks = { blockScope: EMPTY_CLOCK, deviceScope: EMPTY_CLOCK };

interface AddressClocks extends ReleasedClocks {
  readonly address: number;
  /** Whether a block-scope acquire has taken `blockScope` and left `deviceScope` pending. */
  readonly isAcquiredAtBlockScope: boolean;
}

/** The state of a thread at a fence. Most fences publish nothing, so `clock` is built only when a write carries it. */
interface FencePoint {
  readonly epoch: number;
  readonly blockEpoch: number;
  readonly acquired: VectorClock;
  clock?: VectorClock;
}

/**
 * A `fence.sc` may be in another thread than the flag's write or read, if a barrier lies between the two: the total
 * order of such fences cannot contradict the flag. These are the clocks that a barrier propagates for that rule.
 */
interface CumulativeClocks {
  readonly fenced: VectorClock;
  readonly observed: VectorClock;
}

const NO_CUMULATIVE_CLOCKS: CumulativeClocks = { fenced: EMPTY_CLOCK, observed: EMPTY_CLOCK };

class ThreadSyncState {
  sequentialFence: FencePoint | undefined;
  cumulative = NO_CUMULATIVE_CLOCKS;
  blockFence: FencePoint | undefined;
  deviceFence: FencePoint | undefined;
  /** The pending acquires: clocks that the thread's strong reads have observed, and that a later fence acquires. */
  observed: AddressClocks[] = [];
  /** The thread's releases, which its later strong writes to the same address also carry. */
  released: AddressClocks[] = [];
}

export class BlockClocks {
  index = 0;
  /** The rank in the grid of the block's first thread. */
  firstRank = 0;
  /**
   * The epoch of the last barrier of the whole block. `clock` is the join of all its threads' clocks at that barrier.
   */
  epoch = 0;
  clock = EMPTY_CLOCK;
  /** By thread index: the clock acquired since that barrier. `acquiringWarps` is the mask of warps that have any. */
  readonly acquiredClocks: VectorClock[];
  acquiringWarps = 0;
  readonly syncStates = new Map<number, ThreadSyncState>();
  cumulative = NO_CUMULATIVE_CLOCKS;
  /** The indices of the threads that have cumulative clocks for the next barrier to propagate. */
  readonly cumulativeThreads = new Set<number>();

  constructor(readonly threads: number) {
    this.acquiredClocks = new Array<VectorClock>(threads).fill(EMPTY_CLOCK);
  }

  /** Resets the state for a new block with the linear grid index `index`. */
  resetClocks(index: number): void {
    this.index = index;
    this.firstRank = index * this.threads;
    this.epoch = 0;
    this.clock = EMPTY_CLOCK;
    if (this.acquiringWarps !== 0) this.acquiredClocks.fill(EMPTY_CLOCK);
    this.acquiringWarps = 0;
    this.cumulative = NO_CUMULATIVE_CLOCKS;
    if (this.syncStates.size === 0) return;
    this.syncStates.clear();
    this.cumulativeThreads.clear();
  }

  hasThread(thread: number): boolean {
    return (thread - this.firstRank) >>> 0 < this.threads;
  }
}

/**
 * In the methods, `threadIndex` is the index of a thread in `block`, and `thread` is the rank of any thread in the
 * grid.
 */
export class HappensBefore {
  /** Each access is stamped with this value. It advances at every barrier, release and strong write. */
  currentEpoch = 1;
  readonly clocks: VectorClocks;
  /** The most recent `fence.sc` executions. `#evictedFenceEpoch` is the epoch of the last one before them. */
  readonly #fences: { block: number; thread: number; epoch: number; hasDeviceScope: boolean }[] = [];
  #evictedFenceEpoch = 0;
  readonly #hasSequentialFences: boolean;

  constructor(blocks: number, threadsPerBlock: number, hasSequentialFences: boolean) {
    this.#hasSequentialFences = hasSequentialFences;
    this.clocks = new VectorClocks(blocks, threadsPerBlock);
  }

  isOrderedBefore(thread: number, epoch: number, block: BlockClocks, threadIndex: number): boolean {
    if (thread === block.firstRank + threadIndex || (epoch <= block.epoch && block.hasThread(thread)))
      return true;
    return (
      this.clocks.hasEpoch(block.clock, thread, epoch) ||
      this.clocks.hasEpoch(block.acquiredClocks[threadIndex], thread, epoch)
    );
  }

  /** Whether two morally strong `fence.sc` have executed since `epoch`, and the second happens before the thread. */
  isFencedSince(epoch: number, block: BlockClocks, threadIndex: number): boolean {
    if (epoch <= this.#evictedFenceEpoch) return true;
    const recent = this.#fences.filter((fence) => fence.epoch >= epoch);
    return recent.some(
      (second, index) =>
        this.isOrderedBefore(second.thread, second.epoch, block, threadIndex) &&
        recent
          .slice(0, index)
          .some((first) => (first.hasDeviceScope && second.hasDeviceScope) || first.block === second.block),
    );
  }

  syncBlock(block: BlockClocks): void {
    for (let rest = block.acquiringWarps; rest !== 0; rest &= rest - 1) {
      const start = findLowestSetBit(rest) * WARP_SIZE;
      const end = Math.min(start + WARP_SIZE, block.threads);
      this.clocks.replenishMergeBudget();
      for (let threadIndex = start, last = EMPTY_CLOCK; threadIndex < end; threadIndex++) {
        if (block.acquiredClocks[threadIndex] !== last)
          block.clock = this.clocks.joinClocks(block.clock, (last = block.acquiredClocks[threadIndex]));
        block.acquiredClocks[threadIndex] = EMPTY_CLOCK;
      }
    }
    block.acquiringWarps = 0;
    if (block.cumulativeThreads.size > 0) this.accumulateIntoBlock(block);
    block.epoch = this.currentEpoch++;
  }

  /** Returns the clock that `lanes` of `warp` release at a warp sync, or at a barrier with a thread count. */
  releaseLanes(block: BlockClocks, warp: number, lanes: number): VectorClock {
    let clock = EMPTY_CLOCK;
    this.clocks.replenishMergeBudget();
    for (let rest = lanes; rest !== 0; rest &= rest - 1)
      clock = this.clocks.joinClocks(clock, block.acquiredClocks[warp * WARP_SIZE + findLowestSetBit(rest)]);
    return this.clocks.joinClocks(
      clock,
      this.clocks.createLaneClock(block.index, 0, warp, lanes, this.currentEpoch++),
    );
  }

  /** Sets the acquired clock of `lanes` of `warp` to `clock`, which must include what they released. */
  acquireLanes(block: BlockClocks, warp: number, lanes: number, clock: VectorClock): void {
    for (let rest = lanes; rest !== 0; rest &= rest - 1)
      block.acquiredClocks[warp * WARP_SIZE + findLowestSetBit(rest)] = clock;
    block.acquiringWarps |= 1 << warp;
  }

  syncWarp(block: BlockClocks, warp: number, lanes: number): void {
    this.acquireLanes(block, warp, lanes, this.releaseLanes(block, warp, lanes));
    if (block.cumulativeThreads.size === 0) return;
    const threads: number[] = [];
    for (let rest = lanes; rest !== 0; rest &= rest - 1)
      threads.push(warp * WARP_SIZE + findLowestSetBit(rest));
    const cumulative = this.#accumulateClocks(
      block,
      threads.filter((threadIndex) => block.cumulativeThreads.has(threadIndex)),
      NO_CUMULATIVE_CLOCKS,
    );
    for (const threadIndex of threads) {
      this.#getSyncState(block, threadIndex).cumulative = cumulative;
      block.cumulativeThreads.add(threadIndex);
    }
  }

  accumulateIntoBlock(block: BlockClocks): void {
    block.cumulative = this.#accumulateClocks(block, block.cumulativeThreads, block.cumulative);
    block.cumulativeThreads.clear();
  }

  executeFence(block: BlockClocks, threadIndex: number, site: FenceSite): void {
    const state = this.#getSyncState(block, threadIndex);
    const isCumulative = site.isSequential && site.hasDeviceScope;
    if (isCumulative)
      this.#acquireClocks(
        block,
        threadIndex,
        { blockScope: block.cumulative.observed, deviceScope: state.cumulative.observed },
        site,
      );
    if (site.acquires && state.observed.length > 0) {
      for (const entry of state.observed) this.#acquireClocks(block, threadIndex, entry, site);
      if (site.hasDeviceScope) state.observed = [];
    }
    const fence = {
      block: block.index,
      thread: block.firstRank + threadIndex,
      epoch: this.currentEpoch,
      hasDeviceScope: site.hasDeviceScope,
    };
    if (site.isSequential && this.#fences.push(fence) > MAX_RECENT_FENCES)
      this.#evictedFenceEpoch = this.#fences.splice(0, MAX_RECENT_FENCES / 2).at(-1)!.epoch;
    if (!site.releases) return;
    state.blockFence = this.#capturePoint(block, threadIndex);
    if (site.hasDeviceScope) state.deviceFence = state.blockFence;
    if (!isCumulative) return;
    state.sequentialFence = state.blockFence;
    block.cumulativeThreads.add(threadIndex);
  }

  /** Records that the strong read at `site` has observed a write to `address` that carries `released`. */
  observeWrite(
    block: BlockClocks,
    threadIndex: number,
    site: Ordering,
    address: number,
    released: ReleasedClocks,
  ): void {
    if (site.acquires) {
      this.#acquireClocks(block, threadIndex, released, site);
      for (const entry of block.syncStates.get(threadIndex)?.observed ?? [])
        if (matchesAddress(entry, address)) this.#acquireClocks(block, threadIndex, entry, site);
      if (site.hasDeviceScope) return;
    }
    if (released.blockScope === EMPTY_CLOCK && released.deviceScope === EMPTY_CLOCK) return;
    this.#addAddressClocks(this.#getSyncState(block, threadIndex).observed, address, released, site.acquires);
    if (this.#hasSequentialFences) block.cumulativeThreads.add(threadIndex);
  }

  /**
   * Returns the clocks that a strong write carries: its own release, an earlier one to `address`, or the last fence.
   */
  publishWrite(block: BlockClocks, threadIndex: number, site: Ordering, address: number): ReleasedClocks {
    if (site.releases) {
      const clock = this.#getClockAt(this.#capturePoint(block, threadIndex), block, threadIndex);
      const released = { blockScope: clock, deviceScope: site.hasDeviceScope ? clock : EMPTY_CLOCK };
      this.#addAddressClocks(this.#getSyncState(block, threadIndex).released, address, released, false);
      if (site.hasDeviceScope) return released;
    }
    const state = block.syncStates.get(threadIndex);
    const fenced = this.clocks.joinClocks(block.cumulative.fenced, state?.cumulative.fenced ?? EMPTY_CLOCK);
    if (!state) return fenced === EMPTY_CLOCK ? EMPTY_RELEASE : { blockScope: fenced, deviceScope: fenced };
    let released = {
      blockScope: this.clocks.joinClocks(this.#getClockAt(state.blockFence, block, threadIndex), fenced),
      deviceScope: this.clocks.joinClocks(this.#getClockAt(state.deviceFence, block, threadIndex), fenced),
    };
    for (const entry of state.released)
      if (matchesAddress(entry, address)) released = this.#joinReleasedClocks(released, entry);
    return released;
  }

  #accumulateClocks(
    block: BlockClocks,
    threads: Iterable<number>,
    { fenced, observed }: CumulativeClocks,
  ): CumulativeClocks {
    const { clocks } = this;
    for (const threadIndex of threads) {
      const state = this.#getSyncState(block, threadIndex);
      fenced = clocks.joinClocks(
        clocks.joinClocks(fenced, state.cumulative.fenced),
        this.#getClockAt(state.sequentialFence, block, threadIndex),
      );
      observed = clocks.joinClocks(observed, state.cumulative.observed);
      for (const { blockScope, deviceScope } of state.observed)
        observed = clocks.joinClocks(clocks.joinClocks(observed, blockScope), deviceScope);
    }
    return { fenced, observed };
  }

  #acquireClocks(
    block: BlockClocks,
    threadIndex: number,
    { blockScope, deviceScope }: ReleasedClocks,
    { hasDeviceScope }: Ordering,
  ): void {
    const { clocks } = this;
    block.acquiredClocks[threadIndex] = clocks.joinClocks(
      clocks.joinClocks(block.acquiredClocks[threadIndex], hasDeviceScope ? deviceScope : EMPTY_CLOCK),
      blockScope,
    );
    block.acquiringWarps |= 1 << (threadIndex / WARP_SIZE);
  }

  #capturePoint(block: BlockClocks, threadIndex: number): FencePoint {
    this.clocks.replenishMergeBudget();
    const acquired = this.clocks.joinClocks(block.clock, block.acquiredClocks[threadIndex]);
    return { epoch: this.currentEpoch++, blockEpoch: block.epoch, acquired, clock: undefined };
  }

  #getClockAt(point: FencePoint | undefined, block: BlockClocks, threadIndex: number): VectorClock {
    if (!point) return EMPTY_CLOCK;
    const { clocks } = this;
    const [warp, lane] = [(threadIndex / WARP_SIZE) | 0, threadIndex % WARP_SIZE];
    return (point.clock ??= clocks.joinClocks(
      point.acquired,
      clocks.createLaneClock(block.index, point.blockEpoch, warp, 1 << lane, point.epoch),
    ));
  }

  #getSyncState(block: BlockClocks, threadIndex: number): ThreadSyncState {
    let state = block.syncStates.get(threadIndex);
    if (!state) block.syncStates.set(threadIndex, (state = new ThreadSyncState()));
    return state;
  }

  #addAddressClocks(
    entries: AddressClocks[],
    address: number,
    released: ReleasedClocks,
    isAcquiredAtBlockScope: boolean,
  ): void {
    let index = entries.findIndex((entry) => entry.address === address);
    if (index < 0 && entries.length < MAX_TRACKED_ADDRESSES)
      return void entries.push({
        address,
        blockScope: released.blockScope,
        deviceScope: released.deviceScope,
        isAcquiredAtBlockScope,
      });
    const key = index < 0 ? ANY_ADDRESS : address;
    if (index < 0) index = 0;
    const { blockScope, deviceScope } = this.#joinReleasedClocks(entries[index], released);
    entries[index] = { address: key, blockScope, deviceScope, isAcquiredAtBlockScope };
  }

  #joinReleasedClocks(a: ReleasedClocks, b: ReleasedClocks): ReleasedClocks {
    return {
      blockScope: this.clocks.joinClocks(a.blockScope, b.blockScope),
      deviceScope: this.clocks.joinClocks(a.deviceScope, b.deviceScope),
    };
  }
}

function matchesAddress(entry: AddressClocks, address: number): boolean {
  return entry.address === address || entry.address === ANY_ADDRESS;
}
