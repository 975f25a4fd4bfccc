// Records the weak accesses to shared memory that a block barrier separates from every conflicting access. They are most
// of the accesses of a tiled kernel, and need none of the comparisons of `Conflicts`.
import {
  CHANGED_MEMORY,
  CHUNK_MASK,
  CHUNK_SHIFT,
  INFO,
  SITE_SHIFT,
  THREAD,
  type AccessRecords,
} from '../memory-model/access-records.js';
import { areUnorderable, type AccessSite } from '../memory-model/access-site.js';
import type { BlockClocks, HappensBefore } from '../memory-model/happens-before.js';
import type { ReadFilter } from '../memory-model/read-filter.js';
import {
  hasCellChanged,
  PAGE_MASK,
  PAGE_SHIFT,
  READS,
  WRITES,
  type SegmentShadow,
} from '../memory-model/shadow-memory.js';

export interface FilteredBlock extends BlockClocks {
  readonly sharedShadow: SegmentShadow;
  readonly readFilter: ReadFilter;
}

/**
 * In the methods, thread `threadIndex` of `block` executes `site` at the byte `offset` of shared memory. They return
 * false, with nothing recorded, if the access needs the general check.
 */
export class SharedFastPath {
  readonly #order: HappensBefore;
  readonly #records: AccessRecords;
  readonly #sites: readonly AccessSite[];

  constructor(order: HappensBefore, records: AccessRecords, sites: readonly AccessSite[]) {
    this.#order = order;
    this.#records = records;
    this.#sites = sites;
  }

  /** Handles the first read since the barrier, and a read that makes all later ones redundant, which it marks. */
  tryRecordRead(block: FilteredBlock, threadIndex: number, site: AccessSite, offset: number): boolean {
    const page = block.sharedShadow.pages[offset >>> PAGE_SHIFT];
    if (page === undefined || page.shift > site.shift) return false;
    const records = this.#records;
    const { lists, shift } = page;
    const firstCell = 2 * ((offset & PAGE_MASK) >> shift);
    const endCell = firstCell + 2 * (site.bytes >> shift);
    const isFirst = records.getNewestEpoch(lists[firstCell + READS]) <= block.epoch;
    for (let cell = firstCell; cell < endCell; cell += 2) {
      if (lists[cell + WRITES] === 0 || records.getNewestEpoch(lists[cell + WRITES]) > block.epoch)
        return false;
      const reads = lists[cell + READS];
      if (isFirst !== records.getNewestEpoch(reads) <= block.epoch) return false;
      if (!isFirst && !this.#isUnorderableWith(reads, block, threadIndex, site)) return false;
    }
    const thread = block.firstRank + threadIndex;
    const epoch = this.#order.currentEpoch;
    for (let cell = firstCell + READS; cell < endCell; cell += 2) {
      lists[cell] = isFirst
        ? records.replaceList(lists[cell], thread, epoch, site.index, 0)
        : records.prependRecord(lists[cell], thread, epoch, site.index, 0);
    }
    if (!isFirst) block.readFilter.markRead(offset, site.bytes);
    return true;
  }

  /** Handles the first access since the barrier. `changedWords` has a bit for each word whose value has changed. */
  tryRecordWrite(
    block: FilteredBlock,
    threadIndex: number,
    site: AccessSite,
    offset: number,
    changedWords: number,
  ): boolean {
    const page = block.sharedShadow.pages[offset >>> PAGE_SHIFT];
    if (page === undefined || page.shift > site.shift || page.variables !== undefined) return false;
    const records = this.#records;
    const { lists, shift } = page;
    const firstCell = 2 * ((offset & PAGE_MASK) >> shift);
    const endCell = firstCell + 2 * (site.bytes >> shift);
    for (let list = firstCell; list < endCell; list++)
      if (records.getNewestEpoch(lists[list]) > block.epoch) return false;
    const thread = block.firstRank + threadIndex;
    for (let cell = firstCell + WRITES, byte = 0; cell < endCell; cell += 2, byte += 1 << shift) {
      const flags = hasCellChanged(changedWords, byte, shift) ? CHANGED_MEMORY : 0;
      lists[cell] = records.replaceList(lists[cell], thread, this.#order.currentEpoch, site.index, flags);
    }
    return true;
  }

  /** Whether no write before the next barrier can be ordered after both this read and the newest of `reads`. */
  #isUnorderableWith(reads: number, block: BlockClocks, threadIndex: number, site: AccessSite): boolean {
    const chunk = this.#records.chunks[reads >>> CHUNK_SHIFT];
    const offset = reads & CHUNK_MASK;
    const other = this.#sites[chunk[offset + INFO] >>> SITE_SHIFT];
    return areUnorderable(site, threadIndex, other, chunk[offset + THREAD] - block.firstRank);
  }
}
