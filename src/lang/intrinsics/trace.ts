// Marks and spans. In a traced launch the lowest active lane of a warp writes a record. Otherwise they emit no code.
import { MAX_THREADS_PER_BLOCK, WARP_SIZE } from '../../abi/scalars.js';
import { HINT_REGISTERS } from '../../abi/simulator-hints.js';
import {
  MAX_TRACE_SITES,
  TRACE_COUNT_BYTES,
  TRACE_PHASE,
  TRACE_PHASES,
  TRACE_RECORD,
  type TraceSite,
} from '../../abi/trace.js';
import {
  addressOf,
  declareBlockStorage,
  emitBarrier,
  isTracing,
  ptx,
  throwCompileError,
  getTraceParameter,
  getTraceSite,
} from './primitives.js';
import { u32, u64, type i32 } from './scalars.js';
import { multiplyAddIndex, getLaneIndex, getBlockRank, getWarpIndex, getWarpsPerBlock } from './threads.js';

type Kind = TraceSite['kind'];

const FULL_MASK = 0xffffffff;
const MAX_WARPS_PER_BLOCK = MAX_THREADS_PER_BLOCK / WARP_SIZE;

/**
 * One record count for each warp, then one dummy counter for each lane. They are in shared memory because diverged
 * lanes share no register, and an atomic in device memory would take hundreds of cycles.
 */
const recordCounts = declareBlockStorage(Uint32Array, MAX_WARPS_PER_BLOCK + WARP_SIZE);

/**
 * Each lane's dummy counter is in a different bank. That of lane 0, the usual leader, shares the bank of the warp's
 * count.
 */
function getDummyCounterIndex(): i32 {
  return MAX_WARPS_PER_BLOCK + ((getLaneIndex() ^ getWarpIndex()) & (WARP_SIZE - 1));
}

function getActiveMask(): u32 {
  return ptx('u32', 'volatile')`activemask.b32 $0;`;
}

function selectWord(condition: boolean, ifTrue: u32, ifFalse: u32): u32 {
  return ptx('u32', 'none')`selp.b32 $0, ${ifTrue}, ${ifFalse}, ${condition};`;
}

/** Whether this thread writes the record for the active `lanes`. In a block that is not traced, no thread does. */
function isLeaderLane(lanes: u32): boolean {
  const precedingLanes =
    getBlockRank() < getTraceParameter('blocks') ? u32(~(-1 << getLaneIndex())) : FULL_MASK;
  return (lanes & precedingLanes) === 0;
}

/** Writes one trace record. It has no branch, which could make the traced lanes diverge. */
function writeRecord(site: i32, phase: i32, value?: i32): void {
  if (site >= MAX_TRACE_SITES)
    throwCompileError(
      `A traced kernel may have at most ${MAX_TRACE_SITES} lines and marks.`,
      'Trace a smaller one.',
    );
  const lanes = getActiveMask();
  const isLeader = isLeaderLane(lanes);
  // ptxas would branch around an atomic that only the leader runs, so the other lanes increment dummy counters.
  const [warpAddress, dummyAddress] = [
    addressOf(recordCounts, getWarpIndex()),
    addressOf(recordCounts, getDummyCounterIndex()),
  ];
  const counter = selectWord(isLeader, u32(warpAddress), u32(dummyAddress));
  const sequence = ptx('u32', 'volatile')`atom.shared.add.u32 $0, [${counter}], 1;`;
  const cycle = ptx('u64', 'volatile')`mov.u64 $0, %clock64;`;
  const timer = ptx('u64', 'volatile')`mov.u64 $0, %globaltimer;`;
  const capacity = getTraceParameter('capacity');
  const last = u32(capacity - 1);
  const getRecordAddress = (start: u64, index: u32): u64 =>
    ptx('u64', 'none')`mad.wide.u32 $0, ${index}, ${TRACE_RECORD.bytes}, ${start};`;
  const warp = multiplyAddIndex(getBlockRank(), getWarpsPerBlock(), getWarpIndex());
  const slice = getRecordAddress(getTraceParameter('records'), u32(Math.imul(warp, capacity)));
  const address = getRecordAddress(slice, Math.min(sequence, last));
  const head = u32((u32(timer >> 32n) << 16) + (site * TRACE_PHASES + phase));
  const tail = selectWord(sequence < last, value === undefined ? lanes : u32(value), sequence);
  ptx(
    'void',
    'volatile',
  )`@${isLeader} st.global.v4.u32 [${address}], {${head}, ${u32(timer)}, ${u32(cycle)}, ${tail}};`;
}

export function beginTraceEvent(kind: Kind, name: string, round?: i32): void {
  'use gpu';
  const site = getTraceSite(kind, name);
  if (!isTracing()) return;
  if (round !== undefined) writeRecord(site, TRACE_PHASE.number, round);
  writeRecord(site, TRACE_PHASE.begin);
}

/** Ends the event that began with this `kind` and `name` under the same call in the user's code. */
export function endTraceEvent(kind: Kind, name: string): void {
  'use gpu';
  if (isTracing()) writeRecord(getTraceSite(kind, name), TRACE_PHASE.end);
}

export function runTracedBody<R>(kind: Kind, name: string, fn: () => R): R {
  'use gpu';
  beginTraceEvent(kind, name);
  const result = fn();
  endTraceEvent(kind, name);
  return result;
}

export function beginWarp(): void {
  'use gpu';
  const hint = HINT_REGISTERS.keepLanesTogether;
  // This is dead code on a GPU. It makes the simulator reconverge lanes after a loop, as a GPU does.
  ptx('void', 'volatile')`{ .reg .u32 ${hint}; mov.u32 ${hint}, 1; }`;
  recordCounts[getWarpIndex()] = 0;
  emitBarrier('warp');
  writeRecord(getTraceSite('warp', ''), TRACE_PHASE.begin, ptx('i32', 'volatile')`mov.u32 $0, %smid;`);
}

export function endWarp(): void {
  'use gpu';
  endTraceEvent('warp', '');
}

export function countLine(): void {
  'use gpu';
  const lanes = getActiveMask();
  const counts = u64(getTraceParameter('counts') + u64(getTraceSite('line', '') * TRACE_COUNT_BYTES));
  const laneCount = u64(ptx('u32', 'none')`popc.b32 $0, ${lanes};`);
  ptx('void', 'volatile')`@${isLeaderLane(lanes)} red.global.add.u64 [${counts}], 1;
    @${isLeaderLane(lanes)} red.global.add.u64 [${counts}+8], ${laneCount};`;
}

/** Adds a kernel's own events to a trace. Names must be constant strings. */
export const trace = Object.freeze({
  /**
   * Records the time and the active lanes under `name`. It emits no code unless the launch is traced.
   * @example if (distance < radius) trace.mark('hit');
   */
  mark(name: string): void {
    'use gpu';
    beginTraceEvent('mark', name);
  },
  /**
   * Runs `fn`, records under `name` when its lanes entered and left it, and returns its result.
   * @example const sum = trace.span('gather', () => gather(row));
   */
  span<R>(name: string, fn: () => R): R {
    'use gpu';
    return runTracedBody('span', name, fn);
  },
});
