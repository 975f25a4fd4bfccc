// Moving a type to another file changes nothing.
import { readFileSync } from 'node:fs';
import { compileFunction } from 'node:vm';
import { expect, test } from 'vitest';
import * as warpstep from 'warpstep';
import { FileTransform } from '../../dist/transform/transform.js';
import { Project, type Files } from '../integration/project.js';

const PARAMS =
  "import type { f32 } from 'warpstep';\nexport interface Params { n?: f32 /* private\n */ dt: f32 // private\n}";

/** Transforms a kernel whose parameter has the type `type`, after `imports`, in a project with `files`. */
function transformKernel(files: Files, imports: string, type: string): string {
  const source = `import { kernel, typeOf } from 'warpstep'; ${imports}\nexport const app = kernel((p: ${type}) => typeOf(p.dt));`;
  const file = new Project({ ...files, 'app.ts': source }).getPath('app.ts');
  const transform = new FileTransform(file, readFileSync(file, 'utf8'));
  transform.tagDeviceFunctions();
  return transform.emitCode({ format: 'cjs' }).code;
}

function runKernel(code: string) {
  const module = { exports: {} as Record<string, warpstep.Kernel<unknown[], unknown>> };
  compileFunction(code, ['module', 'require'])(module, () => warpstep);
  return module.exports.app.with({ blocks: 1, threadsPerBlock: 1 }).run({ dt: 0.1 });
}

test.each<[string, string, Files]>([
  ["import type { Params } from './params.js';", 'Params', {}],
  ["import { Params as P } from './params';", 'P', {}],
  ["import type * as all from './params.ts';", 'all.Params', {}],
  ["import all = require('./params');", 'all.Params', {}],
  ['', "import('./params.js').Params", {}],
  ["import type { Params } from './params'; interface Local extends Params {}", 'Readonly<Local>', {}],
  [
    "import type { P } from './lib';",
    'P',
    { 'lib/index.ts': "export type { Params as P } from '../params.js';" },
  ],
  [
    "import type P from './a';",
    'P',
    { 'a.ts': "import type { Params } from './params'; export default Params;" },
  ],
  ["import type P from './a';", 'P', { 'a.ts': 'export default interface P { dt: import("warpstep").f32 }' }],
  ["import type { all } from './a';", 'all.Params', { 'a.ts': "export * as all from './params';" }],
  [
    "import type { Params } from './a';",
    'Params',
    {
      'a.ts': "export * from 'warpstep'; export * from './b'; interface Params { dt: number }",
      'b.ts': "export * from './a'; export * from './params';",
    },
  ],
  ["import type { f32 } from './a';", '{ dt: f32 }', { 'a.ts': "export * from 'warpstep';" }],
  [
    "import type { f64 } from './a';",
    '{ dt: f64 }',
    { 'a.ts': "export type { f32 as f64 } from 'warpstep';" },
  ],
  [
    "import type { Box } from './a'; type Real = import('warpstep').f32;",
    'Box<Real>',
    { 'a.ts': 'type Real = number; type Hidden<T> = { dt: T }; export type Box<T> = Hidden<T>;' },
  ],
  [
    "import type { A } from './a';",
    'A.P',
    { 'a.ts': "import type * as p from './params'; export namespace A { export type P = p.Params; }" },
  ],
  [
    "import { defaults } from './a';",
    'typeof defaults',
    { 'a.ts': "import type { Params } from './params'; export const defaults: Params = { dt: 1 };" },
  ],
  [
    "import type { Params } from '@/params';",
    'Params',
    { 'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./*"] } } }' },
  ],
  [
    "import type { Params } from '#params';",
    'Params',
    { 'package.json': '{ "imports": { "#params": "./params.js" } }' },
  ],
  [
    "import type { Params } from 'physics/params';",
    'Params',
    {
      'node_modules/physics/package.json':
        '{ "exports": { "./params": { "types": "./types/p.d.ts", "default": "./p.js" } } }',
      'node_modules/physics/types/p.d.ts': PARAMS,
    },
  ],
  [
    "import type { Params } from 'physics';",
    'Params',
    {
      'node_modules/@types/physics/package.json': '{ "types": "index.d.ts" }',
      'node_modules/@types/physics/index.d.ts':
        "declare namespace physics { interface Params { dt: import('warpstep').f32 } }\nexport = physics;",
    },
  ],
])('dt is f32 after %s in %s', async (imports, type, files) => {
  expect(await runKernel(transformKernel({ 'params.ts': PARAMS, ...files }, imports, type))).toBe('f32');
});

test('only the declarations that an annotation depends on are embedded', () => {
  const files = { 'params.ts': `${PARAMS}\nexport interface Unused {}\nexport const token = 'private';` };
  const code = transformKernel(files, "import type { Params } from './params';", 'Params');
  expect(code).toContain('interface Params');
  expect(code).not.toMatch(/Unused|private/);
});
