// Text that is truncated, malformed, enormous or not PTX at all.
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { CompileError, loadPtx } from 'warpstep';

// None of this is for ptxas.
vi.stubEnv('WARPSTEP_KEEP_PTX', '');

const HEADER = '.version 8.0\n.target sm_90, debug\n.address_size 64\n';
const PTX = `${HEADER}
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
.func (.param .b32 result) down(.param .b32 n);
.global .align 4 .u32 numbers[2] = {1, 0x2};
.const .align 8 .u64 pointers[2] = {generic(numbers)+4, down};
.global .b8 packed[2] = {0xFF(numbers), 0xFF00(numbers)};
.extern .shared .align 16 .b8 staged[];
.func (.param .b32 result) down(.param .b32 n)
{
  .local .align 8 .b8 depot[8];
  .reg .pred %p; .reg .b32 %r<2>;
  .loc 1 3 5
  ld.param.u32 %r0, [n]; st.local.v2.u32 [depot], {%r0, 7};
  setp.eq.s32 %p, %r0, 0; sub.cc.u32 %r1, %r0, 1;
  { .param .b32 in; .param .b32 out; st.param.b32 [in+0], %r1; @!%p call.uni (out), down, (in); }
  st.param.b32 [result], %r0; ret;
}
.visible .entry main(.param .u64 .ptr .align 4 data) .maxntid 32, 1, 1
{
  .reg .pred %p<2>; .reg .b16 %h<2>; .reg .b32 %r<4>; .reg .b64 %rd<3>; .reg .f32 %f;
  .shared .align 8 .b8 barrier[16];
  .loc 2 9 1, function_name $name, inlined_at 1 3 5
  ld.param.u64 %rd0, [data]; ld.const.u64 %rd1, [pointers+8]; mov.u32 %r0, %tid.x;
  { .param .b32 in; .param .b32 out; st.param.b32 [in], 2;
    shape: .callprototype (.param .b32 _) _ (.param .b32 _);
    call (out), %rd1, (in), shape; ld.param.b32 %r1, [out]; }
  { .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], 0; call.uni (c), vprintf, (a, b); }
  cases: .branchtargets first, second;
  brx.idx %r0, cases;
first:
  mbarrier.init.shared.b64 [barrier], 1; mbarrier.arrive.shared.b64 %rd2, [barrier];
  cp.async.ca.shared.global [barrier+8], [%rd0], 4, %r1;
  shfl.sync.up.b32 %r2|%p0, %r1, 1, 0, 1; bar.red.or.pred %p1, 0, !%p0;
  mov.b32 {%h0, %h1}, %r2; cvt.f32.f16 %f, %h0; fma.rn.f32 %f, %f, 0f3F800000, -1.5e+3;
  fence.acq_rel.gpu; cvta.shared.u64 %rd2, staged; /* a comment */ .pragma "nounroll";
  @%p1 atom.relaxed.gpu.global.add.u32 %r3, [%rd0], %r2;
second:
  ret;
}
.file 1 "app.cu"
.file 2 "header.cuh", 0, 0
.section .debug_str { $name: .b8 102, 0 }
`;

const createKernel = (text) => loadPtx(text).kernel('main').with({ blocks: 1, threadsPerBlock: 1 });
const loadText = (text) => createKernel(text).shape(new Int32Array(1));
const createEntry = (body, declarations = '') =>
  `${HEADER}${declarations} .entry main(.param .u64 data) { ${body} }`;

test.each([
  ['as it is', PTX],
  ['with a byte order mark and CRLF', `\uFEFF${PTX.replaceAll('\n', '\r\n')}`],
  ['with NULs at the end', `${PTX}\0\0`],
  ['without a last line break', PTX.trimEnd()],
])('the text runs %s', async (_, text) => {
  const data = new Int32Array(1);
  await createKernel(text).run(data);
  expect(data[0]).toBe(2);
});

test.each([
  ['a cubin', '\x7fELF\x02\x01\x01\x33\x07\0\0\0\x02', /not PTX but binary data/],
  ['UTF-16', Buffer.from(PTX, 'utf16le').toString(), /not PTX but binary data/],
  ['CUDA C++', '// A kernel.\n__global__ void main() {}', /not PTX.*"__global__ void main.*<ptx>:2/s],
  ['a path', 'kernels.ptx', /not PTX.*"kernels.ptx"/],
  ['no text', '', /has no kernel main/],
  ['half of the text', PTX.slice(0, PTX.indexOf('.ptr')), /cut short.*<ptx>:21/s],
  ['a huge variable', createEntry('', '.global .u64 big[2000000000][2000000000];'), /big is too large/],
  ['a size past 32 bits', createEntry('.local .b8 big[4294967297];'), /out of range/],
  ['huge local memory', createEntry('.local .b8 big[600000];'), /more than 524288 bytes/],
  [
    'a huge alignment',
    createEntry('.shared .b8 a; .shared .align 268435456 .b8 b;'),
    /more than 49152 bytes/,
  ],
  [
    'huge variables together',
    createEntry('', ['a', 'b', 'c', 'd', 'e'].map((name) => `.global .b8 ${name}[268435456];`).join('')),
    /variables take more than/,
  ],
  ['a huge parameter', createEntry('').replace('.u64 data', '.b8 data[999999999]'), /structs of up to 4096/],
  ['deep braces', createEntry(`${'{'.repeat(50_000)}${'}'.repeat(50_000)}`), /nested too deeply/],
  [
    'a variable of another file',
    createEntry('st.global.u8 [far], 0;', '.extern .global .u8 far;'),
    /far is defined in/,
  ],
  [
    'calls that double at each level',
    createEntry(
      'call f40;',
      Array.from({ length: 41 }, (_, n) => `.func f${n} { ${`call f${n - 1};`.repeat(n && 2)} }`).join('\n'),
    ),
    /calls are too many/,
  ],
  [
    'a function with register parameters that returns',
    createEntry('call f, (1);', '.func f(.reg .b32 x) { ret; }'),
    /f has \.reg parameters, so it must end with exit/,
  ],
  [
    'a function with register parameters that branches past its exit',
    createEntry('call f, (1);', '.func f(.reg .b32 x) { bra END; exit; END: }'),
    /f has \.reg parameters, so it must end with exit/,
  ],
  [
    'a call with too few register arguments',
    createEntry('call f, (1);', '.func f(.reg .b32 x, .reg .b64 y) { exit; }'),
    /its arguments are not those of f/,
  ],
])('%s is rejected', (_, text, message) => {
  expect(() => loadText(text)).toThrow(message);
});

test('two billion registers cost nothing until they are used', () => {
  expect(loadText(createEntry('.reg .b32 %r<2000000000>; mov.u32 %r1999999999, 1;')).blocks).toEqual([
    1, 1, 1,
  ]);
});

/** Returns undefined if `text` loads. A mutation may also rename the kernel, or change its parameters. */
function findLoadError(text) {
  try {
    loadText(text);
    return undefined;
  } catch (error) {
    if (error instanceof CompileError || /has no kernel main|[kK]ernel main (takes|must)/.test(error.message))
      return error;
    throw error;
  }
}

test('text that ends anywhere before the end of its kernel is rejected', () => {
  for (let end = 0; end <= PTX.indexOf('}\n.file'); end += 3)
    expect(findLoadError(PTX.slice(0, end))).toBeDefined();
});

test('mutated text loads or is rejected with a readable message', async () => {
  const tokens = PTX.match(/\s*(?:[\w$%]+|\.\w+|\S)/g);
  const index = fc.noBias(fc.nat(tokens.length - 1));
  const unusualTokens = [
    ' -1',
    ' 0',
    ' 2147483647',
    ' 1e999',
    ' _',
    ' main',
    ' {_}',
    ' ()',
    '"',
    '/*',
    '\0',
    '\u2028',
    '.v8',
  ];
  const token = fc.oneof(
    { arbitrary: index.map((at) => tokens[at]), weight: 4 },
    fc.constantFrom(...unusualTokens),
    fc.string({ maxLength: 2 }),
  );
  const edit = fc.tuple(index, fc.constantFrom(0, 1, 1, 1, 2, 9), fc.array(token, { maxLength: 1 }));
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 2 }), (edits) => {
    const mutated = edits.reduce(
      (text, [at, removed, added]) => text.toSpliced(at, removed, ...added),
      tokens,
    );
    expect(findLoadError(mutated.join(''))?.message ?? '').not.toMatch(/undefined|\[object/);
  });
  await fc.assert(property, { seed: 3, numRuns: Number(process.env.WARPSTEP_PROGRAMS ?? 1500) });
});
