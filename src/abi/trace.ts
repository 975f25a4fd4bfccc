// The data that a traced kernel writes: records in one slice of a buffer for each warp, and counters for each line.

/** `lines` also counts the lanes that execute each statement, which is too expensive on a GPU. */
export type TraceLevel = 'marks' | 'lines';

/** `wait` is a wait for a lock or in `grid.wait`, and `lock` the time for which one is held. */
export type TraceEventKind =
  | 'mark'
  | 'span'
  | 'round'
  | 'grid barrier'
  | 'block barrier'
  | 'wait'
  | 'lock'
  | 'sleep';

/**
 * A source location that writes records. The kind `warp` is the kernel itself, whose start and end each warp records.
 */
export interface TraceSite {
  readonly kind: TraceEventKind | 'warp' | 'line';
  readonly name: string;
  readonly file: string;
  readonly line: number;
}

/** The hidden parameters of a traced kernel. */
export const TRACE_PARAMETERS = {
  /** The address of the first warp's slice. */
  records: 'u64',
  /** The address of two 64-bit counters for each site: its executions by a warp, and their total of active lanes. */
  counts: 'u64',
  /**
   * The number of records in a slice. The last one holds only the time and index of the latest record that did not fit.
   */
  capacity: 'u32',
  /** Blocks whose rank is at least this record nothing. */
  blocks: 'u32',
} as const;

export type TraceParameter = keyof typeof TRACE_PARAMETERS;

/**
 * Byte offsets in a record. Each store takes an SM five cycles, so a record is the 16 bytes that one store can write.
 */
export const TRACE_RECORD = Object.freeze({
  /** 16 bits: the site's index times `TRACE_PHASES`, plus a phase. Zero where nothing was written. */
  code: 0,
  /** Bits 32 to 47 of the timer. */
  timerHigh: 2,
  timerLow: 4,
  /** The low 32 bits of the SM's cycle counter. */
  cycle: 8,
  /**
   * The lane mask, except that it is the SM at a warp's start, the round in a `number`, and the count of earlier
   * records in a slice's last.
   */
  value: 12,
  bytes: 16,
});

/** A `number` record precedes the `begin` record of the round that it numbers. */
export const TRACE_PHASE = Object.freeze({ begin: 1, end: 2, number: 3 });
export const TRACE_PHASES = 4;
export const MAX_TRACE_SITES = 2 ** 16 / TRACE_PHASES;
/** The number of timer bits that a record keeps. They distinguish times up to 39 hours apart in either direction. */
export const TRACE_TIMER_BITS = 48;

export const TRACE_COUNT_BYTES = 16;
