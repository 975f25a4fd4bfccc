// Generates callbacks, loops and destructuring patterns that mutate the sequence that they read.
import { createInnerContext, pickType, type Context, type Variable } from './context.js';
import { generateAssignment, generateCondition, generateExpression } from './expressions.js';
import type { BodyGenerator } from './loops.js';
import { declareAndObserve } from './outputs.js';
import { ALL_ARRAY_TYPES, getElementType, type Type } from './values.js';

const LENGTH = 3;

/** A tuple or a typed array of `LENGTH` elements. */
interface Sequence {
  readonly name: string;
  readonly type: Type;
  readonly isTuple: boolean;
}

function getElements({ name, type }: Pick<Sequence, 'name' | 'type'>, isMutable = false): Variable[] {
  return Array.from({ length: LENGTH }, (_, index) => ({ name: `${name}[${index}]`, type, isMutable }));
}

/** Returns a statement that assigns to an element of `sequence`, usually one that iteration has yet to reach. */
function generateMutation(context: Context, { name, type }: Sequence, counter: string): string {
  const { choose } = context;
  const generateUpdate = (index: string | number): string =>
    `${generateAssignment(context, `${name}[${index}]`, type, 1)};`;
  return choose.pickWeightedOption([
    [3, () => generateUpdate(choose.drawInteger(1, LENGTH - 1))],
    [3, () => `if (${counter} < ${LENGTH - 1}) ${generateUpdate(`${counter} + 1`)}`],
    [1, () => `if (${generateCondition(context, 1)}) ${generateUpdate(`(${counter} + 1) % ${LENGTH}`)}`],
    [
      1,
      () =>
        `${name}.${choose.pickElement(['reverse()', `fill(${generateExpression(context, type, 0)}, 1)`])};`,
    ],
  ]);
}

/** Iterates over `sequence` with a method or a loop whose body mutates it. */
function generateIteration(outer: Context, sequence: Sequence, generateBody: BodyGenerator): string[] {
  const { choose, createName } = outer;
  const { name, type, isTuple } = sequence;
  const [element, counter, result] = [createName('element'), createName('k'), createName('result')];
  const context = createInnerContext(outer, { jumps: [], loopDepth: outer.loopDepth + 1 });
  context.counters.push(counter);
  const body = [
    ...declareAndObserve(context, { name: element, type }),
    generateMutation(context, sequence, counter),
    ...generateBody(context),
  ];
  const generateCall = (head: string, value: string, results: Variable[], tail = ');'): string[] => [
    `const ${result} = ${head}${element}, ${counter}) => {`,
    ...body,
    `return ${value};`,
    `}${tail}`,
    ...declareAndObserve(outer, ...results),
  ];
  const mapped = getElements({ name: result, type });
  const generateSearch = (methods: string, variable: Variable): string[] =>
    generateCall(`${name}.${choose.pickWord(methods)}((`, generateExpression(context, 'boolean', 1), [
      variable,
    ]);
  const sum = `sum * 1.5 + f64(Number(${element}))`;
  return choose.pickWeightedOption([
    [isTuple && 3, () => generateCall(`${name}.map((`, element, mapped)],
    [isTuple && 2, () => generateCall(`${name}.flatMap((`, `[${element}]`, mapped)],
    [3, () => generateCall(`Array.from(${name}, (`, element, mapped)],
    [1, () => generateCall(`${name}.forEach((`, element, [])],
    [1, () => generateCall(`${name}.reduce((sum, `, sum, [{ name: result, type: 'number' }], ', f64(1));')],
    [1, () => generateSearch('some every', { name: result, type: 'boolean' })],
    [1, () => generateSearch('findIndex findLastIndex', { name: result, type: 'integer' })],
    [1, () => generateSearch('find findLast', { name: `(${result} ?? ${name}[0])`, type })],
    [1, () => [`for (const [${counter}, ${element}] of ${name}.entries()) {`, ...body, '}']],
    [1, () => [`let ${counter} = -1;`, `for (const ${element} of ${name}) {`, `${counter}++;`, ...body, '}']],
  ]);
}

/** Destructures `sequence` with a pattern whose targets or defaults assign to its own elements. */
function generatePattern(context: Context, { name, type, isTuple }: Sequence): string[] {
  const { choose, createName } = context;
  const [first, second, third] = choose
    .shuffleElements(getElements({ name, type }))
    .map((element) => element.name);
  const variable = { name: createName('v'), type, isMutable: true };
  const value = generateExpression(context, type, 1);
  const generateDeclaration = (pattern: string): string[] => [
    pattern,
    ...declareAndObserve(context, variable),
  ];
  return choose.pickWeightedOption([
    [
      3,
      () => [`[${first}, ${choose.pickElement([second, `, ${second}`, `${second}, ${third}`])}] = ${name};`],
    ],
    [1, () => [`[${first}, ${second}, ${third}] = [...${name}];`]],
    [1, () => [`[[${first}], [, ${second}]] = [${name}, ${name}];`]],
    [isTuple, () => [`({ 0: ${first}, 1: ${second} } = ${name});`]],
    [
      1,
      () =>
        generateDeclaration(
          `let { absent: ${createName('v')} = (${first} = ${value}), list: [, ${variable.name}] } = { absent: undefined, list: ${name} };`,
        ),
    ],
    [1, () => generateDeclaration(`let ${variable.name}; [${name}[1], ${variable.name}] = ${name};`)],
  ]);
}

/** Declares a sequence and reads it while mutating it. `generateBody` gives further statements for callbacks. */
export function generateMutatingRead(context: Context, generateBody: BodyGenerator): string[] {
  const { choose } = context;
  const [isTuple, arrayType] = [choose.drawBoolean(0.65), choose.pickElement(ALL_ARRAY_TYPES)];
  const sequence = {
    name: context.createName('list'),
    type: isTuple ? pickType(context) : getElementType(arrayType),
    isTuple,
  };
  const values = choose
    .generateList(LENGTH, LENGTH, () => generateExpression(context, sequence.type, 1))
    .join(', ');
  return [
    `const ${sequence.name} = ${isTuple ? `[${values}]` : `${arrayType}.of(${values})`};`,
    ...(choose.drawBoolean(0.7)
      ? generateIteration(context, sequence, generateBody)
      : generatePattern(context, sequence)),
    ...declareAndObserve(context, ...getElements(sequence, isTuple)),
  ];
}
