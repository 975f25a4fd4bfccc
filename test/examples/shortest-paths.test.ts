// The shortest-paths example, from its command line.
import { describe, expect, test } from 'vitest';
import { formatSquareMatrix } from './matrix-text.js';
import { getProgramOutput, PROGRAM_TIMEOUT_MS, spawnProgram } from './run-example.js';
import { createTemporaryFileWriter } from './temporary-files.js';

const EXAMPLE = 'examples/shortest-paths.ts';
const writeFile = createTemporaryFileWriter();
const writeGraph = (name, edges) => writeFile(name, formatSquareMatrix('real', 'general', 4, edges));

describe('the shortest-paths example', { timeout: PROGRAM_TIMEOUT_MS }, () => {
  test('prefers two short edges to one long one', async () => {
    const file = writeGraph('detour.mtx', ['1 3 9', '1 2 1.5', '2 3 2', '4 1 1']);
    expect(await getProgramOutput(EXAMPLE, file)).toContain('3 reached, largest distance 3.5, sum 5.');
  });

  test('rejects a negative length under warpstep run', () => {
    expect(spawnProgram(EXAMPLE, writeGraph('negative.mtx', ['1 2 -1']))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('negative length -1'),
    });
  });
});
