// Small uses of each part of the library that orders memory. Each throws if its result is wrong.
import { expect } from 'vitest';
import {
  atomic,
  block,
  blockIdx,
  fence,
  grid,
  iterate,
  kernel,
  mailboxes,
  processWorklist,
  relaxed,
  relaxedVote,
  scratch,
  tryWithLock,
  warp,
  withLock,
} from 'warpstep';
import { createRange, computeSum } from '../helpers.js';

const ROUNDS = 3;
/** Two warps per block, and enough blocks for one to overtake the others. */
const LAUNCH_CONFIG = { blocks: 3, threadsPerBlock: 40 };
const THREADS = LAUNCH_CONFIG.blocks * LAUNCH_CONFIG.threadsPerBlock;
const ONE_WARP = { blocks: 1, threadsPerBlock: 32 };
const ONE_BLOCK = { ...LAUNCH_CONFIG, blocks: 1 };
const TWO_THREADS = { blocks: 2, threadsPerBlock: 1 };

async function runForOutput(testKernel, options) {
  const out = new Int32Array(THREADS);
  await testKernel.with(options).run(out);
  return [...out];
}

/** `expected` gives each element of the kernel's output. */
const createOutputCheck = (testKernel, launchConfig, expected) => async (device) =>
  expect(await runForOutput(testKernel, { ...launchConfig, device })).toEqual(
    createRange(THREADS).map(expected),
  );

const expectFirstThreadOnly = (value) => (index) => (index === 0 ? value : 0);

/** Each thread reads another's element after `synchronize`, and overwrites its own after the next. */
function createExchangeUse(launchConfig, synchronize) {
  const threads = launchConfig.blocks * launchConfig.threadsPerBlock;
  const exchangeElements = kernel((out: Int32Array) => {
    const data = scratch(Int32Array, grid.size);
    for (let round = 1; round <= ROUNDS; round++) {
      data[grid.rank] = round * grid.rank;
      synchronize();
      out[grid.rank] += data[grid.size - 1 - grid.rank];
      synchronize();
    }
  });
  return createOutputCheck(exchangeElements, launchConfig, (rank) =>
    rank < threads ? computeSum(createRange(ROUNDS + 1)) * (threads - 1 - rank) : 0,
  );
}

/** The collective is called repeatedly, with different values each time. */
function createRepeatedUse(launchConfig, collective, expected) {
  const threads = launchConfig.blocks * launchConfig.threadsPerBlock;
  const repeatCollective = kernel((out: Int32Array) => {
    for (let round = 1; round <= ROUNDS; round++) out[grid.rank] += collective(round);
  });
  const computeTotal = (rank) => computeSum(createRange(ROUNDS).map((round) => expected(round + 1, rank)));
  return createOutputCheck(repeatCollective, launchConfig, (rank) =>
    rank < threads ? computeTotal(rank) : 0,
  );
}

/** The collective must detect that a thread has returned. */
function createMissingThreadUse(launchConfig, collective) {
  const skipOneThread = kernel((_out: Int32Array) => {
    if (grid.rank !== 1) collective();
  });
  return (device) =>
    expect(runForOutput(skipOneThread, { ...launchConfig, device })).rejects.toMatchObject({
      kind: 'barrier',
    });
}

function createMessageUse(type, send, hasArrived) {
  const passMessage = kernel((out: Int32Array) => {
    const [data, flag] = [scratch(Int32Array, 1), scratch(type, 1)];
    if (blockIdx.x === 0) {
      data[0] = 42;
      send(flag);
    } else {
      while (!hasArrived(flag));
      out[0] = data[0];
    }
  });
  return createOutputCheck(passMessage, TWO_THREADS, expectFirstThreadOnly(42));
}

const runSplitBarrier = () => {
  'use gpu';
  grid.arrive();
  grid.wait();
};

/** Each call creates new kernels, so that they are compiled again. */
export const createUses = () => ({
  'atomic load and store': createMessageUse(
    Int32Array,
    (flag) => atomic.store(flag, 0, 1),
    (flag) => atomic.load(flag, 0) === 1,
  ),
  'wide atomic load and store': createMessageUse(
    BigInt64Array,
    (flag) => atomic.store(flag, 0, 1n),
    (flag) => atomic.load(flag, 0) === 1n,
  ),
  'narrow atomic load and store': createMessageUse(
    Uint8Array,
    (flag) => atomic.store(flag, 0, 1),
    (flag) => atomic.load(flag, 0) === 1,
  ),
  'atomic update': createMessageUse(
    Int32Array,
    (flag) => atomic.add(flag, 0, 1),
    (flag) => atomic.or(flag, 0, 0) === 1,
  ),
  compareExchange: createMessageUse(
    Int32Array,
    (flag) => atomic.compareExchange(flag, 0, 0, 1),
    (flag) => atomic.compareExchange(flag, 0, 1, 2) === 1,
  ),
  'wide compareExchange': createMessageUse(
    BigInt64Array,
    (flag) => atomic.compareExchange(flag, 0, 0n, 1n),
    (flag) => atomic.compareExchange(flag, 0, 1n, 2n) === 1n,
  ),
  'fences around a flag': createMessageUse(
    Int32Array,
    (flag) => {
      fence();
      relaxed.store(flag, 0, 1);
    },
    (flag) => {
      const seen = relaxed.load(flag, 0);
      fence();
      return seen === 1;
    },
  ),
  'a fence between a store and a load': createOutputCheck(
    kernel((out: Int32Array) => {
      const stored = scratch(Int32Array, grid.size);
      relaxed.store(stored, grid.rank, 1);
      fence();
      if (relaxed.load(stored, grid.size - 1 - grid.rank) === 1)
        relaxed.store(out, Math.min(grid.rank, grid.size - 1 - grid.rank), 1);
    }),
    LAUNCH_CONFIG,
    (rank) => Number(rank < THREADS / 2),
  ),

  'warp.sync': createExchangeUse(ONE_WARP, () => warp.sync()),
  'warp.any': createExchangeUse(ONE_WARP, () => warp.any(true)),
  'warp.all': createExchangeUse(ONE_WARP, () => warp.all(true)),
  'warp.sum': createExchangeUse(ONE_WARP, () => warp.sum(1)),
  'warp.prefixSum': createExchangeUse(ONE_WARP, () => warp.prefixSum(1)),

  'block.sync': createExchangeUse(ONE_BLOCK, () => block.sync()),
  'block.any': createRepeatedUse(
    ONE_BLOCK,
    (round) => Number(block.any(block.rank === round)),
    () => 1,
  ),
  'block.any without a thread': createMissingThreadUse(ONE_BLOCK, () => block.any(true)),
  'block.sort': createRepeatedUse(
    ONE_BLOCK,
    (round) => block.sort([-round * block.rank])[0],
    (round, rank) => round * (rank + 1 - ONE_BLOCK.threadsPerBlock),
  ),
  'block.sum': createRepeatedUse(
    ONE_BLOCK,
    (round) => block.sum(round),
    (round) => round * LAUNCH_CONFIG.threadsPerBlock,
  ),
  'block.prefixSum': createRepeatedUse(
    ONE_BLOCK,
    (round) => block.prefixSum(round),
    (round, rank) => round * rank,
  ),

  'grid.sync': createExchangeUse(LAUNCH_CONFIG, () => grid.sync()),
  'grid.arrive and grid.wait': createExchangeUse(LAUNCH_CONFIG, runSplitBarrier),
  'grid.any as a barrier': createExchangeUse(LAUNCH_CONFIG, () => grid.any(grid.rank === 1)),
  'grid.any without a thread': createMissingThreadUse(LAUNCH_CONFIG, () => grid.any(true)),
  'grid.sum': createRepeatedUse(
    LAUNCH_CONFIG,
    (round) => grid.sum(round),
    (round) => round * THREADS,
  ),
  'grid.prefixSum': createRepeatedUse(
    LAUNCH_CONFIG,
    (round) => grid.prefixSum(round),
    (round, rank) => round * rank,
  ),
  discovery: createExchangeUse({ ...ONE_BLOCK, residency: 'discover' }, () => grid.sync()),

  iterate: createOutputCheck(
    kernel((out: Int32Array) => {
      const [a, b] = [scratch(Int32Array, grid.size), scratch(Int32Array, grid.size)];
      const other = grid.size - 1 - grid.rank;
      iterate({
        steps: [() => (b[grid.rank] = a[other] + 1), () => (a[grid.rank] = b[other] + 1)],
        until: () => a[other] === 2 * ROUNDS,
        after: () => (b[grid.rank] = a[other]),
      });
      out[grid.rank] = b[other];
    }),
    LAUNCH_CONFIG,
    () => 2 * ROUNDS,
  ),

  // Item 0 has a range for the whole block. Each of its indices pushes an item that reads what that thread wrote.
  processWorklist: createOutputCheck(
    kernel((out: Int32Array) => {
      const data = scratch(Int32Array, grid.size);
      data[grid.size - 1 - grid.rank] = 1;
      processWorklist({
        capacity: THREADS,
        seed(push) {
          if (data[grid.rank] === 1 && grid.rank === 0) push(0);
        },
        range: (item) => (item === 0 ? [1, THREADS] : [item, item + 1]),
        process(item, push, index) {
          data[index]++;
          if (item === 0) push(index);
        },
      });
      out[grid.rank] = data[grid.rank];
    }),
    LAUNCH_CONFIG,
    (rank) => (rank === 0 ? 1 : 3),
  ),
  'processWorklist without an item': createOutputCheck(
    kernel((out: Int32Array) => {
      const data = scratch(Int32Array, grid.size);
      processWorklist({ capacity: 0, seed: () => (data[grid.rank] = 1), process() {} });
      out[grid.rank] = data[grid.size - 1 - grid.rank];
    }),
    LAUNCH_CONFIG,
    () => 1,
  ),
  'processWorklist without a range': createOutputCheck(
    kernel((out: Int32Array) =>
      processWorklist({
        capacity: THREADS,
        seed: (push) => push(grid.rank),
        process: (item, push) => ++out[item] < ROUNDS && item % 8 === 0 && push(item),
      }),
    ),
    LAUNCH_CONFIG,
    (rank) => (rank % 8 === 0 ? ROUNDS : 1),
  ),

  relaxedVote: createRepeatedUse(
    LAUNCH_CONFIG,
    (round) => {
      relaxedVote.cast(round !== 2 && grid.rank === 1);
      return Number(relaxedVote.any());
    },
    (round) => Number(round !== 2),
  ),
  'relaxedVote without a thread': createMissingThreadUse(LAUNCH_CONFIG, () => {
    relaxedVote.cast(true);
    relaxedVote.any();
  }),

  withLock: createOutputCheck(
    kernel((out: Int32Array) => void withLock(scratch(BigUint64Array, 1), 0, () => (out[0] += 1))),
    { blocks: 3, threadsPerBlock: 2 },
    expectFirstThreadOnly(6),
  ),
  tryWithLock: createOutputCheck(
    kernel((out: Int32Array) => {
      const lock = scratch(BigUint64Array, 1);
      while (!tryWithLock(lock, 0, () => (out[0] += 1)));
    }),
    { blocks: 3, threadsPerBlock: 2 },
    expectFirstThreadOnly(6),
  ),

  // The senders return at many different times, so that some do just as their receivers check for that.
  mailboxes: createOutputCheck(
    kernel((out: Int32Array) => {
      const mail = mailboxes(Int32Array);
      if (grid.rank % 2 === 0) {
        for (let wait = 0; wait < 56 + (grid.rank % 17); wait++) relaxed.load(out, grid.rank);
        mail.send(0, 7);
      } else out[grid.rank] = mail.receive(grid.rank - 1, 0);
    }),
    { blocks: THREADS, threadsPerBlock: 1 },
    (rank) => (rank % 2) * 7,
  ),
});
