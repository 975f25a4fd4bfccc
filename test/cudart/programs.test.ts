// `warpstep check` on whole CUDA programs. One executable, which CMake builds, has the scenarios of most tests.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { confirmInDebugBuild } from '../../dist/cli/check/confirmation.js';
import { CLI, Project, SLOW } from '../integration/project.js';

const SOURCE_DIRECTORY = fileURLToPath(new URL('project', import.meta.url));
const hasTools = ['nvcc', 'cmake'].every((tool) => spawnSync(tool, ['--version']).status === 0);

const runCheck = (project, ...args) => project.runCommand(process.execPath, CLI, 'check', ...args);
const getVerdict = async (project, ...args) =>
  JSON.parse((await runCheck(project, '--json', ...args)).stdout);

/** Returns the IDs of the processes whose environment has `text`. */
function findProcesses(text) {
  return readdirSync('/proc').filter((entry) => {
    try {
      return readFileSync(`/proc/${entry}/environ`, 'utf8').includes(text);
    } catch {
      return false;
    }
  });
}

afterEach(() => vi.unstubAllEnvs());

describe.skipIf(!hasTools && !process.env.CI)('--exec (skipped without nvcc and CMake)', SLOW, () => {
  let buildDirectory, executable;
  beforeAll(() => {
    buildDirectory = mkdtempSync(join(tmpdir(), 'warpstep-cmake-'));
    executable = join(buildDirectory, 'scenarios');
    execFileSync('cmake', ['-S', SOURCE_DIRECTORY, '-B', buildDirectory]);
    execFileSync('cmake', ['--build', buildDirectory]);
  }, 180_000);
  afterAll(() => rmSync(buildDirectory, { recursive: true }));

  test("reports exactly the mistakes in a CMake project's tests", async () => {
    const verdict = await getVerdict(
      new Project({}),
      '--exec',
      'ctest',
      '--',
      '--test-dir',
      buildDirectory,
      '-j2',
      '--output-on-failure',
    );
    expect(verdict).toMatchObject({
      status: 'failed',
      exitCode: 0,
      output: expect.stringContaining('100% tests passed'),
    });
    const expected = readFileSync(join(SOURCE_DIRECTORY, 'mistakes.cuh'), 'utf8')
      .split('\n')
      .flatMap(
        (text, index) =>
          text.match(/(?<=\/\/ finding: )\S+/)?.map((rule) => `mistakes.cuh:${index + 1} ${rule}`) ?? [],
      );
    const actual = verdict.findings.map(({ file, line, rule }) => `${basename(file)}:${line} ${rule}`);
    expect(actual.sort()).toEqual(expected.sort());

    const race = verdict.findings.find(({ rule }) => rule === 'stream-race');
    expect(race).toMatchObject({
      program: executable,
      values: { array: 'input' },
      accesses: [
        { kernel: 'produce', line: 4, action: 'write' },
        { kernel: 'consume', line: 5, action: 'read' },
      ],
    });
    expect(race.message).toContain(`input is from cudaMalloc at ${race.file}:${race.allocation.line},`);
    expect(verdict.findings.map(({ message }) => message).join()).toContain(
      'cudaMemcpy can return before the device has completed it.',
    );
    expect(verdict.findings.map(({ message }) => message.split(/[.\n]/)[0])).toEqual(
      expect.arrayContaining([
        '(output or pinned)[16] is read before any kernel or copy has written it',
        'fresh[3] is accessed after it was freed',
        expect.stringMatching(/^A write of 4 bytes at address 0x\w+ is outside every allocation$/),
      ]),
    );
  });

  test('runs the launches that a filter or a limit leaves unchecked, and lists them', async () => {
    const options = ['--kernel-filter', 'fill', '--launch-limit', '2', '--gpu', 'sm_120', '--strict'];
    const { status, stdout } = await runCheck(new Project({}), '--exec', executable, ...options, 'correct');
    expect(stdout).toMatch(
      /^No failure was found under 1 seed in: fill, fillBytes\.\nLaunches that ran without checks: useShared \(1 of 1\), .*\bfill \(19 of 21\)/,
    );
    expect(status).toBe(0);
  });

  test('names a call that it does not support, even if the command ignores the failure', async () => {
    const { status, stderr } = await runCheck(
      new Project({}),
      '--exec',
      'sh',
      '--',
      '-c',
      '"$0" texture; true',
      executable,
    );
    expect(stderr).toMatch(
      /It calls cudaDestroyTextureObject, which the check does not support\.[^]*main\.cu:\d+/,
    );
    expect(status).toBe(2);
  });

  test.each([
    ['a crash', ['crash'], 'The program was ended by SIGSEGV.'],
    ['a timeout', ['endless', '--timeout', '1'], 'The program had not exited after 1 second.'],
    ['Ctrl-C', ['endless'], undefined],
  ])('leaves no process and no file after %s', async (_, args, message) => {
    const project = new Project({});
    mkdirSync(project.getPath('tmp'));
    vi.stubEnv('TMPDIR', project.getPath('tmp'));
    // Node's cache is meant to outlive the command.
    vi.stubEnv('NODE_COMPILE_CACHE', join(buildDirectory, 'cache'));
    if (message)
      expect((await getVerdict(project, '--exec', executable, ...args)).failure.message).toBe(message);
    else {
      const command = project.startCommand(process.execPath, CLI, 'check', '--exec', executable, ...args);
      await expect.poll(() => existsSync(project.getPath('started')), SLOW).toBe(true);
      // The check, and two programs with their servers.
      expect(findProcesses(project.getPath('tmp'))).toHaveLength(5);
      command.kill('SIGINT');
      expect(await once(command, 'close')).toEqual([null, 'SIGINT']);
    }
    await expect.poll(() => findProcesses(project.getPath('tmp')), SLOW).toEqual([]);
    expect(readdirSync(project.getPath('tmp'))).toEqual([]);
  });
});

test.each([
  [['fill', 'reduce'], 'passed'],
  [['fill'], 'failed'],
])(
  'a debug build that passes and launches %j makes a finding in reduce count as %s',
  async (kernels, status) => {
    const finding = { kind: 'uninitialized', severity: 'error', kernel: 'reduce', values: { array: 'tile' } };
    const verdict = { status: 'failed', findings: [finding] };
    const runDebugBuild = async () => ({ status: 'passed', kernels });
    expect(await confirmInDebugBuild(verdict, { options: {} }, [], runDebugBuild)).toMatchObject({ status });
  },
);

describe.skipIf(!hasTools && !process.env.CI)('a program (skipped without nvcc and CMake)', SLOW, () => {
  test('runs from several sources, and keeps its arguments, streams and exit status', async () => {
    const project = new Project({
      'sum.cu': `#include <cassert>
__device__ int factor = 2;
__device__ int scale(int value);
__global__ void add(int *total) { assert(total); atomicAdd(total, scale(threadIdx.x)); }
int computeSum(int count) {
  int *total;
  cudaMallocManaged(&total, sizeof(int));
  *total = 0;
  add<<<1, count>>>(total);
  cudaDeviceSynchronize();
  return *total;
}`,
      'main.cu': `#include <cstdio>
extern __device__ int factor;
__device__ int scale(int value) { if (value == 0) printf("device\\n"); return factor * value; }
int computeSum(int count);
int main(int, char **arguments) {
  int count;
  scanf("%d", &count);
  printf("%s %s\\n", arguments[1], arguments[2]);
  printf("%d\\n", computeSum(count));
  return 7;
}`,
    });
    const command =
      'echo 100 | "$0" "$1" check sum.cu main.cu --nvcc -rdc=true --nvcc --compress-mode=speed -- other.cu -x';
    const { status, stdout, stderr } = await project.runCommand('sh', '-c', command, process.execPath, CLI);
    expect([status, stdout]).toEqual([7, 'other.cu -x\ndevice\n9900\n']);
    expect(stderr).toMatch(/^warning: total is never freed: 4 bytes from cudaMallocManaged\.[^]*> 7 \|/);
    expect(stderr).toContain(
      'warpstep check sum.cu main.cu --seed 1 --nvcc -rdc=true --nvcc --compress-mode=speed -- other.cu -x',
    );
  });

  test('that reads stdin is not cleared of a race by a second run without it', async () => {
    const project = new Project({
      'race.cu': `#include <cstdio>
__global__ void rotate(int count) {
  __shared__ int cells[2];
  cells[threadIdx.x] = 1;
  if (count > 0) printf("%d", cells[1 - threadIdx.x]);
}
int main() {
  int count = 0;
  scanf("%d", &count);
  rotate<<<1, 2>>>(count);
}`,
    });
    const command = 'echo 2 | "$0" "$1" check race.cu';
    const { status, stderr } = await project.runCommand('sh', '-c', command, process.execPath, CLI);
    expect([status, stderr]).toEqual([1, expect.stringContaining('Two threads race on cells[')]);
  });

  test.runIf(process.env.CI)(
    'uses Thrust and CUB (only in CI, since nvcc is slow on their headers)',
    { timeout: 300_000 },
    async () => {
      const project = Object.assign(new Project({}), { timeout: 300_000 });
      const verdict = await getVerdict(
        project,
        fileURLToPath(new URL('thrust.cu', import.meta.url)),
        '--strict',
      );
      expect(verdict).toMatchObject({ status: 'passed', findings: [], output: '1 3000 4501500 1500 3000\n' });
    },
  );

  test('with a static runtime is told which flag to add', async () => {
    const project = new Project({ 'static.c': '#include <cuda_runtime_api.h>\nint main() { cudaFree(0); }' });
    await project.getOutput('nvcc', '--no-device-link', 'static.c', '-o', 'static');
    expect(await getVerdict(project, '--exec', './static')).toEqual({
      status: 'error',
      message: expect.stringContaining('-cudart shared'),
    });
  });
});
