// Generates a class with a subclass, and statements that create, change and choose among their instances.
import {
  createInnerContext,
  pickType,
  type ClassHierarchy,
  type Context,
  type Variable,
} from '../context.js';
import { generateAssignment, generateCondition, generateExpression } from '../expressions.js';
import { generateLoop } from '../loops.js';
import { declareAndObserve } from '../outputs.js';

/** Declares `Base`, with a public field and a private one behind accessors, and `Derived`, which overrides a method. */
export function generateClasses(module: Context): [ClassHierarchy, string[]] {
  const [first, second, parameter, result] = Array.from({ length: 4 }, () => pickType(module));
  const createMethodContext = (secondName: string): Context => {
    const context = createInnerContext(module, { loopDepth: 1 });
    context.variables.push(
      { name: 'this.first', type: first },
      { name: secondName, type: second },
      { name: 'argument', type: parameter },
    );
    return context;
  };
  const [base, derived] = ['this.#second', 'this.second'].map(createMethodContext);
  const toMethod = (name: string, ...body: string[]): string[] => [
    `${name}(argument) {`,
    'const count = Base.SCALE, row = count ^ 5;',
    ...body,
    '}',
  ];
  const lines = [
    'class Base {',
    `static SCALE = ${module.choose.drawInteger(0, 7)};`,
    'first;',
    '#second;',
    'constructor(first, second) { this.first = first; this.#second = second; }',
    'get second() { return this.#second; }',
    'set second(value) { this.#second = value; }',
    ...toMethod('getValue', `return ${generateExpression(base, result, 2)};`),
    ...toMethod(
      'updateFields',
      `${generateAssignment(base, 'this.first', first, 1)};`,
      `if (${generateCondition(base)}) ${generateAssignment(base, 'this.#second', second, 1)};`,
      'return this.getValue(argument);',
    ),
    ...toMethod(
      'getNext',
      `return new Base(${generateExpression(base, first, 1)}, ${generateExpression(base, second, 1)});`,
    ),
    '}',
    'class Derived extends Base {',
    ...toMethod(
      'getValue',
      `return ${generateCondition(derived)} ? super.getValue(argument) : ${generateExpression(derived, result, 1)};`,
    ),
    '}',
  ];
  return [{ fields: [first, second], parameter, result }, lines];
}

export function generateInstanceStatement(
  context: Context,
  { fields, parameter, result }: ClassHierarchy,
): string[] {
  const { choose, createName, helpers } = context;
  const name = createName('instance');
  const generateNew = (className = choose.pickWord('Base Derived')): string =>
    `new ${className}(${fields.map((type) => generateExpression(context, type, 1)).join(', ')})`;
  const getFields = (isMutable: boolean): Variable[] =>
    ['first', 'second'].map((key, index) => ({ name: `${name}.${key}`, type: fields[index], isMutable }));
  const declareMethods = (...methods: string[]): void =>
    void helpers.push(
      ...methods.map((method) => ({ name: `${name}.${method}`, parameters: [parameter], result })),
    );
  const generateMutatedInstance = (): string[] => {
    const lines = [
      `const ${name} = ${generateNew()};`,
      `${name}.updateFields(${generateExpression(context, parameter, 1)});`,
    ];
    declareMethods('getValue', 'updateFields');
    return [...lines, ...declareAndObserve(context, ...getFields(true))];
  };
  const generateReplacedInstance = (): string[] => {
    const generateStep = (body: Context): string[] => [
      `if (${generateCondition(body)}) ${name} = ${name}.getNext(${generateExpression(body, parameter, 1)});`,
    ];
    const lines = [`let ${name} = ${generateNew('Base')};`, ...generateLoop(context, generateStep)];
    declareMethods('getValue');
    return [...lines, ...declareAndObserve(context, ...getFields(false))];
  };
  const generateDispatch = (): string[] => {
    const [value, test, chosen] = [
      createName('v'),
      createName('v'),
      `${name}[${choose.pickWord('row count')} & 1]`,
    ];
    return [
      `const ${name} = [${generateNew()}, ${generateNew()}];`,
      `const ${value} = ${chosen}.getValue(${generateExpression(context, parameter, 0)});`,
      `const ${test} = ${chosen} instanceof Derived;`,
      ...declareAndObserve(context, { name: value, type: result }, { name: test, type: 'boolean' }),
    ];
  };
  return choose.pickWeightedOption([
    [2, generateMutatedInstance],
    [context.loopDepth < 2, generateReplacedInstance],
    [1, generateDispatch],
  ]);
}
