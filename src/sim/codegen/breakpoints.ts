// Builds the steps for the hints by which a `debugger` statement passes a thread's variables to the host.
import type { PausedThread, RegisterValue } from '../../abi/breakpoint.js';
import { expectOperands } from '../../ptx/syntax.js';
import { SEGMENT_SPAN } from '../machine/memory.js';
import type { Step, Warp } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';
import type { CollectiveBuilder, CollectiveOperands } from './collective-operands.js';

/** By warp and lane: the values for the breakpoint that the thread is about to reach. */
const pendingValues = new WeakMap<Warp, RegisterValue[][]>();

function getPendingValues(warp: Warp, lane: number): RegisterValue[] {
  return (pendingValues.getOrInsertComputed(warp, () => [])[lane] ??= []);
}

/** Returns a reader of the source of the `mov` that `operands` belong to. */
function createSourceReader(operands: CollectiveOperands): (warp: Warp, lane: number) => RegisterValue {
  const { instruction } = operands;
  const { type } = instruction.opcode;
  const source = expectOperands(instruction, 2)[1];
  if (type === 'f64') return operands.createDoubleReader(source);
  if (type === 'pred') {
    const readMask = operands.createMaskReader(source);
    return (warp, lane) => ((readMask(warp) >>> lane) & 1) === 1;
  }
  if (type === 's64' || type === 'u64') {
    const readBigInt = operands.createBigIntReader(source);
    return type === 's64' ? readBigInt : (warp, lane) => BigInt.asUintN(64, readBigInt(warp, lane));
  }
  const readWord = operands.createWordReader(source);
  if (type === 'f32') return (warp, lane) => new Float32Array(Int32Array.of(readWord(warp, lane)).buffer)[0];
  return type === 's32' ? readWord : (warp, lane) => readWord(warp, lane) >>> 0;
}

/** Returns a step that calls `handleValue` for each lane in order, with the source of the `mov` of `operands`. */
function createHintStep(
  operands: CollectiveOperands,
  handleValue: (warp: Warp, lane: number, value: RegisterValue) => void,
): Step {
  const readSource = createSourceReader(operands);
  return (warp, lanes) => {
    for (let rest = lanes; rest !== 0; rest &= rest - 1) {
      const lane = findLowestSetBit(rest);
      handleValue(warp, lane, readSource(warp, lane));
    }
    warp.jumpToStep(operands.next, lanes);
  };
}

function createPausedThread(warp: Warp, lane: number): PausedThread {
  return {
    values: getPendingValues(warp, lane).splice(0),
    viewMemory(space, address) {
      const { view } =
        space === 'global'
          ? warp.findGenericSegment(lane, Math.floor(address / SEGMENT_SPAN))
          : space === 'shared'
            ? warp.block.shared
            : warp.getLocalSegment(lane);
      return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).subarray(address % SEGMENT_SPAN);
    },
  };
}

export const buildBreakpointValue: CollectiveBuilder = (operands) =>
  createHintStep(operands, (warp, lane, value) => getPendingValues(warp, lane).push(value));

export const buildBreakpoint: CollectiveBuilder = (operands) =>
  createHintStep(operands, (warp, lane, index) => {
    const thread = createPausedThread(warp, lane);
    warp.launch.kernel.pauseAtBreakpoint?.(index as number, thread);
  });
