// Finds the comparisons that are known to hold at each instruction, and the values that reach each label parameter.
import { createNumericConstant } from '../ir/builder.js';
import type { Instruction, Label, Value } from '../ir/ir.js';
import type { NumberHints } from './hints.js';

/**
 * States `op(low, high)`, unless one of them is NaN. `previous` continues the list of what is known at that position.
 */
export interface Ordering {
  readonly op: 'lt' | 'le' | 'ult';
  readonly low: Value;
  readonly high: Value;
  readonly previous: Ordering | undefined;
}

/** A value that is passed to a label parameter, and what is known where it is passed. */
export interface Edge {
  readonly value: Value;
  readonly known: Ordering | undefined;
}

export interface LabelParameter {
  /** If it is set, the first edge enters the loop, and the others are its back edges. */
  readonly isLoop: boolean;
  readonly edges: Edge[];
  /** What is known before the block or the loop. */
  readonly known: Ordering | undefined;
}

const ZERO = createNumericConstant('i32', 0);

/** Returns `source` if `value` is `convert source`, and that conversion never changes a value. Otherwise returns `value`. */
export function stripConversions(value: Value): Value {
  const source = value.definition?.op === 'convert' ? value.definition.args[0] : undefined;
  const isExact =
    (source?.type === 'i32' || source?.type === 'u32') && (value.type === 'f64' || value.type === 'i64');
  return isExact ? source : value;
}

export class Conditions {
  /** What is known at the operation that defines each value, in program order. */
  readonly positions = new Map<Value, Ordering | undefined>();
  readonly labelParameters = new Map<Value, LabelParameter>();
  readonly #hints: NumberHints;

  constructor(body: readonly Instruction[], hints: NumberHints) {
    this.#hints = hints;
    this.#visitBody(body, undefined);
  }

  #visitBody(body: readonly Instruction[], knownOnEntry: Ordering | undefined): void {
    let known = knownOnEntry;
    for (const instruction of body) {
      const { kind, args } = instruction;
      if (kind === 'op') {
        this.positions.set(instruction.result, known);
        const test = this.#hints.indexTests.get(instruction.result);
        if (test)
          known = addOrdering(addOrdering(known, 'le', ZERO, test.index), 'lt', test.index, test.length);
      } else if (kind === 'if') {
        this.#visitBody(instruction.body, this.#assumeCondition(known, args[0], true));
        known = this.#assumeCondition(known, args[0], false);
      } else if (kind === 'block' || kind === 'loop') {
        for (const parameter of instruction.label.parameters) {
          this.positions.set(parameter, known);
          this.labelParameters.set(parameter, { isLoop: kind === 'loop', edges: [], known });
        }
        this.#addEdges(instruction.label, args, known);
        this.#visitBody(instruction.body, known);
      } else if (kind === 'jump') this.#addEdges(instruction.label, args, known);
      else if (kind === 'inlineAsm')
        for (const result of instruction.results) this.positions.set(result, known);
    }
  }

  #addEdges({ parameters }: Label, args: readonly Value[], known: Ordering | undefined): void {
    args.forEach((value, index) => this.labelParameters.get(parameters[index])!.edges.push({ value, known }));
  }

  /** Returns `known`, extended by what follows if the boolean `condition` equals `holds`. */
  #assumeCondition(known: Ordering | undefined, condition: Value, holds: boolean): Ordering | undefined {
    let extended = known;
    // A chain of `&&` may be thousands long, so this does not recurse.
    const pending: [Value, boolean][] = [[condition, holds]];
    for (const [value, isTrue] of pending) {
      const { op, args: [a, b] = [] } = value.definition ?? {};
      if (op === 'not') pending.push([a, !isTrue]);
      else if (op === (isTrue ? 'and' : 'or')) pending.push([a, isTrue], [b, isTrue]);
      else if (isTrue && (op === 'lt' || op === 'le' || op === 'ult'))
        extended = addOrdering(extended, op, a, b);
      else if (op === 'lt' || op === 'le') extended = addOrdering(extended, op === 'lt' ? 'le' : 'lt', b, a);
      // `a && b` is a block with two edges. If its result is true, control took the edge that passed `b`.
      const parameter = this.labelParameters.get(value);
      const edges = parameter?.edges.filter((edge) => edge.value.constant !== !isTrue);
      if (edges?.length !== 1 || parameter!.isLoop) continue;
      for (let each = edges[0].known; each !== parameter!.known; each = each!.previous)
        extended = { ...each!, previous: extended };
      pending.push([edges[0].value, isTrue]);
    }
    return extended;
  }
}

function addOrdering(previous: Ordering | undefined, op: Ordering['op'], low: Value, high: Value): Ordering {
  return { op, low: stripConversions(low), high: stripConversions(high), previous };
}
