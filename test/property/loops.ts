// Generates loops of every form. Each terminates, whatever its body does.
import { createInnerContext, type Context } from './context.js';
import { generateCondition, generateExpression } from './expressions.js';
import { getElementType, toLiteral } from './values.js';

export type BodyGenerator = (context: Context) => string[];

/** Returns a trip count that is small, or in the hundreds so that the loop polls the abort flag. */
function generateTripCount(context: Context): string {
  const { choose, counters, arrays, isInKernel, loopDepth } = context;
  return choose.pickWeightedOption([
    [4, () => String(choose.drawInteger(0, 9))],
    [6, () => 'count'],
    [2, () => `(${generateExpression(context, 'integer', 1)} & 15)`],
    [1, () => `(count ${choose.pickWord('>>> | >>')} ${choose.pickWord('0 0 1')})`],
    [0.5, () => `count / ${choose.pickWord('2 3')}`],
    [counters.length > 0 && 2, () => `(${choose.pickElement(counters)} & 7)`],
    [arrays.length > 0 && loopDepth === 0 && 2, () => `${choose.pickElement(arrays).name}.length`],
    [isInKernel && loopDepth === 0, () => choose.pickWord('many many 70 300')],
  ]);
}

/** Returns the three clauses of a `for` statement over `counter`. */
function generateLoopHeader(context: Context, counter: string): [start: string, test: string, step: string] {
  const { choose } = context;
  const tripCount = generateTripCount(context);
  const stride = choose.pickWord('1 1 1 1 2 3 4 (count+1) (row%3+1)');
  const increment = stride === '1' ? `${counter}++` : `${counter} += ${stride}`;
  const generateBoundaryHeader = (): [string, string, string] => {
    const edge = choose.pickElement([
      2 ** 31 - 1,
      2 ** 31 - 1,
      2 ** 32 - 1,
      2 ** 31 - 9,
      2 ** 30,
      -(2 ** 31) + 40,
    ]);
    return [
      `${toLiteral(edge)} - count`,
      `${counter} ${choose.pickWord('< < <=')} ${toLiteral(edge)}`,
      increment,
    ];
  };
  return choose.pickWeightedOption<[string, string, string]>([
    [
      10,
      () => [
        choose.pickWord('0 0 0 0 1 2 row%4 u32(0) -2'),
        `${counter} ${choose.pickWord('< < < <=')} ${tripCount}`,
        increment,
      ],
    ],
    [1, () => ['0', `${tripCount} > ${counter}`, increment]],
    [
      2,
      () => [
        `Math.floor(${tripCount}) - 1`,
        `${counter} ${choose.pickWord('>= >')} 0`,
        `${counter} -= ${stride}`,
      ],
    ],
    [1, () => ['0', `${counter} !== count`, `++${counter}`]],
    [
      1,
      () => ['1', `${counter} < ${tripCount}`, choose.pickElement([`${counter} *= 2`, `${counter} <<= 1`])],
    ],
    [1, () => [`${tripCount} | 0`, `${counter} > 0`, `${counter} ${choose.pickWord('>>= >>>=')} 1`]],
    [0.7, generateBoundaryHeader],
  ]);
}

export function generateLoop(outer: Context, generateBody: BodyGenerator): string[] {
  const { choose, createName, arrays } = outer;
  const context = createInnerContext(outer, { loopDepth: outer.loopDepth + 1 });
  const counter = createName('k');
  const label = choose.drawBoolean(0.3) ? createName('loop') : undefined;
  const labelled = label ? `${label}: ` : '';
  for (const target of label ? ['', ` ${label}`] : [''])
    context.jumps.push(
      () => `break${target};`,
      () => `continue${target};`,
    );
  const generateCountedLoop = (head: string, first: string[] = [], tail = '}'): string[] => {
    context.counters.push(counter);
    return [`${labelled}${head} {`, ...first, ...generateBody(context), tail];
  };
  const generateArrayLoop = (): string[] => {
    const { name, type } = choose.pickElement(arrays);
    const part =
      outer.loopDepth > 0 || choose.drawBoolean(0.5)
        ? `${name}.subarray(${choose.drawInteger(0, 2)}, count)`
        : name;
    const element = createName('element');
    context.variables.push({ name: element, type: getElementType(type) });
    return choose.drawBoolean(0.5)
      ? generateCountedLoop(`for (const [${counter}, ${element}] of ${part}.entries())`)
      : [`${labelled}for (const ${element} of ${part}) {`, ...generateBody(context), '}'];
  };
  // These loops increment first, so that `continue` cannot skip the increment.
  const generatePreincrementLoop = (head: string, first: string[], tail?: string): string[] => [
    `let ${counter} = -1;`,
    ...generateCountedLoop(head, first, tail),
  ];
  const generateLoopTest = (): string => `${counter} + 1 < ${generateTripCount(outer)}`;
  return choose.pickWeightedOption([
    [
      12,
      () => generateCountedLoop(`for (let ${counter} = ${generateLoopHeader(outer, counter).join('; ')})`),
    ],
    [
      1,
      () =>
        generatePreincrementLoop(`while (${generateLoopTest()} && ${generateCondition(outer)})`, [
          `${counter}++;`,
        ]),
    ],
    [1, () => generatePreincrementLoop(`while (++${counter} < ${generateTripCount(outer)})`, [])],
    [1, () => generatePreincrementLoop('do', [`${counter} += 1;`], `} while (${generateLoopTest()});`)],
    [
      1,
      () =>
        generatePreincrementLoop(choose.pickElement(['for (;;)', 'while (true)']), [
          `if (++${counter} >= ${generateTripCount(outer)}) break;`,
        ]),
    ],
    [arrays.length > 0 && 2, generateArrayLoop],
    [
      1,
      () =>
        generateCountedLoop(
          `for (const ${counter} of [${choose.generateList(1, 3, () => `${generateExpression(outer, 'integer', 1)} & 7`).join(', ')}])`,
        ),
    ],
    [
      outer.isInKernel && outer.loopDepth === 0,
      () => generateCountedLoop(`for (const ${counter} of grid.range(${choose.pickWord('many 40 200')}))`),
    ],
  ]);
}
