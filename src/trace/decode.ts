// Decodes a launch's records into warps, events and the share of active lanes on each line.
import { KernelError } from '../abi/errors.js';
import { WARP_SIZE } from '../abi/scalars.js';
import { type TraceSite } from '../abi/trace.js';
import { findBarriers } from './barriers.js';
import type { Capture } from './capture.js';
import type { LaunchFailure, LaunchTrace, LineShare, TracedWarp, TraceEvent } from './model.js';
import { readSlices, type Slice, type WarpRecord } from './records.js';
import { countLanes } from './formatting.js';

function decodeWarp(
  { rank, sm, records, dropped, latest }: Slice,
  capture: Capture,
  durationNs: number,
): TracedWarp {
  const index = rank % capture.warpsPerBlock;
  // A warp that was aborted recorded no end, so it is shown until the launch's last record.
  const endNs = latest.site.kind === 'warp' && latest.isEnd ? latest.ns : durationNs;
  const lanes = 2 ** Math.min(WARP_SIZE, capture.threadsPerBlock - index * WARP_SIZE) - 1;
  const endedLanes = records.reduce(
    (mask, { site, isEnd, lanes: each }) => (isEnd && site.kind === 'warp' ? mask | each : mask),
    0,
  );
  return {
    sm,
    block: Math.floor(rank / capture.warpsPerBlock),
    index,
    lanes,
    stoppedLanes: dropped > 0 ? 0 : (lanes & ~endedLanes) >>> 0,
    startNs: records[0].ns,
    endNs,
    dropped,
    recordedUntilNs: dropped > 0 ? records.at(-1)!.ns : endNs,
  };
}

/**
 * Pairs the begin and end records of a slice. Lanes that begin together may end separately, and the reverse, so each
 * group of lanes that shares both records is one event.
 */
function decodeEvents({ records }: Slice, warp: TracedWarp): TraceEvent[] {
  const events: TraceEvent[] = [];
  const addEvent = (begin: WarpRecord, lanes: number, end: WarpRecord | undefined): void =>
    void events.push({
      site: begin.site as TraceEvent['site'],
      warp,
      lanes: lanes >>> 0,
      startNs: begin.ns,
      endNs: end?.ns ?? warp.recordedUntilNs,
      cycle: begin.cycle,
      cycles: (end ?? records.at(-1)!).cycle - begin.cycle,
      round: begin.site.kind === 'round' ? begin.round : undefined,
      isUnfinished: !end,
    });
  const open: { begin: WarpRecord; lanes: number }[] = [];
  for (const record of records) {
    if (record.site.kind === 'warp') continue;
    if (record.site.kind === 'mark') addEvent(record, record.lanes, record);
    else if (!record.isEnd) open.push({ begin: record, lanes: record.lanes });
    for (
      let index = open.length - 1, ending = record.isEnd ? record.lanes : 0;
      ending !== 0 && index >= 0;
      index--
    ) {
      const span = open[index];
      const lanes = span.begin.site === record.site ? span.lanes & ending : 0;
      if (lanes === 0) continue;
      addEvent(span.begin, lanes, record);
      ending &= ~lanes;
      if ((span.lanes &= ~lanes) === 0) open.splice(index, 1);
    }
  }
  for (const { begin, lanes } of open) addEvent(begin, lanes, undefined);
  return events.sort((a, b) => a.cycle - b.cycle || b.cycles - a.cycles);
}

function computeLineShares({ specialization, counts }: Capture, slices: readonly Slice[]): LineShare[] {
  const sites = specialization.manifest.traceSites!;
  const countsBySite = new Map<TraceSite, { visits: number; lanes: number }>();
  const hasEveryLine = sites.some(({ kind }) => kind === 'line');
  sites.forEach((site, index) =>
    countsBySite.set(site, { visits: Number(counts[2 * index]), lanes: Number(counts[2 * index + 1]) }),
  );
  for (const { records } of hasEveryLine ? [] : slices) {
    for (const { site, isEnd, lanes } of records) {
      if (isEnd || site.kind === 'warp') continue;
      countsBySite.get(site)!.visits++;
      countsBySite.get(site)!.lanes += countLanes(lanes);
    }
  }
  // If a line has several sites, the first one represents it.
  const lines = new Map<string, LineShare>();
  for (const [{ file, line }, { visits, lanes }] of countsBySite) {
    if (visits > 0 && !lines.has(`${line} ${file}`))
      lines.set(`${line} ${file}`, { file, line, visits, share: lanes / visits / WARP_SIZE });
  }
  return [...lines.values()].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
}

function toLaunchFailure({ kind, message, file, line, block, thread }: KernelError): LaunchFailure {
  return { kind, message, file, line, block, thread };
}

/** `number` is the launch's position in the trace, and `error` its failure. */
export function decodeLaunch(capture: Capture, number: number, error: Error | undefined): LaunchTrace {
  const failure = error instanceof KernelError ? toLaunchFailure(error) : undefined;
  const { specialization, device, blocks, threadsPerBlock } = capture;
  const { originNs, slices } = readSlices(capture);
  const durationNs = slices.reduce((max, { latest }) => Math.max(max, latest.ns), 0);
  const warps = slices.map((slice) => decodeWarp(slice, capture, durationNs));
  const events = slices.flatMap((slice, index) => decodeEvents(slice, warps[index]));
  // Discovery assigns consecutive ranks, so if the last traced block is missing, no later block ran.
  const isTruncated = !specialization.manifest.discovers || warps.at(-1)?.block === capture.tracedBlocks - 1;
  const droppedBlocks = isTruncated ? blocks - capture.tracedBlocks : 0;
  const files = new Set(specialization.manifest.traceSites!.map(({ file }) => file));
  if (failure) files.add(failure.file);
  return {
    number,
    failure,
    kernel: specialization.manifest.name,
    device: device.name,
    isSimulated: device.kind === 'sim',
    blocks,
    threadsPerBlock,
    originNs,
    durationNs,
    warps,
    events,
    barriers: findBarriers(warps, events, droppedBlocks),
    lines: computeLineShares(capture, slices),
    sources: new Map([...specialization.compiled.sources].filter(([file]) => files.has(file))),
    droppedRecords: warps.reduce((sum, { dropped }) => sum + dropped, 0),
    droppedBlocks,
  };
}
