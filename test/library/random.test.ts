import { expect, test } from 'vitest';
import { grid, kernel, seededRandom, type i32 } from 'warpstep';
import { createRange, computeSum } from '../helpers.js';

const drawNumbers = kernel((out: Float64Array, seed: number, countPerStream: i32) => {
  for (const stream of grid.range(out.length / countPerStream)) {
    const random = seededRandom(seed, stream);
    for (let i = 0; i < countPerStream; i++) out[stream * countPerStream + i] = random();
  }
});

test.each([0, -7, 2 ** 40 + 1])('a kernel and the host draw the same numbers from seed %d', async (seed) => {
  const out = new Float64Array(33 * 5);
  await drawNumbers.run(out, seed, 5);
  expect([...out]).toEqual(
    createRange(33).flatMap((stream) => Array.from({ length: 5 }, seededRandom(seed, stream))),
  );
});

test('seed 0 and stream 0 give the sequence of SplitMix64 from state 0', () => {
  expect(seededRandom(0, 0)()).toBe(Number(0xe220a8397b1dcdafn >> 11n) / 2 ** 53);
});

test('neighbouring streams and seeds are uniform and independent', () => {
  const counts = new Int32Array(8 ** 3);
  for (let stream = 0; stream < 20 * counts.length; stream++) {
    const draws = [seededRandom(1, stream)(), seededRandom(1, stream + 1)(), seededRandom(2, stream)()];
    counts[draws.reduce((cell, x) => cell * 8 + Math.floor(x * 8), 0)]++;
  }
  // Chi-squared with 511 degrees of freedom has a standard deviation of 32.
  expect(Math.abs(computeSum([...counts].map((count) => (count - 20) ** 2 / 20)) - 511)).toBeLessThan(4 * 32);
});

test('a seed that is not an integer is rejected', async () => {
  expect(() => seededRandom(0.5, 0)).toThrow(RangeError);
  await expect(drawNumbers.run(new Float64Array(1), 0.5, 1)).rejects.toMatchObject({ kind: 'overflow' });
});
