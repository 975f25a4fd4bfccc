// A load after a search loop gives the element in memory, whether or not it can reuse the loop's last load.
'use gpu';
import { expect, test } from 'vitest';
import { kernel } from 'warpstep';

const SEARCHES = {
  'no store': (a: Int32Array) => {
    let i = 0;
    while (a[i] > 9) i = (i + 3) & 7;
    return a[i];
  },
  'a store after the loop': (a: Int32Array) => {
    let i = 0;
    while (a[i] > 9) i = (i + 3) & 7;
    a[a[7] & 7] = -1;
    return a[i];
  },
  'a store before the exit': (a: Int32Array) => {
    let i = 0;
    for (; ; i = (i + 3) & 7) {
      const element = a[i];
      a[a[7] & 7] = element - 1;
      if (element <= 9) break;
    }
    return a[i];
  },
  'a second exit': (a: Int32Array) => {
    let i = 0;
    while (a[i] > 9) {
      i = (i + 3) & 7;
      if (i === 3) break;
    }
    return a[i];
  },
  'another index': (a: Int32Array) => {
    let [i, previous] = [0, 0];
    while (a[i] > 9) [i, previous] = [(i + 3) & 7, i];
    return a[previous];
  },
  'another array': (a: Int32Array) => {
    let i = 0;
    while (a[i] > 9) i = (i + 3) & 7;
    return a.subarray(1)[i];
  },
};

test.each(Object.entries(SEARCHES))('with %s', async (_, searchArray) => {
  const createInput = () => Int32Array.of(10, 11, 12, 13, 14, 15, 5, 6);
  const result = await kernel(searchArray).with({ blocks: 1, threadsPerBlock: 1 }).run(createInput());
  expect(result).toBe(searchArray(createInput()));
});
