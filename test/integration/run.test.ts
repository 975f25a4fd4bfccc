// `warpstep run` behaves like `node` for every kind of file.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLI, createPackageJson, Project, SLOW, type Files } from './project.js';

const HAS_RECORD = "(fn) => Symbol.for('warpstep.source') in fn";

const node = process.execPath;

describe('warpstep run', SLOW, () => {
  function runProgram(files: Files, ...args: string[]) {
    return new Project(files).runCommand(node, CLI, 'run', ...args);
  }

  test('passes on the arguments and the exit code, in the same process', async () => {
    const project = new Project({
      'app.ts':
        'console.log(JSON.stringify([process.ppid, ...process.argv.slice(1)])); process.exitCode = 3;',
    });
    const { stdout, status } = await project.runCommand(node, CLI, 'run', 'app.ts', '--help', '--', '-V');
    expect([JSON.parse(stdout), status]).toEqual([
      [process.pid, project.getPath('app.ts'), '--help', '--', '-V'],
      3,
    ]);
  });

  test('compiles a file again only if it or its tsconfig.json has changed', async () => {
    const source = `import { createRequire } from 'node:module';
      class Point { x: number; }
      const loaded = Object.keys(createRequire(import.meta.url).cache);
      console.log(1, 'x' in new Point(), loaded.some((path) => path.endsWith('esbuild/lib/main.js')));`;
    const project = new Project({ 'app.mts': source });
    const runApp = () => project.getOutput(node, CLI, 'run', 'app.mts');
    expect([await runApp(), await runApp()]).toEqual(['1 true true', '1 true false']);
    writeFileSync(project.getPath('app.mts'), source.replace('1', '2'));
    expect(await runApp()).toBe('2 true true');
    writeFileSync(
      project.getPath('tsconfig.json'),
      '{ "compilerOptions": { "useDefineForClassFields": false } }',
    );
    expect(await runApp()).toBe('2 false true');
  });

  test('ends by a signal that the program does not handle', async () => {
    const project = new Project({ 'app.ts': "console.log('ready'); setInterval(() => {}, 1000);" });
    const child = project.startCommand(node, CLI, 'run', 'app.ts');
    await once(child.stdout, 'data');
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([null, 'SIGTERM']);
  });

  test.each([undefined, 'commonjs'])('runs top-level await in a package of type %s', async (type) => {
    const files = {
      ...createPackageJson(type),
      'app.ts': "import one from './lib'; console.log(await Promise.resolve<number>(one));",
      'lib/index.ts': 'export default 1 as number;',
    };
    expect(await runProgram(files, 'app.ts')).toMatchObject({ stdout: '1\n', stderr: '', status: 0 });
  });

  test('finds the .ts behind a .js in a full path or a file URL too', async () => {
    const files = {
      ...createPackageJson('module'),
      'app.ts': `import { fileURLToPath } from 'node:url';
        const url = new URL('a b.js', import.meta.url);
        console.log((await import(url.href)).one, (await import(fileURLToPath(url))).one);`,
      'a b.ts': 'export const one: number = 1;',
    };
    expect(await runProgram(files, 'app.ts')).toMatchObject({ stdout: '1 1\n', stderr: '' });
  });

  test('resolves a required #import, and ignores paths to declarations', async () => {
    const files = {
      'package.json': '{ "imports": { "#one": { "require": "./one.js", "default": "./other.js" } } }',
      'tsconfig.json': '{ "compilerOptions": { "paths": { "two": ["./types/two.d.ts"] } } }',
      'app.cts': "console.log(require('#one').one, require('two'));",
      'one.ts': 'export const one: number = 1;',
      'types/two.d.ts': 'export = 2;',
      'node_modules/two/index.js': 'module.exports = 2;',
    };
    expect(await runProgram(files, 'app.cts')).toMatchObject({ stdout: '1 2\n', stderr: '' });
  });

  test.each([
    ['K.TS', 'Rename it to end in .ts'],
    ['notes.txt', '.txt is not an extension of TypeScript or JavaScript'],
  ])('rejects the extension of %s', async (file, message) => {
    const { status, stderr } = await runProgram(
      { ...createPackageJson('module'), [file]: 'const a: 1 = 1;' },
      file,
    );
    expect([status, stderr.split('\n')]).toEqual([1, [expect.stringContaining(message), '']]);
  });

  test("reads a package's declarations when a kernel needs them", async () => {
    const project = Project.createLinkedProject({
      ...createPackageJson('module'),
      'app.ts': `import { kernel, typeOf, type i32 } from 'warpstep'; import type { Params } from './params.js';
        const describe = (p: Params<i32>) => [typeOf(p.dt), typeOf(p.count)];
        console.log(describe[Symbol.for('warpstep.source')].module.typeModules.map(({ file }) => file).join());
        console.log(...(await kernel(describe).with({ blocks: 1, threadsPerBlock: 1 }).run({ dt: 1, count: 1 })));`,
      'params.ts': "export * from 'physics';",
      'node_modules/physics/package.json': '{ "types": "index.d.ts" }',
      'node_modules/physics/index.d.ts':
        "export interface Params<T> { dt: import('warpstep').f32; count: T }",
    });
    expect(await project.getOutput(node, CLI, 'run', 'app.ts')).toBe('params.ts\nf32 i32');
  });

  test("finds the .ts behind a worker's .js URL", async () => {
    const files = {
      ...createPackageJson('module'),
      'app.ts':
        "import { Worker } from 'node:worker_threads'; new Worker(new URL('./worker.js', import.meta.url));",
      'worker.ts': 'console.log(1 as number);',
    };
    expect(await runProgram(files, 'app.ts')).toMatchObject({ stdout: '1\n', stderr: '' });
  });

  test('runs a CommonJS project as tsc would compile it', async () => {
    const files = {
      'tsconfig.json': '{ "compilerOptions": { "module": "commonjs" } }',
      'app.ts': "import { size } from './data.json'; import './main'; console.log(size);",
      'main.ts': "import path = require('node:path'); console.log(path.basename(require.main.filename));",
      'data.json': '{ "size": 2 }',
    };
    expect(await runProgram(files, 'app.ts')).toMatchObject({ stdout: 'app.ts\n2\n', stderr: '' });
  });

  test('runs .mts, .cts and .tsx, enums and using', async () => {
    const files = {
      'tsconfig.json': '{ "compilerOptions": { "jsx": "react", "jsxFactory": "h" } }',
      'app.mts': `import { Color } from './color.cjs'; import { view } from './view.js';
        using _ = { [Symbol.dispose]: () => console.log(Color.Green, view) };`,
      'color.cts': 'export enum Color { Red, Green }',
      'view.tsx': 'const h = (tag: string) => tag; export const view = <p />;',
    };
    expect(await runProgram(files, 'app.mts')).toMatchObject({ stdout: '1 p\n', stderr: '' });
  });

  test('transforms JavaScript, and keeps hoisting in an import cycle', async () => {
    const files = {
      'app.mjs': "import './cycle.mjs'; export function make() { return () => { 'use gpu'; }; }",
      'cycle.mjs': `import { make } from './app.mjs'; import { helper } from './helper.cjs';
        console.log(...[make(), helper].map(${HAS_RECORD}));`,
      'helper.cjs': "exports.helper = () => { 'use gpu'; };",
    };
    expect(await runProgram(files, 'app.mjs')).toMatchObject({ stdout: 'true true\n', stderr: '' });
  });

  test('transforms what a required ES module imports', async () => {
    const files = {
      'app.cjs': `console.log((${HAS_RECORD})(require('./middle.mjs').helper));`,
      'middle.mjs': "export { helper } from './helper.mjs';",
      'helper.mts': "export const helper = (): void => { 'use gpu'; };",
    };
    expect(await runProgram(files, 'app.cjs')).toMatchObject({ stdout: 'true\n', stderr: '' });
  });

  test.each([
    ['alone', ['--import', 'warpstep/register']],
    ['after tsx', ['--import', 'tsx', '--import', 'warpstep/register']],
    ['before tsx', ['--import', 'warpstep/register', '--import', 'tsx']],
  ])('gives imported CommonJS the real require, with the hook %s', async (_, flags) => {
    const project = Project.createLinkedProject({
      'app.mts': `import lib from './lib.cjs'; console.log((${HAS_RECORD})(lib.helper), ...lib.found);`,
      'lib.cts': `exports.helper = (): void => { 'use gpu'; };
        exports.found = [typeof require.cache, require('./one.mjs').one];`,
      'one.mjs': 'export const one = 1;',
    });
    expect(await project.getOutput(node, ...flags, 'app.mts')).toBe('true object 1');
  });

  test.each([
    ['a missing file', {}, 'error: Cannot run app.ts: there is no file'],
    [
      'invalid paths',
      { 'app.ts': '', 'tsconfig.json': '{ "compilerOptions": { "paths": { "a": ["b"] } } }' },
      'Cannot read the tsconfig.json',
    ],
    ['a syntax error', { 'app.ts': '\nconst é: number = ;' }, 'app.ts:2:19: Unexpected'],
    [
      'an uncaught error',
      { 'app.ts': "type A = 1;\n\nconst é: A = 1; throw new Error('x');" },
      'app.ts:3:23',
    ],
  ])('reports %s', async (_, files, message) => {
    expect(await runProgram(files, 'app.ts')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
