// The calorimeter example, from its command line and as a kernel.
import { describe, expect, test } from 'vitest';
import { createCsrMatrix } from 'warpstep/sparse';
import { clusterCells } from '../../examples/calorimeter/cluster-kernel.js';
import { createRange } from '../helpers.js';
import { getProgramOutput, PROGRAM_TIMEOUT_MS, spawnProgram } from './run-example.js';

const EXAMPLE = 'examples/calorimeter/main.ts';

describe('the calorimeter example', { timeout: PROGRAM_TIMEOUT_MS }, () => {
  test('agrees with plain TypeScript on generated events', async () => {
    expect(await getProgramOutput(EXAMPLE, '2')).toMatch(
      /2 events of 2,304 cells[^]*Clusters: [1-9][^]*same clusters/,
    );
  });

  test('merges clusters through a growing cell, but not through a terminal one', async () => {
    const line = createCsrMatrix(
      createRange(6).flatMap((cell) => [
        [cell, cell + 1],
        [cell + 1, cell],
      ]),
    );
    const calorimeter = {
      offsets: line.offsets,
      neighbours: line.columnIndices,
      noise: new Float32Array(7).fill(2),
    };
    const energies = Float32Array.from(
      [
        [10, 6, -12, 1, 1, 6, 0],
        [0, 10, 1, 12, 6, 1, 6],
      ].flat(),
    );
    const labels = new Int32Array(14);
    await clusterCells.run(calorimeter, { seed: 4, growing: 2, terminal: 0 }, energies, labels);
    expect([[...labels.subarray(0, 7)], [...labels.subarray(7)]]).toEqual([
      [2, 2, 2, 2, -1, -1, -1],
      [-1, 1, 3, 3, 3, 3, -1],
    ]);
  });

  test('rejects a bad event count under warpstep run', () => {
    expect(spawnProgram(EXAMPLE, '0')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('usage:'),
    });
  });
});
