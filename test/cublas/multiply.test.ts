import { expect, test } from 'vitest';
import { multiplyMatrices } from 'warpstep/cublas';
import { device, isOnGpu } from '../helpers.js';
import { defineProductTests } from './products.js';

defineProductTests(device, isOnGpu ? 67 : 5);

const shape = { m: 2, n: 2, k: 3 };
const [input, output] = [new Float32Array(6), Float32Array.of(1, 2, 3, 4)];

test.each([
  [
    [input, input, output, { ...shape, k: 2 }],
    'a of multiplyMatrices must have 4 elements, for a matrix of 2 x 2, not 6',
  ],
  [[input, input, output, { ...shape, batchCount: 2 }], 'c of multiplyMatrices must have 8 elements'],
  [[input, input, output, { ...shape, m: 1.5 }], 'm of multiplyMatrices must be an integer'],
  [
    [input, input, output, { ...shape, transposeA: 1 }],
    'transposeA of multiplyMatrices must be true or false',
  ],
  [[input, input, output, { ...shape, transpose: true }], 'has no option transpose'],
  [[input, input, output, { ...shape, timeoutMs: 5 }], 'cuBLAS cannot be stopped'],
  [[input, input, output], 'needs { m, n, k }'],
  [[input, new Float64Array(6), output, shape], 'not Float32Array, Float64Array, Float32Array'],
  [[[1], input, output, shape], 'one floating-point type'],
  [[output, output, output, { m: 2, n: 2, k: 2 }], 'must not overlap'],
])('rejects invalid arguments, and changes nothing (%#)', async (args, message) => {
  await expect(multiplyMatrices(...args)).rejects.toThrow(message);
  expect([...output]).toEqual([1, 2, 3, 4]);
});
