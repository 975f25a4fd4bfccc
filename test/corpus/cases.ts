// For each buggy and fixed kernel pair: its launch configuration, the expected report, and the expected output.
import type { FailureKind } from 'warpstep';
import { createRange, computeSum } from '../helpers.js';

export interface Case {
  readonly blocks: number;
  readonly threadsPerBlock: number;
  readonly residentBlocks?: number;
  /** Launch options that apply only to the fixed kernel. */
  readonly fixedLaunch?: object;
  readonly kind: FailureKind;
  readonly diagnosis: RegExp;
  /** The array that the race is on, and the index unless that depends on the schedule. */
  readonly raceLocation?: readonly [array: string, index?: number];
  /** The buggy kernel fails only under some seeds. */
  readonly isScheduleDependent?: boolean;
  /** The element whose stale value the report must name. */
  readonly staleElement?: string;
  /** The first elements of `out` after the fixed kernel has run. The remaining elements are zero. */
  readonly out: readonly number[];
}

/** The length of each of a kernel's three arrays. */
export const LENGTH = 64;

const NO_RELEASE = /never released/;
const NO_ACQUIRE = /released, but the reader never acquired/;
const NARROW_SCOPE = /scope is too narrow/;
const NO_WARP_SYNC = /a warp sync/;
const NO_BLOCK_BARRIER = /(?<!warp sync or )a block barrier/;
const NO_GRID_BARRIER = /a grid barrier/;
const COPY_IN_FLIGHT = /asynchronous copy to it may be in flight/;
const ENDLESS_SPIN = /spin on memory that no thread is left to change/;
const WAIT_IN_BLOCK = /waits for others of that block/;

const createLaunchConfig = (blocks, threadsPerBlock) => ({ blocks, threadsPerBlock });
const describeRace = (diagnosis, ...raceLocation) => ({ kind: 'race', diagnosis, raceLocation });
const describeFailure = (kind, diagnosis) => ({ kind, diagnosis });
const createMessageCase = (diagnosis, blocks = 2) => ({
  ...createLaunchConfig(blocks, 1),
  ...describeRace(diagnosis, 'data', 0),
  out: [42],
});
const reversed = createRange(LENGTH).reverse();

export const CASES: Record<string, Case> = {
  noRelease: createMessageCase(NO_RELEASE),
  noAcquire: createMessageCase(NO_ACQUIRE),
  writerFenceOnly: createMessageCase(NO_ACQUIRE),
  readerFenceOnly: createMessageCase(NO_RELEASE),
  fenceAfterFlag: createMessageCase(NO_RELEASE),
  volatileFlag: createMessageCase(NO_RELEASE),
  blockScopeRelease: createMessageCase(NARROW_SCOPE),
  blockScopeAcquire: createMessageCase(NARROW_SCOPE),
  blockScopeFlag: { ...createLaunchConfig(2, 1), ...describeRace(NARROW_SCOPE, 'flags', 0), out: [42] },
  // A reader that observes the first stored value does acquire, so the race depends on the schedule.
  releaseSequence: { ...createMessageCase(/has replaced the flag/, 3), isScheduleDependent: true },
  transitiveMessage: createMessageCase(NO_ACQUIRE, 3),
  staleMessage: {
    ...createLaunchConfig(2, 1),
    ...describeFailure('assert', /the message is stale/),
    staleElement: 'data[0]',
    isScheduleDependent: true,
    out: [42],
  },
  storeBuffering: {
    ...createLaunchConfig(2, 1),
    ...describeFailure('assert', /neither saw the other/),
    isScheduleDependent: true,
    out: [42],
  },

  lostUpdate: {
    ...createLaunchConfig(2, 1),
    ...describeRace(/make both atomic/, 'out', 0),
    out: [2],
  },
  blockScopeAdd: { ...createLaunchConfig(2, 32), ...describeRace(NARROW_SCOPE, 'out', 0), out: [64] },
  lastBlockNoRelease: {
    ...createLaunchConfig(4, 32),
    ...describeRace(NO_RELEASE, 'data'),
    out: [computeSum(createRange(128))],
  },
  lastBlockNoAcquire: {
    ...createLaunchConfig(4, 32),
    ...describeRace(NO_ACQUIRE, 'data'),
    out: [computeSum(createRange(128))],
  },
  lockNoAcquire: { ...createLaunchConfig(3, 4), ...describeRace(NO_ACQUIRE, 'out', 0), out: [12] },
  lockNoRelease: { ...createLaunchConfig(3, 4), ...describeRace(NO_RELEASE, 'out', 0), out: [12] },
  lockOrder: {
    ...createLaunchConfig(2, 1),
    ...describeFailure('deadlock', ENDLESS_SPIN),
    isScheduleDependent: true,
    out: [42],
  },

  warpSynchronous: {
    ...createLaunchConfig(1, 32),
    ...describeRace(NO_WARP_SYNC, 'tile'),
    out: [computeSum(createRange(32))],
  },
  noBlockBarrier: { ...createLaunchConfig(1, 64), ...describeRace(NO_BLOCK_BARRIER, 'tile'), out: reversed },
  warpSyncAcrossWarps: {
    ...createLaunchConfig(1, 64),
    ...describeRace(NO_BLOCK_BARRIER, 'data'),
    out: reversed,
  },
  barrierReuse: {
    ...createLaunchConfig(1, 64),
    ...describeRace(NO_BLOCK_BARRIER, 'tile'),
    out: reversed.map((i) => 3 * i),
  },
  noGridBarrier: {
    ...createLaunchConfig(2, 32),
    fixedLaunch: { residency: 'cooperative' },
    ...describeRace(NO_GRID_BARRIER, 'data'),
    out: reversed,
  },
  changedFlag: { ...createLaunchConfig(1, 64), ...describeRace(/a block barrier/, 'flags', 0), out: [42] },
  differentBarriers: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('deadlock', WAIT_IN_BLOCK),
    out: [42],
  },
  shuffleWaitsForLane: {
    ...createLaunchConfig(1, 32),
    ...describeFailure('deadlock', WAIT_IN_BLOCK),
    out: [42],
  },
  shuffleReadsAbsentLane: {
    ...createLaunchConfig(1, 32),
    ...describeFailure('barrier', /reads (a )?lane/),
    out: [42],
  },
  customGridBarrier: {
    ...createLaunchConfig(5, 1),
    residentBlocks: 4,
    fixedLaunch: { blocks: 4 },
    ...describeFailure('deadlock', /needs all blocks resident, and 4 fit/),
    out: [42],
  },
  longSpin: { ...createLaunchConfig(2, 1), ...describeFailure('deadlock', ENDLESS_SPIN), out: [42] },

  uninitializedShared: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('uninitialized', /\[40\] is read before any thread of the block has written it/),
    out: [40],
  },
  globalOutOfBounds: {
    ...createLaunchConfig(1, 32),
    ...describeFailure('bounds', /outside|out of range/),
    out: [42],
  },
  sharedOutOfBounds: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('bounds', /outside|out of range/),
    out: reversed,
  },
  misaligned: { ...createLaunchConfig(1, 1), ...describeFailure('bounds', /misaligned/), out: [42] },
};

/** Complete synchronization protocols, as CUDA programmers write them. They exist only in CUDA C++. */
export const PROTOCOLS: Record<string, Case> = {
  queueLock: { ...createLaunchConfig(3, 4), ...describeRace(NO_ACQUIRE, 'out', 0), out: [24] },
  readersAndWriters: { ...createLaunchConfig(3, 6), ...describeRace(NO_RELEASE, 'data', 0), out: [6] },
  petersonLock: {
    ...createLaunchConfig(2, 1),
    ...describeRace(/acquire/, 'out', 0),
    isScheduleDependent: true,
    out: [42],
  },
  sequenceLock: {
    ...createLaunchConfig(3, 1),
    ...describeFailure('assert', /the pair is torn/),
    isScheduleDependent: true,
    out: [20],
  },
  ringBuffer: {
    ...createLaunchConfig(2, 1),
    ...describeRace(/the writer never acquired/, 'data'),
    out: [computeSum(createRange(12))],
  },
  lookBackScan: {
    ...createLaunchConfig(12, 32),
    residentBlocks: 5,
    ...describeRace(NO_ACQUIRE, 'data'),
    out: createRange(12),
  },
  treeReduction: {
    ...createLaunchConfig(2, 16),
    ...describeRace(NO_RELEASE, 'data'),
    out: [computeSum(createRange(32))],
  },
  flagBeforeBarrier: {
    ...createLaunchConfig(2, 64),
    ...describeRace(/Another thread of its block did/, 'data'),
    out: reversed,
  },
  noBarrierAfterWait: { ...createLaunchConfig(2, 64), ...describeRace(/barrier/, 'data'), out: reversed },
  fenceBeforeBarrier: {
    ...createLaunchConfig(4, 16),
    ...describeRace(NO_RELEASE, 'data'),
    out: [computeSum(createRange(LENGTH))],
  },
  producerWarp: {
    ...createLaunchConfig(1, 64),
    ...describeRace(/barrier/, 'buffers'),
    out: createRange(32).map((i) => 15 * (31 - i)),
  },
  tileReduction: {
    ...createLaunchConfig(1, 64),
    ...describeRace(NO_WARP_SYNC, 'tile'),
    out: createRange(8).map((i) => 64 * i + 28),
  },
  cubStorageReuse: {
    ...createLaunchConfig(1, 64),
    ...describeRace(/a block barrier/, 'storage'),
    out: [64, 128],
  },
  zeroThenCount: { ...createLaunchConfig(1, 64), ...describeRace(/barrier/, 'count', 0), out: [64] },
  countWithoutZeroing: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('uninitialized', /bins\[\d\] is read before/),
    out: [32, 32],
  },
  intoNextArray: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('bounds', /small\[\d+\] is out of range/),
    out: createRange(LENGTH),
  },
  blockWaitsForever: {
    ...createLaunchConfig(2, 64),
    ...describeFailure('deadlock', ENDLESS_SPIN),
    out: [42],
  },
  barrierInLoop: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('barrier', /wait at different barriers/),
    out: [42],
  },
  barrierUnderLock: { ...createLaunchConfig(1, 8), ...describeFailure('deadlock', ENDLESS_SPIN), out: [8] },
  producerArrivesTwice: {
    ...createLaunchConfig(1, 64),
    ...describeFailure('barrier', /Warp 0 arrives at barrier 1 again/),
    out: [8],
  },
  matrixOfTwoWarps: {
    ...createLaunchConfig(1, 64),
    ...describeRace(NO_BLOCK_BARRIER, 'matrix'),
    out: createRange(16).map((row) => 120 * row + 1),
  },
  narrowFenceForAtomics: {
    ...createLaunchConfig(2, 1),
    ...describeFailure('assert', /the atomic is stale/),
    isScheduleDependent: true,
    staleElement: 'data[0]',
    out: [42],
  },
  clocksOfTwoBlocks: {
    ...createLaunchConfig(2, 1),
    ...describeFailure('assert', /time ran backwards/),
    isScheduleDependent: true,
    out: [42],
  },
  lastBlockLocksFirst: {
    ...createLaunchConfig(2, 1),
    ...describeRace(NO_ACQUIRE, 'out', 0),
    isScheduleDependent: true,
    out: [42],
  },

  volatileMessage: createMessageCase(/volatile.*never released.*__threadfence/),
  volatileCommand: createMessageCase(NO_ACQUIRE),
  volatileUnderLock: { ...createLaunchConfig(3, 1), ...describeRace(NARROW_SCOPE, 'out', 0), out: [6] },
  volatileWarpMaximum: {
    ...createLaunchConfig(1, 32),
    ...describeRace(/a warp sync or.*__syncwarp/, 'tile'),
    out: [31],
  },
  volatileOverwrite: createMessageCase(/The reader never released/),

  copyNotAwaited: {
    ...createLaunchConfig(1, 32),
    ...describeRace(COPY_IN_FLIGHT, 'tile'),
    out: createRange(32),
  },
  copyAwaitedAfterBarrier: {
    ...createLaunchConfig(1, 64),
    ...describeRace(COPY_IN_FLIGHT, 'tile'),
    out: reversed,
  },
  copyStageTooEarly: {
    ...createLaunchConfig(1, 16),
    ...describeRace(COPY_IN_FLIGHT, 'stages'),
    out: createRange(16).map((i) => 156 - 4 * i),
  },
};

/** CUDA C++ kernels that look buggy but are correct. */
export const RACE_FREE_CASES: Record<string, Pick<Case, 'blocks' | 'threadsPerBlock' | 'out'>> = {
  workStealing: { ...createLaunchConfig(4, 1), out: [30] },
  resettingBarrier: { ...createLaunchConfig(2, 32), out: createRange(LENGTH).map(() => 4) },
  lastBlockResets: { ...createLaunchConfig(80, 1), out: [42] },
  aggregatedAtomics: { ...createLaunchConfig(2, 48), out: [32] },
  maskedShuffles: { ...createLaunchConfig(1, 32), out: [20] },
  neighbouringBytes: { ...createLaunchConfig(1, 64), out: [64, 0x7_0040] },
  sameBitsFlag: { ...createLaunchConfig(1, 64), out: [5] },
  writerHasReturned: { ...createLaunchConfig(1, 64), out: reversed.slice(0, 32) },
  unusedVectorElement: { ...createLaunchConfig(1, 64), out: createRange(32).map(() => 3) },
  speculativeLoad: { ...createLaunchConfig(1, 64), out: [42] },
  partlyWrittenBitField: { ...createLaunchConfig(1, 32), out: reversed.slice(32) },
  swappedBuffers: { ...createLaunchConfig(1, 32), out: createRange(32).map(() => 5) },
  cubScanWithPadding: { ...createLaunchConfig(1, 200), out: [200] },
  tileOfTwoWarps: { ...createLaunchConfig(1, 128), out: [64, 64] },
  widenedLoad: { ...createLaunchConfig(1, 32), out: [42] },
  plainReadBeforeCas: { ...createLaunchConfig(2, 32), out: [64] },
  plainReadBeforeCasAtOffset: { ...createLaunchConfig(2, 32), out: [0, 64] },
  spinCountedByOneLane: { ...createLaunchConfig(1, 64), out: [42] },
  spinCountedInMemory: { ...createLaunchConfig(1, 1), out: [42] },
  spinUntilDeadline: { ...createLaunchConfig(1, 1), out: [42] },
  longSpinOnClock: { ...createLaunchConfig(1, 1), out: [42] },
  volatileToken: { ...createLaunchConfig(3, 1), out: [42] },
  volatileTicketLock: { ...createLaunchConfig(3, 1), out: [42] },
  volatileEarlyExit: { ...createLaunchConfig(4, 1), out: [42] },
  volatileFlagSelects: { ...createLaunchConfig(2, 1), out: [42] },
  volatileFlagBroadcast: { ...createLaunchConfig(2, 32), out: [42] },
  volatileSequenceLock: { ...createLaunchConfig(2, 1), out: [42] },
};
