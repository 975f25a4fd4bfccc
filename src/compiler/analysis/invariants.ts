// Recomputes the loop-invariant values of a loop before it.
import type { Builder } from '../ir/builder.js';
import type { Loop, Operation, Value } from '../ir/ir.js';
import {
  collectDefinedValues,
  hasPositiveStep,
  matchCounterTest,
  type InductionVariable,
  type LoopForm,
} from './loop-form.js';

export class InvariantHoister {
  readonly #hoisted: Map<Value, Value | undefined>;
  readonly #builder: Builder;
  readonly #definedInLoop: ReadonlySet<Value>;

  /** `builder` emits before `loop`. `substitutions` maps parameters of the loop to values from before it. */
  constructor(builder: Builder, loop: Loop, substitutions?: ReadonlyMap<Value, Value>) {
    this.#hoisted = new Map(substitutions);
    this.#builder = builder;
    this.#definedInLoop = collectDefinedValues(loop);
  }

  /** Returns `value` as computed before the loop, where it may wrap, or undefined if it is not loop-invariant. */
  hoistInvariant(value: Value): Value | undefined {
    if (!this.#definedInLoop.has(value)) return value;
    return this.#hoisted.getOrInsertComputed(value, () => {
      const args = value.definition?.args.map((arg) => this.hoistInvariant(arg));
      if (!args?.every((arg) => arg !== undefined)) return undefined;
      const { op } = value.definition!;
      // An assumption holds only at its own position.
      return op === 'assumeBelow' ? args[0] : this.#builder.emitOperation(op, value.type, args, false);
    });
  }
}

/** Returns the conditions of which each alone makes `condition` equal `holds`, with the value that it needs for that. */
function listDisjuncts({ definition }: Value, holds: boolean): [Operation, boolean][] {
  if (!definition) return [];
  if (definition.op === 'not') return listDisjuncts(definition.args[0], !holds);
  if (definition.op !== (holds ? 'or' : 'and')) return [[definition, holds]];
  return definition.args.flatMap((arg) => listDisjuncts(arg, holds));
}

/** A variable that increases until `comparison` ends its loop. `limit` and `step` are its own, computed before the loop. */
export interface HoistedCounter {
  readonly comparison: Operation;
  readonly variable: InductionVariable;
  readonly limit: Value;
  readonly step: Value;
}

/** Returns the first counter in the exit test of `form` whose limit and step `hoister` can hoist. */
export function hoistCounter(hoister: InvariantHoister, form: LoopForm): HoistedCounter | undefined {
  for (const [comparison, exitsIf] of listDisjuncts(form.exit.args[0], true)) {
    const variable = matchCounterTest(form, comparison, exitsIf);
    if (!variable || !hasPositiveStep(form.loop, variable)) continue;
    const [limit, step] = [variable.limit, variable.step].map((value) => hoister.hoistInvariant(value));
    if (limit && step) return { comparison, variable, limit, step };
  }
  return undefined;
}
