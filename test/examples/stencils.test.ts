// The heat and Gray-Scott examples, which check themselves against plain TypeScript and write a PNG.
import { readFileSync } from 'node:fs';
import { PNG } from 'pngjs';
import { expect, test } from 'vitest';
import { isOnGpu } from '../helpers.js';
import { runRanks } from '../nccl/ranks.js';
import { getCommandOutput, getInputErrorMessage } from './run-example.js';
import { createTemporaryFileWriter } from './temporary-files.js';

const writeTemporaryFile = createTemporaryFileWriter();

function readPixels(path) {
  const { width, height, data } = PNG.sync.read(readFileSync(path));
  return {
    size: [width, height],
    getPixel: (y, x) => [...data.subarray(4 * (y * width + x)).subarray(0, 4)],
  };
}

test('heat.ts draws a plate that is white at its hot edge, red near it and black at its cold edge', () => {
  const path = writeTemporaryFile('heat.png', '');
  expect(getCommandOutput('examples/heat.ts', path, '9')).toMatch(
    /same bits.*\nA 9 x 9 plate settled after \d+ rounds/,
  );
  const { size, getPixel } = readPixels(path);
  expect(size).toEqual([9, 9]);
  expect([getPixel(0, 4), getPixel(8, 4)]).toEqual([
    [255, 255, 255, 255],
    [0, 0, 0, 255],
  ]);
  expect(getPixel(3, 4)).toEqual([255, expect.any(Number), 0, 255]);
});

test('gray-scott.ts draws the autocatalyst', () => {
  const path = writeTemporaryFile('gray-scott.png', '');
  expect(getCommandOutput('examples/gray-scott.ts', path, '10')).toMatch(
    /same bits.*\nRan 120 rounds on a 10 x 10/,
  );
  const { size, getPixel } = readPixels(path);
  expect(size).toEqual([10, 10]);
  expect(getPixel(5, 5)[0]).toBeGreaterThan(0);
});

test.runIf(isOnGpu).each([2, 3])('heat-ranks.ts on %i ranks equals one device', async (size) => {
  const outcomes = await runRanks(
    size,
    'examples/heat-ranks.ts',
    writeTemporaryFile(`ranks-${size}.png`, ''),
    '40',
  );
  expect(outcomes.map(({ stderr, code }) => [stderr, code])).toEqual(Array(size).fill(['', undefined]));
  expect(outcomes[0].stdout).toContain('One device stops on the same round with the same bits.');
});

test.each([
  [['notes.txt'], 'usage: warpstep run examples/heat.ts [file.png] [n]'],
  [['heat.png', '7'], 'n must be an integer from 8 to 8192, not "7"'],
])('%j is rejected', async (args, message) => {
  expect(await getInputErrorMessage('examples/heat.ts', ...args)).toContain(message);
});
