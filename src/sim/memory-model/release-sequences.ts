// Carries vector clocks from strong writes to the strong reads that observe them, through synchronization variables.
import type { AccessSite, InstrumentedSites } from './access-site.js';
import type { BlockClocks, HappensBefore, ReleasedClocks } from './happens-before.js';
import type { ShadowPage } from './shadow-memory.js';
import {
  isSameScalarSize,
  truncateHistory,
  WORD_BYTES,
  type StrongWrite,
  type SyncVariable,
} from './sync-variable.js';
import { createUniformClock, EMPTY_CLOCK } from './vector-clock.js';

/** The newest write, and three stale values. */
const MAX_HISTORY_LENGTH = 4;
const MAX_VARIABLES = 2 ** 16;

/** In the methods, thread `threadIndex` of `block` executes `site`, and `offset` is a byte offset in `page`. */
export class ReleaseSequences {
  readonly #order: HappensBefore;
  readonly #keepsHistory: boolean;
  readonly #hasBlockScope: boolean;
  /** Whether the kernel has both 64-bit and narrower strong accesses. */
  readonly #hasMixedSizes: boolean;
  /** The pages that have synchronization variables. */
  readonly #pages = new Set<ShadowPage>();
  #variableCount = 0;

  /** With `keepsHistory`, overwritten writes are kept for `StaleValues`. */
  constructor(order: HappensBefore, { accesses, fences }: InstrumentedSites, keepsHistory: boolean) {
    this.#order = order;
    this.#keepsHistory = keepsHistory;
    this.#hasBlockScope = [...accesses, ...fences].some(
      (site) => !site.hasDeviceScope && (site.acquires || site.releases),
    );
    this.#hasMixedSizes =
      new Set(accesses.filter((site) => site.isStrong).map((site) => site.shift > 2)).size > 1;
  }

  /** A strong read has returned the value of `write`, which is undefined if no strong write produced it. */
  recordRead(
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
    page: ShadowPage,
    offset: number,
    write: StrongWrite | undefined,
  ): void {
    if (!site.returnsValue) return;
    const word = offset & -WORD_BYTES;
    const address = page.address + word;
    this.#order.observeWrite(
      block,
      threadIndex,
      site,
      address,
      this.#getReleasedClocks(write, block, site, page),
    );
    if (!this.#hasMixedSizes) return;
    // A 64-bit access is recorded at its first word, and may overlap a 32-bit access to its second.
    const adjacent = page.findVariable(word ^ WORD_BYTES)?.writes.at(-1);
    if (adjacent && (word & WORD_BYTES ? adjacent.site : site).shift > 2)
      this.#order.observeWrite(
        block,
        threadIndex,
        site,
        address,
        this.#getReleasedClocks(adjacent, block, site, page),
      );
  }

  /** A strong write has overwritten the words `oldLow` and `oldHigh`. Returns the clocks that its own thread released. */
  recordStrongWrite(
    block: BlockClocks,
    threadIndex: number,
    site: AccessSite,
    page: ShadowPage,
    offset: number,
    oldLow: number,
    oldHigh: number,
  ): ReleasedClocks {
    const order = this.#order;
    const word = offset & -WORD_BYTES;
    const epoch = order.currentEpoch;
    const released = order.publishWrite(block, threadIndex, site, page.address + word);
    let variable = page.findVariable(word);
    if (!variable && !this.#keepsHistory && released.blockScope === EMPTY_CLOCK) return released;
    variable ??= this.#addVariable(page, word);
    const { writes } = variable;
    const last = writes.at(-1);
    const isSameSize = isSameScalarSize(site, last?.site ?? site);
    // A write to part of a word preserves the other bytes, and so continues their release sequence too.
    const continuesSequence =
      (site.kind === 'update' || !isSameSize) && last !== undefined && canObserve(last, block, site);
    const deviceScope = order.clocks.joinClocks(
      continuesSequence ? last.deviceScope : EMPTY_CLOCK,
      released.deviceScope,
    );
    let blockScope = continuesSequence ? last.blockScope : undefined;
    if (this.#hasBlockScope && released.blockScope !== EMPTY_CLOCK) {
      blockScope ??= new Map();
      blockScope.set(
        block.index,
        order.clocks.joinClocks(blockScope.get(block.index) ?? EMPTY_CLOCK, released.blockScope),
      );
    }
    const thread = block.firstRank + threadIndex;
    writes.push({
      site,
      block: block.index,
      thread,
      epoch,
      deviceScope,
      blockScope,
      oldLow,
      oldHigh,
      readers: undefined,
    });
    if (!this.#keepsHistory || !isSameSize) truncateHistory(variable, 1);
    else if (writes.length > MAX_HISTORY_LENGTH) truncateHistory(variable, MAX_HISTORY_LENGTH);
    if (!this.#keepsHistory) return released;
    // A value of another size may overlap these bytes.
    const adjacent = page.findVariable(word ^ WORD_BYTES);
    if (adjacent && Math.max(site.shift, adjacent.writes[0].site.shift) > 2) truncateHistory(adjacent, 1);
    return released;
  }

  /** A weak write of `bytes` bytes ends the release sequences and the histories of the words that it overlaps. `page` must have variables. */
  recordWeakWrite(page: ShadowPage, offset: number, bytes: number): void {
    const variables = page.variables!;
    for (let word = offset & -WORD_BYTES; word < offset + bytes; word += WORD_BYTES) {
      const variable = variables.get(word);
      if (variable && bytes < WORD_BYTES) truncateHistory(variable, 1);
      else if (variable) variables.delete(word);
      const lowHalf = word & WORD_BYTES ? variables.get(word - WORD_BYTES) : undefined;
      if (lowHalf && lowHalf.writes[0].site.shift > 2) truncateHistory(lowHalf, 1);
    }
  }

  #getReleasedClocks(
    write: StrongWrite | undefined,
    block: BlockClocks,
    site: AccessSite,
    page: ShadowPage,
  ): ReleasedClocks {
    if (!write || !canObserve(write, block, site))
      return { blockScope: page.evictedClock, deviceScope: EMPTY_CLOCK };
    return {
      blockScope: this.#order.clocks.joinClocks(
        write.blockScope?.get(block.index) ?? EMPTY_CLOCK,
        page.evictedClock,
      ),
      deviceScope: write.deviceScope,
    };
  }

  #addVariable(page: ShadowPage, word: number): SyncVariable {
    if (++this.#variableCount > MAX_VARIABLES) this.#evictVariables();
    const variable = { writes: [], hasFullHistory: true };
    (page.variables ??= new Map()).set(word, variable);
    this.#pages.add(page);
    return variable;
  }

  /** A later acquire from an evicted page is ordered after every access so far: a race may be missed, never invented. */
  #evictVariables(): void {
    const hasReleased = ({ deviceScope, blockScope }: StrongWrite): boolean =>
      deviceScope.maxEpoch > 0 || blockScope !== undefined;
    for (const page of this.#pages) {
      if (page.variables?.values().some(({ writes }) => hasReleased(writes.at(-1)!)))
        page.evictedClock = createUniformClock(this.#order.currentEpoch);
      page.variables = undefined;
    }
    this.#order.currentEpoch++;
    this.#pages.clear();
    this.#variableCount = 0;
  }
}

/** Whether `write` and the read at `site` in `block` are morally strong: each one's scope includes the other's thread. */
function canObserve(write: StrongWrite, block: BlockClocks, site: AccessSite): boolean {
  return write.block === block.index || (write.site.hasDeviceScope && site.hasDeviceScope);
}
