// A transformed file behaves on the host as it did before.
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { FileTransform } from '../../src/transform/transform.js';
import { evaluateModule, IMPORT_KERNEL, isTransformed, getTextFromRecord } from './evaluate.js';

test.each([
  'const a = () => {}, b = function () {}, c = function d() {}; result = [a.name, b.name, c.name];',
  'let a, b; a = () => {}; b ??= (() => {}) as never; const { c = () => {} } = {}; result = [a, b, c];',
  'const k = "x"; result = { a: () => {}, "b c"() {}, 1: () => {}, [k]: () => {}, [Symbol.iterator]() {} };',
  'class A { a = () => {}; static #b = () => {}; static b = A.#b; } result = [new A(), A.b];',
  'const A = class {}, B = class C extends A { static d = C.name; }; result = [A, B, new B(), Object.keys(A)];',
  'class A {#a = 1; get a() { return this.#a; } m() {} get m() { return 2; }} result = [new A().a, new A().m];',
  'const make = () => class{}\n[1].length; result = make;',
  'result = [[() => {}], (0, () => {})];',
  'let n = 0; const o = { [n++]() {}, [n++]() {} }; result = [n, o];',
  'result = { a() {}, get b() { return 1; }, set b(v) {}, c: 1, get d() { return 2; }, ...{ d: 3 } };',
  'const o = { v: 1, m() { return (() => this.v)(); }, get g() { return this.v; } }; result = [o.m(), o.g];',
  'result = { __proto__: { m: () => 1 }, m() { return super.m() + 1; } }.m();',
  'function f() { return (() => arguments.length)(); } result = f(1, 2);',
  'function f() { "use strict"\n function g() {} return this; } result = f();',
  'result = new function () { this.a = 1; }();',
  'const f = (a) => (b) => {}\n[1].forEach((x) => { result = x; })',
  'for (let f = () => 1; !result; ) result = f();',
  'const f = () => () => ({ m() { return () => 1; } }); result = f()().m()();',
  'const Symbol = 1, Object = 2, __warpstep = 3; result = (() => Symbol + Object + __warpstep)();',
  'function* g() { const o = { [yield]() {}, f: () => 1 }; return o; } const i = g(); i.next(); result = Object.keys(i.next("k").value);',
  'function f() {} result = [f, Object.keys(f), { ...f }];',
  'const make = () => Object.assign(() => 1, () => 2); function f() {} result = [make(), Object.assign(f, make())];',
  'function f() {x=>x;function g(){}return g}result = f().name;',
])('%s', (text) => {
  const program = `let result; ${text}\nexport { result };`;
  expect(isTransformed(IMPORT_KERNEL + program)).toBe(true);
  expect(inspect(evaluateModule(IMPORT_KERNEL + program).result)).toBe(
    inspect(evaluateModule(program).result),
  );
});

test.each(['export default function () {}', 'export default () => {}'])('%s keeps its name', (text) => {
  const fn = evaluateModule(IMPORT_KERNEL + text).default;
  expect([fn.name, `export default ${getTextFromRecord(fn)}`]).toEqual(['default', text]);
});

test('tagging keeps the shebang, the directives and every line in place', () => {
  const lines = ['#!/usr/bin/env node', "'use gpu';", 'function f() {', '  return () => 1;', '}', '// end'];
  const transform = new FileTransform('/app.js', lines.join('\n'));
  transform.tagDeviceFunctions();
  const tagged = transform.edits.toString().split('\n');
  expect([0, 1, 4, 5].map((line) => tagged[line])).toEqual([0, 1, 4, 5].map((line) => lines[line]));
});

test('an expression that is too long to walk is rejected, with the name of its file', () => {
  const text = `${IMPORT_KERNEL}kernel((x: number) => x${' + x'.repeat(20_000)});`;
  expect(() => isTransformed(text)).toThrow('/app.ts has an expression that is too long');
});

test('Object.assign does not replace the record of one function with that of another', () => {
  const { create } = evaluateModule(
    `${IMPORT_KERNEL}export const create = () => Object.assign((outer) => 1, (inner) => 2);`,
  );
  expect(getTextFromRecord(create() as object)).toMatch(/^\(outer\)/);
});

test('a record that another file has copied is rejected', () => {
  const { create } = evaluateModule(`${IMPORT_KERNEL}export const create = () => function inner() {};`);
  const wrapper = Object.assign(function outer() {}, create());
  expect(() => getTextFromRecord(wrapper)).toThrow(
    'outer cannot be compiled, because it has the source record of the function inner',
  );
});
