// Seeded random choices.
import { createHash } from 'node:crypto';
import { createSeededRandom } from '../../examples/random.js';

/** Alternatives with their weights. An alternative with weight 0 or `false` is never selected. */
export type WeightedOptions<T> = readonly (readonly [weight: number | boolean, make: () => T])[];

export class Choices {
  readonly drawFraction: () => number;

  constructor(seed: number) {
    // Consecutive seeds would give correlated sequences, so the seed is hashed.
    this.drawFraction = createSeededRandom(createHash('sha256').update(String(seed)).digest().readInt32LE());
  }

  /** Returns an integer from `min` to `max` inclusive. */
  drawInteger(min: number, max: number): number {
    return min + Math.floor(this.drawFraction() * (max - min + 1));
  }

  drawBoolean(probability: number): boolean {
    return this.drawFraction() < probability;
  }

  pickElement<T>(elements: readonly T[]): T {
    return elements[this.drawInteger(0, elements.length - 1)];
  }

  /** Returns a copy of `elements` in random order. */
  shuffleElements<T>(elements: readonly T[]): T[] {
    const remaining = [...elements];
    return elements.map(() => remaining.splice(this.drawInteger(0, remaining.length - 1), 1)[0]);
  }

  /** Returns one of the space-separated words in `list`. */
  pickWord(list: string): string {
    return this.pickElement(list.split(' '));
  }

  pickWeightedOption<T>(options: WeightedOptions<T>): T {
    let rest = this.drawFraction() * options.reduce((total, [weight]) => total + Number(weight), 0);
    return options.find(([weight]) => (rest -= Number(weight)) < 0)![1]();
  }

  generateList<T>(min: number, max: number, generate: (index: number) => T): T[] {
    return Array.from({ length: this.drawInteger(min, max) }, (_, index) => generate(index));
  }
}
