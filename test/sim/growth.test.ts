// The work of loading and first running a kernel is linear in its size. It is counted in name lookups, not timed.
import { afterEach, expect, test, vi } from 'vitest';
import { Scope } from '../../src/ptx/syntax.js';
import { createArray, runPtx } from './harness.js';

afterEach(() => vi.restoreAllMocks());

/** Each loop runs for more than a quantum and changes no memory, so the watchdog probes it. */
const createLoop = (index) => `mov.u32 %r1, 0;
  loop${index}: ld.global.b32 %r2, [%data]; add.s32 %r1, %r1, 1; setp.lt.s32 %p0, %r1, 300; @%p0 bra loop${index};`;
const createSelect = () =>
  'setp.eq.u32 %p1, %thread, 0; ld.global.b32 %r2, [%data]; selp.b32 %r3, %r2, 0, %p1;';
const createSwap = () =>
  'ld.global.b32 %r2, [%data]; mov.b32 %r3, %r2; atom.global.cas.b32 %r4, [%data], %r3, 1;';

test.each([
  ['consecutive loops', createLoop],
  ['loads into one register', createSelect],
  ['compare-and-swaps with the same registers', createSwap],
])('four times as many %s take less than five times the lookups', async (_, createPart) => {
  const resolveName = vi.spyOn(Scope.prototype, 'resolveName');
  async function countLookups(partCount) {
    resolveName.mockClear();
    const { fault } = await runPtx(createArray(partCount, createPart).join('\n'), { checksRaces: true });
    expect(fault).toBeUndefined();
    return resolveName.mock.calls.length;
  }
  const baseline = await countLookups(40);
  expect(await countLookups(160)).toBeLessThan(5 * baseline);
});
