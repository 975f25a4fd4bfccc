// The benchmark's kernels at small sizes, against plain TypeScript.
import { describe, expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { createCsrProductWorkload } from '../../bench/kernels/csr-product.js';
import { createHistogramWorkload } from '../../bench/kernels/histogram.js';
import { createMatrixProductWorkload } from '../../bench/kernels/matrix-product.js';
import { createNBodyWorkload } from '../../bench/kernels/n-body.js';
import { createReductionWorkload } from '../../bench/kernels/reduction.js';
import { createSaxpyWorkload } from '../../bench/kernels/saxpy.js';
import { createTransposeWorkload } from '../../bench/kernels/transpose.js';
import { loadWorkload, getRelativeDifference, type Workload } from '../../bench/kernels/workload.js';

function sumTerms(count: number, term: (k: number) => number) {
  let total = 0;
  for (let k = 0; k < count; k++) total += term(k);
  return total;
}

/** Returns element `i` of the expected output from the workload's arrays, the output last. */
type Expected = (i: number, ...arrays: ArrayLike<number>[]) => number;

const CASES: { workload: Workload; getExpected: Expected }[] = [
  { workload: createSaxpyWorkload(1000), getExpected: (i, x, y) => 1.5 * x[i] + y[i] },
  {
    workload: createReductionWorkload(1000),
    getExpected: (i, values) => sumTerms(256, (k) => values[256 * i + k] ?? 0),
  },
  {
    workload: createHistogramWorkload(1000),
    getExpected: (i, bytes) => sumTerms(1000, (k) => Number(bytes[k] === i)),
  },
  {
    workload: createTransposeWorkload(45),
    getExpected: (i, from) => from[(i % 45) * 45 + Math.floor(i / 45)],
  },
  {
    workload: createMatrixProductWorkload(32),
    getExpected: (i, a, b) => sumTerms(32, (k) => a[i - (i % 32) + k] * b[32 * k + (i % 32)]),
  },
  {
    workload: createCsrProductWorkload(50),
    getExpected: (i, offsets, columns, values, x) =>
      sumTerms(offsets[i + 1] - offsets[i], (k) => values[offsets[i] + k] * x[columns[offsets[i] + k]]),
  },
  {
    workload: createNBodyWorkload(256),
    getExpected: (i, bodies) =>
      sumTerms(256, (other) => {
        const displacement = [0, 1, 2].map(
          (axis) => bodies[4 * other + axis] - bodies[4 * Math.floor(i / 3) + axis],
        );
        return (displacement[i % 3] * bodies[4 * other + 3]) / Math.hypot(...displacement, 0.1) ** 3;
      }),
  },
];

describe.each(CASES)('$workload.name', ({ workload, getExpected }) => {
  test.each([true, false])('is correct with checks: %s', async (checks) => {
    const arrays = [...workload.inputs, workload.output].filter((argument) => typeof argument !== 'number');
    const answer = Array.from(workload.output, (_, i) => getExpected(i, ...arrays));
    using loaded = loadWorkload(openDevice(), workload, checks);
    loaded.enqueue();
    expect(getRelativeDifference(answer, await loaded.readOutput())).toBeLessThanOrEqual(workload.tolerance);
  });
});

test('a wrong, missing or NaN element is a difference', () => {
  expect(getRelativeDifference([0, 0], [0, 0])).toBe(0);
  expect(getRelativeDifference([1, -4], [2, -4])).toBe(0.25);
  expect(getRelativeDifference([1, 2], [1])).toBe(Infinity);
  expect(getRelativeDifference([1, 2], [NaN, 2])).toBeNaN();
});
