// Kernels under the Node hooks: `warpstep run` and `node --import warpstep/register`.
import { describe, test } from 'vitest';
import { CLI, createPackageJson, Project, SLOW, type Files } from './project.js';
import { expectMappedStack, expectResults, SAMPLE_APP } from './sample-app.js';

const RUN = [CLI, 'run'];
const REGISTER = ['--import', 'warpstep/register'];
const TSX = ['--import', 'tsx'];

const ESM = createPackageJson('module');
const COMMONJS = {
  ...createPackageJson('commonjs'),
  'tsconfig.json': '{ "compilerOptions": { "module": "nodenext" } }',
};
const IN_WORKER = {
  ...ESM,
  'src/worker.ts': SAMPLE_APP['src/main.ts'],
  'src/main.ts':
    "import { Worker } from 'node:worker_threads'; new Worker(new URL('./worker.ts', import.meta.url));",
};

const node = process.execPath;

describe('the hooks', SLOW, () => {
  test.each<[string, string[], Files]>([
    ['warpstep run, ESM', RUN, ESM],
    ['warpstep run, CommonJS', RUN, COMMONJS],
    ['warpstep run, worker thread', RUN, IN_WORKER],
    ['register, ESM', REGISTER, ESM],
    ['register, CommonJS', REGISTER, COMMONJS],
    ['register, worker thread', REGISTER, IN_WORKER],
    ['tsx then register, ESM', [...TSX, ...REGISTER], ESM],
    ['tsx then register, CommonJS', [...TSX, ...REGISTER], COMMONJS],
    ['register then tsx, ESM', [...REGISTER, ...TSX], ESM],
    ['register then tsx, CommonJS', [...REGISTER, ...TSX], COMMONJS],
  ])('%s', async (_, flags, files) => {
    const project = Project.createLinkedProject({ ...SAMPLE_APP, ...files });
    const report = await project.getOutput(node, ...flags, 'src/main.ts');
    expectResults(report, project.getPath('src/kérnels.ts'));
    expectMappedStack(report);
  });
});
