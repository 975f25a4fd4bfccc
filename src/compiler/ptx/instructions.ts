// Instruction selection for operations. Rounding is always explicit, so that ptxas fuses nothing.
import { getScalarBytes, type ScalarType } from '../../abi/scalars.js';
import { isFloat, isInteger, type Comparison, type Opcode, type Operation, type Value } from '../ir/ir.js';
import { getBitsSuffix, getTypeSuffix, type PtxWriter } from './writer.js';

type Mnemonic = (type: ScalarType) => string;

const createTypedMnemonic =
  (name: string): Mnemonic =>
  (type) =>
    `${name}.${getTypeSuffix(type)}`;
const createBitwiseMnemonic =
  (name: string): Mnemonic =>
  (type) =>
    `${name}.${getBitsSuffix(type)}`;
const createRoundedMnemonic =
  (name: string, onIntegers = name): Mnemonic =>
  (type) =>
    createTypedMnemonic(isFloat(type) ? `${name}.rn` : onIntegers)(type);
const createRoundToIntegerMnemonic =
  (rounding: string): Mnemonic =>
  (type) =>
    `cvt.${rounding}.${type}.${type}`;

/** Each takes the type of the first operand. */
const MNEMONICS: Partial<Record<Opcode, Mnemonic>> = {
  add: createRoundedMnemonic('add'),
  sub: createRoundedMnemonic('sub'),
  mul: createRoundedMnemonic('mul', 'mul.lo'),
  div: createRoundedMnemonic('div'),
  fma: createRoundedMnemonic('fma'),
  rem: createTypedMnemonic('rem'),
  mulHigh: createTypedMnemonic('mul.hi'),
  neg: createTypedMnemonic('neg'),
  abs: createTypedMnemonic('abs'),
  min: createTypedMnemonic('min'),
  max: createTypedMnemonic('max'),
  shr: createTypedMnemonic('shr'),
  shl: createBitwiseMnemonic('shl'),
  and: createBitwiseMnemonic('and'),
  or: createBitwiseMnemonic('or'),
  xor: createBitwiseMnemonic('xor'),
  not: createBitwiseMnemonic('not'),
  floor: createRoundToIntegerMnemonic('rmi'),
  ceil: createRoundToIntegerMnemonic('rpi'),
  trunc: createRoundToIntegerMnemonic('rzi'),
  roundToEven: createRoundToIntegerMnemonic('rni'),
};

export function isComparison(op: Opcode): op is Comparison {
  return op === 'eq' || op === 'ne' || op === 'lt' || op === 'le' || op === 'ult';
}

/** Sets the predicate `target` to the comparison, ANDed with `conjunct` if that is given. */
export function writeComparison(
  writer: PtxWriter,
  { op, args }: Operation,
  target: string,
  conjunct?: string,
): void {
  const { type } = args[0];
  const relation = op === 'ult' ? 'lt' : op === 'ne' && isFloat(type) ? 'neu' : op;
  const suffix = op === 'ult' ? `u${getScalarBytes(type) * 8}` : getTypeSuffix(type);
  const operands = [target, ...args.map((arg) => writer.getOperand(arg)), ...(conjunct ? [conjunct] : [])];
  writer.writeInstructions(`setp.${relation}${conjunct ? '.and' : ''}.${suffix} ${operands.join(', ')}`);
}

function getConversionMnemonic(to: ScalarType, from: ScalarType): string {
  const rounding = isInteger(to)
    ? isFloat(from)
      ? '.rzi'
      : ''
    : to === 'f64' && from === 'f32'
      ? ''
      : '.rn';
  return `cvt${rounding}.${getTypeSuffix(to)}.${getTypeSuffix(from)}`;
}

/** If `value` is an `i64` that equals an `i32` value or constant, returns that. */
function getNarrowSource(value: Value): Value | undefined {
  const { type, constant, definition } = value;
  if (type !== 'i64') return undefined;
  if (typeof constant === 'bigint') return BigInt.asIntN(32, constant) === constant ? value : undefined;
  return definition?.op === 'convert' && definition.args[0].type === 'i32' ? definition.args[0] : undefined;
}

export function writeOperation(writer: PtxWriter, operation: Operation): void {
  const { op, args, result } = operation;
  if (op === 'convert' && getBitsSuffix(result.type) === getBitsSuffix(args[0].type))
    return writer.aliasValue(result, writer.getOperand(args[0]));
  const target = writer.getOperand(result);
  if (isComparison(op)) return writeComparison(writer, operation, target);
  if (op === 'convert')
    return writer.writeInstructions(
      `${getConversionMnemonic(result.type, args[0].type)} ${target}, ${writer.getRegister(args[0])}`,
    );
  if (op === 'encodeHalf' || op === 'decodeHalf') {
    const mnemonic = op === 'encodeHalf' ? `cvt.rn.f16.${args[0].type}` : 'cvt.f32.f16';
    return writer.writeInstructions(`${mnemonic} ${target}, ${writer.getRegister(args[0])}`);
  }
  // ptxas multiplies in 64 bits, with four instructions, if an operand was extended outside the basic block.
  const factors = op === 'mul' ? args.map(getNarrowSource) : [undefined];
  if (factors.every((factor) => factor !== undefined))
    return writer.writeInstructions(
      `mul.wide.s32 ${target}, ${factors.map((factor) => writer.getOperand(factor)).join(', ')}`,
    );
  const [a, b, c] = args.map((arg) => writer.getOperand(arg));
  if (op === 'select')
    return writer.writeInstructions(`selp.${getBitsSuffix(result.type)} ${target}, ${b}, ${c}, ${a}`);
  if (op === 'scaledAdd') {
    // ptxas assembles this pair into one instruction, but `mad.wide` into up to four.
    const scaled = writer.createRegister(result.type);
    const multiply = `mul.${result.type === 'u64' ? 'wide' : 'lo'}.${getTypeSuffix(args[1].type)}`;
    return writer.writeInstructions(
      `${multiply} ${scaled}, ${b}, ${c}`,
      `add.${result.type} ${target}, ${a}, ${scaled}`,
    );
  }
  writer.writeInstructions(
    `${MNEMONICS[op]!(args[0].type)} ${[target, a, b, c].slice(0, args.length + 1).join(', ')}`,
  );
}
