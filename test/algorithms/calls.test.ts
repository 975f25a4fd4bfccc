// What all the algorithms share: argument checks, failures, counts on the device, and graphs.
import { channel } from 'node:diagnostics_channel';
import { describe, expect, test } from 'vitest';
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
  sortPairs,
} from 'warpstep/algorithms';
import { catchKernelError, device } from '../helpers.js';
import { seededDevice } from './inputs.js';

const add = (a, b) => a + b;
const isPositive = (x) => x > 0;

describe('an invalid argument is rejected, with the arrays untouched', () => {
  const ints = Int32Array.of(4, 3, 2, 1);
  const [front, back, floats] = [ints.subarray(0, 3), ints.subarray(1), new Float32Array(4)];
  const create = () => new Int32Array(4);
  test.each([
    ['keys of sortKeys must be a typed array or a device array, not a plain array', () => sortKeys([2, 1])],
    ['sortKeys has no option reverse', () => sortKeys(ints, { reverse: true })],
    ['descending of sortKeys must be true or false', () => sortKeys(ints, { descending: 1 })],
    ['values of sortPairs must have the length of keys, 3, not 4', () => sortPairs(front, floats)],
    ['keys of sortPairs must not overlap values', () => sortPairs(ints, ints)],
    [
      'output of scanInclusive must have the type of values, Int32Array, not Float32Array',
      () => scanInclusive(ints, floats, add),
    ],
    ['must be either the same elements as values or disjoint', () => scanInclusive(front, back, add)],
    ['identity of scanExclusive must be a number', () => scanExclusive(ints, ints, add)],
    ['identity of reduceArray must be a bigint', () => reduceArray(new BigInt64Array(1), add, 0)],
    ['operator of reduceArray must be a function', () => reduceArray(ints, '+', 0)],
    [
      'output of reduceArray must have elements of type number, as values has',
      () => reduceArray(ints, add, 0, { output: new BigInt64Array(1) }),
    ],
    ['output of selectIf must not overlap values', () => selectIf(ints, ints, isPositive)],
    [
      'outputCount of selectUnique must be an Int32Array',
      () => selectUnique(ints, create(), { outputCount: 3 }),
    ],
    ['totals of reduceByKey must not overlap values', () => reduceByKey(create(), ints, create(), ints, add)],
    ['min of computeHistogram must be a finite number', () => computeHistogram(floats, ints)],
    ['max of computeHistogram must exceed min', () => computeHistogram(floats, ints, { min: 1, max: 1 })],
    [
      'k of selectTopK must be an integer from 0 to the length of values, 4, not 5',
      () => selectTopK(ints, 5),
    ],
    ['output of mapArray must have the length of input[1]', () => mapArray([floats, front], floats, add)],
    [
      'output of mapArray must not overlap parameters',
      () => mapArray(floats, ints, add, { parameters: { ints } }),
    ],
  ])('%s', async (message, callAlgorithm) => {
    await expect(callAlgorithm()).rejects.toThrow(message);
    expect([...ints]).toEqual([4, 3, 2, 1]);
  });
});

describe('a failure', () => {
  test('in a callback ends the tiles that wait for it, and points at the callback', async () => {
    const values = new Int32Array(9000).fill(2 ** 30, 100, 102);
    const options = { device: seededDevice };
    const error = await catchKernelError(scanInclusive(values, values, add, options));
    expect(error).toMatchObject({ kind: 'overflow', source: 'a + b;' });
    expect(values[8999]).toBe(0);
  });

  test('is the result of a timeout in a callback that never returns', async () => {
    const values = new Int32Array(5000).fill(1, 7, 8);
    const hangOnOne = (x) => {
      for (let state = x; state !== 0;) state = Math.imul(state, 3);
      return true;
    };
    await expect(selectIf(values, values.slice(), hangOnOne, { timeoutMs: 50 })).rejects.toMatchObject({
      kind: 'timeout',
    });
    const hangOnNonzero = (a, b) => Number(hangOnOne(a | b));
    await expect(
      reduceArray(values.subarray(0, 9), hangOnNonzero, 0, { timeoutMs: 50 }),
    ).rejects.toMatchObject({ kind: 'timeout' });
  });

  test('by a signal that is already aborted leaves the counts of a histogram untouched', async () => {
    using counts = device.array(Int32Array, 9000).fill(7);
    const options = { min: 0, max: 1, signal: AbortSignal.abort() };
    await expect(computeHistogram(Float32Array.of(0), counts, options)).rejects.toMatchObject({
      kind: 'aborted',
    });
    expect((await counts.read())[0]).toBe(7);
  });

  test('names an output that is too short, and a count that is too large', async () => {
    const [values, output] = [Int32Array.of(1, 0, 2, 3), new Int32Array(2)];
    const options = { inputCount: Int32Array.of(4), outputCount: new Int32Array(1) };
    await expect(selectIf(values, output, isPositive, options)).rejects.toThrow(
      'output has 2 elements, and the result has at least 3.',
    );
    options.inputCount[0] = 5;
    await expect(selectIf(values, output, isPositive, options)).rejects.toThrow(
      "inputCount is 5, and must be from 0 to the input's length, 4.",
    );
  });
});

test('a recorded pipeline passes its counts on the device', async () => {
  const [values, selected] = [device.array(Int32Array, 6), device.array(Int32Array, 6)];
  const [length, count, total] = [6, 0, 0].map((value) => device.array(Int32Array.of(value)));
  using pipeline = device.record(() => {
    void selectIf(values, selected, isPositive, { inputCount: length, outputCount: count });
    void sortKeys(selected, { inputCount: count });
    void reduceArray(selected, add, 0, { inputCount: count, output: total });
  });
  for (const input of [Int32Array.of(5, -1, 3, 9, 0, 4), Int32Array.of(-2, 8, 0, 0, 1, 0)]) {
    values.write(input);
    pipeline.replay();
    const expected = input.filter(isPositive).sort();
    expect((await selected.read()).subarray(0, expected.length)).toEqual(expected);
    expect([...(await total.read())]).toEqual([expected.reduce(add)]);
  }
  expect(() => device.record(() => void reduceArray(values, add, 0))).toThrow(
    'reduceArray with a result on the host cannot be recorded',
  );
});

test('an inline callback compiles once for each value that it captures', async () => {
  const stages = channel('warpstep:compiler:stage');
  let compilationCount = 0;
  const countCompilation = ({ stage }) => void (compilationCount += stage === 'lower');
  stages.subscribe(countCompilation);
  const values = Int32Array.of(1);
  for (const factor of [2, 2, 3, 2]) await mapArray(values, values, (x) => x * factor);
  stages.unsubscribe(countCompilation);
  expect([values[0], compilationCount]).toEqual([24, 2]);
});
