// Generates kernels that loop over a large `grid.range`, and arguments that are misaligned views of shared buffers.
import type { Choices } from '../choices.js';

const ELEMENT_TYPES =
  'Uint8Array Uint8Array Int8Array Uint8ClampedArray Int16Array Uint16Array Float16Array Int32Array Uint32Array Float32Array Float32Array Float64Array BigInt64Array';
const COUNTER_TYPES = 'Int32Array Int32Array Uint32Array BigInt64Array';
const LAUNCH_CONFIGS = [
  { blocks: 3, threadsPerBlock: 32 },
  { blocks: 2, threadsPerBlock: 45 },
  { blocks: [1, 2, 1], threadsPerBlock: [8, 2, 3] },
];
/** Each declares an `i` below `n`. Only in the first with several axes is that the row-major position. */
const LOOP_HEADERS = [
  ...Array(5).fill('for (const i of grid.range(n)) {'),
  ...Array(2).fill('for (const i of grid.range(2, n)) {'),
  ...Array(2).fill('for (const [y, x] of grid.range([32, width])) { const i = y * width + x;'),
  'for (const [y, x] of grid.range([32, width])) { const i = x * 32 + y;',
];
const STREAM_NAMES = ['a', 'b', 'c'];
/** An index is `stride * (i + offset) + field`, where the offset is at most this. */
const MAX_INDEX_OFFSET = 3;

export const ROUND_COUNT = 3;

export interface RangeProgram {
  /** The kernel's body, which is also valid JavaScript. */
  readonly body: string;
  /** Maps each array parameter to its type. The parameters `n` and `failingIndex` follow them. */
  readonly parameters: Record<string, string>;
  /** Maps each array that the loop's counter indexes to its elements per iteration. */
  readonly strides: Record<string, number>;
  readonly launchConfig: (typeof LAUNCH_CONFIGS)[number];
  readonly blockSize: number;
  readonly gridSize: number;
  /** If set, the body runs `ROUND_COUNT` times between grid barriers, and these parameters swap after each round. */
  readonly swappedNames?: readonly string[];
}

/** An array argument: `length` elements from `offset` of the buffer of the parameter `owner`. */
export interface View {
  readonly owner: string;
  readonly offset: number;
  readonly length: number;
}

export interface RangeArguments {
  readonly views: Record<string, View>;
  readonly n: number;
  readonly failingIndex: number;
}

class BodyGenerator {
  readonly #choose: Choices;
  readonly #types: Record<string, string>;
  readonly #strides: Record<string, number>;
  readonly #writtenNames: string[];
  /** The offset at which each written array is accessed, since two offsets would race. */
  readonly #offsets: Record<string, number>;
  readonly #update: string | undefined;
  /** Only a loop without branches and atomics has its stores sunk. */
  readonly #isStraightLine: boolean;
  readonly #termCount: number;

  constructor(
    choose: Choices,
    types: Record<string, string>,
    strides: Record<string, number>,
    isStraightLine: boolean,
    termCount: number,
  ) {
    this.#termCount = termCount;
    this.#strides = strides;
    this.#choose = choose;
    this.#types = types;
    this.#isStraightLine = isStraightLine;
    this.#update =
      !this.#isStraightLine && choose.drawBoolean(0.5)
        ? choose.pickWord('add add add sub min max and or xor')
        : undefined;
    this.#writtenNames = choose.pickElement([['a'], ['a'], ['a', 'b'], this.#update ? [] : ['a']]);
    this.#offsets = Object.fromEntries(
      this.#writtenNames.map((name) => [name, choose.pickElement([0, 0, 1, 3])]),
    );
  }

  generateBody(): string {
    const choose = this.#choose;
    const createLoop = (): string => {
      const statements = Array.from({ length: choose.drawInteger(1, this.#isStraightLine ? 2 : 3) }, () =>
        this.#generateStatement(this.#isStraightLine ? 0 : 2),
      );
      statements.splice(
        choose.pickElement([0, 1]),
        0,
        choose.pickElement(['', 'assert(i !== failingIndex);']),
      );
      return `${choose.pickElement(LOOP_HEADERS)}\n${statements.join('\n')}\n}`;
    };
    // Each of these depends on which thread runs which index. The last adds a branch.
    const threadDependentVariants = [
      () => `${createLoop()}\n${createLoop()}`,
      () => createLoop().replace('\n', '\nstate = (state + 1) & 15;\n'),
      () => `state = grid.rank & 15;\n${createLoop()}`,
      () => createLoop().replace('\n', `\nif (${this.#generateValue(0)} === 77) break;\n`),
    ];
    const variant =
      this.#isStraightLine || choose.drawBoolean(0.15)
        ? choose.pickElement(threadDependentVariants.slice(0, this.#isStraightLine ? -1 : undefined))
        : createLoop;
    return `const width = n >> 5;\nlet state = ${choose.pickElement(['3', 'table[1] & 7'])};\n${variant()}`;
  }

  #generateElement(name: string): string {
    const offset = this.#offsets[name] ?? this.#choose.pickElement([0, 0, 1, MAX_INDEX_OFFSET]);
    const stride = this.#strides[name];
    return `${name}[${stride} * i + ${stride * offset + this.#choose.drawInteger(0, stride - 1)}]`;
  }

  #convertTo(name: string, value: string): string {
    return this.#types[name].startsWith('Big') ? `BigInt(${value})` : value;
  }

  /** The result is a small integer, so every type computes it exactly. */
  #generateValue(depth: number): string {
    const choose = this.#choose;
    const readElement = (): string => {
      const name = choose.pickElement(STREAM_NAMES);
      const element = this.#generateElement(name);
      return this.#types[name].startsWith('Big')
        ? `i32(Number(${element} & 511n))`
        : `(i32(${element}) % 512)`;
    };
    if (depth === 0) return readElement();
    const createOperand = (): string => this.#generateValue(depth - 1);
    return choose.pickElement([
      readElement,
      () => `(${createOperand()} ${choose.pickWord('+ - ^')} ${createOperand()})`,
      () => `(${createOperand()} + ${choose.pickElement(['state', 'state', '(i & 63)'])})`,
      () => `table[${createOperand()} & 7]`,
      () =>
        this.#isStraightLine
          ? readElement()
          : `(${this.#generateCondition()} ? ${createOperand()} : ${createOperand()})`,
    ])();
  }

  /** A straight-line program always stores `state`, so that its loops cannot be vectorized instead. */
  #generateStoredValue(): string {
    return this.#isStraightLine
      ? [...Array.from({ length: this.#termCount }, () => this.#generateValue(0)), 'state'].join(' + ')
      : this.#generateValue(this.#choose.pickElement([1, 1, 2]));
  }

  #generateCondition(): string {
    return `${this.#generateValue(0)} ${this.#choose.pickElement(['> 60', '=== 5', '% 2 === 0'])}`;
  }

  #generateEffect(): string {
    const choose = this.#choose;
    if (this.#update && (this.#writtenNames.length === 0 || choose.drawBoolean(0.5))) {
      const value = this.#generateValue(1);
      const index = choose.pickElement(['2', `${value} & 15`, `(${value} & 1023) % counts.length`]);
      return `relaxed.${this.#update}(counts, ${index}, ${this.#convertTo('counts', choose.pickElement(['1', this.#generateValue(0)]))});`;
    }
    const name = choose.pickElement(this.#writtenNames);
    return `${this.#generateElement(name)} = ${this.#convertTo(name, this.#generateStoredValue())};`;
  }

  #generateStatement(depth: number): string {
    if (depth === 0) return this.#generateEffect();
    const createBranch = (): string =>
      `if (${this.#generateCondition()}) { ${this.#generateStatement(depth - 1)} }`;
    return this.#choose.pickElement([
      () => this.#generateEffect(),
      () => this.#generateEffect(),
      () => this.#generateEffect(),
      createBranch,
      () => `${createBranch()} else { ${this.#generateEffect()} }`,
      () => `if (${this.#generateCondition()}) continue;\n${this.#generateEffect()}`,
    ])();
  }
}

/**
 * With `isStraightLine`, the program's loops are short and have no branches, so that they can be unrolled.
 * Each value that they store is a sum of `termCount` elements.
 */
export function generateProgram(choose: Choices, isStraightLine: boolean, termCount = 1): RangeProgram {
  const commonType = choose.pickWord(ELEMENT_TYPES);
  const parameters = {
    ...Object.fromEntries(
      STREAM_NAMES.map((name) => [
        name,
        choose.pickElement([commonType, commonType, choose.pickWord(ELEMENT_TYPES)]),
      ]),
    ),
    table: 'Int32Array',
    counts: choose.pickWord(COUNTER_TYPES),
  };
  const launchConfig = choose.pickElement(LAUNCH_CONFIGS);
  const [blockCount, blockSize] = [launchConfig.blocks, launchConfig.threadsPerBlock].map((extent) =>
    [extent].flat().reduce((a, b) => a * b),
  );
  const pickStride = (): number => choose.pickElement([1, 1, 1, 1, 2, 3, 4]);
  const commonStride = pickStride();
  const strides = Object.fromEntries(
    STREAM_NAMES.map((name) => [name, choose.drawBoolean(0.7) ? commonStride : pickStride()]),
  );
  const body = new BodyGenerator(choose, parameters, strides, isStraightLine, termCount).generateBody();
  return { body, parameters, strides, launchConfig, blockSize, gridSize: blockCount * blockSize };
}

/** Generates a program of several rounds, whose stored values have enough loads to be batched. */
export function generateRounds(choose: Choices): RangeProgram {
  const program = generateProgram(choose, true, choose.pickElement([1, 5, 5]));
  const partner = ['b', 'c'].find((name) => program.parameters[name] === program.parameters.a);
  return { ...program, swappedNames: partner ? ['a', partner] : [] };
}

export function generateArguments(
  choose: Choices,
  { parameters, strides, gridSize }: RangeProgram,
): RangeArguments {
  const n = 600 + choose.pickElement([0, 1, 7, 15, 40, 133]);
  const commonOffset = choose.pickElement([0, 0, 5]);
  const views: Record<string, View> = {};
  for (const [name, type] of Object.entries(parameters)) {
    const offset = choose.pickElement([
      commonOffset,
      commonOffset,
      choose.pickElement([1, 2, 3, 4, 6, 9, 11, 15]),
    ]);
    const stride = strides[name] ?? 1;
    const streamLength = stride * (choose.drawBoolean(0.04) ? n - 9 : n + MAX_INDEX_OFFSET);
    const length =
      name === 'table' ? 8 : name === 'counts' ? choose.pickElement([16, 100, 1000]) : streamLength;
    const other = views[choose.pickElement(Object.keys(parameters))];
    // At a distance of the grid's size, one thread accesses an element in two of its iterations.
    const distance = stride * choose.pickElement([0, 0, 0, gridSize, 2 * gridSize, 1, n + MAX_INDEX_OFFSET]);
    views[name] =
      other && parameters[other.owner] === type && choose.drawBoolean(0.7)
        ? { owner: other.owner, offset: other.offset + distance, length }
        : { owner: name, offset, length };
  }
  return { views, n, failingIndex: choose.pickElement([-1, -1, -1, -1, -1, 3, 301, 346, n - 1]) };
}
