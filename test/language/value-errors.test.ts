// The CompileErrors for values of the wrong kind.
import { expect, test } from 'vitest';
import { getCompileError } from './harness.js';

test('a string as a number', () => {
  expect(getCompileError('return x * `${x}`;')).toMatchInlineSnapshot(`
    "A number is expected here, but this is a string.
    A string can only be tested for equality, used as a key or printed. Use a number, such as an enum.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return x * \`\${x}\`;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('undefined as a number', () => {
  expect(getCompileError('return { x }.y + 1;')).toMatchInlineSnapshot(`
    "A number is expected here, but this is undefined.
    Check that the name is spelled correctly, and that the value has been assigned, passed or returned.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return { x }.y + 1;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a boolean as a number', () => {
  expect(getCompileError('a[0] = x > 1;')).toMatchInlineSnapshot(`
    "A number is expected here, but this is a boolean.
    Convert it with Number(...).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   a[0] = x > 1;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('a number with a bigint', () => {
  expect(getCompileError('return 1n + x;')).toMatchInlineSnapshot(`
    "A bigint is expected here, but this is a number.
    Convert it with BigInt(...).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return 1n + x;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a huge bigint', () => {
  expect(getCompileError('return BigInt(x) % 2n ** 64n;')).toMatchInlineSnapshot(`
    "This bigint does not fit in 64 bits.
    Kernels have i64 and u64 only.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return BigInt(x) % 2n ** 64n;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a bigint power', () => {
  expect(getCompileError('return 2n ** BigInt(x);')).toMatchInlineSnapshot(`
    "A kernel can only square a bigint.
    Multiply in a loop, or write 1n << n for a power of two.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return 2n ** BigInt(x);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a width that varies', () => {
  expect(getCompileError('return BigInt.asIntN(x, 1n);')).toMatchInlineSnapshot(`
    "BigInt.asIntN needs a constant width from 1 to 64.
    Kernels have i64 and u64 only.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return BigInt.asIntN(x, 1n);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a variable that is null on one path and undefined on another', () => {
  expect(getCompileError('let found;\n  if (x > 0) found = null;\n  return found;')).toMatchInlineSnapshot(`
    "found is null on one path and undefined on another.
    Use the same one of them on every path.

      5 |   if (x > 0) found = null;
    > 6 |   return found;
        |          ^
      7 | });

      in app (/app.ts:6:10)"
  `);
});

test('a function created on one path', () => {
  expect(getCompileError('const pick = x > 0 ? () => 1 : () => 2;')).toMatchInlineSnapshot(`
    "This is a function on one path and another function on another.
    Declare the functions before the branch or loop that chooses among them. A method of an object that is created there can use this and its parameters, but no variable that is declared there.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   const pick = x > 0 ? () => 1 : () => 2;
        |                ^
      5 | });

      in app (/app.ts:4:16)"
  `);
});

test('the identity of a chosen object', () => {
  expect(
    getCompileError('return (x > 0 ? ONE : TWO) === ONE;', {
      outside: 'const [ONE, TWO] = [{ n: 1 }, { n: 2 }];',
    }),
  ).toMatchInlineSnapshot(`
    "An object that was chosen at run time has no identity to compare.
    Compare its fields instead.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return (x > 0 ? ONE : TWO) === ONE;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a change to a chosen object', () => {
  expect(getCompileError('const rows = [[0], [0]];\n  let row = rows[x];\n  row[0] = 1;'))
    .toMatchInlineSnapshot(`
    "A kernel cannot change a field of row, because that object is copied where it is chosen at run time.
    Select it as in \`const p = points[i]\` and use only its fields, or assign a new object, as in \`p = { ...p, x }\`.

      5 |   let row = rows[x];
    > 6 |   row[0] = 1;
        |   ^
      7 | });

      in app (/app.ts:6:3)"
  `);
});

test('a new field', () => {
  expect(getCompileError('const point = { x };\n  point.y = 1;')).toMatchInlineSnapshot(`
    "A kernel cannot add the field y to an object.
    Give the object that field when it is created.

      4 |   const point = { x };
    > 5 |   point.y = 1;
        |   ^
      6 | });

      in app (/app.ts:5:3)"
  `);
});

test('a key that varies', () => {
  expect(getCompileError('return { 0: 1, 1: 2 }[x];')).toMatchInlineSnapshot(`
    "The key of an object must be known when the kernel is compiled.
    Use an array for a table that is indexed at run time.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return { 0: 1, 1: 2 }[x];
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a member of a number', () => {
  expect(getCompileError('return x.toString(2);')).toMatchInlineSnapshot(`
    "A kernel cannot read toString of a number.
    Only objects, tuples and arrays have members here.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return x.toString(2);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a member of undefined', () => {
  expect(getCompileError('return { x }.y.z;')).toMatchInlineSnapshot(`
    "A kernel cannot read z of undefined.
    Check that the name is spelled correctly, and that the value has been assigned, passed or returned.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return { x }.y.z;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('setting a length', () => {
  expect(getCompileError('a.length = 0;')).toMatchInlineSnapshot(`
    "A kernel cannot set a member of an Int32Array.
    Assign to its elements only. For a shorter view, use subarray.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   a.length = 0;
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('an array method that allocates', () => {
  expect(getCompileError('return a.slice(1)[0];')).toMatchInlineSnapshot(`
    "A kernel cannot use slice of an Int32Array.
    Take a view with subarray, and copy it with set if need be.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return a.slice(1)[0];
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a tuple method that grows it', () => {
  expect(getCompileError('[x].push(1);')).toMatchInlineSnapshot(`
    "A kernel cannot use push of a tuple of 1.
    No array can change its length. Allocate a typed array that is long enough, and keep a count beside it.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   [x].push(1);
        |   ^
      5 | });

      in app (/app.ts:4:3)"
  `);
});

test('spreading an array', () => {
  expect(getCompileError('return Math.max(...a);')).toMatchInlineSnapshot(`
    "A tuple is expected here, but this is an Int32Array.
    Its length must be known when the kernel is compiled. Loop over anything else with for...of.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Math.max(...a);
        |                      ^
      5 | });

      in app (/app.ts:4:22)"
  `);
});

test('the fields of an array', () => {
  expect(getCompileError('return { ...a };')).toMatchInlineSnapshot(`
    "A kernel cannot list the fields of an Int32Array.
    Do this to objects and tuples only.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return { ...a };
        |               ^
      5 | });

      in app (/app.ts:4:15)"
  `);
});

test('a loop over a number', () => {
  expect(getCompileError('for (const i of x) a[i] = 0;')).toMatchInlineSnapshot(`
    "A kernel cannot loop over a number.
    Loop over a range such as grid.range(n), an array or a tuple.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   for (const i of x) a[i] = 0;
        |                   ^
      5 | });

      in app (/app.ts:4:19)"
  `);
});

test('a long tuple with an index that varies', () => {
  expect(getCompileError('return Array.from({ length: 65 }, () => x)[x];')).toMatchInlineSnapshot(`
    "A kernel can index a tuple of 1 to 64 elements, and this one has 65.
    Keep the numbers in one typed array: captured, passed as an argument, or from local(Float32Array, n).

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Array.from({ length: 65 }, () => x)[x];
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('Array.from with a length that varies', () => {
  expect(getCompileError('return Array.from({ length: x });')).toMatchInlineSnapshot(`
    "A plain array needs a constant length of at most 1024.
    Write Array.from({ length: 4 }, (_, i) => ...), or fill a local(Float32Array, n) in a loop.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Array.from({ length: x });
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('a slice that varies', () => {
  expect(getCompileError('return [1, 2].slice(x);')).toMatchInlineSnapshot(`
    "A tuple can be sliced or flattened only by constants.
    Keep the numbers in local(Float32Array, n), and take a subarray.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return [1, 2].slice(x);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('returning an array', () => {
  expect(getCompileError('return a;')).toMatchInlineSnapshot(`
    "A kernel cannot return or print an Int32Array.
    Use numbers, booleans, and objects or tuples of them. To return many values, write them to an array argument, which run copies back.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return a;
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('returning too many numbers', () => {
  expect(getCompileError('return Array.from({ length: 300 }, () => x);')).toMatchInlineSnapshot(`
    "A thread can send the host at most 256 numbers at once, nested 16 deep.
    Write them to an array parameter instead.

      3 | export const app = kernel((a: Int32Array, x: i32) => {
    > 4 |   return Array.from({ length: 300 }, () => x);
        |          ^
      5 | });

      in app (/app.ts:4:10)"
  `);
});

test('comparing objects by order', () => {
  expect(getCompileError('return BARE < BARE;', { outside: 'const BARE = Object.create(null);' }))
    .toMatchInlineSnapshot(`
      "A number is expected here, but this is an object.
      Use one of its fields.

        3 | export const app = kernel((a: Int32Array, x: i32) => {
      > 4 |   return BARE < BARE;
          |          ^
        5 | });

        in app (/app.ts:4:10)"
    `);
});

test.each([
  ['return { ...(x > 0 ? { x } : null) };', 'A kernel cannot spread an object { x } or null.'],
  ['return x.toFixed(x);', 'toFixed needs a constant from 0 to 100.'],
  ['[x, 10].sort();', 'Without a comparison, JavaScript sorts a plain array as strings.'],
  ['[x].set([1]);', 'A kernel cannot use set of a tuple of 1.'],
  ['new Int32Array(x);', 'A local array must have a constant length, and at most 32768 bytes.'],
  ['new Int32Array(a);', 'A local array must have a constant length, and at most 32768 bytes.'],
  ['new Array(4).map(() => 0);', 'A kernel cannot make this with new.'],
  ['new Array(1025).fill(0);', 'A plain array needs a constant length of at most 1024.'],
])('%s is rejected', (body, problem) => {
  expect(getCompileError(body).split('\n')[0]).toBe(problem);
});

test.each([
  'const y: Missing = x;',
  'const y: Missing | undefined = x > 0 ? 1n : undefined;',
  'const y: Missing = { x };',
])('the unresolved type in `%s` is rejected', (body) =>
  expect(getCompileError(body).split('\n')[0]).toContain('Missing'),
);
