// Counts the strong accesses at each site, so that a deadlock report can name the load and the element of a spin wait.
import type { ArrayElement } from '../../abi/backend.js';
import type { Instruction } from '../../ptx/syntax.js';
import { SCRATCH, UNNAMED, type ArrayNames } from '../machine/array-names.js';
import type { AccessSite } from '../memory-model/access-site.js';

/** The source of the current deadlock probe's identifier, which is zero while there is no probe. */
export interface ProbeState {
  readonly probeId: number;
}

interface SiteStatistics {
  readonly site: AccessSite;
  count: number;
  /** The thread rank and the address of the last access. */
  thread: number;
  segment: number;
  offset: number;
  /** The last deadlock probe during which the site ran, and the ranks of the threads that ran it then. */
  probeId: number;
  readonly probedThreads: Set<number>;
}

export class PollStatistics {
  readonly #names: ArrayNames;
  readonly #watchdog: ProbeState;
  /** By site index. An entry is created by the site's first access. */
  readonly #bySite: (SiteStatistics | undefined)[];
  readonly #byInstruction = new Map<Instruction, SiteStatistics>();

  constructor(names: ArrayNames, siteCount: number, watchdog: ProbeState) {
    this.#names = names;
    this.#watchdog = watchdog;
    this.#bySite = new Array<SiteStatistics | undefined>(siteCount);
  }

  /** The thread with rank `thread` has made a strong access at `site`, to `offset` in `segment`. */
  recordPoll(site: AccessSite, thread: number, segment: number, offset: number): void {
    const statistics = this.#bySite[site.index] ?? this.#addSite(site);
    statistics.count++;
    statistics.thread = thread;
    statistics.segment = segment;
    statistics.offset = offset;
    const { probeId } = this.#watchdog;
    if (probeId === 0) return;
    if (statistics.probeId !== probeId) statistics.probedThreads.clear();
    statistics.probeId = probeId;
    statistics.probedThreads.add(thread);
  }

  /** Returns the one of a loop's `reads` that `thread` waits on. If it executes none, it waits for threads that do. */
  findMostPolled(reads: readonly Instruction[], thread: number): Instruction | undefined {
    const ownReads = reads.filter((read) => {
      const statistics = this.#byInstruction.get(read);
      return statistics?.probeId === this.#watchdog.probeId && statistics.probedThreads.has(thread);
    });
    const getCount = (read: Instruction): number => this.#byInstruction.get(read)?.count ?? 0;
    return (ownReads.length > 0 ? ownReads : reads).toSorted((a, b) => getCount(b) - getCount(a)).at(0);
  }

  /** Returns the last strong access by `instruction`, if it was to one of the user's named arrays. */
  findLastPoll(instruction: Instruction): { thread: number; element: ArrayElement } | undefined {
    const statistics = this.#byInstruction.get(instruction);
    if (!statistics) return undefined;
    const { segment, offset, site, thread } = statistics;
    const element = this.#names.findElement(segment, offset, site.shift);
    return [SCRATCH, UNNAMED].includes(element.array) ? undefined : { thread, element };
  }

  #addSite(site: AccessSite): SiteStatistics {
    const probedThreads = new Set<number>();
    const statistics = { site, count: 0, thread: 0, segment: 0, offset: 0, probeId: 0, probedThreads };
    this.#byInstruction.set(site.instruction, statistics);
    return (this.#bySite[site.index] = statistics);
  }
}
