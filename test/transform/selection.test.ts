// Which files are transformed, and which of their functions get a record.
import { describe, expect, test } from 'vitest';
import { getFunctionSource } from '../../src/abi/device-function.js';
import { FileTransform } from '../../src/transform/transform.js';
import { evaluateModule, IMPORT_KERNEL, isTransformed, getRecord, getTextFromRecord } from './evaluate.js';

describe('a file is transformed', () => {
  test.each([
    "import { grid } from 'warpstep'; export const f = () => grid.rank;",
    "import { mapArray } from 'warpstep/algorithms'; export const f = (a) => mapArray(a, a, (x) => -x);",
    "const { mapArray } = require('warpstep/algorithms'); exports.f = (a) => mapArray(a, a, (x) => -x);",
    "import { kernel } from 'warpstep'; kernel(() => {});",
    "import { kernel as k } from 'warpstep'; k(() => {});",
    "import { kernel } from './gpu.js'; [() => {}].map(kernel);",
    "import * as ws from 'warpstep'; [() => {}].map(ws.kernel);",
    "import * as gpu from './gpu.js'; gpu['kernel'](() => {});",
    "const { kernel: k } = require('warpstep'); k(() => {});",
    "const k = require('./gpu').kernel; k(() => {});",
    "import('warpstep').then(({ kernel }) => kernel(() => {}));",
    "const ws = require('warpstep'); (0, ws.kernel)(() => {});",
    "export function helper() { 'use gpu'; }",
    '"use gpu"; export function helper() {}',
  ])('%s', (text) => expect(isTransformed(text)).toBe(true));
});

describe('a file is not transformed', () => {
  test.each([
    "import plugin from 'warpstep/plugin'; export const f = () => plugin;",
    "export const f = () => 'warpstep';",
    '// A kernel is not used here.\nexport const f = () => 1;',
    'export const f = (error) => error.kernel;',
    "export const f = () => loadPtx(text).kernel('saxpy');",
    "export const f = () => 'use gpu';",
    'not even parsed (',
  ])('%s', (text) => expect(isTransformed(text)).toBe(false));

  test('when it is a dependency with a kernel of its own', () => {
    expect(isTransformed('kernel(() => {});', '/node_modules/blur/index.js')).toBe(false);
  });

  test('when it has been transformed before', () => {
    const transform = new FileTransform('/app.ts', `${IMPORT_KERNEL} kernel(() => {});`);
    transform.tagDeviceFunctions();
    expect(isTransformed(transform.emitCode({}).code, '/app.js')).toBe(false);
  });
});

describe('a record is given to', () => {
  test.each([
    ['function f() {} export { f };', 'function f'],
    ['export const f = function () {};', 'function ()'],
    ['export const f = (x: number) => x;', '(x: number)'],
    ['export const f = (<T,>(x: T) => x) satisfies object;', '<T,>'],
    ['export const f = { m(a) {} }.m;', '(a)'],
    ['export const f = { ["a" + "b"](c) {} }.ab;', '(c)'],
    [
      'export const f = Object.getOwnPropertyDescriptor({ get g() { return 1; } }, "g").get;',
      '() { return 1',
    ],
    ['const make = (a) => (b) => a + b; export const f = make(1);', '(b)'],
    ['export const f = make(); function make() { return inner; function inner() {} }', 'function inner'],
    ['export let f; switch (2) { case 2: f = g; function g() {} }', 'function g'],
    ['function* make() { yield (y) => y; } export const [f] = make();', '(y)'],
    ['class A { m() { return (z) => z; } } export const f = new A().m();', '(z)'],
    ['export const f = new (class { m(v) {} })().m;', '(v)'],
    ['class A { static m(a: 1): void; static m(b) {} } export const f = A.m;', '(b)'],
    ['class A { field = (w) => w; } export const f = new A().field;', '(w)'],
    ['namespace N { export function g() {} } export const f = N.g;', 'function g'],
    ['export function f(a: 1): void; export function f(b) {}', 'function f(b)'],
    ['export const f = kernel(async () => {});', 'async ()'],
    ["export function* f() { 'use gpu'; }", 'function* f'],
    ["export const f = kernel(() => (m) => { 'use gpu'; })();", '(m)'],
    ['const größe = "😀"; export const f = (é) => größe;', '(é)'],
  ])('%s', (text, start) => {
    expect(getTextFromRecord(evaluateModule(IMPORT_KERNEL + text).f).slice(0, start.length)).toBe(start);
  });
});

describe('no record is given to', () => {
  test.each([
    'export const f = kernel(() => () => {})();',
    'export const f = kernel((() => () => {}) as never)();',
    "function outer() { 'use gpu'; return () => {}; } export const f = outer();",
    'export const f = new (class { ["a" + "b"]() {} })().ab;',
    'const key = "m"; export const f = new (class { m() {} [key]() {} })().m;',
    'export async function f() {}',
    'export const f = { m() {}, ...{ m: Math.sin } }.m;',
  ])('%s', (text) => expect(getFunctionSource(evaluateModule(IMPORT_KERNEL + text).f)).toBeUndefined());
});

test('the functions of a file share one copy of its text', () => {
  const text = `${IMPORT_KERNEL}export const a = () => '\\u2028 \${x} </script> "$&"', b = () => {};\r\n`;
  const { a, b } = evaluateModule(text, '/it\'s "here".ts');
  expect(getRecord(a).module).toEqual({ file: '/it\'s "here".ts', text, imports: {} });
  expect(getRecord(b).module).toBe(getRecord(a).module);
});

test('a syntax error has its position and a code frame', () => {
  expect(() => evaluateModule(`${IMPORT_KERNEL}const é = kernel(() => { let = ; });`)).toThrow(
    /^\/app\.ts:2:32: .*\n.*\n> 2 \| const é/,
  );
  expect(() => evaluateModule('const é: number = ;')).toThrow(/^\/app\.ts:1:19: /);
});
