// Generates kernels that compute indices in plain `number`s, and arguments on both sides of what narrowing assumes.
// No value has an integer type that could overflow or lose a zero's sign, so results must equal JavaScript's exactly.
import type { Choices } from '../choices.js';
import { toLiteral } from '../values.js';

export const OUTPUT_LENGTH = 128;
const PARAMETERS =
  'output: Float64Array, data: Int32Array, a: number, b: number, { c, d }: { c: number; d: number }, count: i32, single: f32';
const EDGES = [
  0,
  0.5,
  2.5,
  46341,
  2 ** 30,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32,
  2 ** 52,
  2 ** 53,
  1e300,
  Infinity,
  NaN,
];

interface Scope {
  readonly choose: Choices;
  /** The variables of type `f64`, and those of them that may be assigned. */
  readonly numbers: string[];
  readonly mutables: string[];
  /** Non-negative expressions of type `i32`. */
  readonly integers: string[];
  readonly createName: () => string;
}

function generateInteger({ choose, integers }: Scope): string {
  const integer = choose.pickElement(integers);
  return choose.pickWeightedOption([
    [8, () => integer],
    [2, () => `(${integer} ${choose.pickWord('% >> & -')} ${choose.drawInteger(1, 7)})`],
    [1, () => `Math.${choose.pickWord('floor ceil')}(${integer} / (count + 1))`],
    [1, () => `((${integer} * 1e9) ${choose.pickWord('| >>>')} 0)`],
    [1, () => `data[/* index */ ${integer} & 3]`],
  ]);
}

function generateCondition(scope: Scope, depth = 1): string {
  const { choose, numbers } = scope;
  const operand = choose.drawBoolean(0.7) ? choose.pickElement(numbers) : generateInteger(scope);
  const comparison = `${operand} ${choose.pickWord('< < <= > >= >= === !==')} ${generateOperand(scope, 1)}`;
  return choose.pickWeightedOption([
    [4, () => comparison],
    [depth, () => `!(${generateCondition(scope, depth - 1)})`],
    [2 * depth, () => `(${comparison} ${choose.pickWord('&& ||')} ${generateCondition(scope, depth - 1)})`],
  ]);
}

function generateOperand(scope: Scope, depth: number): string {
  const { choose } = scope;
  return choose.pickWeightedOption([
    [6, () => generateNumber(scope, depth - 1)],
    [2, () => toLiteral(choose.pickElement([0, 1, 1, 2, 2, 3, 4, -1, -3, 0.5, 65536, 2 ** 31, -0]))],
    [2, () => generateInteger(scope)],
  ]);
}

function generateNumber(scope: Scope, depth: number): string {
  const { choose, numbers } = scope;
  if (depth <= 0)
    return choose.drawBoolean(0.8) ? choose.pickElement(numbers) : `f64(${generateInteger(scope)})`;
  const [number, operand] = [generateNumber(scope, depth - 1), generateOperand(scope, depth)];
  const joinOperands = (operator: string): string => choose.shuffleElements([number, operand]).join(operator);
  const [dividend, divisor] = [
    choose.pickElement([...numbers, ...scope.integers]),
    choose.pickElement(numbers),
  ];
  return choose.pickWeightedOption([
    [10, () => `(${joinOperands(` ${choose.pickWord('+ + - * *')} `)})`],
    [3, () => `(${joinOperands(' % ')})`],
    [1, () => `(${joinOperands(' / ')})`],
    [3, () => `Math.${choose.pickWord('floor floor ceil trunc round')}(${joinOperands(' / ')})`],
    [1, () => `f64((${joinOperands(' / ')}) | 0)`],
    [
      1.5,
      () => `((${dividend} - ${dividend} % ${divisor}) / ${choose.pickElement([divisor, divisor, number])})`,
    ],
    [1, () => `(data.length / ${choose.pickElement([divisor, '4'])})`],
    [2, () => `Math.${choose.pickWord('min max')}(${joinOperands(', ')})`],
    [1.5, () => `${choose.pickWord('- Math.abs Math.sqrt Math.floor')}(${number})`],
    [1, () => `f64(${number} ${choose.pickWord('>> & >>>')} ${choose.drawInteger(0, 3)})`],
    [0.5, () => `f64(${choose.pickElement(['single', 'Math.floor(single)', `Math.fround(${number})`])})`],
    [1.5, () => `(${generateCondition(scope, 0)} ? ${number} : ${generateNumber(scope, 0)})`],
  ]);
}

function generateBlock(
  outer: Scope,
  depth: number,
  additions: Partial<Record<'numbers' | 'integers', string[]>> = {},
): string {
  const scope = {
    ...outer,
    numbers: [...outer.numbers, ...(additions.numbers ?? [])],
    integers: [...outer.integers, ...(additions.integers ?? [])],
    mutables: [...outer.mutables],
  };
  return scope.choose.generateList(2, 4, () => generateStatement(scope, depth)).join('\n');
}

/** `fuel` ends every loop, whatever its own test does. */
function generateLoop(scope: Scope, depth: number): string {
  const { choose, createName } = scope;
  const name = createName();
  const limit = generateNumber(scope, choose.drawInteger(0, 1));
  const [head, kind] = choose.pickElement([
    [`const ${name} of grid.range(${choose.pickWord('count data.length')})`, 'integers'],
    [`let ${name} = 0; ${name} ${choose.pickWord('< <=')} ${limit}; ${name}++`, 'integers'],
    [
      `let ${name}: number = ${generateOperand(scope, 1)}; ${name} < ${limit}; ${name} += ${generateOperand(scope, 1)}`,
      'numbers',
    ],
    [
      `let ${name} = ${limit}; ${name} ${choose.pickWord('> >=')} 0; ${name}${choose.pickWord('-- /=2')}`,
      'numbers',
    ],
  ]);
  return `for (${head}) {\nif (fuel-- <= 0) break;\n${generateBlock(scope, depth - 1, { [kind]: [name] })}\n}`;
}

function generateStatement(scope: Scope, depth: number): string {
  const { choose, numbers, mutables, createName } = scope;
  const value = generateNumber(scope, choose.drawInteger(1, 2));
  const name = createName();
  // Only a value that leads to an integer use is narrowed, and only a float use shows the sign of a zero.
  const observeValue = (variable: string): string =>
    `emit(${variable} | 0);${choose.drawBoolean(0.6) ? ` emit(${variable});` : ''}`;
  const declareVariable = (): string => {
    numbers.push(name);
    mutables.push(name);
    return `let ${name}: number = ${value}; ${observeValue(name)}`;
  };
  const assignVariable = (target = choose.pickElement(mutables)): string =>
    `${target} ${choose.pickWord('= += += -=')} ${value}; ${observeValue(target)}`;
  return choose.pickWeightedOption([
    [5, declareVariable],
    [mutables.length > 0 && 4, assignVariable],
    [0.4, () => `emit(data[/* index */ ${choose.pickElement([value, choose.pickElement(numbers)])}]);`],
    [1, () => `emit(data.subarray(${value}).length);`],
    [
      depth > 0 && 2,
      () =>
        `if (${generateCondition(scope)}) {\n${generateBlock(scope, depth - 1)}\n} else {\n${observeValue(value)}\n}`,
    ],
    [depth > 0 && 3, () => generateLoop(scope, depth)],
  ]);
}

/** Returns a module that exports the kernel `generated`. Each index in it follows the comment "index". */
export function generateSource(choose: Choices): string {
  let nameCount = 0;
  const scope = {
    choose,
    numbers: ['a', 'b', 'c', 'd'],
    mutables: [],
    integers: ['count', 'data.length'],
    createName: () => `v${nameCount++}`,
  };
  return `import { f64, grid, kernel, type f32, type i32 } from 'warpstep';
export const generated = kernel((${PARAMETERS}) => {
let [fuel, cursor] = [24, 0];
const emit = (value: number) => { output[cursor++ % ${OUTPUT_LENGTH}] = value; };
${generateBlock(scope, 2)}
${generateBlock(scope, 1)}
});`;
}

/** Returns the arguments after `output`. Each is a small positive integer, but with `edgeProbability` is anything else. */
export function generateArguments(choose: Choices, edgeProbability: number): unknown[] {
  const drawNumber = (): number =>
    choose.drawBoolean(edgeProbability)
      ? choose.pickElement([1, -1]) *
        choose.pickElement([choose.drawInteger(1, 9), choose.pickElement(EDGES)])
      : choose.drawInteger(1, 12);
  const data = Int32Array.from({ length: choose.pickElement([4, 16, 144, 144, 143]) }, drawNumber);
  const [a, b, c, d, single] = Array.from({ length: 5 }, drawNumber);
  return [data, a, b, { c, d }, choose.drawInteger(0, 9), Math.fround(single)];
}
