// Writes a trace as Chrome trace events: a process for each SM of a launch, and a thread for each warp.
import type { LaunchTrace, TraceContent, TracedWarp, TraceEvent } from './model.js';
import { getTimerDifference } from './records.js';

import { countLanes, formatEventName, formatLaneMask } from './formatting.js';

const NS_PER_MICROSECOND = 1000;
const ENTRIES_PER_CHUNK = 4096;

/**
 * A thread of the Chrome trace. Its events must nest, so overlapping events of diverged lanes go on additional tracks.
 */
interface Track {
  readonly tid: number;
  /** The end time of each enclosing event, the innermost last. */
  readonly ends: number[];
}

function canNestEvent({ ends }: Track, { startNs, endNs }: TraceEvent): boolean {
  while (ends.length > 0 && ends.at(-1)! <= startNs) ends.pop();
  return endNs <= (ends.at(-1) ?? Infinity);
}

function* generateEntries(
  launch: LaunchTrace,
  title: string,
  offsetNs: number,
  allocateId: () => number,
): Generator<object> {
  const pids = new Map<number, number>();
  for (const sm of [...new Set(launch.warps.map((warp) => warp.sm))].sort((a, b) => a - b)) {
    pids.set(sm, allocateId());
    yield { ph: 'M', name: 'process_name', pid: pids.get(sm), args: { name: `${title}, SM ${sm}` } };
  }
  // Perfetto rounds a start and a duration to nanoseconds separately, and rejects an event that then ends after its
  // parent.
  const createDurationFields = ({ startNs, endNs }: TracedWarp | TraceEvent): object => ({
    ph: 'X',
    ts: (offsetNs + Math.round(startNs)) / NS_PER_MICROSECOND,
    dur: (Math.round(endNs) - Math.round(startNs)) / NS_PER_MICROSECOND,
  });
  const tracks = new Map<TracedWarp, Track[]>(launch.warps.map((warp) => [warp, []]));
  function* addTrack(warp: TracedWarp): Generator<object, Track> {
    const track = { tid: allocateId(), ends: [] };
    const isAdditional = tracks.get(warp)!.push(track) > 1;
    const name = `block ${warp.block} warp ${warp.index}${isAdditional ? ' (diverged)' : ''}`;
    yield { ph: 'M', name: 'thread_name', pid: pids.get(warp.sm), tid: track.tid, args: { name } };
    return track;
  }
  for (const warp of launch.warps) {
    const { tid } = yield* addTrack(warp);
    const args = { lanes: formatLaneMask(warp.lanes), dropped: warp.dropped };
    yield {
      ...createDurationFields(warp),
      name: launch.kernel,
      cat: 'warp',
      pid: pids.get(warp.sm),
      tid,
      args,
    };
  }
  const lastArrivals = new Set(launch.barriers.filter(({ isPartial }) => !isPartial).map(({ last }) => last));
  for (const event of launch.events) {
    const { site, warp, lanes, cycle, cycles } = event;
    const track = tracks.get(warp)!.find((each) => canNestEvent(each, event)) ?? (yield* addTrack(warp));
    track.ends.push(event.endNs);
    yield {
      ...createDurationFields(event),
      ...(site.kind === 'mark' && { ph: 'i', s: 't', dur: undefined }),
      name: formatEventName(site, event.round),
      cat: site.kind,
      pid: pids.get(warp.sm),
      tid: track.tid,
      args: {
        lanes: formatLaneMask(lanes),
        active: countLanes(lanes),
        cycle,
        cycles,
        source: `${site.file}:${site.line}`,
        cameLast: lastArrivals.has(event) || undefined,
        unfinished: event.isUnfinished || undefined,
      },
    };
  }
}

/** Yields the JSON in chunks, since it may exceed the maximum length of a string. */
export function* generateChromeTrace({ launches, losses }: TraceContent): Generator<string> {
  let [lastId, count] = [0, 0];
  let chunk = `{"displayTimeUnit":"ns","otherData":${JSON.stringify({ losses })},"traceEvents":[`;
  for (const launch of launches) {
    const title = `${launch.number}: ${launch.kernel}${launch.isSimulated ? ' (simulated time)' : ''}`;
    // Each device has its own timer, so each device's first launch starts at zero.
    const origins = launches.filter(({ device, warps }) => device === launch.device && warps.length > 0);
    const offsetNs = Math.max(
      0,
      ...origins.map(({ originNs }) => getTimerDifference(originNs, launch.originNs)),
    );
    for (const entry of generateEntries(launch, title, offsetNs, () => ++lastId)) {
      chunk += `${count === 0 ? '' : ','}\n${JSON.stringify(entry)}`;
      if (++count % ENTRIES_PER_CHUNK !== 0) continue;
      yield chunk;
      chunk = '';
    }
  }
  yield `${chunk}\n]}\n`;
}
