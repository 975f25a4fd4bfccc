// `ldmatrix`, `stmatrix` and `movmatrix`, which move tiles of 8 by 8 16-bit elements.
// A lane loads or stores the row whose address it gives, and a collective exchanges rows for fragments.
import type { OpcodeTableEntry } from '../../ptx/opcode-table.js';
import { expectOperands, expectVector, type Instruction, type Operand } from '../../ptx/syntax.js';
import type { CollectiveBuilder, CollectiveOperands } from '../codegen/collective-operands.js';
import {
  emitWarpSync,
  getSpaceModifier,
  LANE_ID,
  SCRATCH_PREDICATE,
  SCRATCH_WORDS,
  type Expansion,
  type InstructionList,
} from '../linker/instruction-list.js';
import { WARP_SIZE } from '../machine/hardware.js';
import type { Step } from '../machine/warp.js';
import { LANES_PER_LINE, TILE_LINES } from './fragment.js';
import { createWholeWarpStep } from './whole-warp-step.js';

/** The names of two instructions that only the linker can emit, since a PTX name has no spaces. */
const ROWS_TO_FRAGMENTS = 'the exchange of ldmatrix';
const FRAGMENTS_TO_ROWS = 'the exchange of stmatrix';
const MAX_TILE_COUNT = 4;

/** Returns the index, in the concatenated tiles, of the 16-bit `half` of register `register` in `lane`. */
type TileLayout = (lane: number, register: number, half: number) => number;

const getRowIndex: TileLayout = (lane, register, half) => TILE_LINES * lane + 2 * register + half;

function createFragmentLayout(isTransposed: boolean): TileLayout {
  return (lane, register, half) => {
    const [line, position] = [Math.floor(lane / LANES_PER_LINE), 2 * (lane % LANES_PER_LINE) + half];
    const [row, column] = isTransposed ? [position, line] : [line, position];
    return (register * TILE_LINES + row) * TILE_LINES + column;
  };
}

const tiles = new Uint16Array(MAX_TILE_COUNT * TILE_LINES * TILE_LINES);

/** Returns the step that reads the second operand in `sourceLayout`, and writes the first in `resultLayout`. */
function createExchangeStep(
  operands: CollectiveOperands,
  resultLayout: TileLayout,
  sourceLayout: TileLayout,
): Step {
  const [results, sources] = expectOperands(operands.instruction, 2).map((operand) =>
    operand.kind === 'vector' ? operand.items : [operand],
  );
  const readers = sources.map((source) => operands.createWordReader(source));
  const writers = results.map((result) => operands.createWordWriter(result));
  return createWholeWarpStep(operands, (warp) => {
    for (let lane = 0; lane < WARP_SIZE; lane++) {
      for (let register = 0; register < readers.length; register++) {
        const word = readers[register](warp, lane);
        tiles[sourceLayout(lane, register, 0)] = word;
        tiles[sourceLayout(lane, register, 1)] = word >>> 16;
      }
    }
    for (let lane = 0; lane < WARP_SIZE; lane++) {
      for (let register = 0; register < writers.length; register++) {
        const word = tiles[resultLayout(lane, register, 0)] | (tiles[resultLayout(lane, register, 1)] << 16);
        writers[register](warp, 1 << lane, word);
      }
    }
  });
}

export const TILE_MOVE_BUILDERS: OpcodeTableEntry<CollectiveBuilder>[] = [
  [
    'movmatrix.sync.aligned.m8n8.trans.b16',
    (operands) => createExchangeStep(operands, createFragmentLayout(true), createFragmentLayout(false)),
  ],
  ...['', '.trans'].flatMap((suffix): OpcodeTableEntry<CollectiveBuilder>[] => {
    const layout = createFragmentLayout(suffix !== '');
    return [
      [ROWS_TO_FRAGMENTS + suffix, (operands) => createExchangeStep(operands, layout, getRowIndex)],
      [FRAGMENTS_TO_ROWS + suffix, (operands) => createExchangeStep(operands, getRowIndex, layout)],
    ];
  }),
];

/** Sets `SCRATCH_PREDICATE` in the lanes that give a row's address, and returns the opcode suffix of the exchange. */
function emitRowTest(code: InstructionList, instruction: Instruction, fragments: Operand): string {
  const { modifiers } = instruction.opcode;
  const tileCount = Number(modifiers.find((modifier) => modifier.startsWith('x'))!.slice(1));
  expectVector(instruction, fragments, tileCount);
  code.emitInstruction(instruction, 'setp.lt.u32', [SCRATCH_PREDICATE, LANE_ID, TILE_LINES * tileCount]);
  return modifiers.includes('trans') ? '.trans' : '';
}

const expandTileLoad: Expansion = (code, instruction) => {
  const [fragments, address] = expectOperands(instruction, 2);
  const row = { vector: SCRATCH_WORDS };
  emitWarpSync(code, instruction);
  const suffix = emitRowTest(code, instruction, fragments);
  code.emitInstruction(
    instruction,
    `ld${getSpaceModifier(instruction)}.v4.b32`,
    [row, address],
    SCRATCH_PREDICATE,
  );
  code.emitInstruction(instruction, ROWS_TO_FRAGMENTS + suffix, [fragments, row]);
  emitWarpSync(code, instruction);
};

const expandTileStore: Expansion = (code, instruction) => {
  const [address, fragments] = expectOperands(instruction, 2);
  const row = { vector: SCRATCH_WORDS };
  emitWarpSync(code, instruction);
  const suffix = emitRowTest(code, instruction, fragments);
  code.emitInstruction(instruction, FRAGMENTS_TO_ROWS + suffix, [row, fragments]);
  code.emitInstruction(
    instruction,
    `st${getSpaceModifier(instruction)}.v4.b32`,
    [address, row],
    SCRATCH_PREDICATE,
  );
  emitWarpSync(code, instruction);
};

const TILE_ACCESS = 'sync.aligned.m8n8.{x1,x2,x4}{,.trans}{,.shared}.b16';

export const TILE_MOVE_EXPANSIONS: OpcodeTableEntry<Expansion>[] = [
  [`ldmatrix.${TILE_ACCESS}`, expandTileLoad],
  [`stmatrix.${TILE_ACCESS}`, expandTileStore],
];
