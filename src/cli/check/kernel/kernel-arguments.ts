// Parses a kernel's arguments from the command line.
import { ARRAY_TYPES, getElementBytes, MAX_LENGTH, type TypedArray } from '../../../abi/scalars.js';
import { formatCount, LIMITS, type StructField } from '../../../internal.js';
import type { DeclaredParameter } from './kernel-source.js';
import { splitList } from './lists.js';
import { UsageError } from '../options.js';

type Argument = number | bigint | TypedArray | readonly StructField[];

/** Returns a random non-negative integer below `count`. */
type RandomSource = (count: number) => number;

const ARRAYS = {
  i8: 'Int8Array',
  u8: 'Uint8Array',
  i16: 'Int16Array',
  u16: 'Uint16Array',
  i32: 'Int32Array',
  u32: 'Uint32Array',
  i64: 'BigInt64Array',
  u64: 'BigUint64Array',
  f16: 'Float16Array',
  f32: 'Float32Array',
  f64: 'Float64Array',
} as const;
type TypeName = keyof typeof ARRAYS;

/** The first pattern that matches a pointer's declaration gives its element type in the example command. */
const C_TYPES: readonly (readonly [RegExp, TypeName])[] = [
  [/\bdouble/, 'f64'],
  [/\b(long|u?int64_t|size_t)/, 'i64'],
  [/\b_*half/, 'f16'],
  [/\b(short|u?int16_t)/, 'i16'],
  [/\b(char|u?int8_t|bool)/, 'u8'],
  [/\b(u?int|unsigned)/, 'i32'],
];

export const ARGUMENT_FORMS = `  5  -1  0.5  0xff      a number
  f32[1024]             an array of zeros, of ${Object.keys(ARRAYS).join(', ')}
  f32[1024]=1.5         filled with one value
  i32[1024]=index       0, 1, 2 and so on
  f32[1024]=random      from 0 to below 1, or for integers to below the length
  u8[1024]=random(256)  from 0 to below 256
  i32[]={3,1,2}         these values
  {f32[64],i32=64}      a struct, field by field`;

function parseTypeName(name: string): TypeName {
  if (Object.hasOwn(ARRAYS, name)) return name as TypeName;
  throw new UsageError(`There is no type ${name}.`);
}

function isFloat(type: TypeName): boolean {
  return type.startsWith('f');
}

function parseFloatValue(text: string, type: TypeName): number {
  const value = Number(text);
  if (/^(NaN|[+-]?Infinity)$/.test(text)) return value;
  if (text === '' || Number.isNaN(value)) throw new UsageError(`"${text}" is not a number.`);
  if (Number.isFinite(type === 'f16' ? Math.f16round(value) : type === 'f32' ? Math.fround(value) : value))
    return value;
  throw new UsageError(`${text} does not fit in ${type}.`);
}

/**
 * Parses `text` as an integer of `bits` bits. PTX does not say whether a parameter is signed, so `signs` may allow
 * both.
 */
function parseInteger(text: string, bits: number, signs: 'i' | 'u' | 'iu'): number | bigint {
  const [, minus, digits] = /^(?:(-)|\+?)(\d+|0x[\da-f]+)$/i.exec(text) ?? [];
  if (digits === undefined) throw new UsageError(`"${text}" is not an integer.`);
  const value = minus ? -BigInt(digits) : BigInt(digits);
  const half = 1n << BigInt(bits - 1);
  const [min, max] = [signs === 'u' ? 0n : -half, (signs === 'i' ? half : 2n * half) - 1n];
  if (value < min || value > max) throw new UsageError(`${text} is not from ${min} to ${max}.`);
  return bits === 64 ? value : Number(value);
}

function parseScalar(text: string, type: TypeName): number | bigint {
  return isFloat(type)
    ? parseFloatValue(text, type)
    : parseInteger(text, Number(type.slice(1)), type[0] as 'i' | 'u');
}

function parseBracedList(text: string): string[] | undefined {
  if (!text.startsWith('{')) return undefined;
  if (!text.endsWith('}')) throw new UsageError(`"${text}" does not end with }.`);
  return splitList(text.slice(1, -1));
}

/** Parses `fill`, the text after an array's `=`. Returns a function that gives the element at each index. */
function parseInitializer(
  fill: string,
  type: TypeName,
  length: number,
  nextRandom: RandomSource,
): (index: number) => number | bigint {
  const listed = parseBracedList(fill);
  if (listed) {
    if (listed.length === length) return (index) => parseScalar(listed[index], type);
    throw new UsageError(
      `It lists ${formatCount(listed.length, 'value')} for ${formatCount(length, 'element')}.`,
    );
  }
  const toElement = type === 'i64' || type === 'u64' ? BigInt : Number;
  const assertBoundFits = (bound: number): unknown => parseScalar(String(Math.max(bound - 1, 0)), type);
  if (fill === 'index') {
    assertBoundFits(length);
    return (index) => toElement(index);
  }
  const random = /^random(?:\((.*)\))?$/.exec(fill);
  if (!random) {
    const constant = parseScalar(fill, type);
    return () => constant;
  }
  const given: string | undefined = random[1];
  const bound = given === undefined ? undefined : Number(parseScalar(given, isFloat(type) ? type : 'u32'));
  if (bound !== undefined && !(bound > 0)) throw new UsageError('random needs a bound above 0.');
  // The number of distinct random floats is within the precision of `type`, so that none rounds up to 1.
  const stepCount = 2 ** (type === 'f16' ? 11 : 24);
  if (isFloat(type)) return () => (nextRandom(stepCount) / stepCount) * (bound ?? 1);
  assertBoundFits(bound ?? length);
  return () => toElement(nextRandom(bound ?? length));
}

function parseArray(text: string, nextRandom: RandomSource): TypedArray | undefined {
  const match = /^(\w+)\[\s*(.*?)\s*\](?:\s*=\s*(.*))?$/s.exec(text);
  if (!match) return undefined;
  const [, name, size] = match;
  const fill: string | undefined = match[3];
  const type = parseTypeName(name);
  const length = size === '' ? parseBracedList(fill ?? '')?.length : Number(size);
  if (length === undefined || !Number.isInteger(length) || length < 0 || length > MAX_LENGTH)
    throw new UsageError(`An array's length must be an integer from 0 to ${MAX_LENGTH}.`);
  if (length * getElementBytes(ARRAYS[type]) > LIMITS.memoryBytes)
    throw new UsageError(`The simulator has only ${formatCount(LIMITS.memoryBytes, 'byte')}.`);
  const getElement = fill !== undefined && parseInitializer(fill, type, length, nextRandom);
  const array = new ARRAY_TYPES[ARRAYS[type]].create(length);
  if (getElement) for (let index = 0; index < length; index++) array[index] = getElement(index);
  return array;
}

function parseStruct(text: string, nextRandom: RandomSource): StructField[] | undefined {
  return parseBracedList(text)?.map((field) => parseField(field, nextRandom));
}

function parseField(text: string, nextRandom: RandomSource): StructField {
  const compound = parseStruct(text, nextRandom) ?? parseArray(text, nextRandom);
  if (compound) return compound;
  const [, name, value] = /^(\w+)\s*=\s*(.*)$/.exec(text) ?? [];
  if (name === undefined) throw new UsageError(`The field "${text}" needs its type, as in i32=5 or f32[64].`);
  return { [name]: parseScalar(value, parseTypeName(name)) };
}

function isKnownPointer({ kind, bytes, text = '' }: DeclaredParameter): boolean {
  return kind === 'integer' && bytes === 8 && /[*&[]/.test(text.split('=')[0]);
}

function parseArgument(text: string, parameter: DeclaredParameter, nextRandom: RandomSource): Argument {
  const { kind, bytes } = parameter;
  if (isKnownPointer(parameter) && text !== '0' && !text.includes('['))
    throw new UsageError(`${parameter.text} is a pointer. Give an array, or 0 for null.`);
  if (kind === 'float') return parseFloatValue(text, bytes === 8 ? 'f64' : 'f32');
  if (kind === 'integer')
    return (bytes === 8 && parseArray(text, nextRandom)) || parseInteger(text, 8 * bytes, 'iu');
  const struct = parseStruct(text, nextRandom);
  if (struct) return struct;
  throw new UsageError('A struct is written as its fields between braces, in quotes.');
}

/** Parses one of `texts` for each of `parameters`. `nextRandom` supplies the values of `random` arrays. */
export function parseArguments(
  texts: readonly string[],
  parameters: readonly DeclaredParameter[],
  nextRandom: RandomSource,
): Argument[] {
  if (texts.length !== parameters.length)
    throw new UsageError(
      `The kernel takes ${formatCount(parameters.length, 'argument')}, not ${texts.length}.`,
    );
  return texts.map((text, index) => {
    try {
      return parseArgument(text.trim(), parameters[index], nextRandom);
    } catch (error) {
      throw new UsageError(`Argument ${index + 1}, ${text}: ${(error as Error).message}`);
    }
  });
}

export function describeParameter({ kind, bytes, text }: DeclaredParameter): string {
  if (kind === 'struct') return `${text ? `${text}, ` : ''}a struct of ${formatCount(bytes, 'byte')}`;
  if (text) return text;
  if (kind === 'float') return `a ${8 * bytes}-bit float`;
  return bytes === 8 ? 'a pointer or a 64-bit integer' : `an integer of ${8 * bytes} bits`;
}

export function createExampleArgument(parameter: DeclaredParameter): string {
  const { kind, bytes, text = '*', name = '' } = parameter;
  if (kind === 'float') return '0.5';
  if (isKnownPointer({ ...parameter, text })) {
    const type = text.slice(0, text.lastIndexOf(name));
    return `${C_TYPES.find(([pattern]) => pattern.test(type))?.[1] ?? 'f32'}[256]`;
  }
  if (kind === 'integer') return bytes === 1 ? '1' : '256';
  const [field, count] = bytes % 4 === 0 ? ['i32=0', bytes / 4] : ['u8=0', bytes];
  return `{${new Array<string>(count).fill(field).join(',')}}`;
}
