// Generates second references to arrays, tuples and objects, and copies that must not be such references.
import { pickType, type Context } from './context.js';
import { generateAssignment, generateExpression } from './expressions.js';
import { declareAndObserve } from './outputs.js';
import { getElementType } from './values.js';

/** Module-level sources of arrays. Every read of the getter, and every call, creates another array. */
export const ARRAY_FACTORIES = [
  'const FACTORY = { get zeros() { return new Float64Array(8); }, createZeros: () => new Float64Array(8) };',
];

/** Returns an expression that evaluates to the same object as `name`. */
function generateReference({ choose }: Context, name: string): string {
  return choose.pickElement([
    name,
    `({ inner: ${name} }).inner`,
    `({ ...{ inner: ${name} } }).inner`,
    `[0, ${name}][1]`,
    `[${name}].map((same) => same)[0]`,
    `((same) => same)(${name})`,
    `(({ inner }) => inner)({ inner: ${name} })`,
    `Object.values({ inner: ${name} })[0]`,
  ]);
}

/** Declares a tuple or an object and an alias or shallow copy of it, then assigns through one of them. */
function generateAggregateAlias(context: Context): string[] {
  const { choose, createName } = context;
  const [names, type, isTuple] = [
    [createName('p'), createName('p')],
    pickType(context),
    choose.drawBoolean(0.5),
  ];
  const [first, second] = choose.generateList(2, 2, () => generateExpression(context, type, 1));
  const accessors = isTuple ? ['[0]', '[1]'] : ['.f0', '.f1'];
  const copy = isTuple
    ? choose.pickElement([`[...${names[0]}]`, `${names[0]}.slice()`, `Array.from(${names[0]})`])
    : `{ ...${names[0]} }`;
  const generateUpdate = (name: string): string =>
    generateAssignment(context, `${name}${choose.pickElement(accessors)}`, type, 1);
  const fields = names.flatMap((name) =>
    accessors.map((accessor) => ({ name: `${name}${accessor}`, type, isMutable: true })),
  );
  return [
    `const ${names[0]} = ${isTuple ? `[${first}, ${second}]` : `{ f0: ${first}, f1: ${second} }`};`,
    `const ${names[1]} = ${choose.drawBoolean(0.3) ? copy : generateReference(context, names[0])};`,
    choose.drawBoolean(0.5)
      ? `${generateUpdate(choose.pickElement(names))};`
      : `((target) => { ${generateUpdate('target')}; })(${choose.pickElement(names)});`,
    ...declareAndObserve(context, ...fields),
  ];
}

/** Declares an alias of a writable typed array, stores through it, and reads through the original. */
function generateArrayAlias(context: Context): string[] {
  const { choose, createName, arrays } = context;
  const source = choose.pickElement(arrays.filter(({ isWritable }) => isWritable));
  const [name, value, index] = [createName('array'), createName('v'), choose.drawInteger(0, 3)];
  const type = getElementType(source.type);
  arrays.push({ ...source, name, isSwappable: false });
  return [
    `const ${name} = ${generateReference(context, source.name)};`,
    `${name}[${index}] = ${generateExpression(context, type, 1)};`,
    `const ${value} = ${source.name}[${index}];`,
    ...declareAndObserve(context, { name: value, type }),
  ];
}

/** Declares two arrays from one expression, with a store between or after the declarations. */
function generateFactoryArrays(context: Context): string[] {
  const { choose, createName } = context;
  const names = [createName('array'), createName('array')];
  const source = choose.pickWord('FACTORY.zeros FACTORY.zeros FACTORY.createZeros()');
  const lines = [
    `const ${names[0]} = ${source};`,
    ...choose.shuffleElements([
      `const ${names[1]} = ${source};`,
      `${names[0]}[0] += ${generateExpression(context, 'number', 1)};`,
    ]),
  ];
  context.arrays.push(...names.map((name) => ({ name, type: 'Float64Array', isWritable: true }) as const));
  return [
    ...lines,
    ...declareAndObserve(context, ...names.map((name) => ({ name: `${name}[0]`, type: 'number' }) as const)),
  ];
}

export function generateAliasStatement(context: Context): string[] {
  return context.choose.pickWeightedOption([
    [3, () => generateAggregateAlias(context)],
    [context.arrays.some(({ isWritable }) => isWritable) && 2, () => generateArrayAlias(context)],
    [1, () => generateFactoryArrays(context)],
  ]);
}
