// A ring buffer of a launch's latest strong writes, from which a race report infers the intended synchronization.
import type { AccessSite } from '../memory-model/access-site.js';
import type { ReleasedClocks } from '../memory-model/happens-before.js';

const CAPACITY = 2 ** 14;

export interface LoggedWrite {
  readonly site: AccessSite;
  /** The rank of the writer in the grid. */
  readonly thread: number;
  readonly epoch: number;
  readonly address: number;
  /** The clocks that the writer itself released. */
  readonly released: ReleasedClocks;
}

export class StrongWriteLog {
  readonly #sites: AccessSite[] = [];
  readonly #threads: number[] = [];
  readonly #epochs: number[] = [];
  readonly #addresses: number[] = [];
  readonly #releases: ReleasedClocks[] = [];
  #next = 0;

  addWrite(site: AccessSite, thread: number, epoch: number, address: number, released: ReleasedClocks): void {
    const next = this.#next;
    this.#sites[next] = site;
    this.#threads[next] = thread;
    this.#epochs[next] = epoch;
    this.#addresses[next] = address;
    this.#releases[next] = released;
    this.#next = (next + 1) & (CAPACITY - 1);
  }

  /** Returns all logged writes, oldest first, or none if a write after the epoch `start` has been evicted. */
  listSince(start: number): LoggedWrite[] {
    if (this.#epochs[this.#next] > start) return [];
    return this.#epochs
      .map((epoch, offset) => ({
        site: this.#sites[offset],
        thread: this.#threads[offset],
        epoch,
        address: this.#addresses[offset],
        released: this.#releases[offset],
      }))
      .sort((a, b) => a.epoch - b.epoch);
  }
}
