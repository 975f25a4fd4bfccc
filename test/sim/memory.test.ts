// State spaces, atomics, and the faults that end a launch.
import { describe, expect, test } from 'vitest';
import { runPerThread, runPtx } from './harness.js';

describe('loads and stores', () => {
  test('narrow loads extend by their type, and narrow stores truncate', async () => {
    const { words } = await runPtx(`
      st.global.b32 [%data], 0x1234f681;
      ld.global.s8 %r0, [%data];
      ld.global.nc.u16 %r1, [%data];
      ld.global.s16 %rd0, [%data];
      add.s64 %rd1, %data, 24;
      st.global.v2.b32 [%rd1+-16], {%r0, %r1};
      st.global.b64 [%data+16], %rd0;
      st.global.u8 [%rd1], %rd0;`);
    expect(words.slice(2, 7)).toEqual([-127, 0xf681, -2431, -1, 0x81]);
  });

  test('tables hold their initial values', async () => {
    const declarations = `
      .const .align 4 .b8 bytes[8] = {1, 1, 0, 0, 255, 255, 255, 255};
      .global .align 4 .b32 words[3] = {1000, -7};`;
    const body = `
      mov.u64 %rd0, bytes;
      mad.wide.s32 %rd0, %thread, 4, %rd0;
      ld.const.s32 %r0, [%rd0];
      ld.global.s32 %r1, [words+4];
      add.s32 %r0, %r0, %r1;`;
    expect(await runPerThread(body, 2, { declarations })).toEqual([250, -8]);
  });

  test('each thread has its own local memory', async () => {
    const body = `
      .local .align 4 .b8 mine[8];
      mov.u64 %rd0, mine;
      st.local.b32 [%rd0+4], %thread;
      bar.sync 0;
      cvta.local.u64 %rd1, %rd0;
      ld.b32 %r0, [%rd1+4];`;
    expect(await runPerThread(body, 3)).toEqual([0, 1, 2]);
  });

  test('dynamic shared memory follows the static', async () => {
    const declarations = '.extern .shared .align 16 .b8 dynamic[];';
    const body = `
      .shared .align 4 .b8 fixed[4];
      st.shared.b32 [fixed], 1;
      mov.u32 %r1, %dynamic_smem_size;
      cvta.shared.u64 %rd0, dynamic;
      st.b32 [%rd0], %r1;
      mov.u32 %r2, dynamic;
      ld.shared.b32 %r0, [%r2];
      ld.shared.b32 %r1, [fixed];
      add.s32 %r0, %r0, %r1;`;
    expect(await runPerThread(body, 1, { declarations, dynamicSharedBytes: 40 })).toEqual([41]);
  });

  test('mov packs and unpacks halves', async () => {
    const body = 'mov.b64 %rd0, 0d4000000000000005; mov.b64 {%r1, %r2}, %rd0; mov.b64 %rd1, {%r2, %r1};';
    expect((await runPtx(`${body} st.global.b64 [%data], %rd1;`)).words.slice(0, 2)).toEqual([0x40000000, 5]);
  });
});

test.each([
  ['add.u64', '-6', [-1, -1]],
  ['min.s32', '-2', [-2, 0]],
  ['min.u32', '-2', [5, 0]],
  ['max.u64', '0x100000000', [0, 1]],
  ['and.b32', '6', [4, 0]],
  ['or.b32', '6', [7, 0]],
  ['xor.b64', '6', [3, 0]],
  ['exch.b64', '-2', [-2, -1]],
  ['cas.b32', '4, 9', [5, 0]],
  ['cas.b64', '5, 0x900000008', [8, 9]],
  ['inc.u32', '5', [0, 0]],
  ['dec.u32', '3', [3, 0]],
  ['add.f64', '0d3FF0000000000000', [0, 0x3ff00000]],
])('atom.%s of 5 and %s', async (update, operands, expected) => {
  const old = update.endsWith('64') ? '%rd0' : '%r0';
  const body = `atom.relaxed.sys.global.${update} ${old}, [%data], ${operands}; st.global.b32 [%data+8], ${old};`;
  expect((await runPtx(body, { data: Int32Array.of(5, 0, 0) })).words).toEqual([...expected, 5]);
});

describe('faults', () => {
  test('say where and in which thread', async () => {
    const { fault } = await runPtx('.loc 1 12 5\nst.global.b32 [%mine], 1;', { blocks: 2, threads: 40 });
    expect(fault).toMatchObject({
      kind: 'bounds',
      message: 'st.global.b32 at PTX line 18 is out of range: 4 bytes at byte 256 of 256',
      position: { file: 'app.ts', line: 12, column: 5 },
      block: 1,
      thread: 24,
    });
  });

  test.each([
    ['ld.global.b32 %r0, [%data+2];', 'bounds', 'misaligned'],
    ['ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data+8];', 'bounds', 'misaligned'],
    ['ld.global.b32 %r0, [%data+-4];', 'bounds', 'outside every allocation'],
    ['mov.u64 %rd0, 0; st.global.b32 [%rd0], 1;', 'bounds', 'outside every allocation'],
    ['mov.u64 %rd0, -8; red.add.u32 [%rd0], 1;', 'bounds', 'outside every allocation'],
    ['.shared .align 4 .b8 cells[8]; st.shared.b32 [cells+8], 1;', 'bounds', 'out of range'],
    ['.local .align 4 .b8 cells[8]; st.local.b32 [cells+8], 1;', 'bounds', 'out of range'],
    ['trap;', 'assert', 'was reached'],
    ['bar.warp.sync 1;', 'barrier', 'leaves out its own lane'],
    ['add.s32 %r0, %thread, 16; bar.sync %r0;', 'barrier', 'past the last'],
    [
      'setp.eq.s32 %p0, %thread, 0; @%p0 barrier.sync 0;\n@!%p0 barrier.sync 1;',
      'deadlock',
      'waits for others of that block',
    ],
    [
      'setp.eq.s32 %p0, %thread, 0; @%p0 bar.warp.sync -1; barrier.sync 0;',
      'deadlock',
      'waits for others of that block',
    ],
  ])('%s', async (body, kind, message) => {
    const { fault } = await runPtx(body, { threads: 32 });
    expect(fault).toMatchObject({ kind, message: expect.stringContaining(message) });
  });
});
