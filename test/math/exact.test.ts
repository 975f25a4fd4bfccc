import { describe, expect, test } from 'vitest';
import { kernel, type i32, type u32 } from 'warpstep';
import { evaluateInKernel, getMathFunction, computeRemainder, ONE_THREAD } from './evaluate.js';
import { FloatGenerator, FLOAT_TYPES, generateRemainderArguments, listSpecialValues } from './inputs.js';

type Case = [args: number[], expected: number];

const createInclusiveRange = (first: number, last: number): number[] =>
  Array.from({ length: last - first + 1 }, (_, i) => first + i);

describe.each(FLOAT_TYPES)('in %s', (type) => {
  const { precision, minExponent, maxExponent, round } = new FloatGenerator(type).limits;
  const exponents = createInclusiveRange(minExponent, maxExponent - 1);
  const isRepresentable = (integer: bigint): boolean => integer < 1n << BigInt(precision);

  async function expectExactResults(fn: (...args: number[]) => number, cases: Case[]): Promise<void> {
    const results = await evaluateInKernel(
      type,
      fn,
      cases.map(([args]) => args),
    );
    const outcomes = cases.map(([args, expected], i) => ({
      args,
      expected: round(expected),
      result: results[i],
    }));
    expect(outcomes.filter(({ expected, result }) => !Object.is(expected, result)).slice(0, 5)).toEqual([]);
  }

  test('every power of two, and its logarithm', async () => {
    await expectExactResults(
      Math.pow,
      exponents.map((k) => [[2, k], 2 ** k]),
    );
    await expectExactResults(
      Math.pow,
      exponents.map((k) => [[0.5, -k], 2 ** k]),
    );
    await expectExactResults(
      Math.log2,
      exponents.map((k) => [[2 ** k], k]),
    );
  });

  test('representable integer powers and roots', async () => {
    const generator = new FloatGenerator(type);
    const bases = [
      ...createInclusiveRange(3, 300),
      ...createInclusiveRange(1, 2000).map(() => generator.drawInteger(3, 2 ** generator.drawInteger(9, 26))),
    ];
    const cases = bases.flatMap((base) =>
      createInclusiveRange(1, 34).flatMap((n): Case[] => {
        const integer = BigInt(base) ** BigInt(n);
        if (!isRepresentable(integer)) return [];
        const shift = generator.drawInteger(
          Math.ceil(minExponent / n),
          Math.floor((maxExponent - precision) / n),
        );
        const power = Number(integer);
        return [
          [[base, n], power],
          [[-base, n], n % 2 ? -power : power],
          [[base * 2 ** shift, n], power * 2 ** (shift * n)],
          [[power, 1], power],
          ...(n === 2 || n === 4 ? [[[power, 1 / n], base] as Case] : []),
        ];
      }),
    );
    await expectExactResults(Math.pow, cases);
  });

  test('powers of ten, and their logarithms', async () => {
    const representable = createInclusiveRange(0, 30).filter((k) => isRepresentable(5n ** BigInt(k)));
    await expectExactResults(
      Math.pow,
      representable.map((k) => [[10, k], Number(`1e${k}`)]),
    );
    const maxDecimalExponent = Math.floor(maxExponent * Math.log10(2));
    await expectExactResults(
      Math.log10,
      createInclusiveRange(1 - maxDecimalExponent, maxDecimalExponent).map((k) => [[Number(`1e${k}`)], k]),
    );
  });

  test('cube roots of cubes', async () => {
    const generator = new FloatGenerator(type);
    const roots = createInclusiveRange(1, 3000).map(
      () =>
        generator.drawInteger(1, Math.floor(2 ** (precision / 3)) - 1) *
        2 ** generator.drawInteger(Math.ceil(minExponent / 3), Math.floor((maxExponent - precision) / 3)),
    );
    await expectExactResults(
      Math.cbrt,
      roots.flatMap((x) => [x, -x]).map((x) => [[x * x * x], x]),
    );
  });

  test('Pythagorean triples, even where the squares round, overflow or underflow', async () => {
    const generator = new FloatGenerator(type);
    const cases = createInclusiveRange(1, 3000).map((): Case => {
      const [m, n] = [0, 1].map(() =>
        generator.drawInteger(1, 2 ** generator.drawInteger(1, (precision - 1) >> 1)),
      );
      const unit = 2 ** generator.drawInteger(minExponent, maxExponent - precision - 1);
      return [[(m * m - n * n) * unit, 2 * m * n * unit], (m * m + n * n) * unit];
    });
    await expectExactResults(Math.hypot, [[[3, 4], 5], ...cases]);
  });

  test.each<[string, number, number]>([
    ['atan', 1, Math.PI / 4],
    ['asin', 1, Math.PI / 2],
    ['acos', -1, Math.PI],
    ['acos', 1, 0],
    ['acosh', 1, 0],
    ['sin', Math.PI / 2, 1],
    ['cos', Math.PI, -1],
    ['exp', 0, 1],
    ['log', 1, 0],
    ['log', 2, Math.LN2],
    ['log', 10, Math.LN10],
  ])('%s(%d) is the nearest float to %d', (name, x, expected) =>
    expectExactResults(getMathFunction(name), [[[x], expected]]),
  );

  test('% matches JavaScript', () =>
    expectExactResults(
      computeRemainder,
      generateRemainderArguments(new FloatGenerator(type), 6000).map(([x, y]) => [[x, y], x % y]),
    ));

  test.each([
    ['round', Math.round],
    ['sign', Math.sign],
    ['f16round', Math.f16round],
  ])('%s matches JavaScript', (name, computeExpected) => {
    const generator = new FloatGenerator(type);
    const values = [
      ...listSpecialValues(type).flatMap((x) => [x, x / 2]),
      ...createInclusiveRange(1, 1000).flatMap(() => [
        generator.drawBitPattern(),
        generator.drawLogUniformValue(-28, precision + 2),
        generator.drawNearbyValue(generator.drawInteger(-4, 4) + 0.5),
        generator.drawInteger(-9000, 9000) * 2 ** generator.drawInteger(-27, 4),
        generator.drawNearbyValue(65520),
      ]),
    ].map(round);
    return expectExactResults(
      getMathFunction(name),
      values.map((x) => [[x], computeExpected(x)]),
    );
  });
});

test('round, sign and clz32 take integers, and clz32 takes floats', async () => {
  const applyFunctions = (x: number): number[] => [Math.round(x), Math.sign(x), Math.clz32(x)];
  const applyToEachType = kernel((a: i32, b: u32, x: number) => [
    applyFunctions(a),
    applyFunctions(b),
    applyFunctions(a + b),
    applyFunctions(x),
  ]);
  for (const [a, b, x] of [
    [0, 0, NaN],
    [-(2 ** 31), 2 ** 32 - 1, 2 ** 32 + 5.5],
    [2 ** 31 - 1, 2 ** 32 - 1, -0.25],
    [-7, 1, 1e300],
  ]) {
    expect(await applyToEachType.with(ONE_THREAD).run(a, b, x)).toEqual([
      applyFunctions(a),
      applyFunctions(b),
      applyFunctions(a + b),
      applyFunctions(x),
    ]);
  }
});

test('integer arguments are computed in f64', async () => {
  const computePowers = kernel((k: i32) => [2 ** k, 10 ** -k, Math.hypot(k, 4), Math.exp(k - 2), k % 2.5]);
  expect(await computePowers.with(ONE_THREAD).run(3)).toEqual([8, 0.001, 5, Math.E, 0.5]);
});
