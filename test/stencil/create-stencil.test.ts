// `createStencil` as a program uses it: its options, its failures, and the rules that run one round at a time.
import { describe, expect, test } from 'vitest';
import { assert, openDevice, typeOf, type f32, type i32 } from 'warpstep';
import { createStencil } from 'warpstep/algorithms';
import { createSeededRandom } from '../../examples/random.js';
import { runStencilOnHost } from '../../examples/stencils/reference.js';
import { catchKernelError, device, isOnGpu } from '../helpers.js';

const createField = (Type, length, scale = 1) => Type.from({ length }, createScaledRandom(length, scale));

function createScaledRandom(seed, scale) {
  const random = createSeededRandom(seed);
  return () => scale * random();
}

async function expectHostResult(definition, field, options) {
  const expected = field.slice();
  const result = await createStencil(definition).run(field, options);
  expect(result).toEqual(runStencilOnHost(definition, expected, options));
  expect(field.findIndex((element, index) => !Object.is(element, expected[index]))).toBe(-1);
  return result;
}

const COUNTER = {
  radius: 1,
  boundary: 'clamp',
  update(at, p: { last: i32; limit: i32 }) {
    assert(at(-1) === at(1), 'A scratch value reached update.');
    assert(at(0) < p.limit);
    return at(0) + 1;
  },
  until: (next, _, p: { last: i32 }) => next === p.last,
};
const COUNTER_OPTIONS = { shape: [50], tiling: { cellsPerThread: [2], threadsPerBlock: [12], depth: 6 } };
const counter = createStencil(COUNTER);

test('the tiling that it chooses gives the bits and the round count of the plain loop', async () => {
  // The host takes most of the time, so the large fields get few rounds.
  const tolerance = isOnGpu ? 0.3 : 0.15;
  const definition = {
    radius: 1,
    boundary: 'fixed',
    update: (at) => 0.25 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)),
    until: (next, previous) => Math.abs(next - previous) <= tolerance,
  };
  for (const shape of isOnGpu
    ? [
        [3, 3],
        [1, 70],
        [131, 257],
        [5, 40_001],
        [1201, 1001],
      ]
    : [[21, 37]]) {
    const field = createField(Float64Array, shape[0] * shape[1]);
    expect(await expectHostResult(definition, field, { shape })).toMatchObject({ hasConverged: true });
  }
});

test('a tile of one plane is rejected if update reads another plane off the first axis', async () => {
  const stencil = createStencil({ radius: 1, boundary: 'fixed', update: (at) => at(1, 0, 1) });
  const tiling = { cellsPerThread: [1, 2, 2], threadsPerBlock: [1, 4, 4], depth: 2 };
  await expect(stencil.run(new Float32Array(64), { shape: [4, 4, 4], maxRounds: 2, tiling })).rejects.toThrow(
    'One plane can stream only if update reads the other planes at offsets of the form (z, 0, 0).',
  );
});

test('sums of bytes, which adjacent cells share, give the result of the plain loop', async () => {
  const definition = {
    radius: 1,
    boundary: 'periodic',
    update: (at) =>
      at(-1, -1) + at(-1, 0) + at(-1, 1) + at(0, -1) + at(0, 1) + at(1, -1) + at(1, 0) + at(1, 1) + 3,
  };
  const tiling = { cellsPerThread: [2, 4], threadsPerBlock: [8, 4], depth: 3 };
  await expectHostResult(definition, createField(Int8Array, 13 * 20, 256), {
    shape: [13, 20],
    maxRounds: 3,
    tiling,
  });
});

test('offsets from loops with constant bounds are tiled', async () => {
  const definition = {
    radius: 1,
    boundary: 'periodic',
    update(at) {
      let liveCount = 0;
      for (let y = -1; y <= 1; y++) for (let x = -1; x <= 1; x++) liveCount += at(y, x);
      return liveCount === 3 || liveCount - at(0, 0) === 3 ? 1 : 0;
    },
  };
  const tiling = { cellsPerThread: [2, 2], threadsPerBlock: [6, 6], depth: 2 };
  await expectHostResult(definition, createField(Uint8Array, 130, 2), {
    shape: [10, 13],
    maxRounds: 5,
    tiling,
  });
});

test.each(['fixed', 'clamp', 'periodic'])(
  'a radius too large for tiles works with %s edges',
  async (boundary) => {
    const definition = { radius: 40, boundary, update: (at) => at(-40) + 3 * at(7) + at(39) };
    for (const length of [1, 9, 100])
      await expectHostResult(definition, createField(Uint16Array, length, 999), {
        shape: [length],
        maxRounds: 3,
      });
  },
);

test('an update with a side effect runs once for each cell and round', async () => {
  const stencil = createStencil({
    radius: 1,
    boundary: 'clamp',
    update: (at, p: { calls: Int32Array }, index) => at(1) + p.calls[index]++,
  });
  const options = { shape: [5], maxRounds: 3, parameters: { calls: new Int32Array(5) } };
  const field = new Int32Array(5);
  await stencil.run(field, options);
  expect([...field]).toEqual([3, 3, 3, 3, 3]);
  await expect(stencil.run(field, { ...options, tiling: COUNTER_OPTIONS.tiling })).rejects.toThrow(
    'This stencil cannot have a tiling',
  );
});

test('the annotations of update convert nested parameters', async () => {
  const stencil = createStencil({
    radius: 0,
    boundary: 'fixed',
    update: (_, p: { rates: [{ x: f32 }]; count: number }) => (typeOf(p.count) === 'f64' ? p.rates[0].x : 0),
  });
  const field = new Float64Array(2);
  await stencil.run(field, { shape: [2], maxRounds: 1, parameters: { rates: [{ x: 0.1 }], count: 1 } });
  expect([...field]).toEqual([Math.fround(0.1), Math.fround(0.1)]);
});

test('runs on a device array are queued at the call, and report their progress', async () => {
  using field = device.array(Int32Array, 50);
  const reported = [];
  void counter.run(field, { ...COUNTER_OPTIONS, parameters: { last: 7, limit: 99 } });
  const onProgress = (rounds) => reported.push(rounds);
  const result = await counter.run(field, {
    ...COUNTER_OPTIONS,
    parameters: { last: 20, limit: 99 },
    onProgress,
  });
  expect([result, reported.at(-1)]).toEqual([{ rounds: 13, hasConverged: true }, 13]);
  expect(await field.read()).toEqual(new Int32Array(50).fill(20));
});

test('a field may be a subarray that is not aligned for vectors', async () => {
  using buffer = device.array(Int32Array, 52);
  await counter.run(buffer.subarray(1, 51), { ...COUNTER_OPTIONS, parameters: { last: 3, limit: 9 } });
  expect(await buffer.read()).toEqual(new Int32Array(52).fill(3, 1, 51));
});

test('a run stops on a timeout, and on a signal that its progress callback aborts', async () => {
  const field = new Int32Array(50);
  const options = { ...COUNTER_OPTIONS, parameters: { last: -1, limit: 2 ** 31 - 1 } };
  await expect(counter.run(field, { ...options, timeoutMs: 20 })).rejects.toMatchObject({ kind: 'timeout' });
  const controller = new AbortController();
  const launch = counter.run(field, {
    ...options,
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(launch).rejects.toMatchObject({ kind: 'aborted' });
  expect(field).toEqual(new Int32Array(50));
});

test.runIf(!isOnGpu)('one resident block runs all the tiles', async () => {
  const options = { ...COUNTER_OPTIONS, parameters: { last: 8, limit: 99 } };
  const result = await counter.run(new Int32Array(50), {
    ...options,
    device: openDevice('sim', { residentBlocks: 1 }),
  });
  expect(result.rounds).toBe(8);
});

describe('failures', () => {
  test('neither a halo nor a round past the last can fail', async () => {
    const field = new Int32Array(50);
    const result = await counter.run(field, { ...COUNTER_OPTIONS, parameters: { last: 8, limit: 8 } });
    expect([result, field]).toEqual([{ rounds: 8, hasConverged: true }, new Int32Array(50).fill(8)]);
  });

  test('a halo cell that has failed stays within the range of its element type', async () => {
    const successors = Uint8Array.from({ length: 256 }, (_, value) => value + 1);
    const definition = {
      radius: 1,
      boundary: 'clamp',
      update(at) {
        const next = successors[at(0)] + 100_000 * (at(-1) ^ at(1));
        assert(successors[next] > 0);
        return next;
      },
    };
    await expectHostResult(definition, new Uint8Array(50).fill(1), {
      shape: [50],
      maxRounds: 6,
      tiling: { cellsPerThread: [1], threadsPerBlock: [24], depth: 6 },
    });
  });

  test('a failure has the line in update, its values and its round, and leaves a typed array unchanged', async () => {
    const field = new Int32Array(50);
    const error = await catchKernelError(
      counter.run(field, { ...COUNTER_OPTIONS, parameters: { last: 20, limit: 9 } }),
    );
    expect(error).toMatchObject({ kind: 'assert', values: { 'at(0)': 9, round: 9 } });
    expect(error.source).toMatch(/^assert\(at\(0\) < p.limit\)/);
    expect(field).toEqual(new Int32Array(50));
  });

  test.each([
    [(at) => at(2), 'An offset of at is 2, but must be an integer within radius 1.'],
    [(at) => at(at(0)), 'An offset of at is 0.5, but must be an integer within radius 1.'],
    [(at) => at(0, 0), 'at takes one offset for each axis of shape, which has 1, but got 2.'],
  ])('a bad offset fails at its call (%#)', async (update, message) => {
    const stencil = createStencil({ radius: 1, boundary: 'clamp', update });
    const error = await catchKernelError(
      stencil.run(Float32Array.of(0, 1, 0.5), { shape: [3], maxRounds: 1 }),
    );
    expect([error.message, error.source]).toEqual([
      expect.stringContaining(message),
      expect.stringMatching(/^at\(/),
    ]);
  });
});

describe('bad input', () => {
  test.each([
    [undefined, 'The argument of createStencil must be an object, not undefined.'],
    [{ ...COUNTER, radius: 1.5 }, 'radius must be an integer from 0 to 2147483647, not 1.5.'],
    [{ ...COUNTER, boundary: 'wrap' }, "boundary must be 'fixed', 'clamp' or 'periodic', not 'wrap'."],
    [{ ...COUNTER, update: undefined }, 'update must be a function, not undefined.'],
    [{ ...COUNTER, untill: 1 }, 'createStencil has no option untill.'],
  ])('a bad definition throws (%#)', (definition, message) => {
    expect(() => createStencil(definition)).toThrow(message);
  });

  const field = new Int32Array(50);
  const { tiling } = COUNTER_OPTIONS;
  test.each([
    [field, { shape: undefined }, 'shape must be a list of one to three positive integers, not undefined.'],
    [field, { shape: [1, 1, 5, 10] }, 'shape must be a list of one to three positive integers'],
    [field, { shape: [49] }, 'field has 50 elements, but shape [49] has 49 cells.'],
    [field, { maxRounds: -1 }, 'maxRounds must be an integer from 0 to 2147483647, not -1.'],
    [field, { rounds: 1 }, 'stencil.run has no option rounds.'],
    [field, { tiling: { ...tiling, depth: 31 } }, 'tiling.depth must be an integer from 1 to 30, not 31.'],
    [field, { tiling: { ...tiling, depth: 12 } }, 'A tile of [24] cells must be longer than its two halos'],
    [field, { parameters: { table: field.subarray(49) } }, 'field and parameters.table share memory.'],
    [[field, field], {}, 'fields.0 and fields.1 share memory.'],
    [[1, 2], {}, 'The field must be a typed array, a device array or a tuple of those, not [ 1, 2 ].'],
  ])('a bad run rejects (%#)', async (fields, options, message) => {
    const launch = counter.run(fields, { ...COUNTER_OPTIONS, parameters: { last: 1, limit: 9 }, ...options });
    await expect(launch).rejects.toThrow(message);
  });

  test('a stencil without until needs maxRounds', async () => {
    const launch = createStencil({ ...COUNTER, until: undefined }).run(field, { shape: [50] });
    await expect(launch).rejects.toThrow('Without until, maxRounds must be an integer');
  });
});
