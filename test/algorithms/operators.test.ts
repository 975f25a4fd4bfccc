// The errors for callbacks that the algorithms cannot use.
import { expect, test } from 'vitest';
import { mapArray, reduceArray, reduceByKey, scanInclusive } from 'warpstep/algorithms';
import { findNonAssociativeElements } from '../../dist/algorithms/associativity.js';

const values = Float32Array.from({ length: 20 }, (_, index) => index);

test.each([
  ['reduceArray', () => reduceArray(values, (sum, x) => sum + x * x, 0)],
  ['reduceArray', () => reduceArray(values, (count, x) => count + (x > 3 ? 1 : 0), 0)],
  ['scanInclusive', () => scanInclusive(values, values.slice(), (mean, x) => 0.9 * mean + 0.1 * x)],
  ['reduceByKey', () => reduceByKey(values, values, values.slice(), values.slice(), (a, b) => a - b)],
])('%s rejects a sequential fold', async (name, call) => {
  await expect(call()).rejects.toThrow(`operator of ${name} must be associative`);
});

test.each([
  ['rounds', (a, b) => a + b, Float64Array.of(1e20, -1e20, 1)],
  ['is associative only on its elements', (a, b) => Math.abs(a - b), Uint8Array.of(0, 1, 1, 0, 1)],
  ['takes bigints', (a, b) => a * b, BigInt64Array.of(1n, 2n, 3n)],
  ['cannot run on the host', () => expect.unreachable(), values],
])('an operator that %s passes', (_, operator, elements) => {
  expect(findNonAssociativeElements(operator, elements)).toBeUndefined();
});

test('a callback that captures a large array is told to use the option parameters', async () => {
  const table = new Float32Array(2 ** 15);
  await expect(mapArray(values, values, (x) => table[x])).rejects.toThrow('Pass it in the option parameters');
});
