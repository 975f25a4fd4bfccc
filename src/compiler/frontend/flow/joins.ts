// The points at which paths merge, and the values that bindings have on each incoming edge.
import type { Instruction, Jump, Label } from '../../ir/ir.js';
import type { AbstractValue, Binding } from '../values/abstract-values.js';

/** One incoming edge of a join. */
interface Edge {
  /** The instruction list that ends in `jump`. */
  readonly body: Instruction[];
  readonly jump: Jump;
  readonly result: AbstractValue;
  readonly bindings: Map<Binding, AbstractValue | undefined>;
}

/** A point at which several paths merge. */
export interface Join {
  readonly label: Label;
  /** A binding with a lower creation index was declared outside the join. */
  readonly creationIndex: number;
  /** The values on entry of the outer bindings that have been written since. */
  readonly entry: Map<Binding, AbstractValue | undefined>;
  readonly edges: Edge[];
}

/** The value of a binding on one path. */
export interface Snapshot {
  readonly value: AbstractValue | undefined;
  readonly getField: (binding: Binding) => Snapshot;
}

/** Returns the value of `binding` on `edge`, or else on entry to `join`, or else its current value. */
export function getSnapshot(binding: Binding, join?: Join, edge?: Edge): Snapshot {
  const holder = edge?.bindings.has(binding)
    ? edge.bindings
    : join?.entry.has(binding)
      ? join.entry
      : undefined;
  return {
    value: holder ? holder.get(binding) : binding.value,
    getField: (field) => getSnapshot(field, join, edge),
  };
}
