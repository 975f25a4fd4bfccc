// The events that the machine reports to its observers. The machine knows these interfaces and no detector.
// Memory accesses and fences are too frequent for an interface: generated code reports them by direct calls.

/**
 * Observes the synchronization of one resident block. In the methods, `warpIndex` is the index of a warp in the block
 * and `lanes` is a mask of its lanes. Any method may throw a `ThreadFault`, which ends the launch.
 */
export interface BlockObserver {
  /** The block starts with the linear grid index `index`. Its observer is reused when it restarts as another block. */
  startBlock(index: number): void;
  /** The last thread of the block has exited. */
  finishBlock(): void;
  /** All live threads have arrived at a barrier of the whole block. */
  synchronizeBlock(): void;
  /** `lanes` have all arrived at a `bar.warp.sync`. */
  synchronizeWarp(warpIndex: number, lanes: number): void;
  /** All live lanes of a warp have arrived at barrier `id`, which has a thread count. */
  arriveAtCountedBarrier(id: number, warpIndex: number, lanes: number): void;
  /** `lanes` resume after waiting at barrier `id`. */
  leaveCountedBarrier(id: number, warpIndex: number, lanes: number): void;
  /** Barrier `id` starts a new phase, with no arrivals. */
  resetCountedBarrier(id: number): void;
}

/** Observes the control flow of one warp. A step is identified by its index in the program. */
export interface ControlFlowObserver {
  /** `lanes` are about to execute a step. */
  recordStep(lanes: number): void;
  /** `lanes` take the back edge from step `from` to step `to`. */
  recordBackEdge(from: number, to: number, lanes: number): void;
}
