// The decoded trace of a launch. Times are in nanoseconds from the launch's first record.
import type { TraceEventKind, TraceSite } from '../abi/trace.js';

export interface TracedWarp {
  readonly sm: number;
  readonly block: number;
  /** The warp's index in its block. */
  readonly index: number;
  /** The mask of the lanes that the warp has. */
  readonly lanes: number;
  readonly startNs: number;
  readonly endNs: number;
  /** The number of records that did not fit in the warp's slice of the buffer. The latest ones are dropped. */
  readonly dropped: number;
  /** The time after which the warp has no records. */
  readonly recordedUntilNs: number;
  /** The mask of the lanes that a failure or an abort ended. It is 0 if the warp has dropped records. */
  readonly stoppedLanes: number;
}

export interface TraceEvent {
  readonly site: TraceSite & { readonly kind: TraceEventKind };
  readonly warp: TracedWarp;
  /** The mask of the active lanes. */
  readonly lanes: number;
  readonly startNs: number;
  /** The same as `startNs` for a mark. */
  readonly endNs: number;
  /** The SM's cycles since its first record. */
  readonly cycle: number;
  readonly cycles: number;
  /** The number of an `iterate` round. */
  readonly round?: number;
  /** True if no end was recorded, because the launch failed or the warp's slice was full. */
  readonly isUnfinished: boolean;
}

/** One execution of a grid barrier, or of one block's barrier, with its first and last arrival. */
export interface BarrierMeeting {
  readonly first: TraceEvent;
  readonly last: TraceEvent;
  /**
   * True if some warps were not recorded at that time, or the barrier's completion was not, so `last` may not be the
   * last arrival.
   */
  readonly isPartial: boolean;
  /** The number of the `iterate` round that the last arrival had most recently begun. */
  readonly round?: number;
  /** The lanes that were stopped before they arrived. If there are any, the barrier never opened for the rest. */
  readonly absentWarps: readonly { readonly warp: TracedWarp; readonly lanes: number }[];
}

export interface LineShare {
  readonly file: string;
  readonly line: number;
  /** The number of times that some lanes of a warp executed the line together. */
  readonly visits: number;
  /** The mean fraction of a warp's 32 lanes that were active then, from 0 to 1. */
  readonly share: number;
}

/** Why and where a launch failed or was stopped, as in its `KernelError`. */
export interface LaunchFailure {
  readonly kind: string;
  readonly message: string;
  readonly file: string;
  readonly line: number;
  readonly block: number;
  readonly thread: number;
}

export interface LaunchTrace {
  /** The launch's position among all that were traced, dropped ones included, counting from 1. */
  readonly number: number;
  readonly failure?: LaunchFailure;
  readonly kernel: string;
  readonly device: string;
  /** If true, the times are simulated and do not predict those of a GPU. */
  readonly isSimulated: boolean;
  readonly blocks: number;
  readonly threadsPerBlock: number;
  /** The low 48 bits of the device timer at the launch's first record. */
  readonly originNs: bigint;
  readonly durationNs: number;
  readonly warps: readonly TracedWarp[];
  /** Grouped by warp, and ordered by start time within each warp. */
  readonly events: readonly TraceEvent[];
  /** In the order of their last arrivals. */
  readonly barriers: readonly BarrierMeeting[];
  /** On the simulator, every line that ran. On a GPU, the lines with events. */
  readonly lines: readonly LineShare[];
  /** The text of each file that a site names. */
  readonly sources: ReadonlyMap<string, string>;
  readonly droppedRecords: number;
  /** The number of blocks at the end of the grid that got no slice of the buffer. */
  readonly droppedBlocks: number;
}

/** What the writers of the output formats need from a trace. */
export interface TraceContent {
  readonly launches: readonly LaunchTrace[];
  readonly losses: readonly string[];
}
