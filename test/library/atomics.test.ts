import { describe, expect, test } from 'vitest';
import { atomic, block, blockIdx, fence, grid, gridDim, kernel, relaxed, shared } from 'warpstep';
import { catchKernelError, createRange, computeSum } from '../helpers.js';

const INTEGERS = [
  Int8Array,
  Uint8Array,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  BigInt64Array,
  BigUint64Array,
];
const FLOATS = [Float32Array, Float64Array];
const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

const ON_HOST = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  min: (a, b) => (typeof a === 'bigint' ? (a < b ? a : b) : Math.min(a, b)),
  max: (a, b) => (typeof a === 'bigint' ? (a > b ? a : b) : Math.max(a, b)),
  exchange: (_, b) => b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

function createEdgeValues(Type) {
  if (FLOATS.includes(Type)) return Type.of(0, -0, 1.5, -2.25, Infinity, NaN);
  const top = 2n ** BigInt(Type.BYTES_PER_ELEMENT * 8 - 1);
  return Type.from([0n, 1n, -1n, top, top - 1n, 77n], (x) => (Type.name.startsWith('Big') ? x : Number(x)));
}

describe.each([...INTEGERS, ...FLOATS].map((Type) => [Type.name, Type]))('%s', (_, Type) => {
  const names = Object.keys(ON_HOST).slice(0, FLOATS.includes(Type) ? 5 : 8);

  test('each update gives what JavaScript does, and returns the old value', async () => {
    const updateElements = kernel(<T extends Int32Array>(cells: T, operands: T, previousValues: T) => {
      const pairs = operands.length;
      for (const i of grid.range(pairs)) {
        names.forEach(
          (name, k) =>
            (previousValues[k * pairs + i] = (k % 2 ? atomic : relaxed)[name](
              cells,
              k * pairs + i,
              operands[i],
            )),
        );
      }
    });
    const edges = [...createEdgeValues(Type)];
    const operands = Type.from(edges.flatMap(() => edges));
    const before = Type.from(names.flatMap(() => edges.flatMap((edge) => edges.map(() => edge))));
    const [cells, previousValues] = [before.slice(), new Type(before.length)];
    await updateElements.run(cells, operands, previousValues);
    expect(previousValues).toEqual(before);
    const expected = before.map((old, i) =>
      ON_HOST[names[Math.floor(i / operands.length)]](old, operands[i % operands.length]),
    );
    expect([...cells]).toEqual([...expected]);
  });

  test('load, store and compareExchange, in shared memory and with scopes', async () => {
    const swapElements = kernel(<T extends Int32Array>(values: T) => {
      const cells = shared(Type, 8);
      cells.fill(values[0]);
      atomic.store(cells, 3, values[2], 'block');
      const missed = atomic.compareExchange(cells, 3, values[0], values[3], 'system');
      const hit = relaxed.compareExchange(cells, 3, values[2], values[4]);
      return [missed, hit, atomic.load(cells, 3), cells[2], relaxed.load(values, 3, 'device')];
    });
    const edges = createEdgeValues(Type);
    expect(await swapElements.with(ONE_THREAD).run(edges)).toEqual([2, 2, 4, 0, 3].map((i) => edges[i]));
  });

  test('no update is lost among many threads', async () => {
    const count = kernel(<T extends Int32Array>(counts: T, unit: T) => {
      for (const i of grid.range(5 * 120)) relaxed.add(counts, i % 5, unit[0]);
    });
    const [counts, isBigint] = [new Type(5), Type.name.startsWith('Big')];
    await count.run(counts, Type.of(isBigint ? 1n : 1));
    expect([...counts].map(Number)).toEqual([120, 120, 120, 120, 120]);
  });
});

describe('a Float32Array keeps subnormals', () => {
  const THRESHOLD = 2 ** -102;
  const magnitudes = [
    0,
    2 ** -149,
    1e-40,
    2 ** -126 - 2 ** -149,
    2 ** -126,
    2 ** -126 + 2 ** -149,
    2 ** -103,
  ];
  magnitudes.push(THRESHOLD * (1 - 2 ** -24), THRESHOLD, THRESHOLD * (1 + 2 ** -23), 2 * THRESHOLD, 1);
  const values = magnitudes.flatMap((magnitude) => [magnitude, -magnitude]).map(Math.fround);

  test.each([
    ['relaxed', 'add'],
    ['atomic', 'add'],
    ['relaxed', 'sub'],
  ])('in %s.%s, on both sides of the largest operand that flushing affects', async (order, name) => {
    const operations = { atomic, relaxed }[order];
    const updateElements = kernel((cells: Float32Array, operands: Float32Array, previous: Float32Array) => {
      for (const i of grid.range(cells.length)) previous[i] = operations[name](cells, i, operands[i]);
    });
    const initial = Float32Array.from(values.flatMap((value) => values.map(() => value)));
    const operands = Float32Array.from(values.flatMap(() => values));
    const [cells, previous] = [initial.slice(), new Float32Array(initial.length)];
    await updateElements.run(cells, operands, previous);
    expect(previous).toEqual(initial);
    expect(cells).toEqual(initial.map((value, i) => ON_HOST[name](value, operands[i])));
  });

  test('when many threads add them', async () => {
    const sumValues = new Float32Array(1);
    await kernel((cell: Float32Array) => void relaxed.add(cell, 0, 2 ** -149))
      .with({ blocks: 3, threadsPerBlock: 40 })
      .run(sumValues);
    expect(sumValues[0]).toBe(120 * 2 ** -149);
  });

  test('and a constant above the threshold needs no compare-and-swap', () => {
    const compileAddition = (addend) =>
      kernel((cell: Float32Array) => void relaxed.add(cell, 0, addend))
        .with(ONE_THREAD)
        .ptx(new Float32Array(1));
    expect(compileAddition(THRESHOLD * (1 + 2 ** -23))).not.toContain('.cas.');
    expect(compileAddition(THRESHOLD)).toContain('.cas.');
  });
});

describe.each([Int8Array, Uint8Array, Int16Array, Uint16Array].map((Type) => [Type.name, Type]))(
  'neighbouring elements of a %s',
  (_, Type) => {
    const storeAndAdd = kernel(<T extends Int32Array>(cells: T) => {
      atomic.store(cells, blockIdx.x, blockIdx.x, 'block');
      for (let round = 0; round < 5; round++) relaxed.add(cells, blockIdx.x, 2, 'block');
      relaxed.store(cells, blockIdx.x, atomic.load(cells, blockIdx.x, 'block') + 1, 'block');
    }).with({ blocks: 7, threadsPerBlock: 1 });

    test('can belong to different blocks, each with block scope', async () => {
      const cells = new Type(7).fill(99);
      await storeAndAdd.run(cells);
      expect([...cells]).toEqual(createRange(7).map((index) => index + 11));
    });

    test('are all accessed with one size and a scope that includes every block', () => {
      const accesses = storeAndAdd
        .with({ checks: false })
        .ptx(new Type(7))
        .match(/\b(ld|st|atom)\.\w+\.(cta|gpu)\.\S+/g);
      expect(accesses).toContain('atom.release.gpu.global.cas.b32');
      expect(accesses.filter((opcode) => !/\.gpu\..*32$/.test(opcode))).toEqual([]);
    });
  },
);

test('an index is checked, and the error names the array at the call', async () => {
  const addOutOfBounds = kernel((bins: Int32Array) => relaxed.add(bins, 4, 1));
  const error = await catchKernelError(addOutOfBounds.with(ONE_THREAD).run(new Int32Array(4)));
  expect(error).toMatchObject({
    kind: 'bounds',
    values: { index: 4, 'bins.length': 4 },
    source: 'relaxed.add(bins, 4, 1));',
  });
});

test('a fence publishes partial sums to the last block', async () => {
  const sumValues = kernel((x: Int32Array, partials: Int32Array, done: Int32Array) => {
    const partial = block.sum(x[grid.rank]);
    if (block.rank !== 0) return;
    partials[blockIdx.x] = partial;
    fence();
    if (relaxed.add(done, 0, 1) !== gridDim.x - 1) return;
    fence();
    done[1] = partials.reduce((a, b) => a + b, 0);
  });
  const done = new Int32Array(2);
  await sumValues
    .with({ blocks: 200, threadsPerBlock: 64 })
    .run(Int32Array.from(createRange(12_800)), new Int32Array(200), done);
  expect(done[1]).toBe(computeSum(createRange(12_800)));
});

test('a spin lock works between the lanes of one warp', async () => {
  const count = kernel((lock: Int32Array, counter: Int32Array) => {
    while (atomic.compareExchange(lock, 0, 0, 1) !== 0);
    counter[0]++;
    atomic.store(lock, 0, 0);
  });
  const counter = new Int32Array(1);
  await count.with({ blocks: 3, threadsPerBlock: 64 }).run(new Int32Array(1), counter);
  expect(counter[0]).toBe(192);
});
