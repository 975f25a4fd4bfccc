// Reads the warps' records from a buffer, and puts their times on one axis.
import { TRACE_PHASE, TRACE_PHASES, TRACE_RECORD, TRACE_TIMER_BITS, type TraceSite } from '../abi/trace.js';
import type { Capture } from './capture.js';
import { alignClocks, widenCycles, type Reading } from './time-axis.js';

export interface WarpRecord extends Reading {
  readonly site: TraceSite;
  readonly isEnd: boolean;
  readonly lanes: number;
  /** The number of the latest `iterate` round that the warp has recorded. */
  readonly round: number;
}

export interface Slice {
  /** The warp's rank in the grid. */
  readonly rank: number;
  readonly sm: number;
  /** The first record is the start of the warp. */
  readonly records: WarpRecord[];
  readonly dropped: number;
  /** The warp's last record, which is kept for its time even if it counts as dropped. */
  readonly latest: WarpRecord;
}

/** Returns the nanoseconds between the timer readings `from` and `to`, of which records keep only the low bits. */
export function getTimerDifference(from: bigint, to: bigint): number {
  return Number(BigInt.asIntN(TRACE_TIMER_BITS, to - from));
}

export function readSlices(capture: Capture): { originNs: bigint; slices: Slice[] } {
  const { capacity, records: view, firstRecords } = capture;
  const sites = capture.specialization.manifest.traceSites!;
  const readUint16 = (record: number, offset: number): number =>
    view.getUint16(record * TRACE_RECORD.bytes + offset, true);
  const readUint32 = (record: number, offset: number): number =>
    view.getUint32(record * TRACE_RECORD.bytes + offset, true);
  const readTimer = (record: number): bigint =>
    BigInt(readUint16(record, TRACE_RECORD.timerHigh) * 2 ** 32 + readUint32(record, TRACE_RECORD.timerLow));

  // A block that never started, or that discovery excluded, has empty slices.
  const ranks = [...firstRecords.keys()].filter((rank) => firstRecords[rank + 1] > firstRecords[rank]);
  if (ranks.length === 0) return { originNs: 0n, slices: [] };
  const originNs = ranks
    .map((rank) => readTimer(firstRecords[rank]))
    .reduce((earliest, timer) => (getTimerDifference(earliest, timer) < 0 ? timer : earliest));

  const readingsBySm = new Map<number, Reading[]>();
  const slices = ranks.map((rank): Slice => {
    const [first, end] = firstRecords.subarray(rank);
    const sm = readUint32(first, TRACE_RECORD.value);
    const readings = readingsBySm.get(sm) ?? readingsBySm.set(sm, []).get(sm)!;
    const last = first + capacity - 1;
    const records: WarpRecord[] = [];
    let round = 0;
    for (let index = first; index < end; index++) {
      const code = readUint16(index, TRACE_RECORD.code);
      if (code % TRACE_PHASES === TRACE_PHASE.number && index < last) {
        round = readUint32(index, TRACE_RECORD.value);
        continue;
      }
      const record = {
        site: sites[Math.floor(code / TRACE_PHASES)],
        isEnd: code % TRACE_PHASES === TRACE_PHASE.end,
        lanes: readUint32(index, TRACE_RECORD.value),
        round,
        cycle: readUint32(index, TRACE_RECORD.cycle),
        timer: getTimerDifference(originNs, readTimer(index)),
        ns: NaN,
      };
      records.push(record);
      readings.push(record);
    }
    const isFull = end > last;
    const dropped = isFull ? readUint32(last, TRACE_RECORD.value) - (capacity - 2) : 0;
    const latest = isFull ? records.pop()! : records.at(-1)!;
    return { rank, sm, records, dropped, latest };
  });
  for (const readings of readingsBySm.values()) widenCycles(readings, capture.device.limits.clockMHz / 1000);
  alignClocks([...readingsBySm.values()]);
  return { originNs, slices };
}
