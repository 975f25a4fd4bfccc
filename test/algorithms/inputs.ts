// Seeded inputs for the property tests of the algorithms, which compare each function with plain JavaScript.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { openDevice } from 'warpstep';
import { device, isOnGpu } from '../helpers.js';

const ALL_TYPES = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Float16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  BigInt64Array,
  BigUint64Array,
  Float64Array,
];

const requestedRuns = Number(process.env.WARPSTEP_PROGRAMS ?? 0);
/** Each type needs a compilation, so the simulator gets them all only if more cases were requested. */
const isThorough = isOnGpu || requestedRuns > 0;

/** Each simulator loads a kernel anew, so the quick cases share one. */
export const seededDevice = isOnGpu ? device : openDevice('sim', { seed: 1, residentBlocks: 2 });

export const selectTypes = (...quickTypes) => (isThorough ? ALL_TYPES : quickTypes);
const isBigint = (Type) => Type.name.startsWith('Big');
export const toElement = (Type, number) => (isBigint(Type) ? BigInt(number) : number);

function createGenerator(seed) {
  let state = seed | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

/** Returns an array of `Type` at a byte offset that is not aligned for vectors if `offset` is odd. */
function allocateArray(Type, { length, offset }) {
  return new Type(length + offset).subarray(offset);
}

const SPECIAL_FLOATS = [NaN, 0, -0, Infinity, -Infinity];

/** Returns keys with any bits, or with few distinct values, or in order, as `input.distribution` says. */
export function createKeys(Type, input) {
  const next = createGenerator(input.seed);
  const keys = allocateArray(Type, input);
  const bytes = new Uint8Array(keys.buffer, keys.byteOffset, keys.byteLength);
  for (let index = 0; index < bytes.length; index++) bytes[index] = next() >>> 8;
  if (Type.name.startsWith('Float'))
    for (let index = 0; index < keys.length; index += 1 + (next() % 16))
      keys[index] = SPECIAL_FLOATS[next() % 5];
  if (input.distribution === 'sorted') keys.sort();
  const palette = keys.slice(0, 5);
  if (input.distribution === 'few' || input.distribution === 'runs') {
    const changePeriod = input.distribution === 'few' ? 1 : 700;
    let current = palette[0];
    for (let index = 0; index < keys.length; index++)
      keys[index] = current = next() % changePeriod === 0 ? palette[next() % palette.length] : current;
  }
  return keys;
}

/** Returns integers from 0 to 2, whose sums are exact in every accumulator. */
export function createSmallIntegers(Type, input) {
  const next = createGenerator(input.seed + 2);
  const values = allocateArray(Type, input);
  for (let index = 0; index < values.length; index++) values[index] = toElement(Type, (next() >>> 8) % 3);
  return values;
}

/**
 * Calls `checkInput` with the options of a call and generated inputs: first one with each of `lengths`, and then some of
 * up to `maxLength` elements, which is larger on a GPU. Requested cases also vary the simulator's schedule.
 */
export async function forEachInput(lengths, maxLength, checkInput) {
  const createArbitrary = (length) =>
    fc.record({
      length,
      seed: fc.noBias(fc.nat(2 ** 30)),
      offset: fc.constantFrom(0, 0, 1, 2),
      distribution: fc.constantFrom('uniform', 'sorted', 'few', 'runs'),
      residentBlocks: fc.constantFrom(1, 2, 40),
    });
  const seed = Number(process.env.WARPSTEP_SEED ?? 0);
  const examples = await Promise.all(
    lengths.map((length) =>
      fc.sample(createArbitrary(fc.constant(length)), { seed: seed + length, numRuns: 1 }),
    ),
  );
  const arbitrary = createArbitrary(fc.noBias(fc.nat(isThorough ? (isOnGpu ? 20 : 1) * maxLength : 600)));
  const property = fc.asyncProperty(arbitrary, (input) => {
    const { seed, residentBlocks } = input;
    return checkInput(input, {
      device: requestedRuns && !isOnGpu ? openDevice('sim', { seed, residentBlocks }) : seededDevice,
    });
  });
  await fc.assert(property, {
    seed,
    examples,
    numRuns: examples.length + (requestedRuns || 1),
    endOnFailure: true,
  });
}

/** Like `toEqual` with `Object.is`, which is too slow for long arrays. */
export function expectSameElements(actual, expected) {
  expect(actual.length).toBe(expected.length);
  const index = expected.findIndex((element, position) => !Object.is(element, actual[position]));
  if (index >= 0) expect({ index, element: actual[index] }).toEqual({ index, element: expected[index] });
}
