// The host computes the lengths of `shared` and `scratch` arrays, and must allocate every element that a kernel can index.
import { expect, test } from 'vitest';
import { f32, i32, kernel, scratch, shared, u32 } from 'warpstep';

const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

test('a length that is computed in f32 is rounded as in the kernel', async () => {
  const writeLastElements = kernel((count: f32, fraction: f32) => {
    const length = i32(count * fraction);
    const [sharedArray, nextArray] = [shared(Int32Array, length), shared(Int32Array, length)];
    nextArray[0] = 0;
    sharedArray[length - 1] = 1;
    return [sharedArray.length, scratch(Int32Array, length).length, nextArray[0]];
  }).with(ONE_THREAD);
  // In f64, the product of these f32 values is just below 385.
  expect(await writeLastElements.run(550, f32(0.7))).toEqual([385, 385, 0]);
  // The argument is rounded up to 1.
  expect(await writeLastElements.run(64, 1 - 2 ** -30)).toEqual([64, 64, 0]);
});

test('a scratch array whose length a branch chooses does not overlap the next array', async () => {
  const writeLastElement = kernel((seed: i32, mode: i32) => {
    const length = Math.abs(Math.imul(seed, seed) % 1000);
    const array = scratch(Int32Array, mode > 0 ? length : 1);
    const nextArray = scratch(Int32Array, 1000);
    array.fill(1);
    return nextArray.includes(1);
  }).with(ONE_THREAD);
  // The product wraps in the kernel, to a remainder of 408. Its exact remainder is 0.
  expect(await writeLastElement.run(100_000, 1)).toBe(false);
});

test.each<[string, (x: i32) => i32]>([
  ['a product', (x) => Math.abs(Math.imul(x, x) % 1000)],
  ['a sum', (x) => Math.abs(((x + 2_147_483_000) | 0) % 1000)],
  ['a shift', (x) => Math.abs((x << 20) % 1000)],
  ['a conversion', (x) => i32(u32(-x >>> 0) % 1000)],
])('a length in which %s wraps is that of JavaScript', async (_, getLength) => {
  const readLengths = kernel((x: i32) => [
    shared(Int32Array, getLength(x)).length,
    scratch(Int32Array, getLength(x)).length,
  ]).with(ONE_THREAD);
  for (const x of [7, 100_000, 2_000_000_011])
    expect(await readLengths.run(x)).toEqual([getLength(x), getLength(x)]);
});
