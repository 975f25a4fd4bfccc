// Refills the tables of the benchmarks page from a run: npm run bench:publish -- [results.json] [page.md]
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { InputError, runMain } from '../examples/input-error.js';
import { runWithErrorHint } from './error-hint.js';
import { formatMarkdownTable } from './markdown.js';
import { DEFAULT_RESULTS_FILE, type Results } from './results.js';

const PAGE = fileURLToPath(new URL('../docs/benchmarks.md', import.meta.url));
/** A line with a table's title and a colon, and the table below it. */
const TITLED_TABLE = /^(.+):\r?\n\r?\n(?:\|.*\r?\n)+/gm;

await runMain(async ([json = DEFAULT_RESULTS_FILE, page = PAGE]) => {
  const suites = runWithErrorHint(`cannot read a run from ${json}`, () =>
    Object.values((JSON.parse(readFileSync(json, 'utf8')) as Results).suites),
  );
  const [failure] = suites.flatMap(({ failures }) => failures);
  if (failure) throw new InputError(`${json} records a failed run (${failure})`);

  const unusedTables = new Map(suites.flatMap(({ tables }) => Object.entries(tables)));
  const refilled = readFileSync(page, 'utf8').replaceAll(TITLED_TABLE, (old, title: string) => {
    const rows = unusedTables.get(title);
    console.log(`${rows ? 'refilled' : 'not in the run'}: ${title}`);
    unusedTables.delete(title);
    return rows ? `${title}:\n\n${formatMarkdownTable(rows)}` : old;
  });
  writeFileSync(page, refilled);
  for (const title of unusedTables.keys()) console.log(`not on the page: ${title}`);
});
