// The history of a word that strong writes have reached.
import type { AccessSite } from './access-site.js';
import type { VectorClock } from './vector-clock.js';

export const WORD_BYTES = 4;

/** One strong write, with the clocks of the release sequence that it continues. */
export interface StrongWrite {
  readonly site: AccessSite;
  readonly block: number;
  /** The rank of the writer in the grid. */
  readonly thread: number;
  readonly epoch: number;
  readonly deviceScope: VectorClock;
  /** By block index. Undefined unless the kernel releases or acquires at block scope. */
  readonly blockScope: Map<number, VectorClock> | undefined;
  /** The two words of the value that it overwrote. */
  readonly oldLow: number;
  readonly oldHigh: number;
  /** Pairs of a rank and an epoch. A thread that is ordered after one of these reads cannot read an earlier write. */
  readers: number[] | undefined;
}

export interface SyncVariable {
  /** Oldest first, and never empty. */
  readonly writes: StrongWrite[];
  /** Whether the value that `writes[0]` overwrote came from a weak write or from before the launch. */
  hasFullHistory: boolean;
}

/** Discards all but the newest `count` writes of `variable`. */
export function truncateHistory(variable: SyncVariable, count: number): void {
  variable.writes.splice(0, variable.writes.length - count);
  variable.hasFullHistory = false;
}

function isScalarWord({ bytes, shift }: AccessSite): boolean {
  return bytes === 1 << shift && (bytes === 4 || bytes === 8);
}

/** Whether `site` and `other` both access one 32-bit or one 64-bit value. Only such values can be read stale. */
export function isSameScalarSize(site: AccessSite, other: AccessSite): boolean {
  return site.bytes === other.bytes && isScalarWord(site) && isScalarWord(other);
}
