// Orders the `run` calls that share host memory, on whatever streams and devices, so that they act in call order.
import { isSharedArrayBuffer } from 'node:util/types';
import { getHostAddress } from '../../cuda/index.js';
import { takeSequenceNumber } from '../process/reported-errors.js';
import { HazardTracker, type Accessor } from '../scheduling/hazard-tracker.js';
import { areOverlapping, type Span } from '../scheduling/span.js';
import { areBytesEqual } from './bytes.js';
import { mergeChanges } from './merge.js';

/** One `run`, from its call until it no longer accesses host memory. */
export class HostAccess implements Accessor<HostAccess> {
  readonly sequence = takeSequenceNumber();
  /** Runs are ordered only by their hazards. */
  readonly stream = this;
  dependencies: HostAccess[] | undefined;
  isRetired = false;
  #retirement: PromiseWithResolvers<void> | undefined;

  /** Resolves once the earlier runs that it conflicts with have retired. */
  waitForDependencies(): Promise<unknown> {
    const pending = this.dependencies?.filter(({ isRetired }) => !isRetired) ?? [];
    return Promise.all(pending.map((each) => (each.#retirement ??= Promise.withResolvers()).promise));
  }

  /** A run that is rejected early retires only after its dependencies, since later runs wait for those through it. */
  async retireAccess(): Promise<void> {
    if (this.dependencies) await this.waitForDependencies();
    this.dependencies = undefined;
    this.isRetired = true;
    this.#retirement?.resolve();
  }
}

/** A span of a host buffer as it was at a call, plus the changes that earlier runs have copied back since. */
export interface Snapshot extends Span {
  readonly bytes: Uint8Array;
  userCount: number;
}

function getSpanKey({ start, end }: Span): string {
  return `${start}:${end}`;
}

/** The pending runs on one block of host memory. */
export class HostBuffer {
  readonly hazards = new HazardTracker<HostAccess>();
  readonly #snapshots = new Set<Snapshot>();
  /** By span. */
  readonly #latestSnapshots = new Map<string, Snapshot>();

  /** Takes a snapshot of `source`, a view of this buffer. Calls between which it has not changed share one. */
  acquireSnapshot(source: Uint8Array): Snapshot {
    const span = { start: source.byteOffset, end: source.byteOffset + source.length };
    let snapshot = this.#latestSnapshots.get(getSpanKey(span));
    if (!snapshot || !areBytesEqual(snapshot.bytes, source))
      snapshot = { ...span, bytes: source.slice(), userCount: 0 };
    this.#latestSnapshots.set(getSpanKey(span), snapshot);
    this.#snapshots.add(snapshot);
    snapshot.userCount++;
    return snapshot;
  }

  releaseSnapshot(snapshot: Snapshot): void {
    if (--snapshot.userCount > 0) return;
    this.#snapshots.delete(snapshot);
    const key = getSpanKey(snapshot);
    if (this.#latestSnapshots.get(key) === snapshot) this.#latestSnapshots.delete(key);
  }

  /** Applies a run's changes in `span` to the snapshots that overlap it, which all belong to later runs. */
  patchSnapshots(span: Span, result: Uint8Array, baseline: Uint8Array, elementBytes: number): void {
    for (const snapshot of this.#snapshots)
      if (areOverlapping(snapshot, span)) patchSnapshot(snapshot, span, result, baseline, elementBytes);
  }
}

/** Applies the changes in `span` to `snapshot`, which may start or end in the middle of one of their elements. */
function patchSnapshot(
  snapshot: Snapshot,
  span: Span,
  result: Uint8Array,
  baseline: Uint8Array,
  elementBytes: number,
): void {
  const [start, end] = [Math.max(snapshot.start, span.start), Math.min(snapshot.end, span.end)];
  const overlap = snapshot.bytes.subarray(start - snapshot.start, end - snapshot.start);
  const [first, last] = [start - (start % elementBytes), Math.ceil(end / elementBytes) * elementBytes];

  const [current, original] = [result, baseline].map((bytes) =>
    bytes.subarray(first - span.start, last - span.start),
  );
  const elements = original.slice();
  elements.set(overlap, start - first);
  mergeChanges(elements, current, original, elementBytes);
  overlap.set(elements.subarray(start - first, end - first));
}

const hostBuffers = new WeakMap<ArrayBufferLike, HostBuffer>();
/** Several `SharedArrayBuffer` objects can refer to the same memory, which only their address shows. */
const sharedBuffers = new Map<number, WeakRef<HostBuffer>>();
const sharedBufferFinalizer = new FinalizationRegistry<number>((address) => {
  if (!sharedBuffers.get(address)?.deref()) sharedBuffers.delete(address);
});

function findSharedBuffer(buffer: SharedArrayBuffer): HostBuffer {
  const address = getHostAddress(new Uint8Array(buffer));
  const existing = sharedBuffers.get(address)?.deref();
  if (existing) return existing;
  const created = new HostBuffer();
  sharedBuffers.set(address, new WeakRef(created));
  sharedBufferFinalizer.register(created, address);
  return created;
}

/** Returns the same object for all buffers over the same memory. `buffer` is not empty. */
export function getHostBuffer(buffer: ArrayBufferLike): HostBuffer {
  return hostBuffers.getOrInsertComputed(buffer, () =>
    isSharedArrayBuffer(buffer) ? findSharedBuffer(buffer) : new HostBuffer(),
  );
}
