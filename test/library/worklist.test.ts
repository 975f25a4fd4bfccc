// processWorklist: every item and index once, whatever the launch configuration and the schedule.
import { describe, expect, test } from 'vitest';
import { block, grid, kernel, processWorklist, relaxed, typeOf, type i32 } from 'warpstep';
import { catchKernelError, createRange, getSeededDevices, isOnGpu } from '../helpers.js';
import type { ChainItem } from './worklist-item.js';

const devices = getSeededDevices();

/** Returns the offsets of a tree in which node `i` has `getChildCount(i)` children, numbered in breadth-first order. */
function createTree(nodeCount, getChildCount) {
  const offsets = new Int32Array(nodeCount + 1).fill(1);
  for (let node = 0; node < nodeCount; node++)
    offsets[node + 1] = Math.min(offsets[node] + getChildCount(node), nodeCount);
  return offsets;
}

// Each node's depth is a plain write before its push, and a plain read where it is processed.
const visitTree = kernel((offsets: Int32Array, depths: Int32Array, rangeCalls: Int32Array, capacity: i32) => {
  processWorklist<i32>({
    capacity,
    seed(push) {
      if (grid.rank === 0) push(0);
    },
    range(node) {
      relaxed.add(rangeCalls, node, 1);
      return [offsets[node], offsets[node + 1]];
    },
    process(node, push, child) {
      depths[child] += depths[node] + 1;
      push(child);
    },
  });
  return depths[depths.length - 1];
});

async function expectTreeVisited(offsets, options, capacity = offsets.length) {
  const nodeCount = offsets.length - 1;
  const expected = new Int32Array(nodeCount);
  for (let node = 0; node < nodeCount; node++)
    expected.fill(expected[node] + 1, offsets[node], offsets[node + 1]);
  const [depths, rangeCalls] = [new Int32Array(nodeCount), new Int32Array(nodeCount)];
  expect(await visitTree.with(options).run(offsets, depths, rangeCalls, capacity)).toBe(expected.at(-1));
  expect(depths).toEqual(expected);
  expect(new Set(rangeCalls)).toEqual(new Set([1]));
}

describe('processes each item and each index once', () => {
  const scale = isOnGpu ? 200 : 1;
  const trees = {
    'a chain': createTree(70 * scale, () => 1),
    'a binary tree': createTree(700 * scale, () => 2),
    'a star': createTree(900 * scale, () => 900 * scale),
    'a tree with ranges of every length': createTree(
      1500 * scale,
      (node) => [3, 0, 300 * scale, 1, 17, 0, 70, 5][node % 8],
    ),
  };

  test.each(Object.entries(trees))('of %s, under several seeds', async (_, offsets) => {
    for (const seeded of devices)
      await expectTreeVisited(offsets, { device: seeded, blocks: 3, threadsPerBlock: 40 });
  });

  test('with no launch configuration', () =>
    expectTreeVisited(trees['a tree with ranges of every length'], {}));

  test('in one block', () =>
    expectTreeVisited(trees['a tree with ranges of every length'], { blocks: 1, threadsPerBlock: 40 }));

  test('with a capacity of exactly the most items that wait', async () => {
    const options = { blocks: 3, threadsPerBlock: 40 };
    await expectTreeVisited(trees['a chain'], options, 1);
    await expectTreeVisited(trees['a star'], options, 900 * scale - 1);
  });

  test('of more long ranges than the grid shares, with negative and empty ones', async () => {
    const sumIndices = kernel((sums: Int32Array) =>
      processWorklist<i32>({
        capacity: sums.length,
        seed(push) {
          for (const item of grid.range(sums.length)) push(item);
        },
        range: (item) => (item % 100 === 0 ? [2 ** 31 - 1, -5] : [-10, 0]),
        process: (item, _, index) => void relaxed.add(sums, item, index),
      }),
    ).with({ blocks: 2, threadsPerBlock: 1 });
    const sums = new Int32Array(1100);
    await sumIndices.run(sums);
    expect(sums).toEqual(sums.map((_, item) => (item % 100 === 0 ? 0 : -55)));
  });
});

describe('past its capacity', () => {
  test.each([5, 899])('fails with both numbers when %i + 1 items wait', async (capacity) => {
    const offsets = createTree(capacity + 2, () => capacity + 1);
    const [depths, rangeCalls] = [new Int32Array(capacity + 2), new Int32Array(capacity + 2)];
    const launch = visitTree
      .with({ blocks: 3, threadsPerBlock: 40 })
      .run(offsets, depths, rangeCalls, capacity);
    expect(await catchKernelError(launch)).toMatchObject({
      kind: 'limit',
      values: { 'waiting items': capacity + 1, capacity },
      source: expect.stringMatching(/^processWorklist/),
    });
  });

  test('passes the excess items to onOverflow, and can run again in a loop', async () => {
    const processInBatches = kernel((visits: Int32Array, isPending: Int32Array) => {
      for (let batchCount = 1; ; batchCount++) {
        let hasOverflowed = false;
        processWorklist<i32>({
          capacity: 100,
          seed(push) {
            for (const item of grid.range(visits.length))
              if (relaxed.exchange(isPending, item, 0)) push(item);
          },
          process: (item) => visits[item]++,
          onOverflow(item) {
            isPending[item] = 1;
            hasOverflowed = true;
          },
        });
        if (!grid.any(hasOverflowed)) return batchCount;
      }
    }).with({ blocks: 3, threadsPerBlock: 40 });
    for (const seeded of devices) {
      const visits = new Int32Array(250);
      expect(await processInBatches.with({ device: seeded }).run(visits, new Int32Array(250).fill(1))).toBe(
        3,
      );
      expect(new Set(visits)).toEqual(new Set([1]));
    }
  });
});

test('order postpones the items whose priority is outside the window', async () => {
  const recordOrder = kernel((priorities: Float64Array, ticks: Int32Array, clock: Int32Array) =>
    processWorklist<i32>({
      capacity: priorities.length,
      seed(push) {
        for (const item of grid.range(priorities.length)) push(item);
      },
      process: (item) => void (ticks[item] += relaxed.add(clock, 0, 1)),
      order: { getPriority: (item) => priorities[item], window: 0.5 },
    }),
  ).with({ blocks: 2, threadsPerBlock: 32 });
  const priorities = Float64Array.from(
    { length: 200 },
    (_, item) => [3, -Infinity, 0, -2.5, Infinity, 1][item % 6],
  );
  const ticks = new Int32Array(200);
  await recordOrder.run(priorities, ticks, new Int32Array(1));
  expect(ticks.toSorted()).toEqual(Int32Array.from(createRange(200)));
  const processed = new Float64Array(200);
  ticks.forEach((tick, item) => (processed[tick] = priorities[item]));
  expect(processed).toEqual(priorities.toSorted());
});

describe('the type of an item', () => {
  const options = { blocks: 1, threadsPerBlock: 1 };

  test('follows an imported type argument, in nested tuples and objects', async () => {
    const followChain = kernel(() => {
      let result = { single: 0, big: 0n, weight: 0, depth: 0, isSingle: false };
      processWorklist<ChainItem>({
        capacity: 1,
        seed: (push) => push({ isLast: false, pair: [0, 0n], weight: 0, depth: -40 }),
        process({ isLast, pair: [single, big], weight, depth }, push) {
          if (isLast) result = { single, big, weight, depth, isSingle: typeOf(single) === 'f32' };
          else
            push({
              depth: depth + 1,
              weight: weight + 0.1,
              pair: [0.1, big + 2n ** 40n],
              isLast: depth === -2,
            });
        },
      });
      return result;
    }).with(options);
    const weight = createRange(39).reduce((sum) => sum + 0.1, 0);
    expect(await followChain.run()).toEqual({
      single: Math.fround(0.1),
      big: 39n << 40n,
      weight,
      depth: -1,
      isSingle: true,
    });
  });

  test('holds everything that is pushed, without a type argument', async () => {
    const halveRepeatedly = kernel(() => {
      let last = 0;
      processWorklist({
        capacity: 1,
        seed: (push) => push([0, 1]),
        process([step, value], push) {
          last = value;
          if (step === 0) push([1, value]);
          else if (step < 4) push([step + 1, value / 2]);
        },
      });
      return last;
    }).with(options);
    expect(await halveRepeatedly.run()).toBe(0.125);
  });

  test.each([
    [
      'has a different structure',
      kernel(() =>
        processWorklist({ capacity: 1, seed: (push) => push([1, 2]), process: (_, push) => push([1]) }),
      ),
    ],
    [
      'cannot be or contain a string',
      kernel(() => processWorklist({ capacity: 1, seed: (push) => push('root'), process() {} })),
    ],
    [
      'block.sync cannot be called',
      kernel(() => processWorklist({ capacity: 1, seed: (push) => push(1), process: () => block.sync() })),
    ],
  ])('is a CompileError: %s', (message, invalid) => expect(invalid.run()).rejects.toThrow(message));
});

test('a failure in process names its own line and index', async () => {
  const offsets = createTree(300, () => 20);
  offsets[300] = 301;
  const launch = visitTree
    .with({ blocks: 3, threadsPerBlock: 40 })
    .run(offsets, new Int32Array(300), new Int32Array(300), 300);
  expect(await catchKernelError(launch)).toMatchObject({
    kind: 'bounds',
    source: expect.stringMatching(/^depths\[child\]/),
  });
});

test('a worklist that never ends stops at its timeout', async () => {
  const runForever = kernel(() =>
    processWorklist<i32>({
      capacity: 1,
      seed: (push) => grid.rank === 0 && push(0),
      process: (item, push) => push(item),
    }),
  ).with({ blocks: 2, threadsPerBlock: 32, timeoutMs: 30 });
  expect((await catchKernelError(runForever.run())).kind).toBe('timeout');
});
