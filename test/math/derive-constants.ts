// Derives src/lang/math/constants.ts and prints it to stdout. The error of each fit is printed to stderr.
import * as real from './fixed-point.js';

const { BITS, LONG_BITS, ONE, toFixedPoint, divideFixedPoint, multiplyFixedPoint, toNumber } = real;

type Round = (x: number) => number;

/**
 * Specifies the approximation of `computeExact(x)` by `computeFixedTerms(x) + x ** power * P(x)`, with `P(x * x)`
 * instead if `isEven`.
 */
interface Fit {
  formula: string;
  computeExact: (x: bigint) => bigint;
  computeFixedTerms: (x: bigint) => bigint;
  power: number;
  isEven: boolean;
  range: [number, number];
  termCount: { f32: number; f64: number };
}

const computeLinearTerm = (x: bigint): bigint => x;
const raiseToPower = (x: bigint, power: number): bigint =>
  power === 0 ? ONE : multiplyFixedPoint(x, raiseToPower(x, power - 1));

function createOddFit(
  name: string,
  computeExact: Fit['computeExact'],
  limit: number,
  f32: number,
  f64: number,
): Fit {
  const formula = `${name}(x) = x + x^3 P(x^2)`;
  return {
    formula,
    computeExact,
    computeFixedTerms: computeLinearTerm,
    power: 3,
    isEven: true,
    range: [0, limit],
    termCount: { f32, f64 },
  };
}

function createGeneralFit(
  formula: string,
  computeExact: Fit['computeExact'],
  range: Fit['range'],
  f32: number,
  f64: number,
): Fit {
  return {
    formula: `${formula} = x + x^2 P(x)`,
    computeExact,
    computeFixedTerms: computeLinearTerm,
    power: 2,
    isEven: false,
    range,
    termCount: { f32, f64 },
  };
}

const FITS: Record<string, Fit> = {
  exp: createGeneralFit('exp(x) - 1', (x) => real.exp(x) - ONE, [-0.3467, 0.3467], 5, 11),
  log: createGeneralFit('log(1 + x)', (x) => real.log(ONE + x), [-0.293, 0.4143], 9, 21),
  atanh: {
    ...createOddFit('atanh', real.atanh, 0.1716, 3, 8),
    formula: 'atanh(x) = x + x^3 / 3 + x^5 P(x^2)',
    computeFixedTerms: (x) => x + raiseToPower(x, 3) / 3n,
    power: 5,
  },
  sin: createOddFit('sin', real.sin, 0.792, 3, 6),
  cos: {
    ...createOddFit('cos', real.cos, 0.792, 4, 7),
    formula: 'cos(x) = 1 + x^2 P(x^2)',
    computeFixedTerms: () => ONE,
    power: 2,
  },
  asin: createOddFit('asin', real.asin, 0.5, 5, 12),
  atan: createOddFit('atan', (x) => real.atan2(x, ONE), 1, 8, 20),
  sinh: createOddFit('sinh', real.sinh, 1, 4, 7),
  tanh: createOddFit('tanh', real.tanh, 0.625, 5, 11),
};

const NODE_COUNT = 200;
const ITERATION_COUNT = 40;
/** The normal equations are ill-conditioned, so they are solved with this many fraction bits. */
const SOLVER_BITS = 640n;

/** At one node, the relative error is `sum(coefficient[j] * basis[j]) - target`. */
interface Node {
  basis: bigint[];
  target: bigint;
}

function createNodes(
  { computeExact, computeFixedTerms, power, isEven, range: [low, high] }: Fit,
  termCount: number,
): Node[] {
  return Array.from({ length: NODE_COUNT }, (_, i) => {
    const x = toFixedPoint(low + ((high - low) * (1 - Math.cos((Math.PI * (i + 1)) / NODE_COUNT))) / 2);
    const value = computeExact(x);
    const basis = Array.from({ length: termCount }, (_, j) =>
      divideFixedPoint(raiseToPower(x, power + (isEven ? 2 : 1) * j), value),
    );
    return { basis, target: divideFixedPoint(value - computeFixedTerms(x), value) };
  });
}

function solveLeastSquares(nodes: Node[], weights: bigint[]): bigint[] {
  const size = nodes[0].basis.length;
  const rows = Array.from({ length: size }, () => Array<bigint>(size + 1).fill(0n));
  for (const [n, { basis, target }] of nodes.entries()) {
    const columns = [...basis, target];
    for (const [i, row] of rows.entries()) {
      const weighted = weights[n] * basis[i];
      for (const [j, column] of columns.entries()) row[j] += weighted * column;
    }
  }
  for (const [i, pivot] of rows.entries()) {
    for (const row of rows.filter((other) => other !== pivot)) {
      const factor = (row[i] << SOLVER_BITS) / pivot[i];
      for (const j of row.keys()) row[j] -= (factor * pivot[j]) >> SOLVER_BITS;
    }
  }
  return rows.map((row, i) => divideFixedPoint(row[size], row[i]));
}

/**
 * Returns the minimax coefficients for `nodes` by Lawson's algorithm: least squares, iteratively reweighted by the
 * error.
 */
function solveMinimax(nodes: Node[]): bigint[] {
  let weights = nodes.map(() => 1);
  let coefficients: bigint[] = [];
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    coefficients = solveLeastSquares(
      nodes,
      weights.map((weight) => toFixedPoint(weight, 60n) + 1n),
    );
    const errors = nodes.map(({ basis, target }) =>
      toNumber(basis.reduce((sum, value, j) => sum + multiplyFixedPoint(value, coefficients[j]), -target)),
    );
    const next = weights.map((weight, n) => weight * Math.abs(errors[n]));
    const largest = Math.max(...next);
    weights = next.map((weight) => weight / largest);
  }
  return coefficients;
}

/** Rounds the coefficients from the lowest degree up, and refits the remaining ones to compensate for each rounding. */
function fitPolynomial(fit: Fit, type: 'f32' | 'f64', round: Round): number[] {
  let nodes = createNodes(fit, fit.termCount[type]);
  const coefficients: number[] = [];
  while (nodes[0].basis.length > 0) {
    const lowest = round(toNumber(solveMinimax(nodes)[0]));
    coefficients.unshift(lowest);
    nodes = nodes.map(({ basis: [first, ...basis], target }) => ({
      basis,
      target: target - multiplyFixedPoint(first, toFixedPoint(lowest)),
    }));
  }
  const maxError = Math.max(...nodes.map(({ target }) => Math.abs(toNumber(target))));
  console.error(`${type} ${fit.formula}: relative error 2^${Math.log2(maxError).toFixed(1)}`);
  return coefficients;
}

/**
 * Formats `value` as an object of floats of decreasing magnitude that sum to it, with one field for each of `names`.
 */
function formatExpansion(value: bigint, names: string[], round: Round, bits = BITS): string {
  const fields = names.map((name) => {
    const part = round(toNumber(value, bits));
    value -= toFixedPoint(part, bits);
    return `${name}: ${part}`;
  });
  return `Object.freeze({ ${fields.join(', ')} })`;
}

function formatConstants(type: 'f32' | 'f64', round: Round): string {
  const pairs = {
    ln2: real.LN2,
    log2e: divideFixedPoint(ONE, real.LN2),
    log10e: divideFixedPoint(ONE, real.log(10n * ONE)),
    third: ONE / 3n,
  };
  const lines = [
    ...Object.entries(pairs).map(
      ([name, value]) => `${name}: ${formatExpansion(value, ['hi', 'lo'], round)},`,
    ),
    `halfPi: ${formatExpansion(real.LONG_HALF_PI, ['hi', 'lo', 'rest'], round, LONG_BITS)},`,
    ...Object.entries(FITS).flatMap(([name, fit]) => [
      `// ${fit.formula} on [${fit.range.join(', ')}]`,
      `${name}: Object.freeze([${fitPolynomial(fit, type, round).join(', ')}]),`,
    ]),
  ];
  return `export const ${type.toUpperCase()}_CONSTANTS = Object.freeze({\n${lines.join('\n')}\n});`;
}

function formatTwoOverPi(count: number): string {
  const bits = (1n << (LONG_BITS + 64n * BigInt(count - 1))) / real.LONG_HALF_PI;
  const words = bits
    .toString(16)
    .padStart(16 * count, '0')
    .match(/.{16}/g)!;
  return words.map((word) => `0x${word}n`).join(', ');
}

console.log(`// Constants and polynomial coefficients, highest degree first. Generated by test/math/derive-constants.ts.
/* oxlint-disable no-loss-of-precision -- Each literal is the shortest that round-trips. */

${formatConstants('f32', Math.fround)}

${formatConstants('f64', (x) => x)}

/** The bits of 2 / pi. The first word is the integer part. */
export const TWO_OVER_PI = Object.freeze([${formatTwoOverPi(20)}]);`);
