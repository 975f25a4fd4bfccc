// Decoding of opcodes, lookup in any modifier order, and scanning of inline fragments.
import { describe, expect, test } from 'vitest';
import { decodeOpcode, deriveOpcode } from '../../src/ptx/decoder.js';
import { scanInstructions } from '../../src/ptx/fragment.js';
import { OpcodeTable } from '../../src/ptx/opcode-table.js';

test.each([
  'ld.acquire.gpu.shared.v2.f32',
  'ld.shared::cta.v2.gpu.acquire.f32',
  'ld.f32.v2.acquire.shared.gpu',
])('%s decodes to the same fields', (text) => {
  expect(decodeOpcode(text)).toMatchObject({
    text,
    name: 'ld',
    space: 'shared',
    order: 'acquire',
    scope: 'gpu',
    type: 'f32',
    vector: 2,
    modifiers: [],
    key: decodeOpcode('ld.acquire.gpu.shared.v2.f32').key,
  });
});

test.each([
  ['cvt.rn.f32.s32', 'cvt.rn.s32.f32'],
  ['cp.async.ca.shared.global', 'cp.async.ca.global.shared'],
  ['ld.shared.u32', 'ld.shared::cluster.u32'],
  ['ld.global.u32', 'ld.global.global.u32'],
  ['add.s32', 'add..s32'],
])('%s and %s are different instructions', (first, second) => {
  expect(decodeOpcode(first).key).not.toBe(decodeOpcode(second).key);
});

test('a derived opcode has the changed fields and the original text', () => {
  const derived = deriveOpcode(decodeOpcode('mad.wide.s32'), { name: 'mul' });
  expect(derived).toEqual({ ...decodeOpcode('mul.wide.s32'), text: 'mad.wide.s32' });
});

test('a table finds each expansion of a pattern in any modifier order', () => {
  const table = new OpcodeTable([
    ['vote.sync.{ballot.b32,any.pred}', 'vote'],
    ['{fma,mad}.rn{,.ftz}.f32', 'fma'],
  ]);
  const texts = ['vote.ballot.sync.b32', 'mad.ftz.rn.f32', 'fma.rn.f32', 'vote.ballot.b32', 'constructor'];
  expect(texts.map((text) => table.get(decodeOpcode(text)))).toEqual([
    'vote',
    'fma',
    'fma',
    undefined,
    undefined,
  ]);
});

describe('scanInstructions', () => {
  const listStatements = (fragment) =>
    scanInstructions(fragment).map(({ opcode, names }) => [opcode.text, ...names].join(' '));

  test('skips comments, strings, declarations, labels and braces', () => {
    const fragment = `{ .reg .pred %p; // mapa.u32 %r0;
      .loc 1 2 3
      .pragma "elect.sync;"; /* bar.sync 0; */
      retry: @!%p ld.global.v2.u32 {$0, %r1}, [base+4]; mov.u32 $0, %clusterid.x; }`;
    expect(listStatements(fragment)).toEqual(['ld.global.v2.u32 %p $0 %r1 base', 'mov.u32 $0 %clusterid.x']);
  });

  test('accepts constant expressions and incomplete text', () => {
    expect(listStatements('add.u32 $0, 4 * ~1, #;; @; exit /* open')).toEqual(['add.u32 $0', 'exit']);
  });
});
