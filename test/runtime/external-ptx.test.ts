import { expect, test } from 'vitest';
import { loadPtx } from 'warpstep';

const PTX = `\uFEFF// .entry commentedOut()
.version 6.0
.target sm_70
.address_size 64
.extern .shared .align 4 .b8 staging[];
.visible .entry scale(.param .u32 offset, /* a pointer */ .param .u64 data, .param .f32 factor, .param .u64 big)
{
  .reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .f32 %f<3>;
  ld.param.u32 %r0, [offset]; ld.param.u64 %rd0, [data]; ld.param.f32 %f0, [factor]; ld.param.u64 %rd2, [big];
  cvt.u32.u64 %r2, %rd2;
  mov.u32 %r1, %tid.x; add.s32 %r1, %r1, %r0; add.s32 %r1, %r1, %r2;
  mad.wide.s32 %rd1, %r1, 4, %rd0;
  ld.global.f32 %f1, [%rd1]; mul.rn.f32 %f1, %f1, %f0;
  st.shared.f32 [staging+60], %f0;
  st.global.f32 [%rd1], %f1;
  ret;
}
.visible .entry _ZN5outer4copyE3Jobh(.param .align 8 .b8 job[24], .param .u8 last)
{
  .reg .b32 %r<4>; .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [job+8];
  ld.param.s8 %r0, [job]; ld.param.u16 %r1, [job+18]; ld.param.b32 %r2, [job+20]; ld.param.s8 %r3, [last];
  st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
  ret;
}
.visible .entry _Z4fillIiEvv() { ret; }
.visible .entry _Z4fillIfEvv() { ret; }`.replaceAll('\n', '\r\n');

const launchConfig = { blocks: 1, threadsPerBlock: 2 };
const scale = loadPtx(PTX).kernel('scale', { sharedBytes: 64 }).with(launchConfig);

test('runs with arrays, signed numbers and bigints', async () => {
  const data = Float32Array.of(1, 2, 3, 4);
  await scale.run(-4, data, 10, 5n);
  expect([...data]).toEqual([1, 20, 30, 4]);
});

const copy = loadPtx(PTX).kernel('copy').with(launchConfig);
const createJob = (out) => [{ i8: -3 }, out, [{ u8: 1 }, { u16: 65535 }], { f32: 1 }];

test('lays a struct out as C does', async () => {
  const out = new Int32Array(4);
  await copy.run(createJob(out), 255);
  expect([...out]).toEqual([-3, 65535, 0x3f800000, -1]);
});

test('a 64-bit integer takes a number, and races can go unchecked', async () => {
  const data = Float32Array.of(1, 2, 3, 4);
  await scale.with({ checks: false }).run(3, data, 10, -1);
  expect([...data]).toEqual([1, 2, 30, 40]);
});

test('describes the parameters', () => {
  const describeParameters = (name) =>
    loadPtx(PTX)
      .parametersOf(name)
      .map(({ kind, bytes }) => `${kind} ${bytes}`);
  expect(describeParameters('scale')).toEqual(['integer 4', 'integer 8', 'float 4', 'integer 8']);
  expect(describeParameters('outer::copy')).toEqual(['struct 24', 'integer 1']);
});

test.each([
  [
    () => scale.with({ timeoutMs: 5 }).run(0, new Float32Array(2), 1, 0n),
    /cannot be stopped or changed.*corrupts the context/,
  ],
  [() => scale.run(0, 2 ** 53, 1, 0n), 'Argument 2 of kernel scale must be an array, a 64-bit bigint or'],
  [() => scale.run(0), 'takes 4 arguments, but got 1'],
  [() => scale.run(0.5, new Float32Array(2), 1, 0n), 'Argument 1 of kernel scale must be'],
  [() => loadPtx(PTX).kernel('scale').run(0, new Float32Array(2), 1, 0n), 'needs a launch configuration'],
  [() => loadPtx(`${PTX}\n.extern .entry _Z5childv();`).kernel('child'), 'only declares the kernel child'],
  [() => loadPtx(PTX).kernel('other'), 'The PTX has no kernel other. It has: scale, outer::copy (_ZN5'],
  [() => loadPtx(PTX).kernel('fill'), 'Pick one of: _Z4fillIiEvv, _Z4fillIfEvv.'],
  [
    () => loadPtx(PTX.replace('.f32 factor', '.texref t')).kernel('scale'),
    'Only pointers, scalars and structs',
  ],
  [() => copy.run(createJob(new Int32Array(4)), 256), 'must be an integer from -128 to 255'],
  [() => copy.run(createJob({ u32: 0 }), 0), 'is a struct of 24 bytes, but the given fields take 16'],
  [() => copy.run(createJob(5), 0), /Argument 1\[1\] .* a scalar such as \{ i32: 5 \}/],
  [() => copy.run(createJob({ u64: -1 }), 0), 'from 0 to 18446744073709551615'],
  [() => copy.run(7, 0), "a list of the struct's fields"],
])('rejects clearly (%#)', async (call, message) => {
  await expect((async () => call())()).rejects.toThrow(message);
});

test('malformed text is a CompileError at its line', async () => {
  const invalidPtx = loadPtx(
    PTX.replace('cvt.u32', 'cvx.u32').replace('entry scale', 'entry invalidPtx'),
  ).kernel('invalidPtx');
  await expect(invalidPtx.with(launchConfig).run(0, new Float32Array(2), 1, 0n)).rejects.toMatchObject({
    name: 'CompileError',
    line: 10,
  });
});
