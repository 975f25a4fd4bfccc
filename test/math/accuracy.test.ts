import { describe, expect, test } from 'vitest';
import { evaluateInKernel, findWorstOutcome } from './evaluate.js';
import {
  FloatGenerator,
  FLOAT_TYPES,
  FUNCTION_NAMES,
  generateArgumentLists,
  listSpecialArguments,
  listSpecialPairs,
} from './inputs.js';

const SAMPLE_COUNTS = { f32: 6000, f64: 1200 };

/** These angles are so close to a multiple of pi / 2 that range reduction cancels more bits than a float has. */
const WORST_CASE_ANGLES = {
  f32: [16367173 * 2 ** 72, 252.89820861816406],
  f64: [6381956970095103 * 2 ** 797],
};

describe.each(FLOAT_TYPES)('in %s', (type) => {
  async function expectWithin2Ulp(name: string, argumentLists: number[][]): Promise<void> {
    const { args, result, ulp } = await findWorstOutcome(type, name, argumentLists);
    expect(ulp, `${name}(${args.join(', ')}) gave ${result}`).toBeLessThan(2);
  }

  test.each(FUNCTION_NAMES)('%s is within 2 ulp, and has the special values of ECMAScript', (name) =>
    expectWithin2Ulp(name, [
      ...listSpecialArguments(type, name),
      ...generateArgumentLists(new FloatGenerator(type), name, SAMPLE_COUNTS[type]),
    ]),
  );

  test.each(['sin', 'cos', 'tan'])(
    '%s is within 2 ulp at every exponent and near multiples of pi / 2',
    (name) => {
      const generator = new FloatGenerator(type);
      const angles = Array.from({ length: generator.limits.maxExponent }, (_, exponent) =>
        generator.drawLogUniformValue(exponent, exponent + 1),
      );
      const worstCases = WORST_CASE_ANGLES[type].flatMap((x) => [x, -x, 2 * x]);
      return expectWithin2Ulp(
        name,
        [...angles, ...worstCases].map((x) => [x]),
      );
    },
  );

  test.each([1, 3, 12])('hypot takes %i arguments', (count) => {
    const generator = new FloatGenerator(type);
    const { minExponent, maxExponent } = generator.limits;
    const argumentLists = Array.from({ length: 300 }, () => {
      const exponent = generator.drawInteger(minExponent + 3, maxExponent);
      return Array.from({ length: count }, () => generator.drawLogUniformValue(exponent - 3, exponent));
    });
    const specials = listSpecialPairs(type).map((pair) =>
      Array.from({ length: count }, (_, i) => pair[i % 2]),
    );
    return expectWithin2Ulp('hypot', [...argumentLists, ...specials]);
  });

  test('** takes a constant as its base or its exponent', async () => {
    const sumPowers = (x: number): number => {
      'use gpu';
      return x ** 0.5 + 2 ** x;
    };
    expect(await evaluateInKernel(type, sumPowers, [[0], [4], [9], [Infinity]])).toEqual([
      1,
      18,
      515,
      Infinity,
    ]);
  });
});
