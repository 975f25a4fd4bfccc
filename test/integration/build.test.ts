// `warpstep build`, then plain Node.
import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLI, createPackageJson, Project, SLOW } from './project.js';
import { expectMappedStack, expectResults, SAMPLE_APP } from './sample-app.js';

const BUILD = [process.execPath, CLI, 'build'] as const;

describe('warpstep build', SLOW, () => {
  test.each(['module', 'commonjs'])('builds a package of type %s', async (type) => {
    const project = Project.createLinkedProject({ ...SAMPLE_APP, ...createPackageJson(type) });
    await project.getOutput(...BUILD, 'src', '--out-dir', 'out');
    rmSync(project.getPath('src'), { recursive: true });
    const report = await project.getOutput(process.execPath, '--enable-source-maps', 'out/main.js');
    expectResults(report, 'src/kérnels.ts');
    expectMappedStack(report);
  });

  test('builds top-level await in a CommonJS package, with its data files', async () => {
    const project = new Project({
      ...createPackageJson('commonjs'),
      'app.ts': `import { readFile } from 'node:fs/promises'; const { name } = await import('./lib');
        console.log(await readFile(new URL(name, import.meta.url), 'utf8'));`,
      'lib/index.ts': "export const name: string = 'lib/data.txt';",
      'lib/data.txt': 'data',
    });
    for (let run = 0; run < 2; run++) await project.getOutput(...BUILD, '.', '--out-dir', 'out');
    expect(await project.getOutput(process.execPath, 'out/app.js')).toBe('data');
  });

  test.each(['module', 'commonjs'])(
    'rewrites aliases and worker paths in a package of type %s',
    async (type) => {
      const workerPath =
        type === 'module' ? "new URL('./worker.ts', import.meta.url)" : "join(__dirname, 'worker.ts')";
      const project = new Project({
        'package.json': JSON.stringify({ type, imports: { '#lib/*': './src/lib/*.js' } }),
        'tsconfig.json': JSON.stringify({ compilerOptions: { paths: { '@/*': ['./src/*'] } } }),
        'src/main.ts': `import { join } from 'node:path'; import { Worker } from 'node:worker_threads'; new Worker(${workerPath});`,
        'src/worker.ts': `import { value } from '#lib/value'; import { value as same } from '@/lib/value';
        console.log(value.count, value === same);`,
        'src/lib/value.ts': 'export const value: { count: number } = { count: 1 };',
      });
      expect(await project.getOutput(process.execPath, CLI, 'run', 'src/main.ts')).toBe('1 true');
      await project.getOutput(...BUILD, 'src', '--out-dir', 'out');
      rmSync(project.getPath('src'), { recursive: true });
      expect(await project.getOutput(process.execPath, 'out/main.js')).toBe('1 true');
    },
  );

  test("a library's records name its package, and survive the hook", async () => {
    const project = new Project({
      ...createPackageJson('module'),
      'src/math/twice.ts': "export function twice(x: number) { 'use gpu'; return 2 * x; }",
      'main.ts': `import { twice } from './out/math/twice.js';
        console.log(JSON.stringify(twice[Symbol.for('warpstep.source')].module));`,
    });
    await project.getOutput(...BUILD, 'src', '--out-dir', 'out', '--library');
    expect(JSON.parse(await project.getOutput(process.execPath, CLI, 'run', 'main.ts'))).toEqual({
      file: 'app/src/math/twice.ts',
      library: true,
      imports: {},
      text: readFileSync(project.getPath('src/math/twice.ts'), 'utf8'),
    });
  });

  test.each([
    ['src', 'src', 'it contains source files'],
    ['src', '.', 'it contains source files'],
    ['.', 'src', 'it contains source files'],
    ['missing', 'out', 'it is not a directory'],
    ['duplicates', 'out', 'a.js and a.ts would both become a.js'],
    ['broken', 'out', 'a.ts:1:11: Unexpected'],
  ])('rejects building %s into %s', async (source, outDir, reason) => {
    const files = { 'src/a.js': '// mine', 'src/b.ts': '', 'duplicates/a.js': '', 'duplicates/a.ts': '' };
    const project = new Project({ ...files, 'broken/a.ts': 'const a = ;' });
    const { status, stderr } = await project.runCommand(...BUILD, source, '--out-dir', outDir);
    expect([status, stderr]).toEqual([1, expect.stringContaining(reason)]);
    expect(readFileSync(project.getPath('src/a.js'), 'utf8')).toBe('// mine');
  });
});
