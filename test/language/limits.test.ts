// Each limit in docs/language.md: a kernel at the limit compiles, and one just past it is rejected.
import { expect, test, vi } from 'vitest';
import { createModuleText, ONE_THREAD, getCompileError } from './harness.js';
import { loadModule } from './load.js';

vi.stubEnv('WARPSTEP_KEEP_PTX', '');

const formatTuple = (length: number, element = 'x') =>
  `Array.from({ length: ${length} }, (_, i) => ${element})`;
const formatObject = (size: number) => `Object.fromEntries(${formatTuple(size, '[`k${i}`, i]')})`;

/** `createSource` returns the body of a kernel, and the module code outside it. */
const LIMITS: [name: string, most: number, make: (n: number) => string[], problem: string][] = [
  ['bytes of a local array', 32768, (n) => [`return new Uint8Array(${n})[x];`], 'at most 32768 bytes'],
  ['bytes of a table', 65536, (n) => ['return t[x];', `const t = new Uint8Array(${n});`], 'at most 65536'],
  [
    'numbers in a captured list',
    16384,
    (n) => ['return t[x];', `const t = ${formatTuple(n, 'i')};`],
    'at most 65536',
  ],
  ['elements of an indexed tuple', 64, (n) => [`return ${formatTuple(n)}[x];`], '1 to 64 elements'],
  [
    'rows of 16 objects',
    16,
    (n) => [`${formatTuple(n, formatTuple(16, '({ x })'))}[x][a[0]].x = 1;`],
    'cannot change a field',
  ],
  [
    'fields of a chosen object',
    64,
    (n) => ['return (x ? p : q).k1;', `const [p, q] = [${formatObject(n)}, ${formatObject(n)}];`],
    'on one path',
  ],
  [
    'strings to choose among',
    64,
    (n) => [`return x < 0 ? '' : ${formatTuple(n - 1, "'s' + i")}[x];`],
    'at most 64 strings',
  ],
  ['elements of Array.from', 1024, (n) => [`return ${formatTuple(n)}.length;`], 'at most 1024'],
  ['numbers in a result', 256, (n) => [`return ${formatTuple(n)};`], 'at most 256 numbers'],
  ['levels of a result', 16, (n) => [`return ${'['.repeat(n)}x${']'.repeat(n)};`], 'nested 16 deep'],
  [
    'levels of recursion',
    12,
    (n) => [`const f = (n) => (n > 1 ? f(n - 1) : x); return f(${n});`],
    'is recursive',
  ],
];

test.each(LIMITS)('%s: at most %d', (_, limit, createSource, problem) => {
  const [body, outside] = createSource(limit);
  expect(
    loadModule(createModuleText(body, { outside })).app.with(ONE_THREAD).ptx(new Int32Array(1), 0),
  ).toContain('.entry');
  const [oversizedBody, oversizedOutside] = createSource(limit + 1);
  expect(getCompileError(oversizedBody, { outside: oversizedOutside })).toContain(problem);
});

test('calls nest 390 deep', () => {
  const helpers = Array.from(
    { length: 390 },
    (_, i) => `const call${i} = (n: number) => ${i === 0 ? 'n' : `call${i - 1}(n)`};`,
  );
  const { app } = loadModule(createModuleText('return call389(x);', { outside: helpers.join('\n') }));
  expect(app.with(ONE_THREAD).ptx(new Int32Array(4), 1)).toContain('.entry');
});
