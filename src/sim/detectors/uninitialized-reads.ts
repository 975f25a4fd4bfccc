// The reads of unwritten memory by one block. They are reported at its next barrier or its end, since a write before
// then makes them races instead.
import { ThreadFault } from '../machine/fault.js';
import type { Launch } from '../machine/launch.js';
import { SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import type { AccessSite } from '../memory-model/access-site.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';

interface PendingRead {
  readonly threadIndex: number;
  readonly segment: number;
  readonly offset: number;
}

export class UninitializedReads {
  readonly #launch: Launch;
  /** The first read by each site. */
  readonly #pending = new Map<AccessSite, PendingRead>();
  /** The addresses of the words that narrow atomic stores have reached. One that changes nothing records no write. */
  readonly #fieldStoreWords = new Set<number>();
  /** False for a block that was already running when the race detector was created, whose writes it has not seen. */
  #isEnabled = false;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  startBlock(): void {
    this.#isEnabled = true;
    if (this.#fieldStoreWords.size > 0) this.#fieldStoreWords.clear();
  }

  /** Thread `threadIndex` has read unwritten memory at `site`, from `offset` in `segment`. */
  addRead(threadIndex: number, site: AccessSite, segment: number, offset: number): void {
    const word = segment * SEGMENT_SPAN + offset - (offset % WORD_BYTES);
    if (site.isFieldStore) this.#fieldStoreWords.add(word);
    if (site.canDiscardValue || !this.#isEnabled || this.#pending.has(site)) return;
    // After a thread has reported a failure of its own, the read is taken for a consequence of that.
    if (this.#fieldStoreWords.has(word) || this.#launch.host.hasFailed) return;
    this.#pending.set(site, { threadIndex, segment, offset });
  }

  /** The read at `site` has turned out to be a race. */
  removeRead(site: AccessSite): void {
    this.#pending.delete(site);
  }

  /** Reports the pending reads of the block with index `block`. It may throw the first. */
  reportReads(block: number): void {
    if (this.#pending.size === 0) return;
    const { reporter, arrayNames } = this.#launch;
    const reads = [...this.#pending];
    this.#pending.clear();
    for (const [{ instruction, shift }, { threadIndex, segment, offset }] of reads) {
      const [rule, explanation] =
        segment === SHARED_WINDOW
          ? (['uninitialized-shared', 'any thread of the block has written it. Shared memory'] as const)
          : (['uninitialized-global', 'any kernel or copy has written it. A new allocation'] as const);
      reporter.reportFault(rule, block, [instruction], () => {
        const element = arrayNames!.findElement(segment, offset, shift);
        const message = `${element.array}[${element.index}] is read before ${explanation} does not start as zeros.`;
        return new ThreadFault(rule, message, instruction, threadIndex, { element });
      });
    }
  }
}
