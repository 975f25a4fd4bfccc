// The interface that a warp, a block and the grid have in common.
import type { i32 } from './intrinsics/scalars.js';
import type { RangeFunction } from './range.js';

export interface Group {
  /**
   * This thread's index in the group, from 0.
   * @example if (block.rank === 0) totals[blockIdx.x] = total;
   */
  readonly rank: i32;
  /**
   * The number of threads in the group.
   * @example const neighbour = (grid.rank + 1) % grid.size;
   */
  readonly size: i32;
  /**
   * Iterates over this thread's share of a range, which is the same at every call with the same arguments.
   * @example for (const i of grid.range(y.length)) y[i] += a * x[i];
   */
  readonly range: RangeFunction;
  /**
   * Waits for the whole group. Whatever one of its threads wrote before the call, all can read after it.
   * @example tile[block.rank] = value; block.sync(); const first = tile[0];
   */
  sync(): void;
  /**
   * Synchronizes the group, and returns whether `condition` holds in any thread.
   * @example do changed = relax(); while (grid.any(changed));
   */
  any(condition: boolean): boolean;
  /**
   * Synchronizes the group, and returns whether `condition` holds in every thread.
   * @example if (warp.all(isDone)) return;
   */
  all(condition: boolean): boolean;
}
