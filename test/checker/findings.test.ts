// What the simulator gives a host that collects findings, tracks memory across launches or chooses a GPU.
import { describe, expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { createSimulator } from '../../src/sim/index.js';
import { createLaunchConfig, createPtxModule, loadKernel, runPtx } from '../sim/harness.js';

/** Runs `lines` of PTX as the source lines from 1 on, and returns the findings beside the result. */
async function collectFindings(lines, options = {}) {
  const findings = [];
  const body = lines.map((line, index) => `.loc 1 ${index + 1} 1\n${line}`).join('\n');
  const observer = { reportFinding: (finding) => findings.push(finding), ...options.observer };
  const result = await runPtx(body, { checksRaces: true, isExternal: true, ...options, observer });
  return { ...result, findings, ids: findings.map(({ id }) => id) };
}

describe('with a sink', () => {
  const FAULTS = [
    'st.global.u32 [%data], %rank;',
    '.shared .u32 cell; ld.shared.u32 %r1, [cell]; st.global.u32 [%mine+256], %r1; bar.sync 0;',
    'st.global.u32 [%data+4], %rank; st.global.u32 [%data+4], %thread;',
    'st.global.u32 [%mine+512], 7;',
  ];

  test.each([undefined, 1, 2])(
    'each distinct finding comes once, and the launch ends normally, with seed %s',
    async (seed) => {
      const { ids, fault, words } = await collectFindings(FAULTS, {
        blocks: 2,
        threads: 32,
        seed,
        data: new Int32Array(192),
      });
      expect(new Set(ids)).toEqual(
        new Set(['race app.ts:1:1', 'race app.ts:3:1', 'uninitialized-shared app.ts:2:1']),
      );
      expect(ids).toHaveLength(3);
      expect([fault, words.slice(128)]).toEqual([undefined, Array(64).fill(7)]);
    },
  );

  test('a fatal finding comes last, and is also the fault', async () => {
    const { findings, fault } = await collectFindings([FAULTS[0], 'bar.sync 0; trap;'], { threads: 2 });
    expect(findings).toMatchObject([
      { rule: 'race', severity: 'error', isFatal: false },
      { rule: 'assert', isFatal: true },
    ]);
    expect(fault).toBe(findings[1]);
  });

  test('an uninitialized read is reported before the fault that it causes', async () => {
    const { ids } = await collectFindings([
      '.shared .u32 cell; ld.shared.u32 %r1, [cell];',
      'mad.wide.u32 %rd0, %r1, 4, %data; st.global.u32 [%rd0], 1;',
    ]);
    expect(ids).toEqual(['uninitialized-shared app.ts:1:1', 'bounds app.ts:2:1']);
  });
});

test('a matrix instruction in a warp that lacks a lane fails', async () => {
  const { fault } = await runPtx('movmatrix.sync.aligned.m8n8.trans.b16 %r0, %thread;', { threads: 31 });
  expect(fault).toMatchObject({
    kind: 'barrier',
    message: expect.stringMatching(/needs all 32 lanes.*lane 31/),
  });
});

describe('threads that skip a barrier', () => {
  const skipBarrier = (threadCount) => [`setp.ge.u32 %p0, %thread, ${threadCount}; @%p0 ret;`, 'bar.sync 0;'];

  test('get a warning that names them', async () => {
    const { findings } = await collectFindings(skipBarrier(36), { threads: 64 });
    expect(findings).toMatchObject([
      {
        id: 'skipped-barrier app.ts:2:1',
        severity: 'warning',
        message: expect.stringMatching(/^Threads 36 to 63 skip/),
      },
    ]);
  });

  test("get none in Warpstep's own PTX, without a sink, or once all threads reach it", async () => {
    expect((await collectFindings(skipBarrier(36), { threads: 64, isExternal: false })).ids).toEqual([]);
    expect((await collectFindings(skipBarrier(64), { threads: 64 })).ids).toEqual([]);
    const options = { threads: 64, checksRaces: true, isExternal: true };
    expect((await runPtx(skipBarrier(36).join('\n'), options)).fault).toBeUndefined();
  });
});

describe('a word of shared memory that many threads have read', () => {
  /** All threads read it, `ordering` runs, and then `writer` writes it. */
  const readThenWrite = (ordering, writer) => [
    '.shared .u32 cell; st.shared.u32 [cell], 1; bar.sync 0;',
    'ld.shared.u32 %r1, [cell]; st.global.u32 [%mine], %r1;',
    ordering,
    `setp.eq.u32 %p0, %thread, ${writer}; @%p0 st.shared.u32 [cell], 2;`,
  ];

  test.each([
    ['nothing', 'nanosleep.u32 1;', 0],
    ['a sync of its first readers', 'setp.lt.u32 %p1, %thread, 2; @%p1 bar.warp.sync 3; nanosleep.u32 1;', 1],
    ['a warp sync', 'bar.warp.sync -1; nanosleep.u32 1;', 32],
    [
      'a barrier of its first two warps',
      'setp.lt.u32 %p1, %thread, 64; @%p1 bar.sync 1, 64; nanosleep.u32 1;',
      0,
    ],
  ])('races with a write after %s', async (_, ordering, writer) => {
    const { ids } = await collectFindings(readThenWrite(ordering, writer), {
      threads: 66,
      data: new Int32Array(66),
    });
    expect(ids).toEqual(['race app.ts:2:1 app.ts:4:1']);
  });

  test('is checked again after a barrier', async () => {
    const [declaration, read, ...rest] = readThenWrite('nanosleep.u32 1;', 0);
    const { ids } = await collectFindings([`${declaration} ${read} bar.sync 0;`, read, ...rest], {
      threads: 64,
    });
    expect(ids).toEqual(['race app.ts:2:1 app.ts:4:1']);
  });
});

describe('across launches', () => {
  const COPY = [
    'ld.global.u32 %r1, [%mine];',
    'st.global.u32 [%mine+64], %r1;',
    'red.global.add.u32 [%data+128], 1;',
  ];

  test('the footprint has the exact ranges of each line', async () => {
    let footprint;
    await collectFindings(COPY, {
      threads: 4,
      observer: { recordFootprint: (ranges) => (footprint = ranges) },
    });
    expect(
      footprint.map(({ address, bytes, isWrite, isAtomic, position }) => [
        position.line,
        address % 2 ** 32,
        bytes,
        isWrite,
        isAtomic,
      ]),
    ).toEqual([
      [1, 0, 16, false, false],
      [2, 64, 16, true, false],
      [3, 128, 4, true, true],
    ]);
  });

  test.each([
    [256, []],
    [16, ['input[32]']],
    [12, ['input[3]', 'input[32]']],
  ])('with %d bytes written, the uninitialized reads are %j', async (writtenCount, elements) => {
    const initializedBytes = new Uint8Array(256).fill(1, 0, writtenCount);
    const observer = { findAllocation: () => ({ name: 'input', initializedBytes }) };
    const { findings } = await collectFindings(COPY, { threads: 4, observer });
    expect(findings.map(({ rule, element }) => `${rule} ${element.array}[${element.index}]`).sort()).toEqual(
      elements.map((element) => `uninitialized-global ${element}`).sort(),
    );
  });
});

describe('a spin on the clock', () => {
  const spinFor = (cycles, poll = 'mov.u32 %r1, 0;') => `mov.u64 %rd0, %clock64;
    spin: ${poll} mov.u64 %rd1, %clock64; sub.s64 %rd1, %rd1, %rd0;
    setp.eq.u32 %p1, %r1, 0; setp.lt.and.s64 %p0, %rd1, ${cycles}, %p1; @%p0 bra spin;`;

  test.each([
    ['alone', undefined],
    ['as the timeout of a wait', 'ld.volatile.global.u32 %r1, [%data];'],
  ])('%s skips ahead, and ends close to its deadline', async (_, poll) => {
    const { milliseconds, fault } = await runPtx(spinFor(60 * 1.98e9, poll), {
      blocks: 2,
      threads: 33,
      seed: 1,
    });
    expect(fault).toBeUndefined();
    expect(milliseconds).toBeGreaterThan(60_000);
    expect(milliseconds).toBeLessThan(1.04 * 60_000);
  });
});

describe('the gpu option', () => {
  const loadEmptyKernel = (gpu, target = 'sm_75') =>
    loadKernel(createSimulator({ gpu }), createPtxModule('').replace('sm_90', target));

  test.each([
    ['sm_75', 40, 65_536],
    ['sm_86', 82, 101_376],
    ['sm_89', 128, 101_376],
    ['sm_90', 264, 232_448],
    ['sm_120', 170, 101_376],
  ])('%s holds %d full blocks, each with up to %d shared bytes', (gpu, blockCount, sharedBytes) => {
    const kernel = loadEmptyKernel(gpu);
    expect(kernel.getResidentBlockCount(1024, 0)).toBe(blockCount);
    expect(() => kernel.validateConfig(createLaunchConfig(1, 1, sharedBytes))).not.toThrow();
    expect(() => kernel.validateConfig(createLaunchConfig(1, 1, sharedBytes + 1))).toThrow('cannot launch');
    expect(openDevice('sim', { gpu }).limits.maxSharedBytes).toBe(sharedBytes);
  });

  test('rejects PTX for a later GPU, and an unknown name', () => {
    expect(() => loadEmptyKernel('sm_86', 'sm_90')).toThrow(
      'The PTX targets sm_90, and the simulated GPU is sm_86.',
    );
    expect(() => openDevice('sim', { gpu: 'sm_70' })).toThrow(
      /^gpu must be one of sm_75, .* not ['"]sm_70['"]/,
    );
  });
});
