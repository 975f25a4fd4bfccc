import { expect, test } from 'vitest';
import { fastMath, kernel } from 'warpstep';
import { evaluateInKernel, ONE_THREAD } from './evaluate.js';
import { FloatGenerator } from './inputs.js';

interface ErrorSpecification {
  generateArguments: (generator: FloatGenerator) => number[];
  computeExpected: (...args: number[]) => number;
  /** Returns the absolute error that the documentation allows. */
  getBound: (expected: number, ...args: number[]) => number;
}

/** The largest relative size of an `f32` ulp. */
const ULP = 2 ** -23;

const generateAngle: ErrorSpecification['generateArguments'] = (generator) => [
  generator.drawUniformValue(-Math.PI, Math.PI),
];
const generatePositiveValue: ErrorSpecification['generateArguments'] = (generator) => [
  Math.abs(
    generator.drawInteger(0, 1)
      ? generator.drawLogUniformValue(-1, 1)
      : generator.drawLogUniformValue(-100, 100),
  ),
];
const createRelativeBound =
  (error: number): ErrorSpecification['getBound'] =>
  (expected) =>
    Math.abs(expected) * error;
const createLogarithmBound =
  (error: number): ErrorSpecification['getBound'] =>
  (expected, x) =>
    x > 0.5 && x < 2 ? 2 ** -22 : Math.abs(expected) * error;

const SPECIFICATIONS: Record<keyof typeof fastMath, ErrorSpecification> = {
  sin: { generateArguments: generateAngle, computeExpected: Math.sin, getBound: () => 2 ** -20.5 },
  cos: { generateArguments: generateAngle, computeExpected: Math.cos, getBound: () => 2 ** -20.5 },
  tan: {
    generateArguments: (generator) => [generator.drawUniformValue(-1, 1)],
    computeExpected: Math.tan,
    getBound: () => 2 ** -17.5,
  },
  exp: {
    generateArguments: (generator) => [generator.drawUniformValue(-80, 80)],
    computeExpected: Math.exp,
    getBound: (expected, x) => expected * (3 + Math.abs(x)) * ULP,
  },
  exp2: {
    generateArguments: (generator) => [generator.drawUniformValue(-120, 120)],
    computeExpected: (x) => 2 ** x,
    getBound: createRelativeBound(2.5 * ULP),
  },
  log: {
    generateArguments: generatePositiveValue,
    computeExpected: Math.log,
    getBound: createLogarithmBound(2 ** -21),
  },
  log2: {
    generateArguments: generatePositiveValue,
    computeExpected: Math.log2,
    getBound: createLogarithmBound(2 ** -22),
  },
  pow: {
    generateArguments: (generator) => [
      generator.drawUniformValue(0.01, 100),
      generator.drawUniformValue(-10, 10),
    ],
    computeExpected: Math.pow,
    getBound: (expected, x, y) =>
      expected * (3 + 2 * Math.abs(y) * Math.max(1, Math.abs(Math.log2(x)))) * ULP,
  },
  sqrt: {
    generateArguments: generatePositiveValue,
    computeExpected: Math.sqrt,
    getBound: createRelativeBound(ULP),
  },
  rsqrt: {
    generateArguments: generatePositiveValue,
    computeExpected: (x) => 1 / Math.sqrt(x),
    getBound: createRelativeBound(2 ** -22.9),
  },
  reciprocal: {
    generateArguments: generatePositiveValue,
    computeExpected: (x) => 1 / x,
    getBound: createRelativeBound(ULP),
  },
  divide: {
    generateArguments: (generator) => [
      generator.drawLogUniformValue(-50, 50),
      generator.drawLogUniformValue(-50, 50),
    ],
    computeExpected: (a, b) => a / b,
    getBound: createRelativeBound(2 * ULP),
  },
  tanh: {
    generateArguments: (generator) => [generator.drawLogUniformValue(-12, 8)],
    computeExpected: Math.tanh,
    getBound: () => 2 ** -21,
  },
};

test.each(Object.entries(SPECIFICATIONS))(
  'fastMath.%s is within its documented error bound',
  async (name, { generateArguments, computeExpected, getBound }) => {
    const random = new FloatGenerator('f32');
    const argumentLists = Array.from({ length: 2000 }, () => generateArguments(random));
    const results = await evaluateInKernel('f32', fastMath[name as keyof typeof fastMath], argumentLists);
    const isWithinBound = (args: number[], i: number): boolean =>
      Math.abs(results[i] - computeExpected(...args)) <= getBound(computeExpected(...args), ...args);
    expect(argumentLists.filter((args, i) => !isWithinBound(args, i))).toEqual([]);
  },
);

test('fastMath.tanh returns its limits at infinity, and preserves NaN and the sign of zero', async () => {
  const results = await evaluateInKernel('f32', fastMath.tanh, [[Infinity], [-Infinity], [NaN], [-0]]);
  expect(results).toEqual([1, -1, NaN, -0]);
});

test('fastMath rounds any number to f32, and needs no more than sm_70', async () => {
  const sumApproximations = kernel(
    (x: number) => fastMath.sqrt(x) + fastMath.exp2(3) + fastMath.tanh(x - 16),
  );
  expect(await sumApproximations.with(ONE_THREAD).run(16)).toBeCloseTo(12, 4);
  expect(sumApproximations.ptx(16)).toContain('.target sm_70');
});
