// Tracks the `cp.async` copies of one block from their start to the wait that completes them.
// The machine copies at once, so without this an access in between would see the right value.
import type { AccessSite } from '../memory-model/access-site.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';

export interface AsyncCopy {
  readonly site: AccessSite;
  readonly threadIndex: number;
  /** The offset of its destination in shared memory. */
  readonly offset: number;
  /** How many groups its thread had committed before it. */
  readonly group: number;
}

class ThreadCopies {
  committedGroupCount = 0;
  /** Oldest first. */
  readonly pending: AsyncCopy[] = [];
}

export class AsyncCopies {
  readonly #byThread = new Map<number, ThreadCopies>();
  /** By word of shared memory: the latest copy to it, while that is in flight. */
  readonly #byWord: (AsyncCopy | undefined)[];

  constructor(sharedBytes: number) {
    this.#byWord = new Array<AsyncCopy | undefined>(Math.ceil(sharedBytes / WORD_BYTES));
  }

  startBlock(): void {
    this.#byThread.clear();
    this.#byWord.fill(undefined);
  }

  startCopy(threadIndex: number, site: AccessSite, offset: number): void {
    const { pending, committedGroupCount } = this.#getThreadCopies(threadIndex);
    const copy = { site, threadIndex, offset, group: committedGroupCount };
    pending.push(copy);
    this.#byWord.fill(copy, offset / WORD_BYTES, (offset + site.bytes) / WORD_BYTES);
  }

  commitGroup(threadIndex: number): void {
    this.#getThreadCopies(threadIndex).committedGroupCount++;
  }

  /** Completes and returns the committed copies of thread `threadIndex`, except its newest `groupCount` groups. */
  completeGroups(threadIndex: number, groupCount: number): AsyncCopy[] {
    const { pending, committedGroupCount } = this.#getThreadCopies(threadIndex);
    const completed = pending.splice(
      0,
      pending.findLastIndex(({ group }) => group < committedGroupCount - groupCount) + 1,
    );
    for (const copy of completed)
      for (let word = copy.offset / WORD_BYTES; word < (copy.offset + copy.site.bytes) / WORD_BYTES; word++)
        if (this.#byWord[word] === copy) this.#byWord[word] = undefined;
    return completed;
  }

  /** Returns a copy that is in flight to any of the `bytes` bytes at `offset`. */
  findCopy(offset: number, bytes: number): AsyncCopy | undefined {
    for (let word = offset >> 2; word * WORD_BYTES < offset + bytes; word++)
      if (this.#byWord[word] !== undefined) return this.#byWord[word];
    return undefined;
  }

  #getThreadCopies(threadIndex: number): ThreadCopies {
    return this.#byThread.getOrInsertComputed(threadIndex, () => new ThreadCopies());
  }
}
