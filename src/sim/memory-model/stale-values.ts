// Weak memory: with a seed, lets a strong load read an overwritten value where coherence and happens-before allow it.
import type { AccessSite } from './access-site.js';
import type { BlockClocks, HappensBefore } from './happens-before.js';
import {
  isSameScalarSize,
  truncateHistory,
  WORD_BYTES,
  type StrongWrite,
  type SyncVariable,
} from './sync-variable.js';

/** Once this many unordered threads have read a write, the writes before it are discarded. */
const MAX_READERS = 64;

/** Generated code loads from this view, instead of from memory, after `StaleValues.completeLoad` has returned true. */
export const STALE_VALUE = new DataView(new ArrayBuffer(2 * WORD_BYTES));

/** In the methods, the reader is thread `threadIndex` of `block`, and `writeIndex` indexes `variable.writes`. */
export class StaleValues {
  readonly #order: HappensBefore;
  readonly #shouldReadStale: () => boolean;

  /** `shouldReadStale` decides at random whether a load ignores one more write. */
  constructor(order: HappensBefore, shouldReadStale: () => boolean) {
    this.#order = order;
    this.#shouldReadStale = shouldReadStale;
  }

  /** Returns the index of the write that the load at `site` reads, or -1 for the value before all of them. */
  chooseWrite(variable: SyncVariable, site: AccessSite, block: BlockClocks, threadIndex: number): number {
    const { writes } = variable;
    let index = writes.length - 1;
    if (!isSameScalarSize(site, writes[index].site)) return index;
    const oldest = variable.hasFullHistory ? -1 : 0;
    while (index > oldest && this.#shouldReadStale() && !this.#mustObserve(writes[index], block, threadIndex))
      index--;
    return index;
  }

  /** Records a load of the write at `writeIndex`. If it is not the newest, sets `STALE_VALUE` and returns true. */
  completeLoad(variable: SyncVariable, writeIndex: number, block: BlockClocks, threadIndex: number): boolean {
    const overwrite = variable.writes.at(writeIndex + 1);
    if (writeIndex >= 0) this.recordReader(variable, writeIndex, block, threadIndex);
    if (!overwrite) return false;
    STALE_VALUE.setInt32(0, overwrite.oldLow, true);
    STALE_VALUE.setInt32(WORD_BYTES, overwrite.oldHigh, true);
    return true;
  }

  /** Read-read coherence: no load that is ordered after this read may return a write before `writeIndex`. */
  recordReader(variable: SyncVariable, writeIndex: number, block: BlockClocks, threadIndex: number): void {
    const write = variable.writes[writeIndex];
    if (
      (writeIndex === 0 && !variable.hasFullHistory) ||
      this.#isOrderedAfterAccess(write, block, threadIndex)
    )
      return;
    if (
      (write.readers ??= []).push(block.firstRank + threadIndex, this.#order.currentEpoch) >
      2 * MAX_READERS
    )
      truncateHistory(variable, variable.writes.length - writeIndex);
  }

  #mustObserve(write: StrongWrite, block: BlockClocks, threadIndex: number): boolean {
    return (
      this.#isOrderedAfterAccess(write, block, threadIndex) ||
      this.#order.isFencedSince(write.epoch, block, threadIndex)
    );
  }

  /** Whether `write`, or a read of it, happens before the current access. */
  #isOrderedAfterAccess(
    { thread, epoch, readers = [] }: StrongWrite,
    block: BlockClocks,
    threadIndex: number,
  ): boolean {
    for (let index = readers.length - 2; index >= 0; index -= 2)
      if (this.#order.isOrderedBefore(readers[index], readers[index + 1], block, threadIndex)) return true;
    return this.#order.isOrderedBefore(thread, epoch, block, threadIndex);
  }
}
