// Generates calls of `loadVector` and `storeVector`, at any alignment and sometimes out of bounds.
import type { Context } from '../context.js';
import { generateExpression } from '../expressions.js';
import { declareAndObserve } from '../outputs.js';
import { getElementType } from '../values.js';

export function generateVectorStatement(context: Context): string[] {
  const { choose, createName, counters } = context;
  const array = choose.pickElement(context.arrays);
  const type = getElementType(array.type);
  const length = choose.pickElement([1, 2, 2, 3, 4, 4, 5]);
  const index = choose.pickWeightedOption([
    [6, () => choose.pickWord('0 1 2 row%4 row%4 count&3')],
    [counters.length > 0 && 3, () => `${choose.pickElement(counters)} & 3`],
    [0.5, () => `${array.name}.length - ${length} + (row % 12 === 11 ? 1 : 0)`],
    [0.5, () => generateExpression(context, choose.pickElement(['integer', 'number']), 1)],
  ]);
  if (array.isWritable && choose.drawBoolean(0.5)) {
    const generateElement = (): string =>
      generateExpression(
        context,
        type === 'bigint' ? type : choose.pickElement(['integer', 'number', 'f32']),
        1,
      );
    return [`storeVector(${array.name}, ${index}, [${Array.from({ length }, generateElement).join(', ')}]);`];
  }
  const variables = Array.from({ length }, () => ({ name: createName('v'), type }));
  return [
    `const [${variables.map(({ name }) => name).join(', ')}] = loadVector(${array.name}, ${index}, ${length});`,
    ...declareAndObserve(context, ...variables),
  ];
}
