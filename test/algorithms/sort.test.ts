import { describe, expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { selectTopK, sortKeys, sortPairs } from 'warpstep/algorithms';
import { createRange, isOnGpu } from '../helpers.js';
import { createKeys, expectSameElements, forEachInput, selectTypes } from './inputs.js';

/** An array this long gets the radix sort, however few of its elements `inputCount` selects. */
const RADIX_SORT_LENGTH = 150_000;

function compareKeys(a, b) {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
  return a < b ? -1 : a > b ? 1 : Object.is(b, -0) - Object.is(a, -0);
}

function sortIndices(keys, descending) {
  return createRange(keys.length).sort((i, j) => (descending ? -1 : 1) * compareKeys(keys[i], keys[j]));
}

/** Sorts the first `input.length` of `capacity` pairs, and expects the others to stay. */
async function checkPairs(Type, ValueType, descending, input, options, capacity = input.length) {
  const keys = createKeys(Type, { ...input, length: capacity });
  const values = ValueType.from(createRange(capacity));
  const order = [
    ...sortIndices(keys.subarray(0, input.length), descending),
    ...createRange(capacity).slice(input.length),
  ];
  const expected = [keys, values].map((array) => order.map((index) => array[index]));
  const inputCount = capacity === input.length ? undefined : Int32Array.of(input.length);
  await sortPairs(keys, values, { ...options, descending, inputCount });
  expectSameElements(keys, expected[0]);
  expectSameElements(values, expected[1]);
}

describe('sortKeys', () => {
  test.each(selectTypes(Float16Array))('agrees with the sort of a %o', (Type) =>
    forEachInput([0, 1, 1025, ...(isOnGpu ? [100_003, 500_001] : [2500])], 3000, async (input, options) => {
      const keys = createKeys(Type, input);
      const expected = keys.toSorted();
      await sortKeys(keys, options);
      expectSameElements(keys, expected);
    }),
  );
});

describe('sortPairs is stable', () => {
  test.each(selectTypes(BigInt64Array))('in descending order, on a short %o', (Type) =>
    forEachInput([1024, isOnGpu ? 20_000 : 1100], 3000, (input, options) =>
      checkPairs(Type, Uint16Array, true, input, options),
    ),
  );

  test.each(selectTypes(Float32Array))('on a long %o', (Type) =>
    forEachInput([0, isOnGpu ? 149_999 : 4000], 5000, (input, options) =>
      checkPairs(
        Type,
        Float64Array,
        Type.name.startsWith('Float') || Type.name.includes('16'),
        input,
        options,
        RADIX_SORT_LENGTH,
      ),
    ),
  );

  test.skipIf(isOnGpu)('on a GPU whose shared memory is too small for the preferred tile', () => {
    const options = { device: openDevice('sim', { gpu: 'sm_75' }) };
    return checkPairs(
      Uint32Array,
      Int32Array,
      false,
      { length: 100, offset: 0, seed: 1 },
      options,
      RADIX_SORT_LENGTH,
    );
  });
});

describe('selectTopK', () => {
  test.each(selectTypes(Float64Array))('agrees with a stable sort of a %o', (Type) =>
    forEachInput([0, 1, isOnGpu ? 300_000 : 4500], 3000, async (input, options) => {
      const values = createKeys(Type, input);
      const k = Math.min(values.length, 1 + (input.seed % (isOnGpu ? 1500 : 200)));
      const expected = sortIndices(values, true).slice(0, k);
      const actual = await selectTopK(values, k, options);
      expectSameElements(actual.indices, expected);
      expectSameElements(
        actual.values,
        expected.map((index) => values[index]),
      );
      expect(actual.values).toBeInstanceOf(Type);
    }),
  );
});
