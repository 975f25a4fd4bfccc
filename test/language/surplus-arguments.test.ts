// A call that passes a library function more arguments than it reads.
'use gpu';
import { expect, test } from 'vitest';
import { f32, type i32 } from 'warpstep';
import { expectSameAsHost, getCompileError } from './harness.js';

test.each([
  ['for (const i of grid.range(1, 2, 3)) a[i] = 1;', 'grid.range takes'],
  ['const { range: each } = block; each(1, 2, 3);', 'each takes'],
  ['warp.sum(...[x, x]);', 'warp.sum takes at most 1 argument, but this call passes 2.'],
  ['block.sync(x);', 'block.sync takes no arguments, but this call passes 1.'],
  ['atomic.add(a, 0, 1, undefined, 2);', 'atomic.add takes at most 4 arguments'],
  ['seededRandom(1, 2)(10);', 'takes no arguments'],
  ['local(Int32Array, 2, 2);', 'local takes at most 2 arguments'],
  ["assert(x > 0, 'x', x);", 'assert takes at most 2 arguments'],
  ['f32(x, x);', 'f32 takes at most 1 argument'],
  ['Math.round(x, 2);', 'Math.round takes at most 1 argument'],
  ['Number.isInteger(x, x);', 'takes at most 1 argument'],
  ['Object.keys({}, {});', 'takes at most 1 argument'],
  ['a.indexOf(1, 0, 2);', 'a.indexOf takes at most 2 arguments'],
  ['a.subarray(0, 4, 2);', 'a.subarray takes at most 2 arguments'],
  ['[1, x].slice(0, 2, 2);', 'takes at most 2 arguments'],
  ['[[1], [2]][x].reverse(1);', 'takes no arguments'],
  ['x.toFixed(1, 2);', 'takes at most 1 argument'],
])('%s is rejected', (body, expected) => expect(getCompileError(body)).toContain(expected));

test('a library function that is used as a callback ignores the rest', () => {
  const applyCallback = (callback: (value: number, index: number) => number, value: number) =>
    callback(value, 0);
  return expectSameAsHost(
    (n: i32) => [
      applyCallback(Math.abs, n),
      applyCallback(f32, n),
      [Math.abs, Math.min][n & 1](n, 0),
      [n].map(Math.abs),
    ],
    [-2],
    [-3],
  );
});
