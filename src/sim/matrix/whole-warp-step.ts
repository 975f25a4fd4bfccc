// The step of an instruction that all 32 lanes of a warp execute as one operation.
import type { CollectiveOperands } from '../codegen/collective-operands.js';
import { ThreadFault } from '../machine/fault.js';
import type { CollectiveSite, WarpState } from '../machine/sites.js';
import type { Step } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';

const ALL_LANES = -1;

/** Returns a step that waits for all lanes, and then calls `execute` once. */
export function createWholeWarpStep(
  { instruction, next }: CollectiveOperands,
  execute: (warp: WarpState) => void,
): Step {
  const site: CollectiveSite = {
    instruction,
    next,
    readMemberMask: () => ALL_LANES,
    readLaneValue: undefined,
    writeResults(warp, lanes, participants) {
      if (participants !== ALL_LANES) {
        const message = `A matrix instruction needs all 32 lanes of its warp, and lane ${findLowestSetBit(~participants)} has returned or lies past the end of the block.`;
        throw new ThreadFault(
          'barrier',
          message,
          instruction,
          warp.firstThread + findLowestSetBit(lanes),
          {},
        );
      }
      // Lanes that arrived separately get separate calls.
      if (lanes & 1) execute(warp);
    },
  };
  return (warp, lanes) => warp.collectives.addArrival(lanes, site);
}
