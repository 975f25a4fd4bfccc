// One warp: its registers, and the order in which its divergent lanes run. Generated code calls the methods here.
import { alignUp } from '../../abi/scalars.js';
import type { Instruction } from '../../ptx/syntax.js';
import { countSetBits, createLowMask } from '../semantics/bits.js';
import type { Block } from './block.js';
import { MAX_SKIPPED_CYCLES } from './clock.js';
import { ThreadFault } from './fault.js';
import { MAX_ACCESS_BYTES, WARP_SIZE } from './hardware.js';
import { LaneGroups } from './lane-groups.js';
import type { Launch } from './launch.js';
import { LOCAL_WINDOW, Segment, SHARED_WINDOW, UNINITIALIZED_BYTE } from './memory.js';
import type { ControlFlowObserver } from './observer.js';
import type { WarpState } from './sites.js';
import { WarpCollectives } from './warp-collectives.js';

/** Executes one superblock or collective for the mask `lanes`, and tells `warp` where each lane continues. */
export type Step = (warp: Warp, lanes: number) => void;

export interface KernelCode {
  /** In program order. Every thread starts at the first. */
  readonly steps: readonly Step[];
  /** The instruction count of each step, which is also its duration in cycles. */
  readonly costs: Int32Array;
}

/** The cost of a poll beyond its instructions, so that a spin on the clock ends after fewer iterations. */
const POLL_CYCLES = 64;
/** Bounds how long lanes wait to reconverge with lanes in a loop, since that loop may be waiting for them. */
const MAX_RECONVERGENCE_SLICES = 1024;
/** In warp instructions: enough for a lock to pass through all 32 lanes. */
const MAX_RETRY_INSTRUCTIONS = 8192;
const RETRY_QUANTUM = 1024;
const UNDEFINED_WORD = Math.imul(UNINITIALIZED_BYTE, 0x01010101);

export class Warp implements WarpState {
  readonly launch: Launch;
  readonly firstThread: number;
  /** `words`, `singles` and `doubles` are views of the same register file. */
  readonly words: Int32Array;
  readonly singles: Float32Array;
  readonly doubles: Float64Array;
  readonly predicates: Int32Array;
  readonly collectives: WarpCollectives;
  liveLanes = 0;
  /** Set by a read that could be part of a spin wait: an atomic, a strong load or a clock read. */
  hasPolled = false;
  /** Set by a strong write that changes memory, which other lanes may be waiting for. */
  hasWrittenFlag = false;
  /** Whether, in the last quantum, lanes that had yielded were resumed at once. */
  hasRetried = false;
  /** Set by a traced kernel: its trace shows which lanes run together, so they must reconverge after a loop. */
  keepsLanesTogether = false;
  /** The earliest deadline of its sleeping lanes, in cycles. */
  wakeTime = Infinity;

  readonly #code: KernelCode;
  readonly #runnable = new LaneGroups();
  /** The lanes that have yielded until the block's next time slice. */
  readonly #parked = new LaneGroups();
  #sleeping: { step: number; lanes: number; deadline: number }[] = [];
  readonly #localSegments: Segment[] = [];
  #observer: ControlFlowObserver | undefined = undefined;
  /** The instructions that remain of the current quantum. */
  #budget = 0;
  #currentStep = 0;
  #hasYieldedInSpinWait = false;
  #mustParkLanesAhead = false;
  #reconvergenceStep = -1;
  #reconvergenceSliceCount = 0;

  /** The register file takes the bytes of `storage` from `byteOffset` on. */
  constructor(
    readonly block: Block,
    readonly index: number,
    code: KernelCode,
    storage: ArrayBuffer,
    byteOffset: number,
  ) {
    const { registerWords, predicateCount } = block.launch.kernel;
    this.#code = code;
    this.launch = block.launch;
    this.firstThread = index * WARP_SIZE;
    this.words = new Int32Array(storage, byteOffset, registerWords);
    this.singles = new Float32Array(storage, byteOffset, registerWords);
    this.doubles = new Float64Array(storage, byteOffset, registerWords / 2);
    this.predicates = new Int32Array(storage, byteOffset + 4 * registerWords, predicateCount);
    this.collectives = new WarpCollectives(this, block);
  }

  /** The mask of lanes that will run again without the help of another thread. */
  get unblockedLanes(): number {
    const scheduled = this.#parked.getAllLanes() | this.#runnable.getAllLanes();
    return this.#sleeping.reduce((mask, { lanes }) => mask | lanes, scheduled);
  }

  startLanes(): void {
    this.liveLanes = createLowMask(this.launch.threadsPerBlock - this.firstThread);
    this.#runnable.addLanes(0, this.liveLanes);
    this.#reconvergenceStep = -1;
  }

  /**
   * Runs until every lane has exited, blocked or parked, and returns the number of instructions executed. The lanes
   * at the lowest step run first, so that they reconverge with the others. Only a loop could starve the others, and
   * `takeBackEdge` parks it after `quantum` instructions.
   */
  runQuantum(quantum: number, observer: ControlFlowObserver | undefined): number {
    this.#observer = observer;
    let executedCount = this.#runLanes(quantum);
    this.hasRetried = false;
    // Without retries a lock would change owner once per round, and every waiter in the grid would poll each time.
    for (let retryCount = 0; retryCount < WARP_SIZE && executedCount < MAX_RETRY_INSTRUCTIONS; retryCount++) {
      if (!(this.hasWrittenFlag && this.#hasYieldedInSpinWait)) break;
      this.hasRetried = true;
      this.unparkLanes();
      this.block.parkedWarps &= ~(1 << this.index);
      executedCount += this.#runLanes(RETRY_QUANTUM);
    }
    return executedCount;
  }

  jumpToStep(step: number, lanes: number): void {
    this.#runnable.addLanes(step, lanes);
  }

  /** Branches back to `step`. If `lanes` may be waiting for another thread, they yield at once. */
  takeBackEdge(step: number, lanes: number): void {
    this.#observer?.recordBackEdge(this.#currentStep, step, lanes);
    if (!this.hasPolled && this.#budget > 0) return this.jumpToStep(step, lanes);
    if (this.hasPolled) this.launch.device.clock.now += POLL_CYCLES;
    this.#hasYieldedInSpinWait ||= this.hasPolled;
    this.hasPolled = false;
    this.#parkLanes(step, lanes);
    this.#mustParkLanesAhead = this.keepsLanesTogether;
  }

  /** Continues at `step`, in this time slice or the next as the scheduler decides. */
  passPreemptionPoint(step: number, lanes: number): void {
    if (this.launch.shouldPreempt()) this.#parkLanes(step, lanes);
    else this.jumpToStep(step, lanes);
  }

  /** Continues at `step` in the next time slice. A `nanosleep` after a poll is part of a spin wait. */
  yieldForNanosleep(step: number, lanes: number): void {
    this.#hasYieldedInSpinWait ||= this.hasPolled;
    this.#parkLanes(step, lanes);
  }

  /** Continues at `step` once the clock reaches `deadline` cycles. */
  sleepUntil(step: number, lanes: number, deadline: number): void {
    const { clock } = this.launch.device;
    if (deadline <= clock.now || deadline > clock.now + MAX_SKIPPED_CYCLES)
      return this.jumpToStep(step, lanes);
    const last = this.#sleeping.at(-1);
    if (last?.step === step && last.deadline === deadline) last.lanes |= lanes;
    else this.#sleeping.push({ step, lanes, deadline });
    this.wakeTime = Math.min(this.wakeTime, deadline);
    this.block.sleepingWarps |= 1 << this.index;
    clock.sleepers.add(this);
    clock.recordProgress();
  }

  /** Parks the sleeping lanes whose deadline is at or before `now`, so that they run in the next time slice. */
  wakeLanes(now: number): void {
    if (this.wakeTime > now) return;
    const { clock } = this.launch.device;
    for (const { step, lanes, deadline } of this.#sleeping) if (deadline <= now) this.#parkLanes(step, lanes);
    this.#sleeping = this.#sleeping.filter(({ deadline }) => deadline > now);
    this.wakeTime = Math.min(...this.#sleeping.map(({ deadline }) => deadline));
    clock.recordProgress();
    if (this.#sleeping.length > 0) return;
    this.block.sleepingWarps &= ~(1 << this.index);
    clock.sleepers.delete(this);
  }

  unparkLanes(): void {
    this.#parked.moveLanesTo(this.#runnable);
  }

  exitLanes(lanes: number): void {
    this.liveLanes &= ~lanes;
    this.collectives.executeReadyCollectives();
    this.block.retireThreads(countSetBits(lanes));
  }

  getRank(lane: number): number {
    return this.block.index * this.launch.threadsPerBlock + this.firstThread + lane;
  }

  getLocalSegment(lane: number): Segment {
    if (this.#localSegments.length === 0) {
      const { localBytes } = this.launch.kernel;
      const stride = alignUp(localBytes, MAX_ACCESS_BYTES);
      const { buffer } = new Uint8Array(WARP_SIZE * stride).fill(UNINITIALIZED_BYTE);
      for (let index = 0; index < WARP_SIZE; index++)
        this.#localSegments.push(new Segment(buffer, index * stride, localBytes));
    }
    return this.#localSegments[lane];
  }

  /** Returns the segment that a generic address with the high word `high` refers to, for the thread in `lane`. */
  findGenericSegment(lane: number, high: number): Segment {
    if (high === SHARED_WINDOW) return this.block.shared;
    return high === LOCAL_WINDOW ? this.getLocalSegment(lane) : this.launch.device.memory.findSegment(high);
  }

  readAbsentLane(shuffle: Instruction, lane: number, source: number): number {
    const { launch, firstThread, liveLanes } = this;
    if (!launch.kernel.checked || launch.kernel.canDiscardShuffle(shuffle)) return UNDEFINED_WORD;
    launch.reporter.reportFault('absent-lane', this.block.index, [shuffle], () => {
      let reason = (liveLanes >>> source) & 1 ? 'its mask leaves out' : 'has returned';
      if (firstThread + source >= launch.threadsPerBlock) reason = 'lies past the end of the block';
      const message = `A shuffle reads lane ${source}, which ${reason}, so its result is undefined. Restrict it to the participating lanes, for example by its width.`;
      return new ThreadFault('absent-lane', message, shuffle, firstThread + lane, {});
    });
    return UNDEFINED_WORD;
  }

  #runLanes(quantum: number): number {
    const runnable = this.#runnable;
    const observer = this.#observer;
    const { steps, costs } = this.#code;
    const { clock } = this.launch.device;
    this.#budget = quantum;
    this.hasPolled = this.hasWrittenFlag = this.#hasYieldedInSpinWait = false;
    while (runnable.count > 0) {
      const group = --runnable.count;
      const step = (this.#currentStep = runnable.steps[group]);
      observer?.recordStep(runnable.lanes[group]);
      this.#budget -= costs[step];
      clock.now += costs[step];
      steps[step](this, runnable.lanes[group]);
      if (this.#mustParkLanesAhead) this.#parkLanesAhead();
    }
    return quantum - this.#budget;
  }

  /** Runs after the step in which lanes yielded, since other lanes may have left the loop in that same step. */
  #parkLanesAhead(): void {
    const runnable = this.#runnable;
    this.#mustParkLanesAhead = false;
    const highestStep = runnable.count > 0 ? runnable.steps[0] : -1;
    this.#reconvergenceSliceCount =
      highestStep === this.#reconvergenceStep ? this.#reconvergenceSliceCount + 1 : 0;
    this.#reconvergenceStep = highestStep;
    if (this.#reconvergenceSliceCount < MAX_RECONVERGENCE_SLICES) runnable.moveLanesTo(this.#parked);
    else this.#reconvergenceStep = -1;
  }

  #parkLanes(step: number, lanes: number): void {
    this.#parked.addLanes(step, lanes);
    this.block.parkedWarps |= 1 << this.index;
  }
}
