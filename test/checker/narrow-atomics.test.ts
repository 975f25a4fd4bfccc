// An 8- or 16-bit atomic is a compare-and-swap of the whole word, but it must be checked as an access to its element.
import { atomic, block, kernel, openDevice, relaxed, shared, type i32 } from 'warpstep';
import { describe, expect, test } from 'vitest';

const config = { device: openDevice('sim'), blocks: 1, threadsPerBlock: 64 };
const getFaultKind = (launch) => launch.catch((error) => error.kind ?? error);

describe.each([Uint8Array, Int16Array])('%o', (ArrayType) => {
  const storeAndRead = kernel(
    (cells: Uint8Array | Int16Array, output: Int32Array, writer: i32, index: i32) => {
      if (block.rank === writer) relaxed.store(cells, 0, 7);
      if (block.rank === 32 - writer) output[0] = cells[index];
    },
  ).with(config);

  test.each([0, 32])('a store by thread %i races with a plain read of its element only', async (writer) => {
    const runWithIndex = (index) =>
      getFaultKind(storeAndRead.run(new ArrayType(4), new Int32Array(1), writer, index));
    expect([await runWithIndex(0), await runWithIndex(1)]).toEqual(['race', undefined]);
  });
});

test('a plain read of an element does not race with later atomic stores to its neighbors', async () => {
  const storeAndReadOwn = kernel((cells: Uint8Array, output: Int32Array) => {
    relaxed.store(cells, block.rank, block.rank + 1);
    block.sync();
    if (block.rank % 2 === 0) relaxed.store(cells, block.rank, 99);
    else output[block.rank] = cells[block.rank];
    if (block.rank % 2 === 0) output[block.rank] = cells[block.rank];
  }).with(config);
  const output = new Int32Array(64);
  await storeAndReadOwn.run(new Uint8Array(64), output);
  expect([...output.subarray(0, 4)]).toEqual([99, 2, 99, 4]);
});

test('a thread that has observed a swap may overwrite the whole word', async () => {
  const swapThenOverwrite = kernel((words: Int32Array, bytes: Uint8Array) => {
    if (block.rank === 0) relaxed.compareExchange(words, 0, 0, 1);
    if (block.rank !== 32) return;
    while (relaxed.load(words, 0) === 0);
    words[0] = bytes[0];
  }).with(config);
  const words = new Int32Array(1);
  await swapThenOverwrite.run(words, Uint8Array.of(5));
  expect(words[0]).toBe(5);
});

// Unwritten shared memory holds 0xcd, so storing that value changes nothing.
test.each([7, 0xcd])('a store of %i initializes shared memory', async (value) => {
  const storeToShared = kernel((output: Int32Array, stored: i32) => {
    const cells = shared(Uint8Array, 64);
    if (block.rank < 32) relaxed.store(cells, block.rank, stored);
    else atomic.store(cells, block.rank, stored);
    block.sync();
    output[block.rank] = cells[63 - block.rank];
  }).with(config);
  const output = new Int32Array(64);
  await storeToShared.run(output, value);
  expect(new Set(output)).toEqual(new Set([value]));
});

test('an addition to unwritten shared memory is an uninitialized read', async () => {
  const addToShared = kernel(() => void relaxed.add(shared(Uint8Array, 64), block.rank, 1)).with(config);
  expect(await getFaultKind(addToShared.run())).toBe('uninitialized');
});
