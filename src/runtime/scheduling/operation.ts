// A piece of queued work, the device memory that it accesses, and how failures propagate through that memory.
import type { Address } from '../../abi/backend.js';
import type { AbortReason } from '../process/hooks.js';
import { takeSequenceNumber } from '../process/reported-errors.js';
import { HazardTracker, type Accessor } from './hazard-tracker.js';
import { PoisonMap } from './poison.js';
import type { Span } from './span.js';

/** A read whose copies the host queues one chunk at a time. */
export interface ChunkedRead extends Span {
  /** Never rejects. */
  readonly completion: Promise<unknown>;
}

/** A block of device memory. */
export class Allocation {
  readonly address: Address;
  readonly bytes: number;
  isFreed = false;
  /** A write to it has completed, so it exists on the device and no longer holds an earlier array's data. */
  isInitialized = false;
  /** A write to one of these spans must wait on the host until that read has completed. */
  readonly chunkedReads = new Set<ChunkedRead>();
  readonly hazards = new HazardTracker<Operation>();
  readonly poison = new PoisonMap();

  constructor(address: Address, bytes: number) {
    this.address = address;
    this.bytes = bytes;
  }

  get wholeRegion(): Region {
    return { allocation: this, start: 0, end: this.bytes };
  }
}

export interface Region extends Span {
  readonly allocation: Allocation;
}

export function getRegionAddress({ allocation, start }: Region): Address {
  return allocation.address + start;
}

/** Gives the poison that propagation reads and updates for an allocation: its own, or a copy in a dry run. */
export type PoisonLookup = (allocation: Allocation) => PoisonMap;

const getOwnPoison: PoisonLookup = (allocation) => allocation.poison;

export class Operation implements Accessor<Operation> {
  /** Set when it is queued. */
  stream!: object;
  readonly sequence = takeSequenceNumber();
  dependencies: Operation[] | undefined;
  /** It has completed, and the host has processed its outcome. */
  isRetired = false;
  error: Error | undefined;
  readonly regions: readonly Region[];
  /** Whether it may write each of `regions`. */
  readonly writes: readonly boolean[];

  constructor(regions: readonly Region[], writes: readonly boolean[]) {
    this.regions = regions;
    this.writes = writes;
  }

  /** Called once it has completed, after its dependencies have retired. Returns an error for the next `sync`. */
  retireOperation(): Error | undefined {
    this.error = this.propagateFailure(this.readOwnFailure(), getOwnPoison);
    return undefined;
  }

  /** Returns the failure that it ends with, given its `ownError`, and poisons what it may write with that. */
  propagateFailure(ownError: Error | undefined, getPoison: PoisonLookup): Error | undefined {
    const { regions, writes, sequence } = this;
    let { error } = this;
    // A failure on poisoned input is only a consequence.
    for (const region of regions) error ??= getPoison(region.allocation).findError(region, sequence);
    error ??= ownError;
    if (!error) return undefined;
    for (const [index, region] of regions.entries())
      if (writes[index]) getPoison(region.allocation).poisonSpan(region, error);
    return error;
  }

  /** Returns its own failure so far, as opposed to one that it inherits. */
  readOwnFailure(): Error | undefined {
    return undefined;
  }

  /** Whether a caller awaits its outcome, so that no `sync` has to report it. */
  get isAwaited(): boolean {
    return true;
  }

  /** Whether it has a timeout or a signal. */
  get isStoppable(): boolean {
    return false;
  }

  /** Whether its own timeout or signal aborted it before it started. */
  get wasCanceled(): boolean {
    return false;
  }

  /** False while a launch still waits on the host. */
  get isSubmitted(): boolean {
    return true;
  }

  /** Whether it is already known, before it retires, to have failed by itself. */
  get hasFailed(): boolean {
    return false;
  }

  /** Requests that it end early, if it is a kernel. Repeat the call until it retires. */
  requestAbort?(reason: AbortReason): void;
}

/** Replaces all of a region, and so clears its poison, unless it has an `error` of its own. */
export class Overwrite extends Operation {
  #onRetire: (() => void) | undefined;

  constructor(region: Region, onRetire?: () => void) {
    super([region], [true]);
    this.#onRetire = onRetire;
  }

  override propagateFailure(_ownError: Error | undefined, getPoison: PoisonLookup): Error | undefined {
    const [region] = this.regions;
    const poison = getPoison(region.allocation);
    if (this.error) poison.poisonSpan(region, this.error);
    else poison.clearSpan(region);
    return this.error;
  }

  override retireOperation(): Error | undefined {
    this.#onRetire?.();
    // The allocation refers to this operation, and must not keep the source alive through it.
    this.#onRetire = undefined;
    super.retireOperation();
    this.regions[0].allocation.isInitialized = true;
    return this.error;
  }
}
