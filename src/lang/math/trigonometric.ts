// `sin`, `cos` and `tan`.
import { fma } from '../intrinsics/bits.js';
import type { i32 } from '../intrinsics/scalars.js';
import {
  addProduct,
  dividePairs,
  computeExactProduct,
  evaluateOddPolynomial,
  addToLowPart,
  evaluatePolynomial,
  roundPair,
  type Pair,
} from './arithmetic.js';
import { flipSign, getFormat, getHighWord } from './format.js';
import { reduceAngle } from './angle-reduction.js';

/** Returns `sin(x + quadrantOffset * pi / 2)` for a non-negative `x`. */
function computeShiftedSine(x: number, quadrantOffset: i32): number {
  const format = getFormat(x);
  const { quadrant: baseQuadrant, hi: r } = reduceAngle(x);
  const quadrant = (baseQuadrant + quadrantOffset) | 0;
  // Both polynomials are evaluated, because the lanes of a warp are rarely in one quadrant and a branch would diverge.
  const sine = evaluateOddPolynomial(r, format.sin);
  const cosine = fma(evaluatePolynomial(r * r, format.cos), r * r, 1);
  return flipSign(quadrant & 1 ? cosine : sine, quadrant << 30);
}

export function sin(x: number): number {
  'use gpu';
  return flipSign(computeShiftedSine(Math.abs(x), 0), getHighWord(x));
}

export function cos(x: number): number {
  'use gpu';
  return computeShiftedSine(Math.abs(x), 1);
}

function selectPair(condition: boolean, a: Pair, b: Pair): Pair {
  return { hi: condition ? a.hi : b.hi, lo: condition ? a.lo : b.lo };
}

/**
 * Computes the sine and the cosine as pairs, because their rounding errors would otherwise add up to more than 2 ulp.
 */
export function tan(x: number): number {
  'use gpu';
  const format = getFormat(x);
  const { quadrant, hi: r, lo } = reduceAngle(Math.abs(x));
  const square = computeExactProduct(r, r);
  const cosineSeries = evaluatePolynomial(square.hi, format.cos);
  const cosine = addToLowPart(addProduct(1, square.hi, cosineSeries), fma(square.lo, cosineSeries, -lo * r));
  const sine = addToLowPart(
    addProduct(r, r * square.hi, evaluatePolynomial(square.hi, format.sin)),
    lo * cosine.hi,
  );
  const isOdd = (quadrant & 1) === 1;
  const quotient = dividePairs(selectPair(isOdd, cosine, sine), selectPair(isOdd, sine, cosine));
  return flipSign(roundPair(quotient), getHighWord(x) ^ (quadrant << 31));
}
