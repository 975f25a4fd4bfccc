// Generates the translation and the bounds check of an address operand, for every load, store and atomic.
import type { StateSpace } from '../../ptx/decoder.js';
import { findDeclaration, rejectInstruction, type Operand, type Variable } from '../../ptx/syntax.js';
import { isLoad } from '../analysis/instruction-kinds.js';
import { LOCAL_WINDOW, SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import type { Operands } from './operands.js';

/** A range of bytes that has been checked for bounds and alignment. The strings are JavaScript expressions. */
export interface MemoryOperand {
  readonly view: string;
  readonly offset: string;
  /** A boolean expression: whether the bytes are in shared memory. */
  readonly isShared: string;
  /** Whether the bytes are a kernel parameter, which is read once for all lanes. */
  readonly isUniform: boolean;
  readonly bytes: number;
  /** The high word of the generic address. Undefined in a state space that no other thread can write. */
  readonly segment: string | undefined;
}

/** Resolves an access of `bytes` bytes at `address` in the space `named`, which is undefined for a generic address. */
export function resolveAddress(
  operands: Operands,
  address: Operand,
  namedSpace: StateSpace | undefined,
  bytes: number,
): MemoryOperand {
  const { code, instruction } = operands;
  if (address.kind !== 'address') rejectInstruction(instruction, 'expected an address in brackets');
  const { base, offset: displacement } = address;
  const declaration = findDeclaration(instruction, base);
  const variable = declaration?.kind === 'variable' ? declaration : undefined;
  const space = namedSpace ?? variable?.space;
  if (variable && variable.space !== space)
    rejectInstruction(instruction, `the variable is in .${variable.space} memory`);

  if (space === 'param' && variable) {
    if (displacement < 0 || displacement + bytes > variable.bytes)
      rejectInstruction(instruction, 'reads past the parameter');
    const offset = `${code.layout.getAddress(variable) + displacement}`;
    return {
      view: code.hoistExpression('warp.launch.parameters'),
      offset,
      isShared: 'false',
      isUniform: true,
      bytes,
      segment: undefined,
    };
  }

  const isWindowed = space === 'shared' || space === 'local';
  const isNarrow = isWindowed && operands.getRegisterWidth(base) !== 64;
  const [baseLow, baseHigh = '0'] = operands.readBits(base, isNarrow ? 'word' : 'pair');
  const offset = code.defineValue(`${baseLow} + ${displacement} >>> 0`);
  const carry = `${offset} ${displacement < 0 ? '>' : '<'} ${baseLow} >>> 0 ? ${Math.sign(displacement)} : 0`;
  const high = displacement === 0 || isNarrow ? baseHigh : code.defineValue(`${baseHigh} + (${carry}) | 0`);

  const baseVariable = code.sites?.flow?.findVariable(instruction, base);
  if (baseVariable) emitVariableBoundsCheck(operands, baseVariable, offset, bytes);
  const isInStaticShared =
    isNarrow && space === 'shared' && baseVariable?.space === 'shared' && baseVariable.bytes > 0;
  return resolveAddressWords(operands, space, offset, isNarrow ? undefined : high, bytes, isInStaticShared);
}

/** Returns the source of an `InvalidAccess` by the current lane. */
function formatAccess(
  instruction: string,
  high: string | number | undefined,
  offset: string,
  bytes: number,
): string {
  return `describeLaneAccess(warp, lane, ${instruction}, ${high}, ${offset}, ${bytes})`;
}

/**
 * Checks that the access stays in `variable`. Variables are adjacent, so an overflow would otherwise reach the next.
 */
function emitVariableBoundsCheck(
  { code, instruction, reference }: Operands,
  variable: Variable,
  offset: string,
  bytes: number,
): void {
  const reads = isLoad(instruction);
  const isShared = variable.space === 'shared';
  if (!isShared && variable.space !== 'global' && variable.space !== 'const') return;
  const address = code.layout.getAddress(variable);
  const [high, start] = [
    isShared ? SHARED_WINDOW : Math.floor(address / SEGMENT_SPAN),
    address % SEGMENT_SPAN,
  ];
  const end = variable.bytes === 0 ? Infinity : start + variable.bytes;
  const last = reads && bytes <= variable.alignment ? end - 1 : end - bytes;
  code.emitStatement(`if (${offset} - ${start} >>> 0 > ${Math.min(last, 2 ** 31 - 1) - start})`);
  code.emitStatement(
    `throw createRangeFault(warp.launch, ${formatAccess(reference, high, `${offset} | 0`, bytes)}, ${start}, ${end});`,
  );
}

/**
 * Resolves the address with the words `offset` and `high`. A 32-bit shared or local address has no `high`. With
 * `isInRange`, an aligned access is known to lie in its segment.
 */
export function resolveAddressWords(
  { code, reference }: Operands,
  space: StateSpace | undefined,
  offset: string,
  high: string | undefined,
  bytes: number,
  isInRange = false,
): MemoryOperand {
  let segment: string;
  if (space === 'shared' || space === 'local') {
    const windowSegment =
      space === 'shared' ? code.hoistExpression('warp.block.shared') : 'warp.getLocalSegment(lane)';
    segment = code.defineValue(
      high === undefined ? windowSegment : `${high} === 0 ? ${windowSegment} : UNMAPPED`,
    );
  } else {
    const mapped = code.defineValue(`${high} >>> 0 < segments.length ? segments[${high}] : UNMAPPED`);
    const search = space ? `memory.findSegment(${high})` : `warp.findGenericSegment(lane, ${high})`;
    segment = code.defineValue(`${mapped} !== UNMAPPED ? ${mapped} : ${search}`);
  }
  const rangeTest = isInRange ? '' : `${offset} + ${bytes} > ${segment}.bytes || `;
  code.emitStatement(`if (${rangeTest}(${offset} & ${bytes - 1}) !== 0)`);
  const window = space === 'shared' ? SHARED_WINDOW : space === 'local' ? LOCAL_WINDOW : high;
  code.emitStatement(
    `throw createAddressFault(warp.launch, ${formatAccess(reference, window, offset, bytes)}, ${segment});`,
  );
  const isShared = space ? String(space === 'shared') : `${high} === ${SHARED_WINDOW}`;
  const isPrivate = space === 'local' || space === 'const' || space === 'param';
  const visibleSegment = isPrivate ? undefined : `${window}`;
  return {
    view: code.defineValue(`${segment}.view`),
    offset,
    isShared,
    isUniform: false,
    bytes,
    segment: visibleSegment,
  };
}
