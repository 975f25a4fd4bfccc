// Decompresses a launch, and assigns each warp to a row.
import { WARP_SIZE } from '../../abi/scalars.js';
import type { TracedWarp } from '../model.js';
import { BARRIER_COLUMNS, EVENT_COLUMNS, type PageLaunch } from '../page-data.js';
import { countLanes, formatEventName } from '../formatting.js';

const LANE_MAGNIFICATION = 3;
/** The failures whose threads were still waiting after the launch's last record. */
const STALL_KINDS = new Set(['timeout', 'aborted', 'deadlock']);
/** That wait is drawn up to this multiple of the recorded duration. */
const STALL_EXTENSION = 1.5;

type Columns<Names extends readonly string[]> = Record<Names[number], Float64Array>;

export interface Row {
  readonly sm: number;
  /** The indices of the warps that occupy the row, one after another. */
  readonly warps: number[];
  /** The number of lanes that would fill the row. A partial warp's lanes are magnified, so that a single one is visible. */
  readonly laneCount: number;
}

export interface Launch extends Omit<PageLaunch, 'events' | 'barriers' | 'sources'> {
  readonly sources: readonly (readonly [file: string, text: string])[];
  readonly events: Columns<typeof EVENT_COLUMNS>;
  readonly barriers: Columns<typeof BARRIER_COLUMNS>;
  readonly rows: readonly Row[];
  /** The end of the timeline. It exceeds `durationNs` in a launch that stalled. */
  readonly endNs: number;
  /** Warp `w` has the events from `firstEvents[w]` up to `firstEvents[w + 1]`. */
  readonly firstEvents: Uint32Array;
}

async function unpackColumns<Names extends readonly string[]>(
  packed: string,
  names: Names,
): Promise<Columns<Names>> {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const cells = new Float64Array(await new Response(stream).arrayBuffer());
  for (let index = 1; index < cells.length; index++) cells[index] += cells[index - 1];
  const rows = cells.length / names.length;
  const columns = names.map((name, index) => [name, cells.subarray(index * rows, (index + 1) * rows)]);
  return Object.fromEntries(columns) as Columns<Names>;
}

/** Assigns `warps` to rows. A block that starts after another on its SM has ended reuses that block's rows. */
function assignRows(warps: readonly TracedWarp[]): Row[] {
  const blocks = new Map<number, { sm: number; startNs: number; endNs: number; members: number[] }>();
  warps.forEach(({ sm, block, startNs, endNs }, index) => {
    const previous = blocks.get(block) ?? { sm, startNs, endNs, members: [] };
    previous.members.push(index);
    blocks.set(block, {
      ...previous,
      startNs: Math.min(previous.startNs, startNs),
      endNs: Math.max(previous.endNs, endNs),
    });
  });
  const slots: { sm: number; endNs: number; rows: Row[] }[] = [];
  for (const { sm, startNs, endNs, members } of [...blocks.values()].sort((a, b) => a.startNs - b.startNs)) {
    let slot = slots.find((each) => each.sm === sm && each.endNs <= startNs);
    if (!slot) slots.push((slot = { sm, endNs, rows: [] }));
    slot.endNs = endNs;
    for (const [index, warp] of members.entries())
      (slot.rows[index] ??= {
        sm,
        warps: [],
        laneCount: Math.min(WARP_SIZE, LANE_MAGNIFICATION * countLanes(warps[warp].lanes)),
      }).warps.push(warp);
  }
  return slots.sort((a, b) => a.sm - b.sm).flatMap(({ rows }) => rows);
}

/** Whether `launch` went on waiting after its last record, so that its `durationNs` is only a lower bound. */
export function hasStalled({ failure }: Pick<PageLaunch, 'failure'>): boolean {
  return failure !== undefined && STALL_KINDS.has(failure.kind);
}

export async function openLaunch(packed: PageLaunch, texts: readonly string[]): Promise<Launch> {
  const events = await unpackColumns(packed.events, EVENT_COLUMNS);
  const firstEvents = new Uint32Array(packed.warps.length + 1);
  for (const warp of events.warp) firstEvents[warp + 1]++;
  for (let warp = 1; warp < firstEvents.length; warp++) firstEvents[warp] += firstEvents[warp - 1];
  const barriers = await unpackColumns(packed.barriers, BARRIER_COLUMNS);
  const sources = packed.sources.map(([file, text]) => [file, texts[text]] as const);
  const endNs = packed.durationNs * (hasStalled(packed) ? STALL_EXTENSION : 1);
  const warps = packed.warps.map((warp) =>
    warp.stoppedLanes === 0 ? warp : { ...warp, endNs, recordedUntilNs: endNs },
  );
  events.isUnfinished.forEach((isUnfinished, event) => {
    if (isUnfinished) events.endNs[event] = warps[events.warp[event]].recordedUntilNs;
  });
  return { ...packed, endNs, warps, sources, events, barriers, firstEvents, rows: assignRows(warps) };
}

export function getEventName({ sites, events }: Launch, event: number): string {
  return formatEventName(sites[events.site[event]], events.round[event]);
}

/** Returns the last event of `warp` that has any of `lanes`. */
export function findLastEvent(
  { events, firstEvents }: Launch,
  warp: number,
  lanes: number,
): number | undefined {
  for (let event = firstEvents[warp + 1] - 1; event >= firstEvents[warp]; event--)
    if (events.lanes[event] & lanes) return event;
  return undefined;
}

/** Returns the event of `warp` that starts closest to `ns`. */
export function findNearestEvent(
  { events, firstEvents }: Launch,
  warp: number,
  ns: number,
): number | undefined {
  let nearest: number | undefined;
  const getDistance = (event: number): number => Math.abs(events.startNs[event] - ns);
  for (let event = firstEvents[warp]; event < firstEvents[warp + 1]; event++)
    if (nearest === undefined || getDistance(event) < getDistance(nearest)) nearest = event;
  return nearest;
}

/** Returns the event most likely to be of interest: the failing thread's last, or else the first divergent one. */
export function findInitialEvent(launch: Launch): number | undefined {
  const { failure, warps, barriers, absences } = launch;
  const { lanes, warp } = launch.events;
  if (failure) {
    const owner = warps.findIndex(
      ({ block, index }) => block === failure.block && index === Math.floor(failure.thread / WARP_SIZE),
    );
    const last = owner < 0 ? undefined : findLastEvent(launch, owner, 1 << (failure.thread % WARP_SIZE));
    if (last !== undefined) return last;
    if (absences.length > 0) return barriers.last[absences[0][0]];
  }
  const diverged = lanes.findIndex((mask, event) => mask !== warps[warp[event]].lanes);
  return diverged >= 0 ? diverged : (barriers.last.at(0) ?? (lanes.length > 0 ? 0 : undefined));
}
