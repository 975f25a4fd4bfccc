// The shadow memory of an allocation or of a block's shared memory. Pages are allocated on first access.
import { SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import type { AccessRecords } from './access-records.js';
import { WORD_BYTES, type SyncVariable } from './sync-variable.js';
import { EMPTY_CLOCK } from './vector-clock.js';

export const PAGE_SHIFT = 12;
export const PAGE_MASK = (1 << PAGE_SHIFT) - 1;

/** The offsets in `ShadowPage.lists` of a cell's two lists. */
export const READS = 0;
export const WRITES = 1;

/** Whether the cell of `2 ** shift` bytes at `byte` of an access has changed. `changedWords` has a bit for each word. */
export function hasCellChanged(changedWords: number, byte: number, shift: number): boolean {
  const cellWordMask = shift > 2 ? (1 << (1 << (shift - 2))) - 1 : 1;
  return ((changedWords >> (byte >> 2)) & cellWordMask) !== 0;
}

export class ShadowPage {
  /** For each cell, the first record of its list of reads and of its list of writes. */
  lists: Int32Array;
  /** The synchronization variables, by the offset of their word in the page. */
  variables: Map<number, SyncVariable> | undefined = undefined;
  /** An upper bound of the clocks that were released to the page's evicted variables. */
  evictedClock = EMPTY_CLOCK;
  readonly #bytes: number;

  constructor(
    /** The generic address of the page's first byte. */
    readonly address: number,
    bytes: number,
    /** The base-2 logarithm of the cell size in bytes, which is that of the narrowest access so far. */
    public shift: number,
  ) {
    this.#bytes = bytes;
    this.lists = this.#createLists();
  }

  /** Returns the synchronization variable of the word that contains the byte at `offset`. */
  findVariable(offset: number): SyncVariable | undefined {
    return this.variables?.get(offset & -WORD_BYTES);
  }

  /** Narrows the cells to `2 ** shift` bytes. Each new cell gets a copy of the lists of the cell that contained it. */
  splitCells(shift: number, records: AccessRecords): void {
    const [old, partShift] = [this.lists, this.shift - shift];
    this.shift = shift;
    this.lists = this.#createLists();
    for (let cell = 0; 2 * cell < this.lists.length; cell++) {
      const isFirstPart = cell % (1 << partShift) === 0;
      for (const listKind of [READS, WRITES]) {
        const list = old[2 * (cell >> partShift) + listKind];
        this.lists[2 * cell + listKind] = isFirstPart ? list : records.copyList(list);
      }
    }
  }

  clearCells(records: AccessRecords): void {
    const { lists } = this;
    for (let index = 0; index < lists.length; index++)
      while (lists[index] !== 0) lists[index] = records.removeHead(lists[index]);
    this.variables = undefined;
    this.evictedClock = EMPTY_CLOCK;
  }

  #createLists(): Int32Array {
    return new Int32Array(2 * Math.ceil(this.#bytes / (1 << this.shift)));
  }
}

export class SegmentShadow {
  readonly pages: (ShadowPage | undefined)[];
  /** If true, no read of the segment can race, so none is recorded. */
  isReadOnly = false;
  /** For global memory whose initialization the host tracks: 0 for each byte that was unwritten at the launch. */
  initializedBytes: Uint8Array | undefined = undefined;
  #exemptStart = 0;
  #exemptEnd = 0;
  readonly #bytes: number;

  constructor(
    /** The high word of the segment's addresses. */
    readonly segment: number,
    bytes: number,
  ) {
    this.#bytes = bytes;
    this.pages = new Array<ShadowPage | undefined>(Math.ceil(bytes / (PAGE_MASK + 1)));
  }

  /** Exempts `bytes` bytes from `start` on from race reports and stale values. */
  exemptRange(start: number, bytes: number): void {
    this.#exemptStart = start;
    this.#exemptEnd = start + bytes;
  }

  /** Whether all of the `bytes` bytes at `offset` had no value when the launch or the block started. */
  startsUninitialized(offset: number, bytes: number): boolean {
    const { initializedBytes } = this;
    if (initializedBytes === undefined) return this.segment === SHARED_WINDOW;
    for (let byte = offset; byte < offset + bytes; byte++) if (initializedBytes[byte] !== 0) return false;
    return true;
  }

  isExempt(offset: number): boolean {
    return offset < this.#exemptEnd && offset >= this.#exemptStart;
  }

  /** Returns the page that contains `offset`, with cells of at most `2 ** shift` bytes. */
  getPage(offset: number, shift: number, records: AccessRecords): ShadowPage {
    const index = offset >>> PAGE_SHIFT;
    const page = this.pages[index];
    if (page === undefined) {
      const start = index * (PAGE_MASK + 1);
      const bytes = Math.min(this.#bytes - start, PAGE_MASK + 1);
      return (this.pages[index] = new ShadowPage(this.segment * SEGMENT_SPAN + start, bytes, shift));
    }
    if (page.shift > shift) page.splitCells(shift, records);
    return page;
  }
}
