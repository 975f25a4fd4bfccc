// Generates loads, stores, atomics and fences. Their orders and scopes matter only to the memory model.
import { deriveOpcode } from '../../ptx/decoder.js';
import type { StateSpace } from '../../ptx/decoder.js';
import { getTypeBytes } from '../../ptx/literals.js';
import { createOpcodeSet } from '../../ptx/opcode-table.js';
import {
  expectOperands,
  expectVector,
  rejectInstruction,
  type Instruction,
  type Operand,
} from '../../ptx/syntax.js';
import { ASYNC_STORE, isIdentityUpdate } from '../analysis/instruction-kinds.js';
import { MAX_ACCESS_BYTES } from '../machine/hardware.js';
import { NEW_VALUE_OFFSET } from '../machine/system-atomics.js';
import { findAtomicUpdate } from '../semantics/table.js';
import { resolveAddress, type MemoryOperand } from './addressing.js';
import { applySemantics } from './apply.js';
import {
  instrumentAsyncGroup,
  instrumentIdentityUpdate,
  instrumentFence,
  instrumentLoad,
  instrumentWrite,
} from './instrument.js';
import type { LaneCode } from './lane-code.js';
import type { Operands } from './operands.js';
import { toValue, type Value } from './values.js';

const CACHE_HINT =
  /^(nc|ca|cg|cs|lu|cv|wb|wt|L[12]::evict_(normal|unchanged|first|last)|L1::no_allocate|L2::(64|128|256)B)$/;

interface Access {
  readonly space: StateSpace | undefined;
  readonly type: string;
  readonly bytes: number;
  /** The element count of a vector, or 1. */
  readonly count: number;
  /** The modifiers other than cache hints: the operation of an atomic, and otherwise none. */
  readonly modifiers: readonly string[];
}

function parseAccess(instruction: Instruction): Access {
  const { space, order, types, vector, modifiers } = instruction.opcode;
  if (types.length !== 1 || order === 'sc') rejectInstruction(instruction);
  return {
    space,
    type: types[0],
    bytes: getTypeBytes(types[0]) ?? rejectInstruction(instruction),
    count: vector,
    modifiers: modifiers.filter((modifier) => !CACHE_HINT.test(modifier) && modifier !== ASYNC_STORE),
  };
}

function getElements(
  instruction: Instruction,
  { count, bytes }: Access,
  operand: Operand,
): readonly Operand[] {
  if (count * bytes > MAX_ACCESS_BYTES) rejectInstruction(instruction);
  return expectVector(instruction, operand, count);
}

function parsePlainAccess(instruction: Instruction): Access {
  const access = parseAccess(instruction);
  return access.modifiers.length === 0 ? access : rejectInstruction(instruction);
}

function loadElement(
  code: LaneCode,
  memoryOperand: MemoryOperand,
  { type, bytes }: Access,
  index = 0,
): Value {
  const emitGetter = (kind: string, skip = 0): string => {
    const expression = `${memoryOperand.view}.get${kind}(${memoryOperand.offset} + ${index * bytes + skip}, true)`;
    return memoryOperand.isUniform ? code.hoistExpression(expression) : code.evaluateExpression(expression);
  };
  if (bytes < 4) return toValue(emitGetter(`${type.startsWith('s') ? 'Int' : 'Uint'}${8 * bytes}`));
  const value =
    bytes === 4 ? toValue(emitGetter('Int32')) : toValue(emitGetter('Int32'), emitGetter('Int32', 4));
  // A second load is cheaper than a bit cast, and V8 eliminates whichever of the two is unused.
  return type.startsWith('f') ? { ...value, float: emitGetter(`Float${8 * bytes}`) } : value;
}

function storeElement(
  code: LaneCode,
  memoryOperand: MemoryOperand,
  { bytes }: Access,
  value: Value,
  index = 0,
): void {
  const emitSetter = (kind: string, data: string, skip = 0): void => {
    code.emitStatement(
      `${memoryOperand.view}.set${kind}(${memoryOperand.offset} + ${index * bytes + skip}, ${data}, true);`,
    );
  };
  if (!value.bits) return emitSetter(`Float${8 * bytes}`, value.float);
  emitSetter(`Int${Math.min(8 * bytes, 32)}`, value.bits[0]);
  if (bytes === 8) emitSetter('Int32', value.bits[1], 4);
}

export function emitLoad(operands: Operands): void {
  const { code, instruction } = operands;
  const access = parsePlainAccess(instruction);
  const [result, address] = expectOperands(instruction, 2);
  const elements = getElements(instruction, access, result);
  const located = resolveAddress(operands, address, access.space, access.bytes * elements.length);
  const memoryOperand = instrumentLoad(operands, located, access.bytes);
  elements.forEach((element, index) =>
    operands.writeExtendedValue(
      element,
      loadElement(code, memoryOperand, access, index),
      access.type.startsWith('s'),
    ),
  );
}

export function emitStore(operands: Operands): void {
  const { code, instruction } = operands;
  const access = parsePlainAccess(instruction);
  const [address, source] = expectOperands(instruction, 2);
  const elements = getElements(instruction, access, source);
  const memoryOperand = resolveAddress(operands, address, access.space, access.bytes * elements.length);
  if (memoryOperand.isUniform || access.space === 'param' || access.space === 'const')
    rejectInstruction(instruction, 'that memory is read-only');
  const values = elements.map((element) => {
    const operandType = access.bytes === 8 || operands.getRegisterWidth(element) === 64 ? 'pair' : 'word';
    const fillsRegister = access.bytes === (operandType === 'pair' ? 8 : 4);
    return fillsRegister
      ? operands.readValue(element, operandType)
      : toValue(operands.readBits(element, operandType)[0]);
  });
  instrumentWrite(operands, memoryOperand, access.bytes, () =>
    values.forEach((value, index) => storeElement(code, memoryOperand, access, value, index)),
  );
}

/** Emits `atom`, or `red`, which has no result. */
export function emitAtomic(operands: Operands): void {
  const { code, instruction } = operands;
  const access = parseAccess(instruction);
  const bareOpcode = deriveOpcode(instruction.opcode, {
    name: 'atom',
    space: undefined,
    order: undefined,
    scope: undefined,
    vector: 1,
    modifiers: access.modifiers,
  });
  const update = findAtomicUpdate(bareOpcode) ?? rejectInstruction(instruction);
  const hasResult = instruction.opcode.name === 'atom';
  const allOperands = expectOperands(instruction, update.operands.length + (hasResult ? 1 : 0));
  const [address, ...sources] = hasResult ? allOperands.slice(1) : allOperands;
  const vectors = sources.map((source) => getElements(instruction, access, source));
  const memoryOperand = resolveAddress(operands, address, access.space, access.bytes * access.count);
  if (memoryOperand.segment === undefined)
    rejectInstruction(instruction, 'atomics work on global and shared memory only');

  const loadElements = (source: MemoryOperand): Value[] =>
    vectors[0].map((_, index) => loadElement(code, source, access, index));
  const emitUpdate = (oldElements: readonly Value[], target: MemoryOperand): void =>
    oldElements.forEach((old, index) => {
      const values = [
        old,
        ...vectors.map((vector, sourceIndex) =>
          operands.readValue(vector[index], update.operands[sourceIndex + 1]),
        ),
      ];
      let updated = applySemantics(code, update, values);
      if (access.type === 'f32') {
        // The hardware flushes subnormals in an f32 atomic add, except in shared memory.
        const flushed = applySemantics(code, { ...update, flushes: ['f32'] }, values);
        updated = {
          width: 32,
          float: code.defineValue(`${memoryOperand.isShared} ? ${updated.float} : ${flushed.float}`),
        };
      }
      storeElement(code, target, access, updated, index);
    });
  const emitInstrumented = (emitWrite: () => void): void =>
    instrumentWrite(operands, memoryOperand, access.bytes, emitWrite);

  let oldValues: Value[];
  if (instruction.opcode.scope === 'sys' && access.count === 1 && access.bytes >= 4) {
    const [source, target] = [0, NEW_VALUE_OFFSET].map((offset) => ({
      ...memoryOperand,
      view: 'ATOMIC_OPERANDS',
      offset: `${offset}`,
    }));
    const computeUpdate = code.emitClosure('', () => {
      emitUpdate(loadElements(source), target);
      return 'undefined';
    });
    const { view, offset } = memoryOperand;
    emitInstrumented(() =>
      code.emitStatement(`updateAtomically(${view}, ${offset}, ${access.bytes}, ${computeUpdate});`),
    );
    oldValues = loadElements(source);
  } else if (code.sites && isIdentityUpdate(instruction)) {
    const { source, isStale } = instrumentIdentityUpdate(operands, memoryOperand);
    oldValues = loadElements(source);
    code.emitGuardedCode(`!${isStale}`, () => emitInstrumented(() => emitUpdate(oldValues, memoryOperand)));
  } else {
    oldValues = loadElements(memoryOperand);
    emitInstrumented(() => emitUpdate(oldValues, memoryOperand));
  }
  if (hasResult)
    getElements(instruction, access, allOperands[0]).forEach((element, index) =>
      operands.writeValue(element, oldValues[index]),
    );
}

const PREFETCHES = createOpcodeSet('prefetch{,.global,.local}.{L1,L2}{,::evict_last,::evict_normal}');
const FENCES = createOpcodeSet(
  'membar.{cta,gl,sys}',
  'fence{,.sc,.acq_rel,.acquire,.release}.{cta,cluster,gpu,sys}',
);

/** The simulator has no caches, and a prefetch never faults. */
export function emitPrefetch({ instruction }: Operands): void {
  if (!PREFETCHES.has(instruction.opcode)) rejectInstruction(instruction);
  expectOperands(instruction, 1);
}

const ASYNC_GROUP_OPERATIONS = createOpcodeSet('cp.async.{commit_group,wait_group,wait_all}');

/** The linker has expanded the copies themselves, which complete at once. Their groups matter only to the checks. */
export function emitAsyncGroup({ code, instruction }: Operands): void {
  if (!ASYNC_GROUP_OPERATIONS.has(instruction.opcode)) rejectInstruction(instruction);
  const { modifiers } = instruction.opcode;
  if (!modifiers.includes('wait_group')) {
    expectOperands(instruction, 0);
    return instrumentAsyncGroup(code, true, modifiers.includes('wait_all') ? 0 : undefined);
  }
  const [count] = expectOperands(instruction, 1);
  if (count.kind !== 'integer') rejectInstruction(instruction, 'expected a constant number of groups');
  instrumentAsyncGroup(code, false, Number(count.bits));
}

export function emitFence(operands: Operands): void {
  const { instruction } = operands;
  if (!FENCES.has(instruction.opcode)) rejectInstruction(instruction);
  expectOperands(instruction, 0);
  instrumentFence(operands);
}
