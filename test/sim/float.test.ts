// Floating-point instructions against exact arithmetic.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toFloatBits, evaluateInstruction, decodeFloatBits, wrapToType } from './evaluate.js';
import { runPerThread, runPtx } from './harness.js';

type Width = 32 | 64;

/** Exact values are integers in units of 2^-SCALE, which holds the product of any two doubles. */
const SCALE = 2148n;
const SIGNIFICAND_BITS = { 32: 23n, 64: 52n };
const BIAS = { 32: 127n, 64: 1023n };

/** Returns the exact magnitude that the unsigned `bits` encode. The bits of infinity give the next power of two. */
function computeMagnitude(bits: bigint, width: Width): bigint {
  const fractionBits = SIGNIFICAND_BITS[width];
  const exponent = bits >> fractionBits || 1n;
  return (bits - ((exponent - 1n) << fractionBits)) << (SCALE + exponent - BIAS[width] - fractionBits);
}

function toExact(value: number): bigint {
  return BigInt(Math.sign(value)) * computeMagnitude(toFloatBits(Math.abs(value), 64), 64);
}

/** Rounds by a binary search over bit patterns, an algorithm that is independent of the simulator. */
function roundExactValue(value: bigint, width: Width, rounding = 'rn'): number {
  const size = value < 0n ? -value : value;
  let below = 0n;
  let above = toFloatBits(Infinity, width);
  while (above - below > 1n) {
    const middle = (below + above) / 2n;
    if (computeMagnitude(middle, width) <= size) below = middle;
    else above = middle;
  }
  const excess = 2n * size - computeMagnitude(below, width) - computeMagnitude(above, width);
  const roundsAway =
    rounding === 'rn'
      ? excess > 0n || (excess === 0n && above % 2n === 0n)
      : rounding === (value < 0n ? 'rm' : 'rp') && computeMagnitude(below, width) !== size;
  return (value < 0n ? -1 : 1) * decodeFloatBits(roundsAway ? above : below, width);
}

async function evaluateOnFloats(
  opcode: string,
  to: Width,
  from: Width,
  cases: number[][],
): Promise<number[]> {
  const types = [`b${to}` as const, ...cases[0].map(() => `b${from}` as const)];
  const operands = cases.map((values) => values.map((value) => toFloatBits(value, from)));
  return (await evaluateInstruction(opcode, types, operands)).map((bits) => decodeFloatBits(bits, to));
}

function drawSamples<Item>(arbitrary: fc.Arbitrary<Item>, numRuns: number): Promise<Item[]> {
  return fc.sample(arbitrary, { seed: 7, numRuns });
}

describe.each([32, 64] as const)('f%i', (width) => {
  const fractionBits = Number(SIGNIFICAND_BITS[width]);
  const bias = Number(BIAS[width]);
  const roundToWidth = (value: number): number => (width === 32 ? Math.fround(value) : value);
  const sign = fc.constantFrom(1, -1);
  const finite = (width === 32 ? fc.float : fc.double)({ noNaN: true, noDefaultInfinity: true });
  const evaluateFma = (cases: number[][]): Promise<number[]> =>
    evaluateOnFloats(`fma.rn.f${width}`, width, width, cases);

  async function expectExactFma(all: number[][]): Promise<void> {
    const cases = all.filter((values) => values.every((value) => Number.isFinite(value) && value !== 0));
    const expected = cases.map(([a, b, c]) =>
      roundExactValue(((toExact(a) * toExact(b)) >> SCALE) + toExact(c), width),
    );
    expect(await evaluateFma(cases)).toEqual(expected);
  }

  test('fma of any operands, subnormal and overflowing too', async () =>
    expectExactFma(await drawSamples(fc.tuple(finite, finite, finite), 1500)));

  test('fma that cancels', async () => {
    const pairs = await drawSamples(
      fc.tuple(finite, fc.double({ min: 0.5, max: 2, noNaN: true }).map(roundToWidth)),
      500,
    );
    return expectExactFma(pairs.map(([a, b]) => [a, b, -roundToWidth(a * b)]));
  });

  test('fma next to a tie', async () => {
    // (1 + e)(1 - e) is slightly less than 1, and is scaled to be that much of half the addend's ulp.
    const exponent = fc.oneof(fc.integer({ min: -40, max: 40 }), fc.constantFrom(1 - bias, 2 - bias, bias));
    const small = fc.integer({ min: 1, max: 9 });
    const cases = (await drawSamples(fc.tuple(exponent, small, small, sign, sign, sign), 1000)).map(
      ([power, steps, ulps, side, productSign, addendSign]) => {
        const half = power - fractionBits - 1;
        const a = (1 + steps * 2 ** -fractionBits) * 2 ** Math.floor(half / 2);
        const b = (1 + side * steps * 2 ** -fractionBits) * 2 ** Math.ceil(half / 2);
        const significand =
          ulps > 6
            ? 2 - (ulps - 6) * 2 ** -fractionBits
            : ulps > 3
              ? ulps * 2 ** -fractionBits
              : 1 + ulps * 2 ** -fractionBits;
        return [productSign * a, b, addendSign * significand * 2 ** power].map(roundToWidth);
      },
    );
    return expectExactFma(cases);
  });

  test('fma of zeros and infinities', async () => {
    const [huge, tiny] = [2 ** bias, 2 ** -bias];
    const cases = [
      [huge, huge, -Infinity],
      [0, Infinity, 1],
      [-0, 1, -0],
      [-0, 1, 0],
      [tiny, -tiny, 0],
      [huge, 2, -huge],
      [3, 1, -3],
    ];
    expect(await evaluateFma(cases)).toEqual([-Infinity, NaN, -0, 0, -0, huge, 0]);
  });

  test('min and max ignore NaN and order the zeros', async () => {
    const cases = [
      [NaN, 1],
      [1, NaN],
      [NaN, NaN],
      [0, -0],
      [-0, 0],
    ];
    expect(await evaluateOnFloats(`min.f${width}`, width, width, cases)).toEqual([1, 1, NaN, -0, -0]);
    expect(await evaluateOnFloats(`max.f${width}`, width, width, cases)).toEqual([1, 1, NaN, 0, 0]);
  });

  test('copysign takes the sign of its first operand', async () => {
    expect(
      await evaluateOnFloats(`copysign.f${width}`, width, width, [
        [-0, 3],
        [1, -2],
      ]),
    ).toEqual([-3, 2]);
  });

  test('comparisons of less, equal, greater and unordered operands', async () => {
    const truths = {
      eq: '0100',
      ne: '1010',
      lt: '1000',
      le: '1100',
      gt: '0010',
      ge: '0110',
      equ: '0101',
      neu: '1011',
      ltu: '1001',
      leu: '1101',
      gtu: '0011',
      geu: '0111',
      num: '1110',
      nan: '0001',
    };
    const cases = [-1, -0, 1, NaN].map((value) => [toFloatBits(value, width), 0n]);
    for (const [name, truth] of Object.entries(truths)) {
      const results = await evaluateInstruction(
        `setp.${name}.f${width}`,
        ['pred', `b${width}`, `b${width}`],
        cases,
      );
      expect([name, results.join('')]).toEqual([name, truth]);
    }
  });

  test.each(['rn', 'rz', 'rm', 'rp'])('cvt.%s from integers', async (rounding) => {
    const nearTie = fc
      .tuple(fc.bigInt(25n, 63n), fc.bigInt(0n, 3n), fc.bigInt(-1n, 1n))
      .map(
        ([power, halves, delta]) => (1n << power) + (halves << (power - BigInt(fractionBits + 1))) + delta,
      );
    const integers = await drawSamples(
      fc.oneof(
        fc.bigInt(-(2n ** 63n), 2n ** 63n),
        nearTie,
        nearTie.map((value) => -value),
      ),
      200,
    );
    for (const from of ['s32', 'u32', 's64', 'u64']) {
      const bits = from.endsWith('32') ? 32 : 64;
      const values = integers.map((value) => wrapToType(from, value));
      const results = await evaluateInstruction(
        `cvt.${rounding}.f${width}.${from}`,
        [`b${width}`, `b${bits}`],
        values.map((value) => [value]),
      );
      expect(results.map((result) => decodeFloatBits(result, width))).toEqual(
        values.map((value) => roundExactValue(value << SCALE, width, rounding)),
      );
    }
  });

  test.each(['s8', 'u16', 's32', 'u32', 's64', 'u64'])('cvt to %s saturates', async (to) => {
    const bits = Number(to.slice(1));
    const minimum = to.startsWith('s') ? -(1n << BigInt(bits - 1)) : 0n;
    const maximum = minimum + (1n << BigInt(bits)) - 1n;
    const values = [0, 0.9, 100.5, 2 ** 31, 2 ** 32, 2 ** 40 + 2 ** 20, 2 ** 63, 2 ** 64, 1e30].flatMap(
      (value) => [value, -value],
    );
    const cases = [...values, Infinity, -Infinity, NaN].map((value) => [toFloatBits(value, width)]);
    const results = await evaluateInstruction(
      `cvt.rzi.${to}.f${width}`,
      [bits === 64 ? 'b64' : 'b32', `b${width}`],
      cases,
    );
    const clamped = values.map((value) =>
      value < minimum ? minimum : value > maximum ? maximum : BigInt(Math.trunc(value)),
    );
    const resultForNaN = width === 64 || bits === 64 ? 1n << BigInt(bits - 1) : 0n;
    const truncateBits = (value: bigint): bigint => BigInt.asUintN(bits, value);
    expect(results.map(truncateBits)).toEqual([...clamped, maximum, minimum, resultForNaN].map(truncateBits));
  });

  test.each([
    ['rni', [-2, -2, -0, 0, 2, 2, 3]],
    ['rzi', [-2, -1, -0, 0, 1, 2, 2]],
    ['rmi', [-3, -2, -1, 0, 1, 2, 2]],
    ['rpi', [-2, -1, -0, 1, 2, 3, 3]],
  ])('cvt.%s to an integral float', async (rounding, expected) => {
    const cases = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.75].map((value) => [value]);
    expect(await evaluateOnFloats(`cvt.${rounding}.f${width}.f${width}`, width, width, cases)).toEqual(
      expected,
    );
  });
});

test.each(['rn', 'rz', 'rm', 'rp'])('cvt.%s.f32.f64', async (rounding) => {
  const scaled = fc
    .tuple(fc.integer(), fc.integer({ min: -190, max: 110 }))
    .map(([integer, power]) => integer * 2 ** power);
  const values = (await drawSamples(scaled, 600)).filter((value) => value !== 0);
  const results = await evaluateOnFloats(
    `cvt.${rounding}.f32.f64`,
    32,
    64,
    values.map((value) => [value]),
  );
  expect(results).toEqual(values.map((value) => roundExactValue(toExact(value), 32, rounding)));
});

test('.ftz flushes operands and results, and .sat clamps', async () => {
  const cases = [
    [-(2 ** -130), 2 ** 30],
    [2 ** -100, 2 ** -30],
    [2 ** -126, 1],
  ];
  expect(await evaluateOnFloats('mul.ftz.f32', 32, 32, cases)).toEqual([-0, 0, 2 ** -126]);
  expect(await evaluateOnFloats('cvt.sat.f32.f32', 32, 32, [[NaN], [-3], [0.5], [7]])).toEqual([
    0, 0, 0.5, 1,
  ]);
});

test('a signalling NaN keeps its bits through moves, memory and shuffles', async () => {
  const body = `
    .shared .align 4 .b8 cell[4];
    mov.f32 %r1, 0f7F800123;
    st.shared.f32 [cell], %r1;
    bar.sync 0;
    ld.shared.f32 %r2, [cell];
    setp.eq.s32 %p0, %thread, 0;
    selp.f32 %r3, %r2, 0f00000000, %p0;
    shfl.sync.idx.b32 %r0, %r3, 0, 31, -1;`;
  expect(await runPerThread(body, 2)).toEqual([0x7f800123, 0x7f800123]);
});

test('atom.add.f32 flushes subnormals in global memory only', async () => {
  const { words } = await runPtx(`
    .shared .align 4 .b8 cell[4];
    st.shared.b32 [cell], 1;
    red.shared.add.f32 [cell], 0f00000002;
    ld.shared.b32 %r0, [cell];
    st.global.v2.b32 [%data], {%r0, %r0};
    red.global.add.f32 [%data+4], 0f00000002;`);
  expect(words.slice(0, 2)).toEqual([3, 0]);
});
