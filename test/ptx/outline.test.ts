// Entries, parameters, source positions and names in PTX that the parser need not accept.
import { expect, test } from 'vitest';
import { demangleName, demangleVariableName } from '../../src/ptx/demangler.js';
import { findPositionOfPtxLine, parseParameter, PtxOutline } from '../../src/ptx/index.js';

const PTX = `.version 8.8
.target sm_120
.extern .shared .align 16 .b8 staged[];
// .entry commented()
.func synchronize() { mov.u32 %r0, %envreg1; atom.add.u32 %r0, [%rd0], 1; }
.visible .entry _ZN5outer5scaleIfEEvPT_(.param .u64 .ptr .align 4 data, .param .texref image)
{
  .loc 1 7 3
  mov.u32 %r0, staged; call synchronize; tcgen05.fence::before_thread_sync;
  .loc 2 9 1
  mov.u32 %r0, 4 * 2; // .loc 1 99 1
}
.entry plain() { ret; /* staged */ }
.file 1 "caf\\303\\251.cu"
.file 2 "b.cuh", 0, 0`;
const outline = new PtxOutline(PTX, 'app.ptx');

test('entries are found by symbol or by C++ name', () => {
  expect([...outline.entries.keys()]).toEqual(['_ZN5outer5scaleIfEEvPT_', 'plain']);
  expect(outline.getEntry('scale')).toBe(outline.getEntry('outer::scale'));
  expect(outline.getEntry('scale')).toMatchObject({ line: 6, parameters: { length: 2 } });
  expect(() => outline.getEntry('commented')).toThrow(/no kernel commented.*outer::scale/);
});

test('grid barriers and dynamic shared memory belong to the entries that use them', () => {
  const entries = [...outline.entries.values()];
  expect(entries.map((entry) => outline.hasGridBarrier(entry))).toEqual([true, false]);
  expect(entries.map((entry) => outline.hasDynamicShared(entry))).toEqual([true, false]);
});

test('source positions come from the line table', () => {
  const position = { file: 'café.cu', line: 7, column: 3 };
  expect(outline.findDeclarationPosition(outline.getEntry('scale'))).toEqual(position);
  expect(outline.findDeclarationPosition(outline.getEntry('plain'))).toBeUndefined();
  expect([0, 7, 9, 11].map((line) => findPositionOfPtxLine(PTX, line))).toEqual([
    undefined,
    undefined,
    position,
    { file: 'b.cuh', line: 9, column: 1 },
  ]);
});

test.each([
  ['.param .u64 .ptr .global .align 4 data', { kind: 'integer', bytes: 8, alignment: 8 }],
  ['.param .f32 scale', { kind: 'float', bytes: 4, alignment: 4 }],
  ['.param .f16 half', { kind: 'integer', bytes: 2, alignment: 2 }],
  ['.param .align 16 .b8 options[48]', { kind: 'struct', bytes: 48, alignment: 16 }],
  ['.param .texref image', undefined],
  ['.param .u32 first second', undefined],
  ['.param .b8 open[]', undefined],
])('%s', (declaration, expected) => {
  expect(parseParameter(declaration)).toEqual(expected);
});

test('truncated text is rejected at its last line', () => {
  expect(() => new PtxOutline(PTX.slice(0, PTX.indexOf('call')), 'app.ptx')).toThrow(
    /still open.*app\.ptx:9/s,
  );
});

test.each([
  [demangleName, '_Z5saxpyfPf', 'saxpy'],
  [demangleName, '_ZN12_GLOBAL__N_14fillEPi', 'fill'],
  [demangleName, 'plain', 'plain'],
  [demangleVariableName, '_ZZ6reduceILi256EEvPfE7partial', 'partial'],
  [demangleVariableName, '_ZN5outer5tableE', 'table'],
  [demangleVariableName, 'shared0$tile', 'tile'],
])('%o(%s) is %s', (demangle, symbol, expected) => {
  expect(demangle(symbol)).toBe(expected);
});
