// Builds the steps for `bar` and `barrier`.
import type { OpcodeTableEntry } from '../../ptx/opcode-table.js';
import { rejectInstruction, type Operand } from '../../ptx/syntax.js';
import { ThreadFault } from '../machine/fault.js';
import { WARP_SIZE } from '../machine/hardware.js';
import type { BarrierSite } from '../machine/sites.js';
import type { Step } from '../machine/warp.js';
import { findLowestSetBit } from '../semantics/bits.js';
import type { CollectiveBuilder, CollectiveOperands } from './collective-operands.js';

const BARRIER_COUNT = 16;

function createBarrierStep(
  operands: CollectiveOperands,
  barrierOperands: readonly Operand[],
  outcome: Pick<BarrierSite, 'waits' | 'readVotes' | 'writeResults'>,
): Step {
  const { instruction, next } = operands;
  const { opcode } = instruction;
  if (barrierOperands.length !== 2 && !(barrierOperands.length === 1 && outcome.waits))
    rejectInstruction(instruction, 'it has the wrong number of operands');
  const isAligned = opcode.name === 'bar' || opcode.modifiers.includes('aligned');
  const site: BarrierSite = { instruction, next, isAligned, ...outcome };
  const [readId, readCount] = barrierOperands.map((operand) => operands.createWordReader(operand));
  const createFault = (message: string, thread: number): ThreadFault =>
    new ThreadFault('barrier', message, instruction, thread);
  return (warp, lanes) => {
    const lane = findLowestSetBit(lanes);
    const thread = warp.firstThread + lane;
    const id = readId(warp, lane) >>> 0;
    if (id >= BARRIER_COUNT) throw createFault(`names barrier ${id}, past the last`, thread);
    if (barrierOperands.length === 1) return warp.block.getBlockBarrier(id).addArrival(warp, lanes, site);
    const count = readCount(warp, lane);
    if (count <= 0 || count % WARP_SIZE !== 0)
      throw createFault(`counts ${count} threads, which is not a positive multiple of 32`, thread);
    warp.block.getCountedBarrier(id).addArrival(warp, lanes, site, count);
  };
}

function buildReductionBarrier(operands: CollectiveOperands): Step {
  const [result, ...barrierOperands] = operands.instruction.operands;
  const vote =
    barrierOperands.pop() ?? rejectInstruction(operands.instruction, 'it has the wrong number of operands');
  const [isCount, needsAll] = ['popc', 'and'].map((mode) =>
    operands.instruction.opcode.modifiers.includes(mode),
  );
  const write = isCount ? operands.createWordWriter(result) : operands.createMaskWriter(result);
  return createBarrierStep(operands, barrierOperands, {
    waits: true,
    readVotes: operands.createMaskReader(vote),
    writeResults(warp, lanes, arrived, trueCount) {
      const isTrue = trueCount >= (needsAll ? arrived : 1);
      write(warp, lanes, isCount ? trueCount : isTrue ? -1 : 0);
    },
  });
}

function buildPlainBarrier(operands: CollectiveOperands): Step {
  const { instruction } = operands;
  const waits = instruction.opcode.modifiers.includes('sync');
  return createBarrierStep(operands, instruction.operands, {
    waits,
    readVotes: undefined,
    writeResults: undefined,
  });
}

const BARRIER_PREFIX = '{bar,barrier,barrier.aligned}{,.cta}';

export const BARRIER_BUILDERS: OpcodeTableEntry<CollectiveBuilder>[] = [
  [`${BARRIER_PREFIX}.{sync,arrive}`, buildPlainBarrier],
  [`${BARRIER_PREFIX}.red.{popc.u32,and.pred,or.pred}`, buildReductionBarrier],
];
