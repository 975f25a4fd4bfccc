// The types that bindings have at a join, which decide the IR values that its edges pass.
import type { ArrayType, ScalarType } from '../../../abi/scalars.js';
import { createNumericConstant } from '../../ir/builder.js';
import { createConstantValue, FALSE, isSameValue, type Space, type Value } from '../../ir/ir.js';
import type { AbstractValue, Closure, InstanceType, NumberType } from '../values/abstract-values.js';

export type JoinType =
  | { readonly kind: 'same'; readonly value: AbstractValue | undefined }
  | { readonly kind: 'scalar'; readonly type: NumberType }
  | { readonly kind: 'array'; readonly space: Space; readonly element: ArrayType; readonly readonly: boolean }
  | {
      readonly kind: 'record';
      readonly isTuple: boolean;
      readonly fields: ReadonlyMap<string, JoinType>;
      readonly instanceType?: InstanceType;
      readonly keyOrders?: readonly AbstractValue[];
    }
  | { readonly kind: 'closure'; readonly closure: Closure }
  | { readonly kind: 'optional'; readonly present: JoinType; readonly absent: AbstractValue }
  | { readonly kind: 'choice'; readonly options: readonly AbstractValue[] }
  | { readonly kind: 'conflict'; readonly between: readonly [string, string] };

export function isSameAbstractValue(a: AbstractValue | undefined, b: AbstractValue | undefined): boolean {
  if (a?.kind === 'constant' && b?.kind === 'constant') return Object.is(a.value, b.value);
  if (a?.kind === 'scalar' && b?.kind === 'scalar') return a.type === b.type && isSameValue(a.value, b.value);
  return a === b;
}

export function isSameJoinType(a: JoinType, b: JoinType): boolean {
  if (a.kind === 'scalar' && b.kind === 'scalar') return a.type === b.type;
  if (a.kind === 'array' && b.kind === 'array') return a.readonly === b.readonly;
  if (a.kind === 'choice' && b.kind === 'choice') return a.options.length === b.options.length;
  if (a.kind === 'optional' && b.kind === 'optional') return isSameJoinType(a.present, b.present);
  if (a.kind !== 'record' || b.kind !== 'record') return a.kind === b.kind;
  return (
    a.instanceType === b.instanceType &&
    a.fields.size === b.fields.size &&
    a.keyOrders?.length === b.keyOrders?.length &&
    [...a.fields].every(([name, field]) => isSameJoinType(field, b.fields.get(name)!))
  );
}

export function getAddressType(space: Space): ScalarType {
  return space === 'shared' ? 'u32' : 'u64';
}

/** Returns the zeros that a jump passes for an absent value of `joinType`. */
export function createZeros(joinType: JoinType): Value[] {
  switch (joinType.kind) {
    case 'scalar':
      return [
        joinType.type === 'bool'
          ? FALSE
          : createNumericConstant(joinType.type === 'wide' ? 'i64' : joinType.type, 0),
      ];
    case 'array':
      return [createConstantValue(getAddressType(joinType.space), 0n), createConstantValue('i32', 0n)];
    case 'choice':
      return [createConstantValue('i32', 0n)];
    case 'optional':
      return [FALSE, ...createZeros(joinType.present)];
    case 'record':
      return [
        ...[...joinType.fields.values()].flatMap(createZeros),
        ...(joinType.keyOrders ? [createConstantValue('i32', 0n)] : []),
      ];
    default:
      return [];
  }
}
