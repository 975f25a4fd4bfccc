// Instructions that the linker expands into ordinary memory accesses, which the race detector then checks.
import { deriveOpcode } from '../../ptx/decoder.js';
import { OpcodeTable } from '../../ptx/opcode-table.js';
import {
  findDeclaration,
  expectOperands,
  expectOptionalLastOperand,
  rejectInstruction,
  type Instruction,
  type Operand,
  type Register,
} from '../../ptx/syntax.js';
import { ASYNC_STORE } from '../analysis/instruction-kinds.js';
import { FRAGMENT_ACCESS_EXPANSIONS } from '../matrix/fragment-accesses.js';
import { TILE_MOVE_EXPANSIONS } from '../matrix/tile-moves.js';
import { getSpaceModifier, SCRATCH_PREDICATE, SCRATCH_WORDS, type Expansion } from './instruction-list.js';

const COPIED_BYTE: Register = { kind: 'register', width: 32 };
const SINK: Operand = { kind: 'name', name: '_', negated: false };

function addDisplacement(instruction: Instruction, address: Operand, bytes: number): Operand {
  if (address.kind !== 'address') rejectInstruction(instruction, 'expected an address in brackets');
  return { ...address, offset: address.offset + bytes };
}

/**
 * Expands `cp.async` into an immediate copy, which is one valid timing on a GPU. The optional last operand gives how
 * many bytes to read, and the rest are filled with zeros.
 */
const expandAsyncCopy: Expansion = (code, instruction) => {
  const [to, from, size, limit = size] = expectOptionalLastOperand(instruction, 3);
  const bytes = size.kind === 'integer' ? Number(size.bits) : 0;
  if (![4, 8, 16].includes(bytes)) rejectInstruction(instruction, 'expected a size of 4, 8 or 16');
  const vector = SCRATCH_WORDS.slice(0, bytes / 4);
  const type = bytes === 4 ? 'b32' : `v${bytes / 4}.b32`;
  const isFullCopy = limit.kind === 'integer' && Number(limit.bits) === bytes;
  const declaration = findDeclaration(instruction, limit);
  const isPredicated = declaration?.kind === 'register' && declaration.width === 1;

  for (const word of vector) code.emitInstruction(instruction, 'mov.b32', [word, 0]);
  if (isPredicated) code.emitInstruction(instruction, 'not.pred', [SCRATCH_PREDICATE, limit]);
  if (isFullCopy || isPredicated)
    code.emitInstruction(
      instruction,
      `ld.global.${type}`,
      [{ vector }, from],
      isPredicated ? SCRATCH_PREDICATE : undefined,
    );
  else {
    for (let byteOffset = 0; byteOffset < bytes; byteOffset++) {
      const word = vector[byteOffset >> 2];
      code.emitInstruction(instruction, 'setp.gt.u32', [SCRATCH_PREDICATE, limit, byteOffset]);
      code.emitInstruction(
        instruction,
        'ld.global.u8',
        [COPIED_BYTE, addDisplacement(instruction, from, byteOffset)],
        SCRATCH_PREDICATE,
      );
      code.emitInstruction(
        instruction,
        'bfi.b32',
        [word, COPIED_BYTE, word, 8 * (byteOffset % 4), 8],
        SCRATCH_PREDICATE,
      );
    }
  }
  code.emitInstruction(instruction, `st.shared.${type}.${ASYNC_STORE}`, [to, { vector }]);
};

// A simulated mbarrier is two words. The first holds the expected arrival count, and above it the number of completed
// phases. The second counts arrivals. Waiters read only the first, and so acquire nothing from the next phase.
const PHASE_SHIFT = 20;
const [COUNT, EXPECTED, REST] = SCRATCH_WORDS;

const expandBarrierInit: Expansion = (code, instruction) => {
  const space = getSpaceModifier(instruction);
  const [address, count] = expectOperands(instruction, 2);
  code.emitInstruction(instruction, `st${space}.u32`, [address, count]);
  code.emitInstruction(instruction, `st${space}.u32`, [addDisplacement(instruction, address, 4), 0]);
};

const expandBarrierArrival: Expansion = (code, instruction) => {
  const space = getSpaceModifier(instruction);
  const [token, address, count = 1] = expectOptionalLastOperand(instruction, 2);
  const arrivals = addDisplacement(instruction, address, 4);
  code.emitInstruction(instruction, `ld.relaxed.cta${space}.u32`, [EXPECTED, address]);
  code.emitInstruction(instruction, 'and.b32', [EXPECTED, EXPECTED, 2 ** PHASE_SHIFT - 1]);
  code.emitInstruction(instruction, `atom.release.cta${space}.add.u32`, [COUNT, arrivals, count]);
  code.emitInstruction(instruction, 'add.u32', [REST, COUNT, count]);
  code.emitInstruction(instruction, 'rem.u32', [REST, REST, EXPECTED]);
  code.emitInstruction(instruction, 'setp.eq.u32', [SCRATCH_PREDICATE, REST, 0]);
  code.emitInstruction(instruction, `ld.acquire.cta${space}.u32`, [REST, arrivals], SCRATCH_PREDICATE);
  code.emitInstruction(
    instruction,
    `red.release.cta${space}.add.u32`,
    [address, 2 ** PHASE_SHIFT],
    SCRATCH_PREDICATE,
  );
  // The token is the value that the first word reaches when this phase completes.
  code.emitInstruction(instruction, 'div.u32', [COUNT, COUNT, EXPECTED]);
  code.emitInstruction(instruction, 'mad.lo.u32', [COUNT, COUNT, 2 ** PHASE_SHIFT, 2 ** PHASE_SHIFT]);
  code.emitInstruction(instruction, 'cvt.u64.u32', [token, COUNT]);
};

/** The thread's copies complete here, and so before the phase does. Only with `.noinc` is that one of its arrivals. */
const expandCopyArrival: Expansion = (code, instruction) => {
  const [address] = expectOperands(instruction, 1);
  code.emitInstruction(instruction, 'cp.async.wait_all', []);
  if (instruction.opcode.modifiers.includes('noinc'))
    expandBarrierArrival(code, { ...instruction, operands: [SINK, address] });
};

const expandPhaseTest: Expansion = (code, instruction) => {
  const space = getSpaceModifier(instruction);
  const [isComplete, address, token] = expectOptionalLastOperand(instruction, 3);
  code.emitInstruction(instruction, `ld.acquire.cta${space}.u32`, [COUNT, address]);
  if (instruction.opcode.modifiers.includes('parity')) {
    code.emitInstruction(instruction, 'bfe.u32', [COUNT, COUNT, PHASE_SHIFT, 1]);
    return code.emitInstruction(instruction, 'setp.ne.u32', [isComplete, COUNT, token]);
  }
  code.emitInstruction(instruction, 'cvt.u32.u64', [REST, token]);
  code.emitInstruction(instruction, 'sub.u32', [COUNT, COUNT, REST]);
  code.emitInstruction(instruction, 'setp.ge.s32', [isComplete, COUNT, 0]);
};

/** The simulator has no caches, so a cache policy is opaque and unused. */
const expandPolicyCreation: Expansion = (code, instruction) =>
  code.emitInstruction(instruction, 'mov.b64', [
    instruction.operands[0] ?? rejectInstruction(instruction),
    0,
  ]);

/** Returns `instruction` without `.L2::cache_hint` and its policy operand, if it has them. */
export function removeCachePolicy(instruction: Instruction): Instruction {
  const { opcode, operands } = instruction;
  const index = opcode.modifiers.indexOf('L2::cache_hint');
  if (index < 0) return instruction;
  const modifiers = opcode.modifiers.toSpliced(index, 1);
  return { ...instruction, opcode: deriveOpcode(opcode, { modifiers }), operands: operands.slice(0, -1) };
}

const POLICY =
  '{L2::evict_last,L2::evict_normal,L2::evict_first,L2::evict_unchanged}{,.L2::evict_first,.L2::evict_unchanged}';

export const EXPANSIONS = new OpcodeTable<Expansion>([
  ...FRAGMENT_ACCESS_EXPANSIONS,
  ...TILE_MOVE_EXPANSIONS,
  [`createpolicy.{fractional,range,range.global}.${POLICY}.b64`, expandPolicyCreation],
  ['createpolicy.cvt.L2.b64', expandPolicyCreation],
  ['applypriority{,.global}.L2::evict_normal', () => {}],
  // Keeping the data is one of the undefined results of a discard.
  ['discard{,.global}.L2', () => {}],
  ['prefetchu.L1', () => {}],
  // A launch starts only after the earlier work of its stream has ended.
  ['griddepcontrol.{wait,launch_dependents}', () => {}],
  ['cp.async.{ca,cg}.shared.global{,.L2::64B,.L2::128B,.L2::256B}', expandAsyncCopy],
  ['cp.async.mbarrier.arrive{,.noinc}{,.shared}.b64', expandCopyArrival],
  // The memory of an mbarrier can be reused without any action.
  ['mbarrier.inval{,.shared}.b64', () => {}],
  ['mbarrier.init{,.shared}.b64', expandBarrierInit],
  ['mbarrier.arrive{,.noComplete}{,.release}{,.cta}{,.shared}.b64', expandBarrierArrival],
  ['mbarrier.{test_wait,try_wait}{,.parity}{,.acquire}{,.cta}{,.shared}.b64', expandPhaseTest],
]);
