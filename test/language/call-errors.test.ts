// The CompileErrors for captures and calls.
import { expect, test } from 'vitest';
import { getCompileError } from './harness.js';

test('a reassigned variable', () => {
  expect(getCompileError('return gain;', { outside: 'let gain = 1; gain = 2;' })).toMatchInlineSnapshot(`
    "gain is reassigned outside the kernel, which would keep an old value.
    Pass it as an argument, or make it a const.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return gain;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('an assignment to an outer variable', () => {
  expect(getCompileError('total = 1;', { outside: 'let total;' })).toMatchInlineSnapshot(`
    "A kernel cannot assign to total, which is declared outside it.
    Declare it inside the kernel, or write to an array argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   total = 1;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('an unknown name', () => {
  expect(getCompileError('return missing;')).toMatchInlineSnapshot(`
    "missing is not defined when the kernel is compiled.
    Check its spelling, and import or declare it before the first launch.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return missing;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a change to a captured object', () => {
  expect(getCompileError('state.count++;', { outside: 'const state = { count: 0 };' }))
    .toMatchInlineSnapshot(`
    "A kernel cannot change an object that it captures.
    Write to an array argument, or to an object created in the kernel.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   state.count++;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a write to a table', () => {
  expect(getCompileError('table[x] = 1;', { outside: 'const table = new Int32Array(4);' }))
    .toMatchInlineSnapshot(`
    "A kernel cannot write to an array that it captures.
    Pass the array as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   table[x] = 1;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a large table', () => {
  expect(getCompileError('return table[x];', { outside: 'const table = new Int32Array(20_000);' }))
    .toMatchInlineSnapshot(`
    "This captured array has 80000 bytes, and a kernel can capture at most 65536.
    Pass it as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return table[x];
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a captured device array', () => {
  expect(getCompileError('return outer[0];', { outside: 'const outer = openDevice().array(Int32Array, 1);' }))
    .toMatchInlineSnapshot(`
    "A kernel cannot capture a device array.
    Pass it as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return outer[0];
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a call of a number', () => {
  expect(getCompileError('x();')).toMatchInlineSnapshot(`
    "x is a number, not a function.
    Use it without the parentheses of a call.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   x();
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a call of a missing callback', () => {
  expect(getCompileError('[x].map();')).toMatchInlineSnapshot(`
    "This is undefined, not a function.
    Check the name and its import.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   [x].map();
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a class method with a computed name', () => {
  expect(
    getCompileError('return box.size();', {
      outside: 'const box = new (class { ["si" + "ze"]() { return 1; } })();',
    }),
  ).toMatchInlineSnapshot(`
    "box.size is not a device function.
    A function from another module must start with 'use gpu'. Decorated classes, methods with computed names and host APIs cannot run on a device.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return box.size();
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('Math.random', () => {
  expect(getCompileError('return Math.random();')).toMatchInlineSnapshot(`
    "A kernel cannot call Math.random.
    Write const random = seededRandom(seed, stream), and call that.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Math.random();
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('Atomics', () => {
  expect(getCompileError('Atomics.add(a, 0, 1);')).toMatchInlineSnapshot(`
    "A kernel cannot call Atomics.add.
    Use Warpstep's atomic or relaxed, which take the same arguments.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   Atomics.add(a, 0, 1);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('console.error', () => {
  expect(getCompileError('console.error(x);')).toMatchInlineSnapshot(`
    "A kernel cannot call console.error.
    Use console.log.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   console.error(x);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('Array', () => {
  expect(getCompileError('return Array(4);')).toMatchInlineSnapshot(`
    "A kernel cannot call Array.
    Create an object or a tuple, or write new Float32Array(n) or new Array(n).fill(x) with a constant n.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Array(4);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('another host function', () => {
  expect(getCompileError('return Date.now();')).toMatchInlineSnapshot(`
    "A kernel cannot call Date.now.
    Do this on the host, and pass the result as an argument.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Date.now();
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a wrong argument count for Math', () => {
  expect(getCompileError('return Math.atan2(x);')).toMatchInlineSnapshot(`
    "Math.atan2 needs 2 arguments.
    Add the missing one.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Math.atan2(x);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('recursion', () => {
  expect(
    getCompileError('return factorial(x);', {
      outside: 'const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1));',
    }),
  ).toMatchInlineSnapshot(`
    "factorial is recursive, and a kernel inlines every call.
    Write it as a loop, with a local(...) array for a stack if it needs one.

      1 | import { kernel } from 'warpstep';
    > 2 | const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1));
        |                                           ^
      3 | export const app = kernel((a: Int32Array, x: i32) => {

      in factorial (/app.ts:2:43)
      in app (/app.ts:4:10)"
  `);
});

test('too many inlined calls', () => {
  expect(
    getCompileError('square(() => {});', {
      outside: 'const square = (f) => Array.from({ length: 500 }, () => Array.from({ length: 500 }, f));',
    }),
  ).toMatchInlineSnapshot(`
    "The kernel grows past 200000 inlined calls.
    Repeat work with loops instead.

      1 | import { kernel } from 'warpstep';
    > 2 | const square = (f) => Array.from({ length: 500 }, () => Array.from({ length: 500 }, f));
        |                                                         ^
      3 | export const app = kernel((a: Int32Array, x: i32) => {

      in a callback (/app.ts:2:57)
      in square (/app.ts:2:23)
      in app (/app.ts:4:3)"
  `);
});

test('an error inside a helper', () => {
  expect(
    getCompileError('return outer(x);', { outside: 'const inner = (n) => n.size, outer = (n) => inner(n);' }),
  ).toMatchInlineSnapshot(`
    "A kernel cannot read size of a number.
    Only objects, tuples and arrays have members here.

      1 | import { kernel } from 'warpstep';
    > 2 | const inner = (n) => n.size, outer = (n) => inner(n);
        |                      ^
      3 | export const app = kernel((a: Int32Array, x: i32) => {

      in inner (/app.ts:2:22)
      in outer (/app.ts:2:45)
      in app (/app.ts:4:10)"
  `);
});
