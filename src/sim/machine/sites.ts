// The instructions at which lanes wait for each other: block barriers and warp collectives.
import type { Instruction } from '../../ptx/syntax.js';

/** The part of a warp that barriers and collectives use. */
export interface WarpState {
  /** The index of the warp in its block. */
  readonly index: number;
  /** The index in the block of the thread in lane 0. */
  readonly firstThread: number;
  /** The mask of lanes that have not exited. */
  readonly liveLanes: number;
  /** The register file, in which each register takes consecutive words for its 32 lanes. */
  readonly words: Int32Array;
  /** The same register file, for 64-bit floats. */
  readonly doubles: Float64Array;
  /** One lane mask for each predicate register. */
  readonly predicates: Int32Array;
  /** Makes `lanes` runnable at the step with index `step`. */
  jumpToStep(step: number, lanes: number): void;
  /** Returns the index in the grid of the thread in `lane`. */
  getRank(lane: number): number;
  /** Returns what `shuffle` gives `lane` when lane `source` does not participate, or throws if that is an error. */
  readAbsentLane(shuffle: Instruction, lane: number, source: number): number;
}

/** Reads the 32-bit operand of one lane. */
export type WordSource = (warp: WarpState, lane: number) => number;
/** Reads a predicate operand as a lane mask. */
export type MaskSource = (warp: WarpState) => number;

export interface Site {
  readonly instruction: Instruction;
  /** The index of the step after the instruction. */
  readonly next: number;
}

/** Lanes of one warp that wait at one instruction. */
export interface Waiter<Kind extends Site = Site> {
  readonly warp: WarpState;
  readonly lanes: number;
  readonly site: Kind;
}

export interface BarrierSite extends Site {
  /** False for `bar.arrive`. */
  readonly waits: boolean;
  /** Whether all threads must arrive at this same instruction. */
  readonly isAligned: boolean;
  readonly readVotes?: MaskSource;
  /** Writes the result of `lanes`, given how many threads arrived and how many of them voted true. */
  readonly writeResults?: (warp: WarpState, lanes: number, arrivedCount: number, trueCount: number) => void;
}

export interface CollectiveSite extends Site {
  readonly readMemberMask: WordSource;
  /** Reads the value that a lane contributes. */
  readonly readLaneValue?: WordSource;
  /** Writes the results of `lanes`. `laneValues` has a value for each lane in the mask `participants`. */
  readonly writeResults?: (
    warp: WarpState,
    lanes: number,
    participants: number,
    laneValues: Int32Array,
  ) => void;
}
