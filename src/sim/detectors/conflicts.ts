// Compares each access with the recorded accesses to the same cell, and decides which records to keep.
import {
  ALL_DEVICE_SCOPE,
  CHANGED_MEMORY,
  CHUNK_MASK,
  CHUNK_SHIFT,
  FLAGS,
  SUBSUMES_STORE,
  SUBSUMES_OWN_POLLS,
  INFO,
  NEXT,
  READ_ANY_VALUE,
  READ_STALE_VALUE,
  SITE_SHIFT,
  THREAD,
  EPOCH,
  type AccessRecords,
} from '../memory-model/access-records.js';
import { areUnorderable, type AccessSite, type InstrumentedSites } from '../memory-model/access-site.js';
import type { BlockClocks, HappensBefore } from '../memory-model/happens-before.js';
import { READS, WRITES } from '../memory-model/shadow-memory.js';

const MAX_INT32 = 2 ** 31 - 1;

/**
 * In the methods, thread `threadIndex` of `block` executes `site`, and `cell` is the index in `lists` of the cell's
 * first list. A `findRacing` method returns the record of a racing access, or 0.
 */
export class Conflicts {
  /** If some global atomics have block scope, records from different blocks cannot subsume each other. */
  readonly #hasBlockScopeAtomics: boolean;
  /** Whether an access can be ordered before one of another block. */
  readonly #canOrderBlocks: boolean;
  readonly #order: HappensBefore;
  readonly #records: AccessRecords;
  readonly #sites: readonly AccessSite[];

  constructor(order: HappensBefore, records: AccessRecords, { accesses: sites, fences }: InstrumentedSites) {
    this.#canOrderBlocks = [...sites, ...fences].some(({ releases }) => releases);
    this.#order = order;
    this.#records = records;
    this.#sites = sites;
    this.#hasBlockScopeAtomics = sites.some(
      ({ isStrong, hasDeviceScope, instruction }) =>
        isStrong && !hasDeviceScope && instruction.opcode.space !== 'shared',
    );
  }

  getSite(record: number): AccessSite {
    return this.#sites[this.#records.readField(record, INFO) >>> SITE_SHIFT];
  }

  /** Whether any write that can race with a further weak read of `cell` by `block` also races with one of its last two reads. */
  hasCoveringReads(lists: Int32Array, cell: number, block: BlockClocks): boolean {
    const { chunks } = this.#records;
    const first = lists[cell + READS];
    const firstChunk = chunks[first >>> CHUNK_SHIFT];
    const firstOffset = first & CHUNK_MASK;
    const second = firstChunk[firstOffset + NEXT];
    if (second === 0) return false;
    const secondChunk = chunks[second >>> CHUNK_SHIFT];
    const secondOffset = second & CHUNK_MASK;
    const firstThread = firstChunk[firstOffset + THREAD];
    const secondThread = secondChunk[secondOffset + THREAD];
    const firstSite = this.#sites[firstChunk[firstOffset + INFO] >>> SITE_SHIFT];
    const secondSite = this.#sites[secondChunk[secondOffset + INFO] >>> SITE_SHIFT];
    const { clocks } = this.#order;
    if (clocks.getBlockIndex(firstThread) !== clocks.getBlockIndex(secondThread))
      return !this.#canOrderBlocks && !firstSite.isStrong && !secondSite.isStrong;
    return (
      block.hasThread(firstThread) &&
      secondChunk[secondOffset + EPOCH] > block.epoch &&
      areUnorderable(firstSite, firstThread - block.firstRank, secondSite, secondThread - block.firstRank)
    );
  }

  /** `effect` is what the access did to this cell. A silent store wrote the value that the cell already had. */
  findRacingWrite(
    lists: Int32Array,
    cell: number,
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
    effect: 'read' | 'write' | 'silent store',
  ): number {
    const records = this.#records;
    const order = this.#order;
    const sites = this.#sites;
    const { minEpoch } = block.clock;
    let hasSameBits = effect === 'silent store';
    let isObserved = false;
    let overwriteEpoch = MAX_INT32;
    for (let record = lists[cell + WRITES]; record !== 0;) {
      const chunk = records.chunks[record >>> CHUNK_SHIFT];
      const offset = record & CHUNK_MASK;
      const epoch = chunk[offset + EPOCH];
      if (epoch <= minEpoch || (site.hasDeviceScope && chunk[offset + INFO] & ALL_DEVICE_SCOPE)) break;
      const thread = chunk[offset + THREAD];
      const other = sites[chunk[offset + INFO] >>> SITE_SHIFT];
      const isOrdered: boolean =
        (isObserved && other.isStrong) || order.isOrderedBefore(thread, epoch, block, threadIndex);
      const isRaceFree =
        isOrdered ||
        (hasSameBits && other.kind === 'store') ||
        areMorallyStrong(thread, other, block, site) ||
        (effect === 'read' && isWordEmulation(site, other)) ||
        ((chunk[offset + INFO] & CHANGED_MEMORY) === 0 && isWordEmulation(other, site)) ||
        (other.isStrong && this.#isOrderedByPoll(lists, cell, record, overwriteEpoch, block, threadIndex));
      if (!isRaceFree) return record;
      // An update reads the preceding write, so an access that is ordered after the update is ordered after that
      // write.
      const readsNext = other.kind === 'update' && (chunk[offset + INFO] & SUBSUMES_STORE) === 0;
      isObserved = isOrdered && readsNext;
      if (!readsNext) overwriteEpoch = epoch;
      if (chunk[offset + INFO] & CHANGED_MEMORY) hasSameBits = false;
      record = chunk[offset + NEXT];
    }
    return 0;
  }

  findRacingRead(
    lists: Int32Array,
    cell: number,
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
  ): number {
    const records = this.#records;
    const order = this.#order;
    const sites = this.#sites;
    const { minEpoch } = block.clock;
    for (let record = lists[cell + READS]; record !== 0;) {
      const chunk = records.chunks[record >>> CHUNK_SHIFT];
      const offset = record & CHUNK_MASK;
      const epoch = chunk[offset + EPOCH];
      if (epoch <= minEpoch || (site.hasDeviceScope && chunk[offset + INFO] & ALL_DEVICE_SCOPE)) break;
      const thread = chunk[offset + THREAD];
      const other = sites[chunk[offset + INFO] >>> SITE_SHIFT];
      if (
        !order.isOrderedBefore(thread, epoch, block, threadIndex) &&
        !areMorallyStrong(thread, other, block, site) &&
        !isWordEmulation(other, site)
      )
        return record;
      record = chunk[offset + NEXT];
    }
    return 0;
  }

  /**
   * Records a read. It subsumes a read that happens before it, since a later write that races with that one races with
   * this one too.
   */
  addRead(
    lists: Int32Array,
    cell: number,
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
    ownFlags: number,
  ): void {
    const records = this.#records;
    const order = this.#order;
    const sites = this.#sites;
    const reader = block.firstRank + threadIndex;
    let list = lists[cell + READS];
    let flags = ownFlags | (site.hasDeviceScope ? ALL_DEVICE_SCOPE : 0);
    while (list !== 0) {
      const chunk = records.chunks[list >>> CHUNK_SHIFT];
      const offset = list & CHUNK_MASK;
      const thread = chunk[offset + THREAD];
      const epoch = chunk[offset + EPOCH];
      const info = chunk[offset + INFO];
      const other = sites[info >>> SITE_SHIFT];
      // A strong read is also evidence of which write its thread observed, so only a repeat or a barrier subsumes it.
      const isRepeated =
        other.isStrong && thread === reader && epoch > records.getNewestEpoch(lists[cell + WRITES]);
      const isSubsumed =
        canSubsume(site, other) &&
        (other.isStrong
          ? isRepeated || epoch <= block.clock.minEpoch
          : order.isOrderedBefore(thread, epoch, block, threadIndex));
      if (!isSubsumed && records.canGrow(info)) break;
      flags |= info & FLAGS;
      if (other.isStrong) flags |= isSubsumed && isRepeated ? SUBSUMES_OWN_POLLS : READ_ANY_VALUE;
      list = records.removeHead(list);
      if (!isSubsumed) break;
    }
    lists[cell + READS] = records.prependRecord(list, reader, order.currentEpoch, site.index, flags);
  }

  addWrite(
    lists: Int32Array,
    cell: number,
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
    changes: boolean,
  ): void {
    const records = this.#records;
    let list = lists[cell + WRITES];
    let flags = (changes ? CHANGED_MEMORY : 0) | (site.hasDeviceScope ? ALL_DEVICE_SCOPE : 0);
    if (list !== 0) {
      const info = records.readField(list, INFO);
      const other = this.#sites[info >>> SITE_SHIFT];
      // A swap that preserves this cell may be a narrow atomic on its neighbor, and must not inherit another's change.
      const keptFlags = site.isCompareExchange && !changes ? FLAGS & ~CHANGED_MEMORY : FLAGS;
      // A store's epoch shows which polls came too late to observe the writes before it, so it stays if there are any.
      const isChained =
        site.kind === 'update' &&
        (info & FLAGS & ~keptFlags) === 0 &&
        (other.kind === 'update' || records.readField(list, NEXT) === 0) &&
        canSubsume(site, other) &&
        (!this.#hasBlockScopeAtomics || block.hasThread(records.readField(list, THREAD)));
      // A write that changes the cell keeps its predecessor, since a later store of the new value races only with
      // that.
      const isSubsumed = !changes && this.#isSubsumed(list, block, threadIndex, site);
      if (isChained || isSubsumed || !records.canGrow(info)) {
        flags |= (info & keptFlags) | (site.kind === 'update' && other.kind === 'store' ? SUBSUMES_STORE : 0);
        list = records.removeHead(list);
      } else if (changes) {
        for (
          let next;
          (next = records.readField(list, NEXT)) !== 0 && this.#isSubsumed(next, block, threadIndex, site);
        )
          records.removeNextRecord(list, other.kind === 'update' ? SUBSUMES_STORE : 0);
      }
    }
    lists[cell + WRITES] = records.prependRecord(
      list,
      block.firstRank + threadIndex,
      this.#order.currentEpoch,
      site.index,
      flags,
    );
  }

  #isSubsumed(record: number, block: BlockClocks, threadIndex: number, site: AccessSite): boolean {
    const other = this.getSite(record);
    return (
      other.kind === 'store' && canSubsume(site, other) && this.isOrderedBefore(record, block, threadIndex)
    );
  }

  isOrderedBefore(record: number, block: BlockClocks, threadIndex: number): boolean {
    return this.#order.isOrderedBefore(
      this.#records.readField(record, THREAD),
      this.#records.readField(record, EPOCH),
      block,
      threadIndex,
    );
  }

  /**
   * Whether a strong read of `cell` observed `write` and happens before the current access. Such a read
   * orders `write` itself, even without an acquire. `overwriteEpoch` is the epoch of the store that replaced it.
   */
  #isOrderedByPoll(
    lists: Int32Array,
    cell: number,
    write: number,
    overwriteEpoch: number,
    block: BlockClocks,
    threadIndex: number,
  ): boolean {
    const records = this.#records;
    const order = this.#order;
    const writeEpoch = records.readField(write, EPOCH);
    const writer = order.clocks.getBlockIndex(records.readField(write, THREAD));
    for (let poll = lists[cell + READS]; poll !== 0; poll = records.readField(poll, NEXT)) {
      const [thread, epoch, info] = [THREAD, EPOCH, INFO].map((word) => records.readField(poll, word));
      if (epoch <= writeEpoch) break;
      if ((info & FLAGS) === READ_ANY_VALUE) return true;
      const { isStrong, hasDeviceScope } = this.getSite(poll);
      const canObserve =
        isStrong &&
        ((hasDeviceScope && this.getSite(write).hasDeviceScope) ||
          order.clocks.getBlockIndex(thread) === writer);
      const earliest = info & SUBSUMES_OWN_POLLS ? writeEpoch + 1 : epoch;
      // A stale read can have observed any write except the newest.
      const wasCurrent = info & READ_STALE_VALUE ? write !== lists[cell + WRITES] : epoch <= overwriteEpoch;
      if (canObserve && wasCurrent && order.isOrderedBefore(thread, earliest, block, threadIndex))
        return true;
    }
    return false;
  }
}

/** Whether the access by `thread` at `other` and the access in `block` at `site` are atomic with respect to each other. */
function areMorallyStrong(thread: number, other: AccessSite, block: BlockClocks, site: AccessSite): boolean {
  return (
    site.isStrong &&
    other.isStrong &&
    ((site.hasDeviceScope && other.hasDeviceScope) || block.hasThread(thread))
  );
}

/** Whether every access that can race with one at `old` can also race with one at `site`. */
function canSubsume(site: AccessSite, old: AccessSite): boolean {
  return (
    site.isStrong === old.isStrong &&
    site.hasDeviceScope === old.hasDeviceScope &&
    site.shift === old.shift &&
    site.purpose === old.purpose
  );
}

/**
 * Whether the access at `wide`, which leaves the cell of `narrow` unchanged, may be part of an 8- or 16-bit atomic. The
 * hardware has no such atomics, so they load and swap the whole word, and preserve its other bytes.
 */
function isWordEmulation(wide: AccessSite, narrow: AccessSite): boolean {
  return (
    narrow.shift < 2 && wide.shift === 2 && wide.isStrong && (wide.kind === 'load' || wide.isCompareExchange)
  );
}
