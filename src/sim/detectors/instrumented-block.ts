// Receives the barriers of one resident block from the machine, and holds the detectors' state for that block.
import { RESERVED_SHARED } from '../../ptx/parser.js';
import { SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import type { BlockObserver } from '../machine/observer.js';
import { BlockClocks } from '../memory-model/happens-before.js';
import { ReadFilter } from '../memory-model/read-filter.js';
import { SegmentShadow } from '../memory-model/shadow-memory.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';
import { EMPTY_CLOCK, type VectorClock } from '../memory-model/vector-clock.js';
import { AsyncCopies } from './async-copies.js';
import type { Instrumentation } from './instrumentation.js';
import type { CheckedBlock } from './race-detector.js';
import { UninitializedReads } from './uninitialized-reads.js';

export class InstrumentedBlock extends BlockClocks implements BlockObserver, CheckedBlock {
  readonly sharedShadow: SegmentShadow;
  readonly uninitializedReads: UninitializedReads;
  readonly readFilter: ReadFilter;
  readonly asyncCopies: AsyncCopies | undefined;
  /** By barrier number: the join of the clocks that have arrived in its current phase. */
  readonly #barrierClocks: VectorClock[] = [];

  constructor(readonly instrumentation: Instrumentation) {
    const { threadsPerBlock, kernel, config } = instrumentation.launch;
    super(threadsPerBlock);
    this.uninitializedReads = new UninitializedReads(instrumentation.launch);
    const sharedBytes = kernel.staticSharedBytes + config.dynamicSharedBytes;
    this.sharedShadow = new SegmentShadow(SHARED_WINDOW, sharedBytes);
    this.asyncCopies = instrumentation.tracksAsyncCopies ? new AsyncCopies(sharedBytes) : undefined;
    // The filter marks a word only once it has two recorded reads.
    instrumentation.records.extendBudget(sharedBytes / WORD_BYTES);
    this.readFilter = new ReadFilter(sharedBytes, instrumentation.minSharedReadBytes);
    // Only NVIDIA's headers access the reserved shared memory, and they rely on shuffles to order those accesses.
    const reserved = kernel.variables.find(({ name }) => name === RESERVED_SHARED.name);
    if (reserved) this.sharedShadow.exemptRange(reserved.address % SEGMENT_SPAN, RESERVED_SHARED.bytes);
  }

  startBlock(index: number): void {
    this.resetClocks(index);
    this.uninitializedReads.startBlock();
    this.asyncCopies?.startBlock();
    this.readFilter.startPhase();
    for (const page of this.sharedShadow.pages) page?.clearCells(this.instrumentation.records);
  }

  finishBlock(): void {
    this.uninitializedReads.reportReads(this.index);
  }

  synchronizeBlock(): void {
    this.uninitializedReads.reportReads(this.index);
    this.readFilter.startPhase();
    this.instrumentation.order.syncBlock(this);
  }

  synchronizeWarp(warpIndex: number, lanes: number): void {
    this.instrumentation.order.syncWarp(this, warpIndex, lanes);
  }

  arriveAtCountedBarrier(id: number, warpIndex: number, lanes: number): void {
    const { order } = this.instrumentation;
    const released = order.releaseLanes(this, warpIndex, lanes);
    this.#barrierClocks[id] = order.clocks.joinClocks(this.#barrierClocks[id] ?? EMPTY_CLOCK, released);
    order.accumulateIntoBlock(this);
  }

  leaveCountedBarrier(id: number, warpIndex: number, lanes: number): void {
    this.instrumentation.order.acquireLanes(this, warpIndex, lanes, this.#barrierClocks[id] ?? EMPTY_CLOCK);
  }

  resetCountedBarrier(id: number): void {
    this.#barrierClocks[id] = EMPTY_CLOCK;
  }
}
