// Remembers the stale values that threads still rely on, so that the report of a later failure can name their loads.
import { SCRATCH, type ArrayNames } from '../machine/array-names.js';
import type { Participant } from '../machine/fault.js';
import type { AccessSite } from '../memory-model/access-site.js';

const MAX_THREADS = 4096;
/** Bounds both the loads that are kept for a thread, and those that a report lists. */
const MAX_LOADS = 3;

interface StaleLoad {
  readonly site: AccessSite;
  /** The rank of the reader in the grid. */
  readonly thread: number;
  readonly segment: number;
  readonly offset: number;
}

export class StaleLoadLog {
  readonly #names: ArrayNames;
  readonly #threadsPerBlock: number;
  /** By thread rank. The threads and each one's loads are oldest first. */
  readonly #loads = new Map<number, StaleLoad[]>();

  constructor(names: ArrayNames, threadsPerBlock: number) {
    this.#names = names;
    this.#threadsPerBlock = threadsPerBlock;
  }

  /** The thread with rank `thread` has read `offset` in `segment` at `site`. That supersedes its earlier read of it. */
  recordRead(site: AccessSite, thread: number, segment: number, offset: number, isStale: boolean): void {
    const previous = this.#loads.get(thread);
    if (!previous && !isStale) return;
    const loads = previous?.filter((load) => load.offset !== offset || load.segment !== segment) ?? [];
    if (isStale) loads.push({ site, thread, segment, offset });
    this.#loads.delete(thread);
    if (loads.length > 0) this.#loads.set(thread, loads.slice(-MAX_LOADS));
    if (this.#loads.size > MAX_THREADS) this.#loads.delete(this.#loads.keys().next().value!);
  }

  /** Returns the stale loads of the thread with rank `thread`, or if it has none, the latest of other threads. */
  listLoads(thread: number): Participant[] {
    const describeLoads = (loads: readonly StaleLoad[]): Participant[] =>
      loads.flatMap(({ site, thread: rank, segment, offset }) => {
        const { array, index } = this.#names.findElement(segment, offset, site.shift);
        if (array === SCRATCH) return [];
        return {
          instruction: site.instruction,
          block: Math.floor(rank / this.#threadsPerBlock),
          thread: rank % this.#threadsPerBlock,
          action: `read a stale value of ${array}[${index}], which may be the cause`,
        };
      });
    const own = describeLoads(this.#loads.get(thread) ?? []);
    return own.length > 0 ? own : describeLoads([...this.#loads.values()].flat()).slice(-MAX_LOADS);
  }
}
