// Integer arithmetic, logic and bit manipulation.
import { formatLessThan } from './comparison-definitions.js';
import type { InstructionDefinition } from './definition.js';

const WORD_1 = 'word = word';
const WORD_2 = 'word = word word';
const WORD_3 = 'word = word word word';
const PAIR_1 = 'pair = pair';
const PAIR_2 = 'pair = pair pair';
const PAIR_SHIFT = 'pair = pair word';

const SIGNED_HIGH = 'multiplyHigh($a, $b)';
const UNSIGNED_HIGH = 'multiplyHigh($a >>> 0, $b >>> 0)';
const NEGATED_HIGH = '~$a.hi + ($a.lo === 0 ? 1 : 0)';

/** Returns the expressions of a 64-bit result that is `$a` if `condition` holds, and otherwise `$b`. */
export function formatPairSelection(condition: string): string[] {
  return [`${condition} ? $a.lo : $b.lo`, `${condition} ? $a.hi : $b.hi`];
}

const ARITHMETIC: InstructionDefinition[] = [
  ['add.{s32,u32}', WORD_2, '$a + $b'],
  ['sub.{s32,u32}', WORD_2, '$a - $b'],
  ['add.sat.s32', WORD_2, 'clampToRange($a + $b, -0x80000000, 0x7fffffff)'],
  ['sub.sat.s32', WORD_2, 'clampToRange($a - $b, -0x80000000, 0x7fffffff)'],
  [
    'add.{s64,u64}',
    PAIR_2,
    '$a.lo + $b.lo',
    '$a.hi + $b.hi + (($a.lo & $b.lo | ($a.lo | $b.lo) & ~$lo) >>> 31)',
  ],
  ['sub.{s64,u64}', PAIR_2, '$a.lo - $b.lo', '$a.hi - $b.hi - ($a.lo >>> 0 < $b.lo >>> 0 ? 1 : 0)'],
  ['mul.lo.{s32,u32}', WORD_2, 'imul($a, $b)'],
  ['mul.hi.s32', WORD_2, SIGNED_HIGH],
  ['mul.hi.u32', WORD_2, UNSIGNED_HIGH],
  ['mul.wide.s32', 'pair = word word', 'imul($a, $b)', SIGNED_HIGH],
  ['mul.wide.u32', 'pair = word word', 'imul($a, $b)', UNSIGNED_HIGH],
  [
    'mul.lo.{s64,u64}',
    PAIR_2,
    'imul($a.lo, $b.lo)',
    'multiplyHigh($a.lo >>> 0, $b.lo >>> 0) + imul($a.lo, $b.hi) + imul($a.hi, $b.lo)',
  ],
  ['mul.hi.s64', 'int64 = int64 int64', '$a * $b >> 64n'],
  ['mul.hi.u64', 'uint64 = uint64 uint64', '$a * $b >> 64n'],
  // PTX leaves the result of a division by zero to the machine.
  ['div.s32', WORD_2, '$b === 0 ? -1 : $a / $b | 0'],
  ['div.u32', WORD_2, '$b === 0 ? -1 : ($a >>> 0) / ($b >>> 0) | 0'],
  ['div.s64', 'int64 = int64 int64', '$b === 0n ? -1n : $a / $b'],
  ['div.u64', 'uint64 = uint64 uint64', '$b === 0n ? -1n : $a / $b'],
  ['rem.s32', WORD_2, '$b === 0 ? -1 : $a % $b | 0'],
  ['rem.u32', WORD_2, '$b === 0 ? -1 : ($a >>> 0) % ($b >>> 0) | 0'],
  ['rem.s64', 'int64 = int64 int64', '$b === 0n ? -1n : $a % $b'],
  ['rem.u64', 'uint64 = uint64 uint64', '$b === 0n ? -1n : $a % $b'],
  ['sad.s32', WORD_3, 'abs($a - $b) + $c'],
  ['sad.u32', WORD_3, 'abs(($a >>> 0) - ($b >>> 0)) + $c'],
  ['sad.s64', 'int64 = int64 int64 int64', '($a < $b ? $b - $a : $a - $b) + $c'],
  ['sad.u64', 'uint64 = uint64 uint64 uint64', '($a < $b ? $b - $a : $a - $b) + $c'],
  ['{min.s32.relu,min.relu.s32}', WORD_2, 'max(min($a, $b), 0)'],
  ['{max.s32.relu,max.relu.s32}', WORD_2, 'max($a, $b, 0)'],
  ['neg.s32', WORD_1, '-$a'],
  ['neg.s64', PAIR_1, '-$a.lo', NEGATED_HIGH],
  ['abs.s32', WORD_1, 'abs($a)'],
  ['abs.s64', PAIR_1, '$a.hi < 0 ? -$a.lo : $a.lo', `$a.hi < 0 ? ${NEGATED_HIGH} : $a.hi`],
  ...(['s32', 'u32'] as const).flatMap((type): InstructionDefinition[] => [
    [`min.${type}`, WORD_2, `${formatLessThan(type, '$a', '$b')} ? $a : $b`],
    [`max.${type}`, WORD_2, `${formatLessThan(type, '$b', '$a')} ? $a : $b`],
  ]),
  ...(['s64', 'u64'] as const).flatMap((type): InstructionDefinition[] => [
    [`min.${type}`, PAIR_2, ...formatPairSelection(formatLessThan(type, '$a', '$b'))],
    [`max.${type}`, PAIR_2, ...formatPairSelection(formatLessThan(type, '$b', '$a'))],
  ]),
];

const LOGIC: InstructionDefinition[] = [
  ...Object.entries({ and: '&', or: '|', xor: '^' }).flatMap(([name, operator]): InstructionDefinition[] => [
    [`${name}.b32`, WORD_2, `$a ${operator} $b`],
    [`${name}.b64`, PAIR_2, `$a.lo ${operator} $b.lo`, `$a.hi ${operator} $b.hi`],
  ]),
  ['not.b32', WORD_1, '~$a'],
  ['cnot.b32', WORD_1, '$a === 0 ? 1 : 0'],
  ['cnot.b64', PAIR_1, '($a.lo | $a.hi) === 0 ? 1 : 0', '0'],
  ['lop3.b32', 'word = word word word word', 'applyTruthTable($a, $b, $c, $d)'],
  ['not.b64', PAIR_1, '~$a.lo', '~$a.hi'],
  ['and.pred', 'pred = pred pred', '$a && $b'],
  ['or.pred', 'pred = pred pred', '$a || $b'],
  ['xor.pred', 'pred = pred pred', '$a !== $b'],
  ['not.pred', 'pred = pred', '!$a'],
  ['selp.{b32,s32,u32,f32}', 'word = word word pred', '$c ? $a : $b'],
  ['selp.{b64,s64,u64,f64}', 'pair = pair pair pred', ...formatPairSelection('$c')],
];

// JavaScript takes a shift count modulo 32, where PTX clamps it.
const formatShiftLeft = (word: string): string => `$b >>> 0 > 31 ? 0 : ${word} << $b`;
const formatShiftRight = (word: string): string => `$b >>> 0 > 31 ? 0 : ${word} >>> $b`;
const formatSignedShiftRight = (word: string): string => `${word} >> ($b >>> 0 > 31 ? 31 : $b)`;

const SHIFTS: InstructionDefinition[] = [
  ['shl.b32', WORD_2, formatShiftLeft('$a')],
  ['shr.{b32,u32}', WORD_2, formatShiftRight('$a')],
  ['shr.s32', WORD_2, formatSignedShiftRight('$a')],
  ['shl.b64', PAIR_SHIFT, formatShiftLeft('$a.lo'), 'shiftLeftHigh($a.lo, $a.hi, $b >>> 0)'],
  ['shr.{b64,u64}', PAIR_SHIFT, 'shiftRightLow($a.lo, $a.hi, 0, $b >>> 0)', formatShiftRight('$a.hi')],
  [
    'shr.s64',
    PAIR_SHIFT,
    'shiftRightLow($a.lo, $a.hi, $a.hi >> 31, $b >>> 0)',
    formatSignedShiftRight('$a.hi'),
  ],
  ['shf.l.wrap.b32', WORD_3, 'shiftLeftHigh($a, $b, $c & 31)'],
  ['shf.l.clamp.b32', WORD_3, 'shiftLeftHigh($a, $b, min($c >>> 0, 32))'],
  ['shf.r.wrap.b32', WORD_3, 'shiftRightLow($a, $b, 0, $c & 31)'],
  ['shf.r.clamp.b32', WORD_3, 'shiftRightLow($a, $b, 0, min($c >>> 0, 32))'],
];

/** For each mode of `prmt`, the byte selectors, indexed by the low two bits of the last operand. */
const PERMUTATIONS = {
  f4e: [0x3210, 0x4321, 0x5432, 0x6543],
  b4e: [0x5670, 0x6701, 0x7012, 0x0123],
  rc8: [0x0000, 0x1111, 0x2222, 0x3333],
  ecl: [0x3210, 0x3211, 0x3222, 0x3333],
  ecr: [0x0000, 0x1110, 0x2210, 0x3210],
  rc16: [0x1010, 0x3232, 0x1010, 0x3232],
};

const formatCappedCount = (word: string): string => `min(${word} >>> 0, 64)`;

const BIT_FIELDS: InstructionDefinition[] = [
  ['popc.b32', WORD_1, 'countSetBits($a)'],
  ['popc.b64', 'word = pair', 'countSetBits($a.lo) + countSetBits($a.hi)'],
  ['clz.b32', WORD_1, 'clz32($a)'],
  ['clz.b64', 'word = pair', 'countLeadingZeros64($a.lo, $a.hi)'],
  ['brev.b32', WORD_1, 'reverseBits($a)'],
  ['brev.b64', PAIR_1, 'reverseBits($a.hi)', 'reverseBits($a.lo)'],
  ...(
    [
      ['u32', WORD_1, 31, 'clz32($a)'],
      ['s32', WORD_1, 31, 'clz32($a ^ $a >> 31)'],
      ['u64', 'word = pair', 63, 'countLeadingZeros64($a.lo, $a.hi)'],
      ['s64', 'word = pair', 63, 'countLeadingZeros64($a.lo ^ $a.hi >> 31, $a.hi ^ $a.hi >> 31)'],
    ] as const
  ).flatMap(([type, signature, top, zeros]): InstructionDefinition[] => [
    [`bfind.${type}`, signature, `${top} - ${zeros}`],
    [`bfind.shiftamt.${type}`, signature, `${zeros} > ${top} ? -1 : ${zeros}`],
  ]),
  ['bfe.u32', WORD_3, 'extractField($a, $b & 255, $c & 255)'],
  ['bfe.s32', WORD_3, 'extractSignedField($a, $b & 255, $c & 255)'],
  // PTX allows only 0 to 255. Past that, the H100 wraps for a word and clamps for a pair.
  [
    'bfe.u64',
    'uint64 = uint64 word word',
    `BigInt.asUintN(${formatCappedCount('$c')}, $a >> BigInt(${formatCappedCount('$b')}))`,
  ],
  [
    'bfe.s64',
    'int64 = int64 word word',
    `BigInt.asIntN(${formatCappedCount('$c')}, $a >> BigInt(${formatCappedCount('$b')}))`,
  ],
  ['bfi.b32', 'word = word word word word', 'insertField($a, $b, $c & 255, $d & 255)'],
  [
    'bfi.b64',
    'uint64 = uint64 uint64 word word',
    `$b ^ BigInt.asUintN(${formatCappedCount('$d')}, $a ^ $b >> BigInt(${formatCappedCount('$c')})) << BigInt(${formatCappedCount('$c')})`,
  ],
  ['bmsk.clamp.b32', WORD_2, '$a >>> 0 > 31 ? 0 : createLowMask($b >>> 0) << $a'],
  ['bmsk.wrap.b32', WORD_2, 'createLowMask($b & 31) << $a'],
  ['szext.clamp.u32', WORD_2, '$a & createLowMask($b >>> 0)'],
  ['szext.wrap.u32', WORD_2, '$a & createLowMask($b & 31)'],
  ['szext.clamp.s32', WORD_2, 'extractSignedField($a, 0, min($b >>> 0, 32))'],
  ['szext.wrap.s32', WORD_2, 'extractSignedField($a, 0, $b & 31)'],
  ['fns.b32', WORD_3, 'findSetBit($a, $b, $c)'],
  ['prmt.b32', WORD_3, 'permuteBytes($a, $b, $c)'],
  ...Object.entries(PERMUTATIONS).map(([mode, selectors]): InstructionDefinition => [
    `prmt.b32.${mode}`,
    WORD_3,
    `permuteBytes($a, $b, [${selectors.join(', ')}][$c & 3])`,
  ]),
];

export const INTEGER_DEFINITIONS: InstructionDefinition[] = [
  ...ARITHMETIC,
  ...LOGIC,
  ...SHIFTS,
  ...BIT_FIELDS,
];

/** The updates that only `atom` and `red` have, over the old value `$a`. */
export const ATOMIC_DEFINITIONS: InstructionDefinition[] = [
  ['exch.b32', WORD_2, '$b'],
  ['exch.b64', PAIR_2, '$b.lo', '$b.hi'],
  ['cas.b16', 'u16 = u16 u16 u16', '$a === $b ? $c : $a'],
  ['cas.b32', WORD_3, '$a === $b ? $c : $a'],
  [
    'cas.b64',
    'pair = pair pair pair',
    '$a.lo === $b.lo && $a.hi === $b.hi ? $c.lo : $a.lo',
    '$a.lo === $b.lo && $a.hi === $b.hi ? $c.hi : $a.hi',
  ],
  ['inc.u32', WORD_2, '$a >>> 0 >= $b >>> 0 ? 0 : $a + 1'],
  ['dec.u32', WORD_2, '$a === 0 || $a >>> 0 > $b >>> 0 ? $b : $a - 1'],
];

/**
 * Additions and subtractions with a carry input, and their carry output. After a subtraction the flag is set if there
 * was no borrow: the PTX ISA says the opposite, but nvcc's 128-bit division depends on this.
 */
export const CARRY_DEFINITIONS: InstructionDefinition[] = [
  ['add.32', 'word = word word pred', '$a + $b + Number($c)'],
  ['add.32.cc', 'pred = word word pred', '($a >>> 0) + ($b >>> 0) + Number($c) >= 2 ** 32'],
  ['sub.32', 'word = word word pred', '$a - $b - Number(!$c)'],
  ['sub.32.cc', 'pred = word word pred', '$a >>> 0 >= ($b >>> 0) + Number(!$c)'],
  ['add.64', 'uint64 = uint64 uint64 pred', '$a + $b + BigInt($c)'],
  ['add.64.cc', 'pred = uint64 uint64 pred', '$a + $b + BigInt($c) >= 1n << 64n'],
  ['sub.64', 'uint64 = uint64 uint64 pred', '$a - $b - BigInt(!$c)'],
  ['sub.64.cc', 'pred = uint64 uint64 pred', '$a >= $b + BigInt(!$c)'],
];
