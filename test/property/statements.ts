// Generates statements, as lists of lines.
import { generateFloatAccumulator } from './accumulators.js';
import { generateAliasStatement } from './aliases.js';
import { pickType, createInnerContext, type Context, type Variable } from './context.js';
import {
  generateAssignment,
  generateCondition,
  generateCounterExpression,
  generateElementAccess,
  generateExpression,
  generateInexactExpression,
  generateLateOverflow,
} from './expressions.js';
import { generateInstanceStatement } from './features/classes.js';
import { generateRangeLoop } from './features/ranges.js';
import { generateVectorStatement } from './features/vectors.js';
import { generateMutatingRead } from './iteration.js';
import { generateLoop } from './loops.js';
import { generateObjectStatement } from './objects.js';
import { generateOutput, SLOT_COUNT } from './outputs.js';
import { generateAnnotatedValue, generateTypeScope } from './type-scopes.js';
import { ALL_ARRAY_TYPES, getElementType, toLiteral } from './values.js';

const ANNOTATIONS = { integer: 'number', number: 'f64', f32: 'f32', bigint: 'bigint', boolean: 'boolean' };

export function generateDeclaration(
  context: Context,
  type = pickType(context),
  isMutable = context.choose.drawBoolean(0.7),
): string[] {
  const { choose } = context;
  const name = context.createName('v');
  const annotation = choose.drawBoolean(0.15) ? `: ${ANNOTATIONS[type]}` : '';
  const value = generateExpression(context, type, choose.drawInteger(0, 2));
  context.variables.push({ name, type, isMutable });
  return [`${isMutable ? 'let' : 'const'} ${name}${annotation} = ${value};`];
}

/** Declares an object or a tuple that is aliased and mutated, reassigned, or destructured. */
function generateAggregate(context: Context, depth: number): string[] {
  const { choose, createName } = context;
  const types = choose.generateList(2, 3, () => pickType(context));
  const isTuple = choose.drawBoolean(0.4);
  const toAggregateLiteral = (parts: string[]): string =>
    isTuple
      ? `[${parts.join(', ')}]`
      : `({ ${parts.map((part, index) => `f${index}: ${part}`).join(', ')} })`;
  const generateLiteral = (from = context): string =>
    toAggregateLiteral(types.map((type) => generateExpression(from, type, 1)));
  const generateInitializer = (): string =>
    choose.drawBoolean(0.4)
      ? `${generateCondition(context)} ? ${generateLiteral()} : ${generateLiteral()}`
      : generateLiteral();
  const getFields = (name: string, isMutable: boolean): Variable[] =>
    types.map((type, index) => ({
      name: isTuple ? `${name}[${index}]` : `${name}.f${index}`,
      type,
      isMutable,
    }));
  const [name, alias, value] = [createName('p'), createName('p'), generateInitializer()];
  const generateAliasedValue = (): string[] => {
    context.variables.push(...getFields(name, true), ...getFields(alias, true));
    return [`const ${name} = ${value};`, `const ${alias} = ${name};`];
  };
  const generateReassignedValue = (): string[] => {
    context.variables.push(...getFields(name, false));
    const generateReassignment = (body: Context): string[] => [
      ...generateBlock(body, depth - 1),
      `if (${generateCondition(body)}) ${name} = ${generateLiteral(body)};`,
    ];
    return [
      `let ${name} = ${value};`,
      ...(context.loopDepth < 2
        ? generateLoop(context, generateReassignment)
        : generateReassignment(createInnerContext(context))),
    ];
  };
  const generateDestructuredValue = (): string[] => {
    const variables = types.map((type) => ({ name: createName('v'), type, isMutable: true }));
    context.variables.push(...variables);
    return [
      `let ${toAggregateLiteral(variables.map((variable) => variable.name)).replace(/^\((.*)\)$/, '$1')} = ${value};`,
    ];
  };
  return choose.pickElement([
    generateAliasedValue,
    generateDestructuredValue,
    depth > 0 ? generateReassignedValue : generateAliasedValue,
  ])();
}

/**
 * Declares a function that the rest of the block can call. Inside the kernel it may assign captured
 * variables.
 */
export function generateHelper(outer: Context, depth: number): string[] {
  const { choose, createName } = outer;
  const [name, result] = [createName('helper'), pickType(outer)];
  const parameters = choose.generateList(1, 3, () => ({
    name: createName('a'),
    type: pickType(outer),
    isMutable: true,
  }));
  const jumps = [(index: Context): string => `return ${generateExpression(index, result, 1)};`];
  // It may be called from a loop, so it has only short loops of its own.
  const context = createInnerContext(outer, { jumps, loopDepth: Math.max(outer.loopDepth, 1) });
  context.variables.push(...parameters);
  const list = parameters.map((parameter) => parameter.name).join(', ');
  const lines = [
    choose.drawBoolean(0.5) ? `function ${name}(${list}) {` : `const ${name} = (${list}) => {`,
    ...(outer.isInKernel ? [] : [`const count = i32(${parameters[0].name}) & 7, row = count ^ 5;`]),
    ...generateStatements(context, depth, choose.drawInteger(0, 3)),
    `return ${generateExpression(context, result, 2)};`,
    '};',
  ];
  outer.helpers.push({ name, parameters: parameters.map(({ type }) => type), result });
  return lines;
}

function generateArrayDeclaration(context: Context): string[] {
  const { choose, arrays } = context;
  const name = context.createName('array');
  if (arrays.length === 0 || choose.drawBoolean(0.4)) {
    const type = choose.pickElement(ALL_ARRAY_TYPES);
    arrays.push({ name, type, isWritable: true });
    return [`const ${name} = local(${type}, ${choose.pickElement([8, 16, 24])});`];
  }
  const source = choose.pickElement(arrays);
  const generateBound = (usual: string): string =>
    choose.drawBoolean(0.85)
      ? choose.pickWord(usual)
      : generateExpression(context, choose.pickElement(['integer', 'number']), 1);
  const range = [
    generateBound('0 1 2 row%3 -20'),
    ...(choose.drawBoolean(0.5) ? [generateBound('-1 20 count+9 1000')] : []),
  ];
  arrays.push({ ...source, name, isSwappable: false });
  return [`const ${name} = ${source.name}.subarray(${range.join(', ')});`];
}

function generateStore(context: Context): string[] {
  const { choose } = context;
  const array = choose.pickElement(context.arrays.filter(({ isWritable }) => isWritable));
  const type = getElementType(array.type);
  const target = generateElementAccess(context, array, 1);
  if (choose.drawBoolean(0.5)) return [`${generateAssignment(context, target, type, 2)};`];
  return [
    `${target} = ${generateExpression(context, type === 'bigint' ? type : choose.pickElement(['integer', 'number', 'f32']))};`,
  ];
}

function generateSwap(context: Context): string[] {
  const { choose } = context;
  const variables = context.variables.filter(({ isMutable }) => isMutable);
  const arrays = context.arrays.filter(({ isSwappable }) => isSwappable);
  const candidates = arrays.length > 0 && choose.drawBoolean(0.5) ? arrays : variables;
  const one = choose.pickElement<{ name: string; type: string }>(candidates);
  const other = choose.pickElement(candidates.filter(({ type }) => type === one.type));
  return [`[${one.name}, ${other.name}] = [${other.name}, ${one.name}];`];
}

/**
 * Returns a loop body that only accumulates into `total`. Such loops are unrolled and have their checks
 * hoisted.
 */
function generateAccumulation(context: Context, total: Variable): string[] {
  const { choose } = context;
  const arrays = context.arrays.filter(({ type }) => getElementType(type) === total.type);
  const generateTerm = (): string =>
    choose.pickWeightedOption([
      [arrays.length > 0 && 5, () => generateElementAccess(context, choose.pickElement(arrays), 1)],
      [total.type !== 'bigint' && context.counters.length > 0, () => generateCounterExpression(context, 3)],
      [
        total.type !== 'bigint' && context.counters.length > 0,
        () => `(${generateLateOverflow(context)} >> 28)`,
      ],
      [1, () => generateExpression(context, total.type, 1)],
    ]);
  return choose.generateList(
    1,
    3,
    () =>
      `${total.name} ${choose.pickWord('+= += -=')} ${choose.generateList(1, 2, generateTerm).join(` ${choose.pickWord('+ * -')} `)};`,
  );
}

function generateSwitch(outer: Context, depth: number): string[] {
  const { choose } = outer;
  const context = createInnerContext(outer, { jumps: [...outer.jumps, () => 'break;'] });
  const cases = choose.generateList(
    1,
    4,
    () =>
      `case ${choose.drawBoolean(0.8) ? toLiteral(choose.drawInteger(-1, 4)) : generateExpression(outer, 'integer', 1)}`,
  );
  if (choose.drawBoolean(0.7)) cases.splice(choose.drawInteger(0, cases.length), 0, 'default');
  return [
    `switch (${generateExpression(outer, 'integer', 1)}${choose.pickElement(['', ' & 3', ' % 5'])}) {`,
    ...cases.flatMap((head) => [
      `${head}: {`,
      ...generateBlock(context, depth - 1, 2),
      ...(choose.drawBoolean(0.6) ? ['break;'] : []),
      '}',
    ]),
    '}',
  ];
}

function generateIfStatement(context: Context, depth: number): string[] {
  const { choose } = context;
  const generateBranch = (head: string): string[] => {
    const jumps = context.jumps.length > 0 && choose.drawBoolean(0.15);
    return [
      head,
      ...generateBlock(context, depth - 1),
      ...(jumps ? [choose.pickElement(context.jumps)(context)] : []),
    ];
  };
  return [
    ...generateBranch(`if (${generateCondition(context)}) {`),
    ...(choose.drawBoolean(0.25) ? generateBranch(`} else if (${generateCondition(context)}) {`) : []),
    ...(choose.drawBoolean(0.5) ? generateBranch('} else {') : []),
    '}',
  ];
}

/** Returns a `switch` or `else if` chain with more branches than the compiler nests, all of them small. */
function generateLongChain(context: Context, { name, type }: Variable): string[] {
  const { choose } = context;
  const generateUpdate = (): string => `${name} = ${generateExpression(context, type, 0)};`;
  if (choose.drawBoolean(0.5)) {
    const arms = choose.generateList(
      17,
      20,
      (index) => `${index > 0 ? '} else ' : ''}if (row === ${choose.drawInteger(0, 30)}) {`,
    );
    return [...arms.flatMap((head) => [head, generateUpdate()]), '}'];
  }
  const cases = choose.generateList(65, 68, () => `case ${choose.drawInteger(0, 90)}`);
  if (choose.drawBoolean(0.5)) cases.splice(choose.drawInteger(0, cases.length), 0, 'default');
  const generateCaseBody = (): string =>
    choose.pickElement(['', generateUpdate(), `${generateUpdate()} break;`]);
  return ['switch (row * 3 + count) {', ...cases.map((head) => `${head}: ${generateCaseBody()}`), '}'];
}

function generateLabelledBlock(context: Context, depth: number): string[] {
  const label = context.createName('block');
  return [
    `${label}: {`,
    ...generateBlock(
      createInnerContext(context, { jumps: [...context.jumps, () => `break ${label};`] }),
      depth - 1,
    ),
    '}',
  ];
}

function generateStatement(context: Context, depth: number): string[] {
  const { choose, variables, jumps, isInKernel, loopDepth } = context;
  const targets = variables.filter(({ isMutable }) => isMutable);
  const totals = targets.filter(({ type }) => type !== 'boolean' && type !== 'f32');
  const mayLoop = depth > 0 && loopDepth < 3;
  const generateAssignmentStatement = ({ name, type } = choose.pickElement(targets)): string[] => [
    `${generateAssignment(context, name, type, choose.drawInteger(1, 3))};`,
  ];
  const generateOutputStatement = ({ name, type } = choose.pickElement(variables)): string[] => [
    generateOutput(name, type, choose.drawInteger(0, SLOT_COUNT)),
  ];
  const generateOptionalBody = (scope: Context): string[] =>
    depth > 0 && choose.drawBoolean(0.4) ? generateBlock(scope, depth - 1, 1) : [];
  return choose.pickWeightedOption([
    [5, () => generateDeclaration(context)],
    [targets.length > 0 && 10, generateAssignmentStatement],
    [context.arrays.some(({ isWritable }) => isWritable) && 7, () => generateStore(context)],
    [targets.length > 0, () => generateSwap(context)],
    [1.5, () => generateAggregate(context, depth)],
    [1, () => generateArrayDeclaration(context)],
    [6, () => generateObjectStatement(context)],
    [2.5, () => generateAliasStatement(context)],
    [loopDepth < 3 && 3.5, () => generateMutatingRead(context, generateOptionalBody)],
    [context.classes !== undefined && 3, () => generateInstanceStatement(context, context.classes!)],
    [context.arrays.length > 0 && 3, () => generateVectorStatement(context)],
    [isInKernel && loopDepth === 0 && 3, () => generateRangeLoop(context, generateOptionalBody)],
    [1, () => generateAnnotatedValue(context)],
    [1.5, () => generateTypeScope(context, generateOptionalBody)],
    [loopDepth < 3 && 2.5, () => generateFloatAccumulator(context)],
    [isInKernel && 2, generateOutputStatement],
    [
      isInKernel,
      () => [
        `inexact[row * ${SLOT_COUNT} + ${choose.drawInteger(0, SLOT_COUNT - 1)}] = ${generateInexactExpression(context)};`,
      ],
    ],
    [
      jumps.length > 0 && (loopDepth > 0 ? 3 : 0.5),
      () => [`if (${generateCondition(context)}) ${choose.pickElement(jumps)(context)}`],
    ],
    [depth > 0 && 5, () => generateIfStatement(context, depth)],
    [depth > 0 && 1.5, () => generateSwitch(context, depth)],
    [
      targets.length > 0 && loopDepth < 2 && 0.15,
      () => generateLongChain(context, choose.pickElement(targets)),
    ],
    [depth > 0 && 0.5, () => generateLabelledBlock(context, depth)],
    [depth > 0 && isInKernel && 1.5, () => generateHelper(context, depth - 1)],
    [mayLoop && 7, () => generateLoop(context, (body) => generateBlock(body, depth - 1))],
    [
      mayLoop && totals.length > 0 && 9,
      () => generateLoop(context, (body) => generateAccumulation(body, choose.pickElement(totals))),
    ],
  ]);
}

export function generateStatements(context: Context, depth: number, count: number): string[] {
  return Array.from({ length: count }, () => generateStatement(context, depth)).flat();
}

function generateBlock(context: Context, depth: number, maxCount = 3): string[] {
  return generateStatements(createInnerContext(context), depth, context.choose.drawInteger(1, maxCount));
}
