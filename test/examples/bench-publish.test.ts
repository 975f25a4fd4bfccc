import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { getCommandOutput, getInputErrorMessage } from './run-example.js';
import { createTemporaryFileWriter } from './temporary-files.js';

const writeFile = createTemporaryFileWriter();
const PAGE = 'Prose:\n\nSleeps (ns):\n\n| a |\n| - |\n| 1 |\n\nOthers:\n\n| b |\n| - |\n| 2 |\n';
const formatResults = (failures) =>
  JSON.stringify({
    suites: {
      sleep: {
        failures,
        tables: { 'Sleeps (ns)': [{ way: '$&', late: { time: 60, ratio: 0.5 } }], Shapes: [{}] },
      },
    },
  });

test('refills the tables that a run has, and names those that do not match', () => {
  const page = writeFile('page.md', PAGE);
  expect(getCommandOutput('bench/publish.ts', writeFile('run.json', formatResults([])), page)).toBe(
    'refilled: Sleeps (ns)\nnot in the run: Others\nnot on the page: Shapes\n',
  );
  expect(readFileSync(page, 'utf8')).toBe(
    PAGE.replace(
      '| a |\n| - |\n| 1 |',
      () => '| way | late       |\n| --- | ---------- |\n| $&  | 60 (0.50x) |',
    ),
  );
});

test.each([
  ['that failed', formatResults(['a read was stale']), 'a read was stale'],
  ['that is truncated', formatResults([]).slice(0, 30), 'cannot read'],
  ['that holds no results', '{}', 'cannot read'],
])('leaves the page unchanged for a file %s', async (_, results, cause) => {
  const page = writeFile('page.md', PAGE);
  expect(await getInputErrorMessage('bench/publish.ts', writeFile('run.json', results), page)).toContain(
    cause,
  );
  expect(readFileSync(page, 'utf8')).toBe(PAGE);
});
