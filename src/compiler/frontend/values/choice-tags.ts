// Numbers the strings and functions that are chosen at run time. A thread holds the tag of the one that it has.
import type { Builder } from '../../ir/builder.js';
import { createConstantValue, type Value } from '../../ir/ir.js';
import { createCompileError } from '../../source.js';
import { getTypeofName, type AbstractValue, type Choice } from './abstract-values.js';

/** Each use of a choice tests every option. */
const MAX_OPTIONS = 64;

export class ChoiceTags {
  readonly #builder: Builder;
  readonly #tags = new Map<unknown, Value>();

  constructor(builder: Builder) {
    this.#builder = builder;
  }

  /** Returns the tag of `value`, which is the same for one string or function throughout the kernel. */
  getTag(value: AbstractValue): Value {
    if (value.kind === 'choice') return value.tag;
    const identity = value.kind === 'constant' ? value.value : value;
    return this.#tags.getOrInsertComputed(identity, () =>
      createConstantValue('i32', BigInt(this.#tags.size)),
    );
  }

  /** Returns the distinct options among `values`, if all are strings or all are functions created before `creationLimit`. */
  findOptions(values: readonly AbstractValue[], creationLimit: number): AbstractValue[] | undefined {
    const candidates = values.flatMap((value) => (value.kind === 'choice' ? value.options : [value]));
    const type = getTypeofName(candidates[0]);
    // A later closure may capture values that exist only on its own path.
    const isLiveAfterJoin = (value: AbstractValue): boolean =>
      value.kind === 'closure'
        ? value.creationIndex < creationLimit
        : value.kind === 'constant' || (value.kind === 'builtin' && value.isGlobal === true);
    if (type !== 'string' && type !== 'function') return undefined;
    if (!candidates.every((value) => getTypeofName(value) === type && isLiveAfterJoin(value)))
      return undefined;
    const options = [...new Map(candidates.map((value) => [this.getTag(value), value])).values()];
    if (options.length <= MAX_OPTIONS) return options;
    throw createCompileError(
      this.#builder.location,
      `A kernel can choose among at most ${MAX_OPTIONS} ${type}s.`,
      'Use a number, such as an enum.',
    );
  }

  /** Emits the test of whether `choice` holds `option`. */
  isOption(choice: Choice, option: AbstractValue): Value {
    return this.#builder.emitOpcode('eq', choice.tag, this.getTag(option));
  }
}
