// The Matrix Market reader: the files that it accepts, and its errors for the rest.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { MatrixMarketError, parseMatrixMarket, readMatrixMarket, type CsrMatrix } from 'warpstep/sparse';
import { createTemporaryFileWriter } from '../examples/temporary-files.js';

const writeFile = createTemporaryFileWriter();
const formatFile = (kind: string, ...lines: string[]) =>
  [`%%MatrixMarket matrix coordinate ${kind}`, ...lines, ''].join('\n');
const parseText = (text: string) => parseMatrixMarket(text, 'm.mtx');

function toDense({ rows, columns, offsets, columnIndices, values }: CsrMatrix) {
  return Array.from({ length: rows }, (_, row) => {
    const cells = Array<number>(columns).fill(0);
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++)
      cells[columnIndices[entry]] += values[entry];
    return cells;
  });
}

const SAMPLE = formatFile('real general', '3 4 3', '3 4 -.5', '1 2 1.5e1', '3 1 +2.');
const SAMPLE_MATRIX = {
  rows: 3,
  columns: 4,
  offsets: Int32Array.of(0, 1, 1, 3),
  columnIndices: Int32Array.of(1, 3, 0),
  values: Float64Array.of(15, -0.5, 2),
};

describe('reads', () => {
  test.each([
    ['a plain file', 'm.mtx', SAMPLE],
    ['a gzipped file', 'm.mtx.gz', gzipSync(SAMPLE)],
    ['a gzipped file named in capitals', 'M.MTX.GZ', gzipSync(SAMPLE)],
    ['CRLF', 'm.mtx', SAMPLE.replaceAll('\n', '\r\n')],
    ['a byte order mark', 'm.mtx', `\uFEFF${SAMPLE}`],
    ['a banner with one percent sign', 'm.mtx', SAMPLE.slice(1)],
    ['capitals', 'm.mtx', SAMPLE.toUpperCase()],
    ['blank lines', 'm.mtx', `\n${SAMPLE.replaceAll('\n', '\n \n\n')}`],
    ['comments', 'm.mtx', SAMPLE.replaceAll('\n', '\n% 1 1 é\n')],
    ['tabs and padding', 'm.mtx', SAMPLE.replaceAll(' ', ' \t').replaceAll('\n', ' \n  ')],
    ['no last newline', 'm.mtx', SAMPLE.trimEnd()],
  ])('%s', (_, name, contents) => {
    expect(readMatrixMarket(writeFile(name, contents))).toEqual(SAMPLE_MATRIX);
  });

  test.each(['2 1 -3', '1 2 -3'])('symmetric storage with the entry %s, and the diagonal once', (entry) => {
    expect(toDense(parseText(formatFile('integer symmetric', '2 2 2', '1 1 7', entry))).flat()).toEqual([
      7, -3, -3, 0,
    ]);
  });

  test('a pattern as ones, with repeated entries kept', () => {
    expect(toDense(parseText(formatFile('pattern general', '1 2 3', '1 2', '1 1', '1 2')))).toEqual([[1, 2]]);
  });

  test('a matrix with no entries', () => {
    expect(parseText(formatFile('real general', '2 2 0')).offsets).toEqual(new Int32Array(3));
  });
});

describe('rejects', () => {
  const formatPatternFile = (...lines: string[]) => formatFile('pattern general', ...lines);

  test.each([
    ['', 'line 1: the file is empty'],
    ['1,2\n', 'line 1: expected "%%MatrixMarket matrix coordinate <field> <symmetry>", found "1,2"'],
    ['%%MatrixMarket matrix array real general', 'line 1: the format must be coordinate, not "array"'],
    ['%%MatrixMarket vector coordinate real general', 'line 1: the object must be matrix, not "vector"'],
    [formatFile('complex general'), 'line 1: the field must be pattern or integer or real, not "complex"'],
    [
      formatFile('real skew-symmetric'),
      'line 1: the symmetry must be general or symmetric, not "skew-symmetric"',
    ],
    [formatPatternFile('% nothing'), 'line 2: the file ends before its size line'],
    [formatPatternFile('2 2'), 'line 2: expected "rows columns entries", found "2 2"'],
    [formatPatternFile('2000000000 2 0'), 'line 2: the number of rows must be an integer from 0 to 67108864'],
    [formatPatternFile('2 2 99999999999999'), 'line 2: the number of entries must be an integer'],
    [formatPatternFile('2 -2 0'), 'line 2: the number of columns must be an integer'],
    [formatPatternFile('2 2 60000000', '1 1'), 'line 3: the file ends after 1 of 60000000 entries'],
    [
      formatPatternFile('2 2 1', '1 1', '', '2 2'),
      'line 5: more entries than the 1 that the size line declares',
    ],
    [formatPatternFile('2 3 1', '3 1'), 'line 3: the row must be an integer from 1 to 2, not "3"'],
    [formatPatternFile('2 3 1', '1 0'), 'line 3: the column must be an integer from 1 to 3, not "0"'],
    [formatPatternFile('2 2 1', '1.5 1'), 'line 3: the row must be an integer'],
    [formatPatternFile('2 2 1', '1 1 5'), 'line 3: expected "row column", found "1 1 5"'],
    [
      formatPatternFile('', '2 2 1', '% c', '1').replaceAll('\n', '\r\n'),
      'line 5: expected "row column", found "1"',
    ],
    [formatFile('real general', '2 2 1', '1 1'), 'line 3: expected "row column value", found "1 1"'],
    [
      formatFile('real general', '2 2 1', '1 1 1,5'),
      'line 3: the value must be a finite real number, not "1,5"',
    ],
    [formatFile('real general', '2 2 1', '1 1 0x10'), 'line 3: the value must be a finite real number'],
    [formatFile('real general', '2 2 1', '1 1 1e999'), 'line 3: the value must be a finite real number'],
    [formatFile('integer general', '2 2 1', '1 1 1.5'), 'line 3: the value must be a finite integer number'],
    [formatFile('pattern symmetric', '2 3 0'), 'line 2: a symmetric matrix must be square, not 2 x 3'],
    [formatFile('pattern symmetric', '2 2 2', '2 1', '1 2'), 'line 4: a symmetric file stores one triangle'],
  ])('%j', (text, message) => {
    expect(() => parseText(text)).toThrow(MatrixMarketError);
    expect(() => parseText(text)).toThrow(`m.mtx, ${message}`);
  });

  test('a long line without repeating all of it', () => {
    expect(() => parseText('x'.repeat(1e6))).toThrow(/^.{0,200}$/);
  });

  test('bytes instead of text', () => {
    expect(() => parseText(Buffer.from(SAMPLE))).toThrow('text of parseMatrixMarket must be a string');
  });

  test('a missing file and a truncated archive', () => {
    expect(() => readMatrixMarket('missing.mtx')).toThrow(/^cannot read missing\.mtx: ENOENT/);
    const truncated = writeFile('cut.mtx.gz', gzipSync(SAMPLE).subarray(0, 30));
    expect(() => readMatrixMarket(truncated)).toThrow(`cannot read ${truncated}: unexpected end of file`);
  });
});
