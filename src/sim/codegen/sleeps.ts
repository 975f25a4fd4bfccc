// Builds the steps for `nanosleep` and for the library's hints to the scheduler.
import { expectOperands, type Instruction } from '../../ptx/syntax.js';
import { CYCLES_PER_NANOSECOND } from '../machine/hardware.js';
import type { Step, Warp } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';
import { buildBreakpoint, buildBreakpointValue } from './breakpoints.js';
import type { CollectiveBuilder, CollectiveOperands } from './collective-operands.js';

export const buildNanosleep: CollectiveBuilder = (operands) => {
  const duration = operands.createWordReader(expectOperands(operands.instruction, 1)[0]);
  return (warp, lanes) => {
    const { clock } = warp.launch.device;
    for (let rest = lanes; rest !== 0; rest &= rest - 1)
      clock.addNanosleep(duration(warp, findLowestSetBit(rest)) >>> 0);
    warp.yieldForNanosleep(operands.next, lanes);
  };
};

/** `toCycles` converts a deadline of `warp` to virtual time. */
function sleepUntil(operands: CollectiveOperands, toCycles: (deadline: number, warp: Warp) => number): Step {
  const deadline = operands.createUint64Reader(expectOperands(operands.instruction, 2)[1]);
  return (warp, lanes) => {
    for (let rest = lanes; rest !== 0; rest &= rest - 1)
      warp.sleepUntil(
        operands.next,
        rest & -rest,
        Math.ceil(toCycles(deadline(warp, findLowestSetBit(rest)), warp)),
      );
  };
}

const keepLanesTogether: CollectiveBuilder = (operands) => (warp, lanes) => {
  warp.keepsLanesTogether = true;
  warp.jumpToStep(operands.next, lanes);
};

/** Returns the builder for `instruction` if it is a hint to the scheduler. */
export function findHintBuilder({ hint }: Instruction): CollectiveBuilder | undefined {
  if (hint === 'wakeAtGlobalTimer')
    return (operands) => sleepUntil(operands, (deadline) => deadline * CYCLES_PER_NANOSECOND);
  if (hint === 'wakeAtClock')
    return (operands) => sleepUntil(operands, (deadline, { block }) => deadline - block.clockOffset);
  if (hint === 'breakpointValue') return buildBreakpointValue;
  if (hint === 'breakpoint') return buildBreakpoint;
  return hint === 'keepLanesTogether' ? keepLanesTogether : undefined;
}
