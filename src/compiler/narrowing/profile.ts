// What a kernel's code assumes about its `f64` values, and the test of those assumptions for a launch's arguments.
import type { ArgumentValues, ProfileInput } from './profile-input.js';
import { evaluateRanges, type RangeNode } from './ranges.js';

/** What a value may be. Code that is correct for some flags is correct for any subset of them. */
export const FLAGS = {
  /** Set only on an argument. */
  negative: 1,
  negativeZero: 2,
  fractional: 4,
  /** Outside the limits of `i32`. */
  wide: 8,
  /** NaN, or too large for exact integer arithmetic. */
  unbounded: 16,
} as const;

const ALL_FLAGS = 31;
/** The flags that decide in which type a value is computed. */
const TYPE_FLAGS = FLAGS.fractional | FLAGS.wide | FLAGS.unbounded;

/** `optimal` code is what these arguments would be compiled to. `valid` code is correct for them, but slower. */
export type Fitness = 'optimal' | 'valid' | 'invalid';

function getFlags(node: RangeNode): number {
  if (!node.isBounded) return ALL_FLAGS;
  const wide = node.min < -(2 ** 31) || node.max >= 2 ** 31 ? FLAGS.wide : 0;
  if (!node.isInteger) return wide | FLAGS.fractional | FLAGS.negativeZero | FLAGS.negative;
  const negative = node.op === 'argument' && node.min < 0 ? FLAGS.negative : 0;
  return wide | negative | (node.mayBeNegativeZero ? FLAGS.negativeZero : 0);
}

export class ValueProfile {
  /** The flags that the code allows for each candidate. */
  readonly flags: readonly number[];
  /** The code is correct for any arguments. */
  readonly isGeneral: boolean;
  readonly #nodes: readonly RangeNode[];
  readonly #candidates: readonly RangeNode[];
  readonly #inputs: readonly ProfileInput[];
  /** It holds for all arguments within the ranges of the inputs, which start empty. */
  #latestFitness: Fitness = 'invalid';

  /** Profiles the `candidates` among `nodes` for `args`, or for all possible arguments if that is undefined. */
  constructor(
    nodes: readonly RangeNode[],
    candidates: readonly RangeNode[],
    inputs: readonly ProfileInput[],
    args: ArgumentValues | undefined,
  ) {
    this.#nodes = nodes;
    this.#candidates = candidates;
    this.#inputs = inputs;
    evaluateRanges(nodes);
    const generalFlags = candidates.map(getFlags);
    if (args) {
      for (const input of inputs) {
        input.readValue(args);
        input.applyValue();
      }
      evaluateRanges(nodes);
    }
    const flags = candidates.map(getFlags);
    this.isGeneral = flags.every((each, index) => ((each ^ generalFlags[index]) & TYPE_FLAGS) === 0);
    this.flags = this.isGeneral ? generalFlags : flags;
  }

  /** Returns how well the code suits a launch with `args`. */
  getFitness(args: ArgumentValues): Fitness {
    const inputs = this.#inputs;
    let isKnown = true;
    for (const input of inputs) if (!input.readValue(args)) isKnown = false;
    if (isKnown) return this.#latestFitness;
    const wasOptimal = this.#latestFitness === 'optimal';
    for (const input of inputs) input.applyValue();
    this.#latestFitness = this.#computeFitness();
    // With a verdict for a whole range, an argument that changes in every launch seldom costs an evaluation.
    if (wasOptimal && this.#latestFitness === 'optimal') {
      for (const input of inputs) input.extendRange();
      if (this.#computeFitness() === 'optimal') return 'optimal';
    }
    for (const input of inputs) input.resetRange();
    return this.#latestFitness;
  }

  #computeFitness(): Fitness {
    evaluateRanges(this.#nodes);
    let [violated, differing] = [0, 0];
    for (let index = 0; index < this.#candidates.length; index++) {
      const actual = getFlags(this.#candidates[index]);
      violated |= actual & ~this.flags[index];
      differing |= actual ^ this.flags[index];
    }
    if (violated !== 0 && !this.isGeneral) return 'invalid';
    return (differing & TYPE_FLAGS) === 0 ? 'optimal' : 'valid';
  }
}
