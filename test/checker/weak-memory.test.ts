// Litmus tests: the outcomes that the memory model allows must appear under some seed, and the others under none.
import { atomic, blockIdx, fence, kernel, openDevice, relaxed } from 'warpstep';
import { expect, test } from 'vitest';
import { createRange } from '../helpers.js';

const [X, Y] = [0, 1];

/** Returns the distinct results of `runs` launches. Each block is one thread, and stores what it read in `seen`. */
async function collectOutcomes(litmus, blocks = 2, reads = 2, runs = 400) {
  const found = new Set();
  const device = openDevice('sim', { seed: 1 });
  for (let run = 0; run < runs; run++) {
    const seen = new Int32Array(reads);
    await litmus.with({ device, blocks, threadsPerBlock: 1 }).run(new Int32Array(2), seen);
    found.add(seen.join(''));
  }
  return [...found].sort((a, b) => Number(a) - Number(b));
}

const skipFence = () => {};
const fenceDevice = () => fence();
const fenceBlock = () => fence('block');

const createMessagePassing = (flag, between) =>
  kernel((cells: Int32Array, seen: Int32Array) => {
    if (blockIdx.x === 0) {
      relaxed.store(cells, X, 1);
      between();
      flag.store(cells, Y, 1);
    } else {
      seen[0] = flag.load(cells, Y);
      between();
      seen[1] = relaxed.load(cells, X);
    }
  });

const createStoreBuffering = (access, between) =>
  kernel((cells: Int32Array, seen: Int32Array) => {
    access.store(cells, blockIdx.x, 1);
    between();
    seen[blockIdx.x] = access.load(cells, 1 - blockIdx.x);
  });

test.each([
  ['relaxed accesses', relaxed, skipFence, true],
  ["fences of a block's scope", relaxed, fenceBlock, true],
  ["only the reader's fence", relaxed, () => blockIdx.x === 1 && fence(), true],
  ["only the writer's fence", relaxed, () => blockIdx.x === 0 && fence(), true],
  ['a release and an acquire', atomic, skipFence, false],
  ['fences', relaxed, fenceDevice, false],
])('message passing with %s', async (_, flag, between, canBeStale) => {
  const expected = canBeStale ? ['00', '01', '10', '11'] : ['00', '01', '11'];
  expect(await collectOutcomes(createMessagePassing(flag, between))).toEqual(expected);
});

test.each([
  ['relaxed accesses', relaxed, skipFence, true],
  ['releases and acquires', atomic, skipFence, true],
  ['fences', relaxed, fenceDevice, false],
])('store buffering with %s', async (_, access, between, canBothMiss) => {
  const expected = canBothMiss ? ['00', '01', '10', '11'] : ['01', '10', '11'];
  expect(await collectOutcomes(createStoreBuffering(access, between))).toEqual(expected);
});

test('two reads of one word are coherent', async () => {
  const readTwice = kernel((cells: Int32Array, seen: Int32Array) => {
    for (const step of [0, 1]) {
      if (blockIdx.x === 0) relaxed.store(cells, X, step + 1);
      else seen[step] = relaxed.load(cells, X);
    }
  });
  expect(await collectOutcomes(readTwice)).toEqual(['00', '01', '02', '11', '12', '22']);
});

test('a read after a failed compare-and-swap is coherent with it', async () => {
  const swapThenRead = kernel((cells: Int32Array, seen: Int32Array) => {
    if (blockIdx.x === 0) return relaxed.store(cells, X, 1);
    seen[0] = relaxed.compareExchange(cells, X, 7, 8);
    seen[1] = relaxed.load(cells, X);
  });
  expect(await collectOutcomes(swapThenRead)).toEqual(['00', '01', '11']);
});

test.each([
  ['relaxed', relaxed, ['00', '01', '10', '11']],
  ['releasing', atomic, ['01', '10', '11']],
])(
  'a %s update that adds 0 may read a stale value only if it releases nothing',
  async (_, access, outcomes) => {
    const storeThenUpdate = kernel((cells: Int32Array, seen: Int32Array) => {
      access.exchange(cells, blockIdx.x, 1);
      seen[blockIdx.x] = access.add(cells, 1 - blockIdx.x, 0);
    });
    expect(await collectOutcomes(storeThenUpdate, 2, 2, 100)).toEqual(outcomes);
  },
);

test('a deadlock that a stale value caused names its load', async () => {
  const sleepUnlessSeen = kernel((cells: Int32Array) => {
    if (blockIdx.x === 0) {
      relaxed.store(cells, X, 1);
      relaxed.store(cells, Y, 1);
      return;
    }
    while (relaxed.load(cells, Y) === 0);
    if (relaxed.load(cells, X) === 0) while (relaxed.load(cells, 2) === 0);
  }).with({ blocks: 2, threadsPerBlock: 1 });
  const errors = await Promise.all(
    createRange(10).map((seed) =>
      sleepUnlessSeen
        .with({ device: openDevice('sim', { seed }) })
        .run(new Int32Array(3))
        .catch((error) => error),
    ),
  );
  expect(errors.find(Boolean).message).toMatch(
    /deadlock.*block 1, thread 0 at [^\n]*: read a stale value of cells\[0\]/s,
  );
});

test('an atomic update that changes the value always reads the newest value', async () => {
  const takeTicket = kernel((cells: Int32Array, seen: Int32Array) => {
    seen[blockIdx.x] = relaxed.add(cells, X, 1);
  });
  expect(await collectOutcomes(takeTicket, 3, 3)).toEqual(['012', '021', '102', '120', '201', '210']);
});

test('a seed gives the same outcomes each time, and none gives only the newest values', async () => {
  const litmus = createStoreBuffering(relaxed, skipFence).with({ blocks: 2, threadsPerBlock: 1 });
  async function runWithSeed(seed) {
    const seen = new Int32Array(2);
    await litmus.with({ device: openDevice('sim', { seed }) }).run(new Int32Array(2), seen);
    return seen.join('');
  }
  const first = await Promise.all(createRange(20).map(runWithSeed));
  expect(await Promise.all(createRange(20).map(runWithSeed))).toEqual(first);
  expect(new Set(first).size).toBeGreaterThan(1);
  expect(await runWithSeed(undefined)).toBe('01');
});
