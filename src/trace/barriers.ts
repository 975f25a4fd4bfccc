// Finds the first and last arrival at each barrier. A thread's nth barrier is the nth of every thread in its group.
import { WARP_SIZE } from '../abi/scalars.js';
import type { BarrierMeeting, TracedWarp, TraceEvent } from './model.js';

const NO_WARPS: BarrierMeeting['absentWarps'] = [];

type Arrivals = { first: TraceEvent; last: TraceEvent; round?: number }[];

/**
 * Counts an arrival of `lanes` in `arrivalCounts`, a warp's count for each lane, and returns the ordinal of that
 * barrier.
 */
function countArrival(arrivalCounts: Uint32Array, lanes: number): number {
  let ordinal = 0;
  for (let lane = 0; lane < WARP_SIZE; lane++) if ((lanes >>> lane) & 1) ordinal = arrivalCounts[lane]++;
  return ordinal;
}

function findBarriersOfKind(
  kind: 'grid barrier' | 'block barrier',
  warps: readonly TracedWarp[],
  events: readonly TraceEvent[],
  hasUntracedWarps: boolean,
): BarrierMeeting[] {
  const getGroup = ({ block }: TracedWarp): number => (kind === 'grid barrier' ? 0 : block);
  const groups = new Map<number, Arrivals>();
  const arrivalCounts = new Map(warps.map((warp) => [warp, new Uint32Array(WARP_SIZE)]));
  let latestRound: TraceEvent | undefined;
  for (const event of events) {
    if (event.site.kind === 'round') latestRound = event;
    if (event.site.kind !== kind) continue;
    const group = getGroup(event.warp);
    const ordinal = countArrival(arrivalCounts.get(event.warp)!, event.lanes);
    const instance = (groups.getOrInsert(group, [])[ordinal] ??= { first: event, last: event });
    if (event.startNs < instance.first.startNs) instance.first = event;
    if (event.startNs < instance.last.startNs) continue;
    instance.last = event;
    instance.round = latestRound?.warp === event.warp ? latestRound.round : undefined;
  }
  const fullyRecorded = new Map<number, number>();
  for (const warp of warps.filter(({ dropped }) => dropped > 0)) {
    const recorded = Math.min(...arrivalCounts.get(warp)!.filter((_, lane) => (warp.lanes >>> lane) & 1));
    fullyRecorded.set(getGroup(warp), Math.min(recorded, fullyRecorded.get(getGroup(warp)) ?? Infinity));
  }
  const stoppedWarps = Map.groupBy(
    warps.filter(({ stoppedLanes }) => stoppedLanes !== 0),
    getGroup,
  );
  const countStoppedArrivals = (warp: TracedWarp): number =>
    Math.min(...arrivalCounts.get(warp)!.filter((_, lane) => (warp.stoppedLanes >>> lane) & 1));
  const findAbsentLanes = (warp: TracedWarp, ordinal: number): number =>
    (arrivalCounts
      .get(warp)!
      .reduce((mask, count, lane) => (count <= ordinal ? mask | (1 << lane) : mask), 0) &
      warp.stoppedLanes) >>>
    0;
  return [...groups].flatMap(([group, arrivals]) => {
    // Later barriers of the group may open, since a stopped thread counts as arrived.
    const warpsByArrivalCount = Map.groupBy(stoppedWarps.get(group) ?? [], countStoppedArrivals);
    const firstMissed = Math.min(...warpsByArrivalCount.keys());
    return arrivals.map((instance, ordinal) => ({
      ...instance,
      isPartial:
        hasUntracedWarps ||
        instance.last.isUnfinished ||
        ordinal >= Math.min(firstMissed, fullyRecorded.get(group) ?? Infinity),
      absentWarps:
        ordinal === firstMissed
          ? warpsByArrivalCount.get(ordinal)!.map((warp) => ({ warp, lanes: findAbsentLanes(warp, ordinal) }))
          : NO_WARPS,
    }));
  });
}

export function findBarriers(
  warps: readonly TracedWarp[],
  events: readonly TraceEvent[],
  droppedBlocks: number,
): BarrierMeeting[] {
  return findBarriersOfKind('grid barrier', warps, events, droppedBlocks > 0)
    .concat(findBarriersOfKind('block barrier', warps, events, false))
    .sort((a, b) => a.last.startNs - b.last.startNs);
}
