// The package, installed outside the checkout as a user would install it, in a strict project with Vitest.
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { Project, ROOT } from './project.js';

/** What a clone needs to build itself. */
const SOURCES = ['.gitignore', 'package.json', 'package-lock.json', 'tsconfig*.json', 'scripts', 'src'];

const FILES = {
  'package.json': JSON.stringify({ name: 'app', type: 'module' }),
  'tsconfig.json': JSON.stringify({
    compilerOptions: {
      strict: true,
      exactOptionalPropertyTypes: true,
      verbatimModuleSyntax: true,
      module: 'nodenext',
      target: 'es2026',
      types: ['node'],
      skipLibCheck: true,
      noEmit: true,
    },
  }),
  'vitest.config.ts': `import { defineConfig } from 'vitest/config';
import warpstep from 'warpstep/plugin';

export default defineConfig({ plugins: [warpstep.vite()] });
`,
  'distances.ts': `import { grid, iterate, kernel, relaxed } from 'warpstep';

// Shortens each distance through the edges, until none changes.
export const shorten = kernel((from: Int32Array, to: Int32Array, distance: Int32Array) => {
  let changed = true;
  function relax() {
    changed = false;
    for (const e of grid.range(from.length)) {
      const through = relaxed.load(distance, from[e]) + 1;
      if (relaxed.min(distance, to[e], through) > through) changed = true;
    }
  }
  return iterate({ steps: [relax], until: () => !changed });
});

export async function distances(): Promise<string> {
  const distance = Int32Array.of(0, 9, 9, 9, 9);
  const rounds: number = await shorten.run(Int32Array.of(2, 1, 0), Int32Array.of(3, 2, 1), distance);
  return \`\${distance.join()} \${rounds > 1}\`;
}
`,
  'app.ts': `import { distances } from './distances.js';

console.log(await distances());
`,
  'app.test.ts': `import { expect, test } from 'vitest';
import { distances, shorten } from './distances.js';

test('the kernel runs', async () => {
  expect(await distances()).toBe('0,1,2,3,9 true');
  // @ts-expect-error The types of the arguments follow from the kernel.
  await expect(async () => shorten.run(1, 2, 3)).rejects.toThrow(TypeError);
});
`,
};

async function packTarball(project: Project): Promise<string> {
  return `./${await project.getOutput('npm', 'pack', ROOT, '--ignore-scripts', '--silent')}`;
}

/** A repository of the sources as they are now, committed or not. npm builds them as it installs. */
async function createGitUrl(): Promise<string> {
  const repository = new Project({});
  const runGit = (...args: string[]) =>
    repository.getOutput(
      'git',
      `--git-dir=${repository.directory}`,
      `--work-tree=${ROOT}`,
      '-C',
      ROOT,
      ...args,
    );
  await repository.getOutput('git', 'init', '--bare');
  await runGit('add', ...SOURCES);
  await runGit(
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--no-gpg-sign',
    '-m',
    'Test',
  );
  return `git+${pathToFileURL(repository.directory).href}`;
}

const TIMEOUT_MS = 300_000;

async function installPackage(getSource: (project: Project) => Promise<string>): Promise<Project> {
  const project = new Project(FILES);
  project.timeout = TIMEOUT_MS;
  await project.getOutput('npm', 'install', '--prefer-offline', '--no-audit', await getSource(project));
  expect(await project.getOutput('npx', '--no', 'warpstep', 'run', 'app.ts')).toBe('0,1,2,3,9 true');
  return project;
}

test(
  'installed from the tarball, it works under warpstep run, tsc and Vitest',
  { timeout: TIMEOUT_MS },
  async () => {
    const project = await installPackage(packTarball);
    mkdirSync(project.getPath('node_modules/@types'), { recursive: true });
    for (const tool of ['vitest', '@types/node']) {
      symlinkSync(join(ROOT, 'node_modules', tool), project.getPath(`node_modules/${tool}`), 'junction');
    }
    const [typeErrors, report] = await Promise.all([
      project.getOutput(process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc')),
      project.getOutput(process.execPath, 'node_modules/vitest/vitest.mjs', 'run'),
    ]);
    expect(typeErrors).toBe('');
    expect(report).toMatch(/Tests +1 passed/);
  },
);

test(
  'installed from a git URL, it builds the same files and works under warpstep run',
  { timeout: TIMEOUT_MS },
  async () => {
    const project = await installPackage(createGitUrl);
    const listFiles = (root: string) =>
      readdirSync(join(root, 'dist'), { recursive: true, encoding: 'utf8' })
        .filter((name) => !/(^|\/)\./.test(name))
        .sort();
    expect(listFiles(project.getPath('node_modules/warpstep'))).toEqual(listFiles(ROOT));
  },
);
