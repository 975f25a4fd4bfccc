// Calls the prelude's implementations of the `Math` functions.
import type { Value } from '../../../ir/ir.js';
import type { Idiom } from '../../../narrowing/hints.js';
import type { LoweringContext } from '../../context.js';
import { createScalar, type AbstractValue, type Scalar } from '../../values/abstract-values.js';
import { getArithmeticType } from '../../values/number-types.js';
import { convertValueExactly } from './conversions.js';
import { preventFusion } from './scalars.js';

/** Calls `hostFunction`, the prelude's implementation of `op`, on the floats `args`. */
export function callFloatIdiom(
  context: LoweringContext,
  op: Idiom['op'],
  hostFunction: object,
  args: Scalar[],
): Scalar {
  const values = args.map(({ value }) => value);
  const lowerCall = (): Value =>
    convertValueExactly(context, context.callHostFunction(hostFunction, args), args[0].type).value;
  return createScalar(context.hints.recordIdiom(context, op, values, lowerCall));
}

export function callPreludeMath(
  context: LoweringContext,
  name: string,
  args: AbstractValue[],
): AbstractValue {
  const { floatMath, exactMath } = context.options.prelude;
  if (Object.hasOwn(exactMath, name))
    return context.callHostFunction(exactMath[name], args.map(preventFusion));
  if (!Object.hasOwn(floatMath, name)) {
    throw context.createError(`A kernel cannot call Math.${name}.`, 'Write it as a helper function.');
  }
  const type = getArithmeticType(args) === 'f32' ? 'f32' : 'f64';
  const floats = args.map((arg) => preventFusion(convertValueExactly(context, arg, type)) as Scalar);
  return name === 'sqrt'
    ? callFloatIdiom(context, name, floatMath[name], floats)
    : context.callHostFunction(floatMath[name], floats);
}
