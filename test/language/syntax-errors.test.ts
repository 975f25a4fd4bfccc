// The CompileErrors for syntax that cannot run on a device.
import { expect, test } from 'vitest';
import { getCompileError } from './harness.js';

test('new', () => {
  expect(getCompileError('const seen = new Set();')).toMatchInlineSnapshot(`
    "A kernel cannot make this with new.
    Create an object or a tuple, or write new Float32Array(n) or new Array(n).fill(x) with a constant n.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   const seen = new Set();
        |                ^
      5 | });

      in app (/app.ts:4:16)"
  `);
});

test('an async function', () => {
  expect(getCompileError('const wait = async () => await x;\n  wait();')).toMatchInlineSnapshot(`
    "A device function cannot be async.
    Make it a plain function, and await the launch on the host.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   const wait = async () => await x;
        |                ^
      5 |   wait();

      in wait (/app.ts:4:16)
      in app (/app.ts:5:3)"
  `);
});

test('a generator', () => {
  expect(getCompileError('function* each() {}\n  each();')).toMatchInlineSnapshot(`
    "A device function cannot be a generator.
    Make it a plain function, and await the launch on the host.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   function* each() {}
        |   ^
      5 |   each();

      in each (/app.ts:4:3)
      in app (/app.ts:5:3)"
  `);
});

test('try', () => {
  expect(getCompileError('try { a[0] = 1; } finally {}')).toMatchInlineSnapshot(`
    "A kernel cannot use try.
    Test the condition first. A failure ends the launch, and the host can catch it.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   try { a[0] = 1; } finally {}
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('throw', () => {
  expect(getCompileError('throw x;')).toMatchInlineSnapshot(`
    "A kernel cannot throw this.
    Write throw new Error(message), which fails the launch as an assert does.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   throw x;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('for...in', () => {
  expect(getCompileError('for (const key in a) a[key] = 0;')).toMatchInlineSnapshot(`
    "A kernel cannot use for...in.
    Use for...of over an array, a tuple or a range.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   for (const key in a) a[key] = 0;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a class', () => {
  expect(getCompileError('class Point {}')).toMatchInlineSnapshot(`
    "A kernel cannot declare a class.
    Declare it outside the kernel.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   class Point {}
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('an enum', () => {
  expect(getCompileError('enum Mode { Copy }')).toMatchInlineSnapshot(`
    "A kernel cannot declare an enum.
    Declare it outside the kernel.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   enum Mode { Copy }
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('this', () => {
  expect(getCompileError('return this.size;')).toMatchInlineSnapshot(`
    "A kernel cannot use this here.
    Copy what the kernel needs into a const, or pass it as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return this.size;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a private field', () => {
  expect(
    getCompileError('return Box.read(box);', {
      outside: 'class Box { #size = 1; static read = (box) => box.#size; } const box = new Box();',
    }),
  ).toMatchInlineSnapshot(`
    "A kernel cannot use a private name here.
    Use it in a method of its class, or copy it into a const outside the kernel.

      1 | import { kernel } from 'warpstep';
    > 2 | class Box { #size = 1; static read = (box) => box.#size; } const box = new Box();
        |                                                   ^
      3 | export const app = kernel((a: Int32Array, x: i32) => {

      in read (/app.ts:2:51)
      in app (/app.ts:4:10)"
  `);
});

test('a regular expression', () => {
  expect(getCompileError("return /a/.test('a');")).toMatchInlineSnapshot(`
    "A kernel cannot use a regular expression.
    Work on the bytes, in a Uint8Array.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return /a/.test('a');
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a getter', () => {
  expect(getCompileError('return { get size() { return 1; } }.size;')).toMatchInlineSnapshot(`
    "A kernel cannot declare a getter or a setter.
    Use a method, or a class that is declared outside the kernel.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return { get size() { return 1; } }.size;
        |            ^
      5 | });

      in app (/app.ts:4:12)"
  `);
});

test('arguments', () => {
  expect(getCompileError('return first(x);', { outside: 'function first() { return arguments[0]; }' }))
    .toMatchInlineSnapshot(`
    "A kernel cannot use arguments.
    Name the parameters, or use a rest parameter.

      1 | import { kernel } from 'warpstep';
    > 2 | function first() { return arguments[0]; }
        |                           ^
      3 | export const app = kernel((a: Int32Array, x: i32) => {

      in first (/app.ts:2:27)
      in app (/app.ts:4:10)"
  `);
});

test('delete', () => {
  expect(getCompileError('delete { x }.x;')).toMatchInlineSnapshot(`
    "A kernel cannot delete a field.
    Create a new object without it.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   delete { x }.x;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('in', () => {
  expect(getCompileError("return 'x' in { x };")).toMatchInlineSnapshot(`
    "A kernel cannot use the in operator.
    Compare the field with undefined.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return 'x' in { x };
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('instanceof', () => {
  expect(getCompileError('return a instanceof Int32Array;')).toMatchInlineSnapshot(`
    "A kernel can use instanceof only with a device class that has no Symbol.hasInstance.
    Pass a flag, or write a kernel for each type with a factory function.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return a instanceof Int32Array;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('var', () => {
  expect(getCompileError('var total = 0;')).toMatchInlineSnapshot(`
    "A kernel cannot use var.
    Use let or const.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   var total = 0;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('using', () => {
  expect(getCompileError('using held = null;')).toMatchInlineSnapshot(`
    "A kernel cannot use using.
    Use const. Nothing in a kernel needs disposing.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   using held = null;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('other syntax', () => {
  expect(getCompileError("return import('fs');")).toMatchInlineSnapshot(`
    "A kernel cannot use this syntax.
    Do this on the host, and pass the result as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return import('fs');
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a rest parameter of a kernel', () => {
  expect(getCompileError('return 0;', { parameters: '...values: number[]' })).toMatchInlineSnapshot(`
    "A kernel cannot have a rest parameter.
    Name each parameter, or take a tuple.

      2 |
    > 3 | export const app = kernel((...values: number[]) => {
        |                            ^
      4 |   return 0;

      in app (/app.ts:3:28)"
  `);
});

test('a parameter without a type', () => {
  expect(getCompileError('return 0;', { parameters: 'a, x' })).toMatchInlineSnapshot(`
    "The kernel parameter a has no type annotation.
    Add one, such as i32 or Float32Array. If it has one, another tool stripped the types first: put Warpstep's plugin or hook ahead of it.

      2 |
    > 3 | export const app = kernel((a, x) => {
        |                            ^
      4 |   return 0;

      in app (/app.ts:3:28)"
  `);
});

test('a string parameter', () => {
  expect(getCompileError('return 0;', { parameters: 'name: string, x: i32' })).toMatchInlineSnapshot(`
    "A kernel cannot take a string.
    Take an enum or a boolean, or the bytes of a text as a Uint8Array.

      2 |
    > 3 | export const app = kernel((name: string, x: i32) => {
        |                            ^
      4 |   return 0;

      in app (/app.ts:3:28)"
  `);
});

test('a plain array parameter', () => {
  expect(getCompileError('return 0;', { parameters: 'a: number[], x: i32' })).toMatchInlineSnapshot(`
    "A kernel cannot take a plain array.
    Take a typed array, such as Float32Array, or a tuple of fixed length, such as [f32, f32].

      2 |
    > 3 | export const app = kernel((a: number[], x: i32) => {
        |                            ^
      4 |   return 0;

      in app (/app.ts:3:28)"
  `);
});

test('a function parameter', () => {
  expect(getCompileError('return 0;', { parameters: 'f: () => void, x: i32' })).toMatchInlineSnapshot(`
    "A kernel cannot take a function.
    Create the kernel in a factory function that takes it as a parameter.

      2 |
    > 3 | export const app = kernel((f: () => void, x: i32) => {
        |                            ^
      4 |   return 0;

      in app (/app.ts:3:28)"
  `);
});

test('a use before the declaration', () => {
  expect(getCompileError('const get = () => late;\n  const late = get();')).toMatchInlineSnapshot(`
    "late is used before its declaration.
    Move the declaration up.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   const get = () => late;
        |                     ^
      5 |   const late = get();

      in get (/app.ts:4:21)
      in app (/app.ts:5:16)"
  `);
});

test('an assignment to a const', () => {
  expect(getCompileError('const fixed = [x][0];\n  [fixed] = [1];')).toMatchInlineSnapshot(`
    "fixed is a const.
    Declare it with let.

      4 |   const fixed = [x][0];
    > 5 |   [fixed] = [1];
        |    ^
      6 | });

      in app (/app.ts:5:4)"
  `);
});
