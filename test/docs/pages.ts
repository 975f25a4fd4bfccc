// Reads the prose and the code blocks of the README and of the pages under docs/.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../integration/project.js';

export interface Block {
  readonly page: string;
  /** The line number of the block's first line of code. */
  readonly line: number;
  readonly language: string;
  readonly code: string;
  /** The expected output: a block with no language that immediately follows this one. */
  readonly printed?: string;
}

const FENCED = /^( *)```(\w*)\n([^]*?)^\1```$/gm;

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

function readPage(page: string): string {
  return readFileSync(join(ROOT, page), 'utf8');
}

export function readProse(page: string): string {
  return readPage(page).replaceAll(FENCED, '');
}

export function readCodeBlocks(page: string): Block[] {
  const text = readPage(page);
  return [...text.matchAll(FENCED)].map(({ 0: match, 2: language, 3: code, index }) => ({
    page,
    line: text.slice(0, index).split('\n').length + 1,
    language,
    code,
    printed: /^\n\n```\n([^]*?)\n```/.exec(text.slice(index + match.length))?.[1],
  }));
}
