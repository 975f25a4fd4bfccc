// Lowers `inferValueLayout`, with which the library stores a caller's numbers, tuples and objects in memory.
import type { Annotation } from '../../../abi/manifest.js';
import type { ScalarType } from '../../../abi/scalars.js';
import { createValue } from '../../ir/ir.js';
import { getAnnotation, getFieldAnnotation } from '../annotations.js';
import type { LoweringContext } from '../context.js';
import { applyAnnotation } from '../semantics/assignment.js';
import { requirePresentValue } from '../semantics/checks.js';
import { getElements } from '../semantics/members.js';
import { convertValueExactly } from '../semantics/numbers/conversions.js';
import { preventFusion } from '../semantics/numbers/scalars.js';
import { readBinding } from '../semantics/reads.js';
import { suggestFix } from '../semantics/type-errors.js';
import {
  createConstant,
  createScalar,
  UNDEFINED,
  type AbstractValue,
  type Builtin,
  type RecordValue,
} from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';
import { canRepresent, getCommonType, getOwnType } from '../values/number-types.js';

const MAX_DEPTH = 8;

/** `samples` are the values that were reported for this scalar. Their constants adapt to the type of the others. */
interface ScalarLayout {
  readonly samples: AbstractValue[];
  type: ScalarType;
}

interface RecordLayout extends Pick<RecordValue, 'isTuple' | 'instanceType'> {
  readonly fields: ReadonlyMap<string, Layout>;
}

type Layout = ScalarLayout | RecordLayout;

/** Returns `value` as a scalar, a constant or a record. `subject` names it in errors. */
function normalizeValue(context: LoweringContext, value: AbstractValue, subject: string): AbstractValue {
  const present = value.kind === 'optional' ? requirePresentValue(context, value, subject) : value;
  const normalized = context.toRecord(present)!;
  if (normalized.kind === 'record' || getOwnType(normalized)) return normalized;
  throw context.createError(
    `${subject} cannot be or contain ${describeValue(normalized)}.`,
    suggestFix(context, normalized, 'Use numbers, bigints and booleans, or tuples and objects of those.'),
  );
}

function createLayout(context: LoweringContext, value: AbstractValue, subject: string, depth = 0): Layout {
  const normalized = normalizeValue(context, value, subject);
  if (normalized.kind !== 'record') return { samples: [normalized], type: 'i32' };
  if (depth === MAX_DEPTH)
    throw context.createError(`${subject} is nested more than ${MAX_DEPTH} deep.`, 'Flatten it.');
  const fields = [...normalized.fields].map(
    ([name, field]) =>
      [name, createLayout(context, readBinding(context, field, name), subject, depth + 1)] as const,
  );
  return { isTuple: normalized.isTuple, instanceType: normalized.instanceType, fields: new Map(fields) };
}

/** Pairs each scalar of `layout` with its counterpart in `value`, converted as `annotation` declares. */
function matchScalars(
  context: LoweringContext,
  layout: Layout,
  value: AbstractValue,
  annotation: Annotation | undefined,
  subject: string,
): [ScalarLayout, AbstractValue][] {
  const actual = normalizeValue(context, value, subject);
  if ('samples' in layout && getCommonType([layout.samples[0], actual], canRepresent))
    return [[layout, applyAnnotation(context, actual, annotation)]];
  if (
    'fields' in layout &&
    actual.kind === 'record' &&
    actual.isTuple === layout.isTuple &&
    actual.instanceType === layout.instanceType &&
    new Set(actual.fields.keys()).symmetricDifference(layout.fields).size === 0
  ) {
    return [...layout.fields].flatMap(([name, field]) =>
      matchScalars(
        context,
        field,
        readBinding(context, actual.fields.get(name)!, name),
        annotation && getFieldAnnotation(annotation, name),
        subject,
      ),
    );
  }
  throw context.createError(
    `${subject} has a different structure here than at an earlier call.`,
    'Give every one the same fields, each always a number, always a bigint or always a boolean.',
  );
}

/** Builds a value of `layout`, calling `getScalar` for each of its scalars in order. */
function buildValue(
  context: LoweringContext,
  layout: Layout,
  getScalar: (scalar: ScalarLayout) => AbstractValue,
): AbstractValue {
  if ('samples' in layout) return getScalar(layout);
  return context.bindings.createRecord(
    [...layout.fields].map(([name, field]) => [name, buildValue(context, field, getScalar)]),
    layout.isTuple,
    layout.instanceType,
  );
}

function listScalars(layout: Layout): ScalarLayout[] {
  return 'samples' in layout ? [layout] : [...layout.fields.values()].flatMap(listScalars);
}

/** Returns the first type argument of the call of the current function. */
function findTypeArgument({ callStack }: LoweringContext): Annotation | undefined {
  const { caller } = callStack.frame;
  return caller && getAnnotation(caller.file, caller.currentCall?.typeArguments?.params[0]);
}

function createBuiltin(call: (value: AbstractValue) => AbstractValue): Builtin {
  return { kind: 'builtin', maxArguments: 1, call: ([value = UNDEFINED]) => call(value) };
}

export function lowerInferValueLayout(
  context: LoweringContext,
  subject: string,
  visit: AbstractValue,
): AbstractValue {
  const annotation = findTypeArgument(context);
  let layout: Layout | undefined;
  let hasChanged = true;
  const report = createBuiltin((value) => {
    const isFirst = layout === undefined;
    layout ??= createLayout(context, value, subject);
    for (const [scalar, sample] of matchScalars(context, layout, value, annotation, subject)) {
      scalar.samples.splice(0, isFirst ? 1 : 0, sample);
      const commonType = getCommonType(scalar.samples, canRepresent)!;
      const type = commonType === 'wide' ? 'f64' : commonType;
      hasChanged ||= isFirst || type !== scalar.type;
      scalar.type = type;
    }
    return UNDEFINED;
  });
  while (hasChanged) {
    hasChanged = false;
    context.flow.lowerInIsolation(() => {
      // Unlike constants, these scalars decide no branch, so every call of `report` is reached.
      const sample = layout && buildValue(context, layout, ({ type }) => createScalar(createValue(type)));
      context.callValue(visit, [report, sample ?? UNDEFINED, createScalar(createValue('i32'))]);
    });
  }
  if (!layout) return UNDEFINED;

  const finalLayout = layout;
  const { bindings } = context;
  const types = listScalars(finalLayout).map(({ type }) =>
    createConstant(type === 'bool' ? 'boolean' : type),
  );
  const flattenValue = createBuiltin((value) =>
    bindings.createTuple(
      matchScalars(context, finalLayout, value, annotation, subject).map(([{ type }, scalar]) =>
        type === 'bool' ? scalar : preventFusion(convertValueExactly(context, scalar, type)),
      ),
    ),
  );
  const unflattenValue = createBuiltin((tuple) => {
    const scalars = getElements(context, tuple).values();
    return buildValue(context, finalLayout, () => scalars.next().value!);
  });
  return bindings.createRecord(
    Object.entries({ types: bindings.createTuple(types), flattenValue, unflattenValue }),
    false,
  );
}
