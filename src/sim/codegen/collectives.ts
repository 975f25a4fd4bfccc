// Builds the steps for instructions that involve other lanes or the scheduler. Each instruction is a separate step.
import { OpcodeTable, type OpcodeTableEntry } from '../../ptx/opcode-table.js';
import { expectOperands, rejectInstruction, type Instruction, type Operand } from '../../ptx/syntax.js';
import type { CollectiveSite, WordSource } from '../machine/sites.js';
import type { Step } from '../machine/warp.js';
import { MULTIPLY_BUILDERS } from '../matrix/multiply-step.js';
import { TILE_MOVE_BUILDERS } from '../matrix/tile-moves.js';
import { findLowestSetBit } from '../semantics/bits.js';
import { BARRIER_BUILDERS } from './barriers.js';
import type { CollectiveBuilder, CollectiveOperands } from './collective-operands.js';
import { findHintBuilder, buildNanosleep } from './sleeps.js';

/** `mode` is the modifier that selects the variant, such as `ballot` or `down`. */
type Builder = (operands: CollectiveOperands, mode: string) => Step;

function createCollectiveStep(
  operands: CollectiveOperands,
  members: Operand,
  readLaneValue?: WordSource,
  writeResults?: CollectiveSite['writeResults'],
): Step {
  const { instruction, next } = operands;
  const site: CollectiveSite = {
    instruction,
    next,
    readMemberMask: operands.createWordReader(members),
    readLaneValue,
    writeResults,
  };
  return (warp, lanes) => warp.collectives.addArrival(lanes, site);
}

const buildWarpSync: CollectiveBuilder = (operands) =>
  createCollectiveStep(operands, expectOperands(operands.instruction, 1)[0]);

const SHUFFLE_SOURCES: Record<string, (lane: number, operand: number, segmentBits: number) => number> = {
  up: (lane, delta) => lane - delta,
  down: (lane, delta) => lane + delta,
  bfly: (lane, flips) => lane ^ flips,
  idx: (lane, index, segmentBits) => (lane & segmentBits) | (index & ~segmentBits),
};

const buildShuffle: Builder = (operands, mode) => {
  const { instruction } = operands;
  const [result, value, selector, control, members] = expectOperands(instruction, 5);
  const [readLaneValue, readSelector, readControl] = [value, selector, control].map((operand) =>
    operands.createWordReader(operand),
  );
  const write = operands.createWordWriter(result);
  const writeInRange = instruction.secondResult && operands.createMaskWriter(instruction.secondResult);
  const computeSourceLane = SHUFFLE_SOURCES[mode];

  return createCollectiveStep(operands, members, readLaneValue, (warp, lanes, participants, laneValues) => {
    let inRange = 0;
    for (let rest = lanes; rest !== 0; rest &= rest - 1) {
      const lane = findLowestSetBit(rest);
      const packed = readControl(warp, lane);
      const segmentBits = (packed >> 8) & 31;
      const bound = (lane & segmentBits) | (packed & 31 & ~segmentBits);
      let source = computeSourceLane(lane, readSelector(warp, lane) & 31, segmentBits);
      if (mode === 'up' ? source >= bound : source <= bound) inRange |= 1 << lane;
      else source = lane;
      write(
        warp,
        1 << lane,
        (participants >> source) & 1 ? laneValues[source] : warp.readAbsentLane(instruction, lane, source),
      );
    }
    writeInRange?.(warp, lanes, inRange);
  });
};

const VOTES: Record<string, (ballot: number, participants: number) => number> = {
  ballot: (ballot) => ballot,
  any: (ballot) => (ballot !== 0 ? -1 : 0),
  all: (ballot, participants) => (ballot === participants ? -1 : 0),
  uni: (ballot, participants) => (ballot === 0 || ballot === participants ? -1 : 0),
};

const REDUCTIONS: Record<string, (a: number, b: number) => number> = {
  add: (a, b) => (a + b) | 0,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  min: Math.min,
  max: Math.max,
};

function reduceLaneValues(
  laneValues: Int32Array,
  participants: number,
  mode: string,
  isUnsigned: boolean,
): number {
  const combine = REDUCTIONS[mode];
  let total: number | undefined;
  for (let rest = participants; rest !== 0; rest &= rest - 1) {
    const readLaneValue = isUnsigned
      ? laneValues[findLowestSetBit(rest)] >>> 0
      : laneValues[findLowestSetBit(rest)];
    total = total === undefined ? readLaneValue : combine(total, readLaneValue);
  }
  return total ?? 0;
}

const buildVote: Builder = (operands, mode) => {
  const [result, predicate, members] = expectOperands(operands.instruction, 3);
  const write = mode === 'ballot' ? operands.createWordWriter(result) : operands.createMaskWriter(result);
  const votes = operands.createMaskReader(predicate);
  const readLaneValue: WordSource = (warp, lane) => votes(warp) & (1 << lane);
  return createCollectiveStep(operands, members, readLaneValue, (warp, lanes, participants, laneValues) => {
    write(warp, lanes, VOTES[mode](reduceLaneValues(laneValues, participants, 'or', false), participants));
  });
};

const buildWarpReduction: Builder = (operands, mode) => {
  const [result, value, members] = expectOperands(operands.instruction, 3);
  const isUnsigned = operands.instruction.opcode.type === 'u32';
  const write = operands.createWordWriter(result);
  return createCollectiveStep(
    operands,
    members,
    operands.createWordReader(value),
    (warp, lanes, participants, laneValues) => {
      write(warp, lanes, reduceLaneValues(laneValues, participants, mode, isUnsigned));
    },
  );
};

/** The lane values of a collective have 32 bits, so `match`, which may compare 64, stores its operands here by lane. */
const matchValues: bigint[] = [];

const buildMatch: Builder = (operands, mode) => {
  const { instruction } = operands;
  const [result, value, members] = expectOperands(instruction, 3);
  const write = operands.createWordWriter(result);
  const writeAllSame = instruction.secondResult && operands.createMaskWriter(instruction.secondResult);
  const read =
    instruction.opcode.type === 'b64' ? operands.createBigIntReader(value) : operands.createWordReader(value);
  const readLaneValue: WordSource = (warp, lane) => {
    matchValues[lane] = BigInt(read(warp, lane));
    return 0;
  };
  return createCollectiveStep(operands, members, readLaneValue, (warp, lanes, participants) => {
    for (let rest = lanes; rest !== 0; rest &= rest - 1) {
      let matchingLanes = 0;
      for (let others = participants; others !== 0; others &= others - 1)
        if (matchValues[findLowestSetBit(others)] === matchValues[findLowestSetBit(rest)])
          matchingLanes |= others & -others;
      write(warp, rest & -rest, mode === 'any' || matchingLanes === participants ? matchingLanes : 0);
      writeAllSame?.(warp, rest & -rest, matchingLanes === participants ? -1 : 0);
    }
  });
};

const buildElect: CollectiveBuilder = (operands) => {
  const { instruction } = operands;
  const [result, members] = expectOperands(instruction, 2);
  const write = operands.createWordWriter(result);
  const writeIsLeader = operands.createMaskWriter(
    instruction.secondResult ?? rejectInstruction(instruction, 'expected d|p'),
  );
  return createCollectiveStep(operands, members, undefined, (warp, lanes, participants) => {
    write(warp, lanes, findLowestSetBit(participants));
    writeIsLeader(warp, lanes, participants & -participants);
  });
};

const buildActiveMask: CollectiveBuilder = (operands) => {
  const write = operands.createWordWriter(expectOperands(operands.instruction, 1)[0]);
  return (warp, lanes) => {
    write(warp, lanes, lanes);
    warp.jumpToStep(operands.next, lanes);
  };
};

/** Returns a table entry for each of `modes`, which replaces `MODE` in `pattern`. */
function defineModes(
  pattern: string,
  modes: string[],
  build: Builder,
): OpcodeTableEntry<CollectiveBuilder>[] {
  return modes.map((mode) => [pattern.replace('MODE', mode), (operands) => build(operands, mode)]);
}

const COLLECTIVES = new OpcodeTable<CollectiveBuilder>([
  ['bar.warp.sync', buildWarpSync],
  ...defineModes('shfl.sync.MODE.b32', Object.keys(SHUFFLE_SOURCES), buildShuffle),
  ...defineModes('vote.sync.MODE.b32', ['ballot'], buildVote),
  ...defineModes('vote.sync.MODE.pred', ['any', 'all', 'uni'], buildVote),
  ...defineModes('redux.sync.MODE.{s32,u32}', ['add', 'min', 'max'], buildWarpReduction),
  ...defineModes('redux.sync.MODE.b32', ['and', 'or', 'xor'], buildWarpReduction),
  ...defineModes('match.MODE.sync.{b32,b64}', ['any', 'all'], buildMatch),
  ['elect.sync', buildElect],
  ['activemask.b32', buildActiveMask],
  ['nanosleep.u32', buildNanosleep],
  ...BARRIER_BUILDERS,
  ...MULTIPLY_BUILDERS,
  ...TILE_MOVE_BUILDERS,
]);

export function findCollective(instruction: Instruction): CollectiveBuilder | undefined {
  return findHintBuilder(instruction) ?? COLLECTIVES.get(instruction.opcode);
}
