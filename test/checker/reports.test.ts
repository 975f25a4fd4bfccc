// What a report holds, and the orderings that come from outside a kernel.
import { atomic, block, blockDim, fence, grid, kernel, openDevice, relaxed, shared } from 'warpstep';
import { afterEach, expect, test, vi } from 'vitest';
import { showProgress } from '../../src/sim/progress.js';
import { catchKernelError } from '../helpers.js';
import { runPtx } from '../sim/harness.js';

const device = openDevice('sim');
const pair = { device, blocks: 2, threadsPerBlock: 1 };

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test('a race gives both accesses, the element and what is missing', async () => {
  const pass = kernel((data: Int32Array, flag: Int32Array) => {
    if (grid.rank === 0) {
      data[3] = 1;
      atomic.store(flag, 0, 1);
    } else {
      while (relaxed.load(flag, 0) === 0);
      data[0] = data[3];
    }
  });
  const data = new Int32Array(8);
  const error = await catchKernelError(pass.with(pair).run(data.subarray(2), new Int32Array(1)));
  expect(error).toMatchObject({ kind: 'race', block: 1, thread: 0, values: { array: 'data', index: 3 } });
  expect(error.message).toContain('The writer released, but the reader never acquired.');
  expect(error.source).toBe('data[3];');
  expect(error.accesses).toMatchObject([
    { action: 'write', block: 0, thread: 0, line: error.line - 4, file: error.file },
    { action: 'read', block: 1, thread: 0, line: error.line },
  ]);
  expect(data.every((value) => value === 0)).toBe(true);
  await pass.with({ ...pair, checks: false }).run(data, new Int32Array(1));
  expect(data[0]).toBe(1);
});

test.each([
  ['a fixed size', () => 64],
  ['the size of the block', () => blockDim.x],
])('a shared array of %s is reported by its variable name', async (_, length) => {
  const reverse = kernel((out: Int32Array) => {
    const [first, tile] = [shared(Int32Array, length()), 0];
    const staged = shared(Int32Array, length());
    first[block.rank] = tile;
    if (block.rank !== 5) staged[block.rank] = block.rank;
    block.sync();
    out[block.rank] = staged[63 - block.rank] + first[0];
  });
  const error = await catchKernelError(
    reverse.with({ device, blocks: 1, threadsPerBlock: 64 }).run(new Int32Array(64)),
  );
  expect(error).toMatchObject({ kind: 'uninitialized', thread: 58, values: { array: 'staged', index: 5 } });
});

test.each([
  ['before and after the barriers', true, true, undefined],
  ['only before the first', true, false, 'race'],
  ['only after the second', false, true, 'race'],
])('all threads fence %s, and one sets the flag', async (_, fencesFirst, fencesLast, kind) => {
  const lastBlock = kernel((cells: Int32Array, done: Int32Array) => {
    cells[grid.rank] = 1;
    if (fencesFirst) fence();
    block.sync();
    if (!block.any(block.rank === 0 && relaxed.add(done, 0, 1) === 1)) return;
    if (fencesLast) fence();
    relaxed.add(done, 1, cells[block.rank] + cells[block.size + block.rank]);
  }).with({ ...pair, threadsPerBlock: 40 });
  expect(await lastBlock.run(new Int32Array(80), new Int32Array(2)).catch((error) => error.kind)).toBe(kind);
});

test('launches are ordered by their stream, and by the arrays that they share across streams', async () => {
  const fill = kernel((cells: Int32Array) => void (cells[grid.rank] += grid.rank + 1)).with(pair);
  const swap = kernel((from: Int32Array, to: Int32Array) => void (to[grid.rank] = from[1 - grid.rank])).with(
    pair,
  );
  using first = device.array(Int32Array, 2);
  using second = device.array(Int32Array, 2);
  fill.enqueue(first);
  swap.with({ stream: device.stream() }).enqueue(first, second);
  fill.with({ stream: device.stream() }).enqueue(first);
  expect([...(await first.read()), ...(await second.read())]).toEqual([2, 4, 2, 1]);
});

test('a race in a replay rejects the next sync', async () => {
  const bump = kernel((cells: Int32Array) => void (cells[0] += 1)).with(pair);
  using cells = device.array(Int32Array, 1);
  using recording = device.record(() => bump.enqueue(cells));
  recording.replay();
  expect((await catchKernelError(device.sync())).kind).toBe('race');
});

test('a race leaves only complete lines in the log', async () => {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  const racing = kernel((cells: Int32Array) => {
    console.log(grid.rank + 1);
    cells[0] += 1;
  }).with({ device: openDevice('sim', { seed: 1 }), blocks: 3, threadsPerBlock: 1 });
  for (let attempt = 0; attempt < 20; attempt++) await catchKernelError(racing.run(new Int32Array(1)));
  expect(new Set(log.mock.calls.map(([, line]) => line))).toEqual(new Set(['1', '2', '3']));
});

test('a launch that has failed or been aborted does not start all its blocks', async () => {
  const small = openDevice('sim', { residentBlocks: 2 });
  const huge = { device: small, blocks: 2 ** 30, threadsPerBlock: 1 };
  const failing = kernel((cells: Int32Array) => void (cells[1] = 1));
  expect((await catchKernelError(failing.with(huge).run(new Int32Array(1)))).failedThreads).toBe(9);
  const endless = kernel(() => {
    while (true);
  });
  expect((await catchKernelError(endless.with({ ...huge, timeoutMs: 50 }).run())).kind).toBe('timeout');
});

test('a poll that observes a store does not order the writes before that store', async () => {
  const body = `setp.eq.u32 %p0, %thread, 0;
    @%p0 red.relaxed.gpu.global.add.u32 [%data], 1; @%p0 st.relaxed.gpu.global.b32 [%data], 5;
    nanosleep.u32 1; @%p0 ret;
    ld.relaxed.gpu.global.b32 %r0, [%data]; atom.relaxed.gpu.global.exch.b32 %r0, [%data], 6;
    ld.global.b32 %r0, [%data];`;
  expect((await runPtx(body, { threads: 2, checksRaces: true })).fault?.kind).toBe('race');
});

test('an update that reads a store does not order the writes before it, once that store is overwritten', async () => {
  const overwrite = 'st.relaxed.gpu.global.b32 [%data], 5; atom.relaxed.gpu.global.exch.b32 %r0, [%data], 6;';
  const body = `setp.eq.u32 %p0, %thread, 0; @%p0 red.relaxed.gpu.global.add.u32 [%data], 1;
    nanosleep.u32 1; @%p0 ret; ${overwrite} ${overwrite} ld.global.b32 %r0, [%data];`;
  expect((await runPtx(body, { threads: 2, checksRaces: true })).fault?.kind).toBe('race');
});

const SHUFFLE = 'shfl.sync.down.b32 %r0, %thread, 8, 31';
const STORE = 'st.global.b32 [%mine], %r0;';
const HALF = 'setp.ge.u32 %p0, %thread, 16;';

test.each([
  [`${SHUFFLE}, -1; ${STORE}`, 16, 'lies past the end of the block'],
  [`${HALF} @%p0 ret; ${SHUFFLE}, -1; ${STORE}`, 32, 'has returned'],
  [`${HALF} @!%p0 ${SHUFFLE}, 0xffff; bar.warp.sync -1; ${STORE}`, 32, 'its mask leaves out'],
])('a shuffle from an absent lane is reported: %s', async (body, threads, reason) => {
  const { fault } = await runPtx(body, { threads, checksRaces: true });
  expect(fault).toMatchObject({
    kind: 'barrier',
    thread: 8,
    message: expect.stringContaining(`lane 16, which ${reason}`),
  });
});

test.each([
  'add.s32 %r1, %r0, %thread; selp.b32 %r0, %r1, 0, %p1;',
  '@!%p1 bra done; add.s32 %r0, %r0, %thread;',
])('but not if its result is dropped: %s', async (choice) => {
  const body = `setp.lt.u32 %p1, %thread, 8; ${SHUFFLE}, -1; ${choice} ${STORE} done:`;
  const { fault, words } = await runPtx(body, { threads: 16, checksRaces: true });
  expect([fault, words[7], words[8]]).toEqual([undefined, 22, 0]);
});

test('a long launch shows its progress on a terminal, and a short one nothing', () => {
  vi.useFakeTimers();
  let shown = '';
  const terminal = { isTTY: true, columns: 100, write: (text) => (shown += text) };
  vi.spyOn(process, 'stderr', 'get').mockReturnValue(terminal);
  const stop = showProgress('warpstep_search', {
    finishedBlockCount: 3,
    blockCount: 2000,
    passedBarrierCount: 7,
  } as never);
  vi.advanceTimersByTime(1500);
  expect(shown).toBe('');
  vi.advanceTimersByTime(500);
  stop();
  expect(shown).toContain('2 s, 3 of 2,000 blocks done, 7 block barriers passed, in search');
  expect(vi.getTimerCount()).toBe(0);
});
