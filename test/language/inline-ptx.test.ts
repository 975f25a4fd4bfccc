// A kernel's header asks for the oldest PTX version and GPU that its instructions allow.
import { expect, test } from 'vitest';
import { createModuleText, ONE_THREAD, getCompileError } from './harness.js';
import { loadModule } from './load.js';

// The suite has ptxas assemble each of these, and it rejects a header that asks for too little.
test.each([
  ['brev.b32 $0, ${x};', '', '6.0', 70],
  ['activemask.b32 $0;', '', '6.2', 70],
  ['nanosleep.u32 1; mov.b32 $0, 0;', '', '6.3', 70],
  ['tanh.approx.f16x2 $0, ${x};', '', '7.0', 75],
  ['redux.sync.add.u32 $0, ${x}, -1;', '', '7.0', 80],
  ['fma.rn.bf16x2 $0, ${x}, ${x}, ${x};', '', '7.0', 80],
  ['bmsk.clamp.b32 $0, ${x}, ${x};', '', '7.6', 70],
  ['add.rn.bf16x2 $0, ${x}, ${x};', '', '7.8', 90],
  ['mov.u32 $0, %clusterid.x;', '', '7.8', 90],
  ['.reg .pred %won; elect.sync $0|%won, -1;', '', '8.0', 90],
  ['max.f16x2 $0, ${x}, ${x};', '{ version: 7.0, sm: 80 }', '7.0', 80],
  ['bmsk.clamp.b32 $0, ${x}, ${x}; max.f16x2 $0, $0, $0;', '{ version: 7.0, sm: 80 }', '7.6', 80],
])('%s %s needs PTX %s and sm_%d', (text, needs, version, sm) => {
  const { app } = loadModule(createModuleText(`a[0] = ptx('i32', 'volatile', ${needs})\`${text}\`;`));
  expect(app.with(ONE_THREAD).ptx(new Int32Array(1), 0)).toContain(`.version ${version}\n.target sm_${sm}\n`);
});

test.each([
  '90',
  '{ sm: 90 }',
  '{ version: 78, sm: 90 }',
  '{ version: 7.8, sm: 9 }',
  '{ version: 7.8, sm: x }',
])('%s is rejected as what an instruction needs', (needs) =>
  expect(getCompileError(`ptx('void', 'none', ${needs});`)).toContain('Write { version: 7.8, sm: 90 }.'),
);

test('several results are returned as a tuple, and identical copies are merged', async () => {
  const split = "ptx(['u32', 'i32', 'boolean'], 'none')`mov.b64 {$0, $1}, ${word}; setp.lt.s32 $2, $1, 0;`";
  const body = `const split = (word) => ${split}; const word = u64(BigInt(x) * 3n); return [split(word), split(word)[1]];`;
  const app = loadModule(createModuleText(body)).app.with(ONE_THREAD);
  expect(await app.run(new Int32Array(1), -1)).toEqual([[0xfffffffd, -1, true], -1]);
  expect(app.ptx(new Int32Array(1), 0).match(/mov\.b64 \{/g)).toHaveLength(1);
});

test.each([
  ['i8', -128, 127],
  ['u8', 0, 255],
  ['i16', -32_768, 32_767],
  ['u16', 0, 65_535],
])('a result of type %s is known to be from %d to %d', async (type, min, max) => {
  const body = `const y = ptx('${type}', 'none')\`mov.b32 $0, \${x};\`; return [y < ${min} || y > ${max}, y === ${min}, y === ${max}];`;
  const app = loadModule(createModuleText(body)).app.with(ONE_THREAD);
  expect(await app.run(new Int32Array(1), min)).toEqual([false, true, false]);
  expect(await app.run(new Int32Array(1), max)).toEqual([false, false, true]);
  expect(app.ptx(new Int32Array(1), 0)).not.toMatch(/setp\.[lg]/);
});

test('an unused result does not remove the others', async () => {
  const body =
    "const [, high] = ptx(['u32', 'u32'], 'none')`mov.b64 {$0, $1}, ${u64(x) << 33n};`; return high;";
  expect(await loadModule(createModuleText(body)).app.with(ONE_THREAD).run(new Int32Array(1), 21)).toBe(42);
});

test.each([
  ["ptx(['u32', 'u32'], 'none')`mov.b32 $0, 1; // $1`;", 'has 2 results, but does not name $1.'],
  ["ptx(['u32', 'void'], 'none');", 'ptx needs the type of its result'],
  ["ptx('u32', 'none')`exit; // $0`;", 'name $0 exactly when it has a result'],
])('%s is rejected', (body, message) => expect(getCompileError(body)).toContain(message));
