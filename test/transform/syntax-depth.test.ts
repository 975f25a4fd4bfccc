// A file that would overflow the native parser's stack is rejected before parsing, and one that is only long is not.
import { expect, test } from 'vitest';
import { parseFile } from '../../dist/transform/syntax.js';

const DEEP = {
  sum: (n) => `${'y + '.repeat(n)}1`,
  'else if': (n) => `${'if (x) a; else '.repeat(n)}b`,
  'else if with braces': (n) => `${'if (x) { a } else '.repeat(n)}b`,
  ternaries: (n) => `${'a ? b : '.repeat(n)}c`,
  arrows: (n) => `${'a => '.repeat(n)}1`,
  methods: (n) => `a${'.b()'.repeat(n)}`,
  negations: (n) => `${'!'.repeat(n)}a`,
  parentheses: (n) => `${'('.repeat(n)}1${')'.repeat(n)}`,
  objects: (n) => `x = ${'{ a: '.repeat(n)}1${'}'.repeat(n)}`,
  arrays: (n) => '['.repeat(n) + ']'.repeat(n),
  callbacks: (n) => 'f(() => {'.repeat(n) + '})'.repeat(n),
};

test.each(Object.entries(DEEP))('%s are parsed or rejected at every depth', (_, createSource) => {
  const isRejected = (depth: number) => {
    try {
      return parseFile('app.ts', `\n${createSource(depth)}`).errors.length > 0;
    } catch (error) {
      expect(error.message).toContain(
        'app.ts has an expression that is too long or nested too deeply at line 2',
      );
      return true;
    }
  };
  let depth = 400;
  while (!isRejected(depth)) depth = Math.ceil(depth * 1.2);
  expect(depth).toBeGreaterThan(400);
});

test.each([
  'if (a) { b } else { c }\n',
  'a = b ? c + 1 : d\n',
  'f(a)?.b - 1\n',
  '"(((" + `[[\n[` /* {{{ */ // (((\n',
  'interface A { b?: 1 }\n',
])('20,000 times %j is long but not deep', (line) => {
  expect(parseFile('app.ts', line.repeat(20_000)).errors).toEqual([]);
});
