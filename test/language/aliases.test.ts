// Objects and tuples that an index selects from a tuple at run time.
'use gpu';
import { expect, test } from 'vitest';
import type { i32 } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

const PAIRS = [
  [0, 0],
  [0, 2],
  [1, 1],
  [2, 0],
  [2, 1],
];

test('a matrix is read and written at any index', () =>
  expectSameAsHost(
    (i: i32, j: i32) => {
      const m = Array.from({ length: 3 }, (_, row) => [row, row + 10, row + 20]);
      m[i][j] += m[j][i] / 2;
      m[0][1] = m[i].length;
      [m[i][0], m[2][j]] = [m[2][j], m[i][0]];
      for (let row = 0; row <= i; row++) for (let column = j; column < 3; column++) m[row][column]++;
      const total = m[j].reduce((sum, element) => sum + element);
      m[i].fill(-1, 2);
      return [m, total];
    },
    ...PAIRS,
  ));

test('a const refers to the object that its index selected', () =>
  expectSameAsHost(
    (i: i32, j: i32) => {
      const bodies = [1, 2, 3].map((mass) => ({ mass, at: { x: 0, trail: [0, 0, 0] } }));
      let index = i;
      const body = bodies[index];
      index = j;
      const { mass } = body;
      const [, before] = [...bodies[j].at.trail];
      body.mass *= 10;
      bodies[index].mass += 1;
      body.at.x = body.mass;
      body.at.trail[j] = 5;
      return [bodies, mass, before, { ...body }];
    },
    ...PAIRS,
  ));

test('each index is checked', async () => {
  const writeElement = (i: i32, j: i32) => {
    const rows = [[0, 0], [0]];
    rows[i][j] = 1;
    return rows;
  };
  expect(await runKernel(writeElement, 0, 1)).toEqual([[0, 1], [0]]);
  await expect(runKernel(writeElement, 2, 0)).rejects.toMatchObject({ kind: 'bounds', values: { i: 2 } });
  await expect(runKernel(writeElement, 1, 1)).rejects.toMatchObject({ kind: 'bounds', values: { j: 1 } });
});
