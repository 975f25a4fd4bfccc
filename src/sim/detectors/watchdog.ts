// Detects that a launch has stopped changing memory, and then probes its warps for a proof that it never will again.
import type { Memory } from '../machine/memory.js';
import type { WarpState } from '../machine/sites.js';
import type { Warp } from '../machine/warp.js';
import type { Wait } from './deadlock.js';
import type { PollStatistics } from './poll-statistics.js';
import type { LoopFinder } from './spin-loops.js';
import { SpinProbe } from './spin-probe.js';

const ROUNDS_BEFORE_FIRST_PROBE = 4;

type ResidentBlocks = readonly ({ readonly warps: readonly Warp[] } | undefined)[];

/**
 * Why no lane can make progress. In a `clock wait` some lanes wait for a clock alone, and in a `timed wait` some wait for
 * memory or a clock.
 */
export type Stall = 'deadlock' | 'clock wait' | 'timed wait';

export class Watchdog {
  /** Identifies the current probe of all warps. Zero while there is none. */
  probeId = 0;
  readonly #memory: Memory;
  readonly #findLoop: LoopFinder;
  /** Has an entry for each warp that has run during the current probe. */
  readonly #probes = new Map<WarpState, SpinProbe>();
  #memoryVersion: number;
  #idleRoundCount = 0;
  #probeCount = 0;
  #nextProbeRound = ROUNDS_BEFORE_FIRST_PROBE;

  constructor(memory: Memory, findLoop: LoopFinder) {
    this.#memory = memory;
    this.#findLoop = findLoop;
    this.#memoryVersion = memory.getVersion();
  }

  /** Whether memory is the same as at the end of the last round. */
  get isMemoryUnchanged(): boolean {
    return this.#memory.getVersion() === this.#memoryVersion;
  }

  /** Returns the observer for the next quantum of `warp`, if a probe is in progress. */
  attachProbe(warp: Warp): SpinProbe | undefined {
    if (this.probeId === 0) return undefined;
    const probe = this.#probes.getOrInsertComputed(warp, () => new SpinProbe(warp, this.#findLoop));
    probe.requestSamples();
    return probe;
  }

  /** Returns a stall if some lanes of `blocks` spin, and every lane that can still run is proved to spin. */
  endRound(blocks: ResidentBlocks, haveBlocksChanged: boolean): Stall | undefined {
    let stall: Stall | undefined;
    if (haveBlocksChanged || !this.isMemoryUnchanged) {
      this.#memoryVersion = this.#memory.getVersion();
      this.#idleRoundCount = 0;
      this.#nextProbeRound = ROUNDS_BEFORE_FIRST_PROBE;
      if (this.probeId !== 0) this.#switchProbe(0);
    } else if (this.probeId !== 0) {
      const areAllStuck = blocks.every((block) => block?.warps.every((warp) => this.#isStuck(warp)) ?? true);
      if (areAllStuck) stall = this.#classifyStall();
      if (stall === 'deadlock') return stall;
    }
    // Each probe discards the last and runs twice as long, for lanes that had not reached their loop and for long cycles.
    if (++this.#idleRoundCount === this.#nextProbeRound) {
      this.#switchProbe(++this.#probeCount);
      this.#nextProbeRound *= 2;
    }
    return stall;
  }

  /** Whether memory or the resident blocks changed in the last round. */
  get hasProgressed(): boolean {
    return this.#idleRoundCount === 1;
  }

  /** Returns the mask of the lanes of `warp` that the current probe has proved to spin forever. */
  getSpinningLanes(warp: WarpState): number {
    return this.#probes.get(warp)?.spinningLanes ?? 0;
  }

  /** Lists the spinning lanes of `blocks`. With `polls`, each is attributed to the load that it polls most. */
  listSpinWaits(blocks: ResidentBlocks, polls: PollStatistics | undefined): Wait[] {
    const warps = blocks.flatMap((block) => block?.warps ?? []);
    return warps.flatMap((warp) => this.#probes.get(warp)?.listWaits(polls) ?? []);
  }

  #classifyStall(): Stall | undefined {
    const loops = [...new Set(this.#probes.values().flatMap((probe) => probe.listLoops()))];
    const timed = loops.filter(({ dependsOnClock }) => dependsOnClock);
    if (timed.length > 0) return timed.some(({ reads }) => reads.length === 0) ? 'clock wait' : 'timed wait';
    return loops.some(({ reads }) => reads.length > 0) ? 'deadlock' : undefined;
  }

  #switchProbe(probeId: number): void {
    this.probeId = probeId;
    this.#probes.clear();
  }

  #isStuck(warp: Warp): boolean {
    const activeLanes = warp.unblockedLanes | (this.#probes.get(warp)?.executedLanes ?? 0);
    return (activeLanes & ~this.getSpinningLanes(warp)) === 0;
  }
}
