// The hint registers take effect in Warpstep's own PTX, and are ordinary registers in external PTX.
import { expect, test } from 'vitest';
import { HINT_REGISTERS } from '../../src/abi/simulator-hints.js';
import { runPerThread, runPtx } from './harness.js';

const { abortClock, abortFlag, wakeAtClock, wakeAtGlobalTimer } = HINT_REGISTERS;

test.each([
  [false, undefined],
  [true, 'race'],
])('with isExternal %s, a racy load into the abort flag register gives %s', async (isExternal, kind) => {
  const body = `.reg .b32 ${abortFlag}; setp.eq.u32 %p0, %thread, 0;
    @%p0 st.global.u32 [%data], 1; @!%p0 ld.global.u32 ${abortFlag}, [%data];`;
  const { fault } = await runPtx(body, { threads: 2, checksRaces: true, isExternal });
  expect(fault?.kind).toBe(kind);
});

test.each([wakeAtClock, wakeAtGlobalTimer])(
  "%s suspends a thread only in Warpstep's PTX",
  async (register) => {
    const body = `.reg .u64 ${register}; mov.u64 ${register}, 4000000000;`;
    expect((await runPtx(body)).milliseconds).toBeGreaterThan(2000);
    expect((await runPtx(body, { isExternal: true })).milliseconds).toBeLessThan(1);
  },
);

test("an atomic into the abort flag register is skipped only in Warpstep's PTX", async () => {
  const body = `.reg .b32 ${abortFlag}; atom.global.exch.b32 ${abortFlag}, [%data], 5; st.global.b32 [%data+4], ${abortFlag};`;
  expect((await runPtx(body, { data: Int32Array.of(3, 9) })).words).toEqual([3, 0]);
  expect((await runPtx(body, { data: Int32Array.of(3, 9), isExternal: true })).words).toEqual([5, 3]);
});

test('the abort clock register holds what external PTX writes to it', async () => {
  const body = `.reg .b32 ${abortClock}; mov.u32 ${abortClock}, 7; 
    mov.u32 %r0, ${abortClock};`;
  expect(await runPerThread(body, 1, { isExternal: true })).toEqual([7]);
  expect(await runPerThread(body, 1)).toEqual([0]);
});
