// The read-only registers, such as `%tid.x` and `%clock64`.
import { CYCLES_PER_NANOSECOND, WARP_SIZE } from '../machine/hardware.js';
import type { LaneCode } from './lane-code.js';
import { toValue, type Value } from './values.js';

/** `position` is the index of the reading instruction, which keeps separate clock reads from being merged. */
type Reader = (code: LaneCode, position: number) => Value;

function createWarpReader(expression: string): Reader {
  return (code) => toValue(code.hoistExpression(`${expression} | 0`));
}

function createLaneReader(expression: string): Reader {
  return (code) => toValue(code.defineValue(expression));
}

function createThreadIdReader(axis: number): Reader {
  return (code) => {
    const ids = code.hoistExpression(`warp.launch.threadIds[${axis}]`);
    return toValue(code.defineValue(`${ids}[${code.hoistExpression('warp.firstThread')} + lane]`));
  };
}

const CLOCK_READ_CYCLES = 2;

/** The clock is read before the lane loop, so that all lanes see the same time. `halves` lists the words to return. */
function createClockReader(counter: 'clock' | 'globaltimer', halves: readonly number[]): Reader {
  return (code, position) => {
    code.markPoll();
    const cycles = code.hoistExpression(
      `warp.launch.device.clock.readTime(${CLOCK_READ_CYCLES}) /* ${position} */`,
    );
    const ticks = code.hoistExpression(
      counter === 'clock' ? `${cycles} + warp.block.clockOffset` : `${cycles} / ${CYCLES_PER_NANOSECOND}`,
    );
    return toValue(...halves.map((half) => code.hoistExpression(`${ticks} / ${2 ** (32 * half)} | 0`)));
  };
}

export const SPECIAL_REGISTERS: ReadonlyMap<string, Reader> = new Map([
  ...['x', 'y', 'z'].flatMap((name, axis): [string, Reader][] => [
    [`%tid.${name}`, createThreadIdReader(axis)],
    [`%ntid.${name}`, createWarpReader(`warp.launch.config.threadsPerBlock[${axis}]`)],
    [`%ctaid.${name}`, createWarpReader(`warp.block.${name}`)],
    [`%nctaid.${name}`, createWarpReader(`warp.launch.config.blocks[${axis}]`)],
  ]),
  ['WARP_SZ', createWarpReader(`${WARP_SIZE}`)],
  // The high and low words of the address of the `grid.sync()` counter. That function traps on a null pointer.
  [
    '%envreg1',
    createWarpReader('(warp.launch.config.cooperative ? launchMemory.workspace(warp.launch) : 0)'),
  ],
  ['%envreg2', createWarpReader('0')],
  ['%nwarpid', createWarpReader('warp.launch.device.model.warpsPerMultiprocessor')],
  ['%laneid', createLaneReader('lane')],
  ['%warpid', createWarpReader('warp.index')],
  ['%smid', createWarpReader('warp.block.multiprocessor')],
  ['%nsmid', createWarpReader('warp.launch.device.model.limits.multiprocessors')],
  ['%dynamic_smem_size', createWarpReader('warp.launch.config.dynamicSharedBytes')],
  ['%lanemask_eq', createLaneReader('1 << lane')],
  ['%lanemask_lt', createLaneReader('~(-1 << lane)')],
  ['%lanemask_le', createLaneReader('~(-2 << lane)')],
  ['%lanemask_ge', createLaneReader('-1 << lane')],
  ['%lanemask_gt', createLaneReader('-2 << lane')],
  ['%clock', createClockReader('clock', [0])],
  ['%clock_hi', createClockReader('clock', [1])],
  ['%clock64', createClockReader('clock', [0, 1])],
  ['%globaltimer', createClockReader('globaltimer', [0, 1])],
  ['%globaltimer_lo', createClockReader('globaltimer', [0])],
  ['%globaltimer_hi', createClockReader('globaltimer', [1])],
]);
