// An argument on which a value profile depends, with the range of its values for which the latest verdict holds.
import type { RangeNode } from './ranges.js';

/** A kernel's flattened arguments. Only the length of an array matters. */
export type ArgumentValues = readonly (number | bigint | boolean | { readonly length: number })[];

export class ProfileInput {
  readonly #node: RangeNode;
  readonly #position: number;
  /** The value in the current call. */
  #value = NaN;
  #min = NaN;
  #max = NaN;
  #isInteger = false;

  /** `node` is the `argument` node of the flattened argument at `position`. */
  constructor(node: RangeNode, position: number) {
    this.#node = node;
    this.#position = position;
  }

  /** Reads its value from `args`, and returns whether the range includes that. No range includes NaN or -0. */
  readValue(args: ArgumentValues): boolean {
    const argument = args[this.#position];
    const value = (this.#value = typeof argument === 'object' ? argument.length : Number(argument));
    return (
      value >= this.#min &&
      value <= this.#max &&
      Number.isInteger(value) === this.#isInteger &&
      !Object.is(value, -0)
    );
  }

  /** Gives the node the current value alone, and leaves the range as it is. */
  applyValue(): void {
    this.#node.setToValue(this.#value);
  }

  resetRange(): void {
    this.#min = this.#max = Object.is(this.#value, -0) ? NaN : this.#value;
    this.#isInteger = Number.isInteger(this.#value);
  }

  /** Extends the range past the current value by a factor of two, and gives it to the node. */
  extendRange(): void {
    const value = this.#value;
    if (Number.isInteger(value) !== this.#isInteger || !(this.#min <= this.#max)) this.resetRange();
    const half = this.#isInteger ? value - Math.trunc(value / 2) : value / 2;
    if (value < this.#min) this.#min = Math.min(half, 2 * value);
    if (value > this.#max) this.#max = Math.max(half, 2 * value);
    this.#node.setRange(this.#min, this.#max, this.#isInteger, false);
  }
}
