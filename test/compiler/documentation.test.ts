// docs/compiler.md lists the real passes, and shows the real IR of its example.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CANONICALIZATION_PASSES, OPTIMIZATION_PASSES } from '../../dist/internal.js';
import { loadModule } from '../language/load.js';
import { printStages } from './stages.js';

const PAGE = readFileSync(new URL('../../docs/compiler.md', import.meta.url), 'utf8');

function getSection(heading) {
  return PAGE.split(/^## /m).find((section) => section.startsWith(`${heading}\n`));
}

function findCaptures(text, pattern) {
  return [...text.matchAll(pattern)].map(([, captured]) => captured);
}

test('the table of passes is the pipeline', () => {
  const names = [...CANONICALIZATION_PASSES, ...OPTIMIZATION_PASSES].map(({ name }) => name);
  expect(findCaptures(getSection('Passes'), /^\| `([\w-]+)`/gm)).toEqual(names);
});

test('the example shows each stage that changes its IR', () => {
  const section = getSection('A kernel after each stage');
  const { xorPairs } = loadModule(findCaptures(section, /^```ts\n([^]*?)^```/gm)[0]);
  const stages = [...printStages(xorPairs, [new Int32Array(1), new Int32Array(1)])];
  const changes = stages.filter(([, text], index) => text !== stages[index - 1]?.[1]);
  expect(findCaptures(section, /^```ir\n([^]*?)\n```/gm)).toEqual(
    changes.map(([name, text]) => `; IR after ${name}\n${text}`),
  );
});
