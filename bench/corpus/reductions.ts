// Reductions of whole arrays, and along the rows or columns of a matrix.
import { grid, kernel } from 'warpstep';
import type { CorpusCases } from './corpus-case.js';
import { createRandomFloats } from './inputs.js';

const computeDotProduct = kernel((a: Float32Array, b: Float32Array) => {
  let sum = 0;
  for (const i of grid.range(a.length)) sum += a[i] * b[i];
  return grid.sum(sum);
});

const computeVariance = kernel((values: Float64Array, mean: number) => {
  let sum = 0;
  for (const i of grid.range(values.length)) sum += (values[i] - mean) ** 2;
  return grid.sum(sum) / values.length;
});

const countAboveThreshold = kernel((values: Float32Array, threshold: number) => {
  let count = 0;
  for (const i of grid.range(values.length)) if (values[i] > threshold) count++;
  return grid.sum(count);
});

const applySoftmax = kernel((logits: Float32Array, output: Float32Array, columnCount: number) => {
  for (const row of grid.range(logits.length / columnCount)) {
    const start = row * columnCount;
    let maximum = -Infinity;
    for (let j = 0; j < columnCount; j++) maximum = Math.max(maximum, logits[start + j]);
    let sum = 0;
    for (let j = 0; j < columnCount; j++) sum += Math.exp(logits[start + j] - maximum);
    for (let j = 0; j < columnCount; j++) output[start + j] = Math.exp(logits[start + j] - maximum) / sum;
  }
});

const averageColumns = kernel((matrix: Float32Array, means: Float32Array, rowCount: number) => {
  for (const column of grid.range(means.length)) {
    let sum = 0;
    for (let row = 0; row < rowCount; row++) sum += matrix[row * means.length + column];
    means[column] = sum / rowCount;
  }
});

const multiplyMatrices = kernel((a: Float32Array, b: Float32Array, product: Float32Array, n: number) => {
  for (const [row, column] of grid.range([n, n])) {
    let sum = 0;
    for (let k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    product[row * n + column] = sum;
  }
});

/** Convolves `signal` with `taps`, as if it were padded with zeros. */
const filterSignal = kernel(
  (signal: Float32Array, taps: Float32Array, output: Float32Array, tapCount: number) => {
    const radius = Math.floor(tapCount / 2);
    for (const i of grid.range(signal.length)) {
      let sum = 0;
      for (let tap = 0; tap < tapCount; tap++) {
        const j = i + tap - radius;
        if (j >= 0 && j < signal.length) sum += signal[j] * taps[tap];
      }
      output[i] = sum;
    }
  },
);

export const REDUCTION_CASES: CorpusCases = {
  computeDotProduct: {
    kernel: computeDotProduct,
    createInput: (count) => ({ args: [createRandomFloats(count, 1), createRandomFloats(count, 2)], count }),
    hasResult: true,
  },
  computeVariance: {
    kernel: computeVariance,
    createInput: (count) => ({ args: [new Float64Array(createRandomFloats(count, 1)), 0.5], count }),
    hasResult: true,
  },
  countAboveThreshold: {
    kernel: countAboveThreshold,
    createInput: (size) => ({ args: [createRandomFloats(2 * size, 1), 0.9], count: 2 * size }),
    hasResult: true,
  },
  applySoftmax: {
    kernel: applySoftmax,
    createInput: (size) => ({
      args: [createRandomFloats(size, 1), new Float32Array(size), 16],
      count: size / 16,
    }),
  },
  averageColumns: {
    kernel: averageColumns,
    createInput: (size) => ({
      args: [createRandomFloats(size, 1), new Float32Array(size / 64), 64],
      count: size / 64,
    }),
  },
  multiplyMatrices: {
    kernel: multiplyMatrices,
    createInput(size) {
      const n = Math.round(3 * Math.cbrt(size));
      const count = n * n;
      return {
        args: [createRandomFloats(count, 1), createRandomFloats(count, 2), new Float32Array(count), n],
        count,
      };
    },
  },
  filterSignal: {
    kernel: filterSignal,
    createInput: (size) => ({
      args: [createRandomFloats(size / 4, 1), createRandomFloats(31, 2), new Float32Array(size / 4), 31],
      count: size / 4,
    }),
  },
};
