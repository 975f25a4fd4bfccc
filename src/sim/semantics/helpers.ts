// The names that the expressions of instruction definitions may use.
import * as bits from './bits.js';
import * as directed from './directed.js';
import * as fma from './fma.js';
import * as halves from './halves.js';
import * as rounding from './rounding.js';

const { abs, clz32, fround, imul, max, min } = Math;

export const helpers = {
  ...bits,
  ...directed,
  ...fma,
  ...halves,
  ...rounding,
  abs,
  clz32,
  fround,
  imul,
  max,
  min,
};
