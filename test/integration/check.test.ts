// `warpstep check`, on programs, CUDA C++ and PTX.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test, vi, afterEach, beforeEach } from 'vitest';
import { openDevice, kernel, grid, relaxed } from 'warpstep';
import { parseArguments } from '../../dist/cli/check/kernel/kernel-arguments.js';
import { createSeededRandom } from '../../dist/internal.js';
import { CLI, createPackageJson, Project, SLOW } from './project.js';

// What nvcc wrote need not be assembled again by the last project.
beforeEach(() => void vi.stubEnv('WARPSTEP_KEEP_PTX', ''));

const LAUNCH_CONFIG = '{ blocks: 2, threadsPerBlock: 1 }';

const createApp = (rest) =>
  Project.createLinkedProject({
    ...createPackageJson('module'),
    'app.ts': `import { assert, atomic, gridDim, kernel, openDevice, relaxed } from 'warpstep';
const racy = kernel((count: Int32Array) => {
  count[0] += 1;
}).with(${LAUNCH_CONFIG});
const raceFree = kernel((count: Int32Array) => {
  relaxed.add(count, 0, 1);
}).with(${LAUNCH_CONFIG});
const [count, seed] = [new Int32Array(1), Number(process.env.WARPSTEP_SIM_SEED)];
${rest}`,
  });

const runCheck = (project, ...args) => project.runCommand(process.execPath, CLI, 'check', ...args);

async function getVerdict(project, ...args) {
  const { stdout, stderr, status } = await runCheck(project, '--json', ...args);
  expect(stderr).toBe('');
  const verdict = JSON.parse(stdout);
  expect(status).toBe({ passed: 0, failed: 1, error: 2 }[verdict.status]);
  return verdict;
}

/** Runs the command `line` in a shell, as if a user had pasted it. */
const runInShell = (project, line) =>
  project.runCommand(
    'sh',
    '-c',
    `node=$1 cli=$2; warpstep() { "$node" "$cli" "$@"; }; ${line}`,
    'sh',
    process.execPath,
    CLI,
  );

function isRunning(pid) {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim();
  return state !== '' && !state.startsWith('Z');
}

describe('a program', SLOW, () => {
  test('passes under every seed, on the simulator whatever it asks for', async () => {
    const project = createApp(`import { appendFileSync } from 'node:fs';
const device = openDevice('cuda');
await raceFree.with({ device }).run(count);
appendFileSync('runs', [seed, device.kind, count[0], ...process.argv.slice(2)].join() + '\\n');
console.log('noise');`);
    expect(await runCheck(project, 'app.ts', 'a b', '--seeds', '3', '--', '--json')).toMatchObject({
      status: 0,
      stdout: 'No failure was found under 3 seeds in: raceFree.\n',
      stderr: '',
    });
    const runs = readFileSync(project.getPath('runs'), 'utf8').trim().split('\n');
    expect(runs.sort()).toEqual([1, 2, 3].map((seed) => `${seed},sim,2,a b,--json`));
  });

  test('has its race reported once, with a command that finds it again', async () => {
    const project = createApp('await racy.run(count);');
    const first = await runCheck(project, 'app.ts', "it's $HOME", '--resident-blocks', '2');
    expect(first).toMatchObject({ status: 1, stdout: '' });
    expect(first.stderr).toContain('> 3 |   count[0] += 1;');
    expect(first.stderr).not.toContain('node:internal');
    const command = "warpstep check app.ts --seed 1 --resident-blocks 2 'it'\\''s $HOME'";
    expect(first.stderr).toContain(`Seed 1 failed (race). To run it again:\n  ${command}\n`);
    expect(await runInShell(project, command)).toEqual(first);
  });

  test.each([
    ['catches it', 'await racy.run(count).catch(() => {});'],
    ['catches it and never ends', 'await racy.run(count).catch(() => {}); setInterval(() => {}, 1000);'],
    ['never waits for it', 'racy.enqueue(openDevice().array(count));'],
    [
      'has it in a child process',
      `import { fork } from 'node:child_process';
if (process.send) await racy.run(count).catch(() => process.exit(0));
else fork(process.argv[1]);`,
    ],
  ])('fails for a race even if it %s', async (_, rest) => {
    const project = createApp(rest);
    const location = { file: project.getPath('app.ts'), line: 3 };
    expect(await getVerdict(project, 'app.ts', '--seed', '7')).toMatchObject({
      status: 'failed',
      seed: 7,
      failure: {
        kind: 'race',
        kernel: 'racy',
        values: { array: 'count', index: 0 },
        accesses: [location, location],
      },
    });
  });

  test('fails for different barriers even if it catches the error', async () => {
    const project = createApp(`import { block } from 'warpstep';
const split = kernel((count: Int32Array) => {
  if (block.rank < 32) block.sync();
  else count[0] = block.sum(1);
}).with({ blocks: 1, threadsPerBlock: 64 });
await split.run(count).catch(() => {});`);
    expect((await getVerdict(project, 'app.ts', '--seed', '1')).failure.kind).toBe('barrier');
  });

  test('may catch a failed assert, but fails if it does not', async () => {
    const project = createApp(`const failing = kernel((n: bigint) => assert(n < 0n)).with(${LAUNCH_CONFIG});
await failing.run(1n).catch(() => {});
if (seed === 2) await failing.run(5n);`);
    expect(await getVerdict(project, 'app.ts')).toMatchObject({
      seed: 2,
      failure: { kind: 'assert', values: { n: '5' } },
    });
  });

  test('fails at the lowest seed that fails, though a higher one ends sooner', async () => {
    const project = createApp(`import { existsSync, writeFileSync } from 'node:fs';
await raceFree.run(count);
if (seed === 3) process.on('exit', () => writeFileSync('ended', ''));
while (seed === 2 && !existsSync('ended')) await new Promise((resolve) => setTimeout(resolve, 20));
console.log('wrong under', seed);
process.exitCode = seed === 1 ? 0 : 3;`);
    expect(await getVerdict(project, 'app.ts', '--jobs', '3')).toMatchObject({
      seed: 2,
      failure: { kind: 'exit', message: 'The program exited with status 3.' },
      output: 'wrong under 2\n',
    });
  });

  test('cannot override the residency of the check', async () => {
    const project = createApp(`const waitForAll = kernel((count: Int32Array) => {
  atomic.add(count, 0, 1);
  while (atomic.load(count, 0) < gridDim.x);
});
await waitForAll.with({ ...${LAUNCH_CONFIG}, device: openDevice('sim', { residentBlocks: 2 }) }).run(count);`);
    expect((await getVerdict(project, 'app.ts', '--seed', '1')).status).toBe('passed');
    expect((await getVerdict(project, 'app.ts', '--resident-blocks', '1')).failure.kind).toBe('deadlock');
  });

  test('is stopped by --timeout', async () => {
    const verdict = await getVerdict(createApp('setInterval(() => {}, 1000);'), 'app.ts', '--timeout', '1');
    expect(verdict).toMatchObject({ seed: 1, failure: { kind: 'timeout' } });
  });

  test.each([
    [
      "console.log('usage: app FILE');",
      'app.ts launched no kernel, so nothing was checked.\nusage: app FILE',
    ],
    [
      'await racy.with({ checks: false }).run(count);',
      'app.ts launched only kernels with checks: false or under a trace, so nothing was checked.',
    ],
  ])('does not pass with nothing to check: %s', async (rest, message) => {
    expect(await getVerdict(createApp(rest), 'app.ts', '--seed', '1')).toEqual({ status: 'error', message });
  });

  test('does not pass if it exits during a launch', async () => {
    const rest =
      "racy.enqueue((await import('warpstep')).openDevice().array(Int32Array, 1)); process.exit(0);";
    const { status, failure } = await getVerdict(createApp(rest), 'app.ts', '--seed', '1');
    expect([status, failure.message]).toEqual([
      'failed',
      expect.stringContaining('exited before a kernel had ended'),
    ]);
  });

  test('leaves no process and no file after Ctrl-C', async () => {
    const project = Project.createLinkedProject({
      'app.cjs': `const { pid } = require('node:child_process').spawn('sleep', ['60']);
process.on('SIGINT', () => {});
require('node:fs').appendFileSync('pids', process.pid + ' ' + pid + ' ');`,
    });
    mkdirSync(project.getPath('tmp'));
    vi.stubEnv('TMPDIR', project.getPath('tmp'));
    // Node's cache is meant to outlive the command.
    vi.stubEnv('NODE_COMPILE_CACHE', project.getPath('cache'));
    const command = project.startCommand(process.execPath, CLI, 'check', 'app.cjs', '--jobs', '2');
    const readPids = () => readFileSync(project.getPath('pids'), 'utf8').trim().split(' ');
    await expect.poll(() => existsSync(project.getPath('pids')) && readPids().length, SLOW).toBe(4);
    expect(readPids().filter(isRunning)).toHaveLength(4);
    command.kill('SIGINT');
    expect(await once(command, 'close')).toEqual([null, 'SIGINT']);
    await expect.poll(() => readPids().filter(isRunning)).toEqual([]);
    expect(readdirSync(project.getPath('tmp'))).toEqual([]);
  });
});

afterEach(() => vi.unstubAllEnvs());

describe('the environment', () => {
  const recordArrival = kernel((order: Int32Array, count: Int32Array) => {
    order[relaxed.add(count, 0, 1)] = grid.rank;
  }).with({ blocks: 16, threadsPerBlock: 1 });

  async function getArrivalOrder(options) {
    const order = new Int32Array(16);
    await recordArrival.with({ device: openDevice('sim', options) }).run(order, new Int32Array(1));
    return order;
  }

  test('gives the seed, unless the program does', async () => {
    const [third, fourth] = [await getArrivalOrder({ seed: 3 }), await getArrivalOrder({ seed: 4 })];
    expect(third).not.toEqual(fourth);
    vi.stubEnv('WARPSTEP_SIM_SEED', '3');
    expect([await getArrivalOrder({}), await getArrivalOrder({ seed: 4 })]).toEqual([third, fourth]);
  });

  test.each([
    ['WARPSTEP_SIM_SEED', '1.5', 0],
    ['WARPSTEP_SIM_SEED', 'random', 0],
    ['WARPSTEP_SIM_RESIDENT_BLOCKS', '0', 1],
  ])('cannot have %s=%s', (name, text, min) => {
    vi.stubEnv(name, text);
    expect(() => openDevice('sim', {})).toThrow(
      `${name} must be an integer of at least ${min}, not "${text}".`,
    );
  });
});

describe("a kernel's argument", () => {
  const [INT, INT64, FLOAT, STRUCT] = [
    { kind: 'integer', bytes: 4 },
    { kind: 'integer', bytes: 8 },
    { kind: 'float', bytes: 4 },
    { kind: 'struct', bytes: 24 },
  ];
  const parseArgument = (text, parameter, seed = 1) =>
    parseArguments([text], [parameter], createSeededRandom(seed))[0];

  test.each([
    ['-5', INT, -5],
    ['0xffffffff', INT, 2 ** 32 - 1],
    ['9007199254740993', INT64, 9007199254740993n],
    ['-1e-3', FLOAT, -0.001],
    ['f32[3]', INT64, new Float32Array(3)],
    ['f64[2]=1.5', INT64, Float64Array.of(1.5, 1.5)],
    ['u64[3]=index', INT64, BigUint64Array.of(0n, 1n, 2n)],
    ['i8[] = { 3, -1 }', INT64, Int8Array.of(3, -1)],
    ['{i32[]={1,2}, {f32=0.5,u64=7}}', STRUCT, [Int32Array.of(1, 2), [{ f32: 0.5 }, { u64: 7n }]]],
  ])('can be %s', (text, parameter, value) => expect(parseArgument(text, parameter)).toEqual(value));

  test('can be random, by the seed', () => {
    expect(new Set(parseArgument('u8[200]=random(3)', INT64))).toEqual(new Set([0, 1, 2]));
    const fractions = parseArgument('f32[200]=random', INT64);
    expect(fractions.every((value) => value >= 0 && value < 1)).toBe(true);
    expect(parseArgument('f32[200]=random', INT64)).toEqual(fractions);
    expect(parseArgument('f32[200]=random', INT64, 2)).not.toEqual(fractions);
  });

  test.each([
    ['1.5', INT, 'is not an integer'],
    ['4294967296', INT, 'is not from -2147483648 to 4294967295'],
    ['f32[4]', INT, 'is not an integer'],
    ['5', { ...INT64, text: 'float *x' }, 'float *x is a pointer'],
    ['1e39', FLOAT, 'does not fit in f32'],
    ['', FLOAT, 'is not a number'],
    ['float[4]', INT64, 'There is no type float'],
    ['f32[1e12]', INT64, 'length must be an integer from 0 to'],
    ['f64[2000000000]=1', INT64, 'The simulator has only'],
    ['f32[]', INT64, 'length must be'],
    ['f32[4]=', INT64, 'is not a number'],
    ['u8[300]=index', INT64, '299 is not from 0 to 255'],
    ['u8[3]={1,2}', INT64, 'It lists 2 values for 3 elements'],
    ['i32[3]=random(0)', INT64, 'needs a bound above 0'],
    ['{1,2}', STRUCT, 'needs its type'],
    ['{i32=1', STRUCT, 'does not end with }'],
  ])('cannot be %s', (text, parameter, problem) =>
    expect(() => parseArgument(text, parameter)).toThrow(problem),
  );
});

const PTX = `.version 7.0
.target sm_70
.address_size 64
.visible .entry bump(.param .u64 counts, .param .u32 step)
{
  .reg .b64 %a; .reg .b32 %v, %s;
  ld.param.u64 %a, [counts];
  ld.param.u32 %s, [step];
  ld.global.u32 %v, [%a]; add.s32 %v, %v, %s; st.global.u32 [%a], %v;
  ret;
}
`;
const ONE_THREAD = ['--blocks', '1', '--threads', '1'];

describe('PTX', SLOW, () => {
  test('is reported by its own file and line, however it was saved', async () => {
    const project = new Project({ 'zähler 1.PTX': `\uFEFF${PTX.replaceAll('\n', '\r\n')}` });
    const args = ['zähler 1.PTX', '--blocks', '1', '--threads', '1,2', 'i32[1]', '-1'];
    const { failure, reproduce } = await getVerdict(project, ...args);
    expect(failure).toMatchObject({ kind: 'race', file: project.getPath('zähler 1.PTX'), line: 9 });
    expect((await runInShell(project, reproduce)).stderr).toContain(failure.message);
  });

  test('has every finding reported, suppressed by its line, and written as SARIF', async () => {
    const project = new Project({
      'a b/k.ptx': PTX.replace(
        '  ret;',
        '  st.global.u32 [%a+4], %v;\n  .reg .pred %p; setp.eq.u32 %p, %v, 2; @%p st.global.u32 [%a+8], %s;\n  ret;',
      ),
      'known.txt':
        '\uFEFF# Known races\r\n\r\n race : a b/*.ptx:9 # The counter\r\nbounds:k.ptx:10\r\nrace:.ptx:10\r\n',
    });
    const args = ['a b/k.ptx', '--blocks', '2', '--threads', '1', 'i32[2]', '1', '--sarif', 'k.sarif'];
    const { failure, findings, suppressed } = await getVerdict(
      project,
      ...args,
      '--suppressions',
      'known.txt',
    );
    const listFindings = (list) => list.map(({ rule, line }) => `${rule} ${line}`);
    expect([listFindings(findings), listFindings(suppressed)]).toEqual([
      ['race 10', 'bounds 11'],
      ['race 9'],
    ]);
    expect(failure).toEqual(findings[0]);
    const [{ results, tool }] = JSON.parse(readFileSync(project.getPath('k.sarif'), 'utf8')).runs;
    expect(tool.driver.rules.map(({ id }) => id)).toEqual(['race', 'bounds']);
    expect(results).toHaveLength(2);
    expect(results[0]).toMatchObject({
      ruleId: 'race',
      level: 'error',
      locations: [
        { physicalLocation: { artifactLocation: { uri: 'a%20b/k.ptx' }, region: { startLine: 10 } } },
      ],
      relatedLocations: [{ message: { text: 'write' } }, { message: { text: 'write' } }],
    });
  });

  test('fails for a warning only with --strict', async () => {
    const body =
      '.reg .pred %p; .reg .b32 %t; mov.u32 %t, %tid.x; setp.ge.u32 %p, %t, 40; @%p ret; bar.sync 0;';
    const project = new Project({ 'k.ptx': `${PTX}.entry _Z4tailILi4EEvv() { ${body} ret; }` });
    const args = ['k.ptx', '--kernel', 'tail<4>', '--blocks', '1', '--threads', '64'];
    expect(await getVerdict(project, ...args)).toMatchObject({
      status: 'passed',
      seeds: 20,
      findings: [{ rule: 'skipped-barrier', severity: 'warning' }],
    });
    expect(await getVerdict(project, ...args, '--strict')).toMatchObject({
      status: 'failed',
      failure: { rule: 'skipped-barrier', severity: 'error' },
    });
  });

  test('with no arguments shows the parameters, and an example that runs', async () => {
    const project = new Project({ 'k.ptx': PTX });
    const { status, stderr } = await runCheck(project, 'k.ptx');
    expect(status).toBe(2);
    expect(stderr).toContain('bump takes:\n  1. a pointer or a 64-bit integer\n  2. an integer of 32 bits');
    expect((await runInShell(project, stderr.trim().split('\n').at(-1))).stderr).toContain(
      'Seed 1 failed (race)',
    );
  });

  test.each([
    [['missing.ptx'], /there is no file .*missing.ptx/],
    [['notes.txt'], /not TypeScript, JavaScript, .cu or .ptx/],
    [['empty.ptx'], /has no kernel/],
    [['cut.ptx', ...ONE_THREAD, 'i32[1]', '1'], /cut.ptx:8/],
    [['two.ptx'], /Choose one with --kernel: bump, again/],
    [['k.ptx', '--kernel', 'bum'], /no kernel bum. It has: bump/],
    [['k.ptx', '--seeds', '0'], /--seeds must be an integer from 1/],
    [['k.ptx', '--seeds', '2', '--seed', '1'], /not both/],
    [['k.ptx', '--gpu', 'sm_61'], /--gpu must be one of sm_75, .*, not "sm_61"/],
    [['k.ptx', '--launch-limit', '1'], /--launch-limit is only for a whole CUDA program/],
    [['k.ptx', '--suppressions', 'app.js'], /app.js:2: there is no rule "races"/],
    [['k.ptx', 'i32[1]', '1', ...ONE_THREAD, '--shared-bytes', '99999', '--gpu', 'sm_75'], /shared/],
    [['k.ptx', '-DX'], /--define is only for a .cu file/],
    [['app.js', '--threads', '1'], /--threads is only for a .cu or .ptx file/],
    [['k.ptx', 'i32[1]', '1', '--blocks', '1e99'], /--blocks must be x, x,y or x,y,z/],
    [['k.ptx', 'i32[1]', '1', '--blocks', '1', '--threads', '2048'], /1,?024/],
    [['k.ptx', 'i32[1]', '1', ...ONE_THREAD, '--shared-bytes', '999999'], /shared/],
  ])('rejects %j', async (args, message) => {
    const project = new Project({
      'k.ptx': PTX,
      'cut.ptx': PTX.slice(0, PTX.indexOf('[step]')),
      'two.ptx': `${PTX}.entry again() { ret; }`,
      'empty.ptx': '',
      'notes.txt': '',
      'app.js': '\nraces:k.ptx',
    });
    expect(await getVerdict(project, ...args)).toEqual({
      status: 'error',
      message: expect.stringMatching(message),
    });
  });
});

const CUDA = `#include <cstdio>
#include "span.h"
__global__ void reverse(Span span, float scale) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = span.data[threadIdx.x];
  if (SYNCS) __syncthreads();
  float value = scale * tile[span.length - 1 - threadIdx.x];
  span.data[threadIdx.x] = value;
  if (threadIdx.x == 0) printf("first %.1f\\n", value);
}
__global__ void other() {}
int main() { other<<<1, 1>>>(); }
`;

test('CUDA C++ needs nvcc', SLOW, async () => {
  const project = new Project({ 'k.cu': CUDA });
  vi.stubEnv('PATH', project.directory);
  expect((await getVerdict(project, 'k.cu')).message).toMatch(/^There is no nvcc on the PATH/);
});

describe.skipIf(spawnSync('nvcc', ['--version']).status !== 0 && !process.env.CI)('CUDA C++', SLOW, () => {
  const FILE = 'mein größter.cu';
  const files = {
    [FILE]: `\uFEFF${CUDA.replaceAll('\n', '\r\n')}`,
    'my headers, a/span.h': 'struct Span { float *data; int length; };',
  };
  const launch = [FILE, '-I', 'my headers, a', '--kernel', 'reverse', '--blocks', '1', '--threads', '64'];
  const args = [...launch, '--shared-bytes', '256', '--seeds', '2', '{f32[64]=index,i32=64}', '0.5'];

  test('passes, with what it prints kept inside the JSON', async () => {
    const verdict = await getVerdict(
      new Project(files),
      ...args,
      "-DSYNCS=max(0,'\\1')",
      '--nvcc',
      '--use_fast_math',
    );
    expect(verdict).toMatchObject({ status: 'passed', seeds: 2, output: 'first 31.5\n' });
  });

  test('has its line named and shown', async () => {
    const project = new Project(files);
    const { failure } = await getVerdict(project, ...args, '-DSYNCS=0');
    expect(failure).toMatchObject({
      kind: 'race',
      kernel: 'reverse',
      file: project.getPath(FILE),
    });
    expect(failure.accesses.map(({ line }) => line).sort()).toEqual([5, 7]);
    expect(failure.message).toContain(`> ${failure.line} | ${CUDA.split('\n')[failure.line - 1]}\n`);
  });

  test('has its parameters listed and named as in the source', async () => {
    const project = new Project({
      'k.cu': `template <typename T> struct Pair { T a, b; };
template <int N> __global__ void __launch_bounds__(256)
add(const double *__restrict__ x, // the input, (in order)
    size_t length, Pair<int> pair, unsigned *,
    int total[1]) {
  total[0] += x[0] + length + pair.a + N;
}
template __global__ void add<1>(const double *, size_t, Pair<int>, unsigned *, int *);`,
    });
    const { stderr } = await runCheck(project, 'k.cu');
    expect(stderr).toContain(
      '1. const double *__restrict__ x\n  2. size_t length\n  3. Pair<int> pair, a struct of 8',
    );
    expect(stderr).toContain("'f64[256]' 256 '{i32=0,i32=0}' 'i32[256]' 'i32[256]'");
    expect((await runInShell(project, stderr.trim().split('\n').at(-1))).stderr).toContain(
      'race on total[0]',
    );
  });

  test('passes despite a speculative read by the optimizer', async () => {
    const project = new Project({
      'k.cu': `__global__ void k(int *out) {
  __shared__ int value[2];
  if (threadIdx.x == 0) value[out[1]] = 1;
  if (threadIdx.x == READER && value[0] > 0) out[0] = 1;
}`,
    });
    const args = ['k.cu', '--blocks', '1', '--threads', '8', '--seeds', '2', 'i32[2]'];
    expect(await getVerdict(project, ...args, '-DREADER=0')).toMatchObject({
      status: 'passed',
      dismissed: { kind: 'race' },
    });
    const { failure, reproduce } = await getVerdict(project, ...args, '-DREADER=5');
    expect(failure.accesses.map(({ thread }) => thread).sort()).toEqual([0, 5]);
    expect((await runInShell(project, reproduce)).stderr).toContain(failure.message);
  });

  test('may be an instance of a template that the file does not use', async () => {
    const source = 'template <int N, class T = int> __global__ void fill(T *cells) { cells[N] = 1; }';
    const { failure } = await getVerdict(
      new Project({ 'k.cu': source }),
      'k.cu',
      '--kernel',
      'fill<2 * 2>',
      ...ONE_THREAD,
      'i32[4]',
    );
    expect(failure).toMatchObject({ kind: 'bounds', values: { array: 'cells', index: 4 } });
  });

  test('needs the size of its extern shared memory', async () => {
    const { message } = await getVerdict(new Project(files), ...launch, "-DSYNCS=max(0,'\\1')");
    expect(message).toBe('Kernel reverse has extern __shared__ memory. Give its size with --shared-bytes.');
  });

  test("but not that of another kernel's", async () => {
    const source = `extern __shared__ int shared[];
      __global__ void other(int *out) { *out = shared[0]; }
      __global__ void plain(volatile int *out) { __shared__ volatile int cell; cell = 1; *out = cell; }`;
    const args = ['two.cu', '--kernel', 'plain', ...ONE_THREAD, '--seeds', '1', 'i32[1]'];
    expect(await getVerdict(new Project({ 'two.cu': source }), ...args)).toMatchObject({ status: 'passed' });
  });

  test("shows nvcc's error", async () => {
    const { message } = await getVerdict(new Project(files), ...args);
    expect(message).toMatch(/^nvcc could not compile [^]*\(6\): error: identifier "SYNCS" is undefined/);
  });

  test('is rejected at a path that nvcc would pass to a shell', async () => {
    expect((await getVerdict(new Project({ '$HOME.cu': '' }), '$HOME.cu')).message).toMatch(
      /^nvcc cannot take a path/,
    );
  });
});
