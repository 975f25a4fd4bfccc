// The prefetch of a frontier's first element must not change what a kernel computes or reports.
import { expect, test } from 'vitest';
import { assert, grid, kernel, scratch, type i32 } from 'warpstep';
import { catchKernelError } from '../helpers.js';

/** Each round doubles the queue, and so writes the elements that the idle threads prefetch. */
const doubleQueue = kernel((queue: Uint8Array, lengths: Int32Array) => {
  for (let round = 0; round < lengths.length; round++) {
    for (const i of grid.range(lengths[round])) {
      const element = queue[i];
      queue[lengths[round] + i] = element + 1;
    }
    grid.sync();
  }
}).with({ blocks: 2, threadsPerBlock: 32 });

test('a prefetch beyond the length of the range is no race and no bounds failure', async () => {
  const [queue, lengths] = [new Uint8Array(8).fill(0xa5), Int32Array.of(1, 2, 4)];
  expect(doubleQueue.ptx(queue, lengths)).toContain('prefetch.global');
  await doubleQueue.run(queue, lengths);
  expect(Array.from(queue, (element) => element - 0xa5)).toEqual([0, 1, 1, 2, 1, 2, 2, 3]);
});

test('an empty array is not prefetched, and still fails where it is read', async () => {
  const queue = new Uint8Array(0);
  await doubleQueue.run(queue, Int32Array.of(0));
  expect(await catchKernelError(doubleQueue.run(queue, Int32Array.of(0, 1)))).toMatchObject({
    kind: 'bounds',
  });
});

// The simulator does not perform a prefetch, so these read its predicate from the PTX.
test('a prefetch does not rely on an assert in a loop that may run no iteration', () => {
  const incrementQueue = kernel((queue: Int32Array, lengths: Int32Array) => {
    for (let round = 0; round < lengths.length; round++) {
      for (const i of grid.range(lengths[round])) {
        assert(queue.length === 77);
        queue[i]++;
      }
      grid.sync();
    }
  });
  const ptx = incrementQueue.ptx(new Int32Array(0), Int32Array.of(0));
  expect(ptx).toMatch(
    /setp\.eq\.s32 (%p\d+), %r\d+, 77;[^]*and\.pred (%p\d+), %p\d+, \1;[^]*@\2 ld\.relaxed\.cta/,
  );
});

test('a subarray whose bounds follow from the exit test is not prefetched', () => {
  const incrementRows = kernel((lengths: Uint8Array, column: i32) => {
    const rows = scratch(Int32Array, 256);
    for (let round = 0; round < lengths.length; round++) {
      for (const i of grid.range(lengths[round])) rows.subarray(i)[column]++;
      grid.sync();
    }
  });
  expect(incrementRows.ptx(Uint8Array.of(1), 0)).not.toContain('prefetch.global');
});
