// The recorded accesses, as linked lists in typed arrays. Each list starts with its newest record.

/** The indices of a record's four words. */
export const THREAD = 0;
export const EPOCH = 1;
export const INFO = 2;
export const NEXT = 3;

/** `INFO` holds, from the low bits up: three flags, the number of records after this one, and the site index. */
export const FLAGS = 3;
/** The flags of a write. An update can subsume the writes that it read, back to and including a store. */
export const CHANGED_MEMORY = 1;
export const SUBSUMES_STORE = 2;
/** The flags of a strong read, which can subsume its thread's earlier reads of the same write. */
export const SUBSUMES_OWN_POLLS = 1;
export const READ_STALE_VALUE = 2;
export const READ_ANY_VALUE = SUBSUMES_OWN_POLLS | READ_STALE_VALUE;
/** This record and all older ones are strong at device scope, so another such access need not check them. */
export const ALL_DEVICE_SCOPE = 4;
const DEPTH_SHIFT = 3;
export const SITE_SHIFT = 9;
const MAX_DEPTH = (1 << (SITE_SHIFT - DEPTH_SHIFT)) - 1;

/** A record is identified by the index of its first word, counted across all chunks. Zero ends a list. */
export const CHUNK_SHIFT = 14;
export const CHUNK_MASK = (1 << CHUNK_SHIFT) - 1;
const RECORD_WORDS = 4;

/**
 * The budget for records beyond the first of each list: this base, plus one for every `LISTS_PER_EXTRA_RECORD` lists.
 */
const BASE_EXTRA_RECORDS = 2 ** 17;
const LISTS_PER_EXTRA_RECORD = 8;

/** Chunks are reused across launches, since the first access to fresh memory is slow. */
const freeChunks: Int32Array[] = [];
const MAX_FREE_CHUNKS = 640;

function getDepth(info: number): number {
  return (info >>> DEPTH_SHIFT) & MAX_DEPTH;
}

export class AccessRecords {
  readonly chunks: Int32Array[] = [];
  #end = RECORD_WORDS;
  #freeList = 0;
  #lists = 0;
  #extraCount = 0;
  #extraBudget = BASE_EXTRA_RECORDS;

  readField(record: number, word: number): number {
    return this.chunks[record >>> CHUNK_SHIFT][(record & CHUNK_MASK) + word];
  }

  /** Returns the epoch of the first record of `list`, or 0 if it is empty. */
  getNewestEpoch(list: number): number {
    return list === 0 ? 0 : this.chunks[list >>> CHUNK_SHIFT][(list & CHUNK_MASK) + EPOCH];
  }

  /** Whether `list` consists of one record, which belongs to `thread`. */
  isSingleRecordBy(list: number, thread: number): boolean {
    const chunk = this.chunks[list >>> CHUNK_SHIFT];
    const offset = list & CHUNK_MASK;
    return chunk[offset + THREAD] === thread && chunk[offset + NEXT] === 0;
  }

  /** Allows `count` more records beyond the first of their lists. */
  extendBudget(count: number): void {
    this.#extraBudget += count;
  }

  /** Whether a record may be added to the list whose first record has the `INFO` word `info`. */
  canGrow(info: number): boolean {
    return (
      getDepth(info) < MAX_DEPTH &&
      this.#extraCount < this.#extraBudget + this.#lists / LISTS_PER_EXTRA_RECORD
    );
  }

  /** Returns a list of one record. It is kept small, so that V8 inlines it into the path for streaming accesses. */
  createList(thread: number, epoch: number, site: number, flags: number): number {
    this.#lists++;
    return this.#allocateRecord(thread, epoch, (site << SITE_SHIFT) | flags, 0);
  }

  /** Returns a list of one record, in place of all those of `list`. */
  replaceList(list: number, thread: number, epoch: number, site: number, flags: number): number {
    if (list === 0) return this.createList(thread, epoch, site, flags);
    const chunk = this.chunks[list >>> CHUNK_SHIFT];
    const offset = list & CHUNK_MASK;
    while (chunk[offset + NEXT] !== 0) this.removeNextRecord(list, 0);
    chunk[offset + THREAD] = thread;
    chunk[offset + EPOCH] = epoch;
    chunk[offset + INFO] = (site << SITE_SHIFT) | flags;
    return list;
  }

  /** Returns `list` with a new first record. */
  prependRecord(list: number, thread: number, epoch: number, site: number, flags: number): number {
    if (list === 0) return this.createList(thread, epoch, site, flags);
    this.#extraCount++;
    const nextInfo = this.readField(list, INFO);
    const depth = Math.min(getDepth(nextInfo) + 1, MAX_DEPTH);
    const info = (site << SITE_SHIFT) | (depth << DEPTH_SHIFT) | (flags & (FLAGS | nextInfo));
    return this.#allocateRecord(thread, epoch, info, list);
  }

  /** Frees the first record of `list`, and returns the rest. */
  removeHead(list: number): number {
    const rest = this.#freeRecord(list);
    if (rest === 0) this.#lists--;
    else this.#extraCount--;
    return rest;
  }

  /** Frees the record after `record`, and sets `flags` in `record`. */
  removeNextRecord(record: number, flags: number): void {
    const chunk = this.chunks[record >>> CHUNK_SHIFT];
    const offset = record & CHUNK_MASK;
    chunk[offset + NEXT] = this.#freeRecord(chunk[offset + NEXT]);
    chunk[offset + INFO] = (chunk[offset + INFO] - (1 << DEPTH_SHIFT)) | flags;
    this.#extraCount--;
  }

  copyList(list: number): number {
    if (list === 0) return 0;
    const info = this.readField(list, INFO);
    return this.prependRecord(
      this.copyList(this.readField(list, NEXT)),
      this.readField(list, THREAD),
      this.readField(list, EPOCH),
      info >>> SITE_SHIFT,
      info & (FLAGS | ALL_DEVICE_SCOPE),
    );
  }

  dispose(): void {
    freeChunks.push(...this.chunks.splice(0).slice(0, MAX_FREE_CHUNKS - freeChunks.length));
  }

  #allocateRecord(thread: number, epoch: number, info: number, next: number): number {
    const { chunks } = this;
    const reused = this.#freeList;
    const record = reused === 0 ? this.#end : reused;
    if (record >>> CHUNK_SHIFT === chunks.length) this.#addChunk();
    const chunk = chunks[record >>> CHUNK_SHIFT];
    const offset = record & CHUNK_MASK;
    if (reused === 0) this.#end = record + RECORD_WORDS;
    else this.#freeList = chunk[offset + NEXT];
    chunk[offset + THREAD] = thread;
    chunk[offset + EPOCH] = epoch;
    chunk[offset + INFO] = info;
    chunk[offset + NEXT] = next;
    return record;
  }

  /** Returns the record after `record`. */
  #freeRecord(record: number): number {
    const chunk = this.chunks[record >>> CHUNK_SHIFT];
    const link = (record & CHUNK_MASK) + NEXT;
    const rest = chunk[link];
    chunk[link] = this.#freeList;
    this.#freeList = record;
    return rest;
  }

  #addChunk(): void {
    this.chunks.push(freeChunks.pop() ?? new Int32Array(CHUNK_MASK + 1));
  }
}
