import { describe, expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import {
  computeHistogram,
  mapArray,
  reduceArray,
  reduceByKey,
  scanExclusive,
  scanInclusive,
  selectIf,
  selectTopK,
  selectUnique,
  sortKeys,
} from 'warpstep/algorithms';
import { createRange, device, isOnGpu } from '../helpers.js';
import {
  createKeys,
  createSmallIntegers,
  expectSameElements,
  forEachInput,
  seededDevice,
  selectTypes,
  toElement,
} from './inputs.js';

const add = (a, b) => a + b;

/** Composes two maps x => m * x + c of 16 bits, each packed as m and c. It does not commute. */
function composeMaps(first, second) {
  const multiplier = Math.imul(first >> 16, second >> 16) | 1;
  return (multiplier << 16) | ((Math.imul(second >> 16, first) + second) & 0xffff);
}
const IDENTITY_MAP = 1 << 16;
const createMaps = (input) =>
  createKeys(Int32Array, { ...input, distribution: 'uniform' }).map((map) => map | IDENTITY_MAP);

function scanOnHost(values, operator, initial?) {
  let total = initial;
  return [...values].map((value) => (total = total === undefined ? value : operator(total, value)));
}

/** Returns the index of the first element of each run of equal `keys`. */
const findRunStarts = (keys) => createRange(keys.length).filter((i) => i === 0 || keys[i] !== keys[i - 1]);

/** More than 32 tiles of a scan, and on a GPU more than 32 groups of those. */
const LONG_LENGTH = isOnGpu ? 8_700_001 : 45_001;

describe('reduceArray', () => {
  test('keeps the order of the operands', () =>
    forEachInput([0, 1, 513, LONG_LENGTH], 30_000, async (input, options) => {
      const maps = createMaps(input);
      expect(await reduceArray(maps, composeMaps, IDENTITY_MAP, options)).toBe(
        maps.reduce(composeMaps, IDENTITY_MAP),
      );
    }));

  test.each(selectTypes(BigInt64Array))('sums a %o', (Type) =>
    forEachInput([17], 20_000, async (input, options) => {
      const [values, initial] = [createSmallIntegers(Type, input), toElement(Type, 5)];
      expect(await reduceArray(values, add, initial, options)).toBe(values.reduce(add, initial));
    }),
  );
});

describe('scans', () => {
  test('scanInclusive keeps the order of the operands, in place', () =>
    forEachInput([0, 1, 1281, LONG_LENGTH], 10_000, async (input, options) => {
      const maps = createMaps(input);
      const expected = scanOnHost(maps, composeMaps);
      await scanInclusive(maps, maps, composeMaps, options);
      expectSameElements(maps, expected);
    }));

  test.each(selectTypes(Float64Array))('scanExclusive sums a %o from an initial value', (Type) =>
    forEachInput([2560], 10_000, async (input, options) => {
      const [values, initial] = [createSmallIntegers(Type, input), toElement(Type, 5)];
      const output = new Type(values.length);
      await scanExclusive(values, output, add, initial, options);
      expectSameElements(output, Type.from([initial, ...scanOnHost(values, add, initial)].slice(0, -1)));
    }),
  );

  test('floats add to the same bits under every schedule', async () => {
    const values = Float64Array.from(createRange(9000), (i) => Math.sin(i) * 10 ** (i % 9));
    const results = [];
    for (const each of [seededDevice, openDevice('sim')]) {
      results.push(new Float64Array(values.length));
      await scanExclusive(values, results.at(-1), add, 5, { device: each });
    }
    expectSameElements(results[0], results[1]);
  });
});

describe('selections', () => {
  test.each(selectTypes(Uint32Array))('selectIf filters a %o', (Type) =>
    forEachInput([0, 1, 4097], 10_000, async (input, options) => {
      const values = createKeys(Type, input);
      const output = new Type(values.length);
      const parameters = { limit: Number(values[0] ?? 0), period: 1 + (input.seed % 3) };
      const isSelected = (value, index, { limit, period }) => Number(value) >= limit && index % period === 0;
      const expected = values.filter((value, index) => isSelected(value, index, parameters));
      const count = await selectIf(values, output, isSelected, { ...options, parameters });
      expectSameElements(output.subarray(0, count), expected);
    }),
  );

  test.each(selectTypes(Float64Array))('selectUnique keeps the first of each run in a %o', (Type) =>
    forEachInput([2048, 2049], 10_000, async (input, options) => {
      const values = createKeys(Type, input);
      const output = new Type(values.length);
      const count = await selectUnique(values, output, options);
      expectSameElements(
        output.subarray(0, count),
        findRunStarts(values).map((index) => values[index]),
      );
    }),
  );

  test.each(selectTypes(Float32Array))('reduceByKey reduces the runs of a %o in order', (Type) =>
    forEachInput([0, 1, 1280, 3000], 10_000, async (input, options) => {
      const [keys, maps] = [createKeys(Type, input), createMaps(input)];
      const starts = findRunStarts(keys);
      const [groupKeys, totals] = [new Type(starts.length), new Int32Array(starts.length)];
      expect(await reduceByKey(keys, maps, groupKeys, totals, composeMaps, options)).toBe(starts.length);
      expectSameElements(
        groupKeys,
        starts.map((start) => keys[start]),
      );
      expectSameElements(
        totals,
        starts.map((start, run) => maps.subarray(start, starts[run + 1]).reduce(composeMaps)),
      );
    }),
  );
});

/** The array's length selects the large tiles, and `inputCount` keeps the work small. */
describe.each(selectTypes(Int32Array))('in the large tiles of a %o', (Type) => {
  const ARRAY_LENGTH = 500_000;
  const padArray = (values) => {
    const padded = new Type(ARRAY_LENGTH);
    padded.set(values);
    return padded;
  };
  const operator = Type === Int32Array ? composeMaps : (a, b) => (a > b ? a : b);
  const initial = Type === Int32Array ? IDENTITY_MAP : toElement(Type, 1);

  test('each function agrees with plain JavaScript', () =>
    forEachInput([8448 + 1056 + 45], 20_000, async (input, inputOptions) => {
      const options = { ...inputOptions, inputCount: Int32Array.of(input.length) };
      const keys = createKeys(Type, input);
      const values = Type === Int32Array ? createMaps(input) : createSmallIntegers(Type, input);
      const [paddedKeys, paddedValues] = [keys, values].map(padArray);
      const expected = [initial, ...scanOnHost(values, operator, initial)];
      expect(await reduceArray(paddedValues, operator, initial, options)).toBe(expected.pop());
      const scanned = new Type(ARRAY_LENGTH);
      await scanExclusive(paddedValues, scanned, operator, initial, options);
      expectSameElements(scanned.subarray(0, input.length + 1), [...expected, toElement(Type, 0)]);

      const starts = findRunStarts(keys);
      const [unique, groupKeys, totals] = [0, 1, 2].map(() => new Type(starts.length));
      expect(await selectUnique(paddedKeys, unique, options)).toBe(starts.length);
      expect(await reduceByKey(paddedKeys, paddedValues, groupKeys, totals, operator, options)).toBe(
        starts.length,
      );
      for (const output of [unique, groupKeys])
        expectSameElements(
          output,
          starts.map((start) => keys[start]),
        );
      expectSameElements(
        totals,
        starts.map((start, run) => values.subarray(start, starts[run + 1]).reduce(operator)),
      );
    }));
});

test.runIf(isOnGpu && device.limits.memoryBytes > 32e9)('an array may have 2^31 - 1 elements', async () => {
  const length = 2 ** 31 - 1;
  using ones = device.array(Uint16Array, length).fill(1).fill(2, -1);
  using output = device.array(Uint16Array, length);
  const addBits = (a, b) => (a + b) & 0xffff;
  expect(await reduceArray(ones, addBits, 0)).toBe(0);
  await scanExclusive(ones, output, addBits, 0);
  expect([...(await output.subarray(-2).read())]).toEqual([0xfffd, 0xfffe]);
  expect(await selectUnique(output, ones)).toBe(length);
  expect([...(await ones.subarray(-2).read())]).toEqual([0xfffd, 0xfffe]);
  using totals = device.array(Uint16Array, length);
  using groupKeys = device.array(Uint16Array, length);
  expect(await reduceByKey(output, ones, groupKeys, totals, addBits)).toBe(length);
  expect([...(await totals.subarray(-2).read())]).toEqual([0xfffd, 0xfffe]);
  const counts = new Uint32Array(2);
  await computeHistogram(output, counts, { min: 0, max: 2 ** 16 });
  expect([...counts]).toEqual([2 ** 30, 2 ** 30 - 1]);
  expect(await selectTopK(output.fill(0).fill(9, -1), 1)).toEqual({
    values: Uint16Array.of(9),
    indices: Int32Array.of(length - 1),
  });
  await sortKeys(ones);
  expect([...(await ones.subarray(-(2 ** 15), 2 - 2 ** 15).read())]).toEqual([0xfffe, 0xffff]);
});

describe('computeHistogram', () => {
  test.each(selectTypes(Int8Array, Float32Array))('bins a %o as the formula does', (Type) =>
    forEachInput([0, 17, 20_000], 10_000, async (input, options) => {
      const values = createKeys(Type, input);
      // Many of these are on the edge of a bin.
      for (let i = 0; i < values.length; i += 2) values[i] = toElement(Type, i % 120);
      const [min, max] = input.seed % 2 === 0 ? [-49, 98] : [0.1, 70.1];
      const expected = new Uint32Array(input.length === 17 ? 9000 : 21);
      for (const value of [...values].map(Number).filter((each) => each >= min && each < max))
        expected[Math.floor(((value - min) * expected.length) / (max - min))]++;
      const counts = new Uint32Array(expected.length).fill(7);
      await computeHistogram(values, counts, { ...options, min, max });
      expectSameElements(counts, expected);
    }),
  );
});

describe('mapArray', () => {
  test('takes a tuple of arrays, the index and parameters, in place', async () => {
    const [x, y] = [Float32Array.of(1, 2, 3), Uint8Array.of(2, 1, 0)];
    const parameters = { table: Int32Array.of(100, 200, 300) };
    await mapArray([x, y], x, (a, b, index, { table }) => a + table[b] + 10 * index, { parameters });
    expect([...x]).toEqual([301, 212, 123]);
  });

  test('takes a builtin function', async () => {
    const output = new Float64Array(2);
    await mapArray(Int32Array.of(4, 9), output, Math.sqrt);
    expect([...output]).toEqual([2, 3]);
  });
});
