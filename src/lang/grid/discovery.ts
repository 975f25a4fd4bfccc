// Occupancy discovery, after Sorensen et al., OOPSLA 2016 (doi 10.1145/2983990.2984032), without its lock. Each block
// that starts while registration is open takes the next rank. Then registration closes, and later blocks exit. Blocks
// that have started stay resident, so the members can safely wait for each other.
import { relaxed } from '../sync/atomics.js';
import { syncWholeBlock } from '../block/barrier.js';
import {
  declareBlockStorage,
  isDiscovering,
  readLaunchRegister,
  declareLaunchStorage,
  pollAbortFlag,
  ptx,
  setReportedBlockIndex,
} from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { multiplyAddIndex, discoveredGrid, getRankInBlock } from '../intrinsics/threads.js';

/** This bit is set in the arrival count once registration has closed. */
const CLOSED_FLAG = -(2 ** 31);
/**
 * Blocks start within a microsecond of each other, so after this many cycles without an arrival, all that fit have
 * arrived.
 */
const IDLE_TIMEOUT_CYCLES = 2000;

const arrivals = declareLaunchStorage(Int32Array, 1);
/** Zero until registration has closed. */
const memberCount = declareLaunchStorage(Int32Array, 1);
/** This block's rank and the number of members. */
const discoveryResult = declareBlockStorage(Int32Array, 2);

function getLaunchedBlockCount(): i32 {
  return multiplyAddIndex(
    multiplyAddIndex(readLaunchRegister('gridDim', 2), readLaunchRegister('gridDim', 1), 0),
    readLaunchRegister('gridDim', 0),
    0,
  );
}

function readCycleCounter(): i32 {
  return ptx('i32', 'volatile')`mov.u32 $0, %clock;`;
}

function closeRegistration(): void {
  let [observedCount, lastChangeCycle] = [1, readCycleCounter()];
  while (observedCount < getLaunchedBlockCount()) {
    const count = relaxed.load(arrivals, 0);
    if (count !== observedCount) [observedCount, lastChangeCycle] = [count, readCycleCounter()];
    else if (((readCycleCounter() - lastChangeCycle) | 0) > IDLE_TIMEOUT_CYCLES) break;
  }
  relaxed.store(
    memberCount,
    0,
    observedCount === getLaunchedBlockCount() ? observedCount : relaxed.or(arrivals, 0, CLOSED_FLAG),
  );
}

function waitForMemberCount(): i32 {
  for (;;) {
    pollAbortFlag();
    const count = relaxed.load(memberCount, 0);
    if (count !== 0) return count;
  }
}

/** Runs before the kernel's body, and returns whether this block is a member of the grid. */
export function joinGrid(): boolean {
  'use gpu';
  if (!isDiscovering()) return true;
  if (getRankInBlock() === 0) {
    const rank = relaxed.add(arrivals, 0, 1);
    if (rank === 0) closeRegistration();
    [discoveryResult[0], discoveryResult[1]] = [rank, rank < 0 ? 0 : waitForMemberCount()];
  }
  syncWholeBlock('discovery');
  discoveredGrid.rank = discoveryResult[0];
  // The minimum never changes the value, but gives the host a bound for arrays whose length depends on `gridDim`.
  discoveredGrid.count = Math.min(discoveryResult[1], getLaunchedBlockCount());
  if (discoveredGrid.rank < 0) return false;
  setReportedBlockIndex(discoveredGrid.rank);
  return true;
}
