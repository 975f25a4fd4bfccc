// The variables that a record can read, and those that it reports as reassigned.
import { describe, expect, test } from 'vitest';
import { evaluateModule, IMPORT_KERNEL, getRecord } from './evaluate.js';

function getExportedRecord(text: string) {
  return getRecord(evaluateModule(IMPORT_KERNEL + text).f);
}

describe('capture reads', () => {
  test.each<[string, unknown]>([
    ['export const f = () => x; const x = 1;', 1],
    ['const x = 2; export const f = () => ({ x });', 2],
    ['const x = 3; export const f = kernel(() => () => x);', 3],
    ['const x = 4; export const f = (a = x) => { { const x = 0; } };', 4],
    ['const x = 0; export const f = ((x) => () => x)(5);', 5],
    ['const all = []; for (let x = 6; x < 9; x++) all.push(() => x); export const [f] = all;', 6],
    ["import { imported as x } from './other.js'; export const f = () => x;", 7],
    ['const enum x { A } export const f = () => x.A;', { A: 0, 0: 'A' }],
  ])('%s', (text, value) => expect(getExportedRecord(text).capture('x')).toEqual(value));

  test('globals', () =>
    expect(getExportedRecord('export const f = () => Math.PI;').capture('Math')).toBe(Math));

  test.each(['export function f() { f(); }', 'export const f = function self() { self(); };'])(
    'the function itself in %s',
    (text) => {
      const { f } = evaluateModule(IMPORT_KERNEL + text);
      expect(getRecord(f).capture(f.name)).toBe(f);
    },
  );

  test('only when asked', () => {
    expect(() => getExportedRecord('export const f = () => missing;').capture('missing')).toThrow(
      ReferenceError,
    );
  });
});

test.each([
  'const x = 1; export const f = (a: typeof x) => a;',
  'const x = 1; export const f = (a) => a.x + { x: 1 }.x;',
  'const x = 1; export const f = () => { x: for (;;) break x; };',
  'const x = 1; export const f = () => { if (x) { var x; } };',
])('x is not captured in %s', (text) => expect(getExportedRecord(text).capture('x')).toBeUndefined());

describe('a capture is reassigned by', () => {
  test.each([
    'let x; x = 1;',
    'let x = 0; function later() { x += 1; }',
    'let x = 0; (x as number)++;',
    'let x; [, { a: [x = 1] }] = [0, { a: [] }];',
    'let x; ({ ...x } = {});',
    'let x; for (x of []);',
    'let x; for (x in {});',
    'var x = 1; var x = 2;',
    'for (var x of []);',
    'for (const i of []) { var x = i; }',
  ])('%s', (text) =>
    expect(getExportedRecord(`${text} export const f = () => x;`).reassigned).toEqual(['x']),
  );

  test('a var that redeclares a parameter', () => {
    const text = 'function make(x) { const f = () => x; var x = 2; return f; } export const f = make(1);';
    expect(getExportedRecord(text).reassigned).toEqual(['x']);
  });
});

describe('a capture is not reassigned by', () => {
  test.each([
    'let x = 1;',
    'var x = 1;',
    'const x = {}; x.a = 1; [x.b] = [2];',
    'const x = 1; function other(x) { x = 2; }',
    'const x = 1; let y; ({ x: y = x } = {});',
  ])('%s', (text) =>
    expect(getExportedRecord(`${text} export const f = () => x;`).reassigned).toBeUndefined(),
  );
});
