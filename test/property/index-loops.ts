// Generates loops whose indices divide, wrap, clamp and branch, for the guards of loop versioning. Each row has its own
// invariants, and arrays that end at the largest index that it reads, or just before it.
import { compileFunction } from 'node:vm';
import { Choices } from './choices.js';
import { loadVector } from './javascript.js';
import { ROW_COUNT, type Program } from './program.js';

const ARRAY_NAMES = ['first', 'second', 'third'];
const INVARIANT_NAMES = ['width', 'height', 'count', 'radius', 'shift'];
const DATA_LENGTH = 1000;

/** An integer expression that is usually in `0..extent-1`. */
interface Coordinate {
  readonly value: string;
  readonly extent: string;
}

interface Scope {
  readonly choose: Choices;
  readonly createName: (prefix: string) => string;
  readonly coordinates: readonly Coordinate[];
  /** Expressions that are added to coordinates. */
  readonly offsets: readonly string[];
}

function generateCoordinate({ choose, offsets }: Scope, { value, extent }: Coordinate): string {
  const offset = choose.pickElement(offsets);
  const moved = `${value} + ${offset}`;
  return choose.pickElement([
    value,
    value,
    `(${moved})`,
    `Math.min(Math.max(${moved}, 0), ${extent} - 1)`,
    `Math.max(0, Math.min(${extent} - 1, ${moved}))`,
    `Math.min(${moved}, ${choose.pickWord('width 3 shift')})`,
    `((${moved} + ${extent}) % ${extent})`,
    `((${value} + ${extent} + ${offset}) % ${extent})`,
    `((${moved}) % ${choose.pickElement([extent, extent, 'height', '3'])})`,
    `(${value} === 0 ? ${extent} - 1 : ${value} - 1)`,
    `(${moved} < ${extent} ? ${moved} : 0)`,
    `(${extent} - 1 - ${value})`,
    `(${value} - (${value} % ${choose.pickWord('2 3 width')}))`,
    `Math.floor((${moved}) / ${choose.pickWord('2 3 height')})`,
    `(${value} ${choose.pickWord('>> << >>> *')} ${choose.pickWord('1 2')})`,
    `((${moved}) ${choose.pickElement(['| 0', '& 7', '& (width - 1)', '>>> 0'])})`,
    `(${value} * ${choose.pickWord('shift radius')})`,
    `(data[${value} & 63] & 3)`,
  ]);
}

function generateIndex(scope: Scope): string {
  const [major, minor] = scope.choose.shuffleElements(scope.coordinates);
  const index = generateCoordinate(scope, major);
  return scope.choose.pickWeightedOption([
    [3, () => index],
    [!!minor && 4, () => `${index} * ${minor.extent} + ${generateCoordinate(scope, minor)}`],
    [
      2,
      () =>
        `${scope.coordinates[0].value} ${scope.choose.pickWord('+ -')} ${scope.choose.pickWord('1 width')}`,
    ],
  ]);
}

function generateCondition(scope: Scope, depth = 1): string {
  const { choose } = scope;
  const { value, extent } = choose.pickElement(scope.coordinates);
  const limit = choose.pickElement(['0', '0', '1', `${extent} - 1`, `${extent} - 1`, extent, 'radius']);
  const generateOperand = (): string => `(${generateCondition(scope, depth - 1)})`;
  return choose.pickWeightedOption([
    [6, () => `${value} ${choose.pickWord('=== !== !== < < <= > > >=')} ${limit}`],
    [2, () => `${value} + ${choose.pickElement(scope.offsets)} ${choose.pickWord('< >= !==')} ${limit}`],
    [1, () => `${choose.pickWord('shift radius')} > 0`],
    [1, () => `data[${value} & 63] % 3 === 0`],
    [depth > 0 && 4, () => `${generateOperand()} ${choose.pickWord('&& ||')} ${generateOperand()}`],
  ]);
}

/** Generates an element of a vector that is in bounds, and aligned for some invariants only. */
function generateVectorRead({ choose, coordinates }: Scope): string {
  const { value } = choose.pickElement(coordinates);
  const stride = choose.pickWord('4 4 2 8 1 radius (2*radius)');
  const array = choose.pickWord('data data data.subarray(radius)');
  return `loadVector(${array}, (${value} & 63) * ${stride} + ${choose.pickWord('0 0 4 2 radius')}, ${choose.pickWord('2 4')})[1]`;
}

/** Generates an update of `peak`, an `f64` that most of these keep equal to an `f32`. */
function generateExtremum({ choose, coordinates }: Scope): string {
  const value = `Math.fround(data[${choose.pickElement(coordinates).value} & 63] / 7)`;
  return choose.pickElement([
    `if (${value} ${choose.pickWord('< <= > >=')} threshold) sum ^= 4;`,
    `peak = Math.${choose.pickWord('max min')}(peak, ${value});`,
    `if (${value} ${choose.pickWord('< >= !==')} peak) { peak = ${value}; sum ^= 2; }`,
    `peak = peak > ${choose.pickWord('70 70.1')} ? ${choose.pickWord('-peak 0.5 0.1 NaN')} : ${value};`,
  ]);
}

function generateStatement(scope: Scope, depth: number): string[] {
  const { choose } = scope;
  const generateRead = (): string => `${choose.pickElement(ARRAY_NAMES)}[${generateIndex(scope)}]`;
  const accumulate = (value: string): string[] => [`sum = (Math.imul(sum, 31) + (${value})) | 0;`];
  return choose.pickWeightedOption([
    [5, () => accumulate(generateRead())],
    [1, () => accumulate(generateIndex(scope))],
    [2, () => accumulate(`${generateCondition(scope)} ? ${generateRead()} : 1`)],
    [1, () => [`if (${generateCondition(scope)} && ${generateRead()} > 500) sum ^= 1;`]],
    [2, () => [`if (${generateCondition(scope)}) ${choose.pickWord('continue continue continue break')};`]],
    [
      depth > 0 && 1,
      () => [`if (${generateCondition(scope)}) {`, ...generateStatement(scope, depth - 1), '}'],
    ],
    [depth > 0 && 2, () => generateInnerLoop(scope, depth - 1)],
    [1, () => accumulate(generateVectorRead(scope))],
    [1, () => [generateExtremum(scope)]],
    [depth > 0 && 0.7, () => generateSearch(scope)],
    [depth > 0 && 1.5, () => generateMerge(scope)],
    [0.5, () => [`if (${generateCondition(scope)}) tally ${choose.pickWord('++ -- +=shift')};`]],
    [
      0.7,
      () => [
        `tally ${choose.pickWord('+= -=')} ${generateCondition(scope)} ? 1 : ${choose.pickWord('-1 0')};`,
        ...accumulate(choose.pickWord('Math.abs(tally) 1')),
      ],
    ],
    [0.7, () => generateConsecutiveDivisions(scope).flatMap(accumulate)],
    [depth > 0 && 0.7, () => generateSort(scope)],
    [depth > 0 && 1.5, () => generateFilter(scope)],
  ]);
}

function generateBody(scope: Scope, depth: number): string[] {
  return [...scope.choose.generateList(1, 3, () => generateStatement(scope, depth)).flat(), '}'];
}

function generateInnerLoop(scope: Scope, depth: number): string[] {
  const { choose, coordinates, offsets } = scope;
  const name = scope.createName('j');
  const end = choose.pickElement(['height', 'width', coordinates.at(-1)!.value]);
  const [header, changes] = choose.pickElement([
    [`-radius; ${name} <= radius; ${name}++`, { offsets: [name, name, ...offsets] }],
    [`0; ${name} < ${end}; ${name}++`, { coordinates: [...coordinates, { value: name, extent: end }] }],
  ]);
  return [`for (let ${name} = ${header}) {`, ...generateBody({ ...scope, ...changes }, depth)];
}

/** Generates quotients and remainders of consecutive dividends. */
function generateConsecutiveDivisions({ choose, coordinates }: Scope): string[] {
  const [{ value }, divisor] = [choose.pickElement(coordinates), choose.pickWord('width height')];
  return [0, 1, 2].map((offset) =>
    choose.pickElement([
      `(${value} + ${offset}) % ${divisor}`,
      `Math.floor((${value} + ${offset}) / ${divisor})`,
    ]),
  );
}

/** Generates a triangular nest that sorts a local array. */
function generateSort({ choose, coordinates }: Scope): string[] {
  return [
    '{',
    'const window = new Int32Array(3);',
    `for (let p = 0; p < 3; p++) window[p] = data[(${choose.pickElement(coordinates).value} + p) & 63];`,
    'for (let p = 0; p < 3; p++) for (let q = p + 1; q < 3; q++)',
    'if (window[q] < window[p]) [window[p], window[q]] = [window[q], window[p]];',
    'sum = (sum + window[1]) | 0;',
    '}',
  ];
}

/** Generates a loop whose only loads are in a branch, which may or may not keep them in bounds. */
function generateFilter({ choose, coordinates }: Scope): string[] {
  const [array, other] = choose.shuffleElements(ARRAY_NAMES);
  const test = choose.pickElement(['k >= 0 && k < count', 'k >= 0 && k < count', 'k !== width', 'k >= 0']);
  return [
    `for (let tap = 0; tap < ${choose.pickWord('width height')}; tap++) {`,
    `const k = ${choose.pickElement(coordinates).value} + tap - radius;`,
    `if (${test}) sum = (Math.imul(sum, 31) + ${array}[k]) | 0;`,
    choose.pickElement(['', `else sum ^= ${other}[tap];`]),
    '}',
  ];
}

/** Generates a binary search, which terminates but may have an index or an end that is off by one. */
function generateSearch(scope: Scope): string[] {
  const { choose } = scope;
  const middle = choose.pickElement([
    '(low + high) >> 1',
    '(low + high) >>> 1',
    'Math.floor((low + high) / 2)',
    '((low + high) / 2) | 0',
    'low + ((high - low) >> 1)',
  ]);
  const [test, nextHigh] = choose.pickElement([
    ['<', 'middle'],
    ['<', 'middle - 1'],
    ['<=', 'middle - 1'],
  ]);
  const end = choose.pickElement([
    'count',
    'width',
    'shift',
    generateCoordinate(scope, scope.coordinates[1]),
  ]);
  return [
    '{',
    `let low = ${choose.pickWord('0 0 1 radius')}, high = ${end};`,
    `while (low ${test} high) {`,
    `const middle = ${middle};`,
    `if (${choose.pickElement(ARRAY_NAMES)}[${choose.pickWord('middle middle middle+1 middle-1 low high')}] < 500) low = middle + 1;`,
    `else high = ${nextHigh};`,
    '}',
    'sum = (sum + low) | 0;',
    '}',
  ];
}

/** Generates a loop with two cursors, of which each iteration advances at least one. */
function generateMerge(scope: Scope): string[] {
  const { choose } = scope;
  const [leftArray, rightArray] = choose.shuffleElements(ARRAY_NAMES);
  const rightEnd = choose.pickElement([
    'count',
    'height',
    'data[radius]',
    'data[0]',
    `${leftArray}[radius] % 9`,
  ]);
  return [
    `for (let left = ${choose.pickWord('0 x radius')}, right = ${choose.pickWord('0 0 y -1')}; left < ${choose.pickWord('width count')} && right < ${rightEnd}; ) {`,
    `if (${leftArray}[left] % 3 < ${rightArray}[right${choose.pickWord('+0 +0 +1')}] % 3) left++;`,
    `else if (${generateCondition(scope)}) right++;`,
    'else { left++; right += 2; tally++; }',
    '}',
  ];
}

function generateOuterLoop(choose: Choices): string[] {
  let nameCount = 0;
  const end = choose.pickElement(['width * height', 'width * height', 'count']);
  const step = choose.pickElement(['1', '1', '2', '3', 'radius + 1', '2 * radius + 2']);
  const header = choose.pickWeightedOption([
    [3, () => `const i of grid.range(${end})`],
    [
      3,
      () => `let i = ${choose.pickWord('0 0 1 radius')}; i ${choose.pickWord('< < <=')} ${end}; i += ${step}`,
    ],
    [1, () => `let i = ${end} - 1; i >= 0; i -= ${step}`],
    [1, () => `let i = 0; sum !== 7 && i < ${end}; i++`],
  ]);
  const scope = {
    choose,
    createName: (prefix: string) => `${prefix}${nameCount++}`,
    coordinates: [
      { value: 'i', extent: `(${end})` },
      { value: 'x', extent: 'width' },
      { value: 'y', extent: 'height' },
    ],
    offsets: ['1', '1', '-1', '-1', '0', '2', '-2', 'radius', 'shift'],
  };
  const split = choose.pickElement([
    'x = i % width, y = Math.floor(i / width)',
    'y = (i / width) | 0, x = i - y * width',
    'x = i % width, y = Math.floor(i / width) % height',
  ]);
  return [`for (${header}) {`, `const ${split};`, ...generateBody(scope, 2)];
}

/** Returns values for `INVARIANT_NAMES`. Some loops are longer than a strip, and some rows have degenerate values. */
function generateInvariants(choose: Choices): number[] {
  const drawExtent = (): number =>
    choose.drawBoolean(0.1) ? choose.pickElement([-2, -1, 1]) : choose.drawInteger(1, 9);
  const [width, height] = [drawExtent(), drawExtent()];
  const count = choose.pickElement([width * height, width * height, choose.drawInteger(0, 60)]);
  const shift = choose.drawBoolean(0.1)
    ? choose.pickElement([2 ** 31 - 1, 2 ** 30, -(2 ** 31)])
    : choose.drawInteger(-1, 3);
  return [width, height, choose.drawBoolean(0.04) ? 530 : count, choose.drawInteger(0, 2), shift];
}

/** Runs `body` for `row` in JavaScript, and returns the length that each of `ARRAY_NAMES` needs. */
function measureLengths(body: string, row: number, invariants: number[], data: Int32Array): number[] {
  const lengths = ARRAY_NAMES.map(() => 0);
  const createRecorder = (_: string, array: number): object =>
    new Proxy(data, {
      get(_target, key) {
        if (Number(key) < DATA_LENGTH) lengths[array] = Math.max(lengths[array], Number(key) + 1);
        if (!(key in data)) throw new RangeError('The row ends at its first bad index.');
        return data[key];
      },
    });
  const grid = {
    range: (end: number) =>
      Array.from({ length: Math.ceil((end - row) / ROW_COUNT) }, (_, i) => row + i * ROW_COUNT),
  };
  const runRow = compileFunction(body, [
    'grid',
    'loadVector',
    'threshold',
    'data',
    ...INVARIANT_NAMES,
    ...ARRAY_NAMES,
  ]);
  try {
    runRow(grid, loadVector, 0, data, ...invariants, ...ARRAY_NAMES.map(createRecorder));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return lengths;
}

export function generateIndexLoop(seed: number): Program {
  const choose = new Choices(seed);
  const body = [
    `let sum = 0, peak = ${choose.pickWord('-Infinity 0.5 0.1')}, tally = ${choose.pickWord('0 0 shift')};`,
    ...generateOuterLoop(choose),
  ].join('\n');
  const data = Int32Array.from({ length: DATA_LENGTH }, () => choose.drawInteger(0, 999));
  const rows = Array.from({ length: ROW_COUNT }, (_, row) => {
    const invariants = generateInvariants(choose);
    const lengths = measureLengths(body, row, invariants, data).map((length) =>
      Math.max(0, length + choose.pickElement([-1, 0, 0, 0, 0, 1, DATA_LENGTH, DATA_LENGTH, DATA_LENGTH])),
    );
    return [...invariants, ...lengths];
  });
  const names = [...INVARIANT_NAMES, ...ARRAY_NAMES];
  const declareInput = (name: string, index: number): string => {
    const input = `inputs[row * ${names.length} + ${index}]`;
    return `const ${name} = ${ARRAY_NAMES.includes(name) ? `data.subarray(0, ${input})` : input};`;
  };
  const source = [
    "import { grid, kernel, loadVector, threadIdx } from 'warpstep';",
    'export const generated = kernel((active: Uint8Array, inputs: Int32Array, data: Int32Array, sums: Int32Array, peaks: Float64Array, threshold: number) => {',
    'const row = threadIdx.x;',
    'if (active[row] === 0) return;',
    ...names.map(declareInput),
    body,
    'sums[row] = sum ^ (tally % 1000);',
    'peaks[row] = peak;',
    '});',
  ].join('\n');
  const [active, inputs] = [new Uint8Array(ROW_COUNT).fill(1), Int32Array.from(rows.flat())];
  return {
    seed,
    source,
    args: {
      active,
      inputs,
      data,
      sums: new Int32Array(ROW_COUNT),
      peaks: new Float64Array(ROW_COUNT),
      threshold: data[choose.drawInteger(0, 8)] / 7,
    },
  };
}
