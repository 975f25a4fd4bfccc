// The generated API reference matches the built declarations.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ENTRY_POINTS } from '../../scripts/api-reference/declarations.js';
import { PAGE_PATH, renderPage } from '../../scripts/api-reference/page.js';

const page = readFileSync(PAGE_PATH, 'utf8');

test('docs/api.md is up to date', async () => {
  expect(page, 'docs/api.md is stale. Run `npm run docs`.').toBe(await renderPage());
});

test('it has one heading for each name', () => {
  const headings = page.match(/^### .*/gm)!;
  expect(headings.filter((heading, index) => headings.indexOf(heading) !== index)).toEqual([]);
});

// Importing `warpstep/register` would install its hooks, and the default export of the plugin has another name.
test.each([...ENTRY_POINTS.keys()].filter((specifier) => !/register|plugin/.test(specifier)))(
  'it describes every value that %s exports',
  async (specifier) => {
    const names = Object.keys(await import(specifier));
    expect(names.filter((name) => !new RegExp(`^### \\w+ ${name}$`, 'm').test(page))).toEqual([]);
  },
);
