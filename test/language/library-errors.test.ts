// The CompileErrors for misuse of the arrays and primitives that the compiler implements.
import { expect, test } from 'vitest';
import { getCompileError } from './harness.js';

test('local without a constructor', () => {
  expect(getCompileError('local([], 4);')).toMatchInlineSnapshot(`
    "local needs a typed array's constructor.
    Write local(Float32Array, length).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   local([], 4);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a negative length', () => {
  expect(getCompileError('local(Int32Array, -1);')).toMatchInlineSnapshot(`
    "An array cannot have -1 elements.
    Use a non-negative integer length.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   local(Int32Array, -1);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a local length that varies', () => {
  expect(getCompileError('local(Int32Array, x);')).toMatchInlineSnapshot(`
    "A local array must have a constant length, and at most 32768 bytes.
    Each thread has its own local array, whose length can be a captured const. For one array that all threads share, pass an argument or call scratch(type, length).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   local(Int32Array, x);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a shared length from memory', () => {
  expect(getCompileError('shared(Int32Array, a[0])[0] = 1;')).toMatchInlineSnapshot(`
    "The length of a shared array must be known at the launch.
    Compute it from constants, the kernel's arguments, blockDim and gridDim.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   shared(Int32Array, a[0])[0] = 1;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a fixed shared array without a block size', () => {
  expect(getCompileError('shared(Int32Array, 4);', { options: { blocks: 1 } })).toMatchInlineSnapshot(`
    "A kernel with a fixed-size shared array must be given its block size.
    Launch it through kernel.with({ threadsPerBlock }), or size the array by blockDim.x.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   shared(Int32Array, 4);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a local array carried into the next iteration', () => {
  expect(
    getCompileError(
      'let last = local(Int32Array, 1);\n  for (let i = 0; i < x; i++) last = local(Int32Array, 1).fill(last[0]);',
    ),
  ).toMatchInlineSnapshot(`
    "This loop allocates a local array in each iteration and keeps it for the next, which would reuse its memory.
    Allocate two arrays before the loop, and swap them.

      4 |   let last = local(Int32Array, 1);
    > 5 |   for (let i = 0; i < x; i++) last = local(Int32Array, 1).fill(last[0]);
        |   ^
      6 | });

      in app (/app.ts:5:3)"
  `);
});

test('assert as a callback', () => {
  expect(getCompileError('[x].map(assert);')).toMatchInlineSnapshot(`
    "assert must be called directly, with its condition.
    Write assert(condition, message).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   [x].map(assert);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a collective in a per-thread range', () => {
  expect(getCompileError('for (const i of grid.range(x)) block.sync();')).toMatchInlineSnapshot(`
    "block.sync cannot be called in a range with one index per thread, because some threads exit that loop before others.
    Move it after the loop. A warp collective may be called in grid.warpRange, and a block collective in grid.blockRange.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   for (const i of grid.range(x)) block.sync();
        |                                  ^
      5 | });

      in app (/app.ts:4:34)"
  `);
});

test('an atomic on a tuple', () => {
  expect(getCompileError('atomic.add([x], 0, 1);')).toMatchInlineSnapshot(`
    "A typed array is expected here, but this is a tuple of 1.
    Check the arguments of atomic.add. Pass an array argument, or an array from shared, scratch or local.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   atomic.add([x], 0, 1);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a compile error from the library', () => {
  expect(getCompileError('atomic.add(local(Int32Array, 1), 0, 1);')).toMatchInlineSnapshot(`
    "There are no atomics on a local array or a Uint8ClampedArray.
    Use a plain access, or another kind of array.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   atomic.add(local(Int32Array, 1), 0, 1);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('ptx with an unknown type', () => {
  expect(getCompileError("ptx('f16', 'none');")).toMatchInlineSnapshot(`
    "ptx needs the type of its result and its effect, as constants.
    The types are i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, boolean, void. The effects are none, volatile, read, write.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   ptx('f16', 'none');
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('ptx without a template', () => {
  expect(getCompileError("ptx('i32', 'none')();")).toMatchInlineSnapshot(`
    "ptx(...) must tag a template literal.
    Write ptx('i32', 'none')\`mov.b32 $0, \${x};\`.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   ptx('i32', 'none')();
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('ptx without its result', () => {
  expect(getCompileError("ptx('i32', 'none')`exit;`;")).toMatchInlineSnapshot(`
    "Inline PTX must name $0 exactly when it has a result.
    Write the result to $0.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   ptx('i32', 'none')\`exit;\`;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});
