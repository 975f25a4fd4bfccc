// The links, commands, flags and scripts that the pages name exist.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, ROOT } from '../integration/project.js';
import { readCodeBlocks, PAGES, readProse } from './pages.js';

const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

const helpTexts = new Map<string, string>();

function getHelpText(...command: string[]): string {
  const key = command.join();
  if (!helpTexts.has(key))
    helpTexts.set(key, execFileSync(process.execPath, [CLI, ...command, '--help'], { encoding: 'utf8' }));
  return helpTexts.get(key)!;
}

function findCaptures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, captured]) => captured);
}

/** Returns the anchors of the headings in `page`, as GitHub generates them. */
function listAnchors(page: string): string[] {
  return findCaptures(readProse(page), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

/** Returns the lines of the `sh` blocks of `page` without their comments, and its inline code. */
function listCommands(page: string): string[] {
  const scripted = readCodeBlocks(page)
    .filter(({ language }) => language === 'sh')
    .flatMap(({ code }) => code.replaceAll('\\\n', ' ').replaceAll(/#.*/g, '').split('\n'));
  return [...scripted, ...findCaptures(readProse(page), /`([^`]+)`/g)];
}

describe.each(PAGES)('%s', (page) => {
  test('has no broken link', () => {
    const broken = findCaptures(
      readProse(page).replaceAll(/`[^`]*`/g, ''),
      /\]\((?!https?:)([^)\s]+)\)/g,
    ).filter((link) => {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !listAnchors(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test('names only subcommands, flags, scripts and files that exist', () => {
    const missing = listCommands(page).flatMap((line) => {
      const [, name, rest = ''] = /(?:(?:^|\s)warpstep|cli\/main\.js) +([a-z]+)([^|&;>]*)/.exec(line) ?? [];
      if (name && !findCaptures(getHelpText(), /^ {2}(\w+) /gm).includes(name)) return [name];
      // What follows the file of `run`, or a `--`, is for the program.
      const flags = name === 'run' ? [] : findCaptures(rest.split(' -- ')[0], /\s(--[a-z][\w-]*|-[A-Za-z])/g);
      return [
        ...flags.filter((flag) => !findCaptures(getHelpText(name), /(?<=\s)(--?[\w-]+)/g).includes(flag)),
        ...findCaptures(line, /npm run ([\w:]+)/g).filter((script) => !(script in scripts)),
        ...findCaptures(line, /(?:^|\s)((?:examples|test|bench)\/[\w/-]+\.(?:ts|cu))\b/g).filter(
          (file) => !existsSync(join(ROOT, file)),
        ),
      ];
    });
    expect(missing).toEqual([]);
  });
});
