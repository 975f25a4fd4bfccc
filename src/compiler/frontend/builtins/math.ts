// The functions of `Math`. Those with an integer form are lowered here, and the rest are linked from the prelude.
import type { Rounding } from '../../ir/integer-division.js';
import { isFloat, type Value } from '../../ir/ir.js';
import { lowerArithmetic, lowerUnaryArithmetic, type Spelling } from '../semantics/numbers/arithmetic.js';
import { toInt32 } from '../semantics/numbers/coercions.js';
import { convertValueExactly } from '../semantics/numbers/conversions.js';
import { lowerRoundedDivision } from '../semantics/numbers/division.js';
import { callPreludeMath } from '../semantics/numbers/float-math.js';
import { decodeHalf, encodeHalf } from '../semantics/numbers/half.js';
import { preventFusion, requireType } from '../semantics/numbers/scalars.js';
import { createConstant, createScalar, UNDEFINED, type Scalar } from '../values/abstract-values.js';
import { getArithmeticType, getMagnitudeBits, isIntegerNumberType } from '../values/number-types.js';
import type { BuiltinDefinition, BuiltinFunction } from './definition.js';

function createRoundingFunction(rounding: Rounding): BuiltinFunction {
  return (context, [operand]) => {
    const { type, value, quotient } = operand as Scalar;
    if (quotient) return lowerRoundedDivision(context, quotient, rounding, false);
    return isIntegerNumberType(type) ? operand : createScalar(context.emitOpcode(rounding, value));
  };
}

function createMinMaxFunction(op: 'min' | 'max'): BuiltinFunction {
  return (context, args) => {
    const type = getArithmeticType(args)!;
    const values = args.map((arg) => convertValueExactly(context, arg, type).value);
    const selectExtreme = (a: Value, b: Value): Value => {
      if (!isFloat(a.type)) return context.emitOpcode(op, a, b);
      // PTX `min` and `max` ignore a NaN operand, whereas JavaScript propagates it.
      return context.hints.recordIdiom(context, op, [a, b], () => {
        const areNumbers = context.emitOpcode(
          'and',
          context.emitOpcode('eq', a, a),
          context.emitOpcode('eq', b, b),
        );
        return context.emitSelect(areNumbers, context.emitOpcode(op, a, b), NaN);
      });
    };
    const bits = type === 'wide' ? Math.max(...args.map(getMagnitudeBits)) : undefined;
    return { kind: 'scalar', type, bits, value: values.reduce(selectExtreme) };
  };
}

const INLINE_FUNCTIONS: Partial<Record<string, BuiltinFunction>> = {
  floor: createRoundingFunction('floor'),
  ceil: createRoundingFunction('ceil'),
  trunc: createRoundingFunction('trunc'),
  min: createMinMaxFunction('min'),
  max: createMinMaxFunction('max'),
  fround: (context, [operand]) => preventFusion(convertValueExactly(context, operand, 'f32')),
  f16round(context, [operand]) {
    const rounded = decodeHalf(context, encodeHalf(context, operand));
    return createScalar(context.emitConvert((operand as Scalar).type === 'f32' ? 'f32' : 'f64', rounded));
  },
  imul: (context, [a, b = UNDEFINED]) =>
    createScalar(context.emitOpcode('mul', toInt32(context, a), toInt32(context, b))),
  pow: (context, [left, right = UNDEFINED]) =>
    lowerArithmetic(context, {
      operator: '**',
      left,
      right,
      wrapping: {},
      getSpelling: () => createSpelling('Math.pow'),
    }),
  abs(context, [operand]) {
    const { type, value, bits } = operand as Scalar;
    if (type === 'u32') return operand;
    if (type === 'i32') lowerUnaryArithmetic(context, '-', operand, {}, () => createSpelling('Math.abs'));
    return { kind: 'scalar', type, bits, value: context.emitOpcode('abs', value) };
  },
};

function createSpelling(expression: string): Spelling {
  return { expression, left: '', right: 'value' };
}

export function defineMathFunction(
  name: string,
  hostFunction: (...args: number[]) => number,
): BuiltinDefinition {
  const isVariadic = name === 'min' || name === 'max' || name === 'hypot';
  return {
    name,
    maxArguments: isVariadic ? undefined : hostFunction.length,
    use: { numbers: name === 'imul' || name === 'clz32' },
    call(context, passedArgs) {
      // `map(Math.sqrt)` passes more arguments than are read.
      const args = isVariadic ? passedArgs : passedArgs.slice(0, hostFunction.length);
      for (const arg of args) requireType(context, arg, 'number');
      const isLiteral = args.every((arg) => arg.kind === 'constant');
      if (isLiteral && (name !== 'fround' || args.length === 0))
        return createConstant(hostFunction(...args.map((arg) => arg.value as number)));
      if (!isVariadic && args.length < hostFunction.length) {
        throw context.createError(
          `Math.${name} needs ${hostFunction.length} arguments.`,
          'Add the missing one.',
        );
      }
      return INLINE_FUNCTIONS[name]?.(context, args) ?? callPreludeMath(context, name, args);
    },
  };
}
