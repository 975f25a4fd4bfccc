// Finds the loop parameters that change only by additions or subtractions.
import type { Jump, Label, Loop, Operation, Value } from '../ir/ir.js';
import { flattenInstructions, groupJumpsByLabel } from '../ir/walk.js';
import { listAlternatives } from './induction.js';
import { getOwnInterval } from './intervals.js';
import { hasPositiveStep, matchInductionVariable, matchLoopForm } from './loop-form.js';

/** A loop parameter that starts from `first`, and to which each iteration applies one of `steps` or nothing. */
export interface Recurrence {
  readonly first: Value;
  readonly steps: readonly Operation[];
}

/** A loop parameter that starts from `first` and never decreases. */
export interface Cursor {
  readonly parameter: Value;
  readonly first: Value;
}

export class Recurrences {
  /** The jumps to each block inside the loop. */
  readonly blockJumps: ReadonlyMap<Label, Jump[]>;
  readonly #jumps: Map<Label, Jump[]>;
  readonly #loops = new Map<Value, Loop>();

  /** Covers the parameters of `outermost` and of the loops inside it. */
  constructor(outermost: Loop) {
    const instructions = flattenInstructions([outermost]);
    this.#jumps = groupJumpsByLabel(outermost.body);
    const blocks = instructions.filter((each) => each.kind === 'block');
    this.blockJumps = new Map(blocks.map(({ label }) => [label, this.#jumps.get(label) ?? []]));
    for (const loop of instructions.filter((each) => each.kind === 'loop'))
      for (const parameter of loop.label.parameters) this.#loops.set(parameter, loop);
  }

  /** Returns the combinations of values that `parameters` of `loop` can have in the next iteration. */
  #listNextValues(loop: Loop, parameters: readonly Value[]): Value[][] {
    return (this.#jumps.get(loop.label) ?? []).flatMap(({ args }) => {
      const values = parameters.map((parameter) => args[loop.label.parameters.indexOf(parameter)]);
      return listAlternatives(values, this.blockJumps) ?? [values];
    });
  }

  /** A range's counter is no recurrence here. Its exit test bounds it on both sides, in the same way for all threads. */
  findRecurrence(parameter: Value): Recurrence | undefined {
    const loop = this.#loops.get(parameter);
    if (!loop || parameter === findRangeCounter(loop)) return undefined;
    const changes = new Set(this.#listNextValues(loop, [parameter]).flat()).difference(new Set([parameter]));
    const steps = [...changes].flatMap(({ definition }) =>
      definition?.noWrap && definition.op !== 'mul' && definition.args[0] === parameter ? definition : [],
    );
    const first = loop.args[loop.label.parameters.indexOf(parameter)];
    return steps.length === changes.size ? { first, steps } : undefined;
  }

  /** Returns the other parameters of the loop of `count`, which is a recurrence, that increase whenever it changes. */
  findFasterCursors(count: Value): Cursor[] {
    const loop = this.#loops.get(count)!;
    const isFaster = (cursor: Value): boolean =>
      cursor === findRangeCounter(loop) ||
      (!!this.findRecurrence(cursor)?.steps.every(
        ({ op, args }) => op === 'add' && getOwnInterval(args[1]).min > 0n,
      ) &&
        this.#listNextValues(loop, [count, cursor]).every(
          ([nextCount, next]) => nextCount === count || next !== cursor,
        ));
    return loop.label.parameters.flatMap((parameter, index) =>
      parameter !== count && isFaster(parameter) ? { parameter, first: loop.args[index] } : [],
    );
  }
}

function findRangeCounter(loop: Loop): Value | undefined {
  const form = matchLoopForm(loop);
  const counter = form && matchInductionVariable(form);
  return counter?.test === 'ult' && hasPositiveStep(loop, counter)
    ? loop.label.parameters[counter.index]
    : undefined;
}
