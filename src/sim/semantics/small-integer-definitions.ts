// Integers of 24, 16 and 8 bits, alone and packed in a word.
import type { InstructionDefinition } from './definition.js';

const WORD_3 = 'word = word word word';

function define16BitInstructions(sign: string): InstructionDefinition[] {
  const type = `${sign}16`;
  const binary = `${type} = ${type} ${type}`;
  const pairs = binary.replaceAll(type, `${type}x2`);
  return [
    [`add.${type}`, binary, '$a + $b'],
    [`sub.${type}`, binary, '$a - $b'],
    [`mul.lo.${type}`, binary, '$a * $b'],
    [`mul.hi.${type}`, binary, '$a * $b >> 16'],
    [`mul.wide.${type}`, `word = ${type} ${type}`, '$a * $b'],
    [`div.${type}`, binary, '$b === 0 ? -1 : $a / $b'],
    [`rem.${type}`, binary, '$b === 0 ? -1 : $a % $b'],
    [`min.${type}`, binary, 'min($a, $b)'],
    [`max.${type}`, binary, 'max($a, $b)'],
    [`sad.${type}`, `${binary} ${type}`, 'abs($a - $b) + $c'],
    [sign === 's' ? 'shr.s16' : 'shr.{b16,u16}', `${type} = ${type} word`, '$a >> min($b >>> 0, 16)'],
    [`add.${type}x2`, pairs, '$a + $b'],
    [`min.${type}x2`, pairs, 'min($a, $b)'],
    [`max.${type}x2`, pairs, 'max($a, $b)'],
  ];
}

/** Returns the expression for the field of `bits` bits at bit `start` of `word`, signed if `sign` is `s`. */
function formatField(sign: string, word: string, start: number, bits: number): string {
  return `(${word} << ${32 - start - bits} ${sign === 's' ? '>>' : '>>>'} ${32 - bits})`;
}

const BYTES = [0, 1, 2, 3];

function defineDotProducts(left: string, right: string): InstructionDefinition[] {
  const types = `${left}32.${right}32`;
  const formatDotProduct = (bits: number, bytes: number[]): string =>
    bytes
      .map(
        (byte, index) =>
          `${formatField(left, '$a', bits * index, bits)} * ${formatField(right, '$b', 8 * byte, 8)}`,
      )
      .join(' + ');
  return [
    [`dp4a.${types}`, WORD_3, `$c + ${formatDotProduct(8, BYTES)}`],
    [`dp2a.lo.${types}`, WORD_3, `$c + ${formatDotProduct(16, [0, 1])}`],
    [`dp2a.hi.${types}`, WORD_3, `$c + ${formatDotProduct(16, [2, 3])}`],
  ];
}

function definePackedInstructions(sign: string): InstructionDefinition[] {
  const type = `${sign}32`;
  const product = `${formatField(sign, '$a', 0, 24)} * ${formatField(sign, '$b', 0, 24)}`;
  const differences = BYTES.map(
    (byte) => `abs(${formatField(sign, '$a', 8 * byte, 8)} - ${formatField(sign, '$b', 8 * byte, 8)})`,
  );
  return [
    [`mul24.lo.${type}`, 'word = word word', product],
    [`mul24.hi.${type}`, 'word = word word', `Math.floor(${product} / 2 ** 16)`],
    [
      `vabsdiff4.${type}.${type}.${type}`,
      WORD_3,
      differences.map((difference, byte) => `${difference} << ${8 * byte}`).join(' | '),
    ],
    [`vabsdiff4.${type}.${type}.${type}.add`, WORD_3, `$c + ${differences.join(' + ')}`],
  ];
}

export function defineSmallIntegerInstructions(): InstructionDefinition[] {
  const signs = ['s', 'u'];
  return [
    ['neg.s16', 's16 = s16', '-$a'],
    ['abs.s16', 's16 = s16', 'abs($a)'],
    ['not.b16', 'u16 = u16', '~$a'],
    ['cnot.b16', 'u16 = u16', '$a === 0 ? 1 : 0'],
    ['and.b16', 'u16 = u16 u16', '$a & $b'],
    ['or.b16', 'u16 = u16 u16', '$a | $b'],
    ['xor.b16', 'u16 = u16 u16', '$a ^ $b'],
    ['shl.b16', 'u16 = u16 word', '$a << min($b >>> 0, 16)'],
    ['selp.{b16,s16,u16}', 'u16 = u16 u16 pred', '$c ? $a : $b'],
    ['{min.s16x2.relu,min.relu.s16x2}', 's16x2 = s16x2 s16x2', 'max(min($a, $b), 0)'],
    ['{max.s16x2.relu,max.relu.s16x2}', 's16x2 = s16x2 s16x2', 'max($a, $b, 0)'],
    ...signs.flatMap((sign) => [
      ...define16BitInstructions(sign),
      ...definePackedInstructions(sign),
      ...signs.flatMap((other) => defineDotProducts(sign, other)),
    ]),
  ];
}
