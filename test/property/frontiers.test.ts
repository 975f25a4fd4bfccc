// Ranges whose length is loaded in each round, over misaligned and overlapping arrays, agree with JavaScript.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { grid, kernel, type TypedArray } from 'warpstep';
import { catchKernelError, device } from '../helpers.js';

const CAPACITY = 80;
const numRuns = Number(process.env.WARPSTEP_PROGRAMS ?? 12);
const seed = Number(process.env.WARPSTEP_SEED ?? 0);

test.each([Uint8Array, Int32Array, Float64Array])('generated frontiers of %o', async (Type) => {
  const gatherRows = kernel(
    (
      queue: TypedArray,
      table: TypedArray,
      output: TypedArray,
      lengths: Int32Array,
      width: number,
      column: number,
    ) => {
      for (let round = 0; round < lengths.length; round++) {
        for (const i of grid.range(lengths[round])) output[i] += table[(queue[i] | 0) * width + column];
        grid.sync();
      }
    },
  ).with({ blocks: 2, threadsPerBlock: 32 });
  const cases = fc.record({
    elements: fc.array(fc.nat(9), { minLength: CAPACITY, maxLength: CAPACITY }),
    queueStart: fc.nat(3),
    tableStart: fc.nat(3),
    width: fc.nat(5),
    column: fc.nat(5),
    lengths: fc.array(fc.nat(CAPACITY - 3), { maxLength: 4 }),
  });
  const property = fc.asyncProperty(
    cases,
    async ({ elements, queueStart, tableStart, width, column, lengths }) => {
      const expected = new Type(CAPACITY + 1);
      for (const length of lengths)
        for (let i = 0; i < length; i++)
          expected[i] += elements[tableStart + elements[queueStart + i] * width + column];
      using input = device.array(Type.from(elements));
      const [queue, table] = [input.subarray(queueStart), input.subarray(tableStart)];
      const output = new Type(CAPACITY + 1);
      await gatherRows.run(queue, table, output, Int32Array.from(lengths), width, column);
      expect(output).toEqual(expected);

      const overrun = [queue, table, output, Int32Array.of(...lengths, queue.length + 1), width, column];
      expect(gatherRows.getSpecializedPtx(...overrun)).toContain('prefetch.global');
      expect((await catchKernelError(gatherRows.run(...overrun))).message).toContain(
        `outside queue.\n  i = ${queue.length}\n`,
      );
    },
  );
  await fc.assert(property, { numRuns, seed });
});
