// Makes the lanes of a warp wait for the rest of their member mask at shuffles, votes and warp syncs.
import { findLowestSetBit } from '../semantics/bits.js';
import type { Block } from './block.js';
import { ThreadFault } from './fault.js';
import { WARP_SIZE } from './hardware.js';
import type { CollectiveSite, Waiter, WarpState } from './sites.js';

interface Arrival extends Waiter<CollectiveSite> {
  readonly memberMask: number;
}

const laneValues = new Int32Array(WARP_SIZE);

/** As on sm_70 and later, lanes at different instructions synchronize if their opcodes and member masks are equal. */
function isSameCollective(a: Arrival, b: Arrival): boolean {
  return a.memberMask === b.memberMask && a.site.instruction.opcode.key === b.site.instruction.opcode.key;
}

export class WarpCollectives {
  waiters: Arrival[] = [];
  readonly #warp: WarpState;
  readonly #block: Block;

  constructor(warp: WarpState, block: Block) {
    this.#warp = warp;
    this.#block = block;
  }

  addArrival(arrivingLanes: number, site: CollectiveSite): void {
    const warp = this.#warp;
    // Lanes may give different member masks, and each distinct mask is a separate collective.
    for (let rest = arrivingLanes; rest !== 0;) {
      const memberMask = site.readMemberMask(warp, findLowestSetBit(rest));
      let lanes = 0;
      for (let others = rest; others !== 0; others &= others - 1) {
        if (site.readMemberMask(warp, findLowestSetBit(others)) === memberMask) lanes |= others & -others;
      }
      if (lanes & ~memberMask) {
        const thread = warp.firstThread + findLowestSetBit(lanes & ~memberMask);
        throw new ThreadFault('barrier', 'has a mask that leaves out its own lane', site.instruction, thread);
      }
      const arrival = { warp, lanes, site, memberMask };
      // Most collectives are reached by all their members at once.
      if ((memberMask & warp.liveLanes) === lanes) this.#executeCollective([arrival], lanes);
      else this.waiters.push(arrival);
      rest &= ~lanes;
    }
    this.executeReadyCollectives();
  }

  /** Executes every collective whose members have all arrived or exited. */
  executeReadyCollectives(): void {
    for (const waiter of this.waiters) {
      const arrivals = this.waiters.filter((other) => isSameCollective(waiter, other));
      const participants = arrivals.reduce((mask, { lanes }) => mask | lanes, 0);
      if (participants === 0 || waiter.memberMask & this.#warp.liveLanes & ~participants) continue;
      this.waiters = this.waiters.filter((other) => !arrivals.includes(other));
      this.#executeCollective(arrivals, participants);
    }
  }

  #executeCollective(arrivals: readonly Arrival[], participants: number): void {
    const warp = this.#warp;
    // `bar.warp.sync` is the only warp collective that orders memory.
    if (arrivals[0].site.instruction.opcode.name === 'bar')
      this.#block.observer?.synchronizeWarp(warp.index, participants);
    for (const { lanes, site } of arrivals) {
      if (!site.readLaneValue) continue;
      for (let rest = lanes; rest !== 0; rest &= rest - 1) {
        const lane = findLowestSetBit(rest);
        laneValues[lane] = site.readLaneValue(warp, lane);
      }
    }
    for (const { lanes, site } of arrivals) {
      site.writeResults?.(warp, lanes, participants, laneValues);
      warp.jumpToStep(site.next, lanes);
    }
  }
}
