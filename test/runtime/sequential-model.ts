// Interleaves runs, enqueues, copies, failures and aborts on shared arrays and several streams, and compares every
// outcome with a model that performs each call at once, in call order.
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { assert, grid, kernel, KernelError, type i32 } from 'warpstep';

/** Arrays have this many cells. Kernels write only even cells, and the host only odd ones. */
const CELL_COUNT = 16;
const [FIRST_HOST_ARRAY, PINNED_ARRAY, ARRAY_COUNT] = [2, 3, 4];

function mixCell(target: number, source: number, salt: number): number {
  return (target * 3 + source + salt) % 1009;
}

/** Cell `n` of an array is its element `n * stride`. */
const mix = kernel((target: Int32Array, source: Int32Array, stride: i32, salt: i32, mode: i32) => {
  if (grid.rank > 0) return;
  for (let index = 0; index < target.length; index += 2 * stride) {
    const sum = source[index % source.length] + source[(index + stride) % source.length];
    target[index] = mixCell(target[index], sum, salt);
  }
  assert(mode !== 1);
  while (mode === 2);
}).with({ blocks: 1, threadsPerBlock: 1 });

const createView = (arrays) =>
  fc.record({
    array: arrays,
    start: fc.nat(CELL_COUNT / 2 - 1),
    length: fc.integer({ min: 1, max: CELL_COUNT / 2 }),
  });
const [anyView, deviceView] = [createView(fc.nat(ARRAY_COUNT - 1)), createView(fc.nat(FIRST_HOST_ARRAY - 1))];
const createStep = (kind, weight, fields) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), stream: fc.nat(3), value: fc.nat(1000), ...fields }),
});
const step = fc.oneof(
  createStep('run', 10, { target: anyView, source: anyView }),
  createStep('enqueue', 4, { target: deviceView, source: deviceView }),
  createStep('failingRun', 1, { target: anyView, source: anyView }),
  createStep('failingEnqueue', 1, { target: deviceView, source: deviceView }),
  createStep('timeout', 1, { target: anyView, source: anyView }),
  createStep('gatedAbort', 1, { target: anyView, source: anyView }),
  createStep('write', 2, { target: deviceView }),
  createStep('copy', 2, { target: deviceView, source: deviceView }),
  createStep('fill', 2, { target: deviceView }),
  createStep('read', 3, { target: deviceView }),
  createStep('hostWrite', 3, {}),
  createStep('yield', 2, {}),
);

async function checkSteps(device, streams, stride, steps) {
  const length = CELL_COUNT * stride;
  const arrays = [
    device.array(Int32Array, length),
    device.array(Int32Array, length),
    new Int32Array(length),
    device.pinned(Int32Array, length),
  ];
  const model = arrays.map(() => ({ cells: new Int32Array(CELL_COUNT), poison: new Uint8Array(CELL_COUNT) }));
  const getActual = ({ array, start, length }) =>
    arrays[array].subarray(2 * start * stride, 2 * (start + length) * stride);
  const getModel = ({ array, start, length }, part) =>
    model[array][part].subarray(2 * start, 2 * (start + length));
  const readCells = (elements) =>
    Array.from({ length: elements.length / stride }, (_, cell) => elements[cell * stride]);
  const actual: Promise<unknown>[] = [];
  const expected = [];
  let hasFailedEnqueue = false;

  function expectOutcome(promise, outcome) {
    actual.push(promise.catch((error) => (error instanceof KernelError ? 'failed' : error)));
    expected.push(outcome);
  }

  function overwriteCells(target, value) {
    getModel(target, 'cells').fill(value);
    getModel(target, 'poison').fill(0);
  }

  /** Returns whether the launch succeeds. */
  function modelLaunch({ target, source, value }, isFailing) {
    if (isFailing || [target, source].some((each) => getModel(each, 'poison').includes(1))) {
      if (target.array < FIRST_HOST_ARRAY) getModel(target, 'poison').fill(1);
      return false;
    }
    const [output, input] = [getModel(target, 'cells'), getModel(source, 'cells')];
    for (let cell = 0; cell < output.length; cell += 2)
      output[cell] = mixCell(
        output[cell],
        input[cell % input.length] + input[(cell + 1) % input.length],
        value,
      );
    return true;
  }

  for (const each of steps) {
    const { kind, target, source, value } = each;
    const stream = streams[each.stream];
    const createArguments = (mode) => [getActual(target), getActual(source), stride, value, mode];
    const isFailing = kind.startsWith('failing');
    if (kind === 'run' || kind === 'failingRun') {
      const outcome = modelLaunch(each, isFailing) ? undefined : 'failed';
      expectOutcome(mix.with({ stream }).run(...createArguments(+isFailing)), outcome);
    } else if (kind === 'enqueue' || kind === 'failingEnqueue') {
      if (!modelLaunch(each, isFailing)) hasFailedEnqueue = true;
      mix.with({ stream }).enqueue(...createArguments(+isFailing));
    } else if (kind === 'timeout') {
      expectOutcome(mix.with({ stream, timeoutMs: value % 4 }).run(...createArguments(2)), 'failed');
      // Whether it started, and so poisoned a device array, depends on timing.
      if (target.array < FIRST_HOST_ARRAY) overwriteCells(target, getActual(target).fill(value) && value);
    } else if (kind === 'gatedAbort') {
      const controller = new AbortController();
      await stream.gate(async () => {
        expectOutcome(mix.with({ stream, signal: controller.signal }).run(...createArguments(0)), 'failed');
        controller.abort();
        await actual.at(-1);
      });
    } else if (kind === 'write' || kind === 'fill') {
      const array = getActual(target);
      if (kind === 'fill') array.fill(value);
      else array.write(new Int32Array(array.length).fill(value));
      overwriteCells(target, value);
    } else if (kind === 'copy') {
      const cellCount = Math.min(...[target, source].map((each) => getModel(each, 'cells').length));
      getActual(target).write(getActual(source).subarray(0, cellCount * stride));
      const isPoisoned = getModel(source, 'poison').subarray(0, cellCount).includes(1);
      getModel(target, 'cells').set(getModel(source, 'cells').slice(0, cellCount));
      getModel(target, 'poison').fill(Number(isPoisoned), 0, cellCount);
    } else if (kind === 'read') {
      const outcome = getModel(target, 'poison').includes(1) ? 'failed' : [...getModel(target, 'cells')];
      expectOutcome(getActual(target).read().then(readCells), outcome);
    } else if (kind === 'hostWrite') {
      const cell = (value % CELL_COUNT) | 1;
      arrays[FIRST_HOST_ARRAY][cell * stride] = model[FIRST_HOST_ARRAY].cells[cell] = value;
    } else await setImmediate();
  }

  expect(await Promise.all(actual)).toEqual(expected);
  let failedSyncCount = 0;
  while (await device.sync().then(() => false, Boolean)) failedSyncCount++;
  expect(failedSyncCount > 0).toBe(hasFailedEnqueue);
  for (const index of [FIRST_HOST_ARRAY, PINNED_ARRAY])
    expect(readCells(arrays[index])).toEqual([...model[index].cells]);
  for (const [index, array] of arrays.slice(0, FIRST_HOST_ARRAY).entries()) {
    const { cells, poison } = model[index];
    const reads = [...cells.keys()].map((cell) => array.subarray(cell * stride, cell * stride + 1).read());
    const outcomes = (await Promise.allSettled(reads)).map((outcome) => outcome.value?.[0] ?? 'failed');
    expect(outcomes).toEqual([...cells].map((value, cell) => (poison[cell] ? 'failed' : value)));
    array.dispose();
  }
}

/** Checks `numRuns` seeded sequences on `device`, with arrays of `CELL_COUNT * stride` elements. */
export async function checkAgainstModel(device, { stride, numRuns }) {
  const streams = [device.defaultStream, device.stream(), device.stream(), device.stream()];
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) =>
    checkSteps(device, streams, stride, steps),
  );
  const { WARPSTEP_SEED = stride, WARPSTEP_PROGRAMS = numRuns } = process.env;
  await fc.assert(property, {
    seed: Number(WARPSTEP_SEED),
    numRuns: Number(WARPSTEP_PROGRAMS),
    endOnFailure: true,
  });
}

/** Strides for which a run keeps its baseline on the host, keeps it on the device, and copies back in chunks. */
export const MODEL_SIZES = [
  { stride: 1, numRuns: 40 },
  { stride: 8192, numRuns: 8 },
  { stride: 70_000, numRuns: 3 },
];
