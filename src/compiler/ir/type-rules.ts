// The operand and result types that each IR instruction requires.
import { ARRAY_TYPES, getScalarBytes, type ScalarType } from '../../abi/scalars.js';
import {
  isFloat,
  isInteger,
  type Atomic,
  type Instruction,
  type Operation,
  type Space,
  type Value,
} from './ir.js';

/** An exact type, or a predicate on types. */
type TypeRule = ScalarType | ((type: ScalarType) => boolean);

const isNumeric = (type: ScalarType): boolean => type !== 'bool';
const isInteger32 = (type: ScalarType): boolean => type === 'i32' || type === 'u32';

function matchesTypes(values: readonly Value[], ...rules: TypeRule[]): boolean {
  return (
    values.length === rules.length &&
    rules.every((rule, index) =>
      typeof rule === 'string' ? values[index].type === rule : rule(values[index].type),
    )
  );
}

function getAddressType(space: Space): ScalarType {
  return space === 'shared' ? 'u32' : 'u64';
}

function isWellTypedOperation({ op, args, result }: Operation): boolean {
  const { type } = result;
  const operandType = args[0]?.type;
  switch (op) {
    case 'add':
    case 'sub':
    case 'mul':
    case 'div':
    case 'min':
    case 'max':
      return isNumeric(type) && matchesTypes(args, type, type);
    case 'rem':
    case 'mulHigh':
    case 'assumeBelow':
      return isInteger(type) && matchesTypes(args, type, type);
    case 'and':
    case 'or':
    case 'xor':
      return !isFloat(type) && matchesTypes(args, type, type);
    case 'not':
      return !isFloat(type) && matchesTypes(args, type);
    case 'neg':
    case 'abs':
      return isNumeric(type) && matchesTypes(args, type);
    case 'floor':
    case 'ceil':
    case 'trunc':
    case 'roundToEven':
      return isFloat(type) && matchesTypes(args, type);
    case 'fma':
      return isFloat(type) && matchesTypes(args, type, type, type);
    case 'shl':
    case 'shr':
      return isInteger(type) && matchesTypes(args, type, isInteger32);
    case 'eq':
    case 'ne':
    case 'lt':
    case 'le':
      return type === 'bool' && matchesTypes(args, isNumeric, operandType);
    case 'ult':
    case 'addNoOverflow':
    case 'subNoOverflow':
    case 'mulNoOverflow':
      return type === 'bool' && matchesTypes(args, isInteger, operandType);
    case 'select':
      return matchesTypes(args, 'bool', type, type);
    case 'convert':
      return isNumeric(type) && matchesTypes(args, isNumeric);
    case 'encodeHalf':
      return type === 'i32' && matchesTypes(args, isFloat);
    case 'decodeHalf':
      return type === 'f32' && matchesTypes(args, 'i32');
    case 'elementAddress':
      return matchesTypes(args, type, 'i32', 'i32', 'i32');
    case 'scaledAdd':
      return matchesTypes(args, type, isInteger32, 'i32');
  }
}

function isWellTypedAtomic({ operation, order, space, type, args, results }: Atomic): boolean {
  const hasAccessSize = (other: ScalarType): boolean =>
    isNumeric(other) && getScalarBytes(other) === getScalarBytes(type);
  const operandCount = operation === 'load' ? 0 : operation === 'cas' ? 2 : 1;
  const acquires = order === 'acquire' || order === 'acq_rel';
  const releases = order === 'release' || order === 'acq_rel';
  if (!matchesTypes(args, getAddressType(space), ...new Array<TypeRule>(operandCount).fill(hasAccessSize)))
    return false;
  // Without a result it is an `st` or a `red`, which cannot acquire, exchange or compare.
  if (results.length === 0) return !acquires && operandCount === 1 && operation !== 'exch';
  return matchesTypes(results, hasAccessSize) && operation !== 'store' && !(operation === 'load' && releases);
}

export function isWellTyped(instruction: Instruction): boolean {
  const { args } = instruction;
  switch (instruction.kind) {
    case 'op':
      return isWellTypedOperation(instruction);
    case 'load':
      return matchesTypes(
        [...args, instruction.result],
        getAddressType(instruction.space),
        ARRAY_TYPES[instruction.element].scalar,
      );
    case 'store':
      return matchesTypes(args, getAddressType(instruction.space), ARRAY_TYPES[instruction.element].scalar);
    case 'atomic':
      return isWellTypedAtomic(instruction);
    case 'barrier': {
      const values = [...args, ...instruction.results];
      if (instruction.mode === 'block' || instruction.mode === 'warp') return values.length === 0;
      return matchesTypes(values, 'bool', instruction.mode === 'any' ? 'bool' : 'i32');
    }
    case 'ballot':
      return matchesTypes([...args, ...instruction.results], 'bool', 'u32');
    case 'shuffle':
      return matchesTypes([...args, ...instruction.results], isInteger32, isInteger32, 'u32');
    case 'inlineAsm':
      return args.length === instruction.text.length - 1;
    case 'check':
      return args[0]?.type === 'bool';
    case 'if':
      return matchesTypes(args, 'bool');
    case 'loop':
    case 'jump':
      return matchesTypes(args, ...instruction.label.parameters.map(({ type }) => type));
    default:
      return true;
  }
}
