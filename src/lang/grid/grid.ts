// The ranges and collectives of all the threads of a launch.
import { voteAnyInGrid, arriveInGrid, syncGrid, waitInGrid } from './barrier.js';
import { reduceGrid, scanGrid } from './grid-reductions.js';
import type { Group } from '../group.js';
import { assertCollectiveAllowed, markGridRankRead } from '../intrinsics/primitives.js';
import { defineRange, type RangeFunction } from '../range.js';
import { createReductions, type Reductions } from '../reductions.js';
import type { i32 } from '../intrinsics/scalars.js';
import {
  getBlockCount,
  multiplyAddIndex,
  getRankInBlock,
  getBlockRank,
  getBlockSize,
  getWarpIndex,
  getWarpsPerBlock,
} from '../intrinsics/threads.js';
import { runTracedBody } from '../intrinsics/trace.js';

export interface Grid extends Group, Reductions {
  /**
   * Iterates over this warp's share of a range. All its lanes get the same indices, so the loop may call warp
   * collectives.
   * @example for (const row of grid.warpRange(rowCount)) totals[row] = warp.sum(sumPart(row));
   */
  readonly warpRange: RangeFunction;
  /**
   * Iterates over this block's share of a range. All its threads get the same indices, so the loop may call block
   * collectives.
   * @example for (const tile of grid.blockRange(tileCount)) processTile(tile);
   */
  readonly blockRange: RangeFunction;
  /**
   * The first half of `sync`, which waits only for this block. `wait` must be the next grid collective.
   * @example publishEdges(); grid.arrive(); relaxInterior(); grid.wait(); readEdges();
   */
  arrive(): void;
  /**
   * Waits until every thread has called `arrive`. Whatever a thread wrote before that, all can read after this call.
   * @example grid.arrive(); relaxInterior(); grid.wait();
   */
  wait(): void;
}

function getGridRank(): i32 {
  return multiplyAddIndex(getBlockRank(), getBlockSize(), getRankInBlock());
}

function getGridSize(): i32 {
  return multiplyAddIndex(getBlockCount(), getBlockSize(), 0);
}

function getWarpRank(): i32 {
  return multiplyAddIndex(getBlockRank(), getWarpsPerBlock(), getWarpIndex());
}

function getWarpCount(): i32 {
  return multiplyAddIndex(getBlockCount(), getWarpsPerBlock(), 0);
}

/**
 * All the threads of a launch. A kernel that uses one of these ranges needs no launch configuration.
 * @example for (const i of grid.range(y.length)) y[i] += a * x[i];
 */
export const grid: Grid = Object.freeze({
  ...createReductions('grid', { reduceValues: reduceGrid, scanValues: scanGrid }),
  get rank() {
    markGridRankRead();
    return getGridRank();
  },
  get size() {
    return getGridSize();
  },
  range: defineRange({ getRank: getGridRank, getSize: getGridSize, unit: 'thread', isGridStride: true }),
  warpRange: defineRange({ getRank: getWarpRank, getSize: getWarpCount, unit: 'warp', isGridStride: true }),
  blockRange: defineRange({
    getRank: getBlockRank,
    getSize: getBlockCount,
    unit: 'block',
    isGridStride: true,
  }),
  sync() {
    'use gpu';
    assertCollectiveAllowed('grid', 'sync');
    runTracedBody('grid barrier', 'grid.sync', () => syncGrid('grid.sync'));
  },
  arrive() {
    assertCollectiveAllowed('grid', 'arrive');
    runTracedBody('grid barrier', 'grid.arrive', arriveInGrid);
  },
  wait() {
    assertCollectiveAllowed('grid', 'wait');
    runTracedBody('wait', 'grid.wait', waitInGrid);
  },
  any(condition: boolean) {
    assertCollectiveAllowed('grid', 'any');
    return runTracedBody('grid barrier', 'grid.any', () => voteAnyInGrid('grid.any', condition));
  },
  all(condition: boolean) {
    assertCollectiveAllowed('grid', 'all');
    return !runTracedBody('grid barrier', 'grid.all', () => voteAnyInGrid('grid.all', !condition));
  },
});
