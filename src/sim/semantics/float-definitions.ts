// Floating-point arithmetic. One f32 operation done in f64 and rounded again is correctly rounded.
import type { InstructionDefinition } from './definition.js';

/**
 * `computeFma32` with its common case inline, since V8 inlines few calls into a large step. Rounding the double again is
 * correct unless it is halfway between two normal f32 values, or is nonzero and below them all.
 */
const FMA_32 =
  '(asF64[0] = $a * $b + $c, asWords[0] << 3 === 1 << 31 || (asWords[1] - 1 & 0x7fffffff) < 0x38100000) ? computeFma32($a, $b, $c) : $a * $b + $c';

export const MIN_OF_NUMBERS = '$a !== $a ? $b : $b !== $b ? $a : min($a, $b)';
export const MAX_OF_NUMBERS = '$a !== $a ? $b : $b !== $b ? $a : max($a, $b)';

function defineForType(type: 'f32' | 'f64'): InstructionDefinition[] {
  const isSingle = type === 'f32';
  const flushable = isSingle ? '{,.ftz}.f32' : '.f64';
  const saturable = isSingle ? '{,.ftz}{,.sat}.f32' : '.f64';
  const minNormal = isSingle ? 2 ** -126 : 2 ** -1022;
  const unary = `${type} = ${type}`;
  const binary = `${unary} ${type}`;
  const test = `pred = ${type}`;
  return [
    [`add{,.rn}${saturable}`, binary, '$a + $b'],
    [`sub{,.rn}${saturable}`, binary, '$a - $b'],
    [`mul{,.rn}${saturable}`, binary, '$a * $b'],
    [`{fma,mad}.rn${saturable}`, `${binary} ${type}`, isSingle ? FMA_32 : 'computeFma64($a, $b, $c)'],
    [`div.rn${flushable}`, binary, '$a / $b'],
    [`rcp.rn${flushable}`, unary, '1 / $a'],
    [`sqrt.rn${flushable}`, unary, 'Math.sqrt($a)'],
    [`neg${flushable}`, unary, '-$a'],
    [`abs${flushable}`, unary, 'abs($a)'],
    [`min${flushable}`, binary, MIN_OF_NUMBERS],
    [`max${flushable}`, binary, MAX_OF_NUMBERS],
    [`testp.finite.${type}`, test, 'abs($a) < Infinity'],
    [`testp.infinite.${type}`, test, 'abs($a) === Infinity'],
    [`testp.number.${type}`, test, '$a === $a'],
    [`testp.notanumber.${type}`, test, '$a !== $a'],
    // PTX counts zero as normal.
    [`testp.normal.${type}`, test, `$a === 0 || (abs($a) >= ${minNormal} && abs($a) < Infinity)`],
    [`testp.subnormal.${type}`, test, `$a !== 0 && abs($a) < ${minNormal}`],
  ];
}

/** These are more exact than the hardware, and so within the error that PTX allows it. */
const APPROXIMATIONS: InstructionDefinition[] = [
  ['sin.approx{,.ftz}.f32', 'f32 = f32', 'Math.sin($a)'],
  ['cos.approx{,.ftz}.f32', 'f32 = f32', 'Math.cos($a)'],
  ['ex2.approx{,.ftz}.f32', 'f32 = f32', '2 ** $a'],
  ['lg2.approx{,.ftz}.f32', 'f32 = f32', 'Math.log2($a)'],
  ['tanh.approx.f32', 'f32 = f32', 'Math.tanh($a)'],
  ['rcp.approx{,.ftz}.f32', 'f32 = f32', '1 / $a'],
  ['sqrt.approx{,.ftz}.f32', 'f32 = f32', 'Math.sqrt($a)'],
  ['rsqrt.approx{,.ftz}.f32', 'f32 = f32', '1 / Math.sqrt($a)'],
  ['div.full{,.ftz}.f32', 'f32 = f32 f32', '$a / $b'],
  ['div.approx{,.ftz}.f32', 'f32 = f32 f32', 'abs($b) > 2 ** 126 ? $a * (0 / $b) : $a / $b'],
  ['rsqrt.approx.f64', 'f64 = f64', '1 / Math.sqrt($a)'],
  ['rcp.approx.ftz.f64', 'f64 = f64', 'truncateToHighWord(1 / truncateToHighWord($a))'],
  ['rsqrt.approx.ftz.f64', 'f64 = f64', 'truncateToHighWord(1 / Math.sqrt(truncateToHighWord($a)))'],
];

export const FLOAT_DEFINITIONS: InstructionDefinition[] = [
  ...defineForType('f32'),
  ...defineForType('f64'),
  ['min{,.ftz}.NaN.f32', 'f32 = f32 f32', 'min($a, $b)'],
  ['max{,.ftz}.NaN.f32', 'f32 = f32 f32', 'max($a, $b)'],
  ['copysign.f32', 'word = word word', '$a & 0x80000000 | $b & 0x7fffffff'],
  ['copysign.f64', 'pair = pair pair', '$b.lo', '$a.hi & 0x80000000 | $b.hi & 0x7fffffff'],
  ...APPROXIMATIONS,
];

export function defineDirectedRoundings(): InstructionDefinition[] {
  return ['rz', 'rm', 'rp'].flatMap((mode): InstructionDefinition[] => [
    [`add.${mode}{,.ftz}{,.sat}.f32`, 'f32 = f32 f32', `computeDirectedFma32($a, 1, $b, '${mode}', $ftz)`],
    [`sub.${mode}{,.ftz}{,.sat}.f32`, 'f32 = f32 f32', `computeDirectedFma32($a, 1, -$b, '${mode}', $ftz)`],
    [`mul.${mode}{,.ftz}{,.sat}.f32`, 'f32 = f32 f32', `roundToF32($a * $b, '${mode}', $ftz)`],
    [
      `{fma,mad}.${mode}{,.ftz}{,.sat}.f32`,
      'f32 = f32 f32 f32',
      `computeDirectedFma32($a, $b, $c, '${mode}', $ftz)`,
    ],
    [`div.${mode}{,.ftz}.f32`, 'f32 = f32 f32', `roundToF32($a / $b, '${mode}', $ftz)`],
    [`rcp.${mode}{,.ftz}.f32`, 'f32 = f32', `roundToF32(1 / $a, '${mode}', $ftz)`],
    [`sqrt.${mode}{,.ftz}.f32`, 'f32 = f32', `roundToF32(Math.sqrt($a), '${mode}', $ftz)`],
    [`add.${mode}.f64`, 'f64 = f64 f64', `computeDirectedFma64($a, 1, $b, '${mode}')`],
    [`sub.${mode}.f64`, 'f64 = f64 f64', `computeDirectedFma64($a, 1, -$b, '${mode}')`],
    [`mul.${mode}.f64`, 'f64 = f64 f64', `multiplyDirected64($a, $b, '${mode}')`],
    [`{fma,mad}.${mode}.f64`, 'f64 = f64 f64 f64', `computeDirectedFma64($a, $b, $c, '${mode}')`],
    [`div.${mode}.f64`, 'f64 = f64 f64', `divideDirected64($a, $b, '${mode}')`],
    [`rcp.${mode}.f64`, 'f64 = f64', `divideDirected64(1, $a, '${mode}')`],
    [`sqrt.${mode}.f64`, 'f64 = f64', `computeDirectedRoot64($a, '${mode}')`],
  ]);
}
