// What the front end knows about its `f64` code, and the lowered instructions no longer show.
import type { Builder } from '../ir/builder.js';
import type { Instruction, Value } from '../ir/ir.js';
import { getResults } from '../ir/walk.js';

/** A JavaScript operation on `f64` operands that takes several instructions. */
export interface Idiom {
  readonly op: 'rem' | 'min' | 'max' | 'sqrt' | 'toInt32';
  readonly args: readonly Value[];
  /** The instructions that compute it. No other result of theirs is used after them. */
  readonly instructions: readonly Instruction[];
}

export class NumberHints {
  /** By their results. */
  readonly idioms = new Map<Value, Idiom>();
  /** The results of the operations, besides conversions, that are cheaper if their operands are integers. */
  readonly integerUses = new Set<Value>();
  /** The conditions of the bounds checks on float indices. Each holds in the code that follows it. */
  readonly indexTests = new Map<Value, { readonly index: Value; readonly length: Value }>();

  /** Calls `lower`, which emits `op` on `args` with `builder`, and returns its result. */
  recordIdiom(builder: Builder, op: Idiom['op'], args: readonly Value[], lower: () => Value): Value {
    const start = builder.body.length;
    const result = lower();
    if (args[0].type !== 'f64') return result;
    const instructions = builder.body.slice(start);
    if (instructions.some((instruction) => getResults(instruction).includes(result)))
      this.idioms.set(result, { op, args, instructions });
    return result;
  }
}
