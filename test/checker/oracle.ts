// A naive race detector for the PTX memory model: it keeps a full vector clock for each event, and compares all pairs.
import { getBlockIndex, type Operation } from './random-kernels.js';

/** By thread, the last operation that happens before. A strong write that was read is ordered individually, under its own key. */
type Clock = Map<number | Access, number>;

interface Event {
  readonly thread: number;
  readonly index: number;
  readonly operation: Operation;
}

/** The first operation of a release pattern, with its thread's clock. */
interface Release extends Event {
  readonly clock: Clock;
}

interface Access extends Event {
  readonly cell: string;
  /** For a write: the stored value. `releases` and `observed` are what a read of it synchronizes with. */
  value?: number;
  releases: Release[];
  observed: Access[];
}

const isStrong = ({ operation }: Event) => operation.order !== 'weak';
const isWrite = ({ operation }: Event) => operation.kind !== 'load';
const isUpdate = ({ operation }: Event) => ['exchange', 'reduce'].includes(operation.kind);
const isRelease = ({ operation }: Event) => ['release', 'acq_rel', 'sc'].includes(operation.order);
const isAcquire = ({ operation }: Event) => ['acquire', 'acq_rel', 'sc'].includes(operation.order);

const isSequential = ({ operation }: Event) => operation.order === 'sc' && operation.scope === 'gpu';

function areMorallyStrong(a: Event, b: Event): boolean {
  const haveDeviceScope = a.operation.scope === 'gpu' && b.operation.scope === 'gpu';
  return (
    a.thread === b.thread ||
    (isStrong(a) && isStrong(b) && (haveDeviceScope || getBlockIndex(a.thread) === getBlockIndex(b.thread)))
  );
}

function joinClocks(into: Clock, from: Clock): void {
  for (const [key, time] of from) into.set(key, Math.max(time, into.get(key) ?? -1));
}

class Thread {
  readonly clock: Clock = new Map();
  /** The index of its next operation. */
  next = 0;
  /** A fence has no cell, and applies to all. */
  readonly releases: (Release & { cell?: string })[] = [];
  /** The `fence.sc` releases and the observed releases that barriers have propagated to this thread. */
  cumulative = { fences: new Set<Release>(), seen: new Set<Release>() };
  readonly seen: { cell: string; release: Release }[] = [];
}

/** A `fence.sc` may be in another thread than its write or read, if a barrier lies between them. */
function propagateFences(members: Thread[]): void {
  const cumulative = {
    fences: new Set(
      members.flatMap((item) => [...item.cumulative.fences, ...item.releases.filter(isSequential)]),
    ),
    seen: new Set(
      members.flatMap((item) => [...item.cumulative.seen, ...item.seen.map(({ release }) => release)]),
    ),
  };
  for (const member of members) member.cumulative = cumulative;
}

export class Oracle {
  readonly #threads = new Map<number, Thread>();
  readonly #accesses: Access[] = [];
  /** The accesses that the last one races with. */
  racingAccesses: number[] = [];
  /** Whether those are all strong writes to a word that has been polled since, of which the detector keeps only a summary. */
  mayBeMissed = false;
  /** How many conflicts between threads it has found ordered. */
  ordered = 0;
  readonly #operations: readonly Operation[];

  constructor(operations: readonly Operation[]) {
    this.#operations = operations;
  }

  /** Replays operation `index`. `staleValue` is set for a load that did not read the newest value. */
  executeAccess(index: number, staleValue?: number): void {
    const operation = this.#operations[index];
    const [thread] = operation.threads;
    const state = this.#advanceThread(thread, index);
    state.next++;
    const cell = `${operation.address}${operation.address.startsWith('cells') ? getBlockIndex(thread) : ''}`;
    const access: Access = { thread, index, operation, cell, releases: [], observed: [] };
    const earlier = this.#accesses.filter((other) => other.cell === cell);
    const writes = earlier.filter(isWrite);
    const source =
      staleValue === undefined ? writes.at(-1) : writes.findLast(({ value }) => value === staleValue);
    const isOrderedAfter = (other: Access) =>
      state.clock.has(other) || state.clock.get(other.thread) >= other.index;

    if (staleValue !== undefined && writes.slice(writes.indexOf(source) + 1).some(isOrderedAfter))
      throw new Error(`Operation ${index} read a value whose overwrite happens before it.`);
    if (
      source &&
      isStrong(access) &&
      isStrong(source) &&
      operation.kind !== 'store' &&
      areMorallyStrong(source, access)
    ) {
      [access.releases, access.observed] = [[...source.releases], [...source.observed]];
      if (operation.kind !== 'reduce')
        state.seen.push(...source.releases.map((release) => ({ cell, release })));
    }
    if (isAcquire(access)) this.#acquireObservedWrites(state, access, cell);

    if (isWrite(access))
      access.value = (operation.value + (operation.kind === 'reduce' ? (source?.value ?? 0) : 0)) | 0;
    const writesSameBits = (other: Access) =>
      ![other, access].some(isUpdate) &&
      [other, access].every(isWrite) &&
      writes.slice(writes.indexOf(other)).every(({ value }) => value === access.value);
    const conflicts = earlier.filter(
      (other) =>
        (isWrite(other) || isWrite(access)) && !areMorallyStrong(other, access) && !writesSameBits(other),
    );
    this.racingAccesses = conflicts.filter((other) => !isOrderedAfter(other)).map((other) => other.index);
    const lastPoll = earlier.findLastIndex((other) => isStrong(other) && !isWrite(other));
    this.mayBeMissed = conflicts.every(
      (other) =>
        isOrderedAfter(other) || (isStrong(other) && isWrite(other) && earlier.indexOf(other) < lastPoll),
    );
    this.ordered += conflicts.length - this.racingAccesses.length;

    for (const write of access.observed) state.clock.set(write, 0);
    state.clock.set(thread, index);
    if (isRelease(access)) state.releases.push({ ...access, clock: new Map(state.clock) });
    if (isWrite(access) && isStrong(access)) {
      access.observed.push(access);
      access.releases.push(...state.cumulative.fences);
      access.releases.push(...state.releases.filter((release) => (release.cell ?? cell) === cell));
    }
    this.#accesses.push(access);
  }

  #acquireObservedWrites(state: Thread, last: Event, cell?: string): void {
    for (const seen of state.seen)
      if (seen.cell === (cell ?? seen.cell) && areMorallyStrong(seen.release, last))
        joinClocks(state.clock, seen.release.clock);
  }

  /** Executes the fences and barriers of `thread` that precede operation `end`. */
  #advanceThread(thread: number, end: number): Thread {
    if (!this.#threads.has(thread)) this.#threads.set(thread, new Thread());
    const state = this.#threads.get(thread);
    while (state.next < end) {
      const index = state.next;
      const operation = this.#operations[index];
      const isOwn = operation.threads.includes(thread);
      const members = isOwn ? operation.threads.map((item) => this.#advanceThread(item, index)) : [state];
      for (const member of members) joinClocks(state.clock, member.clock);
      for (const member of members) joinClocks(member.clock, state.clock);
      for (const member of members) member.next++;
      if (members.length > 1) propagateFences(members);
      if (!isOwn || operation.kind !== 'fence') continue;
      const event = { thread, index, operation };
      for (const release of isSequential(event) ? state.cumulative.seen : [])
        if (areMorallyStrong(release, event)) joinClocks(state.clock, release.clock);
      this.#acquireObservedWrites(state, event);
      state.releases.push({ ...event, clock: new Map(state.clock) });
    }
    return state;
  }
}
