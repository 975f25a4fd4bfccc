// Objects that a run-time index selects from a tuple, as in `rows[i][j] = x` or `bodies[i].x += dx`.
import { createConstantValue, TRUE, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue, Alias, RecordValue } from '../values/abstract-values.js';
import { forEachAliasTarget } from './cases.js';
import { checkIndex, type AccessLabels } from './memory.js';
import { requireNoConflict } from './reads.js';
import { getEntries, getStaticKey, isTupleLike, MAX_DYNAMIC_TUPLE } from './records.js';

/** Each use of an alias tests every target. */
const MAX_TARGETS = 256;

/** Copies the object that the alias `value` refers to. The copy and all the targets become read-only. */
export function copyAliasTarget(context: LoweringContext, value: AbstractValue, name: string): AbstractValue {
  return requireNoConflict(
    context,
    forEachAliasTarget(context, value, (record) => record),
    name,
  );
}

/**
 * Creates an object with the current fields of the alias `value`, for a spread or a rest element. The targets stay
 * writable.
 */
export function snapshotAliasTarget(context: LoweringContext, value: AbstractValue): AbstractValue {
  if (value.kind !== 'alias') return value;
  const snapshot = forEachAliasTarget(context, value, (record) => ({
    ...context.bindings.createRecord(getEntries(context, record), isTupleLike(record)),
    keyOrder: (record as RecordValue).keyOrder,
  }));
  return requireNoConflict(context, snapshot, 'This');
}

function isRecord(value: AbstractValue | undefined): value is RecordValue {
  return value?.kind === 'record';
}

/** Returns an alias for `object[key]`, if that is an object created in the kernel and selected by a run-time index. */
export function findAlias(
  context: LoweringContext,
  object: AbstractValue,
  key: AbstractValue,
  access: AccessLabels,
): Alias | undefined {
  const name = getStaticKey(key);
  if (object.kind === 'alias' && name !== undefined) {
    const targets = object.targets.map(([when, { fields }]) => [when, fields.get(name)?.value] as const);
    return targets.every(([, value]) => isRecord(value)) ? ({ kind: 'alias', targets } as Alias) : undefined;
  }
  const tuples = object.kind === 'alias' ? object.targets : isRecord(object) && [[TRUE, object] as const];
  if (name !== undefined || !tuples) return undefined;
  const length = tuples[0][1].fields.size;
  const hasOnlyRecords = ({ isTuple, fields }: RecordValue): boolean =>
    isTuple && fields.size === length && [...fields.values()].every(({ value }) => isRecord(value));
  const fits = length > 0 && length <= MAX_DYNAMIC_TUPLE && length * tuples.length <= MAX_TARGETS;
  if (!fits || !tuples.every(([, tuple]) => hasOnlyRecords(tuple))) return undefined;
  const index = checkIndex(context, key, createConstantValue('i32', BigInt(length)), access);
  const targets = tuples.flatMap(([when, { fields }]) =>
    [...fields.values()].map(({ value }, candidate): [Value, RecordValue] => [
      context.emitOpcode('and', when, context.emitOpcode('eq', index, candidate)),
      value as RecordValue,
    ]),
  );
  return { kind: 'alias', targets };
}
