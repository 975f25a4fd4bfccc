// Finds data races and reads of uninitialized memory, by checking each access against its shadow cells.
import { SCRATCH, type ArrayNames } from '../machine/array-names.js';
import type { FaultReporter } from '../machine/fault.js';
import { SEGMENT_SPAN } from '../machine/memory.js';
import { CHANGED_MEMORY, EPOCH, THREAD, type AccessRecords } from '../memory-model/access-records.js';
import type { AccessSite, InstrumentedSites } from '../memory-model/access-site.js';
import type { HappensBefore } from '../memory-model/happens-before.js';
import {
  hasCellChanged,
  PAGE_MASK,
  PAGE_SHIFT,
  READS,
  WRITES,
  type SegmentShadow,
} from '../memory-model/shadow-memory.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';
import type { AsyncCopies } from './async-copies.js';
import { Conflicts } from './conflicts.js';
import { describeRace, selectRaceRule, type EarlierAccess } from './race-report.js';
import type { FilteredBlock } from './shared-fast-path.js';
import { StrongWriteLog, type LoggedWrite } from './strong-write-log.js';
import type { UninitializedReads } from './uninitialized-reads.js';
import { VolatileConflicts } from './volatile-conflicts.js';

/** The race detector's state for one resident block. */
export interface CheckedBlock extends FilteredBlock {
  readonly uninitializedReads: UninitializedReads;
  /** Set if the kernel has asynchronous copies. */
  readonly asyncCopies: AsyncCopies | undefined;
}

/** Whether any of the `cellCount` cells from index `firstCell` of `lists` has a recorded write. */
function hasWrites(lists: Int32Array, firstCell: number, cellCount: number): boolean {
  for (let cell = firstCell; cell < firstCell + 2 * cellCount; cell += 2)
    if (lists[cell + WRITES] !== 0) return true;
  return false;
}

/** Checks a read of bytes that no thread of the launch has written. The parameters are as in `RaceDetector`. */
function checkInitialization(
  block: CheckedBlock,
  threadIndex: number,
  site: AccessSite,
  shadow: SegmentShadow,
  offset: number,
): void {
  if (shadow.startsUninitialized(offset, site.bytes))
    block.uninitializedReads.addRead(threadIndex, site, shadow.segment, offset);
}

/** In the methods, thread `threadIndex` of `block` executes `site` at the byte `offset` of the segment of `shadow`. */
export class RaceDetector {
  readonly strongWrites = new StrongWriteLog();
  /** Set if the kernel has volatile loads that do not poll. */
  readonly volatileConflicts: VolatileConflicts | undefined;
  readonly #order: HappensBefore;
  readonly #records: AccessRecords;
  readonly #conflicts: Conflicts;
  readonly #names: ArrayNames;
  readonly #reporter: FaultReporter;
  readonly #hasNarrowWeakAccesses: boolean;

  constructor(
    order: HappensBefore,
    records: AccessRecords,
    instrumentedSites: InstrumentedSites,
    names: ArrayNames,
    reporter: FaultReporter,
  ) {
    const sites = instrumentedSites.accesses;
    this.#order = order;
    this.#records = records;
    this.#conflicts = new Conflicts(order, records, instrumentedSites);
    this.volatileConflicts = sites.some(({ purpose }) => purpose)
      ? new VolatileConflicts(order, records, this.#conflicts, sites)
      : undefined;
    this.#names = names;
    this.#hasNarrowWeakAccesses = sites.some(({ isStrong, shift }) => !isStrong && shift < 2);
    this.#reporter = reporter;
  }

  /**
   * The fast path for streaming through a global array: records a weak write to one cell that no other thread has
   * accessed. Returns false, with nothing recorded, for any other write.
   */
  tryRecordFirstWrite(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
    hasChanged: boolean,
  ): boolean {
    const page = shadow.pages[offset >>> PAGE_SHIFT];
    if (page === undefined || site.bytes !== 1 << page.shift || page.variables !== undefined) return false;
    const records = this.#records;
    const { lists } = page;
    const cell = 2 * ((offset & PAGE_MASK) >> page.shift);
    const thread = block.firstRank + threadIndex;
    if (lists[cell + WRITES] !== 0) return false;
    if (lists[cell + READS] !== 0 && !records.isSingleRecordBy(lists[cell + READS], thread)) return false;
    lists[cell + WRITES] = records.createList(
      thread,
      this.#order.currentEpoch,
      site.index,
      hasChanged ? CHANGED_MEMORY : 0,
    );
    return true;
  }

  /** Checks a weak read of global memory, most of which goes to cells that the launch has not written. */
  checkGlobalRead(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
  ): void {
    const { lists, shift } = shadow.getPage(offset, site.shift, this.#records);
    const firstCell = 2 * ((offset & PAGE_MASK) >> shift);
    const cellCount = site.bytes >> shift;
    if (hasWrites(lists, firstCell, cellCount))
      return this.checkRead(block, threadIndex, site, shadow, offset, 0);
    if (shadow.initializedBytes !== undefined) checkInitialization(block, threadIndex, site, shadow, offset);
    for (let cell = firstCell; cell < firstCell + 2 * cellCount; cell += 2) {
      if (lists[cell + READS] === 0)
        lists[cell + READS] = this.#records.createList(
          block.firstRank + threadIndex,
          this.#order.currentEpoch,
          site.index,
          0,
        );
      else if (!this.#conflicts.hasCoveringReads(lists, cell, block))
        this.#conflicts.addRead(lists, cell, block, threadIndex, site, 0);
    }
  }

  /** `flags` are stored in the record of the read. */
  checkRead(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
    flags: number,
  ): void {
    const conflicts = this.#conflicts;
    const { lists, shift } = shadow.getPage(offset, site.shift, this.#records);
    const firstCell = 2 * ((offset & PAGE_MASK) >> shift);
    const endCell = firstCell + 2 * (site.bytes >> shift);
    let isWritten = false;
    for (let cell = firstCell; cell < endCell; cell += 2) {
      if (lists[cell + WRITES] !== 0) {
        isWritten = true;
        let record = conflicts.findRacingWrite(lists, cell, block, threadIndex, site, 'read');
        if (site.purpose)
          record ||= this.volatileConflicts!.findRacingWrite(lists, cell, block, threadIndex, site);
        if (record !== 0)
          this.#reportRace(
            record,
            block,
            threadIndex,
            site,
            shadow,
            offset + (((cell - firstCell) / 2) << shift),
          );
      }
      conflicts.addRead(lists, cell, block, threadIndex, site, flags);
    }
    if (!isWritten) checkInitialization(block, threadIndex, site, shadow, offset);
  }

  /** `changedWords` has a bit for each 32-bit word of the access whose value has changed. */
  checkWrite(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
    changedWords: number,
  ): void {
    const conflicts = this.#conflicts;
    const { lists, shift } = shadow.getPage(offset, site.shift, this.#records);
    let cell = 2 * ((offset & PAGE_MASK) >> shift);
    if (site.kind === 'update' && !site.isExchange && !hasWrites(lists, cell, site.bytes >> shift))
      checkInitialization(block, threadIndex, site, shadow, offset);
    for (let byte = 0; byte < site.bytes; byte += 1 << shift, cell += 2) {
      const hasChanged = hasCellChanged(changedWords, byte, shift);
      let record =
        conflicts.findRacingWrite(
          lists,
          cell,
          block,
          threadIndex,
          site,
          !hasChanged && site.kind === 'store' ? 'silent store' : 'write',
        ) || conflicts.findRacingRead(lists, cell, block, threadIndex, site);
      if (site.isVolatile && hasChanged)
        record ||= this.volatileConflicts?.findRacingRead(lists, cell, block, threadIndex) ?? 0;
      if (record !== 0) this.#reportRace(record, block, threadIndex, site, shadow, offset + byte);
      conflicts.addWrite(lists, cell, block, threadIndex, site, hasChanged);
    }
  }

  /**
   * Checks a successful compare-and-swap, where `changedBits` is the XOR of the old and the new low word. If it may be an
   * 8- or 16-bit atomic, a narrow access races with it only on the bytes that it changed.
   */
  checkSwap(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
    changedWords: number,
    changedBits: number,
  ): void {
    const isWithinHalfWord = changedBits >>> 16 === 0 || changedBits << 16 === 0;
    if (!this.#hasNarrowWeakAccesses || site.bytes !== WORD_BYTES || !isWithinHalfWord)
      return this.checkWrite(block, threadIndex, site, shadow, offset, changedWords);
    const conflicts = this.#conflicts;
    const { lists } = shadow.getPage(offset, 0, this.#records);
    const firstCell = 2 * (offset & PAGE_MASK);
    if (!hasWrites(lists, firstCell, WORD_BYTES))
      checkInitialization(block, threadIndex, site, shadow, offset);
    for (let byte = 0, cell = firstCell; byte < WORD_BYTES; byte++, cell += 2) {
      const hasChanged = ((changedBits >>> (8 * byte)) & 0xff) !== 0;
      let record = conflicts.findRacingWrite(
        lists,
        cell,
        block,
        threadIndex,
        site,
        hasChanged ? 'write' : 'read',
      );
      if (hasChanged) record ||= conflicts.findRacingRead(lists, cell, block, threadIndex, site);
      if (record !== 0) this.#reportRace(record, block, threadIndex, site, shadow, offset + byte);
      conflicts.addWrite(lists, cell, block, threadIndex, site, hasChanged);
    }
  }

  /** Checks an access of shared memory against the copies in flight, or adds it to them. `block` must track copies. */
  checkAsyncCopies(block: CheckedBlock, threadIndex: number, site: AccessSite, offset: number): void {
    if (site.isAsync) return block.asyncCopies!.startCopy(threadIndex, site, offset);
    const copy = block.asyncCopies!.findCopy(offset, site.bytes);
    if (!copy) return;
    const earlier = {
      site: copy.site,
      thread: block.firstRank + copy.threadIndex,
      epoch: this.#order.currentEpoch,
    };
    this.#reportAccesses(
      earlier,
      block,
      threadIndex,
      site,
      block.sharedShadow,
      Math.max(offset, copy.offset),
    );
  }

  /** Completes the thread's copies but for its newest `groupCount` groups. They count as written by this wait. */
  completeAsyncCopies(block: CheckedBlock, threadIndex: number, groupCount: number): void {
    for (const { site, offset } of block.asyncCopies?.completeGroups(threadIndex, groupCount) ?? []) {
      const { lists, shift } = block.sharedShadow.getPage(offset, site.shift, this.#records);
      const firstCell = 2 * ((offset & PAGE_MASK) >> shift);
      for (let cell = firstCell; cell < firstCell + 2 * (site.bytes >> shift); cell += 2)
        this.#conflicts.addWrite(lists, cell, block, threadIndex, site, false);
    }
  }

  /** Reports a race with the earlier access in `record`, unless the memory is exempt. */
  #reportRace(
    record: number,
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
  ): void {
    if (shadow.isExempt(offset)) return;
    const earlier = {
      site: this.#conflicts.getSite(record),
      thread: this.#records.readField(record, THREAD),
      epoch: this.#records.readField(record, EPOCH),
    };
    block.uninitializedReads.removeRead(earlier.site);
    this.#reportAccesses(earlier, block, threadIndex, site, shadow, offset);
  }

  #reportAccesses(
    earlier: EarlierAccess,
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    shadow: SegmentShadow,
    offset: number,
  ): void {
    this.#reporter.reportFault(
      selectRaceRule(earlier.site, site),
      block.index,
      [earlier.site.instruction, site.instruction],
      () => {
        const element = this.#names.findElement(
          shadow.segment,
          offset,
          Math.min(site.shift, earlier.site.shift),
        );
        const wordAddress = shadow.segment * SEGMENT_SPAN + offset - (offset % 4);
        // The library's barriers before the earlier access were not meant to order it.
        const writes = this.strongWrites
          .listSince(earlier.epoch)
          .filter(
            (write) =>
              write.address !== wordAddress && (write.epoch >= earlier.epoch || !this.#isInScratch(write)),
          );
        return describeRace(this.#order, writes, earlier, { site, block, threadIndex }, element);
      },
    );
  }

  #isInScratch({ address }: LoggedWrite): boolean {
    return (
      this.#names.findEnclosingArray(Math.floor(address / SEGMENT_SPAN), address % SEGMENT_SPAN).name ===
      SCRATCH
    );
  }
}
