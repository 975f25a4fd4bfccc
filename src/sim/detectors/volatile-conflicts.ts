// Finds unordered volatile accesses to data. The PTX memory model allows them, but they mean that a fence is missing.
import { CHANGED_MEMORY, INFO, NEXT, THREAD, type AccessRecords } from '../memory-model/access-records.js';
import type { AccessSite } from '../memory-model/access-site.js';
import type { BlockClocks, HappensBefore } from '../memory-model/happens-before.js';
import { READS, WRITES } from '../memory-model/shadow-memory.js';
import type { Conflicts } from './conflicts.js';

/** The parameters and the results of the `findRacing` methods are as in `Conflicts`. */
export class VolatileConflicts {
  readonly #order: HappensBefore;
  readonly #records: AccessRecords;
  readonly #conflicts: Conflicts;
  /** By thread rank: the epoch of its last strong write. Set only if the kernel has loads of messages. */
  readonly #lastWriteEpochs: Map<number, number> | undefined;

  constructor(
    order: HappensBefore,
    records: AccessRecords,
    conflicts: Conflicts,
    sites: readonly AccessSite[],
  ) {
    this.#order = order;
    this.#records = records;
    this.#conflicts = conflicts;
    this.#lastWriteEpochs = sites.some(({ purpose }) => purpose === 'message') ? new Map() : undefined;
  }

  /** The thread with rank `thread` makes a strong write. */
  recordStrongWrite(thread: number): void {
    this.#lastWriteEpochs?.set(thread, this.#order.currentEpoch);
  }

  /** `site` is a volatile load that has a purpose. */
  findRacingWrite(
    lists: Int32Array,
    cell: number,
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
  ): number {
    if (site.purpose === 'test') return 0;
    const records = this.#records;
    for (let write = lists[cell + WRITES]; write !== 0; write = records.readField(write, NEXT)) {
      if (
        !this.#conflicts.getSite(write).isVolatile ||
        this.#conflicts.isOrderedBefore(write, block, threadIndex)
      )
        break;
      if ((records.readField(write, INFO) & CHANGED_MEMORY) === 0) continue;
      const hasWrittenSince =
        (this.#lastWriteEpochs?.get(records.readField(write, THREAD)) ?? 0) >
        records.getNewestEpoch(lists[cell + WRITES]);
      return (site.purpose === 'data' || hasWrittenSince) && !this.#isFlag(lists, cell) ? write : 0;
    }
    return 0;
  }

  /** The current access is a volatile store that changes `cell`. */
  findRacingRead(lists: Int32Array, cell: number, block: BlockClocks, threadIndex: number): number {
    for (let read = lists[cell + READS]; read !== 0; read = this.#records.readField(read, NEXT)) {
      if (
        this.#conflicts.getSite(read).purpose === 'data' &&
        !this.#conflicts.isOrderedBefore(read, block, threadIndex)
      )
        return this.#isFlag(lists, cell) ? 0 : read;
    }
    return 0;
  }

  /** Whether `cell` has been polled or updated atomically, which shows that it is meant for unordered accesses. */
  #isFlag(lists: Int32Array, cell: number): boolean {
    for (const listKind of [READS, WRITES]) {
      for (
        let record = lists[cell + listKind];
        record !== 0;
        record = this.#records.readField(record, NEXT)
      ) {
        const { isStrong, isVolatile, kind, purpose } = this.#conflicts.getSite(record);
        if (isStrong && (!isVolatile || (kind === 'load' && purpose === undefined))) return true;
      }
    }
    return false;
  }
}
