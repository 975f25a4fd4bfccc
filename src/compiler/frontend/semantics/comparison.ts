// The comparison operators, which are exact for every mix of types.
import { INTEGER_LIMITS, type IntegerType } from '../../../abi/scalars.js';
import { FALSE, isSameValue, TRUE, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import {
  createConstant,
  createScalar,
  getTypeofName,
  isNullish,
  isPrimitive,
  type AbstractValue,
  type Scalar,
} from '../values/abstract-values.js';
import { canRepresent, getCommonType, getOwnType, isBigint, isSafeInteger } from '../values/number-types.js';
import type { UseContext } from '../values/use-context.js';
import { toNumber } from './numbers/coercions.js';
import { convertValueExactly } from './numbers/conversions.js';
import { toScalar } from './numbers/scalars.js';
import { isPlainData } from './records.js';

const OPERATORS = new Set(['<', '<=', '>', '>=', '==', '===', '!=', '!==']);

export function isComparison(operator: string): boolean {
  return OPERATORS.has(operator);
}

/** Returns how `operator` uses its operands. Only an equality test accepts an absent value. */
export function getComparisonUse(operator: string): UseContext {
  return { mayBeAbsent: operator[0] === '=' || operator[0] === '!' };
}

export function lowerComparison(
  context: LoweringContext,
  operator: string,
  left: AbstractValue,
  right: AbstractValue,
): AbstractValue {
  let result: Value;
  if (operator[0] === '<') result = emitRelation(context, operator === '<' ? 'lt' : 'le', left, right);
  else if (operator[0] === '>') result = emitRelation(context, operator === '>' ? 'lt' : 'le', right, left);
  else result = isEqual(context, left, right, operator.length === 3);
  if (operator[0] === '!') result = context.emitOpcode('not', result);
  return result.constant === undefined ? createScalar(result) : createConstant(result.constant);
}

/**
 * Emits the disjunction of `cases`. It is constant if none can match, so that the code that it guards is not lowered.
 */
function emitDisjunction(
  context: LoweringContext,
  cases: readonly (readonly [when: Value, holds: Value])[],
): Value {
  return cases
    .filter(([, isMatch]) => isMatch.constant !== false)
    .reduce(
      (any, [when, isMatch]) => context.emitOpcode('or', any, context.emitOpcode('and', when, isMatch)),
      FALSE,
    );
}

function isEqual(context: LoweringContext, a: AbstractValue, b: AbstractValue, isStrict: boolean): Value {
  const toBooleanConstant = (isTrue: boolean): Value => (isTrue ? TRUE : FALSE);
  if (b.kind === 'optional' && a.kind !== 'optional') return isEqual(context, b, a, isStrict);
  const isEqualTo = (each: AbstractValue): Value => isEqual(context, each, b, isStrict);
  if (a.kind === 'optional') {
    return emitDisjunction(context, [
      [a.isPresent, isEqualTo(a.present)],
      [context.emitOpcode('not', a.isPresent), isEqualTo(a.absent)],
    ]);
  }
  if (b.kind === 'choice' && a.kind !== 'choice') return isEqual(context, b, a, isStrict);
  if (a.kind === 'choice')
    return emitDisjunction(
      context,
      a.options.map((option) => [context.tags.isOption(a, option), isEqualTo(option)]),
    );
  if (!isStrict && (isNullish(a) || isNullish(b))) return toBooleanConstant(isNullish(a) && isNullish(b));
  if (getTypeofName(a) !== getTypeofName(b)) return isStrict ? FALSE : emitRelation(context, 'eq', a, b);
  if (a.kind === 'constant' && b.kind === 'constant') return toBooleanConstant(a.value === b.value);
  if (a.kind === 'scalar' || b.kind === 'scalar' || getTypeofName(a) === 'string')
    return emitRelation(context, 'eq', a, b);
  if (a.kind === 'array' && b.kind === 'array') {
    if (a.space !== b.space || a.element !== b.element) return FALSE;
    if (isSameValue(a.base, b.base) && isSameValue(a.length, b.length)) return TRUE;
    return context.emitOpcode(
      'and',
      context.emitOpcode('eq', a.base, b.base),
      context.emitOpcode('eq', a.length, b.length),
    );
  }
  if (
    a !== b &&
    [a, b].some((operand) => operand.kind === 'record' && operand.isCopied) &&
    [a, b].every(isPlainData)
  ) {
    throw context.createError(
      'An object that was chosen at run time has no identity to compare.',
      'Compare its fields instead.',
    );
  }
  if (
    a !== b &&
    a.kind === 'closure' &&
    b.kind === 'closure' &&
    a.node === b.node &&
    (a.isMerged || b.isMerged)
  ) {
    throw context.createError(
      'A function that was created in a branch or a loop has no identity to compare.',
      'Compare a number, such as an enum, instead.',
    );
  }
  return toBooleanConstant(a === b);
}

type Relation = 'lt' | 'le' | 'eq';

function emitRelation(
  context: LoweringContext,
  relation: Relation,
  left: AbstractValue,
  right: AbstractValue,
): Value {
  if (isPrimitive(left) && isPrimitive(right) && relation !== 'eq') {
    const [a, b] = [left.value as number, right.value as number];
    return (relation === 'lt' ? a < b : a <= b) ? TRUE : FALSE;
  }
  let operands = [left, right].map((operand) =>
    getTypeofName(operand) === 'boolean' ? toNumber(context, operand) : operand,
  );
  if (operands.some((operand) => getTypeofName(operand) === 'bigint')) {
    if (operands.some(isFloatValue)) return compareBigintAndFloat(context, relation, operands);
    operands = operands.map((operand) => widenToBigint(context, operand));
  }
  const decided = compareWithUnrepresentableConstant(context, relation, operands);
  if (decided) return decided;
  const [a, b] = operands.map((operand) => toScalar(context, operand));
  const type = getCommonType(operands, canRepresent)!;
  if (
    type === 'u64' &&
    operands.some((operand) => getOwnType(operand) === 'i64' && operand.kind === 'scalar')
  ) {
    return compareMixedSigns(context, relation, a, b);
  }
  const result = context.emitOpcode(
    relation,
    ...operands.map((operand) => convertValueExactly(context, operand, type).value),
  );
  return type === 'f64' ? context.markIntegerUse(result) : result;
}

function widenToBigint(context: LoweringContext, operand: AbstractValue): AbstractValue {
  if (getTypeofName(operand) === 'bigint') return operand;
  if (operand.kind === 'constant' && isSafeInteger(operand.value))
    return createConstant(BigInt(operand.value));
  return createScalar(context.emitConvert('i64', toScalar(context, operand).value));
}

function isFloatValue(operand: AbstractValue): boolean {
  return getOwnType(operand) === 'f32' || getOwnType(operand) === 'f64';
}

/**
 * Rounding the bigint to `f64` preserves the order, unless it equals the float. That is then an integer, and is
 * compared as one.
 */
function compareBigintAndFloat(
  context: LoweringContext,
  relation: Relation,
  operands: AbstractValue[],
): Value {
  const scalars = operands.map((operand) => toScalar(context, operand));
  const isBigintLeft = isBigint(scalars[0].type);
  const type = scalars[isBigintLeft ? 0 : 1].type as IntegerType;
  const floats = scalars.map(({ value }) => context.emitConvert('f64', value));
  const asIntegers = context.emitOpcode(
    relation,
    ...scalars.map(({ value }) => context.emitConvert(type, value)),
  );
  const floatFits = context.emitOpcode('lt', floats[0], INTEGER_LIMITS[type].max + 1n);
  const tiedResult = context.emitSelect(
    floatFits,
    asIntegers,
    relation !== 'eq' && isBigintLeft ? TRUE : FALSE,
  );
  return context.emitSelect(
    context.emitOpcode('eq', ...floats),
    tiedResult,
    context.emitOpcode(relation, ...floats),
  );
}

/**
 * Compares a scalar with a constant that its type cannot represent, without widening. Returns undefined for other
 * operands.
 */
function compareWithUnrepresentableConstant(
  context: LoweringContext,
  relation: Relation,
  [left, right]: AbstractValue[],
): Value | undefined {
  const [variable, literal] = left.kind === 'constant' ? [right, left] : [left, right];
  if (variable.kind !== 'scalar' || literal.kind !== 'constant' || canRepresent(variable.type, literal.value))
    return undefined;
  const isLiteralRight = literal === right;
  if (isBigint(variable.type)) {
    return relation !== 'eq' && (literal.value as bigint) > 0n === isLiteralRight ? TRUE : FALSE;
  }
  if (variable.type !== 'f32' || typeof literal.value !== 'number') return undefined;
  if (relation === 'eq') return FALSE;
  const above = getNextFloat32(literal.value);
  return isLiteralRight
    ? context.emitOpcode('lt', variable.value, above)
    : context.emitOpcode('le', above, variable.value);
}

function getNextFloat32(value: number): number {
  const nearest = Float32Array.of(value);
  if (nearest[0] < value) new Int32Array(nearest.buffer)[0] += value > 0 ? 1 : -1;
  return nearest[0];
}

function compareMixedSigns(context: LoweringContext, relation: Relation, a: Scalar, b: Scalar): Value {
  const asUnsigned = context.emitOpcode(
    relation,
    context.emitConvert('u64', a.value),
    context.emitConvert('u64', b.value),
  );
  if (a.type === b.type) return asUnsigned;
  const isNegative = context.emitOpcode('lt', (a.type === 'i64' ? a : b).value, 0);
  if (relation !== 'eq' && a.type === 'i64') return context.emitOpcode('or', isNegative, asUnsigned);
  return context.emitOpcode('and', context.emitOpcode('not', isNegative), asUnsigned);
}
