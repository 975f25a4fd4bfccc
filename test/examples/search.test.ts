// The search example, from its command line.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { formatGraph } from './matrix-text.js';
import {
  getCommandOutput,
  getProgramOutput,
  PROGRAM_TIMEOUT_MS,
  getInputErrorMessage,
  spawnProgram,
} from './run-example.js';
import { createTemporaryFileWriter } from './temporary-files.js';

const EXAMPLE = 'examples/search.ts';
const writeFile = createTemporaryFileWriter();

describe('the search example', { timeout: PROGRAM_TIMEOUT_MS }, () => {
  test('searches a generated graph when given no file', async () => {
    expect(await getProgramOutput(EXAMPLE)).toMatch(
      /Searched 4,096 vertices[^]*largest distance 1\d\d,[^]*same distances/,
    );
  });

  test('searches a gzipped ring', () => {
    const ring = ['10 1', ...Array.from({ length: 9 }, (_, vertex) => `${vertex + 2} ${vertex + 1}`)];
    const file = writeFile('ring.mtx.gz', gzipSync(formatGraph('symmetric', 10, ring)));
    expect(getCommandOutput(EXAMPLE, file)).toContain('10 reached, largest distance 5, sum 25.');
  });

  test('follows directed edges, with self-loops and duplicate edges, and leaves the rest unreached', async () => {
    const file = writeFile('directed.mtx', formatGraph('general', 5, ['1 1', '1 2', '1 2', '2 3', '4 1']));
    expect(await getProgramOutput(EXAMPLE, file)).toContain('3 reached, largest distance 2, sum 3.');
  });

  test('handles a vertex with many more edges than threads', async () => {
    const spokes = Array.from({ length: 999 }, (_, vertex) => `${vertex + 2} 1`);
    const file = writeFile('star.mtx', formatGraph('symmetric', 1000, spokes));
    expect(await getProgramOutput(EXAMPLE, file)).toContain('1,000 reached, largest distance 1, sum 999.');
  });

  test('handles a graph with no edges', async () => {
    const file = writeFile('lone.mtx', formatGraph('general', 1, []));
    expect(await getProgramOutput(EXAMPLE, file)).toContain('1 reached, largest distance 0, sum 0.');
  });

  test('exits with status 2 and a one-line error under warpstep run', () => {
    expect(spawnProgram(EXAMPLE, 'missing.mtx')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error: cannot read missing.mtx.*\n$/),
    });
  });

  test.each([
    [[writeFile('bad.mtx', formatGraph('general', 2, ['1 3']))], 'bad.mtx, line 3: the column'],
    [[writeFile('none.mtx', formatGraph('general', 0, []))], 'a graph needs a square matrix'],
    [[writeFile('wide.mtx', '%%MatrixMarket matrix coordinate real general\n1 2 0')], 'not 1 x 2'],
    [['missing.mtx'], 'cannot read missing.mtx'],
    [['a.mtx', 'b.mtx'], 'usage:'],
  ])('rejects bad input %#', async (args, message) => {
    expect(await getInputErrorMessage(EXAMPLE, ...args)).toContain(message);
  });
});
