// Finds the read-after-write, write-after-read and write-after-write hazards among the pending accesses to one block
// of memory. Entries are sorted by offset, since thousands of rows may be in use at once.
import { areOverlapping, type Span } from './span.js';

export interface Accessor<T> {
  /** Increases in call order. */
  readonly sequence: number;
  /** Accessors with the same stream are ordered already. */
  readonly stream: object;
  readonly isRetired: boolean;
  /** The accessors on other streams that must complete first. */
  dependencies: T[] | undefined;
}

/** The pending accesses to exactly one span. */
interface Entry<T> extends Span {
  writer: T | undefined;
  /** The reader that was added last, which is all that most spans need. */
  lastReader: T | undefined;
  /** The latest reader of each other stream. */
  otherReaders: Map<object, T> | undefined;
}

function addDependency<T extends Accessor<T>>(accessor: T, earlier: T | undefined): void {
  if (earlier && !earlier.isRetired && earlier.stream !== accessor.stream)
    (accessor.dependencies ??= []).push(earlier);
}

export class HazardTracker<T extends Accessor<T>> {
  /** Sorted by `start`. */
  #entries: Entry<T>[] = [];
  #maxSpanLength = 0;
  /** How many more entries or readers may be added or visited before removing the retired ones is worth its cost. */
  #sweepBudget = 1;

  /** Returns a recent pending accessor of `span` that is not on `excludedStream`, if there is one. */
  findLatestAccessor(span: Span, excludedStream: object): T | undefined {
    const isCandidate = (each: T | undefined): each is T =>
      each?.isRetired === false && each.stream !== excludedStream;
    const entries = this.#entries;
    let latest: T | undefined;
    for (let index = this.#findFirstCandidate(span); index < entries.length; index++) {
      const entry = entries[index];
      if (entry.start >= span.end) break;
      if (!areOverlapping(entry, span)) continue;
      const reader = isCandidate(entry.lastReader)
        ? entry.lastReader
        : entry.otherReaders?.values().find(isCandidate);
      for (const each of [entry.writer, reader])
        if (isCandidate(each) && each.sequence > (latest?.sequence ?? -1)) latest = each;
    }
    return latest;
  }

  /** Records that `accessor` reads or writes `span`, and adds what it conflicts with to its `dependencies`. */
  addAccess(span: Span, isWrite: boolean, accessor: T): void {
    const entries = this.#entries;
    const { start, end } = span;
    if (start === end) return;
    let ownEntry: Entry<T> | undefined;
    for (let index = this.#findFirstCandidate(span); index < entries.length; index++) {
      const entry = entries[index];
      if (entry.start >= end) break;
      if (entry.start === start && entry.end === end) ownEntry = entry;
      else this.#sweepBudget--;
      if (!areOverlapping(entry, span)) continue;
      addDependency(accessor, entry.writer);
      if (!isWrite) continue;
      addDependency(accessor, entry.lastReader);
      if (entry.otherReaders)
        for (const reader of entry.otherReaders.values()) addDependency(accessor, reader);
      // What conflicts with a covered access also conflicts with this write, which is ordered after it.
      if (start <= entry.start && entry.end <= end)
        entry.writer = entry.lastReader = entry.otherReaders = undefined;
    }
    ownEntry ??= this.#insertEntry(span);
    if (isWrite) ownEntry.writer = accessor;
    else this.#addReader(ownEntry, accessor);
    if (this.#sweepBudget < 0) this.#removeRetiredEntries();
  }

  #addReader(entry: Entry<T>, reader: T): void {
    const previous = entry.lastReader;
    entry.lastReader = reader;
    if (!previous || previous.isRetired || previous.stream === reader.stream) return;
    (entry.otherReaders ??= new Map()).set(previous.stream, previous);
    this.#sweepBudget--;
  }

  #insertEntry({ start, end }: Span): Entry<T> {
    const entry = { start, end, writer: undefined, lastReader: undefined, otherReaders: undefined };
    this.#entries.splice(this.#findInsertionIndex(start), 0, entry);
    this.#maxSpanLength = Math.max(this.#maxSpanLength, end - start);
    this.#sweepBudget--;
    return entry;
  }

  #removeRetiredEntries(): void {
    this.#maxSpanLength = this.#sweepBudget = 0;
    this.#entries = this.#entries.filter(({ start, end, writer, lastReader, otherReaders }) => {
      otherReaders?.forEach((reader, stream) => reader.isRetired && otherReaders.delete(stream));
      const readerCount = otherReaders?.size ?? 0;
      if (writer?.isRetired !== false && lastReader?.isRetired !== false && readerCount === 0) return false;
      this.#maxSpanLength = Math.max(this.#maxSpanLength, end - start);
      this.#sweepBudget += 1 + readerCount;
      return true;
    });
  }

  /** No entry before the returned index reaches `span`. */
  #findFirstCandidate(span: Span): number {
    return this.#findInsertionIndex(span.start - this.#maxSpanLength + 1);
  }

  #findInsertionIndex(start: number): number {
    let low = 0;
    let high = this.#entries.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#entries[middle].start < start) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
