// Generates a whole program from a seed: a module with one kernel, and its arguments. Each thread runs one row.
import { isTypedArray } from 'node:util/types';
import type { ArrayType, TypedArray } from '../../src/abi/scalars.js';
import { ARRAY_FACTORIES } from './aliases.js';
import { Choices } from './choices.js';
import { createInnerContext, type Context } from './context.js';
import { generateClasses } from './features/classes.js';
import { generateObjectArgument, getFieldVariables } from './objects.js';
import { generateOutput, SLOT_COUNT } from './outputs.js';
import { generateDeclaration, generateHelper, generateStatements } from './statements.js';
import { generateTypeDeclarations } from './type-scopes.js';
import {
  ALL_ARRAY_TYPES,
  generateArray,
  generateFloat,
  generateInteger,
  getElementType,
  toLiteral,
} from './values.js';

export const ROW_COUNT = 24;
/** The number of elements of a writable array that each row owns. */
const ROW_LENGTH = 48;
const SHARED_LENGTH = 700;
const INPUT_TYPES: readonly ArrayType[] = [
  'Int32Array',
  'Int32Array',
  'Uint32Array',
  'Float64Array',
  'Float32Array',
  'BigInt64Array',
];

export type Arguments = Record<string, TypedArray | number | object>;

export interface Program {
  readonly seed: number;
  readonly source: string;
  /** In the order of the kernel's parameters. The first, `active`, selects the rows that run. */
  readonly args: Arguments;
}

/** The first rows hold only small values, so that most rows run to the end. */
function getEdgeProbability(row: number): number {
  return Math.max(0, (row / ROW_COUNT - 0.6) * 1.5);
}

function indentLines(lines: readonly string[]): string {
  let depth = 0;
  const indentLine = (line: string): string => {
    if (line.startsWith('}')) depth--;
    return '  '.repeat(line.endsWith('{') ? depth++ : depth) + line;
  };
  return lines.map(indentLine).join('\n');
}

/** Adds input arrays to `args`, and returns the lines that declare each row's part of them. */
function generateInputs(context: Context, args: Arguments): string[] {
  const { choose, createName, variables, arrays } = context;
  const scalars = [...INPUT_TYPES, choose.pickElement(ALL_ARRAY_TYPES)].map((type) => {
    const name = createName('x');
    args[`${name}s`] = generateArray(choose, type, ROW_COUNT, getEdgeProbability);
    variables.push({ name, type: getElementType(type) });
    return `const ${name} = ${name}s[row];`;
  });
  for (const type of ['Int32Array', choose.pickElement(ALL_ARRAY_TYPES)] as const) {
    const name = createName('data');
    args[name] = generateArray(choose, type, SHARED_LENGTH, (index) =>
      index > SHARED_LENGTH / 2 ? 0.02 : 0,
    );
    arrays.push({ name, type, isWritable: false });
  }
  const repeatedType = choose.pickElement(ALL_ARRAY_TYPES);
  const parts = [repeatedType, repeatedType, choose.pickElement(ALL_ARRAY_TYPES)].map((type) => {
    const name = createName('part');
    args[`${name}s`] = generateArray(
      choose,
      type,
      ROW_COUNT * ROW_LENGTH,
      (index) => getEdgeProbability(index / ROW_LENGTH) / 2,
    );
    arrays.push({ name, type, isWritable: true, isSwappable: true });
    return `let ${name} = ${name}s.subarray(row * ${ROW_LENGTH}, (row + 1) * ${ROW_LENGTH} - row);`;
  });
  return [...scalars, ...parts];
}

export function generateProgram(seed: number): Program {
  const choose = new Choices(seed);
  let nameCount = 0;
  const module: Context = {
    choose,
    createName: (prefix) => `${prefix}${nameCount++}`,
    variables: [],
    counters: [],
    arrays: [],
    objects: [],
    types: new Map(),
    helpers: [],
    jumps: [],
    isInKernel: false,
    loopDepth: 0,
  };
  const generateTable = (edgeProbability: number): string =>
    choose.generateList(8, 8, () => toLiteral(generateInteger(choose, edgeProbability))).join(', ');
  const typeDeclarations = generateTypeDeclarations(module);
  const helpers = choose.generateList(0, 2, () => generateHelper(module, 1)).flat();
  const [classes, classDeclarations] = generateClasses(module);
  const args: Arguments = {
    active: new Uint8Array(ROW_COUNT).fill(1),
    counts: Int32Array.from({ length: ROW_COUNT }, () =>
      choose.drawInteger(0, choose.pickElement([5, 12, 20])),
    ),
    many: choose.drawInteger(250, 690),
    scale: generateFloat(choose, 0.1),
    single: Math.fround(generateFloat(choose, 0)),
    numbers: new Float64Array(ROW_COUNT * SLOT_COUNT),
    bigints: new BigInt64Array(ROW_COUNT * SLOT_COUNT),
    observed: new Float64Array(ROW_COUNT * SLOT_COUNT),
    inexact: new Float32Array(ROW_COUNT * SLOT_COUNT),
  };
  const context = createInnerContext(module, { isInKernel: true, classes, jumps: [() => 'return;'] });
  context.variables.push({ name: 'count', type: 'integer' }, { name: 'scale', type: 'number' });
  const prologue = generateInputs(context, args);
  const annotations: Record<string, string> = { many: 'i32', scale: 'f64', single: 'f32' };
  for (const { variable, value, annotation, declarations } of choose.generateList(1, 2, () =>
    generateObjectArgument(context),
  )) {
    args[variable.name] = value;
    annotations[variable.name] = annotation;
    typeDeclarations.push(...declarations);
    context.objects.push(variable);
    context.variables.push(...getFieldVariables(context, variable));
  }
  const firstLocalIndex = context.variables.length;
  const body = [
    ...(['integer', 'integer', 'number', 'bigint'] as const).flatMap((type) =>
      generateDeclaration(context, type, true),
    ),
    ...generateStatements(context, 3, choose.drawInteger(2, 5)),
    ...context.variables
      .slice(firstLocalIndex)
      .map(({ name, type }, slot) => generateOutput(name, type, slot)),
  ];
  const parameters = Object.entries(args).map(
    ([name, value]) => `${name}: ${annotations[name] ?? value.constructor.name}`,
  );
  const source = indentLines([
    "import { f32, f64, grid, i32, i64, kernel, loadVector, local, storeVector, threadIdx, u32, u64 } from 'warpstep';",
    `const SMALL = [${generateTable(0)}];`,
    `const LARGE = [${generateTable(0.3)}];`,
    'const NESTED = [{ row: SMALL }, { row: LARGE }];',
    'const TINY = 2 ** -140;',
    ...ARRAY_FACTORIES,
    ...typeDeclarations,
    ...helpers,
    ...classDeclarations,
    `export const generated = kernel((${parameters.join(', ')}) => {`,
    'const row = threadIdx.x;',
    'if (active[row] === 0) return;',
    'const count = counts[row];',
    ...prologue,
    ...body,
    '});',
  ]);
  return { seed, source, args };
}

/** Copies the arrays of `args`. Programs do not write to object arguments, so those are shared. */
export function copyArguments(args: Arguments): Arguments {
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => [name, isTypedArray(value) ? value.slice() : value]),
  );
}
