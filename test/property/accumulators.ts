// Generates sums of `f32` values in variables that must be `f64`, as they are in JavaScript.
import { createInnerContext, type Context } from './context.js';
import { generateExpression } from './expressions.js';
import { generateLoop } from './loops.js';
import { declareAndObserve } from './outputs.js';

/** Declares an accumulator that starts from a literal or is annotated `number`, and adds to it in any loop. */
export function generateFloatAccumulator(context: Context): string[] {
  const { choose, createName } = context;
  const name = createName('sum');
  // With 2^24 in the sum, f32 arithmetic would lose the fractions of the other terms.
  const generateTerm = (scope: Context): string =>
    choose.drawBoolean(0.2) ? 'f32(16777216)' : generateExpression(scope, 'f32', 1);
  const generateUpdates = (scope: Context): string[] =>
    choose.generateList(
      1,
      2,
      () => `${name} ${choose.pickElement(['+=', '+=', '-=', `= ${name} +`])} ${generateTerm(scope)};`,
    );
  const generateTupleLoop = (): string[] => {
    const [element, scope] = [createName('element'), createInnerContext(context)];
    const tuple = `[${choose.generateList(2, 3, () => generateTerm(context)).join(', ')}]`;
    scope.variables.push({ name: element, type: 'f32' });
    const body = [`${name} += ${element};`, ...(choose.drawBoolean(0.3) ? generateUpdates(scope) : [])];
    return choose.pickElement([
      [`for (const ${element} of ${tuple}) {`, ...body, '}'],
      [`${tuple}.${choose.pickWord('forEach forEach map')}((${element}) => {`, ...body, 'return 0;', '});'],
      [`${name} += ${tuple}.reduce((sum, term) => sum + term, 0);`],
    ]);
  };
  const isAnnotated = choose.drawBoolean(0.4);
  return [
    isAnnotated
      ? `let ${name}: number = ${generateTerm(context)};`
      : `let ${name} = ${choose.pickWord('0 0 0 1 0.5')};`,
    ...choose.pickWeightedOption([
      [3, () => generateLoop(context, generateUpdates)],
      [2, generateTupleLoop],
      [isAnnotated, () => generateUpdates(context)],
    ]),
    ...declareAndObserve(context, { name, type: 'number', isMutable: true }),
  ];
}
