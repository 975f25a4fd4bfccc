import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { loadPtx } from 'warpstep';
import { isOnGpu } from '../helpers.js';
import { CLI, createPackageJson, Project } from '../integration/project.js';

const KERNELS = `import { grid, kernel, type f32 } from 'warpstep';
import type { Job } from './job.js';
export const saxpy = kernel((a: f32, x: Float32Array, y: Float32Array) => {
  for (const i of grid.range(y.length)) y[i] += a * x[i];
  return y.length;
});
export const nested = kernel((job: Job) => job.at[1]).with({ threadsPerBlock: [4, 2] });
export const notAKernel = 1;`;

const FILES = {
  ...createPackageJson('module'),
  'kernels.ts': KERNELS,
  'job.ts': "import type { i32 } from 'warpstep'; export interface Job { flag: boolean; at: [i32, number] }",
};

async function compileProject() {
  const project = Project.createLinkedProject(FILES);
  await project.getOutput(process.execPath, CLI, 'compile', 'kernels.ts', '--out-dir', 'out');
  return { project, readOutput: (name) => readFileSync(project.getPath(`out/${name}`), 'utf8') };
}

test('writes PTX that runs with the parameters that its manifest lists', async () => {
  const { readOutput } = await compileProject();
  const getParameterLayout = (name) =>
    JSON.parse(readOutput(name)).parameters.map((each) => `${each.offset} ${each.type} ${each.name}`);
  expect(getParameterLayout('saxpy.json')).toEqual([
    '0 f32 a',
    '8 u64 x',
    '16 i32 x.length',
    '24 u64 y',
    '32 i32 y.length',
    '40 u64 control',
    '48 u64 report',
  ]);
  expect(getParameterLayout('nested.json').slice(0, 3)).toEqual([
    '0 u32 job.flag',
    '4 i32 job.at.0',
    '8 f64 job.at.1',
  ]);
  const { entry, controlBytes, reportBytes } = JSON.parse(readOutput('saxpy.json'));
  const [y, report] = [Float32Array.of(1, 1), new Int32Array(reportBytes / 4)];
  const saxpy = loadPtx(readOutput('saxpy.ptx')).kernel(entry).with({ blocks: 1, threadsPerBlock: 32 });
  await saxpy.run(3, Float32Array.of(1, 2), 2, y, 2, new Uint8Array(controlBytes), report);
  // The result is followed by a status record, which a successful launch leaves zeroed.
  expect([...y, ...report]).toEqual([4, 7, 0, 1, 2, 0, ...new Int32Array(report.length - 4)]);
});

test.each([
  ['export const n = 1;', [], 'kernels.ts exports no kernel'],
  [KERNELS, ['--kernel', 'other'], 'exports no kernel other, only nested, saxpy'],
  [`${KERNELS} export const z = kernel(<T,>(x: T) => 1);`, [], 'the type of x is generic'],
  [`${KERNELS} export const z = kernel((x: Missing) => 1);`, [], 'Missing is neither declared'],
  [`${KERNELS} export const z = kernel(() => new Map());`, [], 'A kernel cannot make this with new.'],
])('reports the error, and writes nothing (%#)', async (source, flags, message) => {
  const project = Project.createLinkedProject({ ...FILES, 'kernels.ts': source });
  const { stderr, status } = await project.runCommand(
    process.execPath,
    CLI,
    'compile',
    'kernels.ts',
    '--out-dir',
    'out',
    ...flags,
  );
  expect([status, existsSync(project.getPath('out'))]).toEqual([1, false]);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('    at ');
});

test.each([
  ['.', 'saxpy.json', '[0.5, 0.25]', 'Cannot write saxpy.json: it would overwrite a file'],
  ['.', 'saxpy.ptx', '.visible .entry saxpy() {}', 'Cannot write saxpy.ptx: it would overwrite a file'],
  ['out', 'out', 'notes', 'Cannot write to out: it is not a directory.'],
])(
  'with --out-dir %s, leaves the file %s intact and writes nothing',
  async (directory, file, text, message) => {
    const project = Project.createLinkedProject({ ...FILES, [file]: text });
    const { stderr, status } = await project.runCommand(
      process.execPath,
      CLI,
      'compile',
      'kernels.ts',
      '--out-dir',
      directory,
    );
    expect([status, stderr.split('\n')]).toEqual([1, [expect.stringContaining(message), '']]);
    expect([readFileSync(project.getPath(file), 'utf8'), existsSync(project.getPath('nested.ptx'))]).toEqual([
      text,
      false,
    ]);
  },
);

const hasCupy = isOnGpu && spawnSync('python3', ['-c', 'import cupy']).status === 0;

test.runIf(hasCupy)('CuPy launches it, and sees its result and its failure', async () => {
  const { project } = await compileProject();
  const script = fileURLToPath(new URL('launch_from_cupy.py', import.meta.url));
  const output = await project.getOutput('python3', script, project.getPath('out'));
  expect(JSON.parse(output)).toEqual({ result: 100_000, last: 199_999, failure: 'bounds' });
});
