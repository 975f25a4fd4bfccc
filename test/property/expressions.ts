// Generates expressions of a given type. Each is parenthesized, so it is valid in any position.
import type { WeightedOptions } from './choices.js';
import { pickType, type ArrayVariable, type Context } from './context.js';
import {
  generateBigint,
  getElementType,
  generateFloat,
  toLiteral,
  generateInteger,
  type Type,
} from './values.js';

const COMPARISONS = '< <= > >= === !== < >';
/** Constants outside the normal range of `f32`. `TINY` is a module-level constant. */
const EXTREME_CONSTANTS =
  '1e-300 1e-46 1e-40 (-1e-39) 1e39 (-1e40) 1e300 (6.626e-34**2) (1e20*1e20) TINY Number.MAX_VALUE';
const EDGE_PROBABILITY = 0.12;

function generateConstant({ choose }: Context, type: Type): string {
  switch (type) {
    case 'integer':
      return toLiteral(generateInteger(choose, EDGE_PROBABILITY));
    case 'number':
      return toLiteral(generateFloat(choose, EDGE_PROBABILITY));
    case 'f32':
      return `f32(${toLiteral(generateFloat(choose, EDGE_PROBABILITY))})`;
    case 'bigint':
      return toLiteral(generateBigint(choose, EDGE_PROBABILITY));
    case 'boolean':
      return choose.pickWord('true false');
  }
}

function generateLeaf(context: Context, type: Type): string {
  const { choose, counters } = context;
  if (type === 'integer' && counters.length > 0 && choose.drawBoolean(0.3))
    return choose.pickElement(counters);
  const variables = context.variables.filter((variable) => variable.type === type);
  return variables.length > 0 && choose.drawBoolean(0.75)
    ? choose.pickElement(variables).name
    : generateConstant(context, type);
}

/** Returns a function of the loop counters, in the forms that the optimizer's range analysis handles. */
export function generateCounterExpression(context: Context, depth = 2): string {
  const { choose, counters } = context;
  if (depth === 0) return choose.drawBoolean(0.7) ? counters.at(-1)! : choose.pickElement(counters);
  const generateSubexpression = (): string =>
    generateCounterExpression(context, choose.drawInteger(0, depth - 1));
  const generateSmallInteger = (): string =>
    choose.drawBoolean(0.7) ? String(choose.drawInteger(1, 4)) : generateLeaf(context, 'integer');
  return choose.pickWeightedOption([
    [4, generateSubexpression],
    [4, () => `(${generateSubexpression()} ${choose.pickWord('+ + + - * *')} ${generateSmallInteger()})`],
    [1, () => `(${choose.pickWord('count 9 20')} - ${generateSubexpression()})`],
    [1, () => `(${generateSubexpression()} ${choose.pickWord('+ + - *')} ${generateSubexpression()})`],
    [2, () => `(${generateSubexpression()} ${choose.pickWord('>> >>> & % << ^')} ${generateSmallInteger()})`],
    [1, () => `Math.${choose.pickWord('min max')}(${generateSubexpression()}, ${generateSmallInteger()})`],
    [
      1,
      () =>
        `Math.${choose.pickWord('floor trunc ceil')}(${generateSubexpression()} / ${generateSmallInteger()})`,
    ],
  ]);
}

/**
 * Returns an expression that overflows after several iterations, which only rows with a large `count` reach.
 */
export function generateLateOverflow(context: Context): string {
  const { choose } = context;
  const [counter, tripCount] = [
    generateCounterExpression(context, choose.drawInteger(0, 1)),
    choose.drawInteger(6, 20),
  ];
  return choose.pickElement([
    `(${counter} + ${2 ** 31 - tripCount})`,
    `(${tripCount - 2 ** 31} - ${counter})`,
    `(${counter} * ${toLiteral(Math.round(2 ** 31 / tripCount) * choose.pickElement([1, -1]))})`,
    `(u32(${counter}) + ${2 ** 32 - tripCount})`,
    `(u32(${tripCount}) - u32(${counter}))`,
  ]);
}

export function generateIndex(context: Context, array: string, depth: number): string {
  const { choose, counters } = context;
  const generateIntegerOperand = (): string => generateExpression(context, 'integer', depth);
  return choose.pickWeightedOption([
    [counters.length > 0 && 14, () => generateCounterExpression(context)],
    [
      counters.length > 0 && 1.5,
      () => `${array}.length - ${choose.drawInteger(6, 20)} + ${generateCounterExpression(context, 1)}`,
    ],
    [2, () => String(choose.drawInteger(0, 7))],
    [4, () => `${generateIntegerOperand()} & 7`],
    [2, () => `(${generateIntegerOperand()} >>> 0) % ${array}.length`],
    [1, () => `Math.max(0, Math.min(${generateIntegerOperand()}, ${array}.length - 1))`],
    [0.5, () => `${array}.length - ${choose.drawInteger(1, 3)}`],
    [0.4, () => generateLeaf(context, 'integer')],
    [0.1, () => generateExpression(context, choose.pickElement(['integer', 'number', 'f32']), depth)],
  ]);
}

export function generateElementAccess(context: Context, { name }: ArrayVariable, depth: number): string {
  return `${name}[${generateIndex(context, name, depth)}]`;
}

/** Returns an assignment to `target`, which is also an expression of `type`. */
export function generateAssignment(context: Context, target: string, type: Type, depth: number): string {
  const { choose } = context;
  const generateValue = (as = type): string => generateExpression(context, as, depth);
  const isInteger = type === 'integer' || type === 'bigint';
  return choose.pickWeightedOption([
    [4, () => `${target} = ${generateValue()}`],
    [0.5, () => `${target} ${choose.pickWord('||= &&=')} ${generateValue()}`],
    [isInteger && 4, () => `${target} ${choose.pickWord('+= += += -= ^= ^= |= &= *=')} ${generateValue()}`],
    [type === 'integer', () => `${target} ${choose.pickWord('<<= >>= >>>= %=')} ${choose.drawInteger(1, 9)}`],
    [type === 'number' && 4, () => `${target} ${choose.pickWord('+= += -= *= /=')} ${generateValue()}`],
    [
      isInteger || type === 'number',
      () => choose.pickElement([`${target}++`, `++${target}`, `${target}--`, `--${target}`]),
    ],
  ]);
}

type OperandGenerator = (type: Type) => string;

function getIntegerForms(context: Context, generateOperand: OperandGenerator): WeightedOptions<string> {
  const { choose, arrays, counters } = context;
  const generateIntegerOperand = (): string => generateOperand('integer');
  const generateNumericOperand = (): string =>
    generateOperand(choose.pickElement(['integer', 'integer', 'integer', 'number', 'f32']));
  const generateDivisor = (): string =>
    choose.pickWeightedOption([
      [4, () => toLiteral(choose.pickElement([1, 2, 3, 4, 7, 8, 10, 256, -1, -2, -3, 2 ** 31]))],
      [3, () => `(${generateIntegerOperand()} | 1)`],
      [1, generateIntegerOperand],
    ]);
  return [
    [8, () => `(${generateIntegerOperand()} ${choose.pickWord('+ + + - - *')} ${generateIntegerOperand()})`],
    [
      4,
      () =>
        `((${generateIntegerOperand()} ${choose.pickWord('+ - *')} ${generateIntegerOperand()}) ${choose.pickElement(['| 0', '>>> 0', '& 255'])})`,
    ],
    [
      7,
      () =>
        `(${generateNumericOperand()} ${choose.pickWord('& & | ^ << >> >>>')} ${generateNumericOperand()})`,
    ],
    [2, () => `(${generateIntegerOperand()} % ${generateDivisor()})`],
    [
      2,
      () => `Math.${choose.pickWord('floor ceil trunc')}(${generateIntegerOperand()} / ${generateDivisor()})`,
    ],
    [1, () => `((${generateIntegerOperand()} / ${generateDivisor()}) ${choose.pickWord('| >>>')} 0)`],
    [2, () => `(${choose.pickWord('- ~ ~ +')}${generateIntegerOperand()})`],
    [
      2,
      () =>
        `Math.${choose.pickWord('min max')}(${choose.generateList(2, 3, generateIntegerOperand).join(', ')})`,
    ],
    [1, () => `Math.imul(${generateNumericOperand()}, ${generateNumericOperand()})`],
    [2, () => `Math.${choose.pickWord('abs abs sign round floor clz32')}(${generateIntegerOperand()})`],
    [2, () => `${choose.pickWord('i32 u32')}(${generateOperand(pickType(context))})`],
    [0.5, () => `Number(${generateOperand('boolean')})`],
    [0.3, () => `(${generateIntegerOperand()} ** 2)`],
    [
      1,
      () =>
        `[${choose.generateList(4, 4, generateIntegerOperand).join(', ')}][${generateIntegerOperand()} & 3]`,
    ],
    [1, () => `${choose.pickWord('SMALL LARGE')}[${generateIntegerOperand()} & 7]`],
    [0.3, () => `NESTED[${generateIntegerOperand()} & 1].row[${generateIntegerOperand()} & 7]`],
    [arrays.length > 0, () => `${choose.pickElement(arrays).name}.length`],
    [counters.length > 0 && 3, () => generateCounterExpression(context)],
    [counters.length > 0 && 0.5, () => generateLateOverflow(context)],
  ];
}

function getNumberForms(
  { choose, isInKernel }: Context,
  generateOperand: OperandGenerator,
): WeightedOptions<string> {
  const generateFloatOperand = (): string =>
    generateOperand(choose.pickElement(['number', 'number', 'integer']));
  // Such a constant makes the operation f64, where any other would be rounded to f32.
  const generateExtremeOperation = (): string => {
    const [left, right] = choose.shuffleElements([
      generateOperand('f32'),
      choose.pickWord(EXTREME_CONSTANTS),
    ]);
    return choose.pickWeightedOption([
      [4, () => `(${left} ${choose.pickWord('+ - * * / /')} ${right})`],
      [1, () => `Math.${choose.pickWord('min max')}(${left}, ${right})`],
      // If the condition is a constant, the choice has the type of one operand, which may be f32.
      [1, () => `f64(${generateOperand('boolean')} ? ${left} : ${right})`],
    ]);
  };
  return [
    [2, generateExtremeOperation],
    [10, () => `(${generateFloatOperand()} ${choose.pickWord('+ - * /')} ${generateFloatOperand()})`],
    [1, () => `(${generateFloatOperand()} % ${generateFloatOperand()})`],
    [1, () => `(-${generateFloatOperand()})`],
    [3, () => `Math.${choose.pickWord('floor ceil trunc round abs sign sqrt')}(${generateFloatOperand()})`],
    [2, () => `Math.${choose.pickWord('min max')}(${generateFloatOperand()}, ${generateFloatOperand()})`],
    [2, () => `f64(${generateOperand(choose.pickElement(['f32', 'f32', 'bigint', 'integer']))})`],
    [1, () => `Number(${generateOperand('bigint')})`],
    // The other operand must not be a literal, which would be converted to f32.
    [
      isInKernel && 2,
      () => `(${generateOperand('f32')} ${choose.pickWord('+ - * /')} ${choose.pickWord('count scale')})`,
    ],
    [2, () => generateOperand('integer')],
  ];
}

/** One rounded operation on `f32` values has the same result in JavaScript. */
function getF32Forms({ choose }: Context, generateOperand: OperandGenerator): WeightedOptions<string> {
  const generateF32Operand = (): string => generateOperand('f32');
  return [
    [5, () => `Math.fround(${generateF32Operand()} ${choose.pickWord('+ - * /')} ${generateF32Operand()})`],
    [
      3,
      () =>
        `${choose.pickWord('f32 Math.fround')}(${generateOperand(choose.pickElement(['number', 'integer']))})`,
    ],
    [0.5, () => `(${generateF32Operand()} % ${generateF32Operand()})`],
    [1, () => `(-${generateF32Operand()})`],
    [2, () => `Math.${choose.pickWord('floor ceil trunc round abs sign')}(${generateF32Operand()})`],
    [1, () => `Math.${choose.pickWord('min max')}(${generateF32Operand()}, ${generateF32Operand()})`],
    [0.5, () => `f32(Math.sqrt(${generateF32Operand()}))`],
  ];
}

function getBigintForms({ choose }: Context, generateOperand: OperandGenerator): WeightedOptions<string> {
  const generateBigintOperand = (): string => generateOperand('bigint');
  const generateShiftCount = (): string =>
    choose.drawBoolean(0.6)
      ? `${choose.pickElement([0, 1, 3, 8, 32, 63, 64])}n`
      : `(${generateBigintOperand()} & 127n)`;
  const generateWrappingOperation = (): string =>
    choose.pickElement([
      `${generateBigintOperand()} ${choose.pickWord('+ - * ^ |')} ${generateBigintOperand()}`,
      `${generateBigintOperand()} << ${generateShiftCount()}`,
    ]);
  return [
    [6, () => `(${generateBigintOperand()} ${choose.pickWord('+ + - * & | ^')} ${generateBigintOperand()})`],
    [
      2,
      () =>
        `(${generateBigintOperand()} ${choose.pickWord('/ %')} ${choose.drawBoolean(0.8) ? `(${generateBigintOperand()} | 1n)` : generateBigintOperand()})`,
    ],
    [2, () => `(${generateBigintOperand()} >> ${generateShiftCount()})`],
    [0.3, () => `(${generateBigintOperand()} << ${generateShiftCount()})`],
    [1, () => `(${choose.pickWord('- ~')}${generateBigintOperand()})`],
    [
      4,
      () =>
        `BigInt.${choose.pickWord('asIntN asIntN asUintN')}(${choose.pickElement([64, 64, 64, 32, 7])}, ${generateWrappingOperation()})`,
    ],
    [
      1,
      () =>
        `((${generateWrappingOperation()}) & ${choose.pickWord('0xffn 0xffffffffn 0xffffffffffffffffn')})`,
    ],
    [0.5, () => `(((1n << ${choose.pickWord('8n 63n 64n')}) - 1n) & (${generateWrappingOperation()}))`],
    [2, () => `BigInt(${generateOperand('integer')})`],
    [
      2,
      () =>
        `${choose.pickWord('i64 i64 u64')}(${generateOperand(choose.pickElement(['bigint', 'bigint', 'bigint', 'number', 'f32']))})`,
    ],
  ];
}

function getBooleanForms(context: Context, generateOperand: OperandGenerator): WeightedOptions<string> {
  const { choose, counters } = context;
  const generateComparison = (left: string, right: string): string =>
    `(${left} ${choose.pickWord(COMPARISONS)} ${right})`;
  const generateNumericOperand = (): string =>
    generateOperand(choose.pickElement(['integer', 'number', 'f32']));
  return [
    [6, () => generateComparison(generateOperand('integer'), generateOperand('integer'))],
    [3, () => generateComparison(generateOperand('integer'), generateConstant(context, 'integer'))],
    [
      counters.length > 0 && 4,
      () => generateComparison(generateCounterExpression(context), generateLeaf(context, 'integer')),
    ],
    [4, () => generateComparison(generateNumericOperand(), generateNumericOperand())],
    [1, () => generateComparison(generateOperand('f32'), generateConstant(context, 'number'))],
    [2, () => generateComparison(generateOperand('bigint'), generateOperand('bigint'))],
    [
      1,
      () =>
        `(${generateOperand('bigint')} ${choose.pickWord('< <= > >= == !=')} ${generateNumericOperand()})`,
    ],
    [2, () => `(!${generateOperand(pickType(context))})`],
    [
      4,
      () =>
        `(${generateOperand('boolean')} ${choose.pickWord('&& || && || === !==')} ${generateOperand('boolean')})`,
    ],
    [
      1,
      () =>
        `Number.${choose.pickWord('isNaN isFinite isInteger isSafeInteger')}(${generateNumericOperand()})`,
    ],
  ];
}

const FORMS = {
  integer: getIntegerForms,
  number: getNumberForms,
  f32: getF32Forms,
  bigint: getBigintForms,
  boolean: getBooleanForms,
};

export function generateExpression(
  context: Context,
  type: Type,
  depth = context.choose.drawInteger(1, 3),
): string {
  const { choose } = context;
  // A boolean leaf is usually a literal, which would fold too many branches at compile time.
  if (depth <= 0 && (type !== 'boolean' || choose.drawBoolean(0.3))) return generateLeaf(context, type);
  const generateOperand: OperandGenerator = (as) =>
    generateExpression(context, as, depth - choose.drawInteger(1, 2));
  const arrays = context.arrays.filter((array) => getElementType(array.type) === type);
  const helpers = context.helpers.filter(({ result }) => result === type);
  const targets = context.variables.filter((variable) => variable.isMutable && variable.type === type);
  const generateCall = ({ name, parameters } = choose.pickElement(helpers)): string =>
    `${name}(${parameters.map(generateOperand).join(', ')})`;
  return choose.pickWeightedOption([
    [20, () => choose.pickWeightedOption(FORMS[type](context, generateOperand))],
    [
      arrays.length > 0 && (context.loopDepth > 0 ? 10 : 4),
      () => generateElementAccess(context, choose.pickElement(arrays), depth - 1),
    ],
    [helpers.length > 0 && 3, generateCall],
    [
      2,
      () =>
        `(${generateCondition(context, depth - 1)} ? ${generateOperand(type)} : ${generateOperand(type)})`,
    ],
    [0.7, () => `(${generateOperand(type)} ${choose.pickWord('&& ||')} ${generateOperand(type)})`],
    [
      targets.length > 0,
      () => `(${generateAssignment(context, choose.pickElement(targets).name, type, depth - 1)})`,
    ],
  ]);
}

/** Returns an expression that is used only for its truthiness, so its operands may have any types. */
export function generateCondition(context: Context, depth = context.choose.drawInteger(1, 2)): string {
  const { choose } = context;
  const generateAnyOperand = (): string =>
    generateExpression(context, pickType(context), Math.max(depth - 1, 0));
  return choose.pickWeightedOption([
    [10, () => generateExpression(context, 'boolean', Math.max(depth, 1))],
    [1, generateAnyOperand],
    [depth > 0, () => `(${generateAnyOperand()} ${choose.pickWord('&& ||')} ${generateAnyOperand()})`],
  ]);
}

/** `f32` arithmetic and transcendentals, where JavaScript may differ but the two devices may not. */
export function generateInexactExpression(context: Context, depth = 3): string {
  const { choose } = context;
  if (depth === 0) return choose.drawBoolean(0.5) ? 'single' : generateLeaf(context, 'f32');
  const generateSubexpression = (): string =>
    generateInexactExpression(context, choose.drawInteger(0, depth - 1));
  return choose.pickWeightedOption([
    [
      3,
      () =>
        `(${generateSubexpression()} * ${generateSubexpression()} ${choose.pickWord('+ -')} ${generateSubexpression()})`,
    ],
    [3, () => `(${generateSubexpression()} ${choose.pickWord('+ - * /')} ${generateSubexpression()})`],
    [
      1,
      () =>
        `(${generateSubexpression()} ${choose.pickWord('+ - * /')} ${generateConstant(context, 'number')})`,
    ],
    [1, () => `(-${generateSubexpression()})`],
    [0.3, () => `Math.${choose.pickWord('sqrt exp log sin cos tanh atan cbrt')}(${generateSubexpression()})`],
    [0.1, () => `f32(Math.${choose.pickWord('exp log sin')}(f64(${generateSubexpression()})))`],
    [
      0.1,
      () =>
        `Math.${choose.pickWord('pow atan2 hypot')}(${generateSubexpression()}, ${generateSubexpression()})`,
    ],
  ]);
}
