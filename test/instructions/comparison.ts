// Decides whether the simulator's results are equivalent to a GPU's.
import { hash } from 'node:crypto';
import { decodeFloats, FLOAT_FORMATS, getOperandColumn, getUlp } from './operands.js';

// A bound takes the simulator's result, the first operand and the result type, and returns the largest allowed error.
const createUlpBound = (ulpCount) => (result, _, type) => ulpCount * getUlp(type, result);
// The simulator's result is itself rounded, so half an ulp is added to a specified error. A subnormal result cannot
// have a relative error below that half ulp.
const createAbsoluteBound = (exponent) => (result, _, type) => 2 ** exponent + getUlp(type, result) / 2;
const createRelativeBound = (exponent) => (result, _, type) =>
  Math.max(2 ** exponent * Math.abs(result), getUlp(type, result) / 2) + getUlp(type, result) / 2;

function getTrigonometricBound(result, angle, type) {
  const periodCount = Math.abs(angle) / (2 * Math.PI);
  return periodCount > 50
    ? Infinity
    : createAbsoluteBound(periodCount > 1 ? -14.7 : -20.5)(result, angle, type);
}

function getLogarithmBound(result, x, type) {
  return (x > 0.5 && x < 2 ? createAbsoluteBound : createRelativeBound)(-22)(result, x, type);
}

/** The errors that the PTX ISA allows. The first matching pattern applies, and every other form must be exact. */
const ERROR_BOUNDS = [
  [/^(sin|cos)\.approx/, getTrigonometricBound],
  [/^lg2\.approx/, getLogarithmBound],
  [/^(ex2\.approx|div\.(approx|full)).*\.f32$/, createUlpBound(2)],
  [/^ex2\.approx\.f16/, createRelativeBound(-9.9)],
  [/^ex2\.approx\.ftz\.bf16/, createRelativeBound(-7)],
  [/^tanh\.approx\.f32/, createRelativeBound(-11)],
  [/^tanh\.approx\.f16/, createAbsoluteBound(-10.987)],
  [/^tanh\.approx\.bf16/, createAbsoluteBound(-8)],
  [/^rcp\.approx.*\.f32$/, createUlpBound(1)],
  [/^sqrt\.approx/, createRelativeBound(-23)],
  [/^rsqrt\.approx.*\.f32$/, createRelativeBound(-22.9)],
  // The ISA specifies no bound for these. The `.ftz` forms compute only the high 32 bits of the result.
  [/^rsqrt\.approx\.f64$/, createUlpBound(1)],
  [/^(rcp|rsqrt)\.approx\.ftz\.f64$/, createUlpBound(2 ** 32)],
];

const findErrorBound = (form) => ERROR_BOUNDS.find(([pattern]) => pattern.test(form.name))?.[1];

export const isApproximate = (form) => findErrorBound(form) !== undefined;

function isEquivalent(form, gpuBits, simulatedBits, operandBits) {
  if (gpuBits === simulatedBits) return true;
  const [gpuValues, simulatedValues] = [gpuBits, simulatedBits].map((bits) =>
    decodeFloats(form.result, bits),
  );
  if (!simulatedValues) return false;
  const getBound = findErrorBound(form);
  return simulatedValues.every((value, index) => {
    if (Object.is(value, gpuValues[index])) return true;
    const error = Math.abs(value - gpuValues[index]);
    if (!getBound || !Number.isFinite(error) || error === 0) return false;
    return error <= getBound(value, decodeFloats(form.operands[0], operandBits)[index], form.result);
  });
}

function formatValue(type, bits) {
  const floats = decodeFloats(type, bits);
  return `0x${bits.toString(16)}${floats ? ` (${floats})` : ''}`;
}

/** Describes each test case of `gpuResults` for which `simulatedResults` is not equivalent. All NaNs are equivalent. */
export function findDifferences(form, gpuResults, simulatedResults) {
  const columns = form.operands.map((type, position) => getOperandColumn(type, position, gpuResults.length));
  const differences = [];
  gpuResults.forEach((gpuBits, index) => {
    if (isEquivalent(form, gpuBits, simulatedResults[index], columns[0]?.[index])) return;
    const operands = columns.map((column, position) => formatValue(form.operands[position], column[index]));
    const [expected, actual] = [gpuBits, simulatedResults[index]].map((bits) =>
      formatValue(form.result, bits),
    );
    differences.push(
      `${form.name} of ${operands.join(', ')}: ${expected} on the GPU, ${actual} on the simulator`,
    );
  });
  return differences;
}

/** Returns a digest of `results` that is the same for any NaN payload and sign. */
export function digestResults(form, results) {
  const canonical = results.slice();
  const format = form.result.replace('x2', '');
  if (format === 'f64') {
    new Float64Array(canonical.buffer).forEach((value, index) => {
      if (Number.isNaN(value)) canonical[index] = -1n;
    });
  } else if (format in FLOAT_FORMATS) {
    const [exponentBits, fractionBits] = FLOAT_FORMATS[format];
    const infinity = (2 ** exponentBits - 1) << fractionBits;
    const magnitudeMask = 2 ** (exponentBits + fractionBits) - 1;
    const elements = new (format === 'f32' ? Uint32Array : Uint16Array)(canonical.buffer);
    for (let index = 0; index < elements.length; index++)
      if ((elements[index] & magnitudeMask) > infinity) elements[index] = -1;
  }
  return hash('sha256', canonical).slice(0, 12);
}
