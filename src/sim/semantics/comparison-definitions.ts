// The comparisons of `setp`, without its optional boolean operation.
import type { InstructionDefinition } from './definition.js';

type OrderedType = 's16' | 'u16' | 's32' | 'u32' | 's64' | 'u64';

export function formatLessThan(type: OrderedType, a: string, b: string): string {
  const formatUnsignedTest = (half: string): string => `${a}${half} >>> 0 < ${b}${half} >>> 0`;
  if (type === 's32' || type.endsWith('16')) return `(${a} < ${b})`;
  if (type === 'u32') return `(${formatUnsignedTest('')})`;
  const byHighWords = type === 's64' ? `${a}.hi < ${b}.hi` : formatUnsignedTest('.hi');
  return `(${a}.hi === ${b}.hi ? ${formatUnsignedTest('.lo')} : ${byHighWords})`;
}

function defineOrderings(type: OrderedType): InstructionDefinition[] {
  const operandType = type.endsWith('16') ? type : type.endsWith('32') ? 'word' : 'pair';
  const signature = `pred = ${operandType} ${operandType}`;
  const names = type.startsWith('u') ? ['lt,lo', 'gt,hi', 'le,ls', 'ge,hs'] : ['lt', 'gt', 'le', 'ge'];
  const less = formatLessThan(type, '$a', '$b');
  const greater = formatLessThan(type, '$b', '$a');
  const tests = [less, greater, `!${greater}`, `!${less}`];
  return tests.map((test, index) => [`setp.{${names[index]}}.${type}`, signature, test]);
}

export const FLOAT_TESTS = {
  eq: '$a === $b',
  ne: '$a < $b || $a > $b',
  lt: '$a < $b',
  le: '$a <= $b',
  gt: '$a > $b',
  ge: '$a >= $b',
  equ: '!($a < $b || $a > $b)',
  neu: '$a !== $b',
  ltu: '!($a >= $b)',
  leu: '!($a > $b)',
  gtu: '!($a <= $b)',
  geu: '!($a < $b)',
  num: '$a === $a && $b === $b',
  nan: '$a !== $a || $b !== $b',
};

export function defineComparisons(): InstructionDefinition[] {
  return [
    ['setp.eq.{b16,s16,u16}', 'pred = u16 u16', '$a === $b'],
    ['setp.ne.{b16,s16,u16}', 'pred = u16 u16', '$a !== $b'],
    ['setp.eq.{b32,s32,u32}', 'pred = word word', '$a === $b'],
    ['setp.ne.{b32,s32,u32}', 'pred = word word', '$a !== $b'],
    ['setp.eq.{b64,s64,u64}', 'pred = pair pair', '$a.lo === $b.lo && $a.hi === $b.hi'],
    ['setp.ne.{b64,s64,u64}', 'pred = pair pair', '$a.lo !== $b.lo || $a.hi !== $b.hi'],
    ...(['s16', 'u16', 's32', 'u32', 's64', 'u64'] as const).flatMap(defineOrderings),
    ...Object.entries(FLOAT_TESTS).flatMap(([name, test]): InstructionDefinition[] => [
      [`setp.${name}{,.ftz}.f32`, 'pred = f32 f32', test],
      [`setp.${name}.f64`, 'pred = f64 f64', test],
    ]),
  ];
}

/** `set` makes the same comparisons, with a true result of all ones or of 1.0. */
export function defineSetInstructions(): InstructionDefinition[] {
  return defineComparisons().flatMap(([opcodes, signature, test]): InstructionDefinition[] => {
    const [, name, type] = /^setp(.*)(\.[^.]+)$/.exec(opcodes)!;
    return [
      [`set${name}.{u32,s32}${type}`, signature.replace('pred', 'word'), `${test} ? -1 : 0`],
      [`set${name}.f32${type}`, signature.replace('pred', 'f32'), `${test} ? 1 : 0`],
    ];
  });
}
