// Eager widening. In a loop such as `a = b; b = c; c = x`, each lowering pass finds only one more binding that changes
// or widens. After several passes the loop therefore carries every binding that it assigns, and a widened type is
// propagated to all its dependents at once.
import { isFloat, type Value } from '../../ir/ir.js';
import type { AbstractValue, Binding } from '../values/abstract-values.js';
import { getOwnType, joinNumberTypes } from '../values/number-types.js';
import type { JoinType } from './join-types.js';
import type { Join } from './joins.js';

export const PASSES_BEFORE_EAGER_WIDENING = 8;

export function getScalarJoinType(value: AbstractValue | undefined): JoinType | undefined {
  const type = value && getOwnType(value);
  return type && { kind: 'scalar', type };
}

/**
 * Returns the IR values that determine the type of `value`: its operands if it is a sum or a product, or else itself.
 */
function getTypeSources(value: Value): Value[] {
  const { definition } = value;
  const isArithmetic = definition && ['add', 'sub', 'mul', 'fma'].includes(definition.op);
  return isArithmetic && (definition.noWrap || isFloat(value.type)) ? definition.args : [value];
}

/** Widens in `carried`, transitively, each binding whose next value is computed from a binding in `widened`. */
export function widenDependents(
  carried: Map<Binding, JoinType>,
  widened: readonly Binding[],
  head: Join,
): void {
  const dependents = new Map<Value, Binding[]>(head.label.parameters.map((parameter) => [parameter, []]));
  for (const [binding, value] of head.edges.flatMap(({ bindings }) => [...bindings])) {
    if (value?.kind !== 'scalar' || binding.annotation?.kind === 'scalar') continue;
    for (const source of getTypeSources(value.value)) dependents.get(source)?.push(binding);
  }
  const pending = [...widened];
  for (const dependency of pending) {
    const [joinType, value] = [carried.get(dependency)!, head.entry.get(dependency)];
    if (joinType.kind !== 'scalar' || value?.kind !== 'scalar') continue;
    for (const binding of dependents.get(value.value) ?? []) {
      const before = carried.get(binding);
      if (before?.kind !== 'scalar' || joinNumberTypes(before.type, joinType.type) === before.type) continue;
      carried.set(binding, { kind: 'scalar', type: joinNumberTypes(before.type, joinType.type) });
      pending.push(binding);
    }
  }
}
