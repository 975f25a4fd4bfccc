// Proves that lanes of a warp spin forever. While memory is unchanged, a lane that takes the same back edge twice with
// the same values in its loop's slice will keep doing so. A loop that counts toward its exit never repeats a state.
import type { ControlFlowObserver } from '../machine/observer.js';
import type { Warp } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';
import type { Wait } from './deadlock.js';
import type { PollStatistics } from './poll-statistics.js';
import type { Loop, LoopFinder } from './spin-loops.js';

/** Lanes that exchange values depend on each other's states, so each must repeat its own state several times. */
const REPEATS_WITH_COLLECTIVES = 3;

/** The state of Brent's cycle detection for one lane. */
interface CycleSearch {
  /** The range of steps that the lane's back edges have spanned. */
  readonly firstStep: number;
  readonly lastStep: number;
  savedState: string | undefined;
  sampleCount: number;
  period: number;
  repeatCount: number;
}

export class SpinProbe implements ControlFlowObserver {
  /** The mask of lanes that have run since the probe began. */
  executedLanes = 0;
  /** The mask of lanes that are proved to spin forever, or until a clock ends their loop. */
  spinningLanes = 0;
  readonly #warp: Warp;
  readonly #findLoop: LoopFinder;
  /** By lane. */
  readonly #searches: (CycleSearch | undefined)[] = [];
  /** The mask of lanes whose state has yet to be sampled in this quantum. */
  #unsampledLanes = 0;
  /** An inner loop takes the same back edge many times in a row, and only the first can extend a range. */
  #lastBackEdge = { from: -1, to: -1, lanes: 0 };

  constructor(warp: Warp, findLoop: LoopFinder) {
    this.#warp = warp;
    this.#findLoop = findLoop;
  }

  /** Samples the state of each lane at its next back edge. */
  requestSamples(): void {
    this.#unsampledLanes = -1;
  }

  recordStep(lanes: number): void {
    this.executedLanes |= lanes;
  }

  recordBackEdge(from: number, to: number, lanes: number): void {
    const last = this.#lastBackEdge;
    if (from !== last.from || to !== last.to || lanes & ~last.lanes) {
      this.#lastBackEdge = { from, to, lanes };
      for (let rest = lanes; rest !== 0; rest &= rest - 1)
        this.#extendRange(findLowestSetBit(rest), from, to);
    }
    for (let rest = lanes & this.#unsampledLanes; rest !== 0; rest &= rest - 1)
      this.#sampleState(findLowestSetBit(rest), from, to);
  }

  /** Returns, for each spinning lane, the load that it waits on. */
  listWaits(polls: PollStatistics | undefined): Wait[] {
    const warp = this.#warp;
    const waits: Wait[] = [];
    for (let rest = this.spinningLanes & warp.liveLanes; rest !== 0; rest &= rest - 1) {
      const lane = findLowestSetBit(rest);
      const { reads } = this.#getLoop(lane)!;
      const instruction = polls?.findMostPolled(reads, warp.getRank(lane)) ?? reads.at(0);
      if (instruction) waits.push({ warp, lanes: rest & -rest, instruction, kind: 'spin' });
    }
    return waits;
  }

  /** Returns the loops of the spinning lanes. */
  listLoops(): Loop[] {
    const loops: Loop[] = [];
    for (let rest = this.spinningLanes & this.#warp.liveLanes; rest !== 0; rest &= rest - 1)
      loops.push(this.#getLoop(findLowestSetBit(rest))!);
    return loops;
  }

  /** The analysis is linear in the range, so it runs only for a sample and not each time that the range grows. */
  #getLoop(lane: number): Loop | undefined {
    const { firstStep, lastStep } = this.#searches[lane]!;
    return this.#findLoop(firstStep, lastStep);
  }

  #extendRange(lane: number, from: number, to: number): void {
    // A lane that has moved on to a later loop can return only by a back edge that extends the range over both again.
    const previous = this.#searches[lane];
    const overlapping = previous && to <= previous.lastStep ? previous : undefined;
    if (overlapping && to >= overlapping.firstStep && from <= overlapping.lastStep) return;
    this.#searches[lane] = {
      firstStep: Math.min(overlapping?.firstStep ?? to, to),
      lastStep: Math.max(overlapping?.lastStep ?? from, from),
      savedState: undefined,
      sampleCount: 0,
      period: 1,
      repeatCount: 0,
    };
    this.spinningLanes &= ~(1 << lane);
  }

  #sampleState(lane: number, from: number, to: number): void {
    const search = this.#searches[lane]!;
    const loop = this.#getLoop(lane);
    const bit = 1 << lane;
    this.#unsampledLanes &= ~bit;
    if (!loop || (this.spinningLanes & bit && !loop.hasCollectives)) return;
    const state = loop.serializeState(this.#warp, lane, from, to);
    if (state === undefined) return void (this.#unsampledLanes |= bit);
    search.repeatCount = state === search.savedState ? search.repeatCount + 1 : 0;
    const isSpinning = search.repeatCount >= (loop.hasCollectives ? REPEATS_WITH_COLLECTIVES : 1);
    this.spinningLanes = isSpinning ? this.spinningLanes | bit : this.spinningLanes & ~bit;
    if (++search.sampleCount < search.period) return;
    search.savedState = state;
    search.sampleCount = 0;
    if (!loop.hasCollectives) search.period *= 2;
  }
}
