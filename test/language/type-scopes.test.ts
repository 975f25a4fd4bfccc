// An annotation denotes the type that TypeScript finds for it, in the scope where it is written.
import { describe, expect, test } from 'vitest';
import { loadModule } from './load.js';

/** Runs the kernel that `source` exports as `app`, with the scalar types and `typeOf` imported. */
function runModule(source: string, ...args: unknown[]) {
  const { app } = loadModule(
    `import { kernel, typeOf, f32, type f64, type i32, type u32, type u64 } from 'warpstep';\n${source}`,
  );
  return app.with({ blocks: 1, threadsPerBlock: 1 }).run(...args);
}

/** Returns the compiler's types for `p.x`, when `p` is a kernel parameter and a local variable of type `type`. */
function getFieldTypes(declarations: string, type: string) {
  const source = `${declarations}
    export const app = kernel((p: ${type}) => { const q: ${type} = { x: 1 }; return [typeOf(p.x), typeOf(q.x)]; });`;
  return runModule(source, { x: 1 });
}

describe('scopes', () => {
  test.each([
    [
      'f32',
      'function a() { type R = f32; return kernel((x: R) => typeOf(x)); } function b() { type R = i32; } export const app = a();',
    ],
    ['i32', 'type R = f32; export let app; { app = kernel((x: R) => typeOf(x)); type R = i32; }'],
    ['f32', 'type R = f32; export const app = kernel((x: R) => { type R = i32; return typeOf(x); });'],
    ['f32', 'type R = f32; type S = R; export let app; { type R = i32; app = kernel((x: S) => typeOf(x)); }'],
    [
      'u32',
      'type R = f32; export let app; switch (1) { case 0: type R = u32; case 1: app = kernel((x: R) => typeOf(x)); }',
    ],
    [
      'f64',
      'type T = f32; const id = <T,>(x: T): T => x; export const app = kernel((x: f64) => typeOf(id(x)));',
    ],
    ['f64', 'const id = <i32,>(x: i32): i32 => x; export const app = kernel((x: f64) => typeOf(id(x)));'],
    ['f64', 'export let app; { type i32 = f64; app = kernel((x: i32) => typeOf(x)); }'],
    ['i32', 'export let app; { type i32 = number; app = kernel((x: i32) => typeOf(x)); }'],
    ['f32', 'type R = f32; export let app; { const R = 1; app = kernel((x: R) => typeOf(x)); }'],
    [
      'f32',
      'namespace A { export type R = f32; } namespace A { export const k = kernel((x: R) => typeOf(x)); } type R = i32; export const app = A.k;',
    ],
    ['f32', "import type * as gpu from 'warpstep'; export const app = kernel((x: gpu.f32) => typeOf(x));"],
    [
      'f32',
      "import type { f32 as Real } from 'warpstep'; export const app = kernel((x: Real) => typeOf(x));",
    ],
  ])('%s in %s', async (expected, source) => expect(await runModule(source, 1)).toBe(expected));

  test('the declarations of an interface are merged', async () => {
    const source = `interface M { a?: i32 } interface M { b: f32 }
      export const app = kernel((m: M) => [m.a ?? 100, typeOf(m.a), typeOf(m.b)]);`;
    expect(await runModule(source, { a: 1, b: 2 })).toEqual([1, 'i32', 'f32']);
  });

  test('a recursive type keeps its scalar types at every depth', async () => {
    const source = `interface List<T> { value: T; next?: List<T> }
      export const app = kernel((list: List<f32>) => typeOf(list.next.next.value));`;
    expect(await runModule(source, { value: 1, next: { value: 2, next: { value: 3 } } })).toBe('f32');
  });
});

describe('a field is f32', () => {
  const POINT = 'interface Point { x: f32; y: i32 }';
  test.each([
    ['type Box<T> = { x: T };', 'Box<f32>'],
    ['type Box<S, T = S> = { x: T };', 'Box<f32>'],
    ['type Id<T> = T;', 'Id<Id<{ x: Id<f32> }>>'],
    ['type T = i32; interface A<T> { x: T } interface B<U> extends A<U> {}', 'B<f32>'],
    ['interface A { x: i32 } interface B extends A { x: f32 }', 'B'],
    ['namespace A.B { export interface P { x: R } type R = f32; }', 'A.B.P'],
    ['namespace A { export type R = f32; } import R = A.R;', '{ x: R }'],
    ['declare global { interface P { x: f32 } }', 'P'],
    ['class A<T> { constructor(readonly x: T) {} } class B extends A<f32> { static x: i32; }', 'B'],
    ['', '{ x: number } & { x: f32 }'],
    ['', "{ x: number & f32 & { brand: 'seconds' } }"],
    ['', '{ x: f32 | 0 | undefined }'],
    ['', '{ x: f32 } | { x: f32; y: i32 }'],
    ['', '{ get x(): f32 }'],
    ['', "Record<'x', f32>"],
    ['', 'Record<string, f32>'],
    ['', '{ [key: string]: f32 }'],
    ['', "{ x: import('warpstep').f32 }"],
    [POINT, "Readonly<Pick<Point, 'x'>>"],
    [POINT, "Required<Omit<Partial<Point>, 'y'>>"],
    [POINT, "Pick<Point, Exclude<keyof Point, 'y'>>"],
    [POINT, "NonNullable<{ x: Point['x'] } | null>"],
    [POINT, '{ -readonly [K in keyof Point]?: Point[K] }'],
    [POINT, 'Partial<Point[][number]>'],
    [`${POINT} const origin: Point = { x: 0, y: 0 };`, '{ x: typeof origin.x }'],
    ['function create(): { x: f32 } { return { x: 0 }; }', 'ReturnType<typeof create>'],
    ['const use = (n: i32, p?: { x: f32 }) => 0;', 'Parameters<typeof use>[1]'],
  ])('%s %s', async (declarations, type) =>
    expect(await getFieldTypes(declarations, type)).toEqual(['f32', 'f32']),
  );
});

test.each(['f32[]', 'Array<f32>', 'readonly [i32, ...f32[]]', '[a: i32, b?: f32]', 'Record<number, f32>'])(
  'the second element of a local %s is f32',
  async (type) => {
    const source = `export const app = kernel((x: i32) => { const list: ${type} = [x, x]; return typeOf(list[1]); });`;
    expect(await runModule(source, 1)).toBe('f32');
  },
);

test.each([
  ['const defaults = { x: 0.5 };', 'typeof defaults'],
  ['type Choose<T> = T extends infer U ? { x: U } : never;', 'Choose<number>'],
])(
  'a type that is not evaluated, and depends on no scalar type, leaves a number f64: %s',
  async (declarations, type) => {
    const source = `${declarations} export const app = kernel((p: ${type}) => typeOf(p.x));`;
    expect(await runModule(source, { x: 1 })).toBe('f64');
  },
);

describe('a type that cannot be resolved', () => {
  const COMPUTED = 'type Choose<T> = T extends number ? { x: T } : never;';
  describe.each([
    ['', 'Missing', 'Missing is neither declared in its file nor imported into it'],
    ["import type { P } from './absent.js';", 'P', "the module './absent.js' was not found"],
    ['interface P extends Missing {}', 'Partial<P>', 'Missing is neither declared'],
    ['type A = B; type B = A;', '{ x: A }', 'it is circular'],
    [COMPUTED, 'Choose<f32>', 'it is computed by inference or a conditional type'],
    ['const defaults = { x: f32(1) };', 'typeof defaults', 'it is computed by inference'],
    ['const create = () => ({ x: 1 as i32 });', 'ReturnType<typeof create>', 'it is computed by inference'],
  ])('%s %s', (declarations, type, reason) => {
    test.each([
      ['a kernel parameter', `kernel((p: ${type}) => p.x)`],
      ['a local variable', `kernel((p: { x: f64 }) => { const q: ${type} = { x: p.x }; return q.x; })`],
    ])('is an error on %s', async (_, app) => {
      const result = (async () => runModule(`${declarations} export const app = ${app};`, { x: 1 }))();
      await expect(result).rejects.toThrow(`cannot be resolved: ${reason}`);
    });
  });

  test('is no error for a value that is not a number', async () => {
    const source = 'const apply = (f: Missing) => f(); export const app = kernel(() => apply(() => 7));';
    expect(await runModule(source)).toBe(7);
  });
});
