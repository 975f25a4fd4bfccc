// The primitives in which the library is written. `lang/intrinsics/primitives.ts` documents each.
import type { CompileError } from '../../../abi/errors.js';
import type { LaunchRegister, RangeUnit, SiteKind } from '../../../abi/manifest.js';
import type { AtomicAccess, BarrierMode, PrimitiveName } from '../../../abi/primitives.js';
import { ARRAY_TYPES, type ScalarType } from '../../../abi/scalars.js';
import type { TraceParameter } from '../../../abi/trace.js';
import type { IntrinsicAttributes } from '../../ir/builder.js';
import { isPinnedIntrinsic } from '../../ir/effects.js';
import { FALSE, isFloat, type Instruction } from '../../ir/ir.js';
import { flattenInstructions } from '../../ir/walk.js';
import type { LoweringContext } from '../context.js';
import { emitCheck } from '../semantics/checks.js';
import {
  emitCheckedAddress,
  assertWritable,
  convertToElement,
  emitByteDistance,
  describeLibraryAccess,
} from '../semantics/memory.js';
import { toBigint, toBits64, toInt32, toNumber } from '../semantics/numbers/coercions.js';
import { convertValueExactly } from '../semantics/numbers/conversions.js';
import { preventFusion, toScalar } from '../semantics/numbers/scalars.js';
import { createStridedRange } from '../semantics/ranges.js';
import { getEntries } from '../semantics/records.js';
import { emitResult } from '../semantics/slots.js';
import { createTypeError } from '../semantics/type-errors.js';
import {
  createConstant,
  createScalar,
  getConstantValue,
  getTypeofName,
  UNDEFINED,
  type AbstractValue,
  type ArrayValue,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { getOwnType } from '../values/number-types.js';
import {
  createLocalArray,
  createScratchArray,
  createSharedArray,
  createUninitializedScratchArray,
} from './arrays.js';
import type { BuiltinDefinition, BuiltinFunction } from './definition.js';
import { lowerInlinePtx } from './inline-ptx.js';
import { lowerInferValueLayout } from './value-layout.js';
import { lowerSpeculate } from './speculation.js';
import { lowerLoadVector, lowerStoreVector, lowerViewVectors } from './vectors.js';

/**
 * For each group, the range units that keep its threads converged, so that its collectives may be called in the loop.
 */
const CONVERGENT_RANGE_UNITS: Record<string, readonly RangeUnit[]> = {
  warp: ['warp', 'block'],
  block: ['block'],
  grid: [],
};

function requireArray(context: LoweringContext, operand: AbstractValue = UNDEFINED): ArrayValue {
  if (operand.kind === 'array') return operand;
  throw createTypeError(
    context,
    'A typed array',
    operand,
    getTypeofName(operand) === 'object'
      ? 'Pass an array argument, or an array from shared, scratch or local.'
      : 'Pass the array, then the index.',
  );
}

function createInt32Conversion(type: 'i32' | 'u32'): BuiltinFunction {
  return (context, [operand = UNDEFINED]) => {
    const isBig = getTypeofName(operand) === 'bigint';
    return createScalar(
      context.emitConvert(
        type,
        isBig ? toBits64(context, operand, 'u64') : toInt32(context, toNumber(context, operand)),
      ),
    );
  };
}

function createInt64Conversion(type: 'i64' | 'u64'): BuiltinFunction {
  return (context, [operand = UNDEFINED]) => {
    const { value } = getTypeofName(operand) === 'bigint' ? { value: undefined } : toScalar(context, operand);
    if (!value || !isFloat(value.type))
      return createScalar(toBits64(context, toBigint(context, operand), type));
    return convertValueExactly(context, createScalar(context.emitOpcode('trunc', value)), type);
  };
}

function createFloatConversion(type: 'f32' | 'f64'): BuiltinFunction {
  return (context, [operand = UNDEFINED]) =>
    preventFusion(convertValueExactly(context, toNumber(context, operand), type));
}

function hasEffect(instruction: Instruction): boolean {
  const { kind } = instruction;
  return (
    isPinnedIntrinsic(instruction) ||
    kind === 'load' ||
    kind === 'store' ||
    kind === 'log' ||
    kind === 'result'
  );
}

function lowerIntrinsic(
  context: LoweringContext,
  attributes: IntrinsicAttributes,
  operands: AbstractValue[],
  resultType?: ScalarType,
): AbstractValue {
  const args = operands.map((operand) => toScalar(context, operand).value);
  const result = context.emitIntrinsic(attributes, args, resultType);
  return result ? createScalar(result) : UNDEFINED;
}

const BARRIER_RESULT_TYPES: Partial<Record<BarrierMode, ScalarType>> = { any: 'bool', count: 'i32' };

const PRIMITIVES: Record<Exclude<PrimitiveName, 'assert'>, BuiltinFunction> = {
  i32: createInt32Conversion('i32'),
  u32: createInt32Conversion('u32'),
  i64: createInt64Conversion('i64'),
  u64: createInt64Conversion('u64'),
  f32: createFloatConversion('f32'),
  f64: createFloatConversion('f64'),
  ptx: lowerInlinePtx,
  emitAtomic(context, [access, resultType, ...operands]) {
    const entries = getEntries(context, access).map(([name, operand]) => [name, getConstantValue(operand)]);
    const attributes = { kind: 'atomic', ...(Object.fromEntries(entries) as AtomicAccess) } as const;
    const type = getConstantValue<ScalarType | 'void'>(resultType);
    return lowerIntrinsic(context, attributes, operands, type === 'void' ? undefined : type);
  },
  emitFence: (context, [scope]) =>
    lowerIntrinsic(context, { kind: 'fence', order: 'sc', scope: getConstantValue(scope) }, []),
  emitBarrier(context, [modeValue, ...operands]) {
    const mode = getConstantValue<BarrierMode>(modeValue);
    return lowerIntrinsic(context, { kind: 'barrier', mode }, operands, BARRIER_RESULT_TYPES[mode]);
  },
  emitBallot: (context, operands) => lowerIntrinsic(context, { kind: 'ballot' }, operands, 'u32'),
  emitShuffle: (context, [mode, ...operands]) =>
    lowerIntrinsic(context, { kind: 'shuffle', mode: getConstantValue(mode) }, operands, 'u32'),
  shared: (context, args) => createSharedArray(context, args),
  scratch: (context, args) => createScratchArray(context, args),
  allocateUninitializedScratch: (context, args) => createUninitializedScratchArray(context, args),
  isDiscovering: (context) => createConstant(context.options.discovers),
  isTracing: (context) => createConstant(context.tracing !== undefined),
  getTraceSite(context, [kind, name = UNDEFINED]) {
    if (name.kind !== 'constant' || typeof name.value !== 'string') {
      throw context.createError(
        'The name of a mark or a span must be a constant string.',
        "Write trace.mark('name'). The trace itself says which block, warp and lanes came there.",
      );
    }
    return createConstant(
      context.tracing?.getSiteIndex(context.location, getConstantValue(kind), name.value),
    );
  },
  getTraceParameter: (context, [name]) =>
    createScalar(context.tracing!.getParameter(getConstantValue<TraceParameter>(name))),
  setReportedBlockIndex(context, [rank]) {
    context.body.push({
      kind: 'setReportedBlockIndex',
      args: [toScalar(context, rank).value],
      location: context.location,
    });
    return UNDEFINED;
  },
  local: (context, args) => createLocalArray(context, args),
  failLaunch(context, [kind, message, values]) {
    emitCheck(
      context,
      FALSE,
      getConstantValue<SiteKind>(kind),
      message,
      values ? getEntries(context, values) : [],
    );
    return context.flow.endPath();
  },
  throwCompileError(context, [problem, fix]) {
    throw context.createError(getConstantValue(problem), getConstantValue(fix));
  },
  typeOf(_, [operand = UNDEFINED]) {
    if (operand.kind === 'array') {
      const { scalar: type, ptx } = ARRAY_TYPES[operand.element];
      return createConstant(/8|16/.test(ptx) ? operand.element : type);
    }
    const type = getOwnType(operand);
    return createConstant(
      type === 'wide' ? 'f64' : type === 'bool' ? 'boolean' : (type ?? describeValue(operand)),
    );
  },
  spaceOf: (context, [array]) => createConstant(requireArray(context, array).space),
  getByteDistance: (context, [from, to]) => emitByteDistance(context, from, to),
  addressOf(context, [operand, index = UNDEFINED]) {
    const array = requireArray(context, operand);
    assertWritable(context, array);
    return createScalar(emitCheckedAddress(context, array, index, describeLibraryAccess(array)));
  },
  loadVector: (context, [array, index = UNDEFINED, count = UNDEFINED]) =>
    lowerLoadVector(context, requireArray(context, array), index, count),
  storeVector: (context, [array, index = UNDEFINED, values = UNDEFINED]) =>
    lowerStoreVector(context, requireArray(context, array), index, values),
  viewVectors: (context, [array, count = UNDEFINED]) =>
    lowerViewVectors(context, requireArray(context, array), count),
  readLaunchRegister(context, [register, axis]) {
    return createScalar(
      context.inputs.getLaunchRegister(getConstantValue<LaunchRegister>(register), getConstantValue(axis)),
    );
  },
  createStridedRange: (context, [options]) => createStridedRange(context, options),
  assertCollectiveAllowed(context, [group, name]) {
    const unit = context.collectives.ranges.find(
      (range) => !CONVERGENT_RANGE_UNITS[getConstantValue<string>(group)].includes(range.unit),
    )?.unit;
    if (!unit) return UNDEFINED;
    throw context.createError(
      `${getConstantValue<string>(group)}.${getConstantValue<string>(name)} cannot be called in a range with one index per ${unit}, because some ${unit}s exit that loop before others.`,
      'Move it after the loop. A warp collective may be called in grid.warpRange, and a block collective in grid.blockRange.',
    );
  },
  requireResidency(context, [onReturn]) {
    context.collectives.exitHandlers.add(getConstantValue(onReturn));
    context.collectives.hasGridBarrierInLoop ||= context.flow.loops.length > 0;
    return UNDEFINED;
  },
  markGridRankRead(context) {
    context.collectives.readsGridRank = true;
    return UNDEFINED;
  },
  pollAbortFlag(context) {
    context.body.push({
      kind: 'poll',
      site: context.createAbortSite(),
      args: [],
      location: context.location,
    });
    return UNDEFINED;
  },
  markAsPolling(context) {
    context.body.push({
      kind: 'annotation',
      about: { pollsAbortFlag: true },
      args: [],
      location: context.location,
    });
    return UNDEFINED;
  },
  inferValueLayout: (context, [subject, visit]) =>
    lowerInferValueLayout(context, getConstantValue(subject), visit),
  speculate: lowerSpeculate,
  withFailureValues(context, [values = UNDEFINED, fn = UNDEFINED]) {
    const outerValues = context.failureValues;
    context.failureValues = [...outerValues, ...getEntries(context, values)];
    try {
      return context.callValue(fn, []);
    } finally {
      context.failureValues = outerValues;
    }
  },
  withoutChecks(context, [fn]) {
    const { callStack } = context;
    const { omitsChecks } = callStack;
    callStack.omitsChecks = true;
    try {
      return context.callValue(fn, []);
    } finally {
      callStack.omitsChecks = omitsChecks;
    }
  },
  convertToElement: (context, [array, value = UNDEFINED]) =>
    convertToElement(context, requireArray(context, array), value),
  setResult(context, [value = UNDEFINED]) {
    emitResult(context, value);
    return UNDEFINED;
  },
  isPure(context, [fn, ...args]) {
    // Trace records must not count as effects, or a traced kernel would have different barriers from the untraced one.
    const { tracing } = context;
    context.tracing = undefined;
    const instructions = context.flow.lowerInIsolation(() => void context.callValue(fn, args));
    context.tracing = tracing;
    return createConstant(!flattenInstructions(instructions).some(hasEffect));
  },
};

/** The argument limits of the primitives that programs can import. */
const PRIMITIVE_MAX_ARGUMENTS: Partial<Record<PrimitiveName, number>> = {
  assert: 2,
  shared: 2,
  scratch: 2,
  local: 2,
  ptx: 3,
  typeOf: 1,
  setResult: 1,
  spaceOf: 1,
  addressOf: 2,
  loadVector: 3,
  storeVector: 3,
  viewVectors: 2,
  speculate: 2,
  withFailureValues: 2,
  convertToElement: 2,
};

export function definePrimitive(name: PrimitiveName): BuiltinDefinition {
  const maxArguments = PRIMITIVE_MAX_ARGUMENTS[name];
  if (name === 'assert') {
    return {
      specialForm: 'assert',
      maxArguments,
      call(context) {
        throw createIndirectAssertError(context);
      },
    };
  }
  const call = PRIMITIVES[name];
  if (name === 'f32' || name === 'f64') return { name, maxArguments: 1, call };
  const isIntegerConversion = name === 'i32' || name === 'u32' || name === 'i64' || name === 'u64';
  return isIntegerConversion
    ? { name, maxArguments: 1, use: { numbers: true, bigints: true }, call }
    : { maxArguments, call };
}

export function createIndirectAssertError(context: LoweringContext): CompileError {
  return context.createError(
    'assert must be called directly, with its condition.',
    'Write assert(condition, message).',
  );
}
