// Arithmetic on f16 and bf16, alone and in pairs. A double has more than twice their bits, so rounding twice is safe.
import { FLOAT_TESTS } from './comparison-definitions.js';
import type { InstructionDefinition } from './definition.js';
import { MAX_OF_NUMBERS, MIN_OF_NUMBERS } from './float-definitions.js';

function defineForType(type: string): InstructionDefinition[] {
  const isBfloat = type.startsWith('b');
  const isPair = type.endsWith('x2');
  const flush = isBfloat ? '' : '{,.ftz}';
  const saturate = isBfloat ? '' : '{,.sat}';
  const unary = `${type} = ${type}`;
  const binary = `${unary} ${type}`;
  const fused = 'addToOdd($a * $b, $c)';
  return [
    [`add{,.rn}${flush}${saturate}.${type}`, binary, '$a + $b'],
    [`sub{,.rn}${flush}${saturate}.${type}`, binary, '$a - $b'],
    [`mul{,.rn}${flush}${saturate}.${type}`, binary, '$a * $b'],
    [`fma.rn${flush}${saturate}.${type}`, `${binary} ${type}`, fused],
    [`fma.rn${flush}.relu.${type}`, `${binary} ${type}`, `max(${fused}, 0)`],
    [`neg${flush}.${type}`, unary, '-$a'],
    [`abs${flush}.${type}`, unary, 'abs($a)'],
    [`min${flush}.${type}`, binary, MIN_OF_NUMBERS],
    [`max${flush}.${type}`, binary, MAX_OF_NUMBERS],
    [`min${flush}.NaN.${type}`, binary, 'min($a, $b)'],
    [`max${flush}.NaN.${type}`, binary, 'max($a, $b)'],
    [`tanh.approx.${type}`, unary, 'Math.tanh($a)'],
    [`ex2.approx${isBfloat ? '.ftz' : ''}.${type}`, unary, '2 ** $a'],
    ...Object.entries(FLOAT_TESTS).flatMap(([name, test]): InstructionDefinition[] => [
      [`set.${name}${flush}.${type}.${type}`, binary, `${test} ? 1 : 0`],
      [
        `set.${name}${flush}.{u32,s32}.${type}`,
        `${isPair ? 'u16x2' : 'word'} = ${type} ${type}`,
        `${test} ? -1 : 0`,
      ],
      ...(isPair ? [] : [[`setp.${name}${flush}.${type}`, `pred = ${type} ${type}`, test] as const]),
    ]),
  ];
}

export function defineHalfInstructions(): InstructionDefinition[] {
  return ['f16', 'bf16', 'f16x2', 'bf16x2'].flatMap(defineForType);
}
