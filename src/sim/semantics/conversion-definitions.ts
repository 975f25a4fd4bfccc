// Every `cvt` among the integer and float types.
import type { InstructionDefinition } from './definition.js';

interface IntegerType {
  readonly name: string;
  readonly bits: number;
  readonly signed: boolean;
  readonly operandType: 'word' | 'pair';
  readonly minimum: bigint;
  readonly maximum: bigint;
}

const INTEGER_TYPES = [8, 16, 32, 64].flatMap((bits) =>
  [true, false].map((signed): IntegerType => {
    const minimum = signed ? -(1n << BigInt(bits - 1)) : 0n;
    const maximum = minimum + (1n << BigInt(bits)) - 1n;
    return {
      name: `${signed ? 's' : 'u'}${bits}`,
      bits,
      signed,
      operandType: bits === 64 ? 'pair' : 'word',
      minimum,
      maximum,
    };
  }),
);

const FLOAT_TYPES = ['f32', 'f64'] as const;
const HALF_TYPES = ['f16', 'bf16'] as const;
type FloatType = (typeof FLOAT_TYPES)[number];
type HalfType = (typeof HALF_TYPES)[number];

const ROUND_TO_INTEGER = Object.entries({
  rni: 'roundHalfEven($a)',
  rzi: 'Math.trunc($a)',
  rmi: 'Math.floor($a)',
  rpi: 'Math.ceil($a)',
});
const ROUNDINGS = ['rn', 'rz', 'rm', 'rp'];

/** Returns the expression that extends the low bits of `word`. For a 64-bit type, `word` is the high word. */
function formatExtension({ bits, signed }: IntegerType, word: string): string {
  const unused = Math.max(32 - bits, 0);
  return `(${word} << ${unused} ${signed ? '>>' : '>>>'} ${unused})`;
}

function defineIntegerToInteger(to: IntegerType, from: IntegerType): InstructionDefinition[] {
  const low = from.operandType === 'pair' ? '$a.lo' : formatExtension(from, '$a');
  const high = from.operandType === 'pair' ? '$a.hi' : from.signed ? '$lo >> 31' : '0';
  const wrapped = to.operandType === 'pair' ? [low, high] : [formatExtension(to, low)];
  const wrapping: InstructionDefinition = [
    `cvt.${to.name}.${from.name}`,
    `${to.operandType} = ${from.operandType}`,
    ...wrapped,
  ];
  // PTX has no `.sat` where every value fits.
  if (to.minimum <= from.minimum && to.maximum >= from.maximum) return [wrapping];

  const exact = from.operandType === 'pair' ? '$a' : `BigInt(${low})`;
  const clamped = `${exact} < ${to.minimum}n ? ${to.minimum}n : ${exact} > ${to.maximum}n ? ${to.maximum}n : ${exact}`;
  const exactForm = from.operandType === 'word' ? 'word' : from.signed ? 'int64' : 'uint64';
  const saturating = `cvt.sat.${to.name}.${from.name}`;
  return [
    wrapping,
    to.operandType === 'pair'
      ? [saturating, `int64 = ${exactForm}`, clamped]
      : [saturating, `word = ${exactForm}`, `Number(${clamped})`],
  ];
}

function defineFloatToInteger(to: IntegerType, from: FloatType | HalfType): InstructionDefinition[] {
  const saturate = from === 'bf16' ? '' : '{,.sat}';
  const flush = from === 'f32' ? '{,.ftz}' : '';
  const resultForNaN = from === 'f64' ? formatExtension(to, `1 << ${to.bits - 1}`) : '0';
  return ROUND_TO_INTEGER.map(([rounding, rounded]): InstructionDefinition => {
    const opcodes = `cvt.${rounding}${flush}${saturate}.${to.name}.${from}`;
    if (to.operandType === 'word') {
      return [
        opcodes,
        `word = ${from}`,
        `$a !== $a ? ${resultForNaN} : clampToRange(${rounded}, ${to.minimum}, ${to.maximum})`,
      ];
    }
    // No double equals the largest 64-bit integer, so each half saturates by itself.
    const low = `$a >= ${to.maximum + 1n} ? -1 : max(${rounded}, ${to.minimum})`;
    const high = `clampToRange(Math.floor(${rounded} / 2 ** 32), ${to.minimum >> 32n}, ${to.maximum >> 32n})`;
    return [opcodes, `pair = ${from}`, low, `$a !== $a ? 1 << 31 : ${high}`];
  });
}

function formatF32Rounding(value: string, rounding: string): string {
  return rounding === 'rn' ? value : `roundToF32(${value}, '${rounding}')`;
}

function defineIntegerToFloat(to: FloatType, from: IntegerType): InstructionDefinition[] {
  const halves = `${formatExtension(from, '$a.hi')} * 2 ** 32, $a.lo >>> 0`;
  return ROUNDINGS.map((rounding): InstructionDefinition => {
    const signature = `${to} = ${from.operandType}`;
    if (to === 'f32') {
      const wide = from.operandType === 'pair' ? `addToOdd(${halves})` : formatExtension(from, '$a');
      return [`cvt.${rounding}{,.ftz}{,.sat}.f32.${from.name}`, signature, formatF32Rounding(wide, rounding)];
    }
    const value =
      from.operandType === 'pair'
        ? `computeRoundedSum(${halves}, '${rounding}')`
        : formatExtension(from, '$a');
    return [`cvt.${rounding}{,.sat}.f64.${from.name}`, signature, value];
  });
}

const FLOAT_TO_FLOAT: InstructionDefinition[] = [
  ['cvt{,.ftz}{,.sat}.f32.f32', 'f32 = f32', '$a'],
  ['cvt{,.ftz}{,.sat}.f64.f32', 'f64 = f32', '$a'],
  ['cvt{,.sat}.f64.f64', 'f64 = f64', '$a'],
  ...ROUNDINGS.map((rounding): InstructionDefinition => [
    `cvt.${rounding}{,.ftz}{,.sat}.f32.f64`,
    'f32 = f64',
    formatF32Rounding('$a', rounding),
  ]),
  ...ROUND_TO_INTEGER.flatMap(([rounding, rounded]): InstructionDefinition[] => [
    [`cvt.${rounding}{,.ftz}{,.sat}.f32.f32`, 'f32 = f32', rounded],
    [`cvt.${rounding}{,.sat}.f64.f64`, 'f64 = f64', rounded],
  ]),
];

export function defineConversions(): InstructionDefinition[] {
  return [
    ...FLOAT_TO_FLOAT,
    ...INTEGER_TYPES.flatMap((integer) => [
      ...INTEGER_TYPES.flatMap((from) => defineIntegerToInteger(integer, from)),
      ...FLOAT_TYPES.flatMap((float) => [
        ...defineFloatToInteger(integer, float),
        ...defineIntegerToFloat(float, integer),
      ]),
    ]),
  ];
}

/** The modifier of a conversion without and with `.relu`, and the expression for its input `value`. */
const RELU_FORMS: [modifier: string, formatInput: (value: string) => string][] = [
  ['', (value) => value],
  ['.relu', (value) => `max(${value}, 0)`],
];

function defineHalfTypeConversions(half: HalfType): InstructionDefinition[] {
  const saturate = half === 'f16' ? '{,.sat}' : '';
  const other = half === 'f16' ? 'bf16' : 'f16';
  const formatRounding = (value: string, rounding: string): string =>
    `roundToHalf(${value}, '${half}', '${rounding}')`;
  const formatExactValue = (from: IntegerType): string =>
    from.operandType === 'pair'
      ? `addToOdd(${formatExtension(from, '$a.hi')} * 2 ** 32, $a.lo >>> 0)`
      : formatExtension(from, '$a');
  return [
    [`cvt{,.ftz}${saturate}.f32.${half}`, `f32 = ${half}`, '$a'],
    [`cvt${saturate}.f64.${half}`, `f64 = ${half}`, '$a'],
    ...ROUND_TO_INTEGER.map(([rounding, integral]): InstructionDefinition => [
      `cvt.${rounding}.${half}.${half}`,
      `${half} = ${half}`,
      integral,
    ]),
    ...INTEGER_TYPES.flatMap((integer) => defineFloatToInteger(integer, half)),
    ...ROUNDINGS.flatMap((rounding): InstructionDefinition[] => [
      [`cvt.${rounding}{,.ftz}${saturate}.${half}.f32`, `${half} = f32`, formatRounding('$a', rounding)],
      [`cvt.${rounding}${saturate}.${half}.f64`, `${half} = f64`, formatRounding('$a', rounding)],
      [`cvt.${rounding}.${half}.${other}`, `${half} = ${other}`, formatRounding('$a', rounding)],
      ...INTEGER_TYPES.map((from): InstructionDefinition => [
        `cvt.${rounding}.${half}.${from.name}`,
        `${half} = ${from.operandType}`,
        formatRounding(formatExactValue(from), rounding),
      ]),
    ]),
    ...['rn', 'rz'].flatMap((rounding): InstructionDefinition[] => {
      const [first, second] = ['$a', '$b'].map((value) => formatRounding(value, rounding));
      const formatFinite = (value: string): string => `toFiniteHalf(${value}, '${half}', '${rounding}')`;
      return [
        ...RELU_FORMS.flatMap(([relu, formatInput]): InstructionDefinition[] => {
          const [high, low] = ['$a', '$b'].map((value) => formatFinite(formatInput(value)));
          return [
            [`cvt.${rounding}${relu}.satfinite.${half}.f32`, 'u16 = f32', high],
            [`cvt.${rounding}${relu}.satfinite.${half}x2.f32`, 'word = f32 f32', `${high} << 16 | ${low}`],
          ];
        }),
        [`cvt.${rounding}.relu.${half}.f32`, `${half} = f32`, `max(${first}, 0)`],
        [`cvt.${rounding}.${half}x2.f32`, `${half}x2 = f32 f32`, second, first],
        [
          `cvt.${rounding}.relu.${half}x2.f32`,
          `${half}x2 = f32 f32`,
          `max(${second}, 0)`,
          `max(${first}, 0)`,
        ],
      ];
    }),
  ];
}

/** The 8-bit floats are converted only in pairs. */
function defineByteFloatConversions(format: 'e4m3' | 'e5m2'): InstructionDefinition[] {
  return RELU_FORMS.flatMap(([relu, formatInput]): InstructionDefinition[] => {
    const formatPair = (high: string, low: string): string =>
      [high, low].map((value) => `toFiniteHalf(${formatInput(value)}, '${format}')`).join(' << 8 | ');
    const widened = ['$a >> 8', '$a'].map(
      (bits) => `toHalf(${formatInput(`decodeHalf(${bits}, '${format}')`)}, 'f16')`,
    );
    return [
      [`cvt.rn.satfinite${relu}.${format}x2.f32`, 'u16 = f32 f32', formatPair('$a', '$b')],
      [
        `cvt.rn.satfinite${relu}.${format}x2.f16x2`,
        'u16 = word',
        formatPair("decodeHalf($a >> 16, 'f16')", "decodeHalf($a, 'f16')"),
      ],
      [`cvt.rn${relu}.f16x2.${format}x2`, 'word = u16', widened.join(' << 16 | ')],
    ];
  });
}

/** A tf32 is an f32 whose low 13 bits are zero. `$a` is the bits of the f32, and rounding adds to its magnitude. */
function defineTf32Conversions(): InstructionDefinition[] {
  const [isNaN, isFinite] = ['($a & 0x7fffffff) > 0x7f800000', '($a & 0x7fffffff) < 0x7f800000'];
  const roundedAway = `(${isFinite} ? $a + 0x1000 : $a) & -0x2000`;
  return [
    ['cvt.rna.tf32.f32', 'word = word', roundedAway],
    ...Object.entries({ rn: '0xfff + ($a >> 13 & 1)', rz: '0' }).flatMap(
      ([rounding, increment]): InstructionDefinition[] => {
        const rounded = `$a + ${increment} & -0x2000`;
        return [
          [`cvt.${rounding}.tf32.f32`, 'word = word', `${isNaN} ? 0x7fffe000 : ${rounded}`],
          [`cvt.${rounding}.relu.tf32.f32`, 'word = word', `${isNaN} ? 0x7fffe000 : $a < 0 ? 0 : ${rounded}`],
        ];
      },
    ),
  ];
}

/** Returns the conversions to and from the float types that are narrower than f32. */
export function defineHalfConversions(): InstructionDefinition[] {
  return [
    ...HALF_TYPES.flatMap(defineHalfTypeConversions),
    ...defineByteFloatConversions('e4m3'),
    ...defineByteFloatConversions('e5m2'),
    ...defineTf32Conversions(),
  ];
}
