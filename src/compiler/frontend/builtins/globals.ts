// The JavaScript globals that a kernel can call.
import { isFloat, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import { isTruthy, toBigint, toBits64, toNumber } from '../semantics/numbers/coercions.js';
import { requireType, toScalar } from '../semantics/numbers/scalars.js';
import { SlotWriter } from '../semantics/slots.js';
import {
  createConstant,
  createScalar,
  getConstantNumber,
  UNDEFINED,
  type AbstractValue,
} from '../values/abstract-values.js';
import { ALLOW_ABSENT, type UseContext } from '../values/use-context.js';
import type { BuiltinDefinition, BuiltinFunction } from './definition.js';
import { defineMathFunction } from './math.js';
import { getTupleGlobals } from './tuples.js';

/** Defines a predicate such as `Number.isNaN`. `emitTest` handles floats, and every integer gives `integerResult`. */
function defineNumberPredicate(
  hostFunction: (value: number) => boolean,
  integerResult: boolean,
  emitTest: (context: LoweringContext, value: Value) => Value,
): [object, BuiltinDefinition] {
  const lowerCall: BuiltinFunction = (context, [operand = UNDEFINED]) => {
    const { value } = toScalar(context, requireType(context, operand, 'number'));
    if (operand.kind === 'constant') return createConstant(hostFunction(operand.value as number));
    return isFloat(value.type) ? createScalar(emitTest(context, value)) : createConstant(integerResult);
  };
  return [hostFunction, { name: hostFunction.name, maxArguments: 1, call: lowerCall }];
}

function isMagnitudeBelow(context: LoweringContext, value: Value, limit: number): Value {
  return context.emitOpcode('lt', context.emitOpcode('abs', value), limit);
}

function isIntegerBelow(context: LoweringContext, value: Value, limit: number): Value {
  return context.emitOpcode(
    'and',
    isMagnitudeBelow(context, value, limit),
    context.emitOpcode('eq', context.emitOpcode('trunc', value), value),
  );
}

function defineBigintTruncation(
  type: 'i64' | 'u64',
  hostFunction: (bits: number, value: bigint) => bigint,
): [object, BuiltinDefinition] {
  const lowerCall: BuiltinFunction = (context, [width = UNDEFINED, operand = UNDEFINED]) => {
    const bits = getConstantNumber(width) ?? NaN;
    if (!Number.isInteger(bits) || bits < 1 || bits > 64) {
      throw context.createError(
        `BigInt.${hostFunction.name} needs a constant width from 1 to 64.`,
        'Kernels have i64 and u64 only.',
      );
    }
    const shifted = context.emitShift('shl', toBits64(context, operand, type), 64 - bits);
    return createScalar(context.emitShift('shr', shifted, 64 - bits));
  };
  return [
    hostFunction,
    { name: hostFunction.name, maxArguments: 2, use: { bigints: true }, call: lowerCall },
  ];
}

const LOG: BuiltinDefinition = {
  use: ALLOW_ABSENT,
  call(context, args) {
    const slots = new SlotWriter(context);
    const layout = { kind: 'tuple', items: args.map((arg) => slots.addValue(arg)) } as const;
    context.body.push({ kind: 'log', layout, args: slots.values, location: context.location });
    return UNDEFINED;
  },
};

function defineConversion(
  hostFunction: { readonly name: string },
  convert: (context: LoweringContext, operand: AbstractValue) => AbstractValue,
  use?: UseContext,
): [object, BuiltinDefinition] {
  return [
    hostFunction,
    {
      host: hostFunction,
      name: hostFunction.name,
      maxArguments: 1,
      use,
      call: (context, [operand = UNDEFINED]) => convert(context, operand),
    },
  ];
}

function createGlobalDefinitions(): Map<unknown, BuiltinDefinition> {
  const mathNames = Object.getOwnPropertyNames(Math).filter((name) => name !== 'random');
  const math = mathNames.map(
    (name) => [name, Reflect.get(Math, name) as (...args: number[]) => number] as const,
  );
  const { asIntN, asUintN } = BigInt as Record<'asIntN' | 'asUintN', (bits: number, value: bigint) => bigint>;
  return new Map([
    ...math.map(([name, hostFunction]): [object, BuiltinDefinition] => [
      hostFunction,
      defineMathFunction(name, hostFunction),
    ]),
    ...getTupleGlobals().map(([hostFunction, call]): [object, BuiltinDefinition] => [
      hostFunction,
      { name: hostFunction.name, maxArguments: hostFunction === Array.from ? 3 : 1, call },
    ]),
    defineConversion(Number, toNumber),
    defineConversion(BigInt, toBigint),
    defineConversion(Boolean, (context, operand) => createScalar(isTruthy(context, operand)), ALLOW_ABSENT),
    ...[isNaN, Number.isNaN].map((hostFunction) =>
      defineNumberPredicate(hostFunction, false, (context, value) => context.emitOpcode('ne', value, value)),
    ),
    ...[isFinite, Number.isFinite].map((hostFunction) =>
      defineNumberPredicate(hostFunction, true, (context, value) =>
        isMagnitudeBelow(context, value, Infinity),
      ),
    ),
    defineNumberPredicate(Number.isInteger, true, (context, value) =>
      isIntegerBelow(context, value, Infinity),
    ),
    defineNumberPredicate(Number.isSafeInteger, true, (context, value) =>
      isIntegerBelow(context, value, 2 ** 53),
    ),
    defineBigintTruncation('i64', asIntN),
    defineBigintTruncation('u64', asUintN),
  ]);
}

let definitions: Map<unknown, BuiltinDefinition> | undefined;

export function findGlobalDefinition(hostFunction: object): BuiltinDefinition | undefined {
  // Test runners replace `console.log`, so it is not cached.
  return hostFunction === console.log ? LOG : (definitions ??= createGlobalDefinitions()).get(hostFunction);
}
