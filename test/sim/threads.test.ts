// Control flow, and how the threads of warps, blocks and grids wait for each other.
import { describe, expect, test } from 'vitest';
import { createGridBarrierLoop, runPerThread, runPtx, createArray } from './harness.js';

describe('control flow', () => {
  test('lanes leave a loop at different times and reconverge', async () => {
    const body = `
      mov.u32 %r1, 0;
      mov.u32 %r2, 0;
    again:
      setp.ge.s32 %p0, %r1, %thread;
      @%p0 bra done;
      add.s32 %r1, %r1, 1;
      add.s32 %r2, %r2, %r1;
      bra.uni again;
    done:
      activemask.b32 %r3;
      add.s32 %r0, %r2, %r3;`;
    expect(await runPerThread(body, 32)).toEqual(createArray(32, (lane) => (lane * (lane + 1)) / 2 - 1));
  });

  test('a guarded instruction leaves the other lanes as they were', async () => {
    const body = `
      mov.u32 %r0, 7;
      setp.lt.s32 %p0|%p1, %thread, 2;
      bar.sync 0;
      @%p0 add.s32 %r0, %r0, 10;
      @!%p0 setp.eq.s32 %p1, %thread, 3;
      @%p1 activemask.b32 %r0;`;
    expect(await runPerThread(body, 4)).toEqual([17, 17, 7, 8]);
  });

  test('registers swap across a loop edge', async () => {
    const body = `
      mov.u32 %r0, 1; mov.u32 %r1, 2; mov.u32 %r3, 0;
    again:
      mov.u32 %r2, %r0; mov.u32 %r0, %r1; mov.u32 %r1, %r2;
      add.s32 %r3, %r3, 1;
      setp.le.s32 %p0, %r3, %thread;
      @%p0 bra again;`;
    expect(await runPerThread(body, 3)).toEqual([2, 1, 2]);
  });

  test('braces scope registers and labels', async () => {
    const inline = '{ .reg .b32 %r1; mov.u32 %r1, 5; bra skip; trap; skip: add.s32 %r0, %r0, %r1; }';
    expect(
      await runPerThread(`mov.u32 %r0, 0; mov.u32 %r1, 100; ${inline} ${inline} add.s32 %r0, %r0, %r1;`, 1),
    ).toEqual([110]);
  });

  test('values survive across several superblocks', async () => {
    expect(await runPerThread(`mov.u32 %r0, %thread; ${'add.s32 %r0, %r0, 1;'.repeat(500)}`, 2)).toEqual([
      500, 501,
    ]);
  });

  test('every thread of a three-dimensional launch has its own indices', async () => {
    const digits = ['ctaid.z', 'ctaid.y', 'ctaid.x', 'tid.z', 'tid.y', 'tid.x'].map(
      (name) => `mov.u32 %r1, %${name}; mov.u32 %r2, %n${name}; mad.lo.s32 %r0, %r0, %r2, %r1;`,
    );
    const body = `mov.u32 %r0, 0; ${digits.join('\n')} mad.wide.s32 %mine, %r0, 4, %data; red.global.add.s32 [%mine], 1;`;
    const { words } = await runPtx(body, {
      blocks: [2, 3, 4],
      threads: [5, 4, 3],
      data: new Int32Array(1440),
    });
    expect(words).toEqual(createArray(1440, () => 1));
  });
});

describe('warps', () => {
  test.each([
    ['up', 3, 0, (lane: number) => (lane >= 3 ? lane - 3 : -1)],
    ['up', 1, 0x1800, (lane: number) => (lane % 8 >= 1 ? lane - 1 : -1)],
    ['down', 3, 0x181f, (lane: number) => (lane % 8 < 5 ? lane + 3 : -1)],
    ['bfly', 5, 31, (lane: number) => lane ^ 5],
    ['idx', 18, 0x101f, (lane: number) => (lane & 16) + 2],
  ])('shfl.%s by %i with control %i', async (mode, operand, control, source) => {
    const body = `mov.u32 %r0, %laneid; shfl.sync.${mode}.b32 %r0|%p0, %r0, ${operand}, ${control}, -1; @!%p0 mov.u32 %r0, -1;`;
    expect(await runPerThread(body, 32)).toEqual(createArray(32, source));
  });

  test('lanes at different shuffles with one mask synchronize', async () => {
    const body = `
      setp.eq.s32 %p0, %thread, 0;
      @%p0 shfl.sync.bfly.b32 %r0, 10, 1, 31, 3;
      @!%p0 shfl.sync.bfly.b32 %r0, 20, 1, 31, 3;`;
    expect(await runPerThread(body, 2)).toEqual([20, 10]);
  });

  test('each member mask is a separate collective', async () => {
    const body =
      'setp.lt.s32 %p0, %thread, 2; selp.b32 %r1, 3, 12, %p0; redux.sync.add.s32 %r0, %thread, %r1;';
    expect(await runPerThread(body, 4)).toEqual([1, 1, 5, 5]);
  });

  test.each([
    ['vote.sync.ballot.b32 %r0, !%p0, -1;', 6],
    ['vote.sync.any.pred %p1, %p0, -1; selp.b32 %r0, 1, 2, %p1;', 1],
    ['vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 1, 2, %p1;', 2],
    ['vote.sync.uni.pred %p1, %p2, -1; selp.b32 %r0, 1, 2, %p1;', 1],
    ['sub.s32 %r1, %thread, 1; redux.sync.max.u32 %r0, %r1, -1;', -1],
    ['sub.s32 %r1, %thread, 1; redux.sync.max.s32 %r0, %r1, -1;', 1],
    ['bar.red.popc.u32 %r0, 1, !%p0;', 2],
    ['bar.red.and.pred %p1, 0, !%p2; selp.b32 %r0, 1, 2, %p1;', 1],
    ['bar.red.or.pred %p1, 0, %p2; selp.b32 %r0, 1, 2, %p1;', 2],
  ])('threads that exit later are left out of %s', async (collective, result) => {
    const body = `
      setp.eq.s32 %p0, %thread, 0;
      setp.ge.s32 %p2, %thread, 3;
      @%p2 bra cold;
      ${collective}
      st.global.b32 [%mine], %r0;
      ret;
    cold:
      exit;`;
    const { words, fault } = await runPtx(body, { threads: 64 });
    expect([fault, ...words.slice(0, 4)]).toEqual([undefined, result, result, result, 0]);
  });
});

describe.each([undefined, 1, 2])('waiting, with seed %s', (seed) => {
  test('threads at different barrier instructions with one number synchronize', async () => {
    const body = `
      .shared .align 4 .b8 cell[4];
      setp.eq.s32 %p0, %thread, 69;
      @%p0 st.shared.b32 [cell], 42;
      @%p0 barrier.sync 3;
      @!%p0 barrier.sync 3;
      ld.shared.b32 %r0, [cell];`;
    expect(await runPerThread(body, 70, { seed })).toEqual(createArray(70, () => 42));
  });

  test('a grid barrier blocks every block until all arrive', async () => {
    const { words, fault } = await runPtx(createGridBarrierLoop(20), { blocks: 132, threads: 96, seed });
    expect([fault, words[0], words[1]]).toEqual([undefined, 132 * 20, 20]);
  });

  test('a spin lock works between the lanes of a warp', async () => {
    const body = `
    take:
      atom.acquire.gpu.global.cas.b32 %r0, [%data], 0, 1;
      setp.ne.s32 %p0, %r0, 0;
      @%p0 bra take;
      ld.global.s32 %r1, [%data+4];
      nanosleep.u32 10;
      add.s32 %r1, %r1, 1;
      st.global.s32 [%data+4], %r1;
      st.release.gpu.global.b32 [%data], 0;`;
    const { words } = await runPtx(body, { blocks: 3, threads: 70, seed });
    expect(words.slice(0, 2)).toEqual([0, 210]);
  });

  test('a lane that spins on a plain load starves no other lane, warp or block', async () => {
    const body = `
      sub.s32 %r1, 79, %rank;
    wait:
      ld.global.s32 %r0, [%data];
      setp.ne.s32 %p0, %r0, %r1;
      @%p0 bra wait;
      red.global.add.s32 [%data], 1;`;
    expect((await runPtx(body, { blocks: 2, threads: 40, seed })).words[0]).toBe(80);
  });

  test('blocks past the resident ones start as others finish', async () => {
    const body = `
      atom.global.add.s32 %r0, [%data], 1;
      red.global.max.s32 [%data+4], %r0;
      nanosleep.u32 1; nanosleep.u32 1; nanosleep.u32 1;
      red.global.add.s32 [%data], -1;
      red.global.add.s32 [%data+8], 1;`;
    const { words } = await runPtx(body, { blocks: 50, residentBlocks: 4, seed });
    expect(words.slice(0, 3)).toEqual([0, 3, 50]);
  });
});

test('a seed decides the order', async () => {
  const body = 'atom.global.add.s32 %r0, [%data], 1; st.global.s32 [%mine+4], %r0;';
  const recordOrder = async (seed: number): Promise<number[]> =>
    (await runPtx(body, { blocks: 8, threads: 128, data: new Int32Array(1025), seed })).words;
  expect(await recordOrder(1)).toEqual(await recordOrder(1));
  expect(await recordOrder(1)).not.toEqual(await recordOrder(2));
});

describe('time', () => {
  test('a second of sleep passes in virtual time', async () => {
    const body = `
      mov.u64 %rd0, %globaltimer;
    sleep:
      nanosleep.u32 4000000;
      mov.u64 %rd1, %globaltimer;
      sub.s64 %rd1, %rd1, %rd0;
      setp.lt.s64 %p0, %rd1, 1000000000;
      @%p0 bra sleep;`;
    const { milliseconds } = await runPtx(body, { blocks: 4, threads: 64 });
    expect(milliseconds).toBeGreaterThanOrEqual(1000);
    expect(milliseconds).toBeLessThan(1002);
  });

  test('all lanes read the same clock, and it moves', async () => {
    const [first, ...others] = await runPerThread('mov.u32 %r0, %clock;', 32);
    expect(others).toEqual(createArray(31, () => first));
    const [elapsed] = await runPerThread(
      'mov.u32 %r1, %clock; mov.u32 %r2, %clock; sub.s32 %r0, %r2, %r1;',
      1,
    );
    expect(elapsed).toBeGreaterThan(0);
  });
});
