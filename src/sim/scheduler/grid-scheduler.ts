// Runs one launch: starts blocks as slots become free, and gives each resident block one time slice per round.
import type { AccessedRange, BackendLaunchConfig, DeviceFault, FaultObserver } from '../../abi/backend.js';
import { FINDING_RULES } from '../../abi/findings.js';
import { createDeadlockFault } from '../detectors/deadlock.js';
import { FindingReporter } from '../detectors/finding-reporter.js';
import { Instrumentation } from '../detectors/instrumentation.js';
import { InstrumentedBlock } from '../detectors/instrumented-block.js';
import { Watchdog, type Stall } from '../detectors/watchdog.js';
import type { Block } from '../machine/block.js';
import { ThreadFault, type Participant } from '../machine/fault.js';
import { WARP_SIZE } from '../machine/hardware.js';
import { Launch, type Device } from '../machine/launch.js';
import { BlockScheduler } from './block-scheduler.js';
import type { Program } from './program.js';
import { createPermutation } from './random.js';

/** With a seed, a block is skipped in one of this many rounds, so that blocks overtake each other. */
const SKIP_ODDS = 4;
/** With a seed, a strong load ignores a write one time in this many. */
const STALE_ODDS = 2;
/** In a grid of more warps than this, preemption and stale values become rarer over the first rounds. */
const SMALL_GRID_WARPS = 128;
const DECAY_ROUNDS = 8;
/** How long a proved deadlock must last before it is reported, since the host may be about to end the wait. */
const GRACE_MS = 200;
const ABORTABLE_GRACE_MS = 3000;
/** A launch in which a thread has failed starts at most this many times its resident block count. */
const MAX_WAVES_AFTER_FAILURE = 4;
/** More than the cycles between two polls of the abort flag, and odd, so that the 32-bit clock has a full period. */
const ABORT_CLOCK_STEP = 2 ** 21 + 1;

const NO_BLOCK = -1;

export class GridScheduler {
  readonly launch: Launch;
  readonly #program: Program;
  readonly #host: FaultObserver;
  readonly #watchdog: Watchdog;
  readonly #reporter: FindingReporter;
  /** The footprints of the instrumentations that have been disposed. */
  readonly #footprints: AccessedRange[][] = [];
  #instrumentation: Instrumentation | undefined;
  /** One element for each block that can be resident. */
  #slots: (BlockScheduler | undefined)[] = [];
  /** The order in which each round visits the slots. */
  #slotOrder: number[] = [];
  /** By slot: the index of the block that starts there at its next visit, or `NO_BLOCK`. */
  #assignedBlocks: number[] = [];
  #assignedBlockCount = 0;
  #freeBlocks: BlockScheduler[] = [];
  #residentWarpCount = 0;
  #startedBlockCount = 0;
  #roundCount = 0;
  /** The virtual time at which memory or the resident blocks last changed. */
  #progressTime = 0;
  /** The real time at which the grace period of the current timed wait ends. */
  #timedWaitDeadline: number | undefined;
  #fault: DeviceFault | undefined;
  #isTerminated = false;
  #hasSeenAbortRequest = false;
  #seenPokeCount: number;
  #mayBeAborted = false;

  /** `pokeCount` is that of `device` when the launch was enqueued. */
  constructor(
    device: Device,
    program: Program,
    config: BackendLaunchConfig,
    parameters: DataView,
    host: FaultObserver,
    pokeCount: number,
  ) {
    this.#seenPokeCount = pokeCount;
    this.#reporter = new FindingReporter(program, host);
    this.launch = new Launch(device, program, config, parameters, host, this.#reporter, () =>
      this.#shouldDelay(this.#residentWarpCount + 1),
    );
    this.#program = program;
    this.#host = host;
    this.#watchdog = new Watchdog(device.memory, program.findLoop);
    this.#instrumentation = this.#createInstrumentation();
  }

  /** Yields after each time slice, and returns the fault that terminated the launch, if any. */
  *runLaunch(maxResidentBlocks: number): Generator<void, DeviceFault | undefined> {
    const { launch } = this;
    const { activeLaunches, clock, getRandomInteger, heap } = launch.device;
    this.#slots = Array.from({ length: Math.min(launch.blockCount, maxResidentBlocks) }, () => undefined);
    this.#slotOrder = createPermutation(this.#slots.length, getRandomInteger);
    this.#assignedBlocks = this.#slots.map(() => NO_BLOCK);
    this.#residentWarpCount = this.#slots.length * Math.ceil(launch.threadsPerBlock / WARP_SIZE);
    activeLaunches.add(launch);
    while (!this.#isTerminated && launch.finishedBlockCount < launch.blockCount) {
      const transitionCount = this.#startedBlockCount + launch.finishedBlockCount;
      yield* this.#runRound();
      this.#roundCount++;
      const haveBlocksChanged = this.#startedBlockCount + launch.finishedBlockCount > transitionCount;
      const stall = this.#watchdog.endRound(this.#slots, haveBlocksChanged);
      if (this.#watchdog.hasProgressed)
        [this.#progressTime, this.#timedWaitDeadline] = [clock.globalTime, undefined];
      if (stall === 'deadlock' && !this.#isTerminated) yield* this.#confirmDeadlock();
      else if (stall && this.#canSkipTime(stall)) clock.accelerateWait(this.#progressTime);
      launch.abortClock = (launch.abortClock + ABORT_CLOCK_STEP) | 0;
      if (this.#instrumentation?.isExhausted) this.#replaceInstrumentation();
    }
    activeLaunches.delete(launch);
    for (const resident of this.#slots) resident?.cancelWakeTimes();
    if (!this.#fault && !this.#mayBeAborted && this.#host.hasFailed)
      this.#host.listStaleLoads = (block, thread) =>
        this.#reporter.locateParticipants(this.#listStaleLoads(block, thread));
    if (activeLaunches.size === 0) heap.unmapFreedAllocations();
    this.#disposeInstrumentation();
    if (launch.arrayNames) this.#host.recordFootprint?.(this.#footprints.flat());
    return this.#fault;
  }

  *#runRound(): Generator<void, void> {
    const { launch } = this;
    const slots = this.#slots;
    const { clock, getRandomInteger, model } = launch.device;
    const roundStart = clock.globalTime;
    let areAllAsleep = true;
    this.#assignBlocks();
    for (const slot of this.#slotOrder) {
      // Restart from the first slot, so that a block that was already running reports where the abort found it.
      if (this.#detectAbortRequest()) break;
      if ((this.#isTerminated = this.#canEndAfterFailure())) return;
      let resident = slots[slot];
      if (!resident) {
        if (this.#assignedBlocks[slot] === NO_BLOCK) continue;
        resident = slots[slot] = this.#freeBlocks.pop() ?? this.#createBlock();
        resident.startBlock(this.#assignedBlocks[slot], slot % model.limits.multiprocessors);
        this.#assignedBlocks[slot] = NO_BLOCK;
        this.#startedBlockCount++;
      }
      if (!resident.wakeWarps(roundStart)) continue;
      areAllAsleep = false;
      // Idle blocks are skipped less often, since the queue for a lock stalls at each skipped block.
      const odds = resident.isIdle ? SKIP_ODDS + slots.length : SKIP_ODDS;
      if (getRandomInteger(odds) === odds - 1) continue;
      resident.beginTimeSlice();
      for (let time = roundStart, isExtended = true; isExtended;) {
        isExtended = this.#runTimeSlice(resident, time);
        if (this.#isTerminated) return;
        time = clock.now;
        if (isExtended) yield;
      }
      if (resident.block.liveThreadCount === 0) {
        slots[slot] = undefined;
        this.#freeBlocks.push(resident);
        launch.finishedBlockCount++;
        clock.recordProgress();
      }
      yield;
    }
    clock.endRound();
    if (areAllAsleep) yield;
  }

  /**
   * As on a GPU, blocks become resident in index order, and then run in any order. A block gets its storage only when it
   * first runs, so that short blocks reuse one.
   */
  #assignBlocks(): void {
    const assigned = this.#assignedBlocks;
    for (let slot = 0; slot < assigned.length && this.#assignedBlockCount < this.launch.blockCount; slot++)
      if (!this.#slots[slot] && assigned[slot] === NO_BLOCK) assigned[slot] = this.#assignedBlockCount++;
  }

  #createBlock(): BlockScheduler {
    const observer = this.#instrumentation && new InstrumentedBlock(this.#instrumentation);
    return new BlockScheduler(this.launch, this.#program, this.#watchdog, observer);
  }

  /** Returns true once for each time that the host may have set the abort flag, by `poke` or by a plain store. */
  #detectAbortRequest(): boolean {
    const { device } = this.launch;
    if (!this.#hasSeenAbortRequest && this.#host.isAbortRequested) {
      // The machine cannot see the host's store to pinned memory.
      this.#hasSeenAbortRequest = device.memory.hasChanged = true;
    } else if (this.#seenPokeCount === device.pokeCount) return false;
    this.#seenPokeCount = device.pokeCount;
    return (this.#mayBeAborted = true);
  }

  /** Once a thread has written its whole failure record, running more blocks only counts further failures. */
  #canEndAfterFailure(): boolean {
    const hasCountedEnough =
      this.#mayBeAborted || this.#startedBlockCount > MAX_WAVES_AFTER_FAILURE * this.#slots.length;
    return hasCountedEnough && this.#host.hasFailed === true;
  }

  /**
   * Decides, about one time in `odds`, to preempt a thread or give it a stale value. That gets rarer in a large grid,
   * where every waiter for a lock polls once more each time the owner is delayed.
   */
  #shouldDelay(odds: number): boolean {
    const excessWarps = Math.max(this.#residentWarpCount - SMALL_GRID_WARPS, 0);
    const decayedOdds = odds + excessWarps * Math.min(this.#roundCount, DECAY_ROUNDS);
    // A deadlock probe must observe the values that the threads would eventually read.
    return this.#watchdog.probeId === 0 && this.launch.device.getRandomInteger(decayedOdds) === 0;
  }

  /** Runs `resident` from the virtual time `startTime`, and returns whether its time slice is extended. */
  #runTimeSlice(resident: BlockScheduler, startTime: number): boolean {
    const { clock } = this.launch.device;
    clock.now = startTime;
    try {
      return resident.runTimeSlice();
    } catch (error) {
      if (!(error instanceof ThreadFault)) throw error;
      this.#terminateLaunch(error, resident.block);
      return false;
    } finally {
      clock.endTimeSlice();
    }
  }

  /** A wait that the host or another launch may be about to end, by an abort or a write, must not time out first. */
  #canSkipTime(stall: Stall): boolean {
    if (this.#host.isStoppable) return false;
    if (stall === 'clock wait') return true;
    if (this.#host.isHostRunning?.() || this.launch.device.activeLaunches.size > 1) return false;
    this.#timedWaitDeadline ??= performance.now() + GRACE_MS;
    return performance.now() >= this.#timedWaitDeadline;
  }

  /** Reports the deadlock, unless the host or another launch changes memory during the grace period. */
  *#confirmDeadlock(): Generator<void, void> {
    const { launch } = this;
    const watchdog = this.#watchdog;
    const { activeLaunches } = launch.device;
    const residents = this.#slots.filter((resident) => resident !== undefined);
    const deadline = performance.now() + (this.#host.isStoppable ? ABORTABLE_GRACE_MS : GRACE_MS);
    activeLaunches.delete(launch);
    for (const resident of residents) resident.cancelWakeTimes();
    do {
      yield;
      this.#detectAbortRequest();
    } while (
      watchdog.isMemoryUnchanged &&
      (this.#host.isHostRunning?.() || activeLaunches.size > 0 || performance.now() < deadline)
    );
    for (const resident of residents) resident.restoreWakeTimes();
    activeLaunches.add(launch);
    if (watchdog.isMemoryUnchanged) this.#reportDeadlock(residents);
  }

  #reportDeadlock(residents: readonly BlockScheduler[]): void {
    const { blockCount, threadsPerBlock } = this.launch;
    const polls = this.#instrumentation?.pollStatistics;
    const unstartedCount = blockCount - this.#startedBlockCount;
    const cause =
      unstartedCount > 0
        ? `its resident blocks spin, and the other ${unstartedCount} of its ${blockCount} blocks cannot start until one of those ends. A grid-wide wait needs all blocks resident, and ${this.#slots.length} fit.`
        : 'its threads spin on memory that no thread is left to change.';
    const spinWaits = this.#watchdog.listSpinWaits(residents, polls);
    // A spin loop may contain a barrier, and the threads that wait there must not be counted twice.
    const otherWaits = residents
      .flatMap((resident) => resident.listWaits())
      .map((wait) => ({ ...wait, lanes: wait.lanes & ~this.#watchdog.getSpinningLanes(wait.warp) }))
      .filter(({ lanes }) => lanes !== 0);
    const { block } = residents.find(({ warps }) => warps.some((warp) => warp === spinWaits[0].warp))!;
    this.#terminateLaunch(
      createDeadlockFault(cause, [...spinWaits, ...otherWaits], threadsPerBlock, polls),
      block,
    );
  }

  #terminateLaunch(thrown: ThreadFault, block: Block): void {
    this.#isTerminated = true;
    const { observer } = block;
    let fault = thrown;
    try {
      if (observer instanceof InstrumentedBlock) {
        observer.instrumentation.recordQueuedReads(observer);
        // An earlier uninitialized read is the likelier cause, unless it has turned out to be a race.
        if (FINDING_RULES[thrown.rule].kind !== 'race') observer.uninitializedReads.reportReads(block.index);
      }
    } catch (error) {
      if (!(error instanceof ThreadFault)) throw error;
      fault = error;
    }
    // After a thread has reported a failure of its own, a fault in another thread is only a consequence.
    if (this.#host.hasFailed && FINDING_RULES[fault.rule].kind !== 'uninitialized') return;
    const canBeStale = fault.rule === 'assert' || fault.rule === 'deadlock';
    const staleLoads = canBeStale ? this.#listStaleLoads(block.index, fault.thread) : [];
    this.#fault = this.#reporter.reportFatalFault(fault, block.index, staleLoads);
  }

  #listStaleLoads(block: number, thread: number): Participant[] {
    return this.#instrumentation?.staleLoads?.listLoads(block * this.launch.threadsPerBlock + thread) ?? [];
  }

  #disposeInstrumentation(): void {
    if (this.launch.arrayNames && this.#host.recordFootprint)
      this.#footprints.push(this.#instrumentation!.listAccessedRanges());
    this.#instrumentation?.dispose();
  }

  #createInstrumentation(): Instrumentation | undefined {
    const { launch } = this;
    const { sites } = this.#program;
    return (
      sites &&
      new Instrumentation(launch, sites, {
        shouldReadStale: launch.device.isSeeded ? () => this.#shouldDelay(STALE_ODDS) : undefined,
        watchdog: this.#watchdog,
      })
    );
  }

  /** To the new instrumentation, all earlier accesses happen before all later ones. */
  #replaceInstrumentation(): void {
    this.#disposeInstrumentation();
    const instrumentation = (this.#instrumentation = this.#createInstrumentation()!);
    this.#freeBlocks = [];
    for (const resident of this.#slots) {
      if (!resident) continue;
      const observer = (resident.block.observer = new InstrumentedBlock(instrumentation));
      observer.resetClocks(resident.block.index);
    }
  }
}
