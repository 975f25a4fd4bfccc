// The static properties of a load, store, atomic or fence, as the memory model sees them.
import type { Instruction } from '../../ptx/syntax.js';
import { WARP_SIZE } from '../machine/hardware.js';

export interface Ordering {
  readonly acquires: boolean;
  readonly releases: boolean;
  /** Whether its scope is the device or the system, and so includes other blocks. */
  readonly hasDeviceScope: boolean;
}

/** The threads whose later writes a read can be ordered before, other than through a barrier of the whole block. */
export type ReadReach = 'thread' | 'warp' | 'grid';

/**
 * What a volatile load is for, if it does not poll. The value of `data` decides no branch, or is stored again. That of a
 * `test` only decides a branch, as a flag may. A `message` is a test after a wait, and is data if its writer has gone on
 * to write a flag.
 */
export type LoadPurpose = 'data' | 'test' | 'message';

/**
 * Whether no write before the next block barrier can be ordered after two reads by one block in the same phase: that at
 * `site` by the thread with index `threadIndex`, and that at `other` by `otherIndex`.
 */
export function areUnorderable(
  site: AccessSite,
  threadIndex: number,
  other: AccessSite,
  otherIndex: number,
): boolean {
  if (site.isStrong || other.isStrong || site.reach === 'grid' || other.reach === 'grid') return false;
  return (threadIndex ^ otherIndex) >= (site.reach === 'thread' && other.reach === 'thread' ? 1 : WARP_SIZE);
}

export interface FenceSite extends Ordering {
  readonly isSequential: boolean;
}

/** The sites that a kernel's generated code reports, by index. */
export interface InstrumentedSites {
  readonly accesses: readonly AccessSite[];
  readonly fences: readonly FenceSite[];
}

export interface AccessSite extends Ordering {
  /** The index in `InstrumentedSites.accesses`. */
  readonly index: number;
  readonly instruction: Instruction;
  /** An update is an atomic read-modify-write. */
  readonly kind: 'load' | 'store' | 'update';
  /** True for an atomic, volatile or ordered access. All others are weak. */
  readonly isStrong: boolean;
  readonly isVolatile: boolean;
  readonly purpose: LoadPurpose | undefined;
  /** True for the store of a `cp.async`, which is in flight until its thread waits for it. */
  readonly isAsync: boolean;
  /** False for a store and for `red`, which therefore acquire nothing. */
  readonly returnsValue: boolean;
  readonly isCompareExchange: boolean;
  readonly isExchange: boolean;
  /** True for the load of a compare-and-swap loop that only replaces a field of the word, as a narrow atomic store does. */
  readonly isFieldStore: boolean;
  /** True if the source program may not use the loaded value, so that reading uninitialized memory is no error. */
  readonly canDiscardValue: boolean;
  /** Meaningful only for a weak load. */
  readonly reach: ReadReach;
  /** The base-2 logarithm of the size of an element in bytes. */
  readonly shift: number;
  /** The total size of all elements. */
  readonly bytes: number;
}
