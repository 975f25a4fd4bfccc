// Builds the report of a race, and diagnoses which part of the synchronization is missing.
import type { ArrayElement } from '../../abi/backend.js';
import { ThreadFault, type Participant } from '../machine/fault.js';
import { WARP_SIZE } from '../machine/hardware.js';
import type { AccessSite } from '../memory-model/access-site.js';
import type { BlockClocks, HappensBefore } from '../memory-model/happens-before.js';
import type { VectorClock } from '../memory-model/vector-clock.js';
import type { LoggedWrite } from './strong-write-log.js';

type RaceRule = 'race' | 'volatile-race' | 'async-copy';

export interface EarlierAccess {
  readonly site: AccessSite;
  /** The rank of the thread in the grid. */
  readonly thread: number;
  readonly epoch: number;
}

export interface LaterAccess {
  readonly site: AccessSite;
  readonly block: BlockClocks;
  readonly threadIndex: number;
}

function describeAction({ kind, isStrong, isAsync }: AccessSite): string {
  if (isAsync) return 'asynchronous copy';
  if (kind === 'update') return 'atomic update';
  return `${isStrong ? 'atomic or volatile ' : ''}${kind === 'load' ? 'read' : 'write'}`;
}

function explainMissingOrder(
  order: HappensBefore,
  writes: readonly LoggedWrite[],
  earlier: EarlierAccess,
  later: LaterAccess,
): string {
  const { clocks } = order;
  const { block, threadIndex } = later;

  const first = earlier.site.kind === 'load' ? 'reader' : 'writer';
  const second = later.site.kind === 'load' ? 'reader' : first === 'writer' ? 'later writer' : 'writer';
  const hasEarlierAccess = (clock: VectorClock): boolean =>
    clocks.hasEpoch(clock, earlier.thread, earlier.epoch);
  const acquiringThread = block.acquiredClocks.findIndex(hasEarlierAccess);
  if (acquiringThread >= 0 && !block.hasThread(earlier.thread))
    return `The ${first} released and thread ${acquiringThread} of the ${second}'s block acquired, but no block barrier passed that on to the ${second}.`;

  for (const [thread, { observed, blockFence, deviceFence }] of block.syncStates) {
    const entry = observed.find(
      ({ blockScope, deviceScope }) => hasEarlierAccess(blockScope) || hasEarlierAccess(deviceScope),
    );
    if (!entry) continue;
    const subject = thread === threadIndex ? `the ${second}` : `thread ${thread} of the ${second}'s block`;
    return entry.isAcquiredAtBlockScope || blockFence !== deviceFence
      ? `The scope is too narrow: the ${first} released, but ${subject} acquired only at its block's scope, which leaves out other blocks.`
      : `The ${first} released, but ${subject} never acquired. Read the flag with an acquiring load, or put a fence after that read.`;
  }
  const releasingWrites = writes.filter(
    ({ released }) => hasEarlierAccess(released.deviceScope) || hasEarlierAccess(released.blockScope),
  );
  const visibleRelease = releasingWrites.findLast(
    ({ released }) => hasEarlierAccess(released.deviceScope) || block.hasThread(earlier.thread),
  );
  if (visibleRelease) {
    const isOverwrite = (item: LoggedWrite): boolean =>
      item.address === visibleRelease.address &&
      item.epoch > visibleRelease.epoch &&
      item.site.kind === 'store';
    return writes.some(isOverwrite)
      ? `The ${first} released, but the ${second} never acquired that: a store that carries no such release has replaced the flag. Only atomic updates pass a release on.`
      : `The ${first} released, but the ${second} never acquired that. It must take the same lock, synchronize at a barrier, or wait for the flag with an acquiring load, and a thread that passes the flag on must acquire and release too.`;
  }
  if (releasingWrites.length > 0)
    return `The scope is too narrow: the ${first} released only at its block's scope, and the ${second} is in another block.`;

  const barrier = describeMissingBarrier(earlier.thread, later);
  if (writes.some(({ thread, epoch }) => thread === earlier.thread && epoch >= earlier.epoch)) {
    const remedy = `make it a releasing one or put a fence before it, and have the ${second} acquire it`;
    return block.hasThread(earlier.thread)
      ? `There must be ${barrier}. Or if the ${first}'s next atomic or volatile write is a flag, it never released: ${remedy}.`
      : `The ${first} never released: its next atomic or volatile write orders nothing. If that is the flag, ${remedy}. Otherwise there must be ${barrier}.`;
  }
  const isFromItsBlock = ({ thread, released }: LoggedWrite): boolean =>
    thread !== earlier.thread &&
    clocks.getBlockIndex(thread) === clocks.getBlockIndex(earlier.thread) &&
    released.deviceScope.maxEpoch > 0;
  if (!block.hasThread(earlier.thread) && writes.some(isFromItsBlock))
    return `The ${first} never released. Another thread of its block did, but the access, a block barrier and that release must come in this order.`;
  const weakSites = [earlier.site, later.site].filter(({ isStrong }) => !isStrong);
  const atomics =
    weakSites.length === 1 ? `make the plain ${describeAction(weakSites[0])} atomic too` : 'make both atomic';
  // In a small launch, the first two threads of a grid-stride loop are enough to race.
  const mayBeGridWide = block.hasThread(earlier.thread) && later.site.instruction.opcode.space === 'global';
  const scopeNote = mayBeGridWide
    ? ' If a larger launch puts them in different blocks, it must be a barrier of the grid.'
    : '';
  return `Nothing orders the two. There must be ${barrier}.${scopeNote} Or ${atomics}, or have the ${first} release a flag that the ${second} acquires.`;
}

function describeMissingBarrier(thread: number, { block, threadIndex }: LaterAccess): string {
  if (!block.hasThread(thread)) return 'a grid barrier between them';
  return Math.floor((thread - block.firstRank) / WARP_SIZE) === Math.floor(threadIndex / WARP_SIZE)
    ? 'a warp sync or a block barrier between them, since the lanes of a warp do not run in lockstep'
    : 'a block barrier between them';
}

/** Returns the rule that the unordered accesses at `earlier` and `later` violate. */
export function selectRaceRule(earlier: AccessSite, later: AccessSite): RaceRule {
  if (earlier.isAsync && !later.isAsync) return 'async-copy';
  return earlier.isVolatile && later.isVolatile ? 'volatile-race' : 'race';
}

/** `writes` are the launch's recent strong writes, except those to the word of the race. */
export function describeRace(
  order: HappensBefore,
  writes: readonly LoggedWrite[],
  earlier: EarlierAccess,
  later: LaterAccess,
  element: ArrayElement,
): ThreadFault {
  const { clocks } = order;
  const participants: Participant[] = [
    {
      instruction: earlier.site.instruction,
      block: clocks.getBlockIndex(earlier.thread),
      thread: earlier.thread % clocks.threadsPerBlock,
      action: describeAction(earlier.site),
    },
    {
      instruction: later.site.instruction,
      block: later.block.index,
      thread: later.threadIndex,
      action: describeAction(later.site),
    },
  ];
  const rule = selectRaceRule(earlier.site, later.site);
  const name = `${element.array}[${element.index}]`;
  let message = `Two threads race on ${name}. `;
  if (rule === 'async-copy')
    message = `${name} is accessed while an asynchronous copy to it may be in flight. The copying thread must wait for the copy first, and a barrier after that wait must precede any other thread's access.`;
  else if (rule === 'volatile-race')
    message += `Both accesses are volatile, which orders nothing. ${explainMissingOrder(order, writes, earlier, later)} A fence between blocks is __threadfence(), and a warp sync is __syncwarp().`;
  else if (earlier.site.isStrong && later.site.isStrong)
    message +=
      "The scope is too narrow: both accesses are atomic, but one has its block's scope and the other is in another block. Give both the device's scope.";
  else message += explainMissingOrder(order, writes, earlier, later);
  return new ThreadFault(rule, message, later.site.instruction, later.threadIndex, {
    element,
    participants,
  });
}
