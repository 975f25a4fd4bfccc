// The hint of an error for a value of the wrong type depends on that value, and on whether the library received it.
import { expect, test } from 'vitest';
import { block, kernel, type i32 } from 'warpstep';
import { getCompileError } from './harness.js';

test.each([
  ['block.sum({ point: { x } });', 'as in block.sum([x, y])'],
  ['return performance.now();', 'nowNs()'],
  ['grid.max(a);', "Combine this thread's elements in a loop"],
  ['warp.prefixSum([x, x]);', 'Use warp.scanExclusive'],
  ['block.reduce(x, () => {});', 'each callback returns a value'],
  ['relaxed.add(a, 1);', 'no argument or option of relaxed.add is missing'],
  ['relaxed.add([x], 0, 1);', 'Check the arguments of relaxed.add. Pass an array argument'],
  ['iterate({ steps: [() => {}], until: x > 0 });', 'Check the arguments of iterate. Pass a function'],
  ['iterate({ steps: () => {}, until: () => true });', 'Write steps: [step]'],
  ['for (const i of grid.range(a)) a[i] = 0;', 'or the length of the array'],
  ['for (const [i, j] of grid.range(4, 4)) a[i] = j;', 'grid.range([height, width])'],
  ['grid.range(4).forEach(() => {});', 'Loop over a range with for...of'],
  ['a[threadIdx] = 0;', 'Use one of its fields'],
  ['a[0] = [x, x];', 'Use one of its elements'],
  ['a[0] = 1 + (() => x);', 'Call the function'],
  ['return 1n + { x };', 'Use one of its fields'],
  ['a[grid.rank()] = 0;', 'without the parentheses'],
  ['return a(0);', 'square brackets'],
  ['return a[x][x];', 'matrix[row * width + column]'],
  ['a[x][x] = 0;', 'matrix[row * width + column]'],
  ['other(a);', 'Move the shared code into a plain function'],
  ['other.run(a);', 'Move the shared code into a plain function'],
  ["ptx('u32', 'none')`mov.b32 $0, 1; // é`;", 'Remove that character'],
  ["ptx('void', 'none')`mov.b32 $0, 1;`;", "instead of 'void'"],
])('%s', (body, expectedHint) => {
  const message = getCompileError(body, { outside: 'const other = kernel((a: Int32Array) => {});' });
  expect(message.split('\n')[1]).toContain(expectedHint);
});

test('a reduction accepts a number that could have been null', async () => {
  const sumPresent = kernel((count: i32) => {
    const value = count > 0 ? count : null;
    return [block.sum(value!), block.prefixSum(value!)];
  });
  expect(await sumPresent.with({ blocks: 1, threadsPerBlock: 2 }).run(3)).toEqual([6, 0]);
});
