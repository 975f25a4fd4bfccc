// `x ** n` for a constant `n`.
import { expect, test } from 'vitest';
import { kernel, type f32 } from 'warpstep';
import { evaluateInKernel } from './evaluate.js';
import { FloatGenerator, FLOAT_TYPES, listSpecialValues } from './inputs.js';
import { computeUlpError } from './oracle.js';

const SPECIALIZED_EXPONENTS = [0.5, -0.5, 1, -1, 3, 4, 5, 7, 32, -2, -3, -31];

test.each(
  FLOAT_TYPES.flatMap((type) => [...SPECIALIZED_EXPONENTS, 0, 1.5, 33].map((n) => [type, n] as const)),
)('in %s, x ** %d is within 2 ulp, and has the special values of ECMAScript', async (type, n) => {
  const generator = new FloatGenerator(type);
  // The range of exponents is wide enough for results to overflow and underflow.
  const exponentLimit = Math.min(
    generator.limits.maxExponent,
    Math.ceil((1.2 * generator.limits.maxExponent) / Math.abs(n)),
  );
  const randomBases = Array.from(
    { length: 400 },
    (_, i) => (i % 2 ? -1 : 1) * generator.drawLogUniformValue(-exponentLimit, exponentLimit),
  );
  const bases = [...listSpecialValues(type), ...randomBases];
  const results = await evaluateInKernel(
    type,
    (x) => x ** n,
    bases.map((x) => [x]),
  );
  bases.forEach((x, i) =>
    expect(computeUlpError(type, 'pow', [x, n], results[i]), `${x} gave ${results[i]}`).toBeLessThan(2),
  );
});

test.each(SPECIALIZED_EXPONENTS)('x ** %d takes fewer instructions than pow', (n) => {
  const countFloatInstructions = (ptx: string) => ptx.match(/\.rn\.f32/g)?.length ?? 0;
  const [constant, general] = [
    kernel((x: f32) => x ** n).ptx(1),
    kernel((x: f32, y: f32) => x ** y).ptx(1, 1),
  ];
  expect(countFloatInstructions(constant)).toBeLessThan(
    countFloatInstructions(general) / (Math.abs(n) < 8 ? 3 : 1.5),
  );
});

test('a representable power is exact', async () => {
  expect(
    await kernel((x: f32) => [x ** 3, x ** 7, (x * x) ** 0.5, Math.pow(x + 1, -5)])
      .with({ blocks: 1, threadsPerBlock: 1 })
      .run(7),
  ).toEqual([343, 823543, 7, 2 ** -15]);
});
