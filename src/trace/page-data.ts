// The data that is embedded in the page: JSON, with the long tables as compressed columns.
import type { TraceSite } from '../abi/trace.js';
import type { LaunchTrace, TracedWarp } from './model.js';

export const DATA_ELEMENT = 'trace-data';

/** `site` and `warp` are indices. */
export const EVENT_COLUMNS = [
  'site',
  'warp',
  'lanes',
  'startNs',
  'endNs',
  'cycle',
  'cycles',
  'round',
  'isUnfinished',
] as const;

/** `first` and `last` are indices of events, and `round` is -1 outside `iterate`. */
export const BARRIER_COLUMNS = ['first', 'last', 'isPartial', 'round'] as const;

export interface AbsentWarp {
  /** An index. */
  readonly warp: number;
  readonly lanes: number;
}

export interface PageLaunch extends Pick<
  LaunchTrace,
  | 'number'
  | 'failure'
  | 'kernel'
  | 'device'
  | 'isSimulated'
  | 'blocks'
  | 'threadsPerBlock'
  | 'durationNs'
  | 'lines'
> {
  readonly warps: readonly TracedWarp[];
  readonly sites: readonly TraceSite[];
  /**
   * This and `barriers` are tables of integers in column-major order. Each is stored as a 64-bit float with its difference
   * from the previous one, which compresses well. The bytes are gzipped and encoded in base64.
   */
  readonly events: string;
  readonly barriers: string;
  /** For each barrier that never opened, its index and the warps that did not arrive. */
  readonly absences: readonly (readonly [barrier: number, warps: readonly AbsentWarp[]])[];
  /** The second member is an index in `PageData.texts`. */
  readonly sources: readonly (readonly [file: string, text: number])[];
}

export interface PageData {
  readonly launches: readonly PageLaunch[];
  readonly losses: readonly string[];
  /** The source files, each once. */
  readonly texts: readonly string[];
}
