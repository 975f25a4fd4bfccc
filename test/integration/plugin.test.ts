// `warpstep/plugin` under each bundler. The bundles are minified, which renames every capture.
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as esbuild from 'esbuild';
import { rollup, type Plugin } from 'rollup';
import * as vite from 'vite';
import { describe, test } from 'vitest';
import warpstep from 'warpstep/plugin';
import { CLI, createPackageJson, Project, SLOW } from './project.js';
import { expectMappedStack, expectResults, SAMPLE_APP } from './sample-app.js';

const FILES = { ...SAMPLE_APP, ...createPackageJson('module') };

/** Strips types as it loads, as @rollup/plugin-typescript does. */
const typescriptForRollup: Plugin = {
  name: 'typescript',
  resolveId: (id, importer) => (importer ? join(dirname(importer), `${basename(id, '.js')}.ts`) : null),
  load: (file) => esbuild.transform(readFileSync(file), { loader: 'ts', sourcefile: file, sourcemap: true }),
  renderChunk: (code) => esbuild.transform(code, { minify: true, sourcemap: true }),
};

const BUNDLERS: Record<string, (project: Project) => Promise<unknown>> = {
  esbuild: (project) =>
    esbuild.build({
      entryPoints: [project.getPath('src/main.ts')],
      outdir: project.getPath('out'),
      plugins: [warpstep.esbuild()],
      external: ['warpstep'],
      format: 'esm',
      bundle: true,
      minify: true,
      sourcemap: true,
    }),
  async rollup(project) {
    const plugins = [warpstep.rollup(), typescriptForRollup];
    const bundle = await rollup({ input: project.getPath('src/main.ts'), external: ['warpstep'], plugins });
    await bundle.write({ dir: project.getPath('out'), sourcemap: true });
  },
  vite: (project) =>
    vite.build({
      root: project.directory,
      logLevel: 'error',
      plugins: [warpstep.vite()],
      ssr: { external: ['warpstep'] },
      build: { ssr: 'src/main.ts', outDir: 'out', minify: true, sourcemap: true },
    }),
};

describe('warpstep/plugin', SLOW, () => {
  test.each(Object.keys(BUNDLERS))('%s', async (bundler) => {
    const project = Project.createLinkedProject(FILES);
    await BUNDLERS[bundler](project);
    const report = await project.getOutput(process.execPath, '--enable-source-maps', 'out/main.js');
    expectResults(report, project.getPath('src/kérnels.ts'));
    expectMappedStack(report);
    // The hook must not mistake the bundle for source.
    expectResults(
      await project.getOutput(process.execPath, CLI, 'run', 'out/main.js'),
      project.getPath('src/kérnels.ts'),
    );
  });

  test('vitest', async () => {
    const project = Project.createLinkedProject({
      ...FILES,
      'vitest.config.ts':
        "import warpstep from 'warpstep/plugin'; export default { plugins: [warpstep.vite()] };",
      'app.test.ts': `import { writeFileSync } from 'node:fs'; import { test } from 'vitest';
        import { report } from './src/kérnels.js';
        test('kernels', async () => writeFileSync('report.json', await report()), ${SLOW.timeout});`,
    });
    await project.getOutput(process.execPath, 'node_modules/vitest/vitest.mjs', 'run');
    expectResults(readFileSync(project.getPath('report.json'), 'utf8'), project.getPath('src/kérnels.ts'));
  });
});
