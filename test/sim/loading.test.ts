// What the simulator accepts and rejects when it loads PTX.
import { expect, test } from 'vitest';
import { createSimulator } from '../../src/sim/index.js';
import { loadKernel, runPerThread, createPtxModule } from './harness.js';

const backend = createSimulator({});

test.each([
  ['tex.1d.v4.s32.s32 %r0, %r1;', 'tex.1d.v4.s32.s32: the simulator has no such instruction'],
  ['exit; add.rx.f32 %r0, %r1, %r2;', 'add.rx.f32: the simulator has no such instruction'],
  ['ld.global.quickly.b32 %r0, [%data];', 'no such instruction'],
  ['constructor %r0;', 'no such instruction'],
  ['add.s32 %r0, %r1;', 'expected 3 operands, found 2'],
  ['add.s32 %r0, %r1, %r16;', '%r16 is not a declared register'],
  ['add.s64 %rd0, %rd1, %r1;', '%r1 has the wrong type'],
  ['add.s32 %r0|%p0, %r1, 1;', 'no second result'],
  ['bra nowhere;', 'its target is not a label'],
  ['twice: twice:', 'twice is declared twice'],
  ['ld.param.u64 %rd0, [data+4];', 'reads past the parameter'],
  ['mov.u32 %r0, 1+process.exit(1);', "expected ';' to end mov.u32, found '+'"],
  ['mov.u32 %r0, `1`;', 'unexpected character'],
  ['.shared .b8 big[49153];', 'more than 49152 bytes'],
])('%s is rejected with its line', (body, message) => {
  const rejection = { name: 'PtxError', ptxLine: 17, message: expect.stringContaining(message) };
  expect(() => loadKernel(backend, createPtxModule(body))).toThrow(expect.objectContaining(rejection));
});

test('the entry must exist and have the given parameters', () => {
  const entry = { name: 'main', parameterOffsets: [], parameterBytes: 0 };
  expect(() => backend.loadKernel(createPtxModule(''), entry)).toThrow('main has 1 parameters, not 0');
  expect(() => backend.loadKernel(createPtxModule(''), { ...entry, name: 'other' })).toThrow(
    'no entry named other',
  );
});

test.each([
  ['setp.lt.u32 %p0, %thread, 2; vote.ballot.sync.b32 %r0, %p0, 7;', [3, 3, 3]],
  ['shfl.b32.bfly.sync %r0, %thread, 1, 31, 3;', [1, 0]],
  ['redux.add.sync.u32 %r0, %thread, 7;', [3, 3, 3]],
  ['setp.eq.u32 %p0, %thread, 0; barrier.aligned.red.cta.popc.u32 %r0, 0, %p0;', [1, 1]],
  [
    'atom.add.gpu.global.relaxed.u32 %r0, [%mine], 5; fence.gpu.sc; ld.u32.global.volatile %r0, [%mine];',
    [5],
  ],
  ['cvt.sat.rzi.s32.f32 %r1, 0f40200000; mad.s32.lo %r0, %r1, 3, 1;', [7]],
])('modifiers may come in any order: %s', async (body, expected) => {
  expect(await runPerThread(body, expected.length)).toEqual(expected);
});

test('.maxntid limits the block', () => {
  const ptx = createPtxModule('').replace('data)', 'data) .maxntid 16, 4, 1');
  expect(loadKernel(backend, ptx).maxThreadsPerBlock).toBe(64);
});

test('names in the text mean nothing to the generated code', async () => {
  const body = `/* a
    comment */ .pragma "nounroll"; // another
    .reg .b32 lane, warp, __proto__, $a;
    mov.u32 lane, 010; mov.u32 warp, 0x10U; mov.u32 __proto__, -1;
    mad.lo.s32 $a, lane, __proto__, warp;
    mov.u32 %r0, $a;`;
  expect(await runPerThread(body, 2)).toEqual([8, 8]);
});
